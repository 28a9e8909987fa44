import { graphemes } from '../../../text/measure.ts';
import { clamp } from '../../screen/ranges.ts';
import { compare, type Position, START, type TextBuffer } from '../text/buffer.ts';
import { type Glyph, glyphOf, graphemeStart } from '../text/cells.ts';

/** One row of the screen: the stretch of a line from `offset` to `end`. Its glyphs count from `base`. */
export interface Row extends Position {
  end: number;
  base: number;
  glyphs: Glyph[];
}

/** A row always starts at each multiple of this, so that a huge line is never wrapped from its start. */
const BLOCK = 2048;
/** Chinese punctuation that must not start a row. */
const CLOSING = /[，。、；：！？）」』》]/;

/** Breaks after a space where that leaves the row at least half full. */
function wrapGlyphs(text: string, width: number): Glyph[][] {
  const pieces = graphemes(text);
  const rows: Glyph[][] = [];
  let [next, offset] = [0, 0];
  do {
    const row: Glyph[] = [];
    let [column, upToSpace] = [0, 0];
    for (let at = offset; next + row.length < pieces.length; ) {
      const piece = pieces[next + row.length] ?? '';
      const glyph = glyphOf(piece, at, column);
      column += glyph.cells;
      if (column > width && row.length > 0) {
        row.length = upToSpace || row.length - (row.length > 1 && CLOSING.test(piece) ? 1 : 0);
        break;
      }
      row.push(glyph);
      at += piece.length;
      if (piece === ' ' && column > width / 2) upToSpace = row.length;
    }
    rows.push(row);
    next += row.length;
    offset = (row.at(-1)?.offset ?? 0) + (pieces[next - 1]?.length ?? 0);
  } while (next < pieces.length);
  return rows;
}

export const cellsBefore = ({ glyphs, base }: Row, offset: number): number =>
  glyphs.reduce((sum, glyph) => (base + glyph.offset < offset ? sum + glyph.cells : sum), 0);

/** The part of a buffer that is on the screen, with long lines wrapped. */
export class Viewport {
  height = 1;
  readonly #buffer: TextBuffer;
  #width = 80;
  #top = START;
  /** Wrapped blocks of this frame and the last, by their text. */
  #wraps = new Map<string, Glyph[][]>();
  #earlierWraps = this.#wraps;

  constructor(buffer: TextBuffer) {
    this.#buffer = buffer;
  }

  /** The rows to draw, scrolled as little as shows the cursor. After a jump it is in the middle. */
  rows(width: number, height: number): Row[] {
    this.#earlierWraps = width === this.#width ? this.#wraps : new Map();
    this.#wraps = new Map();
    [this.#width, this.height] = [width, height];
    const cursor = this.#rowAt(this.#buffer.cursor);
    let top = this.#rowAt(this.#top);
    if (cursor.line < top.line - height / 2 || cursor.line > top.line + height * 1.5) {
      const lowest = this.#away(this.#away(cursor, height >> 1), 1 - height);
      top = compare(lowest, cursor) <= 0 ? lowest : cursor;
    } else if (compare(cursor, top) < 0) top = cursor;
    else {
      const highest = this.#away(cursor, 1 - height);
      if (compare(highest, top) > 0) top = highest;
    }
    this.#top = top;
    const rows: Row[] = [];
    for (let row: Row | undefined = top; row && rows.length < height; row = this.#next(row)) rows.push(row);
    return rows;
  }

  /** The place `count` rows below the cursor, or above it. */
  below(count: number): Position {
    const { cursor } = this.#buffer;
    const from = this.#rowAt(cursor);
    const { line, offset, base, glyphs } = this.#away(from, count);
    if (compare({ line, offset }, from) === 0) return cursor;
    let remaining = cellsBefore(from, cursor.offset);
    const glyph = glyphs.find(({ cells }) => {
      remaining -= cells;
      return remaining < 0;
    });
    return { line, offset: glyphs.length > 0 ? base + ((glyph ?? glyphs.at(-1))?.offset ?? 0) : offset };
  }

  /** Scrolls, and gives the place that keeps the cursor on its row of the screen. */
  scroll(count: number): Position {
    const lowest = this.#away(this.#rowAt(this.#buffer.endOf(this.#buffer.lastLine)), 1 - this.height);
    const top = this.#away(this.#rowAt(this.#top), count);
    this.#top = compare(top, lowest) < 0 ? top : lowest;
    return this.below(count);
  }

  #away(from: Row, count: number): Row {
    let row = from;
    for (let n = 0; n < Math.abs(count); n++) row = (count > 0 ? this.#next(row) : this.#previous(row)) ?? row;
    return row;
  }

  #next({ line, end }: Row): Row | undefined {
    if (end < this.#buffer.textAt(line).length) return this.#rowAt({ line, offset: end });
    return line < this.#buffer.lastLine ? this.#rowAt({ line: line + 1, offset: 0 }) : undefined;
  }

  #previous({ line, offset }: Row): Row | undefined {
    if (offset > 0) return this.#rowAt({ line, offset: offset - 1 });
    return line > 0 ? this.#rowAt(this.#buffer.endOf(line - 1)) : undefined;
  }

  #rowAt(position: Position): Row {
    const line = Math.min(position.line, this.#buffer.lastLine);
    const text = this.#buffer.textAt(line);
    const offset = clamp(position.offset, text.length - 1);
    const blockStart = (n: number) => graphemeStart(text, n * BLOCK);
    let block = Math.floor(offset / BLOCK);
    if (text && blockStart(block + 1) <= offset) block++;
    const [base, blockEnd] = [blockStart(block), blockStart(block + 1)];
    const rows = this.#wrap(text.slice(base, blockEnd));
    const startOf = (n: number) => base + (rows[n]?.[0]?.offset ?? blockEnd - base);
    const index = rows.findLastIndex((_, n) => startOf(n) <= offset);
    return { line, offset: startOf(index), end: startOf(index + 1), base, glyphs: rows[index] ?? [] };
  }

  #wrap(text: string): Glyph[][] {
    const rows = this.#wraps.get(text) ?? this.#earlierWraps.get(text) ?? wrapGlyphs(text, this.#width);
    this.#wraps.set(text, rows);
    return rows;
  }
}
