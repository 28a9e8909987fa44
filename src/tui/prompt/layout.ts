import { graphemes, widthOf } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { type Draft, moveTo } from './draft.ts';

/** What the prompt's mark leaves for the text. */
export const promptWidth = (width: number): number => width - 2;

export interface DraftView {
  draft: Draft;
  width: number;
  /** A longer draft scrolls. */
  maxHeight?: number;
  mark?: string;
  /** Shown while the draft is empty. */
  placeholder?: string;
}

/** The draft behind its mark, and the cursor's cell. */
export function draftRows({
  draft,
  width,
  maxHeight = 1,
  mark = style.accent('›'),
  placeholder = '',
}: DraftView): ReturnType<typeof layOut> {
  const { rows, x, y } = layOut(draft, promptWidth(width), Math.max(1, maxHeight));
  const shown = draft.text ? rows : [style.quiet(placeholder)];
  return { rows: shown.map((row, n) => `${n === 0 ? mark : ' '} ${row}`), x: x + 2, y };
}

/** Wraps the draft, between words where it can, into at most `height` rows around the cursor. All is measured in cells. */
export function layOut(
  { text, cursor }: Draft,
  width: number,
  height: number,
): { rows: string[]; x: number; y: number } {
  const rows: string[] = [];
  let [row, used, offset, x, y] = ['', 0, 0, 0, 0];
  /** Where the row may be broken: after its last space or wide character. */
  let gap = { length: 0, used: 0 };
  const endRow = (at = { length: row.length, used }) => {
    if (y === rows.length && x >= at.used && at.used < used) [x, y] = [x - at.used, y + 1];
    rows.push(row.slice(0, at.length));
    [row, used, gap] = [row.slice(at.length), used - at.used, { length: 0, used: 0 }];
  };
  for (const each of [...graphemes(text), '']) {
    // Typed text is clean, but a completed file name need not be.
    const shown = each === '\t' ? '    ' : each === '\n' ? '' : each >= ' ' && each <= '~' ? each : oneLine(each);
    const cells = shown.length === 1 && shown < '\u0300' ? 1 : widthOf(shown);
    if (used + Math.max(1, cells) > width) endRow(cells === 1 && gap.used > 0 ? gap : undefined);
    if (offset <= cursor) [x, y] = [used, rows.length];
    [row, used, offset] = [row + shown, used + cells, offset + each.length];
    if (each === '\n') endRow();
    else if (each === ' ' || cells > 1) gap = { length: row.length, used };
  }
  rows.push(row);
  const top = Math.max(0, y - height + 1);
  return { rows: rows.slice(top, top + height), x, y: y - top };
}

/** Moves a row up or down in the same column, or gives `undefined` at the first or last row. */
export function moveRow(draft: Draft, direction: -1 | 1, width: number): Draft | undefined {
  const { rows, x, y } = layOut(draft, width, Infinity);
  const wanted = y + direction;
  if (rows[wanted] === undefined) return undefined;
  const offsets = [0];
  for (const { length } of graphemes(draft.text)) offsets.push((offsets.at(-1) ?? 0) + length);
  // Places grow with offsets, so the last one that is not past the goal is found by halving.
  let [low, high] = [0, offsets.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    const place = layOut({ ...draft, cursor: offsets[middle] ?? 0 }, width, Infinity);
    if (place.y < wanted || (place.y === wanted && place.x <= x)) low = middle;
    else high = middle - 1;
  }
  return moveTo(draft, offsets[low] ?? 0);
}
