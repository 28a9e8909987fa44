import { invalid, unsupported } from '../core/errors.ts';
import { significant } from '../excel/calc/values.ts';
import { Book, styleOf } from '../excel/model/book.ts';
import { cellName, EVERYTHING } from '../excel/model/references.ts';
import { nameOf, tabNamed } from '../excel/model/tabs.ts';
import { completeResults } from '../excel/reading.ts';
import { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Entry } from '../package/zip.ts';

/** Without it, Excel reads UTF-8 in the system's code page. */
const BOM = '\ufeff';
/** A spreadsheet would run these as formulas. A phone number or a lone dash can do no harm. */
const RUNS_AS_FORMULA = /^\s*(?:[=@]|[-+](?![-+\d\s().,%]*$))/;

/** A number keeps all its digits, and the zeros that its format adds. */
function numberText(number: number, numberFormat: string): string {
  const value = significant(number);
  const [, zeros, decimals = ''] = /^(0+)(?:\.(0+))?$/.exec(numberFormat) ?? [];
  const padded =
    zeros &&
    value.toLocaleString('en', {
      useGrouping: false,
      minimumIntegerDigits: Math.min(21, zeros.length),
      minimumFractionDigits: Math.min(20, decimals.length),
    });
  return padded && Number(padded) === value ? padded : String(value);
}

function onlySheet(book: Book): Element {
  const [tab, another] = book.worksheets.filter((each) => book.sheet(each).lastRow > 0);
  if (another)
    throw invalid('A CSV file holds one sheet.', `Give \`sheet\`: one of ${book.worksheets.map(nameOf).join(', ')}.`);
  return tab ?? (book.tabs[0] as Element);
}

export function csvOf(entries: Entry[], delimiter: string, name?: string): { bytes: Buffer; notes: string[] } {
  const book = new Book(new Package(entries));
  if (book.root.local !== 'workbook')
    throw unsupported('Only a workbook can become a CSV file.', 'Choose another name.');
  const tab = name ? tabNamed(book.parts, name.replace(/^\//, '')) : onlySheet(book);
  const sheet = book.sheet(tab);
  completeResults(book, tab);
  for (const { isStale, row, column, problem } of sheet.formulas.values())
    if (isStale)
      throw invalid(`${cellName(row, column)} has no result: ${problem}.`, 'Use office_create with `recalculate`.');

  const rows = Array.from({ length: sheet.lastRow }, (): string[] => []);
  const guarded: string[] = [];
  let width = 0;
  for (const [row, column, cell] of sheet.cells(EVERYTHING)) {
    const value = book.valueOf(cell);
    if (value === null) continue;
    let text = typeof value === 'boolean' ? String(value).toUpperCase() : String(value);
    if (typeof value === 'number')
      text = book.dateIn(cell, value)?.replace('T', ' ') ?? numberText(value, book.styles.numberFormat(styleOf(cell)));
    else if (RUNS_AS_FORMULA.test(text)) {
      text = `'${text}`;
      guarded.push(cellName(row, column));
    }
    (rows[row - 1] as string[])[column - 1] = /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    width = Math.max(width, column);
  }
  if (rows.length * width > 2 ** 28) throw invalid(`${nameOf(tab)} spans too many cells for a CSV file.`);
  const lines = rows.map(
    (fields) => `${fields.join(delimiter)}${delimiter.repeat(Math.max(0, width - (fields.length || 1)))}\r\n`,
  );
  const notes =
    guarded.length > 0
      ? [`A ' now starts each text that would run as a formula: ${guarded.length}, from ${guarded[0]}.`]
      : [];
  return { bytes: Buffer.from(BOM + lines.join('')), notes };
}
