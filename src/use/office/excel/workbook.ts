import type { Editor, Format, Item, Substitution, Value } from '../core/editor.ts';
import { invalid, notFound } from '../core/errors.ts';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { widenColumn } from './columns.ts';
import { type Area, areaName, areaOf, cellName, covers, EVERYTHING, shifted, storedFormula } from './references.ts';
import { type Content, Sheet } from './sheet.ts';
import { forgetStaleResults } from './stale.ts';
import { decodeString, stringOf, substitutedString } from './strings.ts';
import { Styles } from './styles.ts';
import { addSheet, nameOf, removeSheet, renameSheet, tabNamed, tabsOf } from './tabs.ts';

const MAX_CELLS = 200_000;
/** In digits: yyyy-mm-dd and its margins. */
const DATE_WIDTH = 12;
const DAY = 86_400_000;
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

const styleOf = (cell: Element): number => Number(cell.get('s') ?? 0);

export class Workbook implements Editor {
  readonly #parts: Package;
  readonly #root: Element;
  readonly #styles: Styles;
  readonly #sheets = new Map<Element, Sheet>();
  readonly #guards = new Map<Element, Guard[]>();
  #strings: Element[] | undefined;

  constructor(parts: Package) {
    this.#parts = parts;
    this.#root = parts.xml(parts.main);
    this.#styles = new Styles(parts);
  }

