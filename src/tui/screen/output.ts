import { Writable } from 'node:stream';
import { ALTERNATE_SCREEN, AUTOWRAP, ERASE_DOWN, SYNCHRONIZED_UPDATE } from './escapes.ts';
import { screenSize } from './frame.ts';
import { KITTY } from './kitty.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: they start escape sequences
const REPLACED = /\x1b\[(?:(\d+)B|(E)|(1G\x1b\[J)|\?2026[hl])/g;

/** The terminal as Ink writes to it. A whole change goes out in one write, so that no half-drawn state is seen. */
export class Output extends Writable {
  readonly isTTY = true;
  #batch: string | undefined;
  #hasKitty = false;

  constructor() {
    super({ decodeStrings: false });
  }

  get columns(): number {
    return screenSize().columns;
  }

  get rows(): number {
    return screenSize().rows;
  }

  batch(draw: () => void): void {
    if (this.#batch !== undefined) return draw();
    this.#batch = '';
    try {
      draw();
    } finally {
      const text = this.#batch;
      this.#batch = undefined;
      // A row whose width was misjudged must not be wrapped, or every row after it would be miscounted.
      if (text)
        process.stdout.write(SYNCHRONIZED_UPDATE.on + AUTOWRAP.off + text + AUTOWRAP.on + SYNCHRONIZED_UPDATE.off);
    }
  }

  enableKitty(): void {
    this.write(KITTY.push);
    this.#hasKitty = true;
  }

  disableKitty(): void {
    if (this.#hasKitty) this.write(KITTY.pop);
    this.#hasKitty = false;
  }

  /** Each screen has keyboard flags of its own. Any left on the other one would garble the next program's keys. */
  switchScreen(isAlternate: boolean): void {
    const screen = ALTERNATE_SCREEN[isAlternate ? 'on' : 'off'];
    this.write(this.#hasKitty ? KITTY.pop + screen + KITTY.push : screen);
  }

  override _write(text: string, _: unknown, done: () => void): void {
    // Down by line feeds: in a window that has just lost rows they scroll, where a move would stop short and lose count.
    const safe = text.replace(REPLACED, (_, down, nextLine, erase) =>
      erase ? ERASE_DOWN : '\n'.repeat(nextLine ? 1 : Number(down ?? 0)),
    );
    this.batch(() => (this.#batch += safe));
    done();
  }
}
