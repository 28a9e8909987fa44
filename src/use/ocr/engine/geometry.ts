export interface Point {
  x: number;
  y: number;
}

/** Clockwise, from the corner where the text starts at its top. */
export type Quad = [Point, Point, Point, Point];

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

export const clamp = (value: number, most: number): number => Math.min(Math.max(value, 0), most);

const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

export const lengthOf = (quad: Quad): number => distance(quad[0], quad[1]);
export const thicknessOf = (quad: Quad): number => distance(quad[0], quad[3]);

/** The same outline, for text that was turned clockwise by so many right angles. */
export function turned(quad: Quad, quarters: number): Quad {
  return [...quad.slice(quarters), ...quad.slice(0, quarters)] as Quad;
}

export function boxAround(points: Point[]): Box {
  const ends = (axis: 'x' | 'y', pick: typeof Math.min) =>
    points.reduce((end, point) => pick(end, point[axis]), points[0]?.[axis] ?? 0);
  const x = ends('x', Math.min);
  const y = ends('y', Math.min);
  return { x, y, width: ends('x', Math.max) - x, height: ends('y', Math.max) - y };
}

export const cornersOf = ({ x, y, width, height }: Box): Quad => [
  { x, y },
  { x: x + width, y },
  { x: x + width, y: y + height },
  { x, y: y + height },
];

export const boxAroundAll = (boxes: Box[]): Box => boxAround(boxes.flatMap(cornersOf));

/** Clockwise about the origin. */
export function rotated({ x, y }: Point, angle: number): Point {
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  return { x: x * cos - y * sin, y: y * cos + x * sin };
}

export function scaled(quad: Quad, from: Size, to: Size): Quad {
  return quad.map(({ x, y }) => ({ x: (x * to.width) / from.width, y: (y * to.height) / from.height })) as Quad;
}

/** The direction of the text. Long lines decide it. */
export function slopeOf(quads: Quad[]): number {
  const along = (axis: 'x' | 'y') => quads.reduce((sum, [start, end]) => sum + end[axis] - start[axis], 0);
  return Math.atan2(along('y'), along('x'));
}

/** Where each outline would be if the page lay straight. */
export function straightened(quads: Quad[]): Box[] {
  const slope = slopeOf(quads);
  return quads.map((quad) => boxAround(quad.map((point) => rotated(point, -slope))));
}

/** The rectangle around outlines that lie along one line. */
export function quadAround(quads: Quad[]): Quad {
  const slope = slopeOf(quads);
  return cornersOf(boxAroundAll(straightened(quads))).map((point) => rotated(point, slope)) as Quad;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;
}
