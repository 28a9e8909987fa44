import type { Element } from '../package/xml.ts';

/** The `<col>` of a worksheet that holds a column's width and style. One may stand for many columns. */
export const columnSettings = (sheet: Element, column: number): Element | undefined =>
  sheet
    .child('cols')
    ?.children()
    .find((each) => Number(each.get('min')) <= column && column <= Number(each.get('max')));

/** As typing does in Excel: a number that does not fit shows as ###. A width that someone chose is kept. */
export function widenColumn(sheet: Element, column: number, width: number): void {
  const old = columnSettings(sheet, column);
  const present = Number(old?.get('width') ?? sheet.child('sheetFormatPr')?.get('defaultColWidth'));
  if (present >= width || /1|true/.test(`${old?.get('customWidth')} ${old?.get('hidden')}`)) return;
  (old ? splitOff(old, column) : addColumn(sheet, column)).set('width', width);
}

function addColumn(sheet: Element, column: number): Element {
  const list = sheet.ensure('cols', ['sheetData']);
  const next = list.children().find((each) => Number(each.get('min')) > column);
  return list.insert(`<${list.prefix}col min="${column}" max="${column}"/>`, next);
}

/** Gives `column` settings of its own, and leaves those of its neighbours as they were. */
function splitOff(range: Element, column: number): Element {
  const copy = (min: number, max: number) => {
    const part = range.after(range.outer);
    part.set('min', min);
    part.set('max', max);
    return part;
  };
  const min = Number(range.get('min'));
  const max = Number(range.get('max'));
  if (column < max) copy(column + 1, max);
  const own = copy(column, column);
  if (column > min) copy(min, column - 1);
  range.remove();
  return own;
}
