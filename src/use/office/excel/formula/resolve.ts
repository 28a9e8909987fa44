import { parseA1Ref, parseStructRef, type ReferenceIdentifier } from '@borgar/fx/xlsx';
import { attempt } from '../../../../runtime/base/errors.ts';
import type { Element } from '../../package/xml.ts';
import type { Book, Place } from '../model/book.ts';
import { type Area, areaOf, covers, hasRelativeRange, sameName } from '../model/references.ts';
import type { Table } from '../model/table.ts';
import { type Expression, parseFormula } from './syntax.ts';

/** `meaning` is the formula of a defined name. It is missing for one that a3s cannot follow, and for another workbook. */
export type Target =
  | { tabs: Element[]; area: Area }
  | { tabs: Element[]; area: Area; table: string }
  | { meaning: Expression | undefined }
  | { problem: string };

function inTable(table: Table, { row }: Place, sections: string[] = [], columns: string[] = []): Target {
  const { area, body } = table;
  const indexes = columns.map((name) => table.columnNames.findIndex((each) => sameName(each, name)));
  if (indexes.includes(-1)) return { problem: `the columns of ${table.name} are ${table.columnNames.join(', ')}` };
  const spans: Record<string, number[]> = {
    all: [area.top, area.bottom],
    data: [body.top, body.bottom],
    headers: body.top > area.top ? [area.top] : [],
    totals: body.bottom < area.bottom ? [area.bottom] : [],
    'this row': row >= body.top && row <= body.bottom ? [row] : [],
  };
  const rows = (sections.length > 0 ? sections : ['data']).flatMap((section) => spans[section] ?? []);
  if (rows.length === 0)
    return { problem: `${table.name} has no ${sections.join().replace('this row', `data in row ${row}`)}` };
  const across = indexes.length > 0 ? indexes.map((index) => area.left + index) : [area.left, area.right];
  return {
    tabs: [table.tab],
    table: table.name,
    area: { top: Math.min(...rows), bottom: Math.max(...rows), left: Math.min(...across), right: Math.max(...across) },
  };
}

/** What a reference stands for in the formula of the cell at `place`. */
export function resolveReference({ value, kind }: ReferenceIdentifier, book: Book, place: Place): Target {
  const plain = areaOf(value);
  if (plain) return { tabs: [place.tab], area: plain };
  const structured = kind === 'table' ? parseStructRef(value) : undefined;
  const reference = structured ?? parseA1Ref(value);
  if (!reference) return { problem: `${value} is not a reference` };
  const { workbookName, sheetName } = reference;
  if (workbookName)
    return book.hasLink(workbookName) ? { meaning: undefined } : { problem: `it is not linked to ${workbookName}` };
  const tableNamed = (name: string) => book.tables().find((each) => sameName(each.name, name));
  if (structured) {
    const table = structured.table
      ? tableNamed(structured.table)
      : book.tables(place.tab).find(({ area }) => covers(area, place.row, place.column));
    if (!table) return { problem: structured.table ? `there is no table ${structured.table}` : 'it is in no table' };
    return inTable(table, place, structured.sections, structured.columns);
  }
  const tabs = sheetName ? book.tabsIn(sheetName) : [place.tab];
  if (tabs.length === 0) return { problem: `there is no sheet ${sheetName}` };
  if ('name' in reference) {
    const meaning = book.definedName(reference.name, tabs[0]);
    if (meaning !== undefined)
      return { meaning: hasRelativeRange(meaning) ? undefined : attempt(() => parseFormula(meaning)) };
    const table = tableNamed(reference.name);
    return table ? inTable(table, place) : { problem: `nothing is named ${reference.name}` };
  }
  const area = areaOf(value.slice(value.lastIndexOf('!') + 1));
  return area ? { tabs, area } : { problem: `${value} is not a range` };
}
