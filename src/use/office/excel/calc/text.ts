import { format, isValidFormat } from 'numfmt';
import { escapeRegExp } from '../../../../runtime/base/strings.ts';
import type { Value } from '../../core/editor.ts';
import {
  type Functions,
  fail,
  Grid,
  NA,
  numberIn,
  type Scalar,
  toNumber,
  toText,
  Unknown,
  VALUE,
  wildcardSearch,
} from './values.ts';

const MAX_LENGTH = 32_767;

export const limited = (text: string): string => (text.length > MAX_LENGTH ? fail(VALUE) : text);
const atLeast = (minimum: number, number: number): number => (number < minimum ? fail(VALUE) : Math.trunc(number));
const textsIn = (grids: Grid[]): string[] => grids.flatMap(({ rows }) => rows.flat().map(toText));
const anyOf = (delimiters: Grid, ignoresCase: number): RegExp =>
  new RegExp(
    textsIn([delimiters])
      .map((each) => escapeRegExp(each) || fail(new Unknown('a delimiter is empty')))
      .join('|'),
    ignoresCase ? 'gi' : 'g',
  );

const finding =
  (indexIn: (wanted: string, text: string) => number) =>
  (wanted: string, text: string, start = 1) => {
    const index = indexIn(wanted, text.slice(atLeast(1, start) - 1));
    return index < 0 || start > text.length + 1 ? VALUE : index + Math.trunc(start);
  };

const beside =
  (take: (text: string, start: number, end: number) => string) =>
  (text: string, delimiters: Grid, instance = 1, ignoresCase = 0, matchesEnd = 0, missing: Scalar = NA) => {
    const nth = Math.floor(instance);
    if (!nth || matchesEnd < 0 || matchesEnd > 1 || (text && Math.abs(nth) > text.length)) return VALUE;
    const spans = [...text.matchAll(anyOf(delimiters, ignoresCase))].map(({ index, 0: found }) => [
      index,
      index + found.length,
    ]);
    if (nth < 0) spans.reverse();
    if (matchesEnd) spans.push(nth < 0 ? [0, 0] : [text.length, text.length]);
    const [start, end = 0] = spans[Math.abs(nth) - 1] ?? [];
    if (start !== undefined) return take(text, start, end);
    if (text && textsIn([delimiters]).some((each) => each.length > text.length))
      throw new Unknown('a delimiter is longer than the text');
    return missing ?? '';
  };

export const TEXT: Functions = {
  LEN: (text: string) => text.length,
  LOWER: (text: string) => text.toLowerCase(),
  UPPER: (text: string) => text.replace(/[^ß]+/g, (each) => each.toUpperCase()),
  PROPER: (text: string) => text.toLowerCase().replace(/(?<!\p{L})\p{L}/gu, (first) => first.toUpperCase()),
  TRIM: (text: string) => text.split(' ').filter(Boolean).join(' '),
  CLEAN: (text: string) => text.replace(/[^ -\uffff]/g, ''),
  EXACT: (one: string, other: string) => one === other,
  LEFT: (text: string, count = 1) => text.slice(0, atLeast(0, count)),
  RIGHT: (text: string, count = 1) => text.slice(Math.max(0, text.length - atLeast(0, count))),
  MID: (text: string, start: number, count: number) => text.slice(atLeast(1, start) - 1).slice(0, atLeast(0, count)),
  REPLACE: (text: string, start: number, count: number, by: string) =>
    text.slice(0, atLeast(1, start) - 1) + by + text.slice(Math.trunc(start) - 1 + atLeast(0, count)),
  REPT: (text: string, count: number) => (text.length * count > MAX_LENGTH ? VALUE : text.repeat(atLeast(0, count))),
  SUBSTITUTE(text: string, old: string, by: string, instance?: number) {
    const wanted = instance === undefined ? undefined : atLeast(1, instance);
    let seen = 0;
    return old ? limited(text.replaceAll(old, () => (!wanted || ++seen === wanted ? by : old))) : text;
  },
  FIND: finding((wanted, text) => text.indexOf(wanted)),
  SEARCH: finding((wanted, text) => wildcardSearch(wanted, false)(text)),
  CONCATENATE: (...texts: string[]) => limited(texts.join('')),
  CONCAT: (...grids: Grid[]) => limited(grids.flatMap(({ values }) => values.map(toText)).join('')),
  TEXTJOIN(delimiters: Grid | undefined, skipsEmpty = true, ...grids: Grid[]) {
    const between = delimiters ? textsIn([delimiters]) : [''];
    const texts = textsIn(grids).filter((each) => each || !skipsEmpty);
    return limited(texts.map((each, at) => (at ? between[(at - 1) % between.length] : '') + each).join(''));
  },
  TEXTBEFORE: beside((text, start) => text.slice(0, start)),
  TEXTAFTER: beside((text, _, end) => text.slice(end)),
  TEXTSPLIT(text: string, across?: Grid, down?: Grid, skipsEmpty = false, ignoresCase = 0, padding: Scalar = NA) {
    const split = (whole: string, by?: Grid) =>
      (by ? whole.split(anyOf(by, ignoresCase)) : [whole]).filter((each) => each || !skipsEmpty);
    return text && (across || down)
      ? Grid.fromRows(
          split(text, down).map((line) => split(line, across)),
          padding,
        )
      : VALUE;
  },
  CHAR: (code: number) =>
    code > 255
      ? VALUE
      : code < 128 || code >= 160
        ? String.fromCharCode(atLeast(1, code))
        : fail(new Unknown('CHAR depends on the code page')),
  UNICHAR: (code: number) => (code > 0x10ffff ? VALUE : String.fromCodePoint(atLeast(1, code))),
  UNICODE: (text: string) => text.codePointAt(0) ?? VALUE,
  VALUE: (value: Value) => (typeof value === 'boolean' ? VALUE : toNumber(value)),
  TEXT(value: Value, pattern: string) {
    if (!isValidFormat(pattern)) throw new Unknown(`the format ${pattern} is not understood`);
    const shown = typeof value === 'string' ? (numberIn(value) ?? value) : (value ?? 0);
    const text = pattern && format(pattern, shown, { nbsp: false, dateSpanLarge: false, dateErrorNumber: false });
    return text === '######' ? VALUE : text;
  },
  HYPERLINK: (address: string, label: Value = address) => label,
};
