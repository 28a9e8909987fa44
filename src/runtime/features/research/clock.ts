import { setMaxListeners } from 'node:events';
import { Deadline } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import type { ResearchRequest } from './request.ts';

/** Kept for cancelling and for writing the report. */
const RESERVE_MS = 3000;

/** When each stage has to end, as a share of the time before the reserve. Of 60 s: 20, 40, 48 and 57. */
const ENDS = { direct: 0.35, gather: 0.7, fallback: 0.85, write: 1 };

export type Budget = keyof typeof ENDS;

/** One absolute deadline, shared out. What a stage does not use is left to the next. */
export class Clock {
  readonly #request: ResearchRequest;
  readonly #stopped: AbortSignal;
  readonly #closed = new AbortController();
  readonly #deadlines = new Map<Budget, Deadline>();

  constructor(request: ResearchRequest, stopped: AbortSignal) {
    this.#request = request;
    this.#stopped = stopped;
    stopped.addEventListener('abort', () => this.close());
  }

  left(budget: Budget): number {
    const { startedAt, deadlineSeconds } = this.#request;
    return this.#stopped.aborted ? 0 : startedAt + (deadlineSeconds * 1000 - RESERVE_MS) * ENDS[budget] - Date.now();
  }

  /** Aborts when the stage's time is up, or the run is stopped. */
  signal(budget: Budget): AbortSignal {
    const reason = () => this.#stopped.reason ?? new A3sError('LIMIT_REACHED', 'Its time ran out.');
    if (this.left(budget) <= 0) return AbortSignal.abort(reason());
    const deadline = this.#deadlines.get(budget) ?? new Deadline(this.left(budget), this.#closed.signal, reason);
    this.#deadlines.set(budget, deadline);
    setMaxListeners(0, deadline.signal);
    return deadline.signal;
  }

  close(): void {
    for (const deadline of this.#deadlines.values()) deadline.clear();
    this.#closed.abort(this.#stopped.reason);
  }
}
