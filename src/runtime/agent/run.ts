import { randomUUID } from 'node:crypto';
import { A3sError } from '../base/errors.ts';
import type { Restriction } from '../permissions/policy/restrictions.ts';
import type { AppliedControl, Verification } from '../protocol/events.ts';
import type { Input } from '../protocol/prompt.ts';
import type { Control } from './control.ts';

export type RunStatus = 'created' | 'planning' | 'executing' | 'verifying' | 'completed' | 'failed' | 'cancelled';

const STATUS_AFTER: Record<string, RunStatus> = {
  planning_start: 'planning',
  planning_end: 'executing',
  check_start: 'verifying',
  check_end: 'executing',
};

/** One prompt's work, from the prompt to the final reply. */
export class Run {
  readonly id: string;
  /** Messages that wait for the next model call. */
  readonly steering: { input: Input; control: Control; deadline: number }[] = [];
  /** They hold to the end of the run, and for its subagents. */
  readonly restrictions: Restriction[] = [];
  verification: Verification = { status: 'unchanged', checks: [] };
  /** While it is under way. How it ended is in the log. */
  status: RunStatus = 'created';
  /** Goes up with each new turn and each control that is applied, so that a host can tell that it is out of date. */
  turnRevision = 1;
  interruptedBy: AppliedControl | undefined;
  /** Settles once the run has cleaned up. */
  done: Promise<unknown> = Promise.resolve();
  readonly #abort = new AbortController();
  #turn = 1;

  constructor(id: string = randomUUID()) {
    this.id = id;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  get turnId(): string {
    return `${this.id}:${this.#turn}`;
  }

  /** Gets each of its events before any client does. */
  follow(type: string, payload: object): void {
    this.status = STATUS_AFTER[type] ?? this.status;
    const { turn } = payload as { turn: number };
    if (type !== 'turn_start' || turn === this.#turn) return;
    this.#turn = turn;
    this.turnRevision++;
  }

  interrupt(reason = 'Interrupted.'): void {
    this.stop(new A3sError('CANCELLED', reason));
  }

  stop(cause: A3sError): void {
    this.#abort.abort(cause);
  }
}
