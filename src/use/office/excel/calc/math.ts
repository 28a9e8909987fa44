import { round } from 'numfmt';
import { numbersIn, refuseLoneNonNumbers } from './statistics.ts';
import { DIV0, type Functions, fail, Grid, NUM, significant, toValue, Unknown, VALUE } from './values.ts';

/** Rounds the size of a number, to so many decimal places. */
const rounding =
  (toWhole: (size: number) => number) =>
  (number: number, digits = 0): number => {
    const scale = 10 ** Math.trunc(digits);
    if (!scale || !Number.isFinite(number * scale)) return scale && number;
    return significant((Math.sign(number) * toWhole(significant(Math.abs(number) * scale))) / scale);
  };
const toMultiple = (toWhole: (count: number) => number, number: number, step: number): number =>
  step && significant(toWhole(significant(number / step)) * step);
const logarithm = (number: number): number => (number > 0 ? Math.log10(number) : fail(NUM));

export function power(base: number, exponent: number): number {
  if (base === 0 && exponent <= 0) throw exponent === 0 ? NUM : DIV0;
  const root = significant(1 / exponent);
  return base < 0 && Math.abs(root % 2) === 1 ? -((-base) ** exponent) : base ** exponent;
}

/** What `periods` payments of 1 grow to. `isDue` puts them at the start of each period. */
const annuity = (rate: number, periods: number, isDue: number): number =>
  rate === 0 ? periods : (((1 + rate) ** periods - 1) / rate) * (isDue ? 1 + rate : 1);
const FV = (rate: number, periods: number, payment: number, present = 0, isDue = 0): number =>
  -(present * (1 + rate) ** periods + payment * annuity(rate, periods, isDue));
const PMT = (rate: number, periods: number, present: number, future = 0, isDue = 0): number =>
  -(present * (1 + rate) ** periods + future) / annuity(rate, periods, isDue);
function IPMT(rate: number, period: number, periods: number, present: number, future = 0, isDue = 0): number {
  if (period < 1 || period >= periods + 1) throw NUM;
  if (isDue && period === 1) return 0;
  const owed = FV(rate, period - 1, PMT(rate, periods, present, future, isDue), present, isDue);
  return (owed * rate) / (isDue ? 1 + rate : 1);
}
const presentValue = (rate: number, flows: number[]): number =>
  flows.reduce((sum, flow, period) => sum + flow / (1 + rate) ** period, 0);

/** The present value, at any rate, of payments on given days. */
function datedValue(flows: Grid, dates: Grid): (rate: number) => number {
  const amounts = numbersIn([flows]);
  const days = numbersIn([dates]).map(Math.floor);
  const [first = 0] = days;
  if (amounts.length !== flows.size || days.length !== flows.size || days.some((day) => day < Math.max(0, first)))
    throw new Unknown('its amounts and dates do not pair up in order');
  return (rate) =>
    amounts.reduce((sum, amount, at) => sum + amount / (1 + rate) ** (((days[at] ?? 0) - first) / 365), 0);
}

/** Newton's method, as Excel uses. */
function solve(error: (rate: number) => number, guess: number): number {
  let rate = guess;
  for (let step = 0; step < 20 && rate > -1; step++) {
    const change = (error(rate) * 1e-7) / (error(rate + 1e-7) - error(rate));
    rate -= change;
    if (Math.abs(change) < 1e-12) return rate;
  }
  throw new Unknown('no rate was found');
}

const SAME_IN_JAVASCRIPT = [
  'abs',
  'acos',
  'acosh',
  'asin',
  'asinh',
  'atan',
  'atanh',
  'cos',
  'cosh',
  'exp',
  'sign',
  'sin',
  'sinh',
  'sqrt',
  'tan',
  'tanh',
] as const;

