import { CallQueue } from '../../agent/pipeline/call-queue.ts';
import type { Run } from '../../agent/run.ts';
import type { RunServices } from '../../agent/services.ts';
import { PERFORM, type SessionHandle } from '../../agent/session-handle.ts';
import type { SessionState } from '../../agent/state.ts';
import { textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import { LocalSteps } from '../../features/flows/local-steps.ts';
import {
  isHarmless,
  labelOf,
  noteSeen,
  type Outcome,
  type Step,
  type StepControl,
  type StepExecutor,
} from '../../features/flows/steps.ts';
import type { Tasks } from '../../features/subagents/tasks.ts';
import { changedElsewhere } from '../../features/verify/changed-elsewhere.ts';
import type { Verify } from '../../features/verify/verify.ts';
import type { EventType } from '../../protocol/events.ts';
import type { JobOptions, StepResult, Work } from './protocol.ts';
import { submit } from './submission.ts';

const READ_WIDTH = 8;
const UNVERIFIABLE = "A fleet's workers changed files, and no one process saw all of it.";

/** Has workers run a flow's steps, a job each. The script and its journal stay here. */
export class FleetSteps implements StepExecutor {
  readonly #state: SessionState;
  readonly #run: Run;
  readonly #parentId: string;
  readonly #tools = new CallQueue(READ_WIDTH);
  readonly #agents: CallQueue;
  readonly #jobOptionsFor: () => JobOptions;
  readonly #seen: Map<string, string>;
  readonly #running = new Set<Promise<unknown>>();
  /** Once the fleet has failed a step, no other starts. */
  #failure: unknown;

  constructor(state: SessionState, context: RunServices, parentId: string, jobOptionsFor: () => JobOptions) {
    this.#jobOptionsFor = jobOptionsFor;
    this.#state = state;
    this.#run = context.run;
    this.#parentId = parentId;
    this.#agents = new CallQueue(context.limits.maxParallelTasks);
    this.#seen = new Map(context.toolContext.seen());
  }

  /** What goes wrong with the fleet is no outcome, so a script cannot catch it and try again. */
  async execute(step: Step, control: StepControl): Promise<Outcome> {
    const concurrent = step.kind !== 'tool' || isHarmless(step.name);
    try {
      return await (step.kind === 'agent' ? this.#agents : this.#tools).run(
        async () => ({ concurrent }),
        () => {
          if (this.#failure) throw this.#failure;
          const job = this.#submit(step, control, concurrent).catch((error) => {
            this.#failure ??= error;
            throw error;
          });
          this.#running.add(job);
          return job.finally(() => this.#running.delete(job));
        },
      );
    } catch (error) {
      if (control.signal.aborted) return { output: 'Interrupted.', error: 'interrupted' };
      // Ending the flow now would cut the other steps off, and leave their outcomes unknown too.
      await Promise.allSettled(this.#running);
      throw error;
    }
  }

  recall(outcome: Outcome): void {
    noteSeen(this.#seen, outcome);
  }

  async close(): Promise<void> {}

  async #submit(step: Step, { signal, beforeChange }: StepControl, needsNoDigests: boolean): Promise<Outcome> {
    const state = this.#state;
    const run = this.#run;
    const seen = needsNoDigests ? {} : Object.fromEntries(this.#seen);
    const work: Work = { kind: 'step', step, parentId: this.#parentId, seen, restrictions: run.restrictions };
    let mayHaveChanged = false;
    const jobOptions = { ...this.#jobOptionsFor(), verify: undefined };
    const { outcome, spent, changedFiles } = (await submit(state, jobOptions, work, {
      run,
      signal,
      onMessage(message) {
        // Usage is emitted when it is entered in this session's log.
        if (message.type === 'event' && message.event.type !== 'side_usage')
          state.emit(message.event.type as EventType, message.event.payload as never);
      },
      beforeChange() {
        mayHaveChanged = true;
        return beforeChange?.();
      },
      beforeTakeover() {
        if (!mayHaveChanged) return;
        const message = `A worker was lost during a step that may have changed something: ${labelOf(step)}`;
        const next = 'Look at what was done, then run the flow with unknown set to "retry" or "skip".';
        throw new A3sError('OUTCOME_UNKNOWN', state.secrets.redact(message), next);
      },
    })) as StepResult;
    for (const name of changedFiles) changedElsewhere(run).set(name, UNVERIFIABLE);
    // A store that fails has been reported, and the step has finished all the same.
    if (spent.usage.total_tokens > 0)
      await state.log.append({ type: 'spent', ...spent }).catch(swallow("log a step's usage"));
    this.recall(outcome);
    return outcome;
  }
}

/** The worker's side: one step, in a session of its own. */
export function performStep(
  session: SessionHandle<{ tasks: Tasks; verify: Verify }>,
  { step, parentId, seen, restrictions }: Work & { kind: 'step' },
  beforeChange: (signal: AbortSignal) => Promise<unknown>,
): Promise<StepResult> {
  return session[PERFORM](async (context, { tasks, verify }) => {
    const { run, log } = context;
    run.restrictions.push(...restrictions);
    let outcome: Outcome = { output: '' };
    await verify.withStatus(context, async () => {
      const steps = new LocalSteps(context, { tasks, parentId });
      steps.recall({ ...outcome, seen });
      const control = { signal: run.signal, beforeChange: () => beforeChange(run.signal) };
      outcome = await steps.execute(step, control).finally(() => steps.close());
      return textResult('');
    });
    return { outcome, spent: log.history.spent, changedFiles: run.verification.changed_files ?? [] };
  });
}
