export interface Point {
  x: number;
  y: number;
}

/** Clockwise, from the corner where the text starts at its top. */
export type Quad = [Point, Point, Point, Point];

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export const clamp = (value: number, most: number): number => Math.min(Math.max(value, 0), most);

const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

export const lengthOf = (quad: Quad): number => distance(quad[0], quad[1]);
export const thicknessOf = (quad: Quad): number => distance(quad[0], quad[3]);

/** The same outline, for text that was turned clockwise by so many right angles. */
export function turned(quad: Quad, quarters: number): Quad {
  return [...quad.slice(quarters), ...quad.slice(0, quarters)] as Quad;
}

export function boxAround(points: Point[]): Box {
  const xs = points.map(({ x }) => x);
  const ys = points.map(({ y }) => y);
  const x = Math.min(...xs);
  const y = Math.min(...ys);
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

/** Where each outline would be if the page lay straight. Long lines decide what straight is. */
export function straightened(quads: Quad[]): Box[] {
  const along = (axis: 'x' | 'y') => quads.reduce((sum, [start, end]) => sum + end[axis] - start[axis], 0);
  const angle = Math.atan2(along('y'), along('x'));
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  return quads.map((quad) => boxAround(quad.map(({ x, y }) => ({ x: x * cos + y * sin, y: y * cos - x * sin }))));
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;
}
