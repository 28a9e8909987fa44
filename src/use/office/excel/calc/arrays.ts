// The functions that give arrays.
import {
  CALC,
  CellError,
  compare,
  type Functions,
  fail,
  Grid,
  keyOf,
  type Lambda,
  NA,
  type Result,
  type Scalar,
  toBoolean,
  toGrid,
  toNumber,
  toScalar,
  Unknown,
  VALUE,
} from './values.ts';

/** Does to columns what `change` does to rows, if `byColumn` is set. */
function alongRows(grid: Grid, byColumn: boolean, change: (rows: Scalar[][]) => Scalar[][]): Grid {
  const result = Grid.fromRows(change((byColumn ? grid.transposed : grid).rows));
  return byColumn ? result.transposed : result;
}

/** Empty cells go last. */
function sortedBy(rows: Scalar[][], keys: { at(row: number): Scalar; order: number }[]): Scalar[][] {
  if (keys.some(({ order }) => Math.abs(order) !== 1)) throw VALUE;
  function compareRows(one: number, other: number): number {
    for (const { at, order } of keys) {
      const a = at(one);
      const b = at(other);
      if (a instanceof CellError || b instanceof CellError) throw new Unknown('it sorts errors');
      const result = a === null || b === null ? Number(a === null) - Number(b === null) : order * compare(a, b);
      if (result) return result;
    }
    return 0;
  }
  return [...rows.keys()].sort(compareRows).map((at) => rows[at] as Scalar[]);
}

const numbersOf = (grid?: Grid): number[] => grid?.rows.flat().map(toNumber).map(Math.trunc) ?? [1];

const choosing =
  (byColumn: boolean) =>
  (grid: Grid, ...picks: Grid[]) =>
    alongRows(grid, byColumn, (rows) =>
      picks.flatMap(numbersOf).map((pick) => (pick && rows.at(pick > 0 ? pick - 1 : pick)) || fail(VALUE)),
    );

/** `span` gives the start and length that are left of so many rows or columns. */
const cutting =
  (span: (count: number, size: number) => [number, number]) => (grid: Grid, rows?: number, columns?: number) => {
    const [top, height] = rows === undefined ? [0, grid.height] : span(Math.trunc(rows), grid.height);
    const [left, width] = columns === undefined ? [0, grid.width] : span(Math.trunc(columns), grid.width);
    return height > 0 && width > 0 ? grid.slice(top, left, height, width) : CALC;
  };

function TOCOL(grid: Grid, ignored = 0, byColumn = false): Grid {
  if (ignored < 0 || ignored > 3) throw VALUE;
  const isKept = (value: Scalar) => !(ignored & 1 && value === null) && !(ignored & 2 && value instanceof CellError);
  return Grid.fromRows(
    (byColumn ? grid.transposed : grid).rows
      .flat()
      .filter(isKept)
      .map((each) => [each]),
  );
}

const lambdaIn = (result: Result | undefined): Lambda => (typeof result === 'function' ? result : fail(VALUE));
const single = (result: Result): Scalar => (toGrid(result).size > 1 ? CALC : toScalar(result));
const cellsOf = (grid: Grid): Grid[] =>
  grid.rows.flatMap((cells, row) => cells.map((_, column) => grid.slice(row, column, 1, 1)));

