import { type Box, boxAroundAll, median } from './geometry.ts';

/** The brightness at a point of the straightened page, from 0 to 255. */
export type Brightness = (x: number, y: number) => number;

export interface Cell extends Box {
  text: string;
}

const ENDS_AS_NUMBER = /[\d\p{Sc}%]$/u;
const STARTS_AS_NUMBER = /^[\d\p{Sc}]/u;
const MIN_CONTRAST = 50;

/**
 * The networks overlook a dash that stands apart, which turns a debit into a credit. So a row with numbers is searched
 * for dashes on the paper. One beside a number is added to that cell, and those that fill a cell alone are returned.
 */
export function restoreDashes(row: Cell[], page: Box[], brightness: Brightness): Box[] {
  const numbers = row.filter(({ text }) => ENDS_AS_NUMBER.test(text) || STARTS_AS_NUMBER.test(text));
  if (numbers.length === 0) return [];
  const height = median(numbers.map((cell) => cell.height));
  const y = median(numbers.map((cell) => cell.y + cell.height / 2)) - height / 2;
  const isTable = row.length > 1;
  const { x, width } = boxAroundAll(isTable ? page : row);
  const marks = marksIn({ x: x - 2 * height, y, width: width + 4 * height, height }, brightness);
  const isDash = (mark?: Box) =>
    !!mark &&
    mark.width >= Math.max(0.13 * height, 1.4 * mark.height) &&
    mark.width <= height &&
    mark.height <= 0.2 * height &&
    Math.abs(mark.y + mark.height / 2 - y - 0.53 * height) < 0.17 * height;

  return marks.flatMap((mark, index) => {
    const [before, after] = [marks[index - 1], marks[index + 1]];
    const isLeader = [before, after].some((other) => isDash(other) && gap(mark, other) < height);
    if (!isDash(mark) || isLeader) return [];
    const trails = gap(mark, before) < gap(mark, after);
    const [near, far] = trails ? [before, after] : [after, before];
    const owner = near && gap(mark, near) < 0.9 * height && row.find((cell) => gap(cell, near) < 0);
    if (!owner) {
      const isFree = page.every((box) => gap(box, mark) > 0 || box.y > mark.y || box.y + box.height < mark.y);
      return isTable && isFree ? { ...mark, y, height } : [];
    }
    // With more of the cell's marks beyond it, it is in the middle, where the network reads well.
    if (far && gap(owner, far) < 0 && far.height < 0.75 * height) return [];
    if (!(trails ? ENDS_AS_NUMBER : STARTS_AS_NUMBER).test(owner.text)) return [];
    const space = gap(mark, near) > 0.25 * height ? ' ' : '';
    owner.text = trails ? `${owner.text}${space}-` : `-${space}${owner.text}`;
    return [];
  });
}

/** The blank between two boxes along a row. */
const gap = (a: Box, b?: Box): number => (b ? Math.max(a.x - b.x - b.width, b.x - a.x - a.width) : Infinity);

/** The runs of columns that hold ink, from left to right. The band's edges are left out, as rules lie there. */
function marksIn(band: Box, brightness: Brightness): Box[] {
  const step = Math.max(1, band.height / 32);
  const top = band.y + 0.12 * band.height;
  const columns = Array.from({ length: band.width / step }, (_, column) =>
    new Uint8Array((0.76 * band.height) / step).map((_, row) => brightness(band.x + column * step, top + row * step)),
  );
  const paper = median(columns.map((column) => column[0] ?? 0));
  const contrast = (value: number) => Math.abs(value - paper);
  const darkest = columns.reduce((most, column) => Math.max(most, ...column.map(contrast)), 0);
  const isInk = (value: number) => contrast(value) > Math.max(MIN_CONTRAST, 0.35 * darkest);
  const marks: Box[] = [];
  for (const [index, column] of columns.entries()) {
    const first = column.findIndex(isInk);
    if (first < 0) continue;
    const height = (column.findLastIndex(isInk) + 1 - first) * step;
    const ink = { x: band.x + index * step, y: top + first * step, width: step, height };
    marks.push(gap(ink, marks.at(-1)) < step / 2 ? boxAroundAll([ink, marks.pop() as Box]) : ink);
  }
  return marks;
}
