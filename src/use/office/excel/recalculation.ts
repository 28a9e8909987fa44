// Calculates every formula afresh. LibreOffice gives the results that a3s cannot, and only those are taken from its copy.
import { invalid } from '../core/errors.ts';
import { Package } from '../package/package.ts';
import { type Entry, readZip, writeZip } from '../package/zip.ts';
import { calculate, problemsOf } from './calc/calculate.ts';
import { Book } from './model/book.ts';
import { cellArea, cellName, tokensOf } from './model/references.ts';
import { forgetStaleResults } from './model/stale.ts';

const formulasOf = (book: Book) =>
  book.worksheets.flatMap((tab) => [...book.sheet(tab).formulas.values()].map((formula) => ({ tab, formula })));

/** LibreOffice writes a function that it does not know in lower case. */
const isUnderstood = (formula = ''): boolean =>
  !!formula && !tokensOf(formula).some(({ word }) => word && /[a-z]\w*\($/.test(word));

function copyResults(book: Book, calculated: Book): void {
  for (const { tab, formula } of formulasOf(book).filter(({ formula }) => formula.isStale)) {
    const sheet = book.sheet(tab);
    const area = formula.spill ?? cellArea(formula.row, formula.column);
    const theirs = calculated.sheet(calculated.tabsIn(tab.get('name') ?? '')[0] ?? tab);
    // It fills only the cells that a spill had before.
    if (formula.isDynamic || !isUnderstood(theirs.formulas.get(cellName(formula.row, formula.column))?.text)) {
      sheet.changed.push(area);
      continue;
    }
    for (const [row, column, cell] of theirs.cells(area)) {
      const value = calculated.valueOf(cell);
      sheet.setResult(row, column, cell.get('t') === 'e' ? { error: String(value) } : value);
    }
    formula.isStale = false;
    formula.problem = undefined;
  }
}

export async function recalculated(entries: Entry[], convert: (bytes: Buffer) => Promise<Buffer>) {
  const book = new Book(new Package(entries));
  if (book.root.local !== 'workbook') throw invalid('Only a workbook can be recalculated.', 'Leave out `recalculate`.');
  // What was read from another workbook cannot be read again.
  for (const { tab, formula } of formulasOf(book))
    if (!/\[\d+\]/.test(formula.text)) book.sheet(tab).forgetResult(formula);
  calculate(book);
  if (formulasOf(book).some(({ formula }) => formula.isStale)) {
    copyResults(book, new Book(new Package(readZip(await convert(writeZip(book.parts.entries()))))));
    forgetStaleResults(book);
    calculate(book);
  }
  return { entries: book.parts.entries(), notes: problemsOf(book) };
}
