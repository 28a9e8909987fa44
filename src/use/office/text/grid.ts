// Where a table's cells lie. Word leaves out the cells that a merge covers sideways, and PowerPoint keeps them.
import type { Element } from '../package/xml.ts';
import { attributeOf, closest, isTrue, settingOf } from './elements.ts';

export const isOnSlide = (element: Element): boolean => closest(element, 'graphicFrame') !== undefined;
export const rowsOf = (table: Element): Element[] => table.all('tr', ['tr']);
export const cellsOf = (row: Element): Element[] => row.all('tc', ['tc']);
export const textBodyOf = (element: Element): Element => element.child('txBody') ?? element;

export const spanOf = (cell: Element): number =>
  Number(cell.get('gridSpan') ?? settingOf(cell.child('tcPr'), 'gridSpan') ?? 1);

function continues(cell: Element | undefined, merge: 'vMerge' | 'hMerge'): boolean {
  const flag = cell?.child('tcPr')?.child(merge);
  return flag ? attributeOf(flag, 'val') !== 'restart' : isTrue(cell?.get(merge));
}
export const isUnderMerge = (cell: Element | undefined): boolean => continues(cell, 'vMerge');
export const isCovered = (cell: Element): boolean => isUnderMerge(cell) || continues(cell, 'hMerge');

/** Each cell of a row with the first grid column that it takes, from 0, and the one after its last. */
export function placedCells(row: Element): { cell: Element; from: number; to: number }[] {
  let to = Number(settingOf(row.child('trPr'), 'gridBefore') ?? 0);
  return cellsOf(row).map((cell) => {
    const from = to;
    to += cell.child('txBody') ? 1 : spanOf(cell);
    return { cell, from, to };
  });
}

export const columnOf = (cell: Element): number =>
  placedCells(closest(cell, 'tr') as Element).find((each) => each.cell === cell)?.from ?? 0;
export const cellAt = (row: Element | undefined, column: number): Element | undefined =>
  row && placedCells(row).find(({ from, to }) => from <= column && column < to)?.cell;
