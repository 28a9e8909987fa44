import { BRACKETED_PASTE, cursorUp, ERASE_DOWN } from './escapes.ts';
import type { Point } from './frame.ts';

export interface PlainFrame {
  finished: string;
  rows: string[];
  cursor: Point;
}

/** Writes a frame in place of the one that `erase` removes. Gives what removes this one. */
export function prepaint({ finished, rows, cursor }: PlainFrame, erase: string): string {
  const toCursor = `${cursorUp(rows.length - 1 - cursor.y)}\x1b[${cursor.x + 1}G`;
  process.stdout.write((erase || BRACKETED_PASTE.on) + finished + rows.join('\n') + toCursor);
  return cursorUp(cursor.y) + ERASE_DOWN;
}
