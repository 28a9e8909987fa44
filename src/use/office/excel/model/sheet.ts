import type { Value } from '../../core/editor.ts';
import { corrupt, invalid } from '../../core/errors.ts';
import { attributeIn, type Element, escapeXml, isOn, parseXml, unescapeXml } from '../../package/xml.ts';
import { columnSettings } from './columns.ts';
import {
  type Area,
  areaName,
  areaOf,
  cellArea,
  cellName,
  columnOf,
  covers,
  EVERYTHING,
  enclosing,
  rangeName,
  shifted,
} from './references.ts';
import { isDeleted, movedIndex, movedRange, type Shift } from './shift.ts';
import { encodeString, stringMarkup } from './strings.ts';

/** `rich` is the markup of a string's runs. An `array` formula with a `mark` spills. */
export type Content = Value | { formula: string; array?: Area; mark?: number } | { rich: string };

export interface Formula {
  row: number;
  column: number;
  text: string;
  /** The id of the group that shares it. */
  shared?: string;
  /** The cells that it fills, if it is an array formula or a data table. */
  spill?: Area;
  /** Its spill grows and shrinks with its result. */
  isDynamic?: boolean;
  /** It has no stored result. */
  isStale: boolean;
  /** Why it could not be calculated just now, or the error that it gave. */
  problem?: string;
}

