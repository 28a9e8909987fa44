import type { PendingConfirmation } from '../agent/interactions.ts';
import {
  type ControlOptions,
  type ControlReceipt,
  type InterruptOptions,
  RunControl,
  type RunControlSnapshot,
} from '../agent/runs/control.ts';
import type { RunSnapshot } from '../agent/runs/ledger.ts';
import type { RunResult } from '../agent/runs/result.ts';
import type { RunEventPage, Runs, SpawnedRun } from '../agent/runs/runs.ts';
import type { TaskSchedulerStats } from '../agent/scheduler/scheduler.ts';
import { choice, count, flag, identifier, optional, text, whole } from '../base/validate.ts';
import { GRANT_SCOPES, type GrantScope } from '../permissions/rules/grants.ts';
import type { EventEnvelopeV1 } from '../protocol/events.ts';
import { inputOf, type Prompt } from '../protocol/prompt.ts';
import { Conversation } from './conversation.ts';
import { checkInterruptOptions, checkSteerOptions } from './options.ts';

const PAGE_SIZE = 256;

/** What a host does to runs from outside: steer them, answer them, look them up and take them up again. */
export class Supervised extends Conversation {
  readonly #control = new RunControl({
    state: this.state,
    run: () => this.runner.current,
    fire: async (event, fields) =>
      (await (await this.loadEngine()).extensions.hooks.fire(event, { ...fields })).denial?.reason,
    cancel: (reason) => this.cancel(reason),
  });
  #runs: Promise<Runs> | undefined;

  /** Adds a user message to the running turn, at its next model call. */
  async steer(prompt: Prompt, options: ControlOptions = {}): Promise<ControlReceipt> {
    checkSteerOptions(options, 'options');
    return this.#control.steer(inputOf(prompt), options);
  }

  /** `cancel` with guards, hooks and a receipt. */
  async interrupt(options: InterruptOptions = {}): Promise<ControlReceipt> {
    checkInterruptOptions(options, 'options');
    // With no run, there may still be background tasks and direct calls to stop.
    const stopsTheRest = !this.runner.current && options.runId === undefined && options.requestId === undefined;
    const [receipt] = await Promise.all([this.#control.interrupt(options), stopsTheRest && this.cancel()]);
    return receipt;
  }

  runControlSnapshot(): RunControlSnapshot | null {
    const run = this.runner.current;
    return run ? { runId: run.id, turnId: run.turnId, turnRevision: run.turnRevision } : null;
  }

  /** Every run of a prompt, oldest first. */
  async runs(): Promise<RunSnapshot[]> {
    return (await this.#loadRuns()).all();
  }

  async runSnapshot(runId: string): Promise<RunSnapshot | null> {
    return (await this.#loadRuns(runId)).snapshot(runId);
  }

  async currentRun(): Promise<RunSnapshot | null> {
    const run = this.runner.current;
    return run ? this.runSnapshot(run.id) : null;
  }

  /** False unless that run is under way. */
  async cancelRun(runId: string): Promise<boolean> {
    identifier(runId, 'The run id');
    return this.runner.current?.id === runId && this.cancel();
  }

  /** A run's events as the log has them, numbered from 1. They are the same in every process. */
  async runEvents(runId: string): Promise<EventEnvelopeV1[]> {
    return (await (await this.#loadRuns(runId)).events(runId))?.events ?? [];
  }

  async runEventPage(runId: string, afterSequence?: number | null, limit = PAGE_SIZE): Promise<RunEventPage | null> {
    whole(afterSequence ?? 0, 'afterSequence');
    count(limit, 'limit');
    return (await this.#loadRuns(runId)).events(runId, afterSequence ?? 0, limit);
  }

  /** Goes on with a run from where its log ends, under the same id. One that has completed gives its result. */
  async resumeRun(runId: string): Promise<RunResult> {
    identifier(runId, 'The run id');
    await this.runner.resume(runId)?.finished;
    return (await this.#loadRuns()).resultOf(runId);
  }

  /** Starts a run without waiting for it. The same id and prompt again start nothing. */
  async spawnRunWithId(runId: string, prompt: Prompt): Promise<SpawnedRun> {
    const input = inputOf(prompt);
    return (await this.#loadRuns(runId)).spawn(runId, { input });
  }

  /** `resumeRun` under a new id, without waiting for it. */
  async spawnRecoveryWithRunId(fromRunId: string, runId: string): Promise<SpawnedRun> {
    identifier(fromRunId, 'The run id');
    return (await this.#loadRuns(runId)).spawn(runId, { recovers: fromRunId });
  }

  taskSchedulerStats(): TaskSchedulerStats {
    return this.state.permit.scheduler.stats;
  }

  pendingConfirmations(): PendingConfirmation[] {
    return this.runner.isClosed ? [] : this.state.interactions.pendingConfirmations;
  }

  /**
   * `reason` is passed to the model with a refusal. With a `scope`, an approval lasts beyond this call.
   * After a restart, the answer also resumes the run that asked.
   */
  confirmToolUse(toolId: string, approved: boolean, reason?: string, scope?: GrantScope): true {
    const { interactions, log } = this.state;
    this.runner.requireOpen();
    flag(approved, 'approved');
    optional(text)(reason, 'The reason');
    optional(choice(GRANT_SCOPES))(scope, 'The scope');
    const wasParked = interactions.answerConfirmation(toolId, { approved, reason, scope });
    if (wasParked && !this.runner.current) this.runner.resume(log.history.lastRun?.id ?? '');
    return true;
  }

  /** Goes from default mode to accept, which asks only for what leaves the workspace or the sandbox. */
  acceptEdits(): void {
    if (this.state.mode === 'default') this.setMode('accept');
  }

  answerQuestion(questionId: string, answer?: string): void {
    optional(text)(answer, 'The answer');
    this.state.interactions.answerQuestion(questionId, answer);
  }

  #loadRuns(...runIds: string[]): Promise<Runs> {
    for (const id of runIds) identifier(id, 'The run id');
    this.#runs ??= import('../agent/runs/runs.ts')
      .then(({ Runs }) => Runs.open(this.state, this.runner))
      .catch((error) => {
        this.#runs = undefined;
        throw error;
      });
    return this.state.log.isHandedOff ? this.state.log.catchUp().then(() => this.#runs as Promise<Runs>) : this.#runs;
  }
}
