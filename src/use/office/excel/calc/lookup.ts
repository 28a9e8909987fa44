import type { Value } from '../../core/editor.ts';
import {
  CellError,
  compare,
  type Functions,
  fail,
  type Grid,
  keyOf,
  NA,
  REF,
  type Scalar,
  toValue,
  Unknown,
  VALUE,
  wildcardSearch,
} from './values.ts';

const indexes = new WeakMap<Grid, Map<Scalar, number>>();
const firstLines = new WeakMap<Grid, Grid[]>();

const isLine = ({ height, width }: Grid): boolean => height === 1 || width === 1;

/** Kept, so that a column of lookups in one table indexes it once. */
function firstLine(table: Grid, isRow: boolean): Grid {
  const lines = firstLines.get(table) ?? [table.slice(0, 0, table.height, 1), table.slice(0, 0, 1, table.width)];
  firstLines.set(table, lines);
  return lines[Number(isRow)] as Grid;
}

/** Each search gives a position from 0, or -1. */
function findExact(wanted: Value, line: Grid, hasWildcards: boolean, isFromEnd = false): number {
  const { values } = line;
  if (hasWildcards && typeof wanted === 'string' && /[*?~]/.test(wanted)) {
    const search = wildcardSearch(wanted, true);
    return values[isFromEnd ? 'findLastIndex' : 'findIndex']((each) => typeof each === 'string' && search(each) === 0);
  }
  if (isFromEnd) return values.findLastIndex((each) => keyOf(each) === keyOf(wanted));
  const index = indexes.get(line) ?? new Map(values.map((each, at) => [keyOf(each), at] as const).reverse());
  indexes.set(line, index);
  return index.get(keyOf(wanted)) ?? -1;
}

/** A binary search that skips other types, so that unsorted data gives what it gives in Excel. */
function findSorted(wanted: Value, { values }: Grid, direction: number): number {
  const orderAt = (at: number) =>
    typeof values[at] === typeof wanted ? direction * compare(values[at] as Value, wanted) : undefined;
  let found = -1;
  for (let low = 0, high = values.length - 1; low <= high; ) {
    const middle = (low + high) >> 1;
    let at = middle;
    while (at <= high && orderAt(at) === undefined) at++;
    const order = at > high ? 1 : (orderAt(at) as number);
    if (order > 0) high = middle - 1;
    else {
      found = at;
      low = at + 1;
    }
    if (order !== 0) continue;
    while (orderAt(found + direction) === 0) found += direction;
    break;
  }
  return found;
}

function position(wanted: Value, line: Grid, type: number): number {
  const first = line.isArgument && line.at(0, 0);
  if (first instanceof CellError) throw first;
  if (wanted === null) throw NA;
  const found = type ? findSorted(wanted, line, Math.sign(type)) : findExact(wanted, line, true);
  return found < 0 ? fail(NA) : found;
}

/** The search of XLOOKUP and XMATCH. `mode` is 0 for equal, -1 or 1 for the next smaller or larger, 2 for wildcards. */
function findNearest(wanted: Value, line: Grid, mode = 0, order = 1): number {
  if (Math.abs(order) === 2 || mode === 3) throw new Unknown('a3s does not calculate this kind of search');
  if (!isLine(line) || ![-1, 0, 1, 2].includes(mode) || Math.abs(order) !== 1) throw VALUE;
  let found = findExact(wanted, line, mode === 2, order < 0);
  if (found >= 0 || Math.abs(mode) !== 1) return found;
  for (const [at, each] of line.values.entries()) {
    if (each === null || each instanceof CellError || mode * compare(each, wanted) < 0) continue;
    const gain = found < 0 ? 1 : mode * compare(line.values[found] as Value, each);
    if (gain > 0 || (gain === 0 && order < 0)) found = at;
  }
  return found;
}

const inTable =
  (isRow: boolean) =>
  (wanted: Value, table: Grid, line: number, isSorted = true) => {
    if (table.isArgument && typeof toValue(table.at(0, 0)) === 'string') return VALUE;
    const found = position(wanted, firstLine(table, isRow), Number(isSorted));
    const offset = Math.trunc(line) - 1;
    if (offset < 0 || offset >= (isRow ? table.height : table.width)) return offset < 0 ? VALUE : REF;
    return isRow ? table.at(offset, found) : table.at(found, offset);
  };

export const LOOKUP: Functions = {
  VLOOKUP: inTable(false),
  HLOOKUP: inTable(true),
  MATCH: (wanted: Value, line: Grid, type = 1) => (isLine(line) ? position(wanted, line, type) + 1 : NA),
  LOOKUP(wanted: Value, table: Grid, results?: Grid) {
    const isRow = table.width > table.height;
    if (!results) return inTable(isRow)(wanted, table, isRow ? table.height : table.width);
    const found = position(wanted, firstLine(table, isRow), 1);
    if (!isLine(results) || found >= results.size) throw new Unknown('its ranges differ in size');
    return results.height === 1 ? results.at(0, found) : results.at(found, 0);
  },
  XMATCH: (wanted: Value, line: Grid, mode?: number, order?: number) =>
    findNearest(wanted, line, mode, order) + 1 || NA,
  XLOOKUP(wanted: Value, line: Grid, results: Grid, missing: Scalar = NA, mode?: number, order?: number) {
    const isColumn = line.width === 1 && line.height === results.height;
    if (!isColumn && !(line.height === 1 && line.width === results.width)) return VALUE;
    const found = findNearest(wanted, line, mode, order);
    if (found < 0) return missing;
    return isColumn ? results.slice(found, 0, 1, results.width) : results.slice(0, found, results.height, 1);
  },
  INDEX(grid: Grid, first: number, second?: number, area = 1) {
    if (grid.isArgument) toValue(grid.at(0, 0));
    if (second === undefined && grid.reference && !isLine(grid)) return REF;
    const [row = 0, column = 0] = (second === undefined && grid.height === 1 ? [0, first] : [first, second ?? 0]).map(
      Math.trunc,
    );
    if (row < 0 || column < 0) return VALUE;
    if (row > grid.height || column > grid.width || area > 1) return REF;
    return grid.slice(row && row - 1, column && column - 1, row ? 1 : grid.height, column ? 1 : grid.width);
  },
  ROWS: (grid: Grid) => (grid.isArgument && grid.at(0, 0) instanceof CellError ? grid : grid.height),
  COLUMNS: (grid: Grid) => (grid.isArgument && grid.at(0, 0) instanceof CellError ? grid : grid.width),
};
