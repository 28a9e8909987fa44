/** Runs work one piece at a time, in order. A failure is its caller's alone, and holds nothing up. */
export class Mutex {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Settles once all that has been queued so far has ended. */
  get drained(): Promise<unknown> {
    return this.#last;
  }
}
