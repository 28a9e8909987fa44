// The values of a workbook's cells during one calculation. A formula without a stored result is evaluated on demand.
import type { Element } from '../../package/xml.ts';
import type { Book } from '../model/book.ts';
import { type Area, areaName, cellArea, cellName, covers, EVERYTHING, heightOf, widthOf } from '../model/references.ts';
import type { Formula } from '../model/sheet.ts';
import { Evaluator } from './evaluate.ts';
import { CellError, fail, Grid, REF, type Reference, type Scalar, Unknown } from './values.ts';

/** Formulas that wait for each other on the call stack. A longer chain is taken up from its far end. */
const MAX_DEPTH = 40;
const TIME_LIMIT_MS = 20_000;

class TooDeep {
  readonly tab: Element;
  readonly formula: Formula;

  constructor(tab: Element, formula: Formula) {
    this.tab = tab;
    this.formula = formula;
  }
}

export class Cells {
  readonly book: Book;
  readonly #deadline: number;
  readonly #rows = new Map<Element, (Scalar | Formula)[][]>();
  readonly #ranges = new Map<string, Grid>();
  readonly #results = new Map<Formula, Grid | Unknown>();
  readonly #waiting = new Set<Formula>();
  #depth = 0;
  #steps = 0;

  constructor(book: Book, start: number) {
    this.book = book;
    this.#deadline = start + TIME_LIMIT_MS;
  }

  checkTime(): void {
    if (this.#steps < 0 || (++this.#steps % 64 === 0 && Date.now() > this.#deadline)) {
      this.#steps = -1;
      throw new Unknown(`the workbook took over ${TIME_LIMIT_MS / 1000} seconds`);
    }
  }

  calculate(tab: Element, formula: Formula): Grid | Unknown {
    const stack = [new TooDeep(tab, formula)];
    for (let next = stack.at(-1); next; next = stack.at(-1))
      try {
        this.#waiting.delete(next.formula);
        this.#resultOf(next.tab, next.formula);
        stack.pop();
      } catch (error) {
        if (!(error instanceof TooDeep)) throw error;
        this.#waiting.add(next.formula);
        stack.push(error);
      }
    return this.#resultOf(tab, formula);
  }

  range(tab: Element, area: Area, isKept = false): Grid {
    const key = isKept ? `${tab.get('name')}!${areaName(area)}` : '';
    const known = this.#ranges.get(key);
    if (known) return known;
    const usedHeight = Math.max(0, Math.min(area.bottom, this.book.sheet(tab).rowCount) - area.top + 1);
    const at = (row: number, column: number) => this.#valueAt(tab, area.top + row, area.left + column);
    const grid = new Grid(heightOf(area), widthOf(area), at, { tab, area, usedHeight });
    if (isKept) this.#ranges.set(key, grid);
    return grid;
  }

  spill(tab: Element, row: number, column: number): Grid {
    const formula = this.book.sheet(tab).formulas.get(cellName(row, column)) ?? fail(REF);
    return this.range(tab, formula.spill ?? cellArea(row, column));
  }

  /** The cells that SUBTOTAL counts: no other subtotals, and no rows that a filter hides. */
  subtotalled({ tab, area }: Reference, skipsHidden: boolean): Grid {
    const sheet = this.book.sheet(tab);
    const roots = [sheet.root, ...this.book.tables(tab).map(({ root }) => root)];
    const isFiltered = roots.some((root) => root.child('autoFilter')?.child('filterColumn'));
    const { at, height, width, reference } = this.range(tab, area);
    const isSkipped = (row: number, column: number) =>
      ((skipsHidden || isFiltered) && sheet.isRowHidden(row)) ||
      /SUBTOTAL\(/i.test(sheet.formulas.get(cellName(row, column))?.text ?? '');
    return new Grid(
      height,
      width,
      (row, column) => (isSkipped(area.top + row, area.left + column) ? null : at(row, column)),
      reference,
    );
  }

  #valueAt(tab: Element, row: number, column: number): Scalar {
    const content = this.#row(tab, row)[column] ?? null;
    if (content === null || typeof content !== 'object' || content instanceof CellError) return content;
    const result = this.#resultOf(tab, content);
    if (result instanceof Unknown) throw result;
    const down = row - content.row;
    const across = column - content.column;
    if (content.isDynamic && (down >= result.height || across >= result.width)) return null;
    return result.stretched(down, across) ?? 0;
  }

  #row(tab: Element, row: number): (Scalar | Formula)[] {
    const rows = this.#rows.get(tab) ?? [];
    if (rows[row]) return rows[row];
    const sheet = this.book.sheet(tab);
    const contents: (Scalar | Formula)[] = [];
    if (row > sheet.rowCount) return contents;
    for (const [, column, cell] of sheet.cells({ ...EVERYTHING, top: row, bottom: row })) {
      const formula = cell.inner.includes('f') ? sheet.formulas.get(cellName(row, column)) : undefined;
      const value = this.book.valueOf(cell);
      if (formula?.isStale) contents[column] = formula;
      else contents[column] = cell.get('t') === 'e' && value ? new CellError(String(value)) : value;
    }
    for (const formula of sheet.arrays)
      if (formula.isStale && formula.spill)
        for (let column = formula.spill.left; covers(formula.spill, row, column); column++) contents[column] = formula;
    rows[row] = contents;
    this.#rows.set(tab, rows);
    return contents;
  }

  #resultOf(tab: Element, formula: Formula): Grid | Unknown {
    let result = this.#results.get(formula);
    if (result) return result;
    if (this.#waiting.has(formula)) throw new Unknown('it is part of a circular reference');
    if (this.#depth >= MAX_DEPTH) throw new TooDeep(tab, formula);
    this.#waiting.add(formula);
    this.#depth++;
    try {
      this.checkTime();
      if (!formula.text) throw new Unknown('a3s does not calculate data tables');
      result = new Evaluator(this, { tab, row: formula.row, column: formula.column }, !!formula.spill).run(
        formula.text,
      );
      if (formula.isDynamic) this.#checkRoom(tab, formula, result);
    } catch (error) {
      if (!(error instanceof Unknown || error instanceof RangeError)) throw error;
      result = error instanceof Unknown ? error : new Unknown('it recurses too deeply');
    } finally {
      this.#depth--;
      this.#waiting.delete(formula);
    }
    this.#results.set(formula, result);
    return result;
  }

  #checkRoom(tab: Element, formula: Formula, result: Grid): void {
    const area = spillArea(formula, result);
    const blocker = this.book.obstacleTo(tab, formula, area);
    if (blocker) throw new Unknown(`#SPILL!: its results need ${areaName(area)}, and ${blocker} is in the way`);
  }
}

export const spillArea = ({ row, column }: Formula, { height, width }: Grid): Area => ({
  top: row,
  left: column,
  bottom: row + height - 1,
  right: column + width - 1,
});