  outline(): Record<string, unknown> {
    const sheets = this.#worksheets.map((tab) => ({
      node: `/${nameOf(tab)}`,
      rows: this.#sheet(tab).lastRow,
      state: tab.get('state'),
    }));
    return {
      sheets,
      names: Object.fromEntries(this.#root.all('definedName').map((each) => [each.get('name'), each.text])),
    };
  }

  *read(node: string): Iterable<Item> {
    for (const { tab, area } of this.#areas(node)) {
      const sheet = this.#sheet(tab);
      for (const [row, column, cell] of sheet.cells(area)) {
        const name = cellName(row, column);
        const value = this.#valueOf(cell);
        const item: Item = { node: `/${nameOf(tab)}/${name}`, value };
        if (cell.child('f')) item.formula = `=${sheet.formulas.get(name)?.text ?? ''}`;
        if (item.formula && value === null) item.stale = true;
        if (typeof value === 'number' && this.#styles.isDate(styleOf(cell))) item.date = this.#dateOf(value);
        if (value !== null || item.formula) yield item;
      }
    }
  }

  substitute(node: string, substitution: Substitution): void {
    for (const { tab, area } of this.#areas(node))
      for (const [row, column, cell] of this.#sheet(tab).cells(area)) {
        const item = cell.child('f') ? undefined : this.#stringIn(cell);
        const content = item && substitutedString(item, cell.prefix, substitution);
        if (content !== undefined) this.#write(tab, row, column, content);
      }
  }

  operations: Editor['operations'] = {
    set: ({ node, value }) => this.#fill(node, () => value),
    set_formula: ({ node, formula }) => {
      const stored = storedFormula(formula);
      this.#fill(node, (down, across) => ({ formula: shifted(stored, down, across) }));
    },
    set_date: ({ node, date }) => {
      const serial = (Date.parse(date) - this.#epoch) / DAY;
      if (date < '1904') throw invalid('Programs disagree about dates before 1904.', 'Store it as text.');
      this.#fill(node, () => serial);
      this.#format(node, { numberFormat: 'yyyy-mm-dd' }, (style) => !this.#styles.isDate(style));
      const { tab, area } = this.#locate(node);
      for (let column = area.left; column <= area.right; column++)
        widenColumn(this.#sheet(tab).root, column, DATE_WIDTH);
    },
    set_cells: ({ node, rows }) => {
      const { tab, area } = this.#locate(node);
      const isRange = area.top !== area.bottom || area.left !== area.right;
      if (isRange && rows.some((values, down) => !covers(area, area.top + down, area.left + values.length - 1)))
        throw invalid(`The values do not fit in ${node}.`, 'Name only the top left cell.');
      this.#writeRows(tab, area.top, area.left, rows);
    },
    add_rows: ({ node, rows }) => {
      const { tab, area } = this.#locate(node);
      if (area !== EVERYTHING) throw invalid('Rows are added only at the end of a sheet.', `Name /${nameOf(tab)}.`);
      const sheet = this.#sheet(tab);
      const last = sheet.lastRow;
      this.#writeRows(tab, last + 1, 1, rows);
      for (const table of this.#tables(tab)) extendTable(table, last, rows.length);
      // The first row is most likely a heading, which new rows should not look like.
      for (const [, column, above] of last > 1 ? sheet.cells({ ...EVERYTHING, top: last, bottom: last }) : [])
        for (let row = last + 1; row <= last + rows.length && styleOf(above); row++) {
          const cell = sheet.cell(row, column);
          if (!styleOf(cell)) cell.set('s', styleOf(above));
        }
    },
    format: ({ node, ...format }) => this.#format(node, format),
    add_sheet: ({ name }) => addSheet(this.#parts, name),
    rename_sheet: ({ node, name }) => {
      this.finish();
      renameSheet(this.#parts, this.#locate(node).tab, name);
    },
    remove: ({ node }) => {
      const { tab, area } = this.#locate(node);
      if (area !== EVERYTHING)
        throw invalid('In a workbook, only a whole sheet can be removed.', 'Set cells to null to clear them.');
      this.finish();
      removeSheet(this.#parts, tab);
      this.#dropCalculationOrder();
    },
  };

  finish(): void {
    if ([...this.#sheets.values()].some(({ written }) => written.length > 0)) {
      const names = new Map<string, string>();
      const define = (name = '', meaning: string): unknown =>
        names.set(name.toLowerCase(), `${names.get(name.toLowerCase()) ?? ''} ${meaning}`);
      for (const each of this.#root.all('definedName')) define(each.get('name'), each.text);
      for (const table of this.#worksheets.flatMap((tab) => this.#tables(tab))) define(table.get('displayName'), '[]');
      forgetStaleResults(new Map(this.#worksheets.map((tab) => [nameOf(tab).toLowerCase(), this.#sheet(tab)])), names);
      this.#root.ensure('calcPr', AFTER_CALC_PR).set('fullCalcOnLoad', 1);
    }
    this.#sheets.clear();
  }

  get #worksheets(): Element[] {
    return tabsOf(this.#parts).filter((tab) => this.#parts.follow(this.#parts.main, tab).type === 'worksheet');
  }

  get #epoch(): number {
    return /1|true/.test(this.#root.child('workbookPr')?.get('date1904') ?? '')
      ? Date.UTC(1904, 0, 1)
      : Date.UTC(1899, 11, 30);
  }

  #dateOf(serial: number): string | undefined {
    const moment = new Date(this.#epoch + Math.round(serial * 86_400) * 1000).toJSON()?.slice(0, 19);
    return serial < 1 ? moment?.slice(11) : moment?.replace('T00:00:00', '');
  }

  #sheet(tab: Element): Sheet {
    const known = this.#sheets.get(tab);
    if (known) return known;
    const { part, type } = this.#parts.follow(this.#parts.main, tab);
    if (type !== 'worksheet') throw invalid(`${nameOf(tab)} is a ${type}, and has no cells.`);
    const sheet = new Sheet(this.#parts.xml(part));
    this.#sheets.set(tab, sheet);
    return sheet;
  }

  #tables(tab: Element): Element[] {
    const parts = this.#parts;
    return parts.related(parts.follow(parts.main, tab).part, 'table').map(({ part }) => parts.xml(part));
  }

  #locate(node: string): { tab: Element; area: Area } {
    const [, name, range] = /^\/([^/]+)(?:\/([^/]+))?$/.exec(node) ?? [];
    const area = range ? areaOf(range) : EVERYTHING;
    if (!name || !area) throw notFound(node, 'Write /Sheet1, /Sheet1/B2 or /Sheet1/A1:C9.');
    return { tab: tabNamed(this.#parts, name), area };
  }

  #areas(node: string): { tab: Element; area: Area }[] {
    return node === '/' ? this.#worksheets.map((tab) => ({ tab, area: EVERYTHING })) : [this.#locate(node)];
  }

  #stringIn(cell: Element): Element | undefined {
    if (cell.get('t') !== 's') return cell.child('is');
    const parts = this.#parts;
    this.#strings ??= parts.related(parts.main, 'sharedStrings').flatMap(({ part }) => parts.xml(part).children('si'));
    return this.#strings[Number(cell.child('v')?.text)];
  }

  #valueOf(cell: Element): Value {
    const item = this.#stringIn(cell);
    if (item) return stringOf(item);
    const text = cell.child('v')?.text;
    const type = cell.get('t') ?? 'n';
    if (text === undefined) return null;
    if (type === 'n') return Number.isFinite(Number.parseFloat(text)) ? Number.parseFloat(text) : text || null;
    return type === 'b' ? /1|true/.test(text) : decodeString(text);
  }

  #write(tab: Element, row: number, column: number, content: Content): void {
    const sheet = this.#sheet(tab);
    const guards = this.#guards.get(tab) ?? guardsOf(sheet, this.#tables(tab));
    this.#guards.set(tab, guards);
    for (const { area, kind } of guards.filter(({ area }) => covers(area, row, column))) {
      const name = cellName(row, column);
      if (kind === 'heading') {
        if (content === this.#valueOf(sheet.cell(row, column))) return;
        throw invalid(
          `${name} heads a column of an Excel table, which formulas know by that name.`,
          'Rename it in Excel.',
        );
      }
      if (content !== null && (row !== area.top || column !== area.left))
        throw invalid(
          `${name} is hidden in the merged cell ${areaName(area)}.`,
          `Write to ${cellName(area.top, area.left)}.`,
        );
    }
    if (sheet.formulas.has(cellName(row, column))) this.#dropCalculationOrder();
    sheet.write(row, column, content);
  }

  #writeRows(tab: Element, top: number, left: number, rows: Value[][]): void {
    for (const [down, values] of rows.entries())
      for (const [across, value] of values.entries()) this.#write(tab, top + down, left + across, value);
  }

  #fill(node: string, contentAt: (down: number, across: number) => Content): void {
    const { tab, area } = this.#locate(node);
    for (const [row, column] of positionsIn(area))
      this.#write(tab, row, column, contentAt(row - area.top, column - area.left));
  }

  #format(node: string, format: Omit<Format, 'op' | 'node'>, applies = (_style: number) => true): void {
    const { tab, area } = this.#locate(node);
    const derived = new Map<number, number>();
    for (const [row, column] of positionsIn(area)) {
      const cell = this.#sheet(tab).cell(row, column);
      const style = styleOf(cell);
      if (!derived.has(style)) derived.set(style, applies(style) ? this.#styles.derive(style, format) : style);
      cell.set('s', derived.get(style));
    }
  }

  /** Excel rebuilds this list of formula cells, but calls the file damaged if it names a cell without a formula. */
  #dropCalculationOrder(): void {
    if (this.#parts.names.some((name) => /calcChain/i.test(name)))
      for (const link of this.#parts.related(this.#parts.main, 'calcChain')) this.#parts.unlink(link);
  }
}

/** Cells where a write would be hidden, or would break the workbook. */
interface Guard {
  kind: 'merged' | 'heading';
  area: Area;
}

function guardsOf(sheet: Sheet, tables: Element[]): Guard[] {
  const headed = tables.filter((table) => table.get('headerRowCount') !== '0');
  return [...(sheet.root.child('mergeCells')?.children() ?? []), ...headed].flatMap((element): Guard[] => {
    const area = areaOf(element.get('ref') ?? '');
    if (!area) return [];
    return [
      element.local === 'table' ? { kind: 'heading', area: { ...area, bottom: area.top } } : { kind: 'merged', area },
    ];
  });
}

/** An Excel table that ends where rows are added takes them in, as it does when they are typed. */
function extendTable(table: Element, last: number, added: number): void {
  if (Number(table.get('totalsRowCount'))) return;
  for (const element of [table, ...table.children('autoFilter')]) {
    const area = areaOf(element.get('ref') ?? '');
    if (area && area.bottom >= last && area.top <= last)
      element.set('ref', areaName({ ...area, bottom: Math.max(area.bottom, last + added) }));
  }
}

function* positionsIn({ top, left, bottom, right }: Area): Iterable<[number, number]> {
  if ((bottom - top + 1) * (right - left + 1) > MAX_CELLS)
    throw invalid(`One operation fills at most ${MAX_CELLS} cells.`, 'Name a range such as /Sheet1/A1:C9.');
  for (let row = top; row <= bottom; row++) for (let column = left; column <= right; column++) yield [row, column];
}
