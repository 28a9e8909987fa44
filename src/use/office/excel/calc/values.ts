// The values of a calculation, and Excel's rules for converting and comparing them.
import { parseValue } from 'numfmt';
import { escapeRegExp } from '../../../../runtime/base/strings.ts';
import { widest } from '../../core/blocks.ts';
import type { Value } from '../../core/editor.ts';
import type { Element } from '../../package/xml.ts';
import type { Area } from '../model/references.ts';

const MAX_CELLS = 4_000_000;

/** A result such as `#N/A`. A function may return or throw it. */
export class CellError {
  readonly code: string;

  constructor(code: string) {
    this.code = code;
  }
}

export const DIV0 = new CellError('#DIV/0!');
export const NA = new CellError('#N/A');
export const NUM = new CellError('#NUM!');
export const REF = new CellError('#REF!');
export const VALUE = new CellError('#VALUE!');
export const CALC = new CellError('#CALC!');

/** Thrown where a3s cannot tell what Excel would give. No function catches it, so no guess is ever stored. */
export class Unknown {
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

export function fail(error: CellError | Unknown): never {
  throw error;
}

export type Scalar = Value | CellError;
export type Lambda = (...args: Result[]) => Result;
export type Result = Scalar | Grid | Lambda;

export interface Reference {
  tab: Element;
  area: Area;
  /** Rows past this many are empty. */
  usedHeight: number;
}

/** A range or an array. Rows and columns count from 0. */
export class Grid {
  readonly height: number;
  readonly width: number;
  readonly at: (row: number, column: number) => Scalar;
  readonly reference: Reference | undefined;
  /** It is one value written as an argument, which SUM and its like convert where they would skip a cell. */
  isArgument = false;
  /** It lists the cells of several areas, and has no shape of its own. */
  isUnion = false;
  #values: Scalar[] | undefined;

  constructor(height: number, width: number, at: Grid['at'], reference?: Reference) {
    this.height = height;
    this.width = width;
    this.at = at;
    this.reference = reference;
  }

  static of(height: number, width: number, at: Grid['at']): Grid {
    if (height < 1 || width < 1) throw CALC;
    const { values } = new Grid(height, width, (row, column) => caught(() => at(row, column)));
    return new Grid(height, width, (row, column) => values[row * width + column] ?? null);
  }

  static fromRows(rows: Scalar[][], padding: Scalar = NA): Grid {
    return Grid.of(rows.length, widest(rows), (row, column) => {
      const value = rows[row]?.[column];
      return value === undefined ? padding : value;
    });
  }

  get size(): number {
    return this.height * this.width;
  }

