import { columnsIn, transposed } from '../core/blocks.ts';
import type { Editor, Item, Substitution } from '../core/editor.ts';
import { invalid, notFound } from '../core/errors.ts';
import type { Package } from '../package/package.ts';
import { type Element, isOn } from '../package/xml.ts';
import { calculate, problemsOf } from './calc/calculate.ts';
import { addComment, removeComment } from './comments.ts';
import { placeChart, placePicture } from './drawings.ts';
import { appendRows, appendToTable, insertColumns, insertRows } from './insertion.ts';
import { Book, type Place } from './model/book.ts';
import { widenColumn } from './model/columns.ts';
import { type Area, covers, EVERYTHING, heightOf, sameName, widthOf } from './model/references.ts';
import { type Shift, SIDES } from './model/shift.ts';
import { forgetDoubtfulResults, forgetStaleResults } from './model/stale.ts';
import { substitutedString } from './model/strings.ts';
import { addSheet, nameOf, removeSheet, renameSheet } from './model/tabs.ts';
import { objectsOf } from './objects.ts';
import { rangesLeftShort, textsLeftUnchanged } from './omissions.ts';
import { completeResults, readCells } from './reading.ts';
import { shiftCells } from './structure.ts';
import { addTable } from './tables.ts';
import { fill, format, writeFormula, writeRows, writerFor } from './writing.ts';

/** In digits: yyyy-mm-dd and its margins. */
const DATE_WIDTH = 12;
const OBJECT = /^(\/[^/]+)\/(\w+)\[(\d+)\]$/;
const AFTER_CALC_PR = [
  'oleSize',
  'customWorkbookViews',
  'pivotCaches',
  'smartTagPr',
  'smartTagTypes',
  'webPublishing',
  'fileRecoveryPr',
  'webPublishObjects',
  'extLst',
];

export class Workbook implements Editor {
  readonly #book: Book;
  readonly #notes: string[] = [];
  /** Some result may have been dropped since the last calculation. */
  #isEdited = false;

  constructor(parts: Package) {
    this.#book = new Book(parts);
  }

  outline(): Record<string, unknown> {
    const book = this.#book;
    const { worksheets } = book;
    const sheets = book.tabs.map((tab) => {
      const objects = objectsOf(book, tab).map(({ item }) => item.node.replace(OBJECT, '$2'));
      const counts = [...new Set(objects)].map((kind) => [kind, objects.filter((each) => each === kind).length]);
      return {
        node: `/${nameOf(tab)}`,
        rows: worksheets.includes(tab) ? book.sheet(tab).lastRow : undefined,
        state: tab.get('state'),
        protected: isOn(book.parts.xml(book.partOf(tab)).child('sheetProtection')?.get('sheet')) || undefined,
        objects: objects.length > 0 ? Object.fromEntries(counts) : undefined,
      };
    });
    const names = book.root.all('definedName').map((each) => {
      const owner = book.sheetNames[Number(each.get('localSheetId'))];
      return [(owner ? `${owner}!` : '') + each.get('name'), each.text];
    });
    return { sheets, names: Object.fromEntries(names) };
  }

  *read(node: string): Iterable<Item> {
    const book = this.#book;
    if (OBJECT.test(node)) return yield this.#object(node).item;
    const { worksheets } = book;
    for (const { tab, area } of this.#areas(node)) {
      if (worksheets.includes(tab)) yield* readCells(book, tab, area);
      if (area === EVERYTHING) for (const { item } of objectsOf(book, tab)) yield item;
    }
  }

  substitute(node: string, substitution: Substitution): void {
    const book = this.#book;
    for (const { tab, area } of this.#areas(node).filter(({ tab }) => book.worksheets.includes(tab))) {
      const sheet = book.sheet(tab);
      const write = writerFor(book, tab);
      for (const [row, column, cell] of sheet.cells(area)) {
        const item = cell.child('f') ? undefined : book.stringIn(cell);
        const content = item && substitutedString(item, cell.prefix, substitution);
        if (content !== undefined) write(row, column, content);
      }
    }
    this.#notes.push(...textsLeftUnchanged(book, this.#areas(node), substitution.pattern));
  }

