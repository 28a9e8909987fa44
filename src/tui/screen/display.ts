import { widthOf } from '../../text/measure.ts';
import { AlternateScreen } from './alternate.ts';
import { type Frame, type Size, screenSize } from './frame.ts';
import type { InkScreen } from './ink.tsx';
import { ERASE_DOWN, InlineScreen } from './inline.ts';
import { Input } from './input.ts';
import type { Keystroke } from './keys.ts';
import { usesScreenReader } from './terminal-integration.ts';

export interface Scene {
  /**
   * Ink draws a `dialog`. A `prompt` changes with every key and every few streamed words, and a `page`
   * has thousands of cells, so those are painted row by row and cost React nothing.
   */
  kind: 'dialog' | 'prompt' | 'page';
  /** Unless it is a page, it is shorter than the screen, or its top could not be erased. */
  frame: Frame;
  /** Printed once above the frame, into the terminal's own scrollback. */
  finished?: string;
}

const NO_FRAME: Frame = { rows: [] };
const NOTHING: Scene = { kind: 'prompt', frame: NO_FRAME };

/** Keeps the terminal in step with a scene, and passes its keys on. */
export class Display {
  readonly #scene: (size: Size) => Scene;
  readonly #input: Input;
  readonly #inline = new InlineScreen();
  readonly #alternate = new AlternateScreen();
  /** Loaded for the first dialog: it would add a fifth to the time and the memory of a start. */
  #ink: InkScreen | undefined;
  #shown = NOTHING;
  #size = screenSize();
  #isShowing = false;
  /** Another program has the terminal. */
  isSuspended = false;
  /** When the terminal was last given back. */
  returnedAt = 0;

  constructor(scene: (size: Size) => Scene, onKeys: (keys: Keystroke[]) => void) {
    this.#scene = scene;
    this.#input = new Input(onKeys);
  }

  async start(): Promise<void> {
    if (usesScreenReader()) await this.#loadInk();
    this.#size = screenSize();
    this.#isShowing = true;
    process.stdout.prependListener('resize', this.#beforeResize).on('resize', this.#afterResize);
    this.#input.open();
    this.draw();
  }

  /** Leaves nothing on the screen but what was finished, and the terminal in its ordinary modes. */
  stop = (): void => {
    process.stdout.off('resize', this.#beforeResize).off('resize', this.#afterResize);
    this.#show(NOTHING);
    this.#isShowing = this.isSuspended = false;
    this.#input.close();
  };

  draw = (): void => {
    if (!this.#isShowing) return;
    const scene = this.#scene(screenSize());
    const isInks = scene.kind === 'dialog' || (scene.kind === 'prompt' && usesScreenReader());
    if (isInks && !this.#ink) this.#loadInk().then(this.draw);
    this.#show(isInks ? { ...scene, kind: this.#ink ? 'dialog' : 'prompt' } : scene);
  };

  clear(): void {
    this.#show({ ...NOTHING, finished: `${'\n'.repeat(screenSize().rows - 1)}\x1b[H` });
  }

  /** Gives the terminal to `job`. */
  async suspend(job: () => Promise<void> | void): Promise<void> {
    this.stop();
    this.isSuspended = true;
    try {
      // Node stops reading only on the next turn, and until then would take the other program's keys.
      await new Promise(setImmediate);
      await job();
    } finally {
      // Unless a3s has been told to end meanwhile.
      if (this.isSuspended) await this.start();
      this.isSuspended = false;
      this.returnedAt = Date.now();
      // The window may have changed size while another program had the news of it.
      if (process.platform === 'win32') process.emit('SIGWINCH');
      else process.kill(process.pid, 'SIGWINCH');
    }
  }

  async #loadInk(): Promise<void> {
    const { InkScreen } = await import('./ink.tsx');
    this.#ink ??= new InkScreen();
  }

  #show(scene: Scene): void {
    const { kind, frame, finished = '' } = scene;
    const { stdout } = process;
    const send = (text: string) => text && stdout.write(text);
    // One write for the whole change, so that no half-drawn state is seen.
    stdout.cork();
    if (kind !== this.#shown.kind) {
      if (this.#shown.kind === 'page') send(this.#alternate.leave());
      else if (this.#shown.kind === 'prompt') send(this.#inline.paint(NO_FRAME));
      else this.#ink?.leave();
    }
    if (kind === 'page') send(this.#alternate.paint(frame));
    else if (kind === 'prompt') send(this.#inline.paint(frame, finished));
    else this.#ink?.paint(frame, finished);
    this.#shown = { kind, frame };
    stdout.uncork();
  }

  /** After Ink's own listener, which is added later. */
  #afterResize = (): void => queueMicrotask(this.draw);

  #beforeResize = (): void => {
    const { columns, rows } = screenSize();
    // A shorter terminal drops the rows below the cursor. Ink knows that of its own frames.
    const isCut = rows < this.#size.rows && this.#shown.kind === 'prompt';
    if (columns < this.#size.columns || isCut) this.#eraseWrapped(columns);
    this.#size = { columns, rows };
    this.#alternate.forget();
    // Ink would draw the old frame again, and push a copy of its top into the scrollback.
    if (this.#shown.kind === 'dialog' && this.#shown.frame.rows.length >= rows) this.#show(NOTHING);
  };

  /**
   * A narrower terminal wraps the rows that are on it, and Ink would erase too few. So the frame is
   * erased here, and empty rows are left where Ink believes its own to be.
   */
  #eraseWrapped(columns: number): void {
    const { kind, frame } = this.#shown;
    if (kind === 'page' || frame.rows.length === 0 || usesScreenReader()) return;
    const { rows, cursor = { x: 0, y: rows.length } } = frame;
    const up = (count: number) => (count > 0 ? `\x1b[${count}A` : '');
    const blank = kind === 'prompt' ? '' : '\n'.repeat(rows.length) + up(rows.length - cursor.y);
    process.stdout.write(`${up(rowsAbove(rows, cursor, columns))}${ERASE_DOWN}${blank}`);
    this.#inline.forget();
  }
}

/** How far below the first of `rows` the cursor is, once the terminal has wrapped them to `columns`. */
function rowsAbove(rows: string[], { x, y }: { x: number; y: number }, columns: number): number {
  const extraRows = (texts: string[]) =>
    texts.reduce((sum, row) => sum + Math.max(0, Math.ceil(widthOf(row) / columns) - 1), 0);
  // Terminals differ in what else moves the cursor. A row too many would be one of the transcript, so only the known count.
  const { TMUX, TERM_PROGRAM } = process.env;
  const drift = TMUX ? Math.floor(x / columns) : TERM_PROGRAM === 'vscode' ? extraRows(rows.slice(y + 1)) : 0;
  return y + extraRows(rows.slice(0, y)) + drift;
}
