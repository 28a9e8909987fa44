const LAST_ROW = 1_048_576;
const LAST_COLUMN = 16_384;

/** Rows and columns count from 1. */
export interface Area {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

export const EVERYTHING: Area = { top: 1, left: 1, bottom: LAST_ROW, right: LAST_COLUMN };

export function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) > 64; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column;
}
export const letters = (column: number): string =>
  column > 0 ? letters(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26)) : '';
export const cellName = (row: number, column: number): string => `${letters(column)}${row}`;
export const areaName = ({ top, left, bottom, right }: Area): string =>
  `${cellName(top, left)}:${cellName(bottom, right)}`;
export const covers = (area: Area, row: number, column: number): boolean =>
  row >= area.top && row <= area.bottom && column >= area.left && column <= area.right;

export const cellArea = (row: number, column: number): Area => ({ top: row, left: column, bottom: row, right: column });
export const heightOf = ({ top, bottom }: Area): number => bottom - top + 1;
export const widthOf = ({ left, right }: Area): number => right - left + 1;
/** `B2` for one cell, and else `B2:C3`. */
export const rangeName = (area: Area): string => areaName(area).replace(/^(\w+):\1$/, '$1');

export const enclosing = (a: Area, b: Area): Area => ({
  top: Math.min(a.top, b.top),
  left: Math.min(a.left, b.left),
  bottom: Math.max(a.bottom, b.bottom),
  right: Math.max(a.right, b.right),
});

export function overlap(a: Area, b: Area): Area | undefined {
  if (a.top > b.bottom || b.top > a.bottom || a.left > b.right || b.left > a.right) return undefined;
  const top = Math.max(a.top, b.top);
  const left = Math.max(a.left, b.left);
  return { top, left, bottom: Math.min(a.bottom, b.bottom), right: Math.min(a.right, b.right) };
}

export function* positionsIn({ top, left, bottom, right }: Area): Iterable<[number, number]> {
  for (let row = top; row <= bottom; row++) for (let column = left; column <= right; column++) yield [row, column];
}

export const quotedSheet = (name: string): string => `'${name.replaceAll("'", "''")}'`;
/** Such as `'Sheet1'!$A$1:$A$9`. */
export const rangeFormula = (sheet: string, area: Area): string =>
  `${quotedSheet(sheet)}!${rangeName(area).replace(/[A-Z]+|\d+/g, '$$$&')}`;

const CELL = '\\$?[A-Za-z]{1,3}\\$?\\d+';
const RANGE = `${CELL}(?::${CELL})?|\\$?[A-Za-z]{1,3}:\\$?[A-Za-z]{1,3}|\\$?\\d+:\\$?\\d+`;
const WHOLE_RANGE = new RegExp(`^(?:${RANGE})$`);
const ENDS = /^\$?([a-z]*)\$?(\d*)(?::\$?([a-z]*)\$?(\d*))?$/i;
const WORD = '[\\w.\\\\\\u0080-\\uffff]';

/** Reads `B2`, `A1:C3`, `A:C` or `2:5`. */
export function areaOf(text: string): Area | undefined {
  if (!WHOLE_RANGE.test(text)) return undefined;
  const [, fromColumn = '', fromRow, toColumn = fromColumn, toRow = fromRow] = ENDS.exec(text) ?? [];
  const top = Number(fromRow || 1);
  const bottom = Number(toRow || LAST_ROW);
  const left = columnOf(fromColumn) || 1;
  const right = columnOf(toColumn) || LAST_COLUMN;
  const area = {
    top: Math.min(top, bottom),
    bottom: Math.max(top, bottom),
    left: Math.min(left, right),
    right: Math.max(left, right),
  };
  return area.top >= 1 && covers(EVERYTHING, area.bottom, area.right) ? area : undefined;
}

const TOKEN = new RegExp(
  `"(?:[^"]|"")*"|#[A-Z/0]+[!?]|(?!\\[\\d+\\]${WORD}*!)\\[(?:'.|[^\\[\\]']|\\[(?:'.|[^\\[\\]'])*\\])*\\]|(?:('(?:[^']|'')+'|\\[\\d+\\]${WORD}*|${WORD}+(?::${WORD}+)?)!)?(?:(${RANGE})(?!${WORD}|[(\\[!])|(${WORD}+\\(?|#REF!))`,
  'g',
);

/** A string, an error value or something in brackets has only `text`. A function's `word` ends in `(`, and a sheet's deleted cells are the word `#REF!`. */
export interface Token {
  text: string;
  sheet?: string;
  range?: string;
  word?: string;
}

function tokenOf(text: string, qualifier?: string, range?: string, word?: string): Token {
  const sheet = qualifier?.startsWith("'") ? qualifier.slice(1, -1).replaceAll("''", "'") : qualifier;
  return { text, sheet, range, word };
}

export const mapTokens = (formula: string, change: (token: Token) => string | undefined): string =>
  formula.replace(TOKEN, (text, qualifier, range, word) => change(tokenOf(text, qualifier, range, word)) ?? text);

export function tokensOf(formula: string): Token[] {
  const tokens: Token[] = [];
  for (let match = TOKEN.exec(formula); match; match = TOKEN.exec(formula))
    tokens.push(tokenOf(match[0], match[1], match[2], match[3]));
  return tokens;
}

/** The formula as it reads when copied so many rows down and columns right. */
export function shifted(formula: string, rows: number, columns: number): string {
  return mapTokens(formula, ({ text, range }) => {
    if (!range || !areaOf(range)) return undefined;
    const moved = range.replace(/(\$?)(?:([a-z]+)|(\d+))/gi, (whole, fixed, column, row) => {
      if (fixed) return whole;
      return column ? letters(columnOf(column) + columns) || '#' : String(Number(row) + rows);
    });
    return text.slice(0, -range.length) + (areaOf(moved) ? moved : '#REF!');
  });
}

export const hasRelativeRange = (formula: string): boolean =>
  tokensOf(formula).some(({ range }) => range && /(^|[:a-z])\d|(^|:)[a-z]/i.test(range));

export const sameName = (one = '', other = ''): boolean => one.toLowerCase() === other.toLowerCase();

export function withSheetRenamed(formula: string, from: string, to: string): string {
  return mapTokens(formula, ({ sheet, range, word }) => {
    const names = sheet?.split(':') ?? [];
    if (!names.some((name) => sameName(name, from))) return undefined;
    const renamed = names.map((name) => (sameName(name, from) ? to : name)).join(':');
    return `${quotedSheet(renamed)}!${range ?? word}`;
  });
}
