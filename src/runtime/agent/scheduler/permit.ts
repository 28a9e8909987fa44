import { unlessAborted } from '../../base/async/deferred.ts';
import type { Scheduler, TaskPriority, Ticket } from './scheduler.ts';

/** A session's one place in the scheduler. Its run and its subagents share it, so neither can wait for the other. */
export class Permit {
  readonly scheduler: Scheduler;
  readonly #priority: TaskPriority;
  #ticket: Ticket | undefined;
  #users = 0;
  #isSuspended = false;

  constructor(scheduler: Scheduler, priority: TaskPriority = 'interactive') {
    this.scheduler = scheduler;
    this.#priority = priority;
  }

  /** Waits for the session's turn, unless `signal` aborts first. */
  async run<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const release = this.keep();
    try {
      await this.#take(signal);
      return await work();
    } finally {
      release();
    }
  }

  /** For work that may outlive the run that started it. Gives the function that lets go. */
  keep(): () => void {
    this.#users++;
    return () => {
      if (--this.#users === 0 || this.#isSuspended) this.#leave();
    };
  }

  /** Lets other sessions work while this one waits for a person, and then queues again. */
  async suspend<T>(signal: AbortSignal, answer: Promise<T>): Promise<T> {
    this.#isSuspended = true;
    this.#leave();
    const value = await answer.finally(() => {
      this.#isSuspended = false;
    });
    await this.#take(signal);
    return value;
  }

  async #take(signal: AbortSignal): Promise<void> {
    while (this.#users > 0 && !this.#ticket?.isActive) {
      this.#ticket ??= this.scheduler.request(this.#priority);
      if (!this.#ticket.isActive) await unlessAborted(signal, this.#ticket.waited);
    }
  }

  #leave(): void {
    this.#ticket?.leave();
    this.#ticket = undefined;
  }
}
