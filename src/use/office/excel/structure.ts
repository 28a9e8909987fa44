// Inserts and deletes rows and columns, and moves all that refers to the cells behind them.
import { attempt } from '../../../runtime/base/errors.ts';
import { invalid } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import { moveComments } from './comments.ts';
import { moveAnchors } from './drawings.ts';
import { needsArray } from './formula/arrays.ts';
import { parseFormula } from './formula/syntax.ts';
import type { Book } from './model/book.ts';
import { moveColumnSettings } from './model/columns.ts';
import {
  type Area,
  areaName,
  areaOf,
  cellArea,
  cellName,
  EVERYTHING,
  enclosing,
  heightOf,
  rangeName,
  shifted,
  widthOf,
} from './model/references.ts';
import type { Formula } from './model/sheet.ts';
import {
  isDeleted,
  movedArea,
  movedFormula,
  movedIndex,
  movedRange,
  movedSpan,
  type Shift,
  SIDES,
} from './model/shift.ts';
import { forgetStaleResults } from './model/stale.ts';
import { nameOf, pivotSources, rewriteFormulas } from './model/tabs.ts';
import { checkTable, dropDeletedParts, removeTable, withoutDeletedColumns } from './tables.ts';

/** Rules, which new cells take from the row above or the column to their left. */
const RULES = ['conditionalFormatting', 'dataValidation'];
/** Lists that may not be empty. */
const LISTS =
  /^(mergeCells|dataValidations|hyperlinks|conditionalFormattings|protectedRanges|ignoredErrors|sortState|sparklines|sparklineGroups|(row|col)Breaks|cellWatches|ext|extLst)$/;
