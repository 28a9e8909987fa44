import { createContext } from '../agent/loop/run-context.ts';
import { runPrompt } from '../agent/runs/execute-run.ts';
import type { ChildRun } from '../agent/services.ts';
import type { RunContext, SessionState } from '../agent/state.ts';
import { subagentPromptOf } from '../features/harness/system-prompt.ts';
import { cappedMode } from '../protocol/modes.ts';
import { stopProcesses } from '../tools/process.ts';
import type { SdkState } from './state.ts';
import { closeToolContext, createToolContext, shareToolContext } from './tool-context.ts';

export async function runChild(session: SdkState, parent: RunContext, child: ChildRun): Promise<void> {
  const { run, log, model, worktree } = child;
  const state = childState(session, parent.state, child);
  const client = parent.client.forSubagent(model);
  const window = () => client.window;
  const toolContext = worktree
    ? createToolContext(state, window, true)
    : shareToolContext(parent.toolContext, state, window);
  const restrictions = [...parent.run.restrictions, child.restriction];
  run.restrictions.push(...restrictions);
  const context = createContext({
    ...parent,
    ...{ state, run, client, toolContext },
    system: subagentPromptOf(state.options, ...child.instructions),
    offersTools: true,
    extension: undefined,
    lastHook: child.lastHook,
    task: { ...child.task, restrictions },
  });

  await log.begin(state.root);
  try {
    if (worktree) await toolContext.checkpoints.beginRun(run.id);
    await runPrompt(context, child.input);
  } finally {
    if (worktree) await closeToolContext(toolContext);
    else await stopProcesses(toolContext);
  }
}

function childState(session: SdkState, parent: SessionState, child: ChildRun): SdkState {
  const { log, emit, model, effort, worktree: root = parent.root } = child;
  log.emitTo(emit);
  log.projection = parent.log.projection;
  const rounds = [child.maxToolRounds, parent.options.maxToolRounds ?? parent.config.settings.maxToolRounds];
  const maxToolRounds = rounds.some(Boolean) ? Math.min(...rounds.map((count) => count ?? Infinity)) : undefined;
  return {
    ...session,
    ...parent,
    ...{ root, log, emit, model, effort },
    options: { ...session.options, maxToolRounds },
    get mode() {
      return cappedMode(parent.mode, child.mode);
    },
  };
}
