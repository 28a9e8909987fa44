import { setTimeout as sleep } from 'node:timers/promises';
import type { Control } from '../../agent/control.ts';
import { UNKNOWN_OUTCOME } from '../../agent/log/log.ts';
import type { Run } from '../../agent/run.ts';
import type { Job } from '../../agent/runs/execute-run.ts';
import { EXTENSION } from '../../agent/session-handle.ts';
import type { SessionState } from '../../agent/state.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import { callLabel, textIn } from '../../protocol/content.ts';
import type { Emit, EventEnvelopeV1, EventPayloads, RunFailure } from '../../protocol/events.ts';
import { Dispatcher } from './dispatcher.ts';
import { cannotCross, fleetModel } from './placement.ts';
import type { FromSubmitter, FromWorker, JobOptions } from './protocol.ts';
import { submit } from './submission.ts';

/**
 * `executeRun`, with a worker at the loop. The run is recorded here, and the log is then handed off to the fleet, where each
 * worker that gets the job resumes the run from wherever the log ends. The last event is `agent_end` or `error`.
 */
export async function executeRunOnFleet(
  state: SessionState,
  jobOptionsFor: () => JobOptions,
  run: Run,
  job: Job,
  onRecorded: () => void,
): Promise<void> {
  const { log, root } = state;
  let jobOptions: JobOptions;
  try {
    const { options = {}, input = { content: [] } } = job;
    if (job.history) throw cannotCross('A given history');
    if (options[EXTENSION] || options.restriction) throw cannotCross("A run's own extension or restriction");
    jobOptions = jobOptionsFor();
    jobOptions.verify = options.verify ?? jobOptions.verify;
    await Dispatcher.for(state.config);
    await log.begin(root);
    await log.closeOpenCalls(job.input ? 'all' : 'begun');
    await log.append({ type: 'run_start', ...(job.start ?? { input }) });
  } catch (error) {
    state.emit('error', failureOf(error));
    throw A3sError.from(error);
  }
  onRecorded();
  await new RemoteRun(state, run).follow(jobOptions);
}

class RemoteRun {
  readonly #state: SessionState;
  readonly #run: Run;
  /** Steering that is on its way, by request id. */
  readonly #steering = new Map<string, Control>();
  /** The events of the run's end, as projected from the log. They wait until the session is ours again. */
  #ending: EventEnvelopeV1[] = [];

  constructor(state: SessionState, run: Run) {
    this.#state = state;
    this.#run = run;
  }

  async follow(jobOptions: JobOptions): Promise<void> {
    const state = this.#state;
    const run = this.#run;
    const { log } = state;
    const work = { kind: 'run', projectKey: log.projectKey, sessionId: log.sessionId, runId: run.id } as const;
    const client = {
      run,
      signal: run.signal,
      onMessage: (message: FromWorker) => this.#onMessage(message),
      takeOutgoing: () => this.#takeOutgoing(),
    };
    let cause: unknown;
    try {
      await log.handOff(this.#readLog);
      await submit(state, jobOptions, work, client);
    } catch (error) {
      cause = error;
    }
    const failure = await this.#end(cause).catch((error) => {
      // The log stays as the worker left it, and the session's next step tries again.
      const failure = failureOf(cause ?? error);
      state.emit('error', failure);
      return failure;
    });
    if (failure) throw new A3sError(failure.code, failure.message, failure.suggestion);
  }

  async #end(cause: unknown): Promise<RunFailure | undefined> {
    const state = this.#state;
    const run = this.#run;
    const { log, emit } = state;
    await this.#takeLogBack().finally(() => this.#settleSteering());
    const { choice, lastRun, openCalls } = log.history;
    if (choice) Object.assign(state, { model: fleetModel(choice.model), effort: choice.effort });
    const last = this.#ending.at(-1);
    for (const { type, payload } of this.#ending) emit(type, payload as never);
    if (last) return last.type === 'error' ? last.payload : undefined;

    for (const call of openCalls.values()) if (log.history.callStates.get(call.id)?.mayHaveBegun) this.#warnOf(call);
    await log.closeOpenCalls('begun');
    if (lastRun?.hasActed)
      run.verification = { status: 'unverified', checks: [], reason: 'It may have changed files on a worker.' };
    const error = failureOf(cause);
    await log
      .append({ type: 'run_end', verification: run.verification, error, interruptedBy: run.interruptedBy })
      .catch(swallow("log a remote run's end"));
    return error;
  }

  /** A worker that was told to stop, or has died, holds the session a little longer. */
  async #takeLogBack(): Promise<void> {
    const { timeoutMs, pollMs } = (await Dispatcher.for(this.#state.config)).settings;
    for (const began = performance.now(); ; await sleep(pollMs)) {
      try {
        return await this.#state.log.takeBack();
      } catch (error) {
        if (A3sError.from(error).code !== 'SESSION_LOCKED' || performance.now() - began > timeoutMs) throw error;
      }
    }
  }

  /** Receives what workers have logged, and emits the events that a dead one may not have sent. */
  readonly #readLog: Emit = (type, payload) => {
    const event = { type, payload } as EventEnvelopeV1;
    if (event.type === 'agent_start') this.#ending = [];
    else if (endsRun(event)) this.#ending.push(event);
    else if (event.type === 'tool_end' && event.payload.output === UNKNOWN_OUTCOME) {
      this.#state.emit(type, payload);
      this.#warnOf(event.payload);
    }
  };

  async #onMessage(message: FromWorker): Promise<void> {
    const { log, emit } = this.#state;
    const run = this.#run;
    if (message.type === 'taken') run.status = 'executing';
    if (message.type === 'refused') this.#takeSteering(message.requestId)?.reject(message.code, message.reason);
    if (message.type !== 'event') return;
    const event = message.event as EventEnvelopeV1;
    if (endsRun(event)) return;
    if (event.type === 'agent_start' && event.payload.recovers !== undefined) return log.catchUp();
    if (event.type === 'run_control_applied') this.#takeSteering(event.payload.request_id)?.apply(run);
    emit(event.type, event.payload as never);
  }

  #takeOutgoing(): FromSubmitter[] {
    return this.#run.steering.splice(0).map(({ input, control, deadline }) => {
      const { request_id: requestId } = control.receipt;
      const images = input.content.filter((part) => part.type === 'image');
      const withinMs = Number.isFinite(deadline) ? deadline - performance.now() : undefined;
      this.#steering.set(requestId, control);
      return { type: 'steer', requestId, withinMs, prompt: { text: textIn(input), images, files: input.files } };
    });
  }

  #takeSteering(requestId: string): Control | undefined {
    const control = this.#steering.get(requestId);
    this.#steering.delete(requestId);
    return control;
  }

  #settleSteering(): void {
    for (const [id, control] of this.#steering) {
      if (this.#state.log.history.controls.has(id)) control.apply(this.#run);
      else control.reject('NO_ACTIVE_RUN');
    }
  }

  #warnOf({ name, args }: Pick<EventPayloads['tool_end'], 'name' | 'args'>): void {
    const message = `A worker was lost during this call, so its outcome is unknown, and a3s does not run it again: ${callLabel(name, args)}`;
    this.#state.emit('notice', { level: 'warning', message });
  }
}

const endsRun = ({ type, payload }: EventEnvelopeV1): boolean =>
  type === 'agent_end' || type === 'error' || (type === 'run_control_applied' && payload.operation === 'interrupt');

function failureOf(error: unknown): RunFailure {
  const { code, message, suggestion } = A3sError.from(error);
  return { code, message, suggestion };
}