export const MATH: Functions = {
  ...Object.fromEntries(SAME_IN_JAVASCRIPT.map((name) => [name.toUpperCase(), Math[name]])),
  PI: () => Math.PI,
  RAND: Math.random,
  RANDBETWEEN: (low: number, high: number) =>
    low > high ? NUM : Math.ceil(low) + Math.floor(Math.random() * (Math.floor(high) - Math.ceil(low) + 1)),
  DEGREES: (radians: number) => (radians * 180) / Math.PI,
  RADIANS: (degrees: number) => (degrees * Math.PI) / 180,
  ATAN2: (x: number, y: number) => (x || y ? Math.atan2(y, x) : DIV0),
  LN: Math.log,
  LOG10: logarithm,
  LOG: (number: number, base = 10) => logarithm(number) / (logarithm(base) || fail(DIV0)),
  POWER: power,
  MOD(number: number, divisor: number) {
    const rest = number % (divisor || fail(DIV0));
    return rest && (Math.sign(rest) === Math.sign(divisor) ? rest : rest + divisor);
  },
  QUOTIENT: (number: number, divisor: number) => (divisor ? Math.trunc(number / divisor) : DIV0),
  INT: (number: number) => Math.floor(significant(number)),
  TRUNC: rounding(Math.floor),
  ROUND: rounding(Math.round),
  ROUNDUP: rounding(Math.ceil),
  ROUNDDOWN: rounding(Math.floor),
  MROUND: (number: number, step: number) => (number * step < 0 ? NUM : toMultiple(round, number, step)),
  CEILING: (number: number, step: number) => (number > 0 && step < 0 ? NUM : toMultiple(Math.ceil, number, step)),
  FLOOR: (number: number, step: number) =>
    number > 0 && step < 0 ? NUM : number && !step ? DIV0 : toMultiple(Math.floor, number, step),
  'CEILING.MATH': (number: number, step = 1, mode = 0) =>
    toMultiple(mode && number < 0 ? Math.floor : Math.ceil, number, Math.abs(step)),
  'FLOOR.MATH': (number: number, step = 1, mode = 0) =>
    toMultiple(mode && number < 0 ? Math.ceil : Math.floor, number, Math.abs(step)),
  EVEN: (number: number) => Math.sign(number) * 2 * Math.ceil(Math.abs(number) / 2),
  ODD: (number: number) => (number < 0 ? -1 : 1) * (2 * Math.ceil((Math.abs(number) - 1) / 2) + 1),
  ISEVEN: (number: number) => Math.trunc(number) % 2 === 0,
  ISODD: (number: number) => Math.trunc(number) % 2 !== 0,
  SUMPRODUCT(first: Grid, ...others: Grid[]) {
    if (others.some(({ height, width }) => height !== first.height || width !== first.width)) return VALUE;
    refuseLoneNonNumbers([first, ...others]);
    const lists = [first, ...others].map(({ values }) => values.map(toValue));
    const productAt = (at: number) =>
      lists.reduce((all, list) => all * (typeof list[at] === 'number' ? list[at] : 0), 1);
    return first.values.reduce((sum: number, _, at) => sum + productAt(at), 0);
  },
  MMULT(left: Grid, right: Grid) {
    const [a = [], b = []] = [left, right].map((grid) => numbersIn([grid]));
    if (left.width !== right.height || a.length < left.size || b.length < right.size) return VALUE;
    if (left.size * right.width > 1e8) throw new Unknown('its matrices are too large');
    return Grid.of(left.height, right.width, (row, column) =>
      a
        .slice(row * left.width, (row + 1) * left.width)
        .reduce((sum, each, at) => sum + each * (b[at * right.width + column] ?? 0), 0),
    );
  },
  FV,
  PMT: (...args: Parameters<typeof PMT>) => (args[0] <= -1 ? NUM : PMT(...args)),
  IPMT,
  PPMT: (rate: number, period: number, periods: number, present: number, future = 0, isDue = 0) =>
    PMT(rate, periods, present, future, isDue) - IPMT(rate, period, periods, present, future, isDue),
  PV: (rate: number, periods: number, payment: number, future = 0, isDue = 0) =>
    -(future + payment * annuity(rate, periods, isDue)) / (1 + rate) ** periods,
  NPER(rate: number, payment: number, present: number, future = 0, isDue = 0) {
    if (rate === 0) return payment ? -(present + future) / payment : DIV0;
    const perpetuity = (payment * (isDue ? 1 + rate : 1)) / rate;
    return Math.log((perpetuity - future) / (perpetuity + present)) / Math.log1p(rate);
  },
  RATE: (periods: number, payment: number, present: number, future = 0, isDue = 0, guess = 0.1) =>
    solve((rate) => PMT(rate, periods, present, future, isDue) - payment, guess),
  XNPV: (rate: number, flows: Grid, dates: Grid) => (rate <= 0 ? NUM : datedValue(flows, dates)(rate)),
  XIRR: (flows: Grid, dates: Grid, guess = 0.1) => solve(datedValue(flows, dates), guess),
  SLN: (cost: number, salvage: number, life: number) => (life ? (cost - salvage) / life : DIV0),
  NPV: (rate: number, ...flows: Grid[]) => (rate === -1 ? DIV0 : presentValue(rate, [0, ...numbersIn(flows)])),
  IRR: (flows: Grid, guess = 0.1) => solve((rate) => presentValue(rate, numbersIn([flows])), guess),
};
