import { type Box, boxAroundAll, median } from './geometry.ts';

/** In line heights: how long a line of prose is at least, and the most blank between two of its lines. */
const PROSE_LENGTH = 7;
const LEADING = 0.8;

export const isWide = (lines: Box[]): boolean =>
  median(lines.map(({ width, height }) => width / height)) >= PROSE_LENGTH;

/** Most lines are nearly as long as the longest near them. A column may narrow beside a picture. */
export function isFilled(lines: Box[]): boolean {
  const widths = lines.toSorted((a, b) => a.y - b.y).map(({ width }) => width);
  const shares = widths.map((width, index) => width / Math.max(...widths.slice(Math.max(0, index - 4), index + 5)));
  return lines.length >= 3 && median(shares) >= 0.8;
}

/** The captions and quotations that prose flows around, each with the lines of that prose. */
export function findInsets<T extends Box>(boxes: T[]): { lines: T[]; around: Set<T> }[] {
  const blocks = blocksOf(boxes).map((lines) => ({ lines, box: boxAroundAll(lines) }));
  const prose = blocks.filter(({ lines }) => isWide(lines) && isFilled(lines));
  return blocks.flatMap(({ lines, box }) => {
    const slack = median(lines.map(({ height }) => height));
    const hosts = prose.filter(({ box: host }) => {
      const shared = overlap(box, host);
      const isLevel = box.y > host.y - slack && box.y + box.height < host.y + host.height + slack;
      // A piece of one of the host's own lines would not stick out of it.
      const sticksOut = shared > slack && shared < box.width - slack;
      return isLevel && sticksOut && box.height < host.height - 2 * slack;
    });
    return hosts.length > 0 ? { lines, around: new Set(hosts.flatMap((host) => host.lines)) } : [];
  });
}

const overlap = (a: Box, b: Box): number => Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);

/** Runs of lines that stand one under the other. A line over or under two others starts or ends its run. */
function blocksOf<T extends Box>(boxes: T[]): T[][] {
  const isOver = (upper: T, lower: T) => {
    const height = Math.min(upper.height, lower.height);
    const blank = lower.y - upper.y - upper.height;
    const isNext = blank > -0.7 * height && blank < LEADING * height;
    return isNext && overlap(upper, lower) > 0.6 * Math.min(upper.width, lower.width);
  };
  const nearest = (candidates: T[], box: T) => {
    const distance = (other: T) => Math.abs(other.y + other.height / 2 - box.y - box.height / 2);
    const least = Math.min(...candidates.map(distance));
    return candidates.filter((each) => distance(each) < least + box.height / 2);
  };
  const over = (box: T) =>
    nearest(
      boxes.filter((each) => isOver(each, box)),
      box,
    );
  const under = (box: T) =>
    nearest(
      boxes.filter((each) => isOver(box, each)),
      box,
    );
  const blockOf = new Map<T, T[]>();
  for (const box of boxes.toSorted((a, b) => a.y - b.y)) {
    const [above, ...others] = over(box);
    const follows = above && others.length === 0 && under(above).every((each) => each === box);
    const block = (follows && blockOf.get(above)) || [];
    block.push(box);
    blockOf.set(box, block);
  }
  return [...new Set(blockOf.values())];
}
