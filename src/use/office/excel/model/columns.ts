import type { Element } from '../../package/xml.ts';
import { movedSpan, type Shift } from './shift.ts';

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

export function moveColumnSettings(sheet: Element, shift: Shift): void {
  for (const list of sheet.children('cols')) {
    for (const settings of list.children()) {
      const [min, max] = movedSpan(Number(settings.get('min')), Number(settings.get('max')), shift) ?? [];
      if (!min) settings.remove();
      settings.set('min', min);
      settings.set('max', max);
    }
    if (list.children().length === 0) list.remove();
  }
  for (let column = shift.at; column < shift.at + shift.count; column++) {
    const inherited = columnSettings(sheet, column);
    if (inherited) splitOff(inherited, column).remove();
  }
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