const KNOWS_POSITION = /\b(ROW|COLUMN|FORMULATEXT)\(/i;

const areasIn = (list = ''): Area[] => list.split(/\s+/).flatMap((range) => areaOf(range) ?? []);
const rangesOf = (element: Element): string | undefined => element.get('sqref') ?? element.child('sqref')?.text;

function isCut(area: Area, shift: Shift): boolean {
  const moved = movedArea(area, shift);
  return !!moved && heightOf(moved) * widthOf(moved) !== heightOf(area) * widthOf(area);
}

function check(book: Book, tab: Element, shift: Shift): void {
  const sheet = book.sheet(tab);
  for (const table of book.tables(tab)) checkTable(table, shift);
  for (const { spill, isDynamic } of sheet.arrays)
    if (spill && !isDynamic && isCut(spill, shift))
      throw invalid(`That would cut the array formula in ${areaName(spill)}.`);
  for (const part of book.partsOf(tab, 'pivotTable'))
    for (const area of areasIn(book.parts.xml(part).child('location')?.get('ref')))
      if (isCut(area, shift) || !movedArea(area, shift))
        throw invalid(`That would cut the pivot table in ${areaName(area)}.`);
  const [start, end] = SIDES[shift.axis];
  const edge = { ...EVERYTHING, [start]: Math.max(shift.at, EVERYTHING[end] - shift.count + 1) };
  for (const [, , cell] of shift.count > 0 ? sheet.cells(edge) : [])
    if (cell.inner) throw invalid(`That would push ${cell.get('r')} off the sheet.`);
}

function removeWithEmptyLists(element: Element): void {
  const { parent } = element;
  element.remove();
  if (!parent) return;
  const left = parent.children().length;
  if (parent.local === 'sparklineGroup' || (left === 0 && LISTS.test(parent.local))) removeWithEmptyLists(parent);
  else if (parent.get('count')) parent.set('count', left);
}

/** A rule's formula is written for its first cell, which may be deleted or may no longer come first. */
function movedRule(areas: Area[], shift: Shift, move: (formula: string) => string, formula: string): string {
  const [start] = SIDES[shift.axis];
  const left = areas.filter((area) => movedArea(area, shift));
  if (shift.count > 0 || left.length === 0) return move(formula);
  const survivors = left.map((area) =>
    isDeleted(area[start], shift) ? { ...area, [start]: shift.at - shift.count } : area,
  );
  const from = areas.reduce(enclosing);
  const to = survivors.reduce(enclosing);
  return move(shifted(formula, to.top - from.top, to.left - from.left));
}

/** Tells whether a formula takes from a range the cell in its own row or column, which may soon be another. */
function intersectionTest(book: Book, tab: Element): (formula: Formula) => boolean {
  const byShape = new Map<string, boolean>();
  return ({ text, spill, row, column }) => {
    if (spill || /\[\d+\]/.test(text)) return false;
    const shape = text.replace(/\d+(?![\w(!])/g, '1');
    if (!byShape.has(shape))
      byShape.set(shape, !!attempt(() => needsArray(parseFormula(text), book, { tab, row, column })));
    return !!byShape.get(shape);
  };
}

/** Drops the results that depend on where cells are. It comes first, so that those which depend on them go too. */
function forgetPositionalResults(book: Book, tab: Element, shift: Shift): void {
  for (const home of book.worksheets) {
    const sheet = book.sheet(home);
    const intersects = intersectionTest(book, home);
    const knowsPosition = ({ text }: Formula) =>
      KNOWS_POSITION.test(text) && (home === tab || movedFormula(text, nameOf(home), shift) !== text);
    for (const formula of sheet.formulas.values())
      if (intersects(formula) || knowsPosition(formula)) sheet.forgetResult(formula);
  }
}

function moveFormulas(book: Book, tab: Element, shift: Shift): void {
  const inTables = withoutDeletedColumns(book.tables(tab), shift);
  const mover = (home?: Element) => (formula: string) => inTables(movedFormula(formula, home && nameOf(home), shift));
  const homes = new Map<string, Element>(book.tables().map((table) => [table.part, table.tab]));
  for (const home of book.worksheets) {
    homes.set(book.partOf(home), home);
    const sheet = book.sheet(home);
    const move = mover(home);
    sheet.rewriteFormulas(
      (formula) => home === tab && formula[shift.axis] >= shift.at,
      (formula) => {
        const text = move(formula.text);
        if (text !== formula.text && text.includes('#REF!')) sheet.forgetResult(formula);
        return text;
      },
    );
  }
  rewriteFormulas(book.parts, undefined, (formula, element, part) => {
    const move = mover(homes.get(part));
    // A name without `$` counts from the cell that uses it.
    if (element.local === 'definedName' && !formula.includes('$')) return inTables(formula);
    let owner: Element | undefined = element;
    while (owner && !RULES.includes(owner.local)) owner = owner.parent;
    const body =
      element.local === 'calculatedColumnFormula' && book.tables(tab).find((table) => table.part === part)?.body;
    if (body && shift.axis === 'row' && shift.count > 0 && shift.at === body.top)
      return shifted(move(formula), -shift.count, 0);
    const areas = body ? [body] : owner && homes.get(part) === tab ? areasIn(rangesOf(owner)) : [];
    return movedRule(areas, shift, move, formula);
  });
}

function moveFilterColumns(filter: Element, shift: Shift): void {
  const left = areaOf(filter.get('ref') ?? '')?.left ?? 1;
  for (const column of filter.children('filterColumn')) {
    const index = left + Number(column.get('colId'));
    if (isDeleted(index, shift)) column.remove();
    else column.set('colId', movedIndex(index, shift) - movedIndex(left, shift));
  }
}

function moveRanges(element: Element, shift: Shift): void {
  const [, end] = SIDES[shift.axis];
  const attribute = element.get('ref') ? 'ref' : 'sqref';
  const old = element.get('ref') ?? rangesOf(element);
  if (!old) return;
  const ranges = old
    .trim()
    .split(/\s+/)
    .flatMap((range) => {
      const area = areaOf(range);
      const grows =
        area && RULES.includes(element.local) && shift.count > 0 && area[end] === shift.at - 1 && shift.at > 2;
      return grows
        ? rangeName({ ...area, [end]: Math.min(EVERYTHING[end], area[end] + shift.count) })
        : (movedRange(range, shift) ?? []);
    });
  const list = ranges.join(' ').replace(/\b([A-Z]+\d+):\1\b/g, '$1');
  if (ranges.join(' ') === old) return;
  const isUnmerged = element.local === 'mergeCell' && !list.includes(':');
  if (element.local === 'dimension' && ranges.length === 0) element.set('ref', 'A1');
  else if (ranges.length === 0 || isUnmerged) removeWithEmptyLists(element);
  else if (element.get(attribute)) element.set(attribute, list);
  else element.need('sqref').text = list;
}

/** The rows and columns that stay in view, and where pages break. */
function moveView(element: Element, shift: Shift): void {
  const movedCount = (count: number) => (count < shift.at ? count : Math.max(shift.at - 1, count + shift.count));
  const split = shift.axis === 'row' ? 'ySplit' : 'xSplit';
  if (element.local === 'brk' && element.parent?.local.startsWith(shift.axis.slice(0, 3)))
    element.set('id', Math.max(1, movedCount(Number(element.get('id')))));
  if (element.local !== 'pane' || !element.get('state')?.startsWith('frozen') || !element.get(split)) return;
  element.set(split, movedCount(Number(element.get(split))) || undefined);
  const top = Number(element.get('ySplit') ?? 0) + 1;
  const left = Number(element.get('xSplit') ?? 0) + 1;
  if (!element.get(split)) {
    for (const selection of element.parent?.children('selection') ?? []) selection.remove();
    element.set('activePane', top > 1 ? 'bottomLeft' : 'topRight');
  }
  if (top === 1 && left === 1) element.remove();
  else element.set('topLeftCell', cellName(top, left));
}

function moveMarkup(element: Element, shift: Shift): void {
  if (element.local === 'sheetData' || element.local === 'selection') return;
  if (element.local === 'autoFilter' && shift.axis === 'column') moveFilterColumns(element, shift);
  moveView(element, shift);
  moveRanges(element, shift);
  for (const child of element.parent ? element.children() : []) moveMarkup(child, shift);
}

/** VLOOKUP and HLOOKUP name a column or row by its number, which stays as it is, in Excel too. */
function countingLookups(book: Book, { axis }: Shift): string[] {
  const name = axis === 'column' ? 'VLOOKUP' : 'HLOOKUP';
  for (const [tab, sheet] of book.loaded)
    for (const { isStale, text, row, column } of sheet.formulas.values())
      if (isStale && text.includes(`${name}(`))
        return [
          `${name} counts ${axis}s, and may now read another one. Check /${nameOf(tab)}/${cellName(row, column)} (its address before the change) and its like.`,
        ];
  return [];
}

/** `change.count` is negative for a deletion. Gives notes for the caller. */
export function shiftCells(book: Book, tab: Element, change: Omit<Shift, 'sheet'>): string[] {
  const { parts } = book;
  const shift = { ...change, sheet: nameOf(tab) };
  const sheet = book.sheet(tab);
  check(book, tab, shift);
  for (const formula of sheet.arrays) {
    if (!formula.spill || !isCut(formula.spill, shift)) continue;
    sheet.forgetResult(formula);
    sheet.resizeSpill(formula, cellArea(formula.row, formula.column));
  }
  const [, end] = SIDES[shift.axis];
  forgetPositionalResults(book, tab, shift);
  forgetStaleResults(book, shift);
  const notes = countingLookups(book, shift);
  moveFormulas(book, tab, shift);

  for (const table of book.tables(tab)) {
    const { area, body } = table;
    const moved = movedArea(area, shift);
    if (!moved) removeTable(book, table);
    else if (area[end] >= shift.at) {
      dropDeletedParts(table, shift);
      moveMarkup(table.root, shift);
      if (body.bottom < area.bottom) table.resize(moved);
    }
  }
  for (const part of book.partsOf(tab, 'pivotTable')) moveRanges(parts.xml(part).need('location'), shift);
  for (const source of pivotSources(parts, shift.sheet))
    if (source.get('ref')) source.set('ref', movedRange(source.get('ref') ?? '', shift) ?? source.get('ref'));
  sheet.moveCells(shift);
  if (shift.axis === 'column') moveColumnSettings(sheet.root, shift);
  moveMarkup(sheet.root, shift);
  moveComments(book, tab, shift);
  for (const root of [sheet.root, ...book.partsOf(tab, 'drawing').map((part) => parts.xml(part))])
    moveAnchors(root, shift);
  for (const addition of book.additions)
    if (addition.tab === tab && addition.axis === shift.axis)
      addition.after = movedSpan(1, addition.after, shift)?.[1] ?? 0;
  book.dropCalculationOrder();
  book.reload();
  return notes;
}
