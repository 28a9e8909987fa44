import { unlessAborted } from './deferred.ts';

/** A longer delay makes a timer fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Gives up on `work` after `ms`, or when `stop` aborts, whether or not it heeds its signal. */
export async function withTimeout<T>(
  ms: number,
  work: (signal: AbortSignal) => T | Promise<T>,
  stop?: AbortSignal,
): Promise<T> {
  stop?.throwIfAborted();
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const giveUp = () => {
      reject(new Error(`no answer within ${ms < 100 ? `${ms} ms` : `${Math.round(ms / 100) / 10} s`}`));
      controller.abort();
    };
    // If it was this process that stalled, the answer is waiting to be read.
    timer = setTimeout(() => (timer = setTimeout(giveUp, 10)), Math.min(ms, MAX_TIMER_MS));
  });
  try {
    if (!stop) return await Promise.race([work(controller.signal), late]);
    return await unlessAborted(stop, Promise.race([work(AbortSignal.any([controller.signal, stop])), late]));
  } finally {
    clearTimeout(timer);
  }
}
