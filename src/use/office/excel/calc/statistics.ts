import { parseValue } from 'numfmt';
import {
  CellError,
  caught,
  compare,
  DIV0,
  type Functions,
  fail,
  type Grid,
  lastSum,
  NA,
  NUM,
  numberIn,
  type Scalar,
  toNumber,
  toValue,
  Unknown,
  VALUE,
  wildcardSearch,
} from './values.ts';

const isNumber = (value: Scalar | undefined): value is number => typeof value === 'number';

/** Text and booleans count only where they are written as arguments. */
export const numbersIn = (grids: Grid[]): number[] =>
  grids.flatMap(({ values, isArgument }) => (isArgument ? values.map(toNumber) : values.map(toValue).filter(isNumber)));

/** MODE and SUMPRODUCT skip text in a range, but what they make of a single value varies. */
export function refuseLoneNonNumbers(grids: Grid[]): void {
  if (grids.some((grid) => grid.size === 1 && !isNumber(toValue(grid.at(0, 0)))))
    throw new Unknown('it gives a single value that is not a number in place of an array');
}

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
const mean = (numbers: number[]): number => sum(numbers) / (numbers.length || fail(DIV0));
const least = (numbers: number[]): number => numbers.reduce((a, b) => Math.min(a, b), numbers[0] ?? 0);
const greatest = (numbers: number[]): number => numbers.reduce((a, b) => Math.max(a, b), numbers[0] ?? 0);
const sorted = (grid: Grid): number[] => numbersIn([grid]).sort((a, b) => a - b);

function sumOfProducts(xs: number[], ys: number[]): number {
  const meanX = mean(xs);
  const meanY = mean(ys);
  return sum(xs.map((x, at) => (x - meanX) * ((ys[at] ?? 0) - meanY)));
}
const variance = (lost: number) => (numbers: number[]) =>
  sumOfProducts(numbers, numbers) / (numbers.length - lost || fail(DIV0));
const deviation = (lost: number) => (numbers: number[]) => Math.sqrt(variance(lost)(numbers));

function percentile(ascending: number[], share: number): number {
  if (share < 0 || share > 1) throw NUM;
  const position = share * (ascending.length - 1);
  const below = ascending[Math.floor(position)] ?? fail(NUM);
  return below + (position % 1) * ((ascending[Math.ceil(position)] ?? below) - below);
}

const ofNumbers =
  (calculate: (numbers: number[]) => number) =>
  (...grids: Grid[]) =>
    calculate(numbersIn(grids));

/** Of the positions where both hold a number. */
const ofPairs = (calculate: (ys: number[], xs: number[]) => number) => (ys: Grid, xs: Grid) => {
  if (ys.size !== xs.size) return NA;
  const paired = (own: Grid, other: Grid) =>
    own.values.map(toValue).filter((each, at): each is number => isNumber(each) && isNumber(other.values[at]));
  return calculate(paired(ys, xs), paired(xs, ys));
};
const slope = (ys: number[], xs: number[]): number => sumOfProducts(xs, ys) / (sumOfProducts(xs, xs) || fail(DIV0));

const FORECAST = (x: number, known: Grid, given: Grid) =>
  ofPairs((ys, xs) => mean(ys) + slope(ys, xs) * (x - mean(xs)))(known, given);

function MODE(...grids: Grid[]): number {
  refuseLoneNonNumbers(grids);
  const numbers = numbersIn(grids);
  const counts = new Map<number, number>();
  for (const each of numbers) counts.set(each, (counts.get(each) ?? 0) + 1);
  const most = greatest([...counts.values()]);
  return numbers.find((each) => most > 1 && counts.get(each) === most) ?? fail(NA);
}

export const COMPARISONS: Record<string, (order: number) => boolean> = {
  '=': (order) => order === 0,
  '<>': (order) => order !== 0,
  '<': (order) => order < 0,
  '>': (order) => order > 0,
  '<=': (order) => order <= 0,
  '>=': (order) => order >= 0,
};

/** A criterion of COUNTIF and its like, such as `">5"` or `"a*"`. */
function matcher(criterion: Scalar): (value: Scalar) => boolean {
  if (criterion instanceof CellError) return matcher(criterion.code);
  if (criterion === '') return (value) => value === null || value === '';
  const [, operator = '=', text = ''] =
    typeof criterion === 'string' ? (/^(<>|[<>]=?|=)?(.*)$/s.exec(criterion) ?? []) : [];
  const wanted = typeof criterion === 'string' ? (numberIn(text) ?? parseValue(text)?.value ?? text) : (criterion ?? 0);
  const isError = /^#(N\/A|[A-Z/0]+[!?])$/.test(text);
  if (isError && !/^(=|<>)$/.test(operator)) throw new Unknown('it compares errors by size');
  const search = wildcardSearch(text, true);
  function equals(value: Scalar): boolean {
    if (value instanceof CellError) return value.code === text;
    if (wanted === '' || value === null) return wanted === '' && value === null;
    if (typeof wanted === 'string') return typeof value === 'string' && !isError && search(value) === 0;
    const isDigits = operator === '=' && isNumber(wanted) && typeof value === 'string' && /\d/.test(value);
    return compare(isDigits ? (numberIn(value) ?? value) : value, wanted) === 0;
  }
  if (operator === '=' || operator === '<>') return (value) => equals(value) === (operator === '=');
  return (value) =>
    wanted !== '' && typeof value === typeof wanted && !!COMPARISONS[operator]?.(compare(toValue(value), wanted));
}

