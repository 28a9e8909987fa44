import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { anyObject, type Check, count, fields, flag, identifier, listOf, text, words } from '../../base/validate.ts';
import { runAgentStep } from '../subagents/agent-step.ts';
import type { Tasks } from '../subagents/tasks.ts';

const MAX_LENGTH = 1000;

export interface AgentStep {
  /** Your name for the step. It is the `tool_id` of its `subagent_start` event. By default, its position from 0. */
  taskId?: string;
  agent: string;
  prompt: string;
  description?: string;
  maxSteps?: Integer;
  /** A JSON Schema that the answer has to fit. */
  outputSchema?: Record<string, unknown>;
  worktree?: boolean;
}

export interface StepOutcome {
  taskId: string;
  agent: string;
  success: boolean;
  /** The answer, or why there is none. */
  output: string;
  /** The answer as data, if the step had an `outputSchema`. */
  structured?: unknown;
}

export interface Orchestration {
  context: RunServices;
  tasks: Tasks;
}

export const checkStep = fields(
  {
    taskId: identifier,
    agent: words,
    prompt: words,
    description: text,
    maxSteps: count,
    outputSchema: anyObject,
    worktree: flag,
  },
  ['agent', 'prompt'],
);

export const boundedListOf =
  (item: Check): Check =>
  (value, path) => {
    if (Array.isArray(value) && value.length > MAX_LENGTH)
      throw new A3sError('INVALID_ARGUMENT', `${path} has more than ${MAX_LENGTH} entries.`, 'Split the work.');
    listOf(item)(value, path);
  };

/** All names are checked first, so that a wrong one starts nothing. */
export async function checkSteps(tasks: Tasks, steps: AgentStep[]): Promise<void> {
  boundedListOf(checkStep)(steps, 'steps');
  for (const name of new Set(steps.map(({ agent }) => agent))) await tasks.agentNamed(name);
}

/** It never rejects: one step's failure must not cost the others' outcomes. */
export async function runStep(
  { context, tasks }: Orchestration,
  { taskId: given, ...step }: AgentStep,
  index: number,
): Promise<StepOutcome> {
  const taskId = given ?? String(index);
  try {
    const request = { ...step, agent: await tasks.agentNamed(step.agent) };
    const { output, error, value } = await runAgentStep(tasks, context, request, context.run.signal, taskId);
    return { taskId, agent: step.agent, success: !error, output, structured: value };
  } catch (error) {
    const output = context.secrets.redact(A3sError.from(error).explanation);
    return { taskId, agent: step.agent, success: false, output };
  }
}

/** Waits for all to end, even after a failure or an interrupt, so that nothing is still at work when it throws. */
export async function settle<T>({ context }: Orchestration, work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  context.run.signal.throwIfAborted();
  return Promise.all(work);
}

export async function parallel(orchestration: Orchestration, steps: AgentStep[]): Promise<StepOutcome[]> {
  await checkSteps(orchestration.tasks, steps);
  return settle(
    orchestration,
    steps.map((step, index) => runStep(orchestration, step, index)),
  );
}
