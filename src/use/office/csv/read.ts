// A CSV file as a new workbook. Only what is surely a number becomes one.
import { parse } from 'csv-parse/sync';
import { decodeText } from '../../../runtime/workspace/edit/encoding.ts';
import { widest } from '../core/blocks.ts';
import { corrupt, tooLarge, unsupported } from '../core/errors.ts';
import { Book } from '../excel/model/book.ts';
import { areaName, cellName, EVERYTHING, letters } from '../excel/model/references.ts';
import { stringMarkup } from '../excel/model/strings.ts';
import { Package } from '../package/package.ts';
import type { Entry } from '../package/zip.ts';
import { numbersIn } from './numbers.ts';

const DELIMITERS = ['\t', ';', ',', '|'];
const MAX_BYTES = 32 * 2 ** 20;
const SAMPLE_CHARACTERS = 2 ** 16;

function optionsFor(text: string, delimiter: string) {
  // Typed by hand, a file may have a space after every delimiter.
  const [, ...later] = (/^.*/.exec(text)?.[0] ?? '').split(delimiter);
  const ltrim = later.length > 0 && later.every((field) => field.startsWith(' '));
  return { delimiter, ltrim, relax_column_count: true, relax_quotes: true, record_delimiter: ['\r\n', '\n', '\r'] };
}

/** The one that cuts most rows into the same number of fields, and whose quotes are in order. */
function guessDelimiter(text: string): string {
  const sample = text.slice(0, SAMPLE_CHARACTERS);
  const scores = DELIMITERS.map((delimiter) => {
    let hasBadQuotes = false;
    const on_skip = ({ code }: { code?: string } = {}) => {
      hasBadQuotes ||= code !== 'CSV_QUOTE_NOT_CLOSED';
      return undefined;
    };
    const options = { ...optionsFor(text, delimiter), relax_quotes: false, skip_records_with_error: true, on_skip };
    const counts = new Map<number, number>();
    for (const { length } of parse(sample, options)) if (length > 1) counts.set(length, (counts.get(length) ?? 0) + 1);
    const agreeing = Math.max(0, ...counts.values());
    return hasBadQuotes ? agreeing / SAMPLE_CHARACTERS : agreeing;
  });
  const best = Math.max(...scores);
  return best > 0 ? (DELIMITERS[scores.indexOf(best)] as string) : ',';
}

function recordsIn(whole: string): { rows: string[][]; delimiter: string } {
  const [hint = '', named] = /^"?sep=(.)"?(?:\r\n?|\n)/i.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  const delimiter = named ?? guessDelimiter(text);
  try {
    return { rows: parse(text, optionsFor(text, delimiter)), delimiter };
  } catch (error) {
    throw corrupt((error as Error).message);
  }
}

/** Fills the one sheet of the workbook `blank`. */
export async function workbookFromCsv(bytes: Buffer, blank: Entry[]): Promise<{ entries: Entry[]; notes: string[] }> {
  const book = new Book(new Package(blank));
  const [tab] = book.root.local === 'workbook' ? book.tabs : [];
  if (!tab) throw unsupported('A CSV file can only become a workbook.', 'End the new name in .xlsx.');
  if (bytes.length > MAX_BYTES) throw tooLarge('the limit for a CSV file is 32 MiB');
  const decoded = await decodeText(bytes);
  if (!decoded) throw unsupported('The file is not text.', 'It may be a workbook under another name.');
  const { rows, delimiter } = recordsIn(decoded.text);
  const width = widest(rows) || 1;
  if (rows.length > EVERYTHING.bottom || width > EVERYTHING.right)
    throw tooLarge(`it has ${rows.length} rows and ${width} columns, which is more than a sheet holds`);

  const { columns, doubtful } = numbersIn(rows, width, delimiter);
  const hasNumbers: boolean[] = [];
  /** By column: the first text with digits that follows a number. */
  const strays = new Map<number, string>();
  const styles = new Map<string, number>();
  function cellMarkup(text: string, row: number, column: number): string {
    const name = cellName(row + 1, column + 1);
    const { value, numberFormat } = columns[column]?.(text) ?? {};
    if (value !== undefined) hasNumbers[column] = true;
    else if (hasNumbers[column] && /\p{Nd}/u.test(text) && !strays.has(column)) strays.set(column, name);
    if (value === undefined) return text && `<c r="${name}" t="inlineStr"><is>${stringMarkup('', text)}</is></c>`;
    if (numberFormat && !styles.has(numberFormat)) styles.set(numberFormat, book.styles.derive(0, { numberFormat }));
    return `<c r="${name}"${numberFormat ? ` s="${styles.get(numberFormat)}"` : ''}><v>${value}</v></c>`;
  }
  const root = book.parts.xml(book.partOf(tab));
  root.need('dimension').set('ref', areaName({ top: 1, left: 1, bottom: rows.length || 1, right: width }));
  root.need('sheetData').inner = rows
    .map(
      (fields, row) =>
        `<row r="${row + 1}">${fields.map((text, column) => cellMarkup(text, row, column)).join('')}</row>`,
    )
    .join('');
  const notes = doubtful.map(
    ({ column, text }) =>
      `Column ${letters(column + 1)} keeps values such as ${text} as text: nothing in the file tells thousands from decimals.`,
  );
  if (strays.size > 0)
    notes.push(`Text among numbers, which sums leave out, starts at ${[...strays.values()].slice(0, 20).join(', ')}.`);
  if (!/^UTF-(8|16..)$/.test(decoded.encoding))
    notes.push(`The file is not UTF-8, and was read as ${decoded.encoding}.`);
  return { entries: book.parts.entries(), notes };
}
