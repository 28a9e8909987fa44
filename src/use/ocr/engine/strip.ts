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
    for (let column = 0; column < width; column++) {
      const u = (column + 0.5) / width;
      const x = clamp(mix(mix(a.x, b.x, u), mix(d.x, c.x, u), v), pageWidth - 1);
      const y = clamp(mix(mix(a.y, b.y, u), mix(d.y, c.y, u), v), pageHeight - 1);
      const left = 3 * Math.floor(x);
      const right = 3 * Math.ceil(x);
      const top = 3 * pageWidth * Math.floor(y);
      const bottom = 3 * pageWidth * Math.ceil(y);
      for (let channel = 0; channel < 3; channel++) {
        const upper = mix(data[top + left + channel] ?? 0, data[top + right + channel] ?? 0, x % 1);
        const lower = mix(data[bottom + left + channel] ?? 0, data[bottom + right + channel] ?? 0, x % 1);
        planes[((2 - channel) * STRIP_HEIGHT + row) * width + column] = mix(upper, lower, y % 1) / 127.5 - 1;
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
  const paper = green.filter((_, index) => index % 7 === 0).sort()[Math.floor(green.length / 14)] ?? 1;
  const ink = new Float32Array(width);
  // The top and bottom rows may hold the tails of the lines around it.
  for (let index = 5 * width; index < (STRIP_HEIGHT - 5) * width; index++)
    ink[index % width] = Math.max(ink[index % width] ?? 0, Math.abs((green[index] ?? 0) - paper));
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