/** The values of `target` where each range meets its criterion, and how many empty cells past them do too. */
function selected(target: Grid, conditions: (Grid | Scalar)[]): { values: Scalar[]; beyond: number } {
  const ranges = conditions.filter((_, at) => at % 2 === 0) as Grid[];
  if (ranges.some(({ height, width }) => height !== target.height || width !== target.width)) throw VALUE;
  if (![target, ...ranges].every(({ reference }) => reference))
    throw target.at(0, 0) instanceof CellError ? target.at(0, 0) : VALUE;
  const tests = ranges.map(({ values }, at) => ({ values, matches: matcher(conditions[at * 2 + 1] as Scalar) }));
  const length = Math.max(target.values.length, ...ranges.map(({ values }) => values.length));
  const isMet = (at: number) => tests.every(({ values, matches }) => matches(values[at] ?? null));
  const values: Scalar[] = [];
  for (let at = 0; at < length; at++) if (isMet(at)) values.push(target.values[at] ?? null);
  return { values, beyond: isMet(length) ? target.size - length : 0 };
}

const where =
  (calculate: (numbers: number[]) => number) =>
  (target: Grid, ...conditions: (Grid | Scalar)[]) =>
    calculate(selected(target, conditions).values.map(toValue).filter(isNumber));
const whereOne =
  (calculate: (numbers: number[]) => number) =>
  (range: Grid, criterion: Scalar, target = range) => {
    if (target.height !== range.height || target.width !== range.width) throw new Unknown('its ranges differ in size');
    return where(calculate)(target, range, criterion);
  };
function COUNTIFS(...conditions: (Grid | Scalar)[]): number {
  const { values, beyond } = selected(conditions[0] as Grid, conditions);
  return values.length + beyond;
}

function RANK(number: number, grid: Grid, isAscending = 0): Scalar {
  const numbers = grid.values.filter(isNumber);
  return numbers.includes(number)
    ? 1 + numbers.filter((each) => (isAscending ? each < number : each > number)).length
    : NA;
}
const PERCENTILE = (grid: Grid, share: number) => percentile(sorted(grid), share);
const QUARTILE = (grid: Grid, quarter: number) => percentile(sorted(grid), Math.floor(quarter) / 4);

export const STATISTICS = {
  SUM: ofNumbers((numbers) => lastSum(sum(numbers.slice(0, -1)), numbers.at(-1) ?? 0)),
  SUMSQ: ofNumbers((numbers) => sum(numbers.map((each) => each * each))),
  PRODUCT: ofNumbers((numbers) => numbers.reduce((product, each) => product * each, Math.sign(numbers.length))),
  AVERAGE: ofNumbers(mean),
  MIN: ofNumbers(least),
  MAX: ofNumbers(greatest),
  MEDIAN: ofNumbers((numbers) =>
    percentile(
      numbers.sort((a, b) => a - b),
      0.5,
    ),
  ),
  VAR: ofNumbers(variance(1)),
  'VAR.S': ofNumbers(variance(1)),
  VARP: ofNumbers(variance(0)),
  'VAR.P': ofNumbers(variance(0)),
  STDEV: ofNumbers(deviation(1)),
  'STDEV.S': ofNumbers(deviation(1)),
  STDEVP: ofNumbers(deviation(0)),
  'STDEV.P': ofNumbers(deviation(0)),
  COUNT: (...grids: Grid[]) =>
    grids.flatMap((grid) => (grid.isArgument ? caught(() => toNumber(grid.at(0, 0))) : grid.values)).filter(isNumber)
      .length,
  COUNTA: (...grids: Grid[]) =>
    sum(grids.map((grid) => grid.values.filter((each) => each !== null || grid.isArgument).length)),
  COUNTBLANK: (grid: Grid) => COUNTIFS(grid, ''),
  COUNTIF: COUNTIFS,
  COUNTIFS,
  SUMIF: whereOne(sum),
  AVERAGEIF: whereOne(mean),
  SUMIFS: where(sum),
  AVERAGEIFS: where(mean),
  MINIFS: where(least),
  MAXIFS: where(greatest),
  SMALL: (grid: Grid, rank: number) => (rank < 1 ? NUM : (sorted(grid)[Math.floor(rank) - 1] ?? NUM)),
  LARGE: (grid: Grid, rank: number) => (rank < 1 ? NUM : (sorted(grid).reverse()[Math.ceil(rank) - 1] ?? NUM)),
  RANK,
  'RANK.EQ': RANK,
  PERCENTILE,
  'PERCENTILE.INC': PERCENTILE,
  QUARTILE,
  'QUARTILE.INC': QUARTILE,
  MODE,
  'MODE.SNGL': MODE,
  FORECAST,
  'FORECAST.LINEAR': FORECAST,
  SLOPE: ofPairs(slope),
  INTERCEPT: (ys: Grid, xs: Grid) => FORECAST(0, ys, xs),
  CORREL: ofPairs(
    (ys, xs) => sumOfProducts(xs, ys) / (Math.sqrt(sumOfProducts(xs, xs) * sumOfProducts(ys, ys)) || fail(DIV0)),
  ),
} satisfies Functions;
