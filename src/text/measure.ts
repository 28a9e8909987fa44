import widthOf from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { GraphemeSegmenter } from './segmenter.ts';

export { widthOf };

/** What a person sees as single characters. */
export const graphemes = (text: string): string[] =>
  Array.from(new GraphemeSegmenter().segment(text), ({ segment }) => segment);

export const expandTabs = (text: string): string => text.replaceAll('\t', '    ');

/** Breaks styled text at spaces, and inside a word only if it is longer than a line. */
export function wrap(text: string, width: number, trim = true): string[] {
  if (!text.includes('\n') && widthOf(text) <= width) return [text];
  return wrapAnsi(text, Math.max(1, width), { hard: true, trim }).split('\n');
}

/** Cuts unstyled text to one row. */
export function truncate(text: string, width: number): string {
  const line = expandTabs(text.slice(0, width * 8));
  if (widthOf(line) <= width) return line;
  let available = width - 1;
  const kept = graphemes(line).filter((each) => {
    available -= widthOf(each);
    return available >= 0;
  });
  return `${kept.join('')}…`;
}

export const padEnd = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - widthOf(text)));

/** Cuts styled text to one row. */
export function clip(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  return `${wrapAnsi(text, Math.max(1, width - 1), { hard: true, wordWrap: false, trim: false }).split('\n', 1)[0]}…`;
}

/** Names and what they mean, in two columns. In a narrow window a long name gets a row to itself. */
export function table(rows: [string, string][], width: number, paint: (name: string) => string): string[] {
  const column = Math.min(Math.max(...rows.map(([name]) => widthOf(name))) + 2, Math.floor(width * 0.45));
  return rows.flatMap(([name, meaning]) => {
    const lines = wrap(meaning, width - column, !meaning.startsWith(' '));
    const beside = widthOf(name) < column ? lines.shift() : undefined;
    const first = beside ? padEnd(paint(name), column) + beside : paint(name);
    return [first, ...lines.map((line) => ' '.repeat(column) + line)];
  });
}
