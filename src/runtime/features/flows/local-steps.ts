import { CallQueue } from '../../agent/pipeline/call-queue.ts';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { textIn } from '../../protocol/content.ts';
import { processIds, stopProcesses } from '../../tools/process.ts';
import { exactText } from '../../tools/read.ts';
import { runAgentStep } from '../subagents/agent-step.ts';
import type { Tasks } from '../subagents/tasks.ts';
import { isHarmless, noteSeen, type Outcome, type Step, type StepControl, type StepExecutor } from './steps.ts';

const COMPOSITE = new Set(['program', 'batch', 'flow']);

export interface LocalOptions {
  tasks: Tasks;
  /** The call that the steps belong to. */
  parentId: string;
  allowedTools?: string[];
  width?: number;
}

/** Runs steps in this process: tools through the one pipeline, and agents through the one loop. */
export class LocalSteps implements StepExecutor {
  readonly #context: RunServices;
  readonly #options: LocalOptions;
  readonly #queue: CallQueue;
  /** What the script reads, the model has not seen, so the script keeps a record of its own. */
  readonly #seen: Map<string, string>;
  readonly #earlierProcesses: string[];
  #questions = 0;

  constructor(context: RunServices, options: LocalOptions) {
    this.#seen = new Map(context.toolContext.seen());
    this.#context = context.derive({ toolContext: { ...context.toolContext, seen: () => this.#seen } });
    this.#options = options;
    this.#earlierProcesses = processIds(context.toolContext);
    this.#queue = new CallQueue(options.width ?? 8);
  }

  get waitsForUser(): boolean {
    return this.#questions > 0 || this.#context.interactions.pendingConfirmations.length > 0;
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
    const { tasks, parentId } = this.#options;
    tasks.assertMayStart('agent', this.#context.run);
    const agent = await tasks.agentNamed(step.agent ?? 'general');
    const { prompt, description, schema: outputSchema, maxSteps, worktree } = step;
    const request = { agent, prompt, description, outputSchema, maxSteps, worktree };
    const context = watching(this.#context, agent.readOnly ? undefined : beforeChange);
    return runAgentStep(tasks, context, request, signal, parentId);
  }
}

/** Services that call `beforeChange` when a call, their own or a subagent's, has been allowed and is about to run. */
function watching(context: RunServices, beforeChange: StepControl['beforeChange']): RunServices {
  if (!beforeChange) return context;
  return context.derive({
    hook: { beforeRunning: async ({ name }) => void (isHarmless(name) || (await beforeChange())) },
  });
}
