import { Mutex } from '../../base/async/mutex.ts';

/** Starts calls in the order in which they were made. Those that only read overlap; any other runs alone. */
export class Lane {
  readonly #width: number;
  readonly #entrance = new Mutex();
  readonly #running = new Set<Promise<unknown>>();

  constructor(width: number) {
    this.#width = width;
  }

  async run<Call extends { concurrent: boolean }, T>(
    judged: Promise<Call>,
    work: (call: Call) => Promise<T>,
  ): Promise<T> {
    const { result } = await this.#entrance.run(async () => {
      const call = await judged;
      while (this.#running.size >= (call.concurrent ? this.#width : 1)) await Promise.race(this.#running);
      const result = work(call);
      const ended: Promise<unknown> = Promise.allSettled([result]).then(() => this.#running.delete(ended));
      this.#running.add(ended);
      if (!call.concurrent) await ended;
      return { result };
    });
    return result;
  }
}
