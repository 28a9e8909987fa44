import type { Item } from '../core/editor.ts';
import { type Element, isOn } from '../package/xml.ts';
import { calculate } from './calc/calculate.ts';
import { commentsOf } from './comments.ts';
import { displayedFormula } from './formula/stored.ts';
import { type Book, styleOf } from './model/book.ts';
import { columnSettings } from './model/columns.ts';
import { type Area, areaName, areaOf, cellName, covers, overlap, rangeName } from './model/references.ts';
import { nameOf } from './model/tabs.ts';

/** A format that says something of the number, or hides it: a percentage, a unit, a currency or leading zeros. */
const MEANINGFUL = /[%\p{Sc}]|"[^"]*\p{L}|\\\p{L}|^00|^$|,$/u;

/** The part of a number format that applies to positive numbers, without its padding. */
const plainFormat = (code: string): string => (code.split(';')[0] ?? '').replace(/[_*].|\[\$-\w+\]/g, '').trim();

/** Calculates, in this working copy only, if the sheet has formulas that were saved without their results. */
export function completeResults(book: Book, tab: Element): void {
  for (const { isStale, problem } of book.sheet(tab).formulas.values()) if (isStale && !problem) return calculate(book);
}

/** What belongs to a cell but is stored apart from it, by cell name. A range's goes with its first cell. */
function annotationsOf(book: Book, tab: Element, area: Area): Map<string, Record<string, unknown>> {
  const sheet = book.sheet(tab);
  const annotations = new Map<string, Record<string, unknown>>();
  function annotate(range: Area | undefined, details: Record<string, unknown>): void {
    const shown = range && overlap(range, area);
    const name = shown && cellName(shown.top, shown.left);
    if (name) annotations.set(name, { ...annotations.get(name), ...details });
  }
  for (const merge of sheet.merges) annotate(merge, { merged: areaName(merge) });
  const part = book.partOf(tab);
  for (const link of sheet.root.child('hyperlinks')?.children() ?? []) {
    const id = link.get('\\w+:id');
    const address = id && book.parts.link(part, id)?.element.get('Target');
    const location = link.get('location');
    annotate(areaOf(link.get('ref') ?? ''), {
      link: (address ?? '') + (location ? `#${location}` : ''),
    });
  }
  for (const [name, comments] of commentsOf(book, tab)) annotate(areaOf(name), { comments });
  return annotations;
}

export function* readCells(book: Book, tab: Element, area: Area): Iterable<Item> {
  const sheet = book.sheet(tab);
  completeResults(book, tab);
  const annotations = annotationsOf(book, tab, area);
  const isSheetHidden = (tab.get('state') ?? 'visible') !== 'visible';
  const hiddenColumns: boolean[] = [];
  const prefix = `/${nameOf(tab)}/`;
  const { arrays } = sheet;
  for (const [row, column, cell] of sheet.cells(area)) {
    const name = cellName(row, column);
    const value = book.valueOf(cell);
    const formula = sheet.formulas.get(name);
    const source = formula ?? arrays.find(({ spill }) => spill && covers(spill, row, column));
    if (value === null && !source) continue;
    const item: Item = { node: prefix + name, value };
    if (formula) item.formula = displayedFormula(formula.text || 'TABLE()');
    if (source?.spill && (!source.isDynamic || arrays.includes(source)))
      item[source.isDynamic ? 'spill' : 'array'] = rangeName(source.spill);
    if (source?.isStale) Object.assign(item, { stale: true, reason: source.problem });
    const date = book.dateIn(cell, value);
    const format = typeof value === 'number' && !date && plainFormat(book.styles.numberFormat(styleOf(cell)));
    if (date) item.date = date;
    if (format !== false && MEANINGFUL.test(format))
      item.numberFormat = book.styles.numberFormat(styleOf(cell)).replace(/[_*]./g, '');
    if (cell.get('t') === 'e' && !formula) item.error = true;
    if (cell.get('vm')) item.richValue = 'a picture, linked data or an error of newer Excel';
    if (
      book.styles.isStruck(styleOf(cell)) ||
      /<(\w+:)?strike( val="(1|true)")?\s*\/>/.test(book.stringIn(cell)?.inner ?? '')
    )
      item.strikethrough = true;
    hiddenColumns[column] ??= isOn(columnSettings(sheet.root, column)?.get('hidden'));
    if (isSheetHidden || hiddenColumns[column] || sheet.isRowHidden(row)) item.hidden = true;
    yield Object.assign(item, annotations.get(name));
    annotations.delete(name);
  }
  for (const [name, details] of annotations)
    if (details.link || details.comments) yield { node: prefix + name, value: null, ...details };
}
