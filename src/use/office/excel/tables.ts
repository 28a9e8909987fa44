// Makes Excel tables, and keeps them whole as rows and columns come and go.
import { parseStructRef, tokenize } from '@borgar/fx/xlsx';
import type { Value } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import { nextId, RELATIONS } from '../package/package.ts';
import { type Element, escapeXml } from '../package/xml.ts';
import type { Book } from './model/book.ts';
import {
  type Area,
  areaName,
  areaOf,
  cellArea,
  cellName,
  covers,
  overlap,
  sameName,
  shifted,
  tokensOf,
} from './model/references.ts';
import { isDeleted, movedArea, type Shift } from './model/shift.ts';
import { encodeString } from './model/strings.ts';
import { NAMESPACE } from './model/styles.ts';
import type { Table } from './model/table.ts';

const VALID_NAME = /^(?![a-z]{1,3}\d+$|(r\d*)?(c\d*)?$|true$|false$)[\p{L}_][\p{L}\d_.]{0,254}$/iu;
const STYLE = '<tableStyleInfo name="TableStyleMedium2" showRowStripes="1"/>';

function firstFree(stem: string, isTaken: (name: string) => boolean): string {
  let number = 1;
  while (isTaken(stem + number)) number++;
  return stem + number;
}

/** A heading must be text, and differ from the others. Writes it to its cell if it is not there as such. */
function addColumn(book: Book, tab: Element, list: Element, [row, column]: [number, number], before?: Element): void {
  const sheet = book.sheet(tab);
  const [heading = null]: Value[] = row ? book.valuesIn(tab, cellArea(row, column)) : [];
  const isTaken = (name: string) => list.children().some((each) => sameName(each.get('name'), encodeString(name)));
  const name = String(heading ?? '') || firstFree('Column', isTaken);
  if (isTaken(name) || name.length > 255 || sheet.formulas.has(cellName(row, column)))
    throw invalid(
      `${cellName(row, column)} cannot head a column of a table.`,
      'Give each column a short text of its own.',
    );
  if (row && name !== heading) sheet.write(row, column, name);
  const written = escapeXml(encodeString(name).replaceAll('\n', '_x000a_'));
  list.insert(`<${list.prefix}tableColumn id="${nextId(list.children(), 'id')}" name="${written}"/>`, before);
  list.set('count', list.children().length);
}

export function addTable(book: Book, tab: Element, area: Area, wanted?: string): void {
  const sheet = book.sheet(tab);
  const isTaken = (name: string) =>
    book.definedName(name, tab) !== undefined || book.tables().some((table) => sameName(table.name, name));
  const name = wanted ?? firstFree('Table', isTaken);
  if (!VALID_NAME.test(name) || isTaken(name))
    throw invalid(
      `${JSON.stringify(name)} cannot name a table.`,
      'Use a new name, without spaces, that is unlike a cell.',
    );
  if (area.top === area.bottom || area.bottom > Math.max(sheet.rowCount, area.top) + 10_000)
    throw invalid('A table is a row of headings and at least one more.', 'Name a range such as /Sheet1/A1:C9.');
  const filter = sheet.root.child('autoFilter');
  const others = [
    ...sheet.merges,
    ...book.tables(tab).map((table) => table.area),
    ...sheet.arrays.map(({ spill }) => spill),
    areaOf(filter?.get('ref') ?? ''),
  ];
  const taken = others.find((each) => each && overlap(each, area));
  if (taken)
    throw invalid(`The table would overlap ${areaName(taken)}: merged cells, an array, a filter or another table.`);

  const number = nextId(
    book.tables().map(({ root }) => root),
    'id',
  );
  const ref = `ref="${areaName(area)}"`;
  const xml = `<table ${NAMESPACE} id="${number}" name="${name}" displayName="${name}" ${ref} totalsRowShown="0"><autoFilter ${ref}/><tableColumns/>${STYLE}</table>`;
  const { id, part } = book.parts.add(book.partOf(tab), 'table', 'xl/tables/table#.xml', 'spreadsheetml.table', xml);
  for (let column = area.left; column <= area.right; column++)
    addColumn(book, tab, book.parts.xml(part).need('tableColumns'), [area.top, column]);
  const list = sheet.root.ensure('tableParts', ['extLst']);
  list.insert(`<${list.prefix}tablePart xmlns:r="${RELATIONS}" r:id="${id}"/>`);
  list.set('count', list.children().length);
}

