import { Parser } from 'htmlparser2';
import { FormulaFilter } from './formulas.ts';
import type { HtmlHandler } from './handler.ts';
import { type Block, MarkdownWriter, REGIONS, type Style } from './markdown.ts';

/** The parser's cost for a tag grows with the depth, so beyond this the open elements are closed. */
const MAX_DEPTH = 500;
/** With less text than this, the part that a page calls main is not taken to be all that matters. */
const MIN_MAIN_CHARACTERS = 200;

/** A whole document, or one that arrives in small pieces. */
type Html = string | AsyncIterable<string> | string[];

export interface ReadOptions extends Style {
  /** Leaves out what surrounds the page's article, if it has one. */
  articleOnly?: boolean;
}

/** Parses HTML as it arrives, in time that is linear in its length. No tree is built. */
export async function parseHtml(html: Html, handler: HtmlHandler): Promise<void> {
  const open: string[] = [];
  const close = () => open.length > 0 && handler.close(open.pop() as string);
  const parser = new Parser({
    onopentag(name, attributes) {
      open.push(name);
      handler.open(name, attributes);
    },
    ontext: (text) => handler.text(text),
    onclosetag: close,
  });
  for await (const piece of typeof html === 'string' ? slicesOf(html) : html) {
    const cut = Math.max(0, piece.lastIndexOf('<'));
    parser.write(piece.slice(0, cut));
    if (open.length > MAX_DEPTH) {
      parser.reset();
      while (open.length > 0) close();
    }
    parser.write(piece.slice(cut));
    if (handler.isFull) break;
  }
  parser.end();
}

/** The depth is checked once a piece, so a whole document is cut up too. */
const slicesOf = (html: string): string[] => html.match(/.{1,16384}/gs) ?? [];

/** A page as Markdown, less its menus. `omitted` counts the characters that `articleOnly` left out. */
export async function readHtml(html: Html, url: URL, { articleOnly, ...style }: ReadOptions = {}) {
  const finder = articleOnly ? new (await import('./article.ts')).ArticleFinder() : undefined;
  const writer = new MarkdownWriter(url, style, finder);
  const filter = new FormulaFilter(writer);
  await parseHtml(html, filter);
  const { title, blocks } = writer.finish();
  const content = contentOf(blocks);
  const whole = joined(content);
  const article = finder?.select(content);
  const text = article ? joined(article) : whole;
  return { title, text, truncated: filter.isFull, omitted: whole.length - text.length };
}

function contentOf(blocks: Block[]): Block[] {
  const from = (least: number) => blocks.filter(({ region }) => region >= least);
  const main = from(REGIONS.main);
  const body = from(REGIONS.body);
  if (joined(main).length >= MIN_MAIN_CHARACTERS) return main;
  return body.length > 0 ? body : blocks;
}

/** Two blocks that were not neighbours are parted by a blank line. */
const joined = (blocks: Block[]): string =>
  blocks
    .map(({ gap, text, index }, at) => (at === 0 ? '' : blocks[at - 1]?.index === index - 1 ? gap : '\n\n') + text)
    .join('');

/** The words of a short fragment, such as a snippet with its matches in bold. */
export function withoutMarkup(html: string): string {
  let words = '';
  new Parser({ ontext: (text) => (words += text) }).end(html);
  return words;
}
