import { unlessAborted } from './deferred.ts';

/** A longer delay makes a timer fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
/** If it was this process that stalled, the answer is waiting to be read. */
const GRACE_MS = 10;

/** A signal that aborts after `ms`, with what `reason` then gives, or as soon as `stop` does. Clear it when done. */
export class Deadline {
  readonly signal: AbortSignal;
  readonly #expiry = new AbortController();
  readonly #timer: NodeJS.Timeout;
  #grace: NodeJS.Timeout | undefined;

  constructor(ms: number, stop?: AbortSignal, reason?: () => unknown) {
    this.signal = stop ? AbortSignal.any([stop, this.#expiry.signal]) : this.#expiry.signal;
    const startGrace = () => {
      this.#grace = setTimeout(() => this.#expiry.abort(reason?.()), GRACE_MS);
    };
    this.#timer = setTimeout(startGrace, Math.min(ms, MAX_TIMER_MS));
  }

  get hasExpired(): boolean {
    return this.#expiry.signal.aborted;
  }

  /** Starts the time again, for an idle timeout. */
  restart(): void {
    clearTimeout(this.#grace);
    this.#timer.refresh();
  }

  clear(): void {
    clearTimeout(this.#grace);
    clearTimeout(this.#timer);
  }
}

export class TimeoutError extends Error {
  constructor(ms: number) {
    super(`no answer within ${ms < 100 ? `${ms} ms` : `${Math.round(ms / 100) / 10} s`}`);
  }
}

/** Gives up on `work` after `ms`, or when `stop` aborts, whether or not it heeds its signal. */
export async function withTimeout<T>(
  ms: number,
  work: (signal: AbortSignal) => T | Promise<T>,
  stop?: AbortSignal,
): Promise<T> {
  stop?.throwIfAborted();
  const deadline = new Deadline(ms, stop, () => new TimeoutError(ms));
  try {
    return await unlessAborted(deadline.signal, Promise.resolve(work(deadline.signal)));
  } finally {
    deadline.clear();
  }
}
