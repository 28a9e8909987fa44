import { Mutex } from '../../base/async/mutex.ts';

/** Starts calls in the order in which they were made. Those that only read overlap; any other runs alone. */
export class CallQueue {
  readonly #width: number;
  readonly #admission = new Mutex();
  readonly #running = new Set<Promise<unknown>>();

  constructor(width: number) {
    this.#width = width;
  }

  async run<Call extends { concurrent: boolean }, T>(
    prepare: () => Promise<Call>,
    work: (call: Call) => Promise<T>,
  ): Promise<T> {
    const { result } = await this.#admission.run(async () => {
      while (this.#running.size >= this.#width) await Promise.race(this.#running);
      const call = await prepare();
      if (!call.concurrent) await Promise.all(this.#running);
      const result = work(call);
      const ended: Promise<unknown> = Promise.allSettled([result]).then(() => this.#running.delete(ended));
      this.#running.add(ended);
      if (!call.concurrent) await ended;
      return { result };
    });
    return result;
  }
}
