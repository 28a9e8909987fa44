import chalk from 'chalk';
import { padEnd } from './measure.ts';

/** Background colours. The terminal's palette has no faint ones, so they are mixed from its own background. */

export type Rgb = [red: number, green: number, blue: number];

/** The colour to mix in, how much of it, and the nearest of the 256 on a dark and on a light background. */
const TINTS = {
  user: [[128, 128, 128], 0.18, 237, 254],
  added: [[40, 190, 80], 0.16, 22, 194],
  addedWord: [[40, 190, 80], 0.38, 28, 157],
  removed: [[250, 70, 70], 0.16, 52, 224],
  removedWord: [[250, 70, 70], 0.38, 88, 217],
} satisfies Record<string, [Rgb, number, number, number]>;

export type Tint = keyof typeof TINTS;

const END = '\x1b[49m';

let background: Rgb | undefined;

export function setBackground(colour: Rgb): void {
  background = colour;
}

/** On a background that is only guessed, a band could hide its text. */
export const hasBands = (): boolean => background !== undefined && chalk.level >= 2;

export function tint(name: Tint, text: string): string {
  if (!background || !hasBands()) return text;
  const [colour, share, onDark, onLight] = TINTS[name];
  const [red, green, blue] = background;
  if (chalk.level === 2) return chalk.bgAnsi256(0.3 * red + 0.6 * green + 0.1 * blue > 128 ? onLight : onDark)(text);
  const mixed = background.map((value, n) => Math.round(value + share * ((colour[n] ?? 0) - value)));
  return chalk.bgRgb(...(mixed as Rgb))(text);
}

/** A row that is tinted up to the right edge. */
export const band = (name: Tint, row: string, width: number): string =>
  hasBands() && width < Infinity ? tint(name, padEnd(row, width)) : row;

/** For the scrollback, where padding would be copied, and would wrap in a narrower window: the terminal fills the row. */
export function unpadded(row: string): string {
  return row.endsWith(` ${END}`) ? `${row.slice(0, -END.length).trimEnd()}\x1b[K${END}` : row;
}
