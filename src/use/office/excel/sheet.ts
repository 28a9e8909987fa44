import type { Value } from '../core/editor.ts';
import { corrupt, invalid } from '../core/errors.ts';
import { attributeIn, type Element, escapeXml, unescapeXml } from '../package/xml.ts';
import { columnSettings } from './columns.ts';
import { type Area, areaName, areaOf, cellName, columnOf, covers, EVERYTHING, shifted } from './references.ts';
import { stringMarkup } from './strings.ts';

/** `rich` is the markup of a string's runs. */
export type Content = Value | { formula: string } | { rich: string };

export interface Formula {
  row: number;
  column: number;
  text: string;
  /** The id of the group that shares it. */
  shared?: string;
  /** The cells that it fills, if it is an array formula or a data table. */
  spill?: Area;
}

const columnIn = (cell: Element): number => columnOf(cell.get('r') ?? '');
const FORMULA = /<(?:\w+:)?f\b([^>]*?)(?:\/>|>([^<]*))/y;

/** The cells of one worksheet. Only the rows that are read or written are ever parsed. */
export class Sheet {
  readonly root: Element;
  /** The cells written so far, as row and column. */
  readonly written: [number, number][] = [];
  readonly #data: Element;
  readonly #rows = new Map<number, Element>();
  #last = 0;
  /** No row lies between these two, which spares a search when filling downwards. */
  #gap = { from: 0, to: 0 };
  #formulas: Map<string, Formula> | undefined;
  #spills: Formula[] = [];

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
        const text = match[2] ?? '';
        // A formula comes first in its cell.
        const name = attributeIn(inner.slice(inner.lastIndexOf('<', at - 1), at), 'r') ?? '';
        const kind = attributes && attributeIn(attributes, 't');
        const formula: Formula = { row, column: columnOf(name), text: unescapeXml(text) };
        if (kind === 'shared') formula.shared = attributeIn(attributes, 'si');
        else if (kind && kind !== 'normal') formula.spill = areaOf(attributeIn(attributes, 'ref') ?? '');
        if (formula.shared && text) leaders.set(formula.shared, formula);
        if (formula.spill) this.#spills.push(formula);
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
    if (old && !covers(old, row, column)) {
      const top = Math.min(old.top, row);
      const bottom = Math.max(old.bottom, row);
      dimension?.set(
        'ref',
        areaName({ top, bottom, left: Math.min(old.left, column), right: Math.max(old.right, column) }),
      );
    }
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
      put(undefined, tag('f', escapeXml(content.formula)));
      this.formulas.set(name, { row, column, text: content.formula });
    }
    this.written.push([row, column]);
  }

  /** Drops the stored result of a formula, so that no program shows it as current. */
  forgetResult({ row, column }: Formula): void {
    const line = this.#row(row);
    const { inner, prefix } = line;
    const name = cellName(row, column);
    const start =
      [`r="${name}"`, `r='${name}'`].map((each) => inner.indexOf(each)).find((at) => at >= 0) ?? inner.length;
    const end = inner.indexOf(`</${prefix}c>`, start);
    const bare = inner.slice(start, end).replace(/<(\w+:)?v\b[^>]*>[^<]*<\/(\w+:)?v>/, '');
    if (bare.length < end - start) line.inner = inner.slice(0, start) + bare + inner.slice(end);
  }

  /** Frees a cell from its formula, and leaves working formulas in the cells that shared it. */
  #release(row: number, column: number): void {
    const name = cellName(row, column);
    const old = this.formulas.get(name);
    const array = this.#spills.find(({ spill }) => spill && covers(spill, row, column));
    if (array?.spill && array !== old)
      throw invalid(
        `${name} is part of the array formula in ${areaName(array.spill)}.`,
        'Change its first cell instead.',
      );
    if (array) this.#spills.splice(this.#spills.indexOf(array), 1);
    this.formulas.delete(name);
    if (array?.spill) for (const [down, across] of [...this.cells(array.spill)]) this.write(down, across, null);
    if (old?.shared === undefined || !this.cell(row, column).child('f')?.inner) return;
    for (const member of this.formulas.values()) {
      if (member.shared !== old.shared) continue;
      const formula = this.cell(member.row, member.column).need('f');
      for (const attribute of ['t', 'si', 'ref']) formula.set(attribute, undefined);
      formula.text = member.text;
      member.shared = undefined;
    }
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
