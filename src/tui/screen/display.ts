import chalk from 'chalk';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { backgroundQuery } from './background.ts';
import { BRACKETED_PASTE, cursorUp, ERASE_DOWN } from './escapes.ts';
import { type Point, type Scene, type Size, screenSize } from './frame.ts';
import type { InkApp } from './ink.tsx';
import type { Keystroke } from './keys.ts';

/** A window that is being dragged changes size more often than this. */
const RESIZE_DEBOUNCE_MS = 50;

export interface DisplayOptions {
  /** Loads the components, and gives the function that makes each scene of them. */
  load(): Promise<(size: Size) => Scene>;
  onKeys(keys: Keystroke[]): void;
  /** What stands in for the first scene while Ink loads. Keys wait in the terminal meanwhile. */
  prepaint?(size: Size): { finished: string; rows: string[]; cursor: Point };
}

/** Keeps the terminal in step with a scene, and passes its keys on. */
export class Display {
  readonly #options: DisplayOptions;
  readonly #failed = deferred<never>();
  #scene: ((size: Size) => Scene) | undefined;
  #app: InkApp | undefined;
  #erasePrepaint = '';
  #isOpen = false;
  #resizeTimer: NodeJS.Timeout | undefined;
  /** Another program has the terminal. */
  isSuspended = false;
  /** When the terminal was last given back. */
  returnedAt = 0;

  constructor(options: DisplayOptions) {
    this.#options = options;
  }

  /** Rejects if a component throws. */
  get failed(): Promise<never> {
    return this.#failed.promise;
  }

  /** Of the live frame. */
  get height(): number {
    return this.#app?.height ?? 0;
  }

  async start(): Promise<void> {
    this.#isOpen = true;
    // At once, or the terminal would echo keys, and its answers to Ink's questions.
    process.stdin.setRawMode(true);
    if (!this.#scene) this.#prepaint();
    if (this.#options.prepaint && chalk.level >= 2) process.stdout.write(backgroundQuery());
    const [{ InkApp }, scene] = await Promise.all([import('./ink.tsx'), this.#scene ?? this.#options.load()]);
    if (!this.#isOpen) return;
    this.#scene = scene;
    this.#app = new InkApp(this.#options.onKeys, this.#failed.reject);
    process.stdout.on('resize', this.#resize);
    this.draw();
  }

  /** Leaves nothing on the screen but what was finished, and the terminal in its ordinary modes. */
  stop = (): void => {
    this.isSuspended = false;
    if (!this.#isOpen) return;
    const { stdin, stdout } = process;
    stdout.off('resize', this.#resize);
    // A terminal that has hung up has no modes to put back.
    stdin.on('error', ignore);
    if (this.#resizeTimer) this.#finishResize(ignore);
    if (this.#app) this.#app.unmount();
    else stdout.write(this.#erasePrepaint + BRACKETED_PASTE.off);
    stdin.setRawMode(false).off('error', ignore);
    // Ink stops listening, but Node would read on.
    process.nextTick(() => stdin.pause());
    [this.#app, this.#isOpen] = [undefined, false];
  };

  /** A frame that is drawn for a size that the window no longer has cannot be erased exactly, so none is. */
  draw = (): void => {
    // Node hands over keys and timers before SIGWINCH. This asks the terminal now, and emits `resize`.
    if (this.#app) (process.stdout as { _refreshSize?(): void })._refreshSize?.();
    if (!this.#resizeTimer) this.#show();
  };

  #show = (): void => {
    if (!this.#app || !this.#scene) return;
    const scene = this.#scene(screenSize());
    const erase = this.#erasePrepaint;
    this.#erasePrepaint = '';
    this.#app.show({ ...scene, finished: erase + (scene.finished ?? '') });
  };

  clear(): void {
    this.#app?.show({ finished: `${'\n'.repeat(screenSize().rows - 1)}\x1b[H` });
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

  #prepaint(): void {
    const first = this.#options.prepaint?.(screenSize());
    if (!first) return;
    const { finished, rows, cursor } = first;
    const toCursor = `${cursorUp(rows.length - 1 - cursor.y)}\x1b[${cursor.x + 1}G`;
    process.stdout.write(BRACKETED_PASTE.on + finished + rows.join('\n') + toCursor);
    this.#erasePrepaint = cursorUp(cursor.y) + ERASE_DOWN;
  }

  #resize = (): void => {
    clearTimeout(this.#resizeTimer);
    this.#resizeTimer = setTimeout(() => this.#finishResize(this.#show), RESIZE_DEBOUNCE_MS);
  };

  #finishResize(draw: () => void): void {
    clearTimeout(this.#resizeTimer);
    this.#resizeTimer = undefined;
    this.#app?.resize(draw);
  }
}

function ignore(): void {}
