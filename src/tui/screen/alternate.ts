import type { Frame } from './frame.ts';

/** The alternate screen, the wheel as arrow keys, and no wrapping: a row whose width was misjudged must not push the rest down. */
const ENTER = '\x1b[?1049h\x1b[?1007h\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?1007l\x1b[?1049l\x1b[?25h';

/** Paints pages on the terminal's alternate screen, which leaves the scrollback as it is. Only changed rows are sent. */
export class AlternateScreen {
  #isOpen = false;
  #shown: string[] | undefined;
  #cursor = '';

  paint({ rows, cursor }: Frame): string {
    const start = (this.#isOpen ? '' : ENTER) + (this.#shown ? '' : '\x1b[H\x1b[J');
    const before = this.#shown ?? [];
    let changes = '';
    for (let y = 0; y < Math.max(rows.length, before.length); y++) {
      if (rows[y] !== before[y]) changes += `\x1b[${y + 1}H\x1b[K${rows[y] ?? ''}`;
    }
    const place = cursor ? `\x1b[${cursor.y + 1};${cursor.x + 1}H\x1b[?25h` : '';
    const isSame = !start && !changes && place === this.#cursor;
    [this.#isOpen, this.#shown, this.#cursor] = [true, rows, place];
    return isSame ? '' : `${start}\x1b[?2026h\x1b[?25l${changes}${place}\x1b[?2026l`;
  }

  /** After a resize, what is on the screen is no longer known. */
  forget(): void {
    this.#shown = undefined;
  }

  leave(): string {
    this.#isOpen = false;
    this.forget();
    return LEAVE;
  }
}
