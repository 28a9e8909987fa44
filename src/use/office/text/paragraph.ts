// Word and PowerPoint both cut a paragraph into runs, wherever formatting, spelling or history changes.
import type { Substitution } from '../core/editor.ts';
import { type Element, escapeXml } from '../package/xml.ts';
import { type Edit, edited, editsIn } from './edits.ts';

const MARKS: Record<string, string> = { tab: '\t', br: '\n', cr: '\n', noBreakHyphen: '\u2011' };
const NOT_TEXT = ['pPr', 'rPr', 'del', 'moveFrom', 'drawing', 'pict', 'object', 'AlternateContent', 'oMath', 'rt'];

const isPageBreak = (piece: Element): boolean => piece.local === 'br' && /"(page|column)"/.test(piece.attributes);
const piecesOf = (paragraph: Element): Element[] =>
  paragraph.all(['t', ...Object.keys(MARKS)], NOT_TEXT).filter((piece) => !isPageBreak(piece));
const pieceText = (piece: Element): string => MARKS[piece.local] ?? piece.text;
export const textOf = (paragraph: Element): string => piecesOf(paragraph).map(pieceText).join('');
export const linesOf = (text: string): string[] => text.split(/\r\n?|\n/);

/** PowerPoint's paragraphs are DrawingML, and always lie in a text body. */
const isDrawn = (element: Element | undefined): boolean =>
  element !== undefined && (element.local === 'txBody' || isDrawn(element.parent));

/** Puts text in place of one piece, keeping the formatting of its run. */
function write(piece: Element, text: string): void {
  const { prefix } = piece;
  const lines = linesOf(text);
  if (!isDrawn(piece)) {
    const markup = (part: string): string =>
      ({ '\t': `<${prefix}tab/>`, '\n': `<${prefix}br/>` })[part as '\t'] ??
      `<${prefix}t xml:space="preserve">${escapeXml(part)}</${prefix}t>`;
    const parts = lines.join('\n').split(/([\t\n])/);
    if (text) piece.after(parts.filter(Boolean).map(markup).join(''));
    return piece.remove();
  }
  const run = piece.local === 'br' ? piece : (piece.parent as Element);
  const properties = run.child('rPr')?.outer ?? '';
  const runs = lines.map(
    (line) => line && `<${prefix}r>${properties}<${prefix}t>${escapeXml(line)}</${prefix}t></${prefix}r>`,
  );
  if (text) run.after(runs.join(`<${prefix}br/>`));
  run.remove();
}

function apply(paragraph: Element, edits: Edit[]): void {
  const pieces = piecesOf(paragraph);
  const texts = edited(pieces.map(pieceText), edits);
  for (const [at, piece] of pieces.entries()) if (texts[at] !== pieceText(piece)) write(piece, texts[at] ?? '');
}

export const substituteIn = (paragraph: Element, substitution: Substitution): void =>
  apply(paragraph, editsIn(textOf(paragraph), substitution));

export function setText(paragraph: Element, text: string): void {
  const { length } = textOf(paragraph);
  if (length > 0) return apply(paragraph, [{ start: 0, end: length, value: text }]);
  if (!text) return;
  const { prefix } = paragraph;
  const properties = paragraph.child('pPr')?.child('rPr')?.outer ?? '';
  write(
    paragraph.insert(`<${prefix}r>${properties}<${prefix}t/></${prefix}r>`, paragraph.child('endParaRPr')).need('t'),
    text,
  );
}

/** An empty paragraph that looks like this one, without its ids, bookmarks, pictures or section break. */
export function blankLike(paragraph: Element): string {
  const { name, prefix } = paragraph;
  const plain = (markup = ''): string =>
    markup.replace(/<(\w+:(?:sectPr|[pr]PrChange))\b.*?<\/\1>|<\w+:(?:ins|del)\b[^>]*\/>/gs, '');
  const properties = plain(paragraph.all('r', NOT_TEXT)[0]?.child('rPr')?.outer);
  return `<${name}>${plain(paragraph.child('pPr')?.outer)}<${prefix}r>${properties}<${prefix}t> </${prefix}t></${prefix}r></${name}>`;
}

/** Gives a cell or shape one paragraph for each line. */
export function setLines(holder: Element, text: string): void {
  const old = holder.children('p');
  const lines = linesOf(text);
  let last = old[0] ?? holder.need('p');
  for (const [index, line] of lines.entries()) {
    last = old[index] ?? last.after(blankLike(last));
    setText(last, line);
  }
  for (const extra of old.slice(lines.length))
    if (extra.all(['drawing', 'pict', 'object']).length > 0 || holder.child('tbl')) setText(extra, '');
    else extra.remove();
}

export function emphasize(paragraph: Element, flags: Record<'b' | 'i', boolean | undefined>): void {
  for (const run of paragraph.all('r', NOT_TEXT)) {
    const properties = run.child('rPr') ?? run.insert(`<${run.prefix}rPr/>`, run.children()[0]);
    for (const [flag, on] of Object.entries(flags)) {
      if (on === undefined) continue;
      const earlier = ['rStyle', 'rFonts', ...(flag === 'i' ? ['b', 'bCs'] : [])];
      const later = properties.children().flatMap(({ local }) => (earlier.includes(local) ? [] : local));
      if (isDrawn(run)) properties.set(flag, Number(on));
      else properties.ensure(flag, later).set(`${run.prefix}val`, Number(on));
    }
  }
}
