// Rows and columns of the tables in documents and slides. Merged cells grow and shrink with them.
import type { Value } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import { setLines } from './blocks.ts';
import type { Context } from './context.ts';
import { attributeOf, closest, ensureAfter, move, qualified, settingOf } from './elements.ts';
import {
  cellAt,
  cellsOf,
  isCovered,
  isOnSlide,
  isUnderMerge,
  placedCells,
  rowsOf,
  spanOf,
  textBodyOf,
} from './grid.ts';
import { blankLike, recordAdded } from './paragraph.ts';

const tableOf = (element: Element): Element => closest(element, 'tbl') as Element;

function blankCell(cell: Element, keepsSpan: boolean): string {
  const properties = cell.child('tcPr')?.copy();
  const dropped = [
    'vMerge',
    'cellIns',
    'cellDel',
    'cellMerge',
    'tcPrChange',
    ...(keepsSpan ? [] : ['gridSpan', 'hMerge']),
  ];
  for (const each of properties?.children(...dropped) ?? []) each.remove();
  const body = textBodyOf(cell);
  const model = body.all('p')[0];
  const paragraph = model ? blankLike(model) : `<${cell.prefix}p/>`;
  const attributes = cell.attributes.replace(keepsSpan ? /\s(rowSpan|vMerge)="\w*"/g : /\s\w+(Span|Merge)="\w*"/g, '');
  const own = properties?.outer ?? '';
  const inner =
    body === cell ? own + paragraph : `<${body.name}><${body.prefix}bodyPr/>${paragraph}</${body.name}>${own}`;
  return `<${cell.name}${attributes}>${inner}</${cell.name}>`;
}

function blankRow(row: Element): string {
  const properties = row.child('trPr')?.copy();
  for (const each of properties?.children('tblHeader', 'cnfStyle', 'ins', 'del', 'trPrChange') ?? []) each.remove();
  const height = row.get('h') ? ` h="${Number(row.get('h'))}"` : '';
  const cells = cellsOf(row).map((cell) => blankCell(cell, true));
  return `<${row.name}${height}>${properties?.inner ? properties.outer : ''}${cells.join('')}</${row.name}>`;
}

export function fillRow(context: Context, row: Element, values: Value[]): void {
  const cells = cellsOf(row);
  if (values.length > cells.length)
    throw invalid(`A row has ${values.length} values, but the table has ${cells.length} columns.`);
  for (const [index, cell] of cells.entries()) setLines(context, cell, String(values[index] ?? ''));
}

/** On a slide, the cell at the top of a merge counts its rows. */
function changeRowSpan(rows: Element[], index: number, column: number, change: number): void {
  const top = rows.slice(0, index).findLast((row) => !isUnderMerge(cellAt(row, column)));
  const cell = cellAt(top, column);
  if (cell?.get('rowSpan')) cell.set('rowSpan', Number(cell.get('rowSpan')) + change);
}

/** A slide's frame is as large as its table. */
function fitFrame(table: Element): void {
  const height = rowsOf(table).reduce((sum, row) => sum + Number(row.get('h') ?? 0), 0);
  if (height) closest(table, 'graphicFrame')?.child('xfrm')?.child('ext')?.set('cy', height);
}

/** Adds rows like `model`, above or below it. */
export function addRows(context: Context, model: Element, side: 'above' | 'below', values: Value[][]): void {
  const table = tableOf(model);
  const rows = rowsOf(table);
  const index = rows.indexOf(model) + (side === 'below' ? 1 : 0);
  const [blank, before] = [blankRow(model), side === 'below' ? model.next : model];
  for (const each of values) {
    const row = (model.parent as Element).insert(blank, before);
    for (const { cell, from } of placedCells(row)) {
      if (!isUnderMerge(cellAt(rows[index], from))) continue;
      changeRowSpan(rows, index, from, 1);
      if (isOnSlide(cell)) cell.set('vMerge', 1);
      else ensureAfter(ensureAfter(cell, 'tcPr'), 'vMerge', ['cnfStyle', 'tcW', 'gridSpan', 'hMerge']);
    }
    fillRow(context, row, each);
    recordAdded(context, row, model);
  }
  fitFrame(table);
}

/** Gives the text of a merged cell to the cell that takes over from it. */
function handOver(cell: Element, heir: Element): void {
  const [from, to] = [textBodyOf(cell), textBodyOf(heir)];
  for (const paragraph of to.children('p')) paragraph.remove();
  move(from.children('p', 'tbl', 'sdt'), to);
}

