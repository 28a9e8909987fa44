import { clamp } from '../ranges.ts';
import type { Frame } from './frame.ts';

/** Down by line feeds: in a window that has just lost rows they scroll, where a move would stop short and lose count. */
const move = (rows: number): string => (rows < 0 ? `\x1b[${-rows}A` : '\n'.repeat(rows));

/** From the second column: asked to erase from the screen's very first cell, tmux copies the screen into its history. */
export const ERASE_DOWN = '\x1b[2G\x1b[J\r\x1b[K';

/** A row whose width was misjudged must not be wrapped, or every row after it would be miscounted. */
const withoutWrap = (text: string): string => `\x1b[?7l${text}\x1b[?7h`;

/** Paints the rows at the end of the scrollback that still change. It starts and ends at the start of an empty row. */
export class InlineScreen {
  #rows: string[] = [];
  #cursor = { x: 0, y: 0 };

  /** `finished` goes above the rows, for good. Only what has changed is sent. */
  paint({ rows, cursor = { x: 0, y: 0 } }: Frame, finished = ''): string {
    const before = this.#rows;
    let { y } = this.#cursor;
    let text = '';
    if (finished || rows.length !== before.length) {
      const kept = finished ? 0 : rows.findIndex((row, n) => row !== before[n]);
      const from = clamp(kept, before.length - 1);
      text = `${move(from - y)}${ERASE_DOWN}${finished}${withoutWrap(rows.slice(from).join('\n'))}`;
      y = Math.max(0, rows.length - 1);
    } else {
      for (const [n, row] of rows.entries()) {
        if (row === before[n]) continue;
        text += `${move(n - y)}\r\x1b[K${withoutWrap(row)}`;
        y = n;
      }
    }
    if (!text && cursor.x === this.#cursor.x && cursor.y === y) return '';
    [this.#rows, this.#cursor] = [rows, cursor];
    return `\x1b[?2026h${text}${move(cursor.y - y)}\x1b[${cursor.x + 1}G\x1b[?2026l`;
  }

  /** The rows have been erased by other means. */
  forget(): void {
    [this.#rows, this.#cursor] = [[], { x: 0, y: 0 }];
  }
}
