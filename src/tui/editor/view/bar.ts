import { graphemes, truncate, widthOf } from '../../../text/measure.ts';
import { style } from '../../../text/style.ts';
import { MARKS } from './icons.ts';

/** Pieces of one row. */

/** A pane's title and its rule. */
export const HEADER_ROWS = 2;

export const rule = (width: number): string => style.quiet(MARKS.level.repeat(Math.max(0, width)));

/** `left`, and `right` at the far end if there is room for it. */
export function spread(left: string, right: string, width: number): string {
  const gap = width - widthOf(left) - widthOf(right);
  return gap > 0 ? left + ' '.repeat(gap) + right : left + ' '.repeat(Math.max(0, gap + widthOf(right)));
}

/** As many of the first items as fit. */
export function fitting(items: string[], width: number, separator = MARKS.separator): string {
  const text = items.join(separator);
  return widthOf(text) <= width || items.length === 0 ? text : fitting(items.slice(0, -1), width, separator);
}

/** Cuts the start of a path, since its end says more. */
export function truncateStart(text: string, width: number): string {
  const reverse = (each: string) => graphemes(each).reverse().join('');
  return widthOf(text) <= width ? text : reverse(truncate(reverse(text), Math.max(1, width)));
}
