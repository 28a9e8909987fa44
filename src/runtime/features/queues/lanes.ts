import type { AllowedCall, RunCall } from '../../agent/extension.ts';
import type { Run } from '../../agent/run.ts';
import { Permit } from '../../agent/scheduler/permit.ts';
import { Scheduler } from '../../agent/scheduler/scheduler.ts';
import type { RunServices } from '../../agent/services.ts';
import { textResult, withinTime } from '../../agent/tool.ts';
import { deferred } from '../../base/async/deferred.ts';
import { TimeoutError, withTimeout } from '../../base/async/timeout.ts';
import type { ExternalTask } from '../../protocol/events.ts';
import type { ToolCall, ToolResult } from '../../protocol/messages.ts';
import { LANES, type Lane } from '../../protocol/tool-info.ts';
import { unseenChanges } from '../verify/changed-elsewhere.ts';
import type { LaneHandler, QueueConfig, QueueStats } from './options.ts';
import type { QueueHost } from './queues.ts';
import { effectOf, type OpenTask, TaskLog } from './task-log.ts';

const CONCURRENCY = { control: 2, query: 4, execute: 2, generate: 1 };
const EXTERNAL_TIMEOUT_MS = 60_000;

type Handlers = Partial<Record<Lane, LaneHandler>>;
type Caller = Pick<RunServices, 'run' | 'task' | 'log' | 'root' | 'emit'>;

/** Gives each call a place in its lane, and then runs it here or waits for the host's result. */
export class Lanes {
  readonly tasks: TaskLog;
  readonly #host: QueueHost;
  readonly #config: QueueConfig;
  readonly #handlers: Handlers;
  readonly #schedulers: Record<Lane, Scheduler>;
  /** The latest prompt's, whose status has to account for what its subagents change too. */
  #run: Run | undefined;
  /** How many calls wait for the host, and when the last of them stops. */
  #waits = 0;
  #waitsOver = deferred<void>();

  private constructor(host: QueueHost, config: QueueConfig, handlers: Handlers) {
    this.#host = host;
    this.#config = config;
    this.#handlers = handlers;
    this.tasks = new TaskLog(host, config);
    const schedulerOf = (lane: Lane) => new Scheduler({ maxActive: config[`${lane}Concurrency`] ?? CONCURRENCY[lane] });
    this.#schedulers = Object.fromEntries(LANES.map((lane) => [lane, schedulerOf(lane)])) as Record<Lane, Scheduler>;
  }

  static async open(host: QueueHost, config: QueueConfig, handlers: Handlers): Promise<Lanes> {
    const lanes = new Lanes(host, config, handlers);
    await host.log.follow((entry) => lanes.tasks.apply(entry));
    return lanes;
  }

  async beginRun(run: Run): Promise<void> {
    this.#run = run;
    await this.tasks.sweep();
  }

  async stats(): Promise<QueueStats> {
    const externalPending = (await this.tasks.pending()).length;
    const total = (key: 'pending' | 'active') =>
      LANES.reduce((sum, lane) => sum + this.#schedulers[lane].stats[key], 0);
    return { totalPending: total('pending'), totalActive: total('active'), externalPending };
  }

  async run(call: AllowedCall, run: RunCall, caller: Caller, signal: AbortSignal): Promise<ToolResult> {
    const lane = this.#laneOf(call);
    if (!lane) return run(signal);
    const running = new Permit(this.#schedulers[lane]).run(signal, async () => {
      const mode = this.#handlers[lane]?.mode ?? 'internal';
      const task = this.#taskFor(call, lane, caller);
      if (mode === 'internal') return this.#runHere(task, run, signal);
      if (mode === 'hybrid') return this.#announce(task, () => this.#runHere(task, run, signal));
      if (!task.read_only) await caller.log.markStart(call.id);
      signal.throwIfAborted();
      caller.emit('tool_execution_start', { id: call.id, name: call.name, args: call.args });
      return this.#awaitHost(this.tasks.add(task, true), caller, signal);
    });
    const { pending } = this.#schedulers[lane].stats;
    if (pending === (this.#config.alertDepth ?? 16))
      this.#host.emit('queue_alert', { level: 'warning', message: `The ${lane} lane has a backlog of ${pending}.` });
    return running;
  }

  async resume(call: ToolCall, caller: Caller, signal: AbortSignal): Promise<ToolResult | undefined> {
    const open = this.tasks.find(call.id);
    return open && this.#awaitHost(open, caller, signal);
  }

  /**
   * A call that only makes other calls, as a subagent or a script does, has no lane: it would hold the place that they
   * wait for. Nor has the host's own, with which it may be serving a task.
   */
  #laneOf({ name, access, isDirect }: AllowedCall): Lane | undefined {
    const { lane = 'execute' } = this.#host.toolInfo(name);
    const touchesNothing = access.kind === 'none' && access.changes === undefined;
    return isDirect || (touchesNothing && (lane === 'query' || lane === 'execute')) ? undefined : lane;
  }

  #taskFor({ id, name, args, isRepeatable }: AllowedCall, lane: Lane, { task, root }: Caller): ExternalTask {
    const { log, toolInfo } = this.#host;
    const { mode, timeoutMs } = this.#handlers[lane] ?? {};
    const isExternal = mode === 'external';
    // A person who is asked a question may take their time.
    const usual = lane === 'control' && !isExternal ? undefined : this.#config.timeoutMs;
    return {
      task_id: log.env.newId(),
      session_id: log.sessionId,
      tool_id: task ? `${task.id}:${id}` : id,
      lane,
      mode: isExternal ? 'external' : 'hybrid',
      command_type: toolInfo(name).name,
      payload: args,
      workspace: root,
      read_only: isRepeatable,
      timeout_ms: timeoutMs ?? usual ?? (isExternal ? EXTERNAL_TIMEOUT_MS : undefined),
    };
  }

