import { deferred } from '../../base/async/deferred.ts';
import type { Integer } from '../../base/integer.ts';

/** The most urgent first. */
export const TASK_PRIORITIES = ['urgent', 'interactive', 'foreground', 'background', 'maintenance'] as const;
export type TaskPriority = (typeof TASK_PRIORITIES)[number];

const INTERACTIVE = TASK_PRIORITIES.indexOf('interactive');

export interface TaskSchedulerStats {
  maxActive: Integer;
  active: Integer;
  pending: Integer;
  /** By the class that was asked for, whatever ageing has made of it. */
  activeByPriority: Record<TaskPriority, Integer>;
  pendingByPriority: Record<TaskPriority, Integer>;
  closed: boolean;
}

/** A place in the queue, and then a permit. */
export interface Ticket {
  readonly isActive: boolean;
  /** Resolves when it stops waiting: it is active, or has left. */
  readonly waited: Promise<void>;
  leave(): void;
}

interface Waiter {
  arrival: number;
  since: number;
  admit(): void;
}

/** Admits an agent's work a few pieces at a time: by class, then in order of arrival. Nothing is preempted. */
export class Scheduler {
  isClosed = false;
  readonly #maxActive: number;
  readonly #agingIntervalMs: number;
  readonly #classes = TASK_PRIORITIES.map((name, rank) => ({ name, rank, active: 0, waiting: new Set<Waiter>() }));
  #active = 0;
  #arrivals = 0;

  constructor({ maxActive = 4, agingIntervalMs = 30_000 } = {}) {
    this.#maxActive = maxActive;
    this.#agingIntervalMs = agingIntervalMs;
  }

  get stats(): TaskSchedulerStats {
    const classes = this.#classes;
    const by = (count: (each: (typeof classes)[number]) => number) =>
      Object.fromEntries(classes.map((each) => [each.name, count(each)])) as Record<TaskPriority, number>;
    return {
      maxActive: this.#maxActive,
      active: this.#active,
      pending: classes.reduce((sum, { waiting }) => sum + waiting.size, 0),
      activeByPriority: by(({ active }) => active),
      pendingByPriority: by(({ waiting }) => waiting.size),
      closed: this.isClosed,
    };
  }

  request(priority: TaskPriority): Ticket {
    const own = this.#classes[TASK_PRIORITIES.indexOf(priority)] as { active: number; waiting: Set<Waiter> };
    const waited = deferred<void>();
    const setActive = (isActive: boolean) => {
      const change = Number(isActive) - Number(ticket.isActive);
      own.active += change;
      this.#active += change;
      ticket.isActive = isActive;
      own.waiting.delete(waiter);
      waited.resolve();
    };
    const waiter = { arrival: this.#arrivals++, since: 0, admit: () => setActive(true) };
    const ticket = {
      isActive: false,
      waited: waited.promise,
      leave: () => {
        setActive(false);
        this.#admitNext();
      },
    };
    // While there is room nobody waits. The clock is read only for a wait, as its first use loads several of Node's modules.
    if (this.#active < this.#maxActive) setActive(true);
    else own.waiting.add(Object.assign(waiter, { since: performance.now() }));
    return ticket;
  }

  /** The oldest of each class has aged the most, so only those five compete. */
  #admitNext(): void {
    if (this.#active >= this.#maxActive || this.#classes.every(({ waiting }) => waiting.size === 0)) return;
    const now = performance.now();
    const heads = this.#classes.flatMap(({ rank, waiting: [waiter] }) => {
      if (!waiter) return [];
      const aged = rank - Math.floor((now - waiter.since) / this.#agingIntervalMs);
      return { ...waiter, rank: Math.max(aged, Math.min(rank, INTERACTIVE)) };
    });
    heads.sort((a, b) => a.rank - b.rank || a.arrival - b.arrival)[0]?.admit();
  }
}
