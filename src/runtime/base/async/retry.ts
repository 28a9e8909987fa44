import { setTimeout as sleep } from 'node:timers/promises';

/** Exponential backoff: `first`, doubled for each retry so far, up to `max`. */
export const backoff = (retries: number, first: number, max: number): number => Math.min(first * 2 ** retries, max);

/** Repeats `work` until it succeeds. `delayAfter` gives the wait before the next try, or `undefined` to give up. */
export async function retry<T>(
  work: () => Promise<T>,
  delayAfter: (error: unknown, retries: number) => number | undefined,
  wait: (ms: number) => Promise<unknown> = sleep,
): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      return await work();
    } catch (error) {
      const delay = delayAfter(error, retries);
      if (delay === undefined) throw error;
      await wait(delay);
    }
  }
}
