/** Streamed text is drawn this often. Keys are never held back. */
const STREAM_FRAME_MS = 50;

/** Decides when the screen is drawn again, so that a burst of changes costs one frame. */
export class Redraws {
  #version = 0;
  #listener: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #immediate: NodeJS.Immediate | undefined;

  subscribe = (listener: () => void): (() => void) => {
    this.#listener = listener;
    return () => (this.#listener = undefined);
  };

  version = (): number => this.#version;

  now = (): void => {
    clearTimeout(this.#timer);
    clearImmediate(this.#immediate);
    this.#timer = this.#immediate = undefined;
    this.#version++;
    this.#listener?.();
  };

  /** After the work that is already under way, such as sending a request. */
  next(): void {
    this.#immediate ??= setImmediate(this.now);
  }

  soon(): void {
    this.#timer ??= setTimeout(this.now, STREAM_FRAME_MS);
  }
}
