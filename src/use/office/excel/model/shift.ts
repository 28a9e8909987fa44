// Where rows, ranges and references go when rows or columns are inserted or deleted.
import { type Area, areaOf, EVERYTHING, letters, mapTokens, sameName } from './references.ts';

/** `count` rows or columns are inserted before `at`. A negative count deletes from `at` on. */
export interface Shift {
  sheet: string;
  axis: 'row' | 'column';
  at: number;
  count: number;
}

export const SIDES = { row: ['top', 'bottom'], column: ['left', 'right'] } as const;

export const isDeleted = (index: number, { at, count }: Shift): boolean => index >= at && index < at - count;

/** A deleted index becomes that of what follows it. */
export const movedIndex = (index: number, { at, count }: Shift): number =>
  index < at ? index : Math.max(at, index + count);

/** Gives `undefined` if nothing is left of it. What reaches the sheet's edge still does. */
export function movedSpan(from: number, to: number, shift: Shift): [number, number] | undefined {
  const edge = EVERYTHING[SIDES[shift.axis][1]];
  if (from === 1 && to === edge) return [from, to];
  const first = movedIndex(from, shift);
  const last = isDeleted(to, shift)
    ? shift.at - 1
    : to === edge && from < to
      ? edge
      : Math.min(edge, movedIndex(to, shift));
  return first <= last ? [first, last] : undefined;
}

export function movedArea(area: Area, shift: Shift): Area | undefined {
  const [start, end] = SIDES[shift.axis];
  const span = movedSpan(area[start], area[end], shift);
  return span && { ...area, [start]: span[0], [end]: span[1] };
}

/** Keeps the range's form and its `$` signs. */
export function movedRange(range: string, shift: Shift): string | undefined {
  const area = areaOf(range);
  const moved = area && movedArea(area, shift);
  if (!area || !moved) return area ? undefined : range;
  const [start, end] = SIDES[shift.axis];
  if (moved[start] === area[start] && moved[end] === area[end]) return range;
  const ends = [moved[start], moved[end]].map(shift.axis === 'row' ? String : letters);
  return range.replace(shift.axis === 'row' ? /\d+/g : /[a-z]+/gi, () => ends.shift() ?? '');
}

/** `home` is the sheet that a reference without one means. */
export const movedFormula = (formula: string, home: string | undefined, shift: Shift): string =>
  mapTokens(formula, ({ text, sheet = home, range }) =>
    range && sameName(sheet, shift.sheet)
      ? text.slice(0, -range.length) + (movedRange(range, shift) ?? '#REF!')
      : undefined,
  );
