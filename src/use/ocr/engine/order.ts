import { type Box, boxAroundAll, median } from './geometry.ts';
import { findInsets, isFilled, isWide } from './prose.ts';

/** In line heights: the blank that ends a set of columns, and the one that sets off a page's header or footer. */
const SECTION_GAP = 2;
const MARGIN_GAP = 0.4;

type Axis = (box: Box) => [start: number, end: number];
const across: Axis = ({ x, width }) => [x, x + width];
/** Only the middle of a line, since the outlines of close lines overlap. */
const down: Axis = ({ y, height }) => [y + height * 0.3, y + height * 0.7];

/** Rows of boxes in the order that one reads them: a column of prose to its end, but a table or form row by row. */
export function readingOrder<T extends Box>(boxes: T[]): T[][] {
  const insets = findInsets(boxes);
  const setAside = new Set(insets.flatMap(({ lines }) => lines));
  const bands = split(
    boxes.filter((box) => !setAside.has(box)),
    down,
  );
  const isApart = (above: T[] = [], below: T[] = []) => blankBetween(above, below) > MARGIN_GAP;
  const header = isApart(bands[0], bands[1]) ? bands.splice(0, 1) : [];
  const footer = isApart(bands.at(-2), bands.at(-1)) ? bands.splice(-1) : [];
  const rows = [header, bands, footer].flatMap((part) => cut(part.flat()));
  for (const { lines, around } of insets.toReversed())
    rows.splice(1 + rows.findLastIndex((row) => row.some((box) => around.has(box))), 0, ...cut(lines));
  return rows;
}

/** A recursive XY cut, which cuts down the page only between columns of prose. */
function cut<T extends Box>(boxes: T[]): T[][] {
  const bands = split(boxes, down);
  const rows: T[][] = [];
  while (bands.length > 0) {
    const count = bandsSharingGutter(bands);
    const columns = split(bands.slice(0, count).flat(), across);
    if (count > 0 && areProse(columns) && !isTitle(bands[0] ?? [], columns) && !startsEarly(bands, count)) {
      bands.splice(0, count);
      rows.push(...columns.flatMap(cut));
    } else rows.push(...rowsOf(bands.shift() ?? []));
  }
  return rows;
}

/** In line heights. */
function blankBetween(above: Box[], below: Box[]): number {
  const blank = Math.min(...below.map(({ y }) => y)) - Math.max(...above.map(({ y, height }) => y + height));
  return blank / median(above.map(({ height }) => height));
}

/** The groups that blank space separates along an axis. */
function split<T extends Box>(boxes: T[], axis: Axis): T[][] {
  const groups: T[][] = [];
  let reach = -Infinity;
  for (const box of boxes.toSorted((a, b) => axis(a)[0] - axis(b)[0])) {
    const [start, end] = axis(box);
    if (start > reach) groups.push([]);
    groups.at(-1)?.push(box);
    reach = Math.max(reach, end);
  }
  return groups;
}

/** How many of the first bands stand in the same columns. */
function bandsSharingGutter(bands: Box[][]): number {
  let columns: Box[] = [];
  let count = 0;
  for (const [index, band] of bands.entries()) {
    if (index > 0 && blankBetween(bands[index - 1] ?? [], band) > SECTION_GAP) break;
    columns = split([...columns, ...band], across).map(boxAroundAll);
    if (columns.length > 1) count = index + 1;
    else if (count > 0) break;
  }
  // A short heading under the columns belongs to what follows it.
  const [before, last, next] = bands.slice(Math.max(0, count - 2));
  if (count < 2 || !before || last?.length !== 1 || !next) return count;
  return blankBetween(before, last) > blankBetween(last, next) + MARGIN_GAP / 2 ? count - 1 : count;
}

/** Wrapped text has long lines that fill their column; the cells of a table do not. */
function areProse(columns: Box[][]): boolean {
  const longest = Math.max(...columns.map(({ length }) => length));
  const filled = columns.filter((column) => isWide(column) && isFilled(column)).length;
  // A few words between or beside two columns, such as line numbers or a picture's labels, make no table.
  const isStray = (column: Box[]) => filled > 1 && column.length <= longest / 4;
  return filled > 0 && columns.every((column) => isWide(column) || isStray(column));
}

/** The last lines above the columns can miss the gutter but narrow it, so that the columns seem to end too soon. */
function startsEarly(bands: Box[][], count: number): boolean {
  const first = bands.slice(0, count).findIndex((band) => band.length > 1);
  return first > 0 && first + bandsSharingGutter(bands.slice(first)) > count;
}

/** A centred title can happen to miss the gutter. Unlike a column's first line, it starts far from the column's edge. */
function isTitle([box, ...others]: Box[], columns: Box[][]): boolean {
  if (!box || others.length > 0) return false;
  const edge = median(columns.find((column) => column.includes(box))?.map(({ x }) => x) ?? []);
  return box.x < edge - box.height || box.x > edge + 3 * box.height;
}

/** One tall box can join several lines into a band, so its rows are told apart by their middles. */
function rowsOf<T extends Box>(band: T[]): T[][] {
  const reach = median(band.map(({ height }) => height)) / 4;
  const middle: Axis = ({ y, height }) => [y + height / 2 - reach, y + height / 2 + reach];
  return split(band, middle).map((row) => row.sort((a, b) => a.x - b.x));
}
