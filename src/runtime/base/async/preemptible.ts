/** Background work that gives way to whatever someone is waiting for. It must be able to go on where it was aborted. */
export class Preemptible {
  readonly #work: (signal: AbortSignal) => Promise<void>;
  #running: AbortController | undefined;
  #preemptions = 0;
  #isPending = false;

  /** `work` must not reject. */
  constructor(work: (signal: AbortSignal) => Promise<void>) {
    this.#work = work;
  }

  /** It has been started, and has not run to its end. */
  get isPending(): boolean {
    return this.#isPending;
  }

  start(): void {
    this.#isPending = true;
    if (this.#running || this.#preemptions > 0) return;
    const running = new AbortController();
    this.#running = running;
    this.#work(running.signal).then(() => running.signal.aborted || this.cancel());
  }

  /** Holds the work back for as long as `urgent` takes. */
  async preempt<T>(urgent: () => Promise<T>): Promise<T> {
    this.#preemptions++;
    this.#abort();
    try {
      return await urgent();
    } finally {
      this.#preemptions--;
      if (this.#isPending) this.start();
    }
  }

  cancel(): void {
    this.#isPending = false;
    this.#abort();
  }

  #abort(): void {
    this.#running?.abort();
    this.#running = undefined;
  }
}
