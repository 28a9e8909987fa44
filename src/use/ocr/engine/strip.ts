import { clamp, lengthOf, type Quad, thicknessOf } from './geometry.ts';
import type { Pixels } from './libraries.ts';

export const STRIP_HEIGHT = 48;

/** One line of text, cut out and straightened: a blue, a green and a red plane of values from -1 to 1. */
export interface Strip {
  width: number;
  planes: Float32Array;
}

export function cutStrip({ width: pageWidth, height: pageHeight, data }: Pixels, quad: Quad): Strip {
  const width = Math.max(8, Math.round((STRIP_HEIGHT * lengthOf(quad)) / Math.max(1, thicknessOf(quad))));
  const planes = new Float32Array(3 * STRIP_HEIGHT * width);
  const [a, b, c, d] = quad;
  for (let row = 0; row < STRIP_HEIGHT; row++) {
    const v = (row + 0.5) / STRIP_HEIGHT;
    const start = { x: mix(a.x, d.x, v), y: mix(a.y, d.y, v) };
    const end = { x: mix(b.x, c.x, v), y: mix(b.y, c.y, v) };
    for (let column = 0; column < width; column++) {
      const u = (column + 0.5) / width;
      const x = clamp(mix(start.x, end.x, u), pageWidth - 1);
      const y = clamp(mix(start.y, end.y, u), pageHeight - 1);
      const across = x - (x | 0);
      const down = y - (y | 0);
      const corner = 3 * ((y | 0) * pageWidth + (x | 0));
      const right = across > 0 ? 3 : 0;
      const below = down > 0 ? 3 * pageWidth : 0;
      for (let channel = 0; channel < 3; channel++) {
        const at = corner + channel;
        const upper = mix(data[at] ?? 0, data[at + right] ?? 0, across);
        const lower = mix(data[at + below] ?? 0, data[at + below + right] ?? 0, across);
        planes[((2 - channel) * STRIP_HEIGHT + row) * width + column] = mix(upper, lower, down) / 127.5 - 1;
      }
    }
  }
  return { width, planes };
}

const mix = (from: number, to: number, share: number): number => from + (to - from) * share;

/** A run of columns without ink. */
export interface Gap {
  middle: number;
  width: number;
}

/** The gaps between the marks of a strip, whether it is dark on light or light on dark. */
export function gapsIn({ width, planes }: Strip): Gap[] {
  const green = planes.subarray(STRIP_HEIGHT * width, 2 * STRIP_HEIGHT * width);
  const sample = new Float32Array(green.length / 23).map((_, index) => green[23 * index] ?? 0);
  const paper = sample.sort()[sample.length >> 1] ?? 1;
  const ink = new Float32Array(width);
  // The top and bottom rows may hold the tails of the lines around it.
  for (let row = 5; row < STRIP_HEIGHT - 5; row++)
    for (let column = 0; column < width; column++)
      ink[column] = Math.max(ink[column] ?? 0, Math.abs((green[row * width + column] ?? 0) - paper));
  const faint = 0.4 * ink.reduce((most, each) => Math.max(most, each));
  const gaps: Gap[] = [];
  let last: number | undefined;
  for (const [column, amount] of ink.entries()) {
    if (amount <= faint) continue;
    if (last !== undefined && column > last + 1) gaps.push({ middle: (last + column) / 2, width: column - last - 1 });
    last = column;
  }
  return gaps;
}
