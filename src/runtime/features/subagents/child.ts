import { Run } from '../../agent/run.ts';
import { createContext, runPrompt } from '../../agent/run-prompt.ts';
import type { RunContext, SessionState } from '../../agent/state.ts';
import { A3sError } from '../../base/errors.ts';
import { textIn } from '../../protocol/content.ts';
import type { Emit, EventEnvelopeV1 } from '../../protocol/events.ts';
import { cappedMode } from '../../protocol/modes.ts';
import { inputOf } from '../../protocol/prompt.ts';
import { NOTHING_SPENT } from '../../protocol/spending.ts';
import { ModelClient } from '../../providers/client.ts';
import { type Model, resolveModel } from '../../providers/models/resolve.ts';
import { closeToolContext, createToolContext, shareToolContext } from '../../sdk/tool-context.ts';
import { stopProcesses } from '../../tools/process.ts';
import { subagentPromptOf } from '../embed/system-prompt.ts';
import { labelOf } from '../flows/steps.ts';
import type { AgentDefinition } from './agents.ts';
import type { Task, TaskRequest, TaskResult } from './tasks.ts';

const ROLE =
  'You are a subagent. Another agent gave you this task, and will read only your final reply, so make that complete. Nobody can answer questions.';

/** Too many to pass on, and the whole that they add up to follows. */
const PIECES = new Set(['text_delta', 'reasoning_delta', 'tool_input_delta', 'tool_output_delta', 'context_usage']);

/** Runs one subagent through the one loop, in a conversation of its own. It never rejects. */
export async function runChild(
  parent: RunContext,
  agent: AgentDefinition,
  request: TaskRequest,
  task: Task,
  signal: AbortSignal,
): Promise<TaskResult> {
  const run = new Run(parent.state.log.env.newId());
  const stop = () => run.interrupt(signal.reason.message);
  signal.addEventListener('abort', stop);
  let state: SessionState | undefined;
  let worktree: Awaited<ReturnType<typeof import('./worktree.ts').addWorktree>> | undefined;
  let outcome: Pick<TaskResult, 'success' | 'output' | 'value'>;
  try {
    signal.throwIfAborted();
    const answer =
      request.outputSchema &&
      new (await import('../../agent/structured/answer.ts')).CheckedAnswer(request.outputSchema);
    if (request.worktree) worktree = await (await import('./worktree.ts')).addWorktree(parent, task, signal);
    state = stateFor(parent.state, agent, request, task, worktree?.path);
    const client = state.model === parent.client.model ? parent.client : new ModelClient(state.model, state.config.env);
    const window = () => client.window;
    const toolContext = worktree
      ? createToolContext(state, window, true)
      : shareToolContext(parent.toolContext, state, window);
    const own = {
      source: `the agent ${agent.name}`,
      only: agent.tools,
      deny: [...(agent.disallowedTools ?? []), 'ask_user'],
    };
    const restrictions = [...parent.run.restrictions, own];
    run.restrictions.push(...restrictions);
    const system = subagentPromptOf(state.options, ROLE, await agent.prompt());
    const context = createContext({
      state,
      run,
      client,
      toolContext,
      system,
      extensions: parent.extensions,
      task: { ...task, restrictions },
    });

    await state.log.begin(state.root);
    try {
      if (worktree) await toolContext.checkpoints.beginRun(run.id);
      await runPrompt(context, inputOf([request.prompt, answer?.instruction ?? []].flat().join('\n\n')), answer?.hook);
    } finally {
      if (worktree) await closeToolContext(toolContext);
      else await stopProcesses(toolContext);
    }
    outcome = { success: true, output: answer?.text ?? lastWords(state), value: answer?.value };
  } catch (error) {
    const partial = state && lastWords(state);
    const cause = A3sError.from(signal.aborted ? signal.reason : error).message;
    outcome = { success: false, output: partial ? `${cause}\nIts last words:\n${partial}` : cause };
  }

  const spent = state?.log.history.spent ?? NOTHING_SPENT;
  const left = await worktree?.finish();
  // A store that fails has been reported, and the parent's own next step fails on it too.
  await Promise.allSettled([
    state?.log.close(),
    spent.usage.total_tokens > 0 && parent.state.log.append({ type: 'spent', ...spent, taskId: task.id }),
  ]);
  return {
    ...outcome,
    ...spent,
    output: parent.state.secrets.redact([outcome.output, left ?? []].flat().join('\n\n')),
  };
}

function lastWords({ log }: SessionState): string {
  const reply = log.history.messages.findLast(({ role }) => role === 'assistant');
  return reply ? textIn(reply).trim() : '';
}

/** A child keeps the mode that it began with, unless the user has narrowed the parent's since. */
function stateFor(
  parent: SessionState,
  agent: AgentDefinition,
  request: TaskRequest,
  task: Task,
  root = parent.root,
): SessionState {
  const began = { mode: agent.readOnly ? 'plan' : parent.mode, model: modelFor(parent, agent) };
  const log = parent.log.child(task.id);
  const emit: Emit = (type, payload) => {
    if (PIECES.has(type)) return;
    const event = { type, payload } as EventEnvelopeV1;
    task.status = statusAfter(event) ?? task.status;
    parent.emit('subagent_progress', { task_id: task.id, status: task.status, event });
  };
  log.emitTo(emit);
  log.projection = parent.log.projection;
  const steps = [
    request.maxSteps ?? agent.maxSteps,
    parent.options.maxToolRounds ?? parent.config.settings.maxToolRounds,
  ];
  const maxToolRounds = steps.some(Boolean) ? Math.min(...steps.map((count) => count ?? Infinity)) : undefined;
  return {
    ...parent,
    root,
    log,
    emit,
    model: began.model,
    effort: parent.effort === 'ultracode' ? 'max' : parent.effort,
    options: { ...parent.options, maxToolRounds },
    get mode() {
      return cappedMode(parent.mode, began.mode);
    },
  };
}

function modelFor({ config, model, emit }: SessionState, { name, model: wanted }: AgentDefinition): Model {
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

function statusAfter({ type, payload }: EventEnvelopeV1): string | undefined {
  if (type === 'turn_start') return 'thinking';
  if (type === 'model_retry') return 'waiting to retry';
  return type === 'tool_execution_start'
    ? labelOf({ kind: 'tool', name: payload.name.replace(/^mcp__.+?__/, ''), args: payload.args })
    : undefined;
}
