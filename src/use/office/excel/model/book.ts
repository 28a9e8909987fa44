import type { Value } from '../../core/editor.ts';
import { invalid, notFound } from '../../core/errors.ts';
import type { Package } from '../../package/package.ts';
import { type Element, isOn } from '../../package/xml.ts';
import { type Area, areaName, areaOf, cellName, covers, EVERYTHING, overlap, sameName } from './references.ts';
import { type Formula, Sheet } from './sheet.ts';
import type { Shift } from './shift.ts';
import { decodeString, stringOf } from './strings.ts';
import { Styles } from './styles.ts';
import { Table } from './table.ts';
import { nameOf, tabNamed, tabsOf } from './tabs.ts';

const DAY = 86_400_000;
/** XlsxWriter gives this id, and 0 as the result of every formula. */
const UNCALCULATED_ID = '124519';

/** A cell. `tab` is its sheet's entry in the workbook. */
export interface Place {
  tab: Element;
  row: number;
  column: number;
}

/** `count` new rows or columns, which follow the one numbered `after`. */
export interface Addition {
  tab: Element;
  axis: Shift['axis'];
  after: number;
  count: number;
}

/** A workbook's sheets, names and tables, each looked up once. */
export class Book {
  readonly parts: Package;
  readonly root: Element;
  readonly styles: Styles;
  readonly loaded = new Map<Element, Sheet>();
  readonly additions: Addition[] = [];
  #tabs: Element[] | undefined;
  #tables: Table[] | undefined;
  #names: Map<string, string> | undefined;
  #hasOrder = true;
  #strings: Element[] | undefined;

  constructor(parts: Package) {
    this.parts = parts;
    this.root = parts.xml(parts.main);
    this.styles = new Styles(parts);
  }

  /** For after sheets, names or tables have changed, or cells have moved. */
  reload(): void {
    this.loaded.clear();
    this.#tabs = undefined;
    this.#tables = undefined;
    this.#names = undefined;
  }

  get tabs(): Element[] {
    this.#tabs ??= tabsOf(this.parts);
    return this.#tabs;
  }

  get sheetNames(): string[] {
    return this.tabs.map(nameOf);
  }

  get worksheets(): Element[] {
    return this.tabs.filter((tab) => this.parts.follow(this.parts.main, tab).type === 'worksheet');
  }

  get hasMacros(): boolean {
    return this.parts.related(this.parts.main, 'vbaProject').length > 0;
  }

  get is1904(): boolean {
    return isOn(this.root.child('workbookPr')?.get('date1904'));
  }

  /** Formulas know other workbooks by number. */
  hasLink(number: string): boolean {
    return !!this.root.child('externalReferences')?.children()[Number(number) - 1];
  }

  partOf(tab: Element): string {
    return this.parts.follow(this.parts.main, tab).part;
  }

  /** The parts of a type that a sheet links to. */
  partsOf(tab: Element, type: string): string[] {
    return this.parts.related(this.partOf(tab), type).map(({ part }) => part);
  }

  /** The sheets that `Jan` or `Jan:Dec` names. */
  tabsIn(span: string): Element[] {
    const ends = span.split(':').map((name) => this.tabs.findIndex((tab) => sameName(nameOf(tab), name)));
    return ends.includes(-1) ? [] : this.tabs.slice(Math.min(...ends), Math.max(...ends) + 1);
  }

  sheet(tab: Element): Sheet {
    const known = this.loaded.get(tab);
    if (known) return known;
    const { part, type } = this.parts.follow(this.parts.main, tab);
    if (type !== 'worksheet') throw invalid(`${nameOf(tab)} is a ${type}, and has no cells.`);
    const sheet = new Sheet(this.parts.xml(part));
    this.loaded.set(tab, sheet);
    const settings = this.root.child('calcPr');
    if (settings?.get('calcId') === UNCALCULATED_ID && isOn(settings.get('fullCalcOnLoad'))) sheet.forgetZeros();
    return sheet;
  }

