// Writes cells, and refuses what would be hidden or would break the workbook.
import type { Format, Value } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import { dynamicArrayMark } from './dynamic-arrays.ts';
import { storedFormula } from './formula/stored.ts';
import { type Book, styleOf } from './model/book.ts';
import {
  type Area,
  areaName,
  cellArea,
  cellName,
  covers,
  heightOf,
  overlap,
  positionsIn,
  shifted,
  widthOf,
} from './model/references.ts';
import type { Content } from './model/sheet.ts';
import { setCalculatedColumns } from './tables.ts';

const MAX_CELLS = 200_000;

function limited(area: Area): Iterable<[number, number]> {
  if (heightOf(area) * widthOf(area) > MAX_CELLS)
    throw invalid(`One operation fills at most ${MAX_CELLS} cells.`, 'Name a range such as /Sheet1/A1:C9.');
  return positionsIn(area);
}

export type Write = (row: number, column: number, content: Content) => void;

/** `newColumns` are being inserted, so their headings are not yet those of a table. */
export function writerFor(book: Book, tab: Element, newColumns?: Area): Write {
  const sheet = book.sheet(tab);
  const { merges } = sheet;
  const headings = book.tables(tab).map(({ area, body }) => ({ ...area, bottom: body.top - 1 }));
  return (row, column, content) => {
    const name = cellName(row, column);
    const isPlain =
      (content === null || typeof content !== 'object') && !sheet.formulas.has(name) && !sheet.arrayAt(row, column);
    const old = isPlain && sheet.existing(row, column);
    // Only what differs is written: a cell keeps its runs, and what depends on it keeps its result.
    if (isPlain && (old ? old.get('t') !== 'e' && book.valueOf(old) === content : content === null)) return;
    if (headings.some((area) => covers(area, row, column)) && !(newColumns && covers(newColumns, row, column)))
      throw invalid(
        `${name} heads a column of an Excel table, which formulas know by that name.`,
        'Rename it in Excel.',
      );
    const merge = merges.find((area) => covers(area, row, column));
    if (merge && content !== null && (row !== merge.top || column !== merge.left))
      throw invalid(
        `${name} is hidden in the merged cell ${areaName(merge)}.`,
        `Write to ${cellName(merge.top, merge.left)}.`,
      );
    if (sheet.formulas.has(name)) book.dropCalculationOrder();
    sheet.write(row, column, content);
  };
}

export function writeRows(write: Write, top: number, left: number, rows: Value[][]): void {
  for (const [down, values] of rows.entries())
    for (const [across, value] of values.entries()) write(top + down, left + across, value);
}

export function fill(book: Book, tab: Element, area: Area, contentAt: (row: number, column: number) => Content): void {
  const write = writerFor(book, tab);
  for (const [row, column] of limited(area)) write(row, column, contentAt(row, column));
}

/** Fills the area as if the formula were dragged, or enters one in braces over all of it. */
export function writeFormula(book: Book, tab: Element, area: Area, typed: string): void {
  const { formula, array } = storedFormula(typed, book, { tab, row: area.top, column: area.left });
  const tables = book.tables(tab).map((table) => table.area);
  if (array === 'fixed') {
    const taken = [...tables, ...book.sheet(tab).merges].find((each) => overlap(each, area));
    if (taken && heightOf(area) * widthOf(area) > 1)
      throw invalid(`An array formula cannot lie over ${areaName(taken)}.`);
    fill(book, tab, area, () => null);
    return writerFor(book, tab)(area.top, area.left, { formula, array: area });
  }
  const mark = array && dynamicArrayMark(book.parts);
  fill(book, tab, area, (row, column) => ({
    formula: shifted(formula, row - area.top, column - area.left),
    array: array && cellArea(row, column),
    mark,
  }));
  for (const table of book.tables(tab)) setCalculatedColumns(table, area, formula, !!array);
}

export function format(
  book: Book,
  tab: Element,
  area: Area,
  change: Omit<Format, 'op' | 'node'>,
  applies = (_style: number) => true,
): void {
  const derived = new Map<number, number>();
  for (const [row, column] of limited(area)) {
    const cell = book.sheet(tab).cell(row, column);
    const style = styleOf(cell);
    if (!derived.has(style)) derived.set(style, applies(style) ? book.styles.derive(style, change) : style);
    cell.set('s', derived.get(style));
  }
}