  /** Row by row, without the empty rows at the end of a sheet. */
  get values(): Scalar[] {
    if (this.#values) return this.#values;
    const height = this.reference?.usedHeight ?? this.height;
    if (height * this.width > MAX_CELLS) throw new Unknown(`it needs an array of over ${MAX_CELLS} cells`);
    const values: Scalar[] = [];
    for (let row = 0; row < height; row++)
      for (let column = 0; column < this.width; column++) values.push(this.at(row, column));
    this.#values = values;
    return values;
  }

  get rows(): Scalar[][] {
    const { values, width } = Grid.of(this.height, this.width, this.at);
    return Array.from({ length: this.height }, (_, row) => values.slice(row * width, (row + 1) * width));
  }

  get transposed(): Grid {
    return new Grid(this.width, this.height, (row, column) => this.at(column, row));
  }

  /** As an array formula reads it: one row or column repeats, and past the edge is `#N/A`. */
  stretched(row: number, column: number): Scalar {
    const down = this.height === 1 ? 0 : row;
    const across = this.width === 1 ? 0 : column;
    return down < this.height && across < this.width ? this.at(down, across) : NA;
  }

  /** A part of a range is a range. */
  slice(top: number, left: number, height: number, width: number): Grid {
    const at = (row: number, column: number) => this.at(top + row, left + column);
    if (!this.reference) return new Grid(height, width, at);
    const { tab, area, usedHeight } = this.reference;
    const corner = { top: area.top + top, left: area.left + left };
    return new Grid(height, width, at, {
      tab,
      area: { ...corner, bottom: corner.top + height - 1, right: corner.left + width - 1 },
      usedHeight: Math.max(0, Math.min(height, usedHeight - top)),
    });
  }
}

export function caught<T>(calculate: () => T): T | CellError {
  try {
    const result = calculate();
    return typeof result === 'number' && !Number.isFinite(result) ? NUM : result;
  } catch (error) {
    if (error instanceof CellError) return error;
    throw error;
  }
}

export function toGrid(result: Result): Grid {
  if (result instanceof Grid) return result;
  const grid = new Grid(1, 1, () => toScalar(result));
  grid.isArgument = true;
  return grid;
}

export const toScalar = (result: Result): Scalar =>
  result instanceof Grid ? result.at(0, 0) : typeof result === 'function' ? CALC : result;

export const toValue = (scalar: Scalar): Value => (scalar instanceof CellError ? fail(scalar) : scalar);

/** Excel keeps 15 digits when it shows or compares a number. */
export const significant = (number: number): number =>
  Number.isInteger(number) ? number : Number(number.toPrecision(15));

/** Excel gives 0 where the last addition of a formula or a SUM leaves less than 8 units in the last binary place. */
export const lastSum = (a: number, b: number): number =>
  Math.abs(a + b) < 2 ** (Math.floor(Math.log2(Math.abs(a))) - 49) ? 0 : a + b;

/** The number that a text would be if typed. */
export function numberIn(text: string): number | undefined {
  const parsed = parseValue(text.trim())?.value;
  if (/^\s*\d{1,2}[/.-]\d{1,2}([/.-]\d+|\s*$)/.test(text) && !/^\s*\d+\.\d+\s*$/.test(text))
    throw new Unknown(`the date in ${JSON.stringify(text)} depends on the reader's region`);
  if (typeof parsed !== 'number') return undefined;
  // Excel ignores plain spaces around a plain number, but not every blank, and not around every notation.
  if (/[^\S ]/.test(text) || (text !== text.trim() && Number.isNaN(Number(text))))
    throw new Unknown(`Excel may not read ${JSON.stringify(text)} as a number`);
  return parsed;
}

export function toNumber(scalar: Scalar): number {
  const value = toValue(scalar);
  return typeof value === 'string' ? (numberIn(value) ?? fail(VALUE)) : Number(value);
}

export function toText(scalar: Scalar): string {
  const value = toValue(scalar);
  if (typeof value !== 'number') return typeof value === 'boolean' ? String(value).toUpperCase() : (value ?? '');
  const rounded = Number(value.toPrecision(15));
  const plain = rounded.toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 15 });
  if (plain.replace('-', '').length <= 20) return plain;
  return rounded.toExponential().replace(/e([+-])(\d+)/, (_, sign, power) => `E${sign}${power.padStart(2, '0')}`);
}

export function toBoolean(scalar: Scalar): boolean {
  const value = toValue(scalar);
  if (typeof value !== 'string') return Boolean(value);
  return /^(true|false)$/i.test(value) ? value.length === 4 : fail(VALUE);
}

const collator = new Intl.Collator('en', { sensitivity: 'accent' });
const TYPE_ORDER = ['number', 'string', 'boolean'];

/** Numbers come before text, and text before booleans. An empty cell is the other side's zero. */
export function compare(one: Value, other: Value): number {
  const blank = (like: Value) => (typeof like === 'string' ? '' : typeof like === 'boolean' ? false : 0);
  const a = one ?? blank(other);
  const b = other ?? blank(one);
  if (a === b) return 0;
  if (typeof a !== typeof b) return TYPE_ORDER.indexOf(typeof a) - TYPE_ORDER.indexOf(typeof b);
  return typeof a === 'string' ? collator.compare(a, b as string) : significant(Number(a)) - significant(Number(b));
}

/** Equal for values that a lookup takes as the same. */
export const keyOf = (value: Scalar): Scalar =>
  typeof value === 'string' ? `'${value.toLowerCase()}` : value instanceof CellError ? value.code : value;

/** Where a text with the wildcards `*` and `?` first matches, or -1. With `isWhole` it must match all of `text`. */
export function wildcardSearch(pattern: string, isWhole: boolean): (text: string) => number {
  const pieces = [''];
  for (const [token] of pattern.matchAll(/~[*?~]|./gs))
    if (token === '*') pieces.push('');
    else if (token === '~') throw new Unknown(`a ~ in ${JSON.stringify(pattern)} escapes nothing`);
    else pieces.push(pieces.pop() + (token === '?' ? '.' : escapeRegExp(token.slice(-1))));
  // Each piece is found in turn, since one pattern with many `.*` would backtrack without end.
  const patterns = pieces.map(
    (piece, at) =>
      new RegExp(`${isWhole && at === 0 ? '^' : ''}${piece}${isWhole && at === pieces.length - 1 ? '$' : ''}`, 'gis'),
  );
  return (text) => {
    let start: number | undefined;
    let end = 0;
    for (const each of patterns) {
      each.lastIndex = end;
      const match = each.exec(text);
      if (!match) return -1;
      start ??= match.index;
      end = each.lastIndex;
    }
    return start ?? 0;
  };
}

/** Each gets its arguments as its signature says, and `undefined` for one left out. */
export type Functions = Record<string, (...args: never[]) => Result>;
