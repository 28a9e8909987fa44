import type { Restriction } from '../permissions/policy/restrictions.ts';
import type { Effort } from '../protocol/effort.ts';
import type { EventEnvelopeV1 } from '../protocol/events.ts';
import type { Mode } from '../protocol/modes.ts';
import type { Prompt } from '../protocol/prompt.ts';
import type { Extension } from './extension.ts';
import type { RunResult } from './run-result.ts';
import type { RunServices } from './services.ts';

/** The keys of what hands out a run's services. No entry point exports them, so only the runtime can use these. */
export const PERFORM = Symbol('perform');
export const EXTENSION = Symbol('extension');

/** What can be asked of one run. */
export interface RunOptions {
  [EXTENSION]?: Extension;
  /** In place of the session's `verify`. */
  verify?: string[];
  restriction?: Restriction;
}

/** A session, as a feature that drives one from outside knows it. `Needs` names the other features that it uses. */
export interface SessionHandle<Needs = unknown> {
  readonly id: string;
  readonly workspace: string;
  readonly settings: { effort: Effort; mode: Mode };
  setMode(mode: Mode): void;
  setEffort(effort: Effort): Promise<void>;
  subscribe(listener: (event: EventEnvelopeV1) => void): () => void;
  send(prompt: Prompt, options?: RunOptions): Promise<RunResult>;
  cancel(reason?: string): Promise<boolean>;
  undo(): Promise<unknown>;
  close(): Promise<void>;
  /**
   * Runs `work` as a run that has no prompt. `cancel` aborts its signal.
   * Work that `onlyWaits`, as for another session, takes no permit from the scheduler.
   */
  [PERFORM]<T>(
    work: (services: RunServices, needs: Needs) => Promise<T>,
    options?: { onlyWaits?: boolean },
  ): Promise<T>;
}
