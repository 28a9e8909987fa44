/** Streamed text is drawn this often. Keys are never held back. */
const STREAM_FRAME_MS = 100;

/** Decides when the screen is drawn again, so that a burst of changes costs one frame. */
export class Redraws {
  readonly #draw: () => void;
  #timer: NodeJS.Timeout | undefined;
  #latest: NodeJS.Timeout | undefined;
  #immediate: NodeJS.Immediate | undefined;
  #isQueued = false;

  constructor(draw: () => void) {
    this.#draw = draw;
  }

  now = (): void => {
    clearTimeout(this.#timer);
    clearImmediate(this.#immediate);
    this.#timer = this.#immediate = undefined;
    this.#draw();
  };

  /** Once the keys of this read have been dealt with. */
  atOnce(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    queueMicrotask(() => {
      this.#isQueued = false;
      this.now();
    });
  }

  /** After the work that is already under way, such as sending a request. */
  next(): void {
    this.#immediate ??= setImmediate(this.now);
  }

  /** For what changes with time alone. Frames that come anyway put it off. */
  within(milliseconds: number): void {
    this.#latest = this.#latest?.refresh() ?? setTimeout(this.now, milliseconds).unref();
  }

  soon(): void {
    this.#timer ??= setTimeout(this.now, STREAM_FRAME_MS);
  }
}
