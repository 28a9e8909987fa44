import type { SessionLog } from '../../agent/log/log.ts';
import { Run } from '../../agent/run.ts';
import type { RunServices } from '../../agent/services.ts';
import { reportIfBug } from '../../base/diagnostics/crash-report.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import type { Config } from '../../config/load.ts';
import { callLabel, textIn } from '../../protocol/content.ts';
import type { Emit, EventEnvelopeV1 } from '../../protocol/events.ts';
import { inputOf } from '../../protocol/prompt.ts';
import { NOTHING_SPENT } from '../../protocol/spending.ts';
import { type Model, resolveModel } from '../../providers/models/resolve.ts';
import type { WorktreeServices } from '../worktrees/task.ts';
import type { AgentDefinition } from './agents.ts';
import type { Task, TaskRequest, TaskResult } from './tasks.ts';

const ROLE =
  'You are a subagent. Another agent gave you this task, and will read only your final reply, so make that complete. Nobody can answer questions.';

/** Too many to pass on, and the whole that they add up to follows. */
const DELTAS = new Set(['text_delta', 'reasoning_delta', 'tool_input_delta', 'tool_output_delta', 'context_usage']);

export type ChildServices = WorktreeServices & Pick<RunServices, 'log' | 'secrets' | 'client' | 'effort' | 'runChild'>;

/** Runs one subagent through the one loop, in a conversation of its own. It never rejects. */
export async function runChild(
  parent: ChildServices,
  config: Config,
  agent: AgentDefinition,
  request: TaskRequest,
  task: Task,
  signal: AbortSignal,
): Promise<TaskResult> {
  const run = new Run(parent.log.env.newId());
  const stop = () => run.interrupt(signal.reason.message);
  signal.addEventListener('abort', stop);
  let log: SessionLog | undefined;
  let worktree: Awaited<ReturnType<typeof import('../worktrees/task.ts').addTaskWorktree>> | undefined;
  let outcome: Pick<TaskResult, 'success' | 'output' | 'value'>;
  try {
    signal.throwIfAborted();
    const answer =
      request.outputSchema &&
      new (await import('../../agent/structured/answer.ts')).CheckedAnswer(request.outputSchema);
    if (request.worktree)
      worktree = await (await import('../worktrees/task.ts')).addTaskWorktree(parent, config, task, signal);
    const mode = agent.readOnly ? 'plan' : parent.mode();
    const model = modelFor(parent, config, agent);
    log = parent.log.child(task.id);
    await parent.runChild({
      ...{ task, run, log, mode, model },
      emit: forwardTo(parent.emit, task),
      input: inputOf([request.prompt, answer?.instruction ?? []].flat().join('\n\n')),
      instructions: [ROLE, await agent.prompt()],
      effort: parent.effort === 'ultracode' ? 'max' : parent.effort,
      restriction: {
        source: `the agent ${agent.name}`,
        only: agent.tools,
        deny: [...(agent.disallowedTools ?? []), 'ask_user'],
      },
      maxToolRounds: request.maxSteps ?? agent.maxSteps,
      worktree: worktree?.path,
      lastHook: answer?.hook,
    });
    outcome = { success: true, output: answer?.text ?? lastReplyText(log), value: answer?.value };
  } catch (error) {
    const message = !signal.aborted && reportIfBug(error, 'a subagent', config.home);
    if (message) parent.emit('notice', { level: 'warning', message });
    const partial = log && lastReplyText(log);
    const cause = A3sError.from(signal.aborted ? signal.reason : error).message;
    outcome = { success: false, output: partial ? `${cause}\nIts last words:\n${partial}` : cause };
  }

  const spent = log?.history.spent ?? NOTHING_SPENT;
  const left = await worktree?.finish();
  // A store that fails has been reported, and the parent's own next step fails on it too.
  await Promise.allSettled([
    log?.close().catch(swallow("close a subagent's log")),
    spent.usage.total_tokens > 0 && parent.log.append({ type: 'spent', ...spent, taskId: task.id }),
  ]);
  return {
    ...outcome,
    ...spent,
    output: parent.secrets.redact([outcome.output, left ?? []].flat().join('\n\n')),
  };
}

export function lastReplyText(log: SessionLog): string {
  const reply = log.history.messages.findLast(({ role }) => role === 'assistant');
  return reply ? textIn(reply).trim() : '';
}

function forwardTo(emit: Emit, task: Task): Emit {
  return (type, payload) => {
    if (DELTAS.has(type)) return;
    const event = { type, payload } as EventEnvelopeV1;
    if (event.type === 'model_changed') {
      const { model, reason } = event.payload;
      emit('notice', { level: 'warning', message: `The agent ${task.agent} is switching to ${model}. ${reason}` });
    }
    task.status = statusAfter(event) ?? task.status;
    emit('subagent_progress', { task_id: task.id, status: task.status, event });
  };
}

function modelFor(
  { client: { model }, emit }: ChildServices,
  config: Config,
  { name, model: wanted }: AgentDefinition,
): Model {
  try {
    return wanted && wanted !== model.ref ? resolveModel(config, wanted) : model;
  } catch (error) {
    emit('notice', {
      level: 'warning',
      message: `The agent ${name} runs on ${model.ref}. ${A3sError.from(error).message}`,
    });
    return model;
  }
}

export function statusAfter({ type, payload }: EventEnvelopeV1): string | undefined {
  if (type === 'turn_start') return 'thinking';
  if (type === 'model_retry') return 'waiting to retry';
  return type === 'tool_execution_start' ? callLabel(payload.name.replace(/^mcp__.+?__/, ''), payload.args) : undefined;
}