export function removeRow(context: Context, row: Element): void {
  const table = tableOf(row);
  const rows = rowsOf(table);
  const index = rows.indexOf(row);
  for (const { cell, from } of placedCells(row)) {
    const below = cellAt(rows[index + 1], from);
    if (isUnderMerge(cell)) changeRowSpan(rows, index, from, -1);
    else if (below && isUnderMerge(below)) {
      handOver(cell, below);
      below.child('tcPr')?.child('vMerge')?.set(qualified(below, 'val'), 'restart');
      below.set('vMerge', undefined);
      if (cell.get('rowSpan')) below.set('rowSpan', Number(cell.get('rowSpan')) - 1);
    }
  }
  context.discard(row);
  fitFrame(table);
}

function setSpan(cell: Element, span: number): void {
  if (isOnSlide(cell)) cell.set('gridSpan', span > 1 ? span : undefined);
  else if (span === 1) cell.child('tcPr')?.child('gridSpan')?.remove();
  else cell.need('tcPr').need('gridSpan').set(qualified(cell, 'val'), span);
}

/** Changes the columns, and then shares the table's old width out among them. */
function changeColumns(context: Context, table: Element, change: (columns: Element[]) => void): void {
  if (context.tracker?.records(table))
    throw invalid('Word cannot track a change to the columns of a table.', 'Turn track_changes off for this edit.');
  const columns = (): Element[] => table.need('tblGrid').children('gridCol');
  const name = isOnSlide(table) ? 'w' : qualified(table, 'w');
  const widths = (): number[] => columns().map((column) => Number(column.get(name)) || 0);
  const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
  const total = sum(widths());
  change(columns());
  const scale = total / sum(widths());
  if (!scale) return;
  for (const column of columns()) column.set(name, Math.round(Number(column.get(name)) * scale) || 0);
  const shares = widths();
  for (const { cell, from, to } of rowsOf(table).flatMap(placedCells)) {
    const preferred = cell.child('tcPr')?.child('tcW');
    if (!preferred || attributeOf(preferred, 'type') === 'auto') continue;
    preferred.set(name, sum(shares.slice(from, to)));
    preferred.set(qualified(table, 'type'), 'dxa');
  }
}

/** A row that starts or ends short of the grid counts the columns that it leaves out. */
function changeGap(row: Element, column: number, change: number): void {
  const name = column < (placedCells(row)[0]?.from ?? 0) ? 'gridBefore' : 'gridAfter';
  const properties = row.child('trPr');
  properties?.child(name)?.set(qualified(row, 'val'), Number(settingOf(properties, name)) + change);
}

/** The cell whose merge reaches across the left edge of a column. */
const spanningInto = (row: Element, column: number): Element | undefined =>
  placedCells(row).find(({ cell, from }) => from < column && column < from + spanOf(cell))?.cell;

/** Adds a column before the grid column `column`, which may be one past the last. */
export function insertColumn(context: Context, table: Element, column: number, values: Value[]): void {
  const rows = rowsOf(table);
  if (values.length > rows.length)
    throw invalid(`A column has ${values.length} values, but the table has ${rows.length} rows.`);
  changeColumns(context, table, (columns) => {
    const like = columns[column] ?? columns.at(-1);
    if (like) like.after(`<${like.name}${like.attributes}/>`);
    for (const [index, row] of rows.entries()) {
      const text = String(values[index] ?? '');
      const [wide, next] = [spanningInto(row, column), cellAt(row, column)];
      const model = next ?? cellAt(row, column - 1);
      if (text && (wide || !model))
        throw invalid(`Row ${index + 1} has no cell of its own in the new column.`, 'Give null for that row.');
      if (wide) setSpan(wide, spanOf(wide) + 1);
      if (!model) changeGap(row, column, 1);
      if (!model || (wide && !isOnSlide(row))) continue;
      const cell = (model.parent as Element).insert(blankCell(model, false), next ?? model.next);
      if (wide) cell.attributes = model.attributes;
      else setLines(context, cell, text);
    }
  });
}

export function removeColumn(context: Context, table: Element, column: number): void {
  changeColumns(context, table, (columns) => {
    if (columns.length < 2) throw invalid('That is the only column.', 'Remove the table instead.');
    columns[column]?.remove();
    for (const row of rowsOf(table)) {
      const cell = cellAt(row, column);
      const wide = spanningInto(row, column) ?? (cell && spanOf(cell) > 1 ? cell : undefined);
      if (wide) setSpan(wide, spanOf(wide) - 1);
      if (!cell) changeGap(row, column, -1);
      else if (!wide) context.discard(cellsOf(row).length > 1 ? cell : row);
      else if (isOnSlide(row)) context.discard(cell === wide ? (cell.next as Element) : cell);
    }
  });
}

export const describeCell = (cell: Element) => ({
  columns: spanOf(cell) > 1 && !isCovered(cell) && spanOf(cell),
  merged: isCovered(cell),
});
