// What an edit does not reach, although its author may expect it to.
import type { ChartData } from '../drawing/chart-data.ts';
import { type Element, isOn } from '../package/xml.ts';
import type { Addition, Book } from './model/book.ts';
import { type Area, areaOf, cellName, EVERYTHING, heightOf, sameName, tokensOf } from './model/references.ts';
import type { Formula } from './model/sheet.ts';
import { SIDES } from './model/shift.ts';
import { nameOf } from './model/tabs.ts';
import { objectsOf } from './objects.ts';

const MAX_NAMED = 5;
const HOLDS_TEXT = /\/(chart|shape|header|footer)\[\d+\]$/;

const nodeOf = (tab: Element, { row, column }: Formula): string => `/${nameOf(tab)}/${cellName(row, column)}`;

function listed(places: string[]): string {
  const more = places.length - MAX_NAMED;
  return places.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** `home` is the sheet that a reference without one means. */
function endsBefore({ tab, axis, after }: Addition, formula: string, home?: string): boolean {
  const [start, end] = SIDES[axis];
  return tokensOf(formula).some(({ sheet = home, range = '' }) => {
    const area = range.includes(':') && sameName(sheet, nameOf(tab)) && areaOf(range);
    // A new column beside a block, such as the table of a lookup, is not a further value of it.
    return area && area[end] === after && area[start] < after && (axis === 'row' || heightOf(area) === 1);
  });
}

/** As in Excel, a range does not take in the rows or columns that are added after its end. Says where that is so. */
export function rangesLeftShort(book: Book): string[] {
  const additions = book.additions.filter(({ after }) => after > 1);
  if (additions.length === 0) return [];
  const isShort = (formula = '') => additions.some((addition) => endsBefore(addition, formula));
  // A running total in the last old row, or a total in a new one, is meant to end there.
  const isBeside = ({ tab, axis, after, count }: Addition, home: Element, formula: Formula) =>
    home === tab && formula[axis] >= after && formula[axis] <= after + count;
  const cells = book.worksheets.flatMap((home) =>
    [...book.sheet(home).formulas.values()]
      .filter((formula) => formula.text.includes(':'))
      .filter((formula) =>
        additions.some((each) => !isBeside(each, home, formula) && endsBefore(each, formula.text, nameOf(home))),
      )
      .map((formula) => `${nodeOf(home, formula)} (=${formula.text})`),
  );
  const names = book.root
    .all('definedName')
    .filter((name) => !isOn(name.get('hidden')) && isShort(name.text))
    .map((name) => `the name ${name.get('name')}`);
  const charts = book.tabs
    .flatMap((tab) => objectsOf(book, tab))
    .filter(({ item }) => (item.series as ChartData['series'] | undefined)?.some(({ range }) => isShort(range)))
    .map(({ item }) => item.node);
  return [cells, [...names, ...charts]]
    .filter((places) => places.length > 0)
    .map((places) => `These end just before the new rows or columns, and leave them out: ${listed(places)}.`);
}

/** A substitution changes only the text of cells. A formula that looks for the old text may now find nothing. */
export function textsLeftUnchanged(book: Book, scope: { tab: Element; area: Area }[], pattern: RegExp): string[] {
  const quotes = (formula: string) =>
    formula.includes('"') &&
    tokensOf(formula).some(({ text }) => text.startsWith('"') && text.replaceAll('""', '"').match(pattern));
  const cells = book.worksheets.flatMap((tab) =>
    [...book.sheet(tab).formulas.values()].filter(({ text }) => quotes(text)).map((formula) => nodeOf(tab, formula)),
  );
  const objects = scope
    .flatMap(({ tab, area }) => (area === EVERYTHING ? objectsOf(book, tab) : []))
    .filter(
      ({ item: { node, value, formulas } }) =>
        (HOLDS_TEXT.test(node) && String(value).match(pattern)) || (formulas as string[] | undefined)?.some(quotes),
    )
    .map(({ item }) => item.node);
  const places = [...cells.map((node) => `the formula of ${node}`), ...objects];
  return places.length > 0 ? [`The text is also in ${listed(places)}, and was not changed there.`] : [];
}
