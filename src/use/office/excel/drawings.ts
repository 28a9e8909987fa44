// The charts and pictures that float over a sheet.
import type { OperationOf } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import { addChart, CHART_SIZE } from '../drawing/chart.ts';
import { addPicture, DRAWINGML, pictureMarkup } from '../drawing/picture.ts';
import { nextId, RELATIONS, SCHEMAS } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { type Book, type Place, styleOf } from './model/book.ts';
import { EVERYTHING, rangeFormula } from './model/references.ts';
import { isDeleted, movedIndex, type Shift } from './model/shift.ts';
import { nameOf } from './model/tabs.ts';

const XDR = `xmlns:xdr="${SCHEMAS}/drawingml/2006/spreadsheetDrawing"`;
/** What follows `<drawing>` and `<legacyDrawing>` in a worksheet. */
export const AFTER_DRAWING = [
  'legacyDrawingHF',
  'drawingHF',
  'picture',
  'oleObjects',
  'controls',
  'AlternateContent',
  'webPublishItems',
  'tableParts',
  'extLst',
];

/** The sheet's drawing part, made if it has none. */
function ensureDrawing(book: Book, tab: Element): string {
  const { root } = book.sheet(tab);
  const link = root.child('drawing');
  if (link) return book.parts.follow(book.partOf(tab), link).part;
  const { id, part } = book.parts.add(
    book.partOf(tab),
    'drawing',
    'xl/drawings/drawing#.xml',
    'drawing',
    `<xdr:wsDr ${XDR}/>`,
  );
  root.insert(
    `<${root.prefix}drawing xmlns:r="${RELATIONS}" r:id="${id}"/>`,
    root.children('legacyDrawing', ...AFTER_DRAWING)[0],
  );
  return part;
}

function anchor(
  root: Element,
  { row, column }: Place,
  size: { width: number; height: number },
  markup: (id: number) => string,
): void {
  const from = `<xdr:from><xdr:col>${column - 1}</xdr:col><xdr:colOff>0</xdr:colOff><xdr:row>${row - 1}</xdr:row><xdr:rowOff>0</xdr:rowOff></xdr:from>`;
  const shape = markup(nextId(root.all('cNvPr'), 'id', 1));
  root.insert(
    `<xdr:oneCellAnchor ${XDR}>${from}<xdr:ext cx="${size.width}" cy="${size.height}"/>${shape}<xdr:clientData/></xdr:oneCellAnchor>`,
  );
}

export function placePicture(book: Book, place: Place, images: Buffer[], operation: OperationOf<'add_picture'>): void {
  const part = ensureDrawing(book, place.tab);
  const picture = addPicture(book.parts, part, images, operation);
  anchor(book.parts.xml(part), place, picture, (id) => pictureMarkup('xdr', id, picture));
}

export function placeChart(book: Book, place: Place, { type, title, data, rows }: OperationOf<'add_chart'>): void {
  if (!data || rows)
    throw invalid(
      'In a workbook, a chart takes its values from cells.',
      'Give `data`, such as /Sheet1/A1:C9, and no `rows`.',
    );
  const { tab, area } = book.locate(data);
  const sheet = book.sheet(tab);
  if (area.right === EVERYTHING.right)
    throw invalid(`${data} is not a block of cells.`, 'Name a range such as /Sheet1/A1:C9.');
  const last = area.bottom === EVERYTHING.bottom ? sheet.lastRow : area.bottom;
  function range(top: number, bottom: number, column: number) {
    const cells = { top, bottom, left: column, right: column };
    const [[, , first] = []] = sheet.cells(cells);
    const numberFormat = first && book.styles.numberFormat(styleOf(first));
    return { formula: rangeFormula(nameOf(tab), cells), values: book.valuesIn(tab, cells), numberFormat };
  }
  const series = Array.from({ length: area.right - area.left }, (_, at) => ({
    name: range(area.top, area.top, area.left + at + 1),
    values: range(area.top + 1, last, area.left + at + 1),
  }));
  const part = ensureDrawing(book, place.tab);
  const { graphic } = addChart(book.parts, part, {
    type,
    title,
    categories: range(area.top + 1, last, area.left),
    series,
  });
  const frame = (id: number) =>
    `<xdr:graphicFrame xmlns:a="${DRAWINGML}"><xdr:nvGraphicFramePr><xdr:cNvPr id="${id}" name="Chart ${id}"/><xdr:cNvGraphicFramePr/></xdr:nvGraphicFramePr>` +
    `<xdr:xfrm><a:off x="0" y="0"/><a:ext cx="0" cy="0"/></xdr:xfrm>${graphic}</xdr:graphicFrame>`;
  anchor(book.parts.xml(part), place, CHART_SIZE, frame);
}

/** Each object moves, stretches or stays, as its `editAs` says. None shrinks to nothing. */
export function moveAnchors(root: Element, shift: Shift): void {
  const tag = shift.axis === 'row' ? 'row' : 'col';
  for (const from of root.all('from', ['sheetData'])) {
    const holder = from.parent as Element;
    const [start, end] = [from, holder.child('to')].map((corner) => corner?.child(tag));
    if (!start || holder.get('editAs') === 'absolute') continue;
    const first = Number(start.text) + 1;
    const last = Number(end?.text) + 1;
    const distance = movedIndex(first, shift) - first;
    const keepsSize =
      holder.get('editAs') === 'oneCell' || (isDeleted(first, shift) && movedIndex(last, shift) === shift.at);
    const newLast = keepsSize ? last + distance : movedIndex(last, shift);
    if (distance) start.text = String(first + distance - 1);
    if (end && newLast !== last) end.text = String(newLast - 1);
  }
}
