import { type Box, median } from './geometry.ts';

/** In line heights: how long a line of prose is at least, and the blank that ends a set of columns. */
const PROSE_LENGTH = 7;
const SECTION_GAP = 2;

type Axis = (box: Box) => [start: number, end: number];
const across: Axis = ({ x, width }) => [x, x + width];
/** Only the middle of a line, since the outlines of close lines overlap. */
const down: Axis = ({ y, height }) => [y + height * 0.3, y + height * 0.7];

/** Rows of boxes in the order that one reads them: a column of prose to its end, but a table or form row by row. */
export function readingOrder<T extends Box>(boxes: T[]): T[][] {
  const bands = split(boxes, down);
  const rows: T[][] = [];
  while (bands.length > 0) {
    const count = bandsSharingGutter(bands);
    const columns = split(bands.slice(0, count).flat(), across);
    if (count > 0 && areProse(columns) && !isTitle(bands[0] ?? [], columns)) {
      bands.splice(0, count);
      rows.push(...columns.flatMap(readingOrder));
    } else rows.push(...rowsOf(bands.shift() ?? []));
  }
  return rows;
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
  const taken: Box[] = [];
  let count = 0;
  let columns = 1;
  for (const [index, band] of bands.entries()) {
    const blank = Math.min(...band.map(({ y }) => y)) - Math.max(...taken.map(({ y, height }) => y + height));
    if (index > 0 && blank > SECTION_GAP * median(taken.map(({ height }) => height))) break;
    taken.push(...band);
    const now = split(taken, across).length;
    if (now < columns) break;
    columns = now;
    if (columns > 1) count = index + 1;
  }
  return count;
}

/** Wrapped text has long lines that fill their column; the cells of a table do not. */
function areProse(columns: Box[][]): boolean {
  const isFilled = (column: Box[]) => {
    const typical = median(column.map(({ width }) => width));
    return column.length >= 3 && typical >= 0.8 * Math.max(...column.map(({ width }) => width));
  };
  const isWide = (column: Box[]) => median(column.map(({ width, height }) => width / height)) >= PROSE_LENGTH;
  return columns.every(isWide) && columns.some(isFilled);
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