export const ARRAYS: Functions = {
  TRANSPOSE: (grid: Grid) => grid.transposed,
  SEQUENCE: (height = 1, width = 1, start = 1, step = 1) =>
    height < 0 || width < 0
      ? VALUE
      : Grid.of(
          Math.trunc(height),
          Math.trunc(width),
          (row, column) => start + (row * Math.trunc(width) + column) * step,
        ),
  FILTER(grid: Grid, include: Grid, otherwise?: Grid) {
    const byColumn = !(include.width === 1 && include.height === grid.height);
    const flags = include.rows.flat().map(toBoolean);
    if (byColumn && !(include.height === 1 && include.width === grid.width)) return VALUE;
    const kept = [...flags.keys()].filter((at) => flags[at]);
    if (kept.length === 0) return otherwise ?? CALC;
    return byColumn
      ? Grid.of(grid.height, kept.length, (row, column) => grid.at(row, kept[column] as number))
      : Grid.of(kept.length, grid.width, (row, column) => grid.at(kept[row] as number, column));
  },
  SORT: (grid: Grid, indexes?: Grid, orders?: Grid, byColumn = false) =>
    alongRows(grid, byColumn, (rows) => {
      const directions = numbersOf(orders);
      const keys = numbersOf(indexes).map((index, at) => {
        if (index < 1 || index > (rows[0]?.length ?? 0)) throw VALUE;
        return { at: (row: number) => rows[row]?.[index - 1] ?? null, order: directions[at] ?? directions[0] ?? 1 };
      });
      return sortedBy(rows, keys);
    }),
  SORTBY(grid: Grid, ...rest: (Grid | undefined)[]) {
    const byColumn = (rest[0]?.width ?? 1) > 1;
    const keys = rest.flatMap((key, at) => {
      if (at % 2) return [];
      const line = byColumn ? key?.transposed : key;
      if (line?.width !== 1 || line.height !== (byColumn ? grid.width : grid.height)) throw VALUE;
      return [{ at: (row: number) => line.at(row, 0), order: numbersOf(rest[at + 1])[0] ?? 1 }];
    });
    return alongRows(grid, byColumn, (rows) => sortedBy(rows, keys));
  },
  UNIQUE: (grid: Grid, byColumn = false, isOnlyOnce = false) =>
    alongRows(grid, byColumn, (rows) => {
      const seen = new Map<string, { row: Scalar[]; count: number }>();
      for (const row of rows) {
        const key = JSON.stringify(row.map(keyOf));
        const entry = seen.get(key) ?? { row, count: 0 };
        entry.count++;
        seen.set(key, entry);
      }
      return [...seen.values()].filter(({ count }) => count === 1 || !isOnlyOnce).map(({ row }) => row);
    }),
  VSTACK: (...grids: Grid[]) => Grid.fromRows(grids.flatMap(({ rows }) => rows)),
  HSTACK: (...grids: Grid[]) => Grid.fromRows(grids.flatMap(({ transposed }) => transposed.rows)).transposed,
  CHOOSEROWS: choosing(false),
  CHOOSECOLS: choosing(true),
  TAKE: cutting((count, size) => [count < 0 ? Math.max(0, size + count) : 0, Math.min(size, Math.abs(count))]),
  DROP: cutting((count, size) => [Math.max(0, count), size - Math.abs(count)]),
  TOCOL,
  TOROW: (grid: Grid, ignored?: number, byColumn?: boolean) => TOCOL(grid, ignored, byColumn).transposed,
  MAP(...args: Result[]) {
    const lambda = lambdaIn(args.pop());
    const grids = args.map(toGrid);
    const largest = (side: 'height' | 'width') => Math.max(...grids.map((grid) => grid[side]));
    return Grid.of(largest('height'), largest('width'), (row, column) =>
      single(
        lambda(...grids.map((grid) => (row < grid.height && column < grid.width ? grid.slice(row, column, 1, 1) : NA))),
      ),
    );
  },
  BYROW: (grid: Grid, lambda: Result) =>
    Grid.of(grid.height, 1, (row) => single(lambdaIn(lambda)(grid.slice(row, 0, 1, grid.width)))),
  BYCOL: (grid: Grid, lambda: Result) =>
    Grid.of(1, grid.width, (_, column) => single(lambdaIn(lambda)(grid.slice(0, column, grid.height, 1)))),
  REDUCE: (initial: Grid | undefined, grid: Grid, lambda: Result) =>
    cellsOf(grid).reduce((total: Result, cell) => lambdaIn(lambda)(total, cell), initial ?? null),
  SCAN(initial: Grid | undefined, grid: Grid, lambda: Result) {
    let total = toScalar(initial ?? null);
    return Grid.of(grid.height, grid.width, (row, column) => {
      total = single(lambdaIn(lambda)(total, grid.slice(row, column, 1, 1)));
      return total;
    });
  },
};
