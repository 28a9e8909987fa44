import type { Value } from '../../core/editor.ts';
import {
  CellError,
  compare,
  type Functions,
  type Grid,
  NA,
  type Scalar,
  toBoolean,
  toNumber,
  toValue,
  Unknown,
  VALUE,
} from './values.ts';

const ofBooleans =
  (combine: (flags: boolean[]) => boolean) =>
  (...grids: Grid[]) => {
    const flags = grids.flatMap(({ values, isArgument }) =>
      values.filter((each) => isArgument || (each !== null && typeof each !== 'string')),
    );
    if (flags.some((each) => typeof each === 'string' && !/^(true|false)$/i.test(each)))
      throw new Unknown('it gives text in place of a condition');
    return flags.length > 0 ? combine(flags.map(toBoolean)) : VALUE;
  };
const isError = (value: Scalar): boolean => value instanceof CellError;
const isNa = (value: Scalar): boolean => value instanceof CellError && value.code === NA.code;

/** From the value of its first argument, the index of the argument that a branching function gives. */
export const BRANCHES: Record<string, (first: Scalar) => number> = {
  IF: (condition) => (toBoolean(condition) ? 1 : 2),
  IFERROR: (value) => Number(isError(value)),
  IFNA: (value) => Number(isNa(value)),
  CHOOSE: (index) => (toNumber(index) < 1 ? Number.POSITIVE_INFINITY : Math.trunc(toNumber(index))),
};

export const LOGIC: Functions = {
  TRUE: () => true,
  FALSE: () => false,
  NA: () => NA,
  NOT: (flag: boolean) => !flag,
  AND: ofBooleans((flags) => !flags.includes(false)),
  OR: ofBooleans((flags) => flags.includes(true)),
  XOR: ofBooleans((flags) => flags.filter(Boolean).length % 2 === 1),
  IFS(...pairs: Scalar[]) {
    const found = pairs.findIndex((each, at) => at % 2 === 0 && toBoolean(each ?? null));
    return found < 0 ? NA : (pairs[found + 1] ?? null);
  },
  SWITCH(value: Value, ...cases: Scalar[]) {
    const found = cases.findIndex(
      (each, at) => at % 2 === 0 && at + 1 < cases.length && compare(value, toValue(each)) === 0,
    );
    return found >= 0 ? (cases[found + 1] ?? null) : cases.length % 2 ? (cases.at(-1) ?? null) : NA;
  },
  ISBLANK: (value: Scalar) => value === null,
  ISNUMBER: (value: Scalar) => typeof value === 'number',
  ISTEXT: (value: Scalar) => typeof value === 'string',
  ISNONTEXT: (value: Scalar) => typeof value !== 'string',
  ISLOGICAL: (value: Scalar) => typeof value === 'boolean',
  ISERROR: isError,
  ISNA: isNa,
  ISERR: (value: Scalar) => isError(value) && !isNa(value),
  N: (grid: Grid) => (typeof grid.at(0, 0) === 'string' ? 0 : toNumber(grid.at(0, 0))),
  T: (grid: Grid) => (typeof toValue(grid.at(0, 0)) === 'string' ? grid.at(0, 0) : ''),
};
