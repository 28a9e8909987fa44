import { once } from 'node:events';
import type { Writable } from 'node:stream';

/** While this much waits for the client to read it, no new request is taken and no stream goes on. */
const FULL_BYTES = 4 * 1024 * 1024;

/** The bridge's output. Frames that are ready together leave in one write. */
export class FrameWriter {
  readonly #output: Writable;
  #drained: Promise<void> | undefined;

  constructor(output: Writable) {
    this.#output = output;
  }

  send(line: string): void {
    if (!this.#output.writableCorked) {
      this.#output.cork();
      process.nextTick(() => this.#output.uncork());
    }
    this.#output.write(line);
  }

  /** What to wait for before making more output, if anything. */
  get congestion(): Promise<void> | undefined {
    if (this.#output.writableLength < FULL_BYTES) return undefined;
    const forget = () => {
      this.#drained = undefined;
    };
    this.#drained ??= once(this.#output, 'drain').then(forget, forget);
    return this.#drained;
  }

  flushed(): Promise<void> {
    return new Promise((resolve) => this.#output.write('', () => resolve()));
  }
}
