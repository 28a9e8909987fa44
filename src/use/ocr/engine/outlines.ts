import { boxAround, cornersOf, median, type Point, type Quad, rotated } from './geometry.ts';

/** Of 255: how likely a pixel must be to count as text, and how likely the pixels of a line on average. */
const MIN_PIXEL = 60;
const MIN_LINE = 128;
/** The network marks only the core of a line. This is the "unclip ratio" that grows it to the whole. */
const GROWTH = 1.7;
/** A region this many times longer than thick shows the slope of its line by itself. */
const LONG = 8;

interface Region {
  middle: Point;
  isUpright: boolean;
  /** The ends of its runs of pixels. */
  edge: Point[];
  /** The slope of its longer axis, within 45° of level or upright. */
  angle: number;
  /** How many times longer than thick it is. */
  elongation: number;
}

/** A rectangle around each region that the detection network marked as text. `odds` is used up. */
export function outlinesIn(odds: Uint8Array, width: number): Quad[] {
  const regions: Region[] = [];
  for (let index = 0; index < odds.length; index++) {
    const region = (odds[index] ?? 0) >= MIN_PIXEL && takeRegion(odds, width, index);
    if (region) regions.push(region);
  }
  const skew = skewOf(regions);
  return regions.flatMap(({ edge, angle, elongation }) => {
    // The slope of a short word says more about its letters than about how it lies.
    const slope = elongation > LONG || (elongation > 2.5 && Math.abs(angle - skew) > 0.15) ? angle : skew;
    const { x, y, width, height } = boxAround(edge.map((point) => rotated(point, -slope)));
    if (Math.min(width, height) < 2) return [];
    const by = (GROWTH * width * height) / (2 * (width + height));
    const grown = { x: x - by, y: y - by, width: width + 2 * by, height: height + 2 * by };
    return [cornersOf(grown).map((point) => rotated(point, slope)) as Quad];
  });
}

/** The slope of the page. A table has no long lines, so each short word gives the slope to the next one in its row. */
function skewOf(regions: Region[]): number {
  const words = regions.filter(({ elongation }) => elongation > 2);
  const rough = median(words.map(({ angle }) => angle));
  const slopes = words.flatMap(({ middle, isUpright, angle, elongation }) => {
    if (elongation > LONG) return angle;
    let best: { slope: number; cost: number } | undefined;
    for (const { middle: other } of words) {
      const { x, y } = rotated(
        { x: other.x - middle.x, y: other.y - middle.y },
        -rough - (isUpright ? Math.PI / 2 : 0),
      );
      const cost = x + 20 * Math.abs(y);
      if (Math.abs(y) < x / 20 && (!best || cost < best.cost)) best = { slope: rough + Math.atan(y / x), cost };
    }
    return best?.slope ?? [];
  });
  return median(
    slopes.length > 2 ? slopes : words.filter(({ elongation }) => elongation > LONG).map(({ angle }) => angle),
  );
}

/** A scanline flood fill, which erases what it visits and sums the moments that give its axis. */
function takeRegion(odds: Uint8Array, width: number, seed: number): Region | undefined {
  const isText = (index: number) => (odds[index] ?? 0) >= MIN_PIXEL;
  const edge: Point[] = [];
  const sum = { pixels: 0, odds: 0, x: 0, y: 0, xx: 0, xy: 0, yy: 0 };
  const pending = [seed];
  for (let index = pending.pop(); index !== undefined; index = pending.pop()) {
    if (!isText(index)) continue;
    const y = Math.floor(index / width);
    const row = y * width;
    let x = index - row;
    while (x > 0 && isText(row + x - 1)) x--;
    edge.push({ x, y: y + 0.5 });
    for (; x < width && isText(row + x); x++) {
      sum.pixels++;
      sum.odds += odds[row + x] ?? 0;
      sum.x += x;
      sum.y += y;
      sum.xx += x * x;
      sum.xy += x * y;
      sum.yy += y * y;
      odds[row + x] = 0;
      if (y > 0 && isText(row + x - width)) pending.push(row + x - width);
      if (row + width < odds.length && isText(row + x + width)) pending.push(row + x + width);
    }
    edge.push({ x, y: y + 0.5 });
  }
  if (sum.pixels < 9 || sum.odds < MIN_LINE * sum.pixels) return undefined;
  const across = sum.xx - sum.x ** 2 / sum.pixels;
  const down = sum.yy - sum.y ** 2 / sum.pixels;
  const both = sum.xy - (sum.x * sum.y) / sum.pixels;
  const spread = Math.hypot(across - down, 2 * both);
  return {
    edge,
    middle: { x: sum.x / sum.pixels, y: sum.y / sum.pixels },
    isUpright: down > across,
    angle: Math.atan((2 * both) / (across - down)) / 2 || 0,
    elongation: Math.sqrt((across + down + spread) / Math.max(1, across + down - spread)),
  };
}
