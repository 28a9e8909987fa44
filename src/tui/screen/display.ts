import { setImmediate as nextTurn } from 'node:timers/promises';
import chalk from 'chalk';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { BACKGROUND_QUERY } from './background.ts';
import { BRACKETED_PASTE } from './escapes.ts';
import { type Scene, type Size, screenSize } from './frame.ts';
import type { InkApp } from './ink.tsx';
import { Input } from './input.ts';
import type { Keystroke } from './keys.ts';
import { type PlainFrame, prepaint } from './prepaint.ts';

/** A window that is being dragged changes size more often than this. */
const RESIZE_DEBOUNCE_MS = 50;

export interface DisplayOptions {
  /** Loads the components, and gives the function that makes each scene of them. */
  load(): Promise<(size: Size) => Scene>;
  onKeys(keys: Keystroke[]): void;
  /** What stands in for the first scene while Ink loads. Plain typing reaches `onKeys` meanwhile, and other keys wait. */
  prepaint?(size: Size): PlainFrame;
}

/** Keeps the terminal in step with a scene, and passes its keys on. */
export class Display {
  readonly #options: DisplayOptions;
  readonly #failed = deferred<never>();
  #scene: ((size: Size) => Scene) | undefined;
  #app: InkApp | undefined;
  #erasePrepaint = '';
  /** Present from `start` until `stop`. */
  #input: Input | undefined;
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
    const { load, onKeys } = this.#options;
    const input = new Input();
    this.#input = input;
    const isPrepainted = !this.#scene && this.#prepaint();
    if (isPrepainted && chalk.level >= 2 && process.env.TERM !== 'linux') process.stdout.write(BACKGROUND_QUERY);
    if (isPrepainted) input.onText = (text) => onKeys([{ name: 'text', text }]);
    // Loading blocks, so keys are read before each part. A read is sure to fall between two turns.
    const readKeys = () => isPrepainted && nextTurn().then(() => nextTurn());
    await readKeys();
    const { InkApp } = await import('./ink.tsx');
    await readKeys();
    const scene = this.#scene ?? (await load());
    if (this.#input !== input) return;
    this.#scene = scene;
    this.#app = new InkApp(input, onKeys, this.#failed.reject);
    process.stdout.on('resize', this.#resize);
    this.draw();
  }

  /** Leaves nothing on the screen but what was finished, and the terminal in its ordinary modes. */
  stop = (): void => {
    this.isSuspended = false;
    if (!this.#input) return;
    process.stdout.off('resize', this.#resize);
    if (this.#resizeTimer) this.#finishResize(() => {});
    if (this.#app) this.#app.unmount();
    else process.stdout.write(this.#erasePrepaint + BRACKETED_PASTE.off);
    this.#input.close();
    this.#app = this.#input = undefined;
  };

  /** A frame that is drawn for a size that the window no longer has cannot be erased exactly, so none is. */
  draw = (): void => {
    // Node hands over keys and timers before SIGWINCH. This has it ask the terminal now, and emit `resize`.
    if (this.#app) process.emit('SIGWINCH');
    else if (this.#input && this.#erasePrepaint) this.#prepaint();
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
      await nextTurn();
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

  #prepaint(): boolean {
    const frame = this.#options.prepaint?.(screenSize());
    if (frame) this.#erasePrepaint = prepaint(frame, this.#erasePrepaint);
    return Boolean(frame);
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