  operations: Editor['operations'] = {
    set: ({ node, value }) => {
      const { tab, area } = this.#book.locate(node);
      fill(this.#book, tab, area, () => value);
    },
    set_formula: ({ node, formula }) => {
      const { tab, area } = this.#book.locate(node);
      writeFormula(this.#book, tab, area, formula);
    },
    set_date: ({ node, date }) => {
      const book = this.#book;
      const { tab, area } = book.locate(node);
      if (date < '1904') throw invalid('Programs disagree about dates before 1904.', 'Store it as text.');
      fill(book, tab, area, () => book.serialOf(date));
      format(book, tab, area, { numberFormat: 'yyyy-mm-dd' }, (style) => !book.styles.isDate(style));
      for (let column = area.left; column <= area.right; column++)
        widenColumn(book.sheet(tab).root, column, DATE_WIDTH);
    },
    set_cells: ({ node, rows }) => {
      const { tab, area } = this.#book.locate(node);
      const isRange = heightOf(area) * widthOf(area) > 1;
      if (isRange && rows.some((values, down) => !covers(area, area.top + down, area.left + values.length - 1)))
        throw invalid(`The values do not fit in ${node}.`, 'Name only the top left cell.');
      writeRows(writerFor(this.#book, tab), area.top, area.left, rows);
    },
    add_rows: ({ node, rows }) => {
      const book = this.#book;
      const name = /\/table\[\d+\]$/.test(node) && this.#object(node).item.value;
      const table = book.tables().find((each) => each.name === name);
      const { tab, area } = table ? { ...table, area: EVERYTHING } : book.locate(node);
      if (area !== EVERYTHING) throw invalid('add_rows appends to a sheet or table.', 'Use insert_rows above a cell.');
      this.#isEdited = true;
      this.#notes.push(...(table ? appendToTable(book, table, rows) : appendRows(book, tab, rows)));
    },
    insert_rows: ({ node, rows }) => {
      this.#isEdited = true;
      this.#notes.push(...insertRows(this.#book, this.#corner(node), rows));
    },
    insert_columns: (operation) => {
      this.#isEdited = true;
      this.#notes.push(...insertColumns(this.#book, this.#corner(operation.node), transposed(columnsIn(operation))));
    },
    delete_rows: ({ node }) => this.#delete(node, 'row'),
    delete_columns: ({ node }) => this.#delete(node, 'column'),
    format: ({ node, ...change }) => {
      const { tab, area } = this.#book.locate(node);
      format(this.#book, tab, area, change);
    },
    format_as_table: ({ node, name }) => {
      const { tab, area } = this.#book.locate(node);
      addTable(this.#book, tab, area, name);
      this.#reload();
    },
    add_chart: (operation) => {
      this.#calculate();
      if (operation.data) completeResults(this.#book, this.#book.locate(operation.data).tab);
      placeChart(this.#book, this.#corner(operation.node), operation);
    },
    add_picture: (operation, images) => placePicture(this.#book, this.#corner(operation.node), images, operation),
    add_comment: ({ node, text }) => addComment(this.#book, this.#corner(node), text),
    add_sheet: ({ name }) => {
      addSheet(this.#book.parts, name);
      this.#reload();
    },
    rename_sheet: ({ node, name }) => {
      const { tab } = this.#book.locate(node);
      this.#changeSheets(() => renameSheet(this.#book.parts, tab, name));
    },
    remove: ({ node }) => this.#remove(node),
  };

  finish(): void {
    this.#calculate();
  }

  notes(): string[] {
    return [...new Set(this.#notes), ...rangesLeftShort(this.#book), ...problemsOf(this.#book)];
  }

  /** Drops the results that the writes so far affect. */
  #invalidate(): void {
    const book = this.#book;
    this.#isEdited ||= [...book.loaded.values()].some(({ changed }) => changed.length > 0);
    forgetStaleResults(book);
  }

  #reload(): void {
    this.#invalidate();
    this.#book.reload();
  }

  #changeSheets(change: () => void): void {
    this.#isEdited = true;
    forgetDoubtfulResults(this.#book);
    change();
    this.#book.reload();
  }

  #calculate(): void {
    this.#invalidate();
    if (!this.#isEdited) return;
    calculate(this.#book);
    this.#book.root.ensure('calcPr', AFTER_CALC_PR).set('fullCalcOnLoad', 1);
  }

  #areas(node: string): { tab: Element; area: Area }[] {
    return node === '/' ? this.#book.tabs.map((tab) => ({ tab, area: EVERYTHING })) : [this.#book.locate(node)];
  }

  #corner(node: string): Place {
    const { tab, area } = this.#book.locate(node);
    if (area === EVERYTHING) throw invalid(`${node} is a whole sheet.`, `Name a cell, such as ${node}/B2.`);
    return { tab, row: area.top, column: area.left };
  }

  #object(node: string) {
    const { tab } = this.#book.locate(node.replace(OBJECT, '$1'));
    const object = objectsOf(this.#book, tab).find(({ item }) => sameName(item.node, node));
    if (!object) throw notFound(node);
    return object;
  }

  #delete(node: string, axis: Shift['axis']): void {
    const { tab, area } = this.#book.locate(node);
    const [start, end] = SIDES[axis];
    if (area[start] === 1 && area[end] === EVERYTHING[end])
      throw invalid(
        `${node} spans every ${axis}.`,
        `Name some, such as /${nameOf(tab)}/${axis === 'row' ? '3:5' : 'B:C'}.`,
      );
    this.#isEdited = true;
    this.#notes.push(...shiftCells(this.#book, tab, { axis, at: area[start], count: area[start] - area[end] - 1 }));
  }

  #remove(node: string): void {
    const book = this.#book;
    if (OBJECT.test(node)) {
      const { remove } = this.#object(node);
      if (!remove)
        throw invalid(`a3s cannot remove ${node}.`, 'It removes charts, pictures, shapes, comments and sheets.');
      remove();
    } else if (/^\/[^/]+\/[^/]+\/comment$/.test(node)) {
      if (!removeComment(book, this.#corner(node.replace(/\/comment$/, '')))) throw notFound(node);
    } else {
      const { tab, area } = book.locate(node);
      if (area !== EVERYTHING)
        throw invalid('Cells cannot be removed.', 'Use delete_rows or delete_columns, or set them to null.');
      const tables = book.tables(tab).map(({ name }) => name);
      this.#changeSheets(() => removeSheet(book.parts, tab, tables));
      book.dropCalculationOrder();
    }
  }
}
