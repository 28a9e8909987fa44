import type { Extension, LoopHook } from '../../agent/extension.ts';
import { clip } from '../../agent/output/truncate.ts';
import type { Run } from '../../agent/run.ts';
import type { Permit } from '../../agent/scheduler/permit.ts';
import type { RunServices } from '../../agent/services.ts';
import type { Tool } from '../../agent/tool.ts';
import { deferred, unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { cut, firstLine } from '../../base/strings.ts';
import type { Config } from '../../config/load.ts';
import { NOTHING_SPENT, type Spending } from '../../protocol/spending.ts';
import { type AgentDefinition, type AgentSources, agentNamed, allAgents, BUILT_IN_AGENTS } from './agents.ts';
import type { ChildServices } from './child.ts';
import { type SubagentTask, snapshotOf } from './snapshot.ts';
import { awaitedIn, reportOf, taskTools } from './tools.ts';

const MAX_LISTED_BYTES = 3000;
const MAX_KEPT = 200;

export interface SubagentOptions {
  /** A run ends without waiting for its background tasks, and the model hears of them with a later prompt. */
  keepBackgroundTasks?: boolean;
}

interface TasksHost {
  config: Config;
  options: SubagentOptions;
  permit: Permit;
}

/** What it takes to start a subagent. */
export type TaskServices = ChildServices & Pick<RunServices, 'task' | 'limits'>;

export interface TaskRequest {
  agent: string | AgentDefinition;
  prompt: string;
  /** A few words for the user. */
  description?: string;
  maxSteps?: number;
  /** A JSON Schema that the answer has to fit. */
  outputSchema?: Record<string, unknown>;
  /** It works on a branch of its own, in a separate copy of the repository. */
  worktree?: boolean;
}

export interface TaskResult extends Spending {
  success: boolean;
  /** The answer, or why there is none. */
  output: string;
  /** The answer as data, if a schema was given. */
  value?: unknown;
}

export interface Task {
  id: string;
  agent: string;
  description: string;
  /** What it is doing now, in a few words. */
  status: string;
  isBackground: boolean;
  wasStopped?: boolean;
  result?: TaskResult;
}

export interface StartedTask extends Task {
  /** Never rejects. */
  finished: Promise<TaskResult>;
  /** Settles when it ends, or is sent to the background. */
  released: Promise<unknown>;
  detach(): void;
  stop(): void;
}

interface StartOptions {
  signal: AbortSignal;
  toolId?: string;
  background?: boolean;
  /** Only the model's own calls are: whoever else starts a task needs its result. */
  detachable?: boolean;
}

/** A session's subagents. */
export class Tasks implements Extension {
  /** Runs of a goal or a loop, which have their own brief and verifier: `ultracode` neither plans nor delegates for them. */
  readonly selfDirected = new WeakSet<Run>();
  readonly #host: TasksHost;
  readonly #sources: AgentSources;
  readonly #tools = taskTools(this);
  /** Runs that go on only to sum up what their subagents found. */
  readonly #synthesising = new WeakSet<Run>();
  #tasks: StartedTask[] = [];
  /** Background tasks that have ended, and that the model has not heard of. */
  readonly #unreported: Task[] = [];
  /** Tasks that wait for one of the working ones to end, in order. */
  readonly #waiting = new Set<() => void>();
  #working = 0;

  constructor(host: TasksHost, sources: AgentSources) {
    this.#host = host;
    this.#sources = sources;
  }

  /** The running ones, and the latest that have ended. */
  get all(): StartedTask[] {
    return this.#tasks;
  }

  get running(): StartedTask[] {
    return this.#tasks.filter(({ result }) => !result);
  }

  snapshots(): SubagentTask[] {
    return this.#tasks.map(snapshotOf);
  }

  async cancel(id: string): Promise<boolean> {
    const task = this.running.find((each) => each.id === id);
    task?.stop();
    return (await task?.finished) !== undefined;
  }

  tools({ task }: Pick<RunServices, 'task'>): Tool[] {
    return task || this.#host.config.settings.autoDelegation?.allowManualDelegation === false ? [] : this.#tools;
  }

  agents(): Promise<AgentDefinition[]> {
    return allAgents(this.#sources);
  }

  async agentNamed(name: string): Promise<AgentDefinition> {
    return agentNamed(await this.agents(), name);
  }

  /** Once background tasks have reported, the model may only answer, or it could go on delegating for ever. */
  assertMayStart(what: 'task' | 'agent' | 'flow', run: Run): void {
    if (this.#synthesising.has(run))
      throw new A3sError('TOOL_FAILED', `No ${what} can start now: this continuation is only for your final answer.`);
  }

  /** Runs a subagent to its end. It rejects only if the agent does not exist, or none may be started. */
  async run(context: TaskServices, request: TaskRequest, signal: AbortSignal, toolId?: string): Promise<TaskResult> {
    return (await this.start(context, request, { signal, toolId })).finished;
  }

  async start(
    context: TaskServices,
    request: TaskRequest,
    { signal, toolId, background = false, detachable = false }: StartOptions,
  ): Promise<StartedTask> {
    if (context.task) throw new A3sError('TOOL_FAILED', 'A subagent cannot start another.');
    const agent = typeof request.agent === 'string' ? await this.agentNamed(request.agent) : request.agent;
    const { runChild } = await import('./child.ts');
    const { emit, log } = context;
    const { config, permit } = this.#host;
    const abort = new AbortController();
    const released = deferred<void>();
    const finished = deferred<TaskResult>();
    const started: StartedTask = {
      id: log.env.newShortId(),
      agent: agent.name,
      description: firstLine(request.description || request.prompt, 200),
      status: 'waiting for its turn',
      isBackground: background,
      finished: finished.promise,
      released: released.promise,
      detach() {
        if (!detachable || started.result) return;
        started.isBackground = true;
        released.resolve();
        emit('subagent_progress', { task_id: started.id, status: started.status, background: true });
      },
      stop() {
        started.wasStopped ||= !started.result;
        abort.abort(new A3sError('CANCELLED', 'Stopped by the user.'));
      },
    };
    const { id: task_id, description } = started;
    this.#tasks = [...this.#tasks.filter(({ result }, n, all) => !result || n >= all.length - MAX_KEPT), started];
    emit('subagent_start', { task_id, agent: agent.name, description, tool_id: toolId, background });
    if (background) released.resolve();
    // Esc ends background tasks too, but through `Session.interrupt`: a run's own signal outlives its use.
    const onAbort = () => started.isBackground || started.stop();
    // A signal of its own, as Node warns of more than ten listeners on one.
    const own = AbortSignal.any([signal]);
    own.addEventListener('abort', onAbort);
    if (signal.aborted) started.stop();

    const releasePermit = permit.keep();
    const work = () => runChild(context, config, agent, request, started, abort.signal);
    this.#withConcurrencyLimit(context.limits.maxParallelTasks, abort.signal, work).then((result) => {
      own.removeEventListener('abort', onAbort);
      releasePermit();
      started.result = result;
      if (started.isBackground) this.#unreported.push(started);
      const { output, success, usage, cost } = result;
      emit('subagent_end', { task_id, output, success, usage, cost, background: started.isBackground });
      finished.resolve(result);
      released.resolve();
    });
    return started;
  }

  hook({ task, log, run, toolContext }: Pick<RunServices, 'task' | 'log' | 'run' | 'toolContext'>): LoopHook {
    if (task) return {};
    const report = async () => {
      const reports = this.#unreported.splice(0).map((each) => clip(reportOf(each), toolContext.outputLimit().bytes));
      if (reports.length > 0) await log.tellModel(`Background tasks have ended.\n\n${reports.join('\n\n')}`);
      return reports.length > 0;
    };
    // A crash, a fork, a new config or quitting leaves the model waiting for reports that cannot come.
    const reportLost = async () => {
      const lost = awaitedIn(log.history.messages).filter(({ id }) => !this.#tasks.some((each) => each.id === id));
      const output = 'It ended with an earlier run of this session, and left no report. Its work may be half done.';
      const result = { ...NOTHING_SPENT, success: false, output };
      if (lost.length > 0) await log.tellModel(lost.map((each) => reportOf({ ...each, result })).join('\n\n'));
    };
    return {
      beforePrompt: async () => {
        const added = (await this.agents()).filter((agent) => !BUILT_IN_AGENTS.includes(agent));
        const maxLength = Math.floor(MAX_LISTED_BYTES / Math.max(1, added.length));
        const rows = added.map(
          ({ name, description }) => `- ${name}: ${cut(description.replace(/\s+/g, ' '), maxLength)}`,
        );
        if (added.length > 0 || log.history.topic('agents'))
          await log.announce('agents', `More agents for the task tool:\n${rows.join('\n') || '(none)'}`);
        await report();
        await reportLost();
      },
      beforeRequest: async () => void (await report()),
      shouldContinue: async () => {
        if (!this.#host.options.keepBackgroundTasks) await unlessAborted(run.signal, this.settled());
        if (!(await report())) return false;
        this.#synthesising.add(run);
        return true;
      },
    };
  }

  /** Resolves once all have cleaned up. */
  async close(): Promise<void> {
    for (const each of this.running) each.stop();
    await this.settled();
  }

  /** Resolves once those that are running now have ended. */
  settled(): Promise<unknown> {
    return Promise.all(this.running.map(({ finished }) => finished));
  }

  /** A task that is stopped while it waits is let in at once, as all that it will do is say so. */
  async #withConcurrencyLimit<T>(width: number, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const turn = deferred<void>();
    const admit = () => {
      if (!this.#waiting.delete(admit)) return;
      this.#working++;
      turn.resolve();
    };
    this.#waiting.add(admit);
    signal.addEventListener('abort', admit);
    if (this.#working < width || signal.aborted) admit();
    await turn.promise;
    try {
      return await work();
    } finally {
      const [next] = this.#waiting;
      if (--this.#working < width) next?.();
    }
  }
}