export function removeTable(book: Book, table: Table): void {
  const { parts } = book;
  const sheetPart = book.partOf(table.tab);
  const list = parts.xml(sheetPart).child('tableParts');
  list
    ?.children()
    .find((each) => parts.follow(sheetPart, each).part === table.part)
    ?.remove();
  list?.set('count', list.children().length);
  if (list?.children().length === 0) list.remove();
  for (const link of parts.related(sheetPart, 'table')) if (link.part === table.part) parts.unlink(link);
}

/** A formula that fills a whole column of a table is that of the rows to come. It is written for `area`'s first cell. */
export function setCalculatedColumns({ body, columns }: Table, area: Area, formula: string, isArray: boolean): void {
  if (area.top !== body.top || area.bottom !== body.bottom) return;
  for (const [index, definition] of columns.entries()) {
    if (!covers(area, body.top, body.left + index)) continue;
    const calculated = definition.ensure('calculatedColumnFormula', ['totalsRowFormula', 'xmlColumnPr', 'extLst']);
    calculated.text = shifted(formula, 0, body.left + index - area.left);
    calculated.set('array', isArray ? 1 : undefined);
  }
}

/** Gives the empty cells of new rows the formulas of their columns. */
export function fillCalculatedColumns(book: Book, table: Table, top: number, bottom: number): void {
  const sheet = book.sheet(table.tab);
  const { body } = table;
  const neighbour = top > body.top ? top - 1 : bottom + 1;
  for (const [index, definition] of table.columns.entries()) {
    const calculated = definition.child('calculatedColumnFormula');
    if (!calculated?.text) continue;
    const column = body.left + index;
    // Writers disagree about the row that its references count from, so a cell's own formula is the surer one.
    const beside =
      tokensOf(calculated.text).some(({ range }) => range) && sheet.formulas.get(cellName(neighbour, column));
    const { text, row: origin } = beside || { text: calculated.text, row: body.top };
    for (let row = top; row <= bottom; row++)
      if (book.valueOf(sheet.cell(row, column)) === null)
        sheet.write(row, column, {
          formula: shifted(text, row - origin, 0),
          ...(calculated.get('array') === '1' && { array: cellArea(row, column) }),
        });
  }
}

/** Refuses a change that would leave a table in a form that Excel calls damaged. */
export function checkTable(table: Table, shift: Shift): void {
  const { area, body, name } = table;
  const moved = movedArea(area, shift);
  if (!moved) return;
  if (shift.axis === 'column' && table.root.get('tableType') && moved.right - moved.left !== area.right - area.left)
    throw invalid(`The columns of the table ${name} come from a query.`, 'Change the query in Excel.');
  if (shift.axis === 'row' && ((body.top > area.top && isDeleted(area.top, shift)) || !movedArea(body, shift)))
    throw invalid(
      `The table ${name} needs its headings and one row of data.`,
      `Clear the cells, or delete all of ${areaName(area)}.`,
    );
}

/** Before its references move. */
export function dropDeletedParts(table: Table, shift: Shift): void {
  const { area, body, root } = table;
  if (shift.axis === 'row' && body.bottom < area.bottom && isDeleted(area.bottom, shift))
    root.set('totalsRowCount', undefined);
  if (shift.axis === 'row') return;
  for (const [index, column] of table.columns.entries()) if (isDeleted(area.left + index, shift)) column.remove();
  root.child('tableColumns')?.set('count', table.columns.length);
}

/** Names the columns that were inserted at `left`, after their cells are written. */
export function nameNewColumns(book: Book, table: Table, left: number, count: number): void {
  const { area, body } = table;
  const next = table.columns[left - area.left];
  for (let column = left; column < left + count; column++)
    addColumn(book, table.tab, table.root.need('tableColumns'), [body.top > area.top ? area.top : 0, column], next);
}

/** A formula with `#REF!` for each table, or column of one, that `shift` deletes. */
export function withoutDeletedColumns(tables: Table[], shift: Shift): (formula: string) => string {
  const losses = tables.flatMap((table) => {
    const isGone = !movedArea(table.area, shift);
    const columns = table.columnNames.filter(
      (_, at) => shift.axis === 'column' && isDeleted(table.area.left + at, shift),
    );
    return isGone || columns.length > 0 ? [{ name: table.name, isGone, columns }] : [];
  });
  const isLost = ({ type, value }: { type: string; value: string }): boolean => {
    const { table = value, columns: used = [] } = (type === 'structured' && parseStructRef(value)) || {};
    const loss = /^(structured|range_named)$/.test(type) && losses.find(({ name }) => sameName(name, table));
    return !!loss && (loss.isGone || used.some((each) => loss.columns.some((lost) => sameName(lost, each))));
  };
  return (formula) =>
    losses.length === 0
      ? formula
      : tokenize(formula)
          .map((token) => (isLost(token) ? '#REF!' : token.value))
          .join('');
}
