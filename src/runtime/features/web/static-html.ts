import { type ReadOptions, readHtml } from '../../base/html/html.ts';

const LITTLE_TEXT = 300;
const EMPTY_MOUNT_POINT = /\bid=["']?(root|app|__next|__nuxt)["']?>\s{0,99}<\//i;
const WAITING_WORDS = /javascript|loading|加载|載入/i;

export interface HtmlOptions extends Omit<ReadOptions, 'plain'> {
  /** What becomes of HTML. */
  format?: 'markdown' | 'text' | 'html';
}

export const readOptionsOf = ({ format, links, articleOnly }: HtmlOptions): ReadOptions => ({
  plain: format === 'text',
  links,
  articleOnly,
});

/** Reads HTML as it was served, and says whether it is only a shell for its scripts to fill. */
export async function readStaticHtml(pieces: AsyncIterable<string>, url: URL, options: HtmlOptions) {
  let hasScript = false;
  let hasMountPoint = false;
  let tail = '';
  async function* watched() {
    for await (const piece of pieces) {
      hasScript ||= /<script/i.test(tail + piece);
      hasMountPoint ||= EMPTY_MOUNT_POINT.test(tail + piece);
      tail = piece.slice(-128);
      yield piece;
    }
  }
  const page = await readHtml(watched(), url, readOptionsOf(options));
  const { text } = page;
  const isShell = !text || (text.length < LITTLE_TEXT && (hasMountPoint || WAITING_WORDS.test(text)));
  return { ...page, needsScripts: hasScript && isShell };
}
