import { Parser } from 'htmlparser2';
import { type Attributes, MarkdownWriter } from './markdown.ts';

/** The parser's cost for a tag grows with the depth, so beyond this the open elements are closed. */
const MAX_DEPTH = 500;

/** A whole document, or one that arrives in small pieces. */
type Html = string | AsyncIterable<string> | string[];

export interface HtmlHandler {
  /** No more is read once this is set. */
  readonly isFull?: boolean;
  open(name: string, attributes: Attributes): void;
  text(text: string): void;
  close(name: string): void;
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

export async function readHtml(html: Html, url: URL, isPlain = false) {
  const writer = new MarkdownWriter(url, isPlain);
  await parseHtml(html, writer);
  return writer.finish();
}

/** The words of a short fragment, such as a snippet with its matches in bold. */
export function withoutMarkup(html: string): string {
  let words = '';
  new Parser({ ontext: (text) => (words += text) }).end(html);
  return words;
}
