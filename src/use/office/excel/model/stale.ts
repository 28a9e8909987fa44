// Drops each stored result that an edit may have made wrong, and keeps the others, so that sheets which do not
// depend on the edit keep their bytes. In doubt, a result is dropped, to be calculated again.
import type { Book } from './book.ts';
import {
  type Area,
  areaOf,
  cellArea,
  EVERYTHING,
  hasRelativeRange,
  mapTokens,
  overlap,
  rangeFormula,
  tokensOf,
} from './references.ts';
import type { Formula, Sheet } from './sheet.ts';
import { type Shift, SIDES } from './shift.ts';
import { nameOf } from './tabs.ts';

const MAX_PASSES = 8;
const EXACT_ROWS = 64;
const UNTRACEABLE = /^(INDIRECT|OFFSET|CELL|_xlfn\.ANCHORARRAY)\($/i;

class Changes {
  readonly #columns = new Map<number, { rows: Set<number>; top: number; bottom: number }>();
  readonly #areas: Area[] = [];

  add(area: Area): void {
    const { top: row, left: column } = area;
    if (area.bottom > row || area.right > column) return void this.#areas.push(area);
    const known = this.#columns.get(column) ?? { rows: new Set(), top: row, bottom: row };
    known.rows.add(row);
    known.top = Math.min(known.top, row);
    known.bottom = Math.max(known.bottom, row);
    this.#columns.set(column, known);
  }

  reach(area: Area): boolean {
    for (const [column, { rows, top, bottom }] of this.#columns) {
      if (column < area.left || column > area.right || top > area.bottom || bottom < area.top) continue;
      if (area.bottom - area.top > EXACT_ROWS) return true;
      for (let row = area.top; row <= area.bottom; row++) if (rows.has(row)) return true;
    }
    return this.#areas.some((each) => overlap(each, area));
  }
}

/** A sheet's name in lower case, and an area on it. `undefined` could be any cell. */
type Source = [string, Area] | undefined;

function sourcesOf(text: string, home: string, names: Map<string, string>, seen: string[] = []): Source[] {
  const sources: Source[] = [];
  for (const { sheet = home, range, word = range } of tokensOf(text)) {
    const area = range && areaOf(range);
    const name = word?.toLowerCase() ?? '';
    const meaning = names.get(name.replace('(', ''));
    if (area) sources.push(sheet.includes(':') ? undefined : [sheet.toLowerCase(), area]);
    else if (UNTRACEABLE.test(name)) sources.push(undefined);
    else if (meaning === undefined || seen.includes(name)) continue;
    else if (hasRelativeRange(meaning) || seen.length > 2) sources.push(undefined);
    else sources.push(...sourcesOf(meaning, home, names, [...seen, name]));
  }
  // A data table has no text, `A1:INDEX(…)` spans cells that it does not name, and `[x]` is of its own table.
  const isOpen =
    !text ||
    (text.includes(':') && mapTokens(text, () => '').includes(':')) ||
    /(^|[-+*/^&(,=<> ])\[\D/.test(text.replace(/\w\[.*?\]\]/g, ''));
  return isOpen ? [undefined] : sources;
}

/** `shift` is about to be made. What it does to a formula's ranges counts as a change. */
export function forgetStaleResults(book: Book, shift?: Shift): void {
  if (shift || [...book.loaded.values()].some(({ changed }) => changed.length > 0)) forgetDoubtfulResults(book, shift);
}

/** Even if no cell has changed, it drops the results whose sources cannot be traced, as those of INDIRECT or `Jan:Dec!A1`. */
export function forgetDoubtfulResults(book: Book, shift?: Shift): void {
  const names = new Map<string, string>();
  const define = (name = '', meaning: string): unknown =>
    names.set(name.toLowerCase(), `${names.get(name.toLowerCase()) ?? ''} ${meaning}`);
  for (const each of book.root.all('definedName')) define(each.get('name'), each.text);
  for (const { name, tab, area } of book.tables()) define(name, rangeFormula(nameOf(tab), area));

  function isReshaped([sheet, area]: [string, Area]): boolean {
    if (sheet !== shift?.sheet.toLowerCase()) return false;
    const [start, end] = SIDES[shift.axis];
    if (shift.count < 0) return area[start] < shift.at - shift.count && area[end] >= shift.at;
    return (area[start] < shift.at || area[end] === EVERYTHING[end]) && area[end] >= shift.at;
  }

  const changes = new Map<string, Changes>();
  const areaFilledBy = ({ row, column, spill }: Formula) => spill ?? cellArea(row, column);
  let current: { sheet: Sheet; formula: Formula; sources: Source[]; changed: Changes }[] = [];
  for (const tab of book.worksheets) {
    const sheet = book.sheet(tab);
    const name = nameOf(tab).toLowerCase();
    const changed = new Changes();
    changes.set(name, changed);
    for (const area of sheet.changed.splice(0)) changed.add(area);
    for (const formula of sheet.formulas.values())
      if (formula.isStale) changed.add(areaFilledBy(formula));
      else current.push({ sheet, formula, changed, sources: sourcesOf(formula.text, name, names) });
  }
  const isUnchanged = (source: Source) => source && !isReshaped(source) && !changes.get(source[0])?.reach(source[1]);
  for (let pass = 1, before = -1; current.length !== before; pass++) {
    before = current.length;
    current = current.filter(({ sheet, formula, sources, changed }) => {
      if (pass <= MAX_PASSES && sources.every(isUnchanged)) return true;
      sheet.forgetResult(formula);
      changed.add(areaFilledBy(formula));
      return false;
    });
  }
}
