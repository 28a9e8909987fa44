/** How far a quote is widened on each side. */
const REACH = 400;

const CLOSING = '[*_`"\'”’」』)）]*';
/** A full stop after an initial, a title or "vs" may end no sentence. In doubt, more is shown. */
const ABBREVIATION = '(?<![\\p{L}\\p{N}])(?:\\p{L}|\\p{Lu}\\p{Ll}{1,2}|Prof|vs|al|approx)';
const END = `(?:(?<!${ABBREVIATION})\\.|[!?])${CLOSING}(?:\\[\\d+\\])*(?=\\s+[^\\p{Ll}\\s]|\\s*$)|[。！？]${CLOSING}`;
export const BLOCK = '[ \\t]*(?:[-*+>•]|#{1,6}|\\d+[.)])[ \\t]';
const ROW = '\\n[ \\t]*(?=\\|)';
/** A heading without marks, as in a PDF: a short line of capitalised words. */
export const TITLE = '\\n[\\p{Lu}\\d][\\p{L}\\d.]*(?: [\\p{Lu}\\d][\\p{L}\\d.]*){0,5}\\r?\\n';
const BEFORE = new RegExp(`${END}|\\n${BLOCK}|${ROW}|${TITLE}(?=\\p{Lu})|\\n(?<=\\n(?:#.*|[ \\t]*)\\r?\\n)`, 'gu');
const AFTER = new RegExp(`${END}|(?=\\r?\\n(?:\\s*\\n|${BLOCK}|[ \\t]*\\|))`, 'gu');

/** The bounds of the whole sentences, or the table row, in which a clause stands. "Myth: …" keeps its "Myth". */
export function sentenceAround(text: string, start: number, end: number): [number, number] {
  const from = Math.max(0, start - REACH);
  const padding = from === 0 ? '\n\n' : '';
  const near = padding + text.slice(from, end + REACH);
  const edges = (pattern: RegExp) =>
    [...near.matchAll(pattern)].map(({ 0: edge, index }) => from - padding.length + index + edge.length);
  const first = Math.max(from, edges(BEFORE).findLast((edge) => edge <= start) ?? from);
  const isHeading = text[text.lastIndexOf('\n', start) + 1] === '#';
  const last = edges(isHeading ? /$/gm : AFTER).find((edge) => edge >= end) ?? end + REACH;
  return [start - text.slice(first, start).trimStart().length, end + text.slice(end, last).trimEnd().length];
}