  async #announce(task: ExternalTask, run: () => Promise<ToolResult>): Promise<ToolResult> {
    const { emit, secrets } = this.#host;
    let success = false;
    emit('external_task_pending', structuredClone(secrets.redactAll(task)));
    try {
      const result = await run();
      success = !result.error;
      return result;
    } finally {
      emit('external_task_completed', { task_id: task.task_id, tool_id: task.tool_id, success });
    }
  }

  async #runHere(task: ExternalTask, run: RunCall, signal: AbortSignal): Promise<ToolResult> {
    const error = timeoutOf(task);
    for (let attempts = 1; ; attempts++) {
      let isLate = false;
      const result = await withinTime(task.timeout_ms, `[${error}]`, signal, (limited) =>
        run(limited).finally(() => {
          isLate = limited.aborted && !signal.aborted;
        }),
      );
      if (!isLate || !result.error) return result;
      if (await this.#retries(task, attempts)) continue;
      await this.tasks.giveUp(task, attempts, error);
      return result;
    }
  }

  async #awaitHost(open: OpenTask, caller: Caller, signal: AbortSignal): Promise<ToolResult> {
    const { task } = open;
    open.isAwaited = true;
    if (!task.read_only)
      unseenChanges.set(
        (caller.task && this.#run) || caller.run,
        `A call of ${task.command_type} ran outside a3s, so what it changed is not known.`,
      );
    try {
      if (open.attempts === 0) await this.#offer(task, caller);
      while (!(await this.#endsInTime(open, signal))) {
        if (await this.#retries(task, open.attempts)) await (open.hasEnded || this.#offer(task, caller));
        else await this.tasks.giveUp(task, open.attempts, timeoutOf(task));
      }
      return await open.result.promise;
    } catch (error) {
      if (!signal.aborted) throw error;
      if (open.hasEnded) return await open.result.promise;
      const reason = `Interrupted before a result came. ${effectOf(task)}`;
      await this.tasks.giveUp(task, open.attempts, reason);
      return textResult(reason, undefined, 'interrupted');
    } finally {
      this.tasks.forget(open);
    }
  }

  #offer(payload: ExternalTask, { task }: Caller): Promise<void> {
    return this.tasks.record({ type: 'external_task_pending', payload }, task ? undefined : payload.tool_id);
  }

  /** Other sessions may work meanwhile. Only the last call to stop waiting takes the slot back. */
  async #endsInTime(open: OpenTask, signal: AbortSignal): Promise<boolean> {
    const waiting = withTimeout(open.task.timeout_ms ?? EXTERNAL_TIMEOUT_MS, () => open.result.promise, signal).catch(
      (error) => (error instanceof TimeoutError ? undefined : Promise.reject(error)),
    );
    if (this.#waits++ === 0) this.#waitsOver = deferred();
    const resumed = this.#host.permit.suspend(signal, this.#waitsOver.promise);
    resumed.catch(() => {});
    await waiting.finally(() => --this.#waits === 0 && this.#waitsOver.resolve());
    if (this.#waits === 0) await resumed;
    return open.hasEnded;
  }

  /** What may have changed something is never tried again. */
  async #retries({ task_id, read_only }: ExternalTask, attempts: number): Promise<boolean> {
    if (!read_only || attempts > (this.#config.maxRetries ?? 1)) return false;
    await this.tasks.record({ type: 'command_retry', payload: { command_id: task_id, attempt: attempts + 1 } });
    return true;
  }
}

const timeoutOf = (task: ExternalTask): string =>
  `Timed out after ${task.timeout_ms} ms, the limit of the ${task.lane} lane. ${effectOf(task)}`;
