import type { LoopHook } from '../../agent/extension.ts';
import { CallQueue } from '../../agent/pipeline/call-queue.ts';
import type { RunContext } from '../../agent/state.ts';
import { A3sError } from '../../base/errors.ts';
import { textIn } from '../../protocol/content.ts';
import type { ToolCall } from '../../protocol/messages.ts';
import { processIds, stopProcesses } from '../../tools/process.ts';
import { exactText } from '../../tools/read.ts';
import { agentNamed } from '../subagents/agents.ts';
import { requireMayStart } from '../subagents/tools.ts';
import { isHarmless, noteSeen, type Outcome, type Step, type StepControl, type StepExecutor } from './steps.ts';

const COMPOSITE = new Set(['program', 'batch', 'flow']);

export interface LocalOptions {
  /** The call that the steps belong to. */
  parentId: string;
  allowedTools?: string[];
  width?: number;
}

/** Runs steps in this process: tools through the one pipeline, and agents through the one loop. */
export class LocalSteps implements StepExecutor {
  readonly #context: RunContext;
  readonly #options: LocalOptions;
  readonly #queue: CallQueue;
  /** What the script reads, the model has not seen, so the script keeps a record of its own. */
  readonly #seen: Map<string, string>;
  readonly #earlierProcesses: string[];
  #questions = 0;

  constructor(context: RunContext, options: LocalOptions) {
    this.#seen = new Map(context.toolContext.seen());
    this.#context = context.derive({ toolContext: { ...context.toolContext, seen: () => this.#seen } });
    this.#options = options;
    this.#earlierProcesses = processIds(context.toolContext);
    this.#queue = new CallQueue(options.width ?? 8);
  }

  get waitsForUser(): boolean {
    return this.#questions > 0 || this.#context.state.interactions.pendingConfirmations.length > 0;
  }

  async execute(step: Step, control: StepControl): Promise<Outcome> {
    try {
      if (step.kind === 'tool') return await this.#call(step.name, step.args, control);
      return await (step.kind === 'file' ? this.#file(step.path, control) : this.#agent(step, control));
    } catch (error) {
      const { code, explanation } = A3sError.from(error);
      const kind = code === 'INVALID_ARGUMENT' ? 'invalid_call' : 'failed';
      return { output: explanation, error: control.signal.aborted ? 'interrupted' : kind };
    }
  }

  recall(outcome: Outcome): void {
    noteSeen(this.#seen, outcome);
  }

  /** Ends the background commands that the steps started. */
  async close(): Promise<void> {
    await stopProcesses(this.#context.toolContext, this.#earlierProcesses);
  }

  async #call(given: string, args: Record<string, unknown>, control: StepControl): Promise<Outcome> {
    const { parentId, allowedTools } = this.#options;
    const name = given.toLowerCase();
    if (COMPOSITE.has(name))
      throw new A3sError('INVALID_ARGUMENT', `${name} cannot be called from a script or a batch.`);
    if (allowedTools && !allowedTools.some((each) => each.toLowerCase() === name))
      return { output: `Not run. ${given} is not in allowed_tools.`, error: 'denied' };

    let onlyReads = false;
    const context = watching(this.#context, () => onlyReads || control.beforeChange?.());
    const asks = Number(name === 'ask_user');
    const { details, error, content } = await this.#queue.run(
      () => context.prepareNested(given, args, parentId),
      (call) => {
        control.signal.throwIfAborted();
        onlyReads = call.concurrent;
        this.#questions += asks;
        return call.run(control.signal).finally(() => (this.#questions -= asks));
      },
    );
    const { exitCode, seen } = details ?? {};
    const outcome = { output: textIn({ content }), error, exitCode, seen };
    this.recall(outcome);
    return outcome;
  }

  async #file(given: string, control: StepControl): Promise<Outcome> {
    const read = await this.#call('read', { file_path: given, limit: 1 }, control);
    if (read.error) return read;
    return { ...read, output: await exactText(given, read.seen, this.#context.toolContext) };
  }

  async #agent(step: Step & { kind: 'agent' }, { signal, beforeChange }: StepControl): Promise<Outcome> {
    const { extensions, state } = this.#context;
    requireMayStart('agent', this.#context);
    const agent = await agentNamed(this.#context, step.agent ?? 'general');
    const { prompt, description, schema: outputSchema, maxSteps, worktree } = step;
    const request = { agent, prompt, description, outputSchema, maxSteps, worktree };
    const refusal = await refusalAsTask(this.#context, { agent: agent.name, prompt }, signal);
    if (refusal) return { output: `Not run. ${refusal}`, error: 'denied' };
    const context = watching(this.#context, agent.readOnly ? undefined : beforeChange);
    const { success, output, value } = await extensions.tasks.run(context, request, signal, this.#options.parentId);
    const error = success ? undefined : signal.aborted ? 'interrupted' : 'failed';
    return { output, error, value: state.secrets.redactAll({ value }).value };
  }
}

/** An agent's step is no way round the hooks and rules of `task`. What it cannot obey, it takes as a refusal. */
async function refusalAsTask(context: RunContext, args: { agent: string; prompt: string }, signal: AbortSignal) {
  const call: ToolCall = { type: 'tool_call', id: `nested_${context.state.log.env.newId()}`, name: 'task', args };
  const outcome = await context.screenCall(call, signal);
  if (outcome.denial) return outcome.denial.reason;
  if (outcome.args) return "A hook changed the task, which a flow's step cannot follow.";
  const { decision, reason } = await context.checkPermission('task', { kind: 'none', names: [args.agent] });
  return decision === 'allow' ? undefined : reason;
}

/** A context that calls `beforeChange` when a call, its own or a subagent's, has been allowed and is about to run. */
function watching(context: RunContext, beforeChange: StepControl['beforeChange']): RunContext {
  if (!beforeChange) return context;
  const hook: LoopHook = {
    async beforeRunning({ name }) {
      if (!isHarmless(name)) await beforeChange();
    },
  };
  return context.derive({ hook });
}
