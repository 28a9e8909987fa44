// New rows and columns, with their values. They look like their neighbours, and tables take them in.
import { widest } from '../core/blocks.ts';
import type { Value } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import { type Book, type Place, styleOf } from './model/book.ts';
import { covers, EVERYTHING, overlap } from './model/references.ts';
import type { Table } from './model/table.ts';
import { shiftCells } from './structure.ts';
import { fillCalculatedColumns, nameNewColumns } from './tables.ts';
import { writeRows, writerFor } from './writing.ts';

function fillRows(book: Book, { tab, row: top, column }: Place, rows: Value[][]): void {
  const sheet = book.sheet(tab);
  book.additions.push({ tab, axis: 'row', after: top - 1, count: rows.length });
  const bottom = top + rows.length - 1;
  const written = { top, bottom, left: column, right: column + widest(rows) - 1 };
  const hasValues = rows.some((values) => values.some((each) => each !== null));
  const tables = book.tables(tab);
  for (const table of tables) {
    const { area, body } = table;
    const grown = { ...area, bottom: Math.max(area.bottom, bottom) };
    const isFree = !tables.some((other) => other !== table && overlap(other.area, grown));
    if (
      hasValues &&
      isFree &&
      body.bottom === area.bottom &&
      area.top < top &&
      area.bottom >= top - 1 &&
      overlap(grown, written)
    )
      table.resize(grown);
  }
  // The first row is most likely a heading, which new rows should not look like.
  const isHeading = top <= 2 || tables.some(({ area, body }) => area.top === top - 1 && body.top === top);
  const model = isHeading ? bottom + 1 : top - 1;
  for (const [, across, cell] of [...sheet.cells({ ...EVERYTHING, top: model, bottom: model })])
    for (let row = top; row <= bottom && styleOf(cell) && top > 1; row++)
      if (!styleOf(sheet.cell(row, across))) sheet.cell(row, across).set('s', styleOf(cell));
  writeRows(writerFor(book, tab), top, column, rows);
  for (const table of tables)
    if (covers(table.body, top, table.body.left)) fillCalculatedColumns(book, table, top, bottom);
}

/** Gives notes for the caller. */
export function insertRows(book: Book, place: Place, rows: Value[][]): string[] {
  const notes = shiftCells(book, place.tab, { axis: 'row', at: place.row, count: rows.length });
  fillRows(book, place, rows);
  return notes;
}

export function appendToTable(book: Book, { tab, body }: Table, rows: Value[][]): string[] {
  if (widest(rows) > body.right - body.left + 1) throw invalid('A row has more values than the table has columns.');
  const place = { tab, row: body.bottom + 1, column: body.left };
  if (book.sheet(tab).lastRow >= place.row) return insertRows(book, place, rows);
  fillRows(book, place, rows);
  return [];
}

/** Below the last row that holds anything or is merged with it, but above the totals of a table that ends there. */
export function appendRows(book: Book, tab: Element, rows: Value[][]): string[] {
  const sheet = book.sheet(tab);
  let last = sheet.lastRow;
  if (book.tables(tab).some(({ area, body }) => area.bottom === last && body.bottom < last))
    return insertRows(book, { tab, row: last, column: 1 }, rows);
  for (const { top, bottom } of sheet.merges.sort((a, b) => a.top - b.top))
    if (top <= last) last = Math.max(last, bottom);
  fillRows(book, { tab, row: last + 1, column: 1 }, rows);
  return [];
}

/** `rows` is the new block, row by row. */
export function insertColumns(book: Book, { tab, row: top, column: left }: Place, rows: Value[][]): string[] {
  const count = widest(rows);
  const columns = { ...EVERYTHING, left, right: left + count - 1 };
  const notes = shiftCells(book, tab, { axis: 'column', at: left, count });
  book.additions.push({ tab, axis: 'column', after: left - 1, count });
  const sheet = book.sheet(tab);
  // The column to the left lends its look, but not its number format: 3 beside a date is no date.
  const styles = new Map<number, number>();
  for (const [row, , cell] of left > 1 ? [...sheet.cells({ ...EVERYTHING, left: left - 1, right: left - 1 })] : []) {
    const style = styleOf(cell);
    if (!style) continue;
    const isGeneral = book.styles.numberFormat(style) === 'General';
    if (!styles.has(style))
      styles.set(style, isGeneral ? style : book.styles.derive(style, { numberFormat: 'General' }));
    for (let column = left; column <= columns.right; column++) sheet.cell(row, column).set('s', styles.get(style));
  }
  writeRows(writerFor(book, tab, columns), top, left, rows);
  for (const table of book.tables(tab)) {
    const { area } = table;
    const [heading] =
      area.right === left - 1 ? book.valuesIn(tab, { ...area, bottom: area.top, left, right: left }) : [];
    // A heading beside a table extends it, as typing one does.
    if (heading && !table.root.get('tableType')) table.resize({ ...area, right: columns.right });
    if (overlap(table.area, columns)) nameNewColumns(book, table, left, count);
  }
  return notes;
}
