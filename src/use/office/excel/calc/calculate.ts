import type { Book } from '../model/book.ts';
import { areaName, cellName, positionsIn } from '../model/references.ts';
import { forgetStaleResults } from '../model/stale.ts';
import { nameOf } from '../model/tabs.ts';
import { Cells, spillArea } from './cells.ts';
import { CellError, Unknown } from './values.ts';

/** A spill that changes size changes cells that other formulas read, so they are calculated again. */
const MAX_PASSES = 12;
const MAX_PROBLEMS = 10;
/** The errors that a file can hold without further parts. */
const STORABLE = /^#(DIV\/0!|N\/A|NAME\?|NULL!|NUM!|REF!|VALUE!)$/;

/** Stores a result for each formula that has none, or else notes why not. */
export function calculate(book: Book): void {
  const start = Date.now();
  for (let pass = 0, hasResized = true; hasResized && pass < MAX_PASSES; pass++) {
    const cells = new Cells(book, start);
    const outcomes = book.worksheets.flatMap((tab) =>
      [...book.sheet(tab).formulas.values()]
        .filter(({ isStale }) => isStale)
        .map((formula) => ({ tab, formula, result: cells.calculate(tab, formula) })),
    );
    hasResized = false;
    for (const { tab, formula, result } of outcomes) {
      const sheet = book.sheet(tab);
      const novel =
        result instanceof Unknown
          ? undefined
          : result.values.find((each) => each instanceof CellError && !STORABLE.test(each.code));
      if (result instanceof Unknown || novel) {
        formula.problem = result instanceof Unknown ? result.reason : `it gives ${(novel as CellError).code}`;
        continue;
      }
      const area = formula.spill && !formula.isDynamic ? formula.spill : spillArea(formula, result);
      if (formula.spill && areaName(area) !== areaName(formula.spill)) {
        // Two spills may have grown into the same cells. The next pass tells the second so.
        hasResized = true;
        if (book.obstacleTo(tab, formula, area)) continue;
        sheet.resizeSpill(formula, area);
      }
      for (const [row, column] of positionsIn(area)) {
        const value = result.stretched(row - area.top, column - area.left) ?? 0;
        sheet.setResult(row, column, value instanceof CellError ? { error: value.code } : value);
      }
      formula.isStale = false;
      formula.problem = result.values.find((each) => each instanceof CellError)?.code;
    }
    if (hasResized) forgetStaleResults(book);
  }
}

/** The formulas that the last calculation left without a result, or with an error. */
export function problemsOf(book: Book): string[] {
  const problems = [...book.loaded].flatMap(([tab, sheet]) =>
    [...sheet.formulas.values()]
      .filter(({ problem }) => problem)
      .map(
        ({ row, column, isStale, problem }) =>
          `/${nameOf(tab)}/${cellName(row, column)} ${isStale ? 'is stale:' : 'gives'} ${problem}`,
      ),
  );
  const more = problems.splice(MAX_PROBLEMS).length;
  return more ? [...problems, `${more} more formulas are stale or give errors.`] : problems;
}
