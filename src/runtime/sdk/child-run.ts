import { createContext } from '../agent/loop/run-context.ts';
import { toolsFor } from '../agent/pipeline/toolbox.ts';
import { runPrompt } from '../agent/runs/execute-run.ts';
import type { ChildRun } from '../agent/services.ts';
import type { RunContext, SessionState } from '../agent/state.ts';
import { subagentPromptOf } from '../features/harness/system-prompt.ts';
import { cappedMode } from '../protocol/modes.ts';
import { stopProcesses } from '../tools/process.ts';
import { inheritConversation, isolated, withoutSharedEffects } from './fork.ts';
import type { SdkState } from './state.ts';
import { closeToolContext, createToolContext, shareToolContext } from './tool-context.ts';

export async function runChild(session: SdkState, parent: RunContext, child: ChildRun): Promise<void> {
  const { run, log, model, worktree, fork } = child;
  const narrowed = childState(session, parent.state, child);
  const state = fork ? isolated(narrowed, fork.allow) : narrowed;
  const client = parent.client.forSubagent(model);
  const window = () => client.window;
  const toolContext = worktree
    ? createToolContext(state, window, true)
    : shareToolContext(parent.toolContext, state, window);
  const restrictions = [...parent.run.restrictions, child.restriction];
  run.restrictions.push(...restrictions);
  const context = createContext({
    ...parent,
    ...{ state, run, client },
    toolContext: fork ? withoutSharedEffects(toolContext, state, fork.allow) : toolContext,
    system: fork ? parent.system : subagentPromptOf(state.options, ...child.instructions),
    offersTools: !fork || parent.offersTools,
    fixedTools: fork && toolsFor({ ...parent, client }),
    extension: undefined,
    lastHook: child.lastHook,
    task: { ...child.task, restrictions },
  });

  await log.begin(state.root);
  try {
    if (worktree) await toolContext.checkpoints.beginRun(run.id);
    if (fork) {
      inheritConversation(log, parent, state.root);
      await log.tellModel(child.instructions.join('\n\n'));
    }
    await runPrompt(context, child.input);
    await fork?.afterwards(context);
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