const columnIn = (cell: Element): number => columnOf(cell.get('r') ?? '');
const FORMULA = /<(?:\w+:)?f\b([^>]*?)(?:\/>|>([^<]*)<[^>]*>)\s*(?:<(?:\w+:)?(v|is)\b[^>]*>([^<]*))?/y;
const CELL = /(<(?:\w+:)?c\s(?:[^>]*?\s)?r\s*=\s*["'])([A-Za-z]+)\d+([^>]*?(?:\/>|>.*?<\/(?:\w+:)?c>))/gs;
const isBlock = (area?: Area): boolean => !!area && (area.bottom > area.top || area.right > area.left);

/** The cells of one worksheet. Only the rows that are read or written are ever parsed. */
export class Sheet {
  readonly root: Element;
  /** The cells written since results were last checked against them. */
  readonly changed: Area[] = [];
  readonly #data: Element;
  readonly #rows = new Map<number, Element>();
  #last = 0;
  /** No row lies between these two, which spares a search when filling downwards. */
  #gap = { from: 0, to: 0 };
  #formulas: Map<string, Formula> | undefined;
  readonly #arrays = new Set<Formula>();
  readonly #zeros = new Set<Formula>();

  constructor(root: Element) {
    this.root = root;
    this.#data = root.need('sheetData');
    for (const row of this.#data.children('row')) {
      // Positions may be left out. Filling them in is no change to the sheet.
      if (!row.get('r')) row.attributes += ` r="${this.#last + 1}"`;
      const number = Number(row.get('r'));
      if (!Number.isInteger(number) || !covers(EVERYTHING, number, 1)) throw corrupt('a row lies outside its sheet');
      if (/<(?:\w+:)?c(?![\w:]|[^>]*?\sr\s*=)/.test(row.inner)) numberCells(row, number);
      this.#rows.set(number, row);
      this.#last = Math.max(this.#last, number);
    }
  }

  /** The last row with something in it, which formatting alone is not. */
  get lastRow(): number {
    let row = this.#last;
    while (row > 0 && !/<(\w+:)?(v|f|is)\b/.test(this.#rows.get(row)?.inner ?? '')) row--;
    return row;
  }

  /** The last row that exists. */
  get rowCount(): number {
    return this.#last;
  }

  get merges(): Area[] {
    return (this.root.child('mergeCells')?.children() ?? []).flatMap((merge) => areaOf(merge.get('ref') ?? '') ?? []);
  }

  /** The formulas that fill more than one cell. */
  get arrays(): Formula[] {
    return this.formulas.size > 0 ? [...this.#arrays] : [];
  }

  arrayAt(row: number, column: number): Formula | undefined {
    return this.arrays.find(({ spill }) => spill && covers(spill, row, column));
  }

  isRowHidden(row: number): boolean {
    return isOn(this.#rows.get(row)?.get('hidden'));
  }

  existing(row: number, column: number): Element | undefined {
    return this.#rows
      .get(row)
      ?.children('c')
      .findLast((cell) => columnIn(cell) === column);
  }

  /** Row, column and a copy of each cell that exists. */
  *cells(area: Area): Iterable<[number, number, Element]> {
    for (let row = area.top; row <= Math.min(area.bottom, this.#last); row++) {
      const element = this.#rows.get(row);
      if (!element) continue;
      for (const cell of element.copy().children('c'))
        if (covers(area, row, columnIn(cell))) yield [row, columnIn(cell), cell];
    }
  }

  /** By cell name, each as it applies to its own cell. */
  get formulas(): Map<string, Formula> {
    if (this.#formulas) return this.#formulas;
    const formulas = new Map<string, Formula>();
    const opening = `<${this.root.prefix}f`;
    const leaders = new Map<string, Formula>();
    for (const [row, { inner }] of this.#rows) {
      for (let at = inner.indexOf(opening); at >= 0; at = inner.indexOf(opening, at + 1)) {
        FORMULA.lastIndex = at;
        const match = FORMULA.exec(inner);
        if (!match) continue;
        const attributes = match[1] ?? '';
        const text = match[2]?.replaceAll('\r\n', '\n') ?? '';
        // A formula comes first in its cell.
        const cell = inner.slice(inner.lastIndexOf('<', at - 1), at);
        const name = attributeIn(cell, 'r') ?? '';
        const kind = attributes && attributeIn(attributes, 't');
        const isStale = match[3] === 'v' ? !match[4]?.trim() && attributeIn(cell, 't') !== 'str' : !match[3];
        const formula: Formula = { row, column: columnOf(name), text: unescapeXml(text), isStale };
        if (match[4] === '0') this.#zeros.add(formula);
        if (kind === 'shared') formula.shared = attributeIn(attributes, 'si');
        else if (kind && kind !== 'normal') formula.spill = areaOf(attributeIn(attributes, 'ref') ?? '');
        if (formula.shared && text) leaders.set(formula.shared, formula);
        if (formula.spill && attributeIn(cell, 'cm')) formula.isDynamic = true;
        if (isBlock(formula.spill)) this.#arrays.add(formula);
        formulas.set(name, formula);
      }
    }
    for (const formula of formulas.values()) {
      const leader = formula.text ? undefined : leaders.get(formula.shared ?? '');
      if (leader) formula.text = shifted(leader.text, formula.row - leader.row, formula.column - leader.column);
    }
    this.#formulas = formulas;
    return formulas;
  }

  /** The cell, made if it is missing. */
  cell(row: number, column: number): Element {
    if (!covers(EVERYTHING, row, column)) throw invalid(`${cellName(row, column)} is past the edge of a sheet.`);
    const line = this.#row(row);
    const next = line.children().find((each) => each.local !== 'c' || columnIn(each) >= column);
    if (next && columnIn(next) === column) return next;
    const cell = line.insert(`<${line.prefix}c r="${cellName(row, column)}"/>`, next);
    const inherited = columnSettings(this.root, column);
    cell.set('s', /1|true/.test(line.get('customFormat') ?? '') ? line.get('s') : inherited?.get('style'));
    line.set('spans', undefined);
    const dimension = this.root.child('dimension');
    const old = areaOf(dimension?.get('ref') ?? '');
    if (old && !covers(old, row, column)) dimension?.set('ref', areaName(enclosing(old, cellArea(row, column))));
    return cell;
  }

  /** Keeps the cell's style. A string is stored inline, so the cells that shared its old string are not touched. */
  write(row: number, column: number, content: Content): void {
    const name = cellName(row, column);
    this.#release(row, column);
    const cell = this.cell(row, column);
    const tag = (local: string, inner: string | number): string =>
      `<${cell.prefix}${local}>${inner}</${cell.prefix}${local}>`;
    const put = (type: string | undefined, inner: string): void => {
      for (const metadata of ['cm', 'vm']) cell.set(metadata, undefined);
      cell.set('t', type);
      cell.inner = inner;
    };
    if (content === null) put(undefined, '');
    else if (typeof content === 'string') put('inlineStr', tag('is', stringMarkup(cell.prefix, content)));
    else if (typeof content !== 'object')
      put(typeof content === 'boolean' ? 'b' : undefined, tag('v', Number(content)));
    else if ('rich' in content) put('inlineStr', tag('is', content.rich));
    else {
      const { formula: text, array: spill, mark } = content;
      put(undefined, tag('f', escapeXml(text)));
      cell.set('cm', mark);
      if (spill) cell.need('f').attributes = ` t="array" ref="${rangeName(spill)}"`;
      const formula = { row, column, text, spill, isDynamic: !!mark, isStale: true };
      this.formulas.set(name, formula);
      if (isBlock(spill)) this.#arrays.add(formula);
    }
    this.changed.push(cellArea(row, column));
  }

  /** Stores the result of a formula, or of a cell that one fills. `null` drops it. */
  setResult(row: number, column: number, result: Value | { error: string }): void {
    this.#editCell(row, column, (cell) => {
      for (const old of cell.children('v', 'is')) old.remove();
      cell.set('vm', undefined);
      const types: Record<string, string> = { string: 'str', boolean: 'b', object: 'e' };
      cell.set('t', result === null ? undefined : types[typeof result]);
      if (result === null) return;
      const text =
        typeof result === 'object'
          ? result.error
          : typeof result === 'string'
            ? encodeString(result)
            : `${Number(result)}`;
      const space = /^\s|\s$/.test(text) ? ' xml:space="preserve"' : '';
      cell.insert(`<${cell.prefix}v${space}>${escapeXml(text)}</${cell.prefix}v>`, cell.child('extLst'));
    });
  }

  /** Drops the stored result of a formula, so that no program shows it as current. */
  forgetResult(formula: Formula): void {
    formula.isStale = true;
    formula.problem = undefined;
    if (!isBlock(formula.spill)) this.setResult(formula.row, formula.column, null);
    else for (const [row, column] of this.cells(formula.spill as Area)) this.setResult(row, column, null);
  }

  /** If every result is 0, the program that wrote them did not calculate. */
  forgetZeros(): void {
    if (this.formulas.size === this.#zeros.size) for (const formula of this.#zeros) this.forgetResult(formula);
  }

  resizeSpill(formula: Formula, area: Area): void {
    this.changed.push(enclosing(formula.spill ?? area, area));
    this.#editCell(formula.row, formula.column, (cell) => cell.need('f').set('ref', rangeName(area)));
    formula.spill = area;
    this.#arrays[isBlock(area) ? 'add' : 'delete'](formula);
  }

  /** Cells stop sharing a formula if that of one changes, or if they are about to move. */
  rewriteFormulas(willMove: (formula: Formula) => boolean, change: (formula: Formula) => string): void {
    const texts = [...this.formulas.values()].map((formula) => ({ formula, text: change(formula) }));
    const broken = new Set(
      texts
        .filter(({ formula, text }) => text !== formula.text || willMove(formula))
        .map(({ formula }) => formula.shared),
    );
    for (const { formula, text } of texts)
      if (text !== formula.text || (formula.shared !== undefined && broken.has(formula.shared)))
        this.#setText(formula, text);
  }

  /** After this, the sheet must be loaded again. */
  moveCells(shift: Shift): void {
    const isByRow = shift.axis === 'row';
    const isLost = (index: number) =>
      isDeleted(index, shift) || movedIndex(index, shift) > (isByRow ? EVERYTHING.bottom : EVERYTHING.right);
    for (const { row, column } of [...this.formulas.values()].filter(({ spill }) => spill))
      this.#editCell(row, column, (cell) => {
        const formula = cell.need('f');
        for (const name of ['ref', 'r1', 'r2'])
          formula.set(name, formula.get(name) && (movedRange(formula.get(name) ?? '', shift) ?? formula.get(name)));
      });
    const lost = new Set<Element>();
    for (const [number, row] of this.#rows) {
      if (isByRow && isLost(number)) lost.add(row);
      if (isByRow && number < shift.at) continue;
      const moved = isByRow ? movedIndex(number, shift) : number;
      const inner = row.inner.replace(CELL, (_, opening: string, name: string, rest: string) => {
        const column = columnOf(name);
        return !isByRow && isLost(column)
          ? ''
          : `${opening}${cellName(moved, isByRow ? column : movedIndex(column, shift))}${rest}`;
      });
      if (inner !== row.inner) row.inner = inner;
      row.set('r', moved);
      if (!isByRow) row.set('spans', undefined);
    }
    this.#data.removeAll(lost);
  }

  /** Frees a cell from its formula, and leaves working formulas in the cells that shared it. */
  #release(row: number, column: number): void {
    const name = cellName(row, column);
    const old = this.formulas.get(name);
    const array = this.arrayAt(row, column);
    if (array?.spill && array !== old)
      throw invalid(
        `${name} is part of the array formula in ${areaName(array.spill)}.`,
        'Change its first cell instead.',
      );
    if (array) this.#arrays.delete(array);
    this.formulas.delete(name);
    if (array?.spill) for (const [down, across] of [...this.cells(array.spill)]) this.write(down, across, null);
    if (old?.shared === undefined || !this.cell(row, column).child('f')?.inner) return;
    for (const member of this.formulas.values()) if (member.shared === old.shared) this.#setText(member, member.text);
  }

  /** The formula is no longer shared. */
  #setText(formula: Formula, text: string): void {
    this.#editCell(formula.row, formula.column, (cell) => {
      const element = cell.need('f');
      for (const attribute of formula.shared === undefined ? [] : ['t', 'si', 'ref']) element.set(attribute, undefined);
      element.text = text;
    });
    formula.text = text;
    formula.shared = undefined;
  }

  /** Parses only that cell, and leaves its row as markup. */
  #editCell(row: number, column: number, edit: (cell: Element) => void): void {
    const line = this.#row(row);
    const { inner, prefix } = line;
    const name = cellName(row, column);
    const at = inner.indexOf(` r="${name}"`);
    const start = inner.lastIndexOf('<', at);
    const opened = inner.indexOf('>', at) + 1;
    if (at < 0 || start < inner.lastIndexOf('>', at)) return edit(this.cell(row, column));
    const closing = `</${prefix}c>`;
    const end = inner[opened - 2] === '/' ? opened : inner.indexOf(closing, opened) + closing.length;
    const cell = parseXml(inner.slice(start, end));
    edit(cell);
    if (cell.changed) line.inner = inner.slice(0, start) + cell.outer + inner.slice(end);
  }

  #row(number: number): Element {
    const known = this.#rows.get(number);
    if (known) return known;
    let next = number > this.#gap.from && number < this.#gap.to ? this.#gap.to : number;
    while (next < this.#last && !this.#rows.has(next)) next++;
    this.#gap = { from: number, to: next };
    const row = this.#data.insert(`<${this.#data.prefix}row r="${number}"/>`, this.#rows.get(next));
    this.#rows.set(number, row);
    this.#last = Math.max(this.#last, number);
    return row;
  }
}

function numberCells(row: Element, number: number): void {
  let column = 0;
  for (const cell of row.children('c')) {
    column = columnIn(cell) || column + 1;
    if (!cell.get('r')) cell.attributes += ` r="${cellName(number, column)}"`;
  }
}
