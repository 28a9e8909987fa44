import { graphemes, widthOf } from '../../../text/measure.ts';
import { visible } from '../../../text/sanitize.ts';
import { clamp } from '../../screen/ranges.ts';

/** Graphemes and their cells. Nothing here reads more than a stretch of a line, however long the line is. */

export interface Glyph {
  offset: number;
  shown: string;
  cells: number;
  /** `shown` spells out a character that a terminal would obey, or hide. */
  isEscape?: boolean;
}

const TAB_STOP = 4;
const REACH = 64;
/** Columns are counted in cells this far into a line, and in code units beyond. */
const MEASURED = 1000;
const HIDDEN = /^[\p{Cf}\p{Cs}\p{M}\p{Zl}\p{Zp}]/u;

/** ASCII, Latin and Han never join each other. Past either end of the text the code is NaN, which passes. */
function standsAlone(text: string, offset: number): boolean {
  const code = text.charCodeAt(offset);
  return !(code >= 0x300 && (code < 0x4e00 || code > 0x9fff));
}

export function nextOffset(text: string, offset: number): number {
  if (offset >= text.length) return text.length;
  if (standsAlone(text, offset) && standsAlone(text, offset + 1)) return offset + 1;
  return offset + (graphemes(text.slice(offset, offset + REACH))[0]?.length ?? 1);
}

export const previousOffset = (text: string, offset: number): number => graphemeStart(text, offset - 1);

/** Where the grapheme that holds `offset` starts. */
export function graphemeStart(text: string, offset: number): number {
  if (offset <= 0 || offset >= text.length) return clamp(offset, text.length);
  if (standsAlone(text, offset) && standsAlone(text, offset - 1)) return offset;
  let start = Math.max(0, offset - REACH);
  if ((text.codePointAt(start - 1) ?? 0) > 0xffff) start--;
  // Flags pair up from the start of their run.
  while (start > offset - MEASURED && /^\p{RI}$/u.test(text.substring(start - 2, start))) start -= 2;
  for (const { length } of graphemes(text.slice(start, offset + 2))) {
    if (start + length > offset) break;
    start += length;
  }
  return start;
}

/** The offset `count` graphemes on, or back if it is negative. It stops at the ends of the line. */
export function stepOffset(text: string, offset: number, count: number): number {
  let at = offset;
  for (let n = 0; n < count && at < text.length; n++) at = nextOffset(text, at);
  for (let n = 0; n > count && at > 0; n--) at = previousOffset(text, at);
  return at;
}

export function glyphOf(grapheme: string, offset: number, column: number): Glyph {
  if (grapheme.length === 1 && grapheme >= ' ' && grapheme <= '~') return { offset, shown: grapheme, cells: 1 };
  if (grapheme === '\t') {
    const cells = TAB_STOP - (column % TAB_STOP);
    return { offset, shown: ' '.repeat(cells), cells };
  }
  if (!HIDDEN.test(grapheme) && visible(grapheme) === grapheme) {
    return { offset, shown: grapheme, cells: widthOf(grapheme) };
  }
  const shown = escapeOf(grapheme.codePointAt(0) ?? 0);
  return { offset, shown, cells: shown.length, isEscape: true };
}

function escapeOf(code: number): string {
  if (code < 0x20 || code === 0x7f) return `^${String.fromCharCode(code ^ 0x40)}`;
  // The decoder hands over each invalid byte as a lone surrogate.
  return `<${(code >= 0xdc80 && code <= 0xdcff ? code - 0xdc00 : code).toString(16)}>`;
}

/** Walks a line from its start until `isThere`, given where the next glyph would end. */
function walk(text: string, isThere: (offset: number, column: number) => boolean): [offset: number, column: number] {
  let [offset, column] = [0, 0];
  for (const each of graphemes(text.slice(0, graphemeStart(text, MEASURED)))) {
    const { cells } = glyphOf(each, offset, column);
    if (isThere(offset + each.length, column + cells)) break;
    offset += each.length;
    column += cells;
  }
  return [offset, column];
}

export function columnAt(text: string, offset: number): number {
  const [reached, column] = walk(text, (end) => end > offset);
  return column + offset - reached;
}

export function offsetAt(text: string, column: number): number {
  const [offset, reached] = walk(text, (_, end) => end > column);
  return offset < graphemeStart(text, MEASURED) ? offset : graphemeStart(text, offset + column - reached);
}

export const firstNonBlank = (text: string): number => graphemeStart(text, /^[ \t]*/.exec(text)?.[0].length ?? 0);
