import { readHtml } from '../../base/html/html.ts';

const LITTLE_TEXT = 300;
const EMPTY_MOUNT_POINT = /\bid=["']?(root|app|__next|__nuxt)["']?>\s{0,99}<\//i;
const WAITING_WORDS = /javascript|loading|加载|載入/i;

/** Reads HTML as it was served, and says whether it is only a shell for its scripts to fill. */
export async function readStaticHtml(pieces: AsyncIterable<string>, url: URL, isPlain: boolean) {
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
  const page = await readHtml(watched(), url, isPlain);
  const { text } = page;
  const isShell = !text || (text.length < LITTLE_TEXT && (hasMountPoint || WAITING_WORDS.test(text)));
  return { ...page, needsScripts: hasScript && isShell };
}