  tables(tab?: Element): Table[] {
    this.#tables ??= this.worksheets.flatMap((owner) =>
      this.partsOf(owner, 'table').map((part) => new Table(owner, part, this.parts.xml(part))),
    );
    return tab ? this.#tables.filter((table) => table.tab === tab) : this.#tables;
  }

  /** What a name stands for on a sheet. */
  definedName(name: string, tab?: Element): string | undefined {
    this.#names ??= new Map(
      this.root
        .all('definedName')
        .map((each) => [`${each.get('localSheetId') ?? ''}!${each.get('name')}`.toLowerCase(), each.text]),
    );
    const key = `!${name.toLowerCase()}`;
    return this.#names.get(this.tabs.indexOf(tab as Element) + key) ?? this.#names.get(key);
  }

  locate(node: string): { tab: Element; area: Area } {
    const [, name, range] = /^\/([^/]+)(?:\/([^/]+))?$/.exec(node) ?? [];
    const area = range ? areaOf(range) : EVERYTHING;
    if (!name || !area) throw notFound(node, 'Write /Sheet1, /Sheet1/B2 or /Sheet1/A1:C9.');
    return { tab: tabNamed(this.parts, name), area };
  }

  stringIn(cell: Element): Element | undefined {
    if (cell.get('t') !== 's') return cell.child('is');
    const { parts } = this;
    this.#strings ??= parts.related(parts.main, 'sharedStrings').flatMap(({ part }) => parts.xml(part).children('si'));
    return this.#strings[Number(cell.child('v')?.text)];
  }

  valueOf(cell: Element): Value {
    const item = this.stringIn(cell);
    if (item) return stringOf(item);
    const text = cell.child('v')?.text;
    const type = cell.get('t') ?? 'n';
    if (text === undefined) return null;
    if (type === 'n') return Number.isFinite(Number.parseFloat(text)) ? Number.parseFloat(text) : text || null;
    if (type === 'd' && Number.isFinite(this.serialOf(text))) return this.serialOf(text);
    return type === 'b' ? isOn(text) : decodeString(text);
  }

  /** Row by row, with `null` for an empty cell, as far as the sheet has rows. */
  valuesIn(tab: Element, area: Area): Value[] {
    const sheet = this.sheet(tab);
    const width = area.right - area.left + 1;
    const length = (Math.min(area.bottom, sheet.rowCount) - area.top + 1) * width;
    if (length > 2 ** 22) throw invalid(`${areaName(area)} is too large a range for this.`);
    const values = Array.from({ length }, (): Value => null);
    for (const [row, column, cell] of sheet.cells(area))
      values[(row - area.top) * width + column - area.left] = this.valueOf(cell);
    return values;
  }

  /** Of a date in ISO form. */
  serialOf(date: string): number {
    return (Date.parse(date.replace(/T[\d:.]+$/, '$&Z')) - this.#epoch) / DAY;
  }

  /** In ISO form, if the cell shows its number as a date or time. */
  dateIn(cell: Element, value: Value): string | undefined {
    if (typeof value !== 'number' || !this.styles.isDate(styleOf(cell))) return undefined;
    // Excel counts a 29 February 1900, so the days before it lie one off.
    const serial = value >= 1 && value < 60 && !this.is1904 ? value + 1 : value;
    const moment = new Date(this.#epoch + Math.round(serial * 86_400) * 1000).toJSON()?.slice(0, 19);
    return serial < 1 ? moment?.slice(11) : moment?.replace('T00:00:00', '');
  }

  /** What keeps a formula's results from spilling over `area`, if anything does. */
  obstacleTo(tab: Element, { spill }: Formula, area: Area): string | undefined {
    if (area.top === area.bottom && area.left === area.right) return undefined;
    if (!covers(EVERYTHING, area.bottom, area.right)) return "the sheet's edge";
    const sheet = this.sheet(tab);
    const taken = [...sheet.merges, ...this.tables(tab).map((table) => table.area)].find((each) => overlap(each, area));
    if (taken) return areaName(taken);
    for (const [row, column, cell] of sheet.cells(area))
      if (!(spill && covers(spill, row, column)) && (cell.child('f') || this.valueOf(cell) !== null))
        return cellName(row, column);
    return undefined;
  }

  /** Excel rebuilds this list of formula cells, but calls the file damaged if it names a cell without a formula. */
  dropCalculationOrder(): void {
    for (const link of this.#hasOrder ? this.parts.related(this.parts.main, 'calcChain') : []) this.parts.unlink(link);
    this.#hasOrder = false;
  }

  get #epoch(): number {
    return this.is1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, 30);
  }
}

export const styleOf = (cell: Element): number => Number(cell.get('s') ?? 0);
