import { swallow } from '../../base/logger.ts';
import { callsIn } from '../../protocol/content.ts';
import type { AssistantMessage, ToolCall, ToolResult } from '../../protocol/messages.ts';
import { UNKNOWN_OUTCOME } from '../log/log.ts';
import { prepareToolCall, remarksOfHooks } from '../pipeline/pipeline.ts';
import { settle, withRemarks } from '../pipeline/results.ts';
import type { PreparedCall } from '../services.ts';
import type { RunContext } from '../state.ts';
import { textResult } from '../tool.ts';
import { anyHook, runLoop } from './loop.ts';

/**
 * Takes a run up where its log ends. The model is not asked again for a reply that is there, and the
 * only calls still open are those that never began or were deferred: the others have been reported as unknown.
 */
export async function recover(context: RunContext): Promise<void> {
  const { log, run, hooks, lastHook } = context;
  const { runIds = [], hasActed } = log.history.lastRun ?? {};
  if (lastHook) hooks.push(lastHook(context));
  let continues = false;
  let changedBefore: string[];
  try {
    changedBefore = await context.toolContext.checkpoints.recall(runIds);
    for (const hook of hooks) await hook.beforeRecovery?.();
    for (const call of [...log.history.openCalls.values()]) {
      run.signal.throwIfAborted();
      const result =
        (await resumeDeferred(call, context)) ?? (await (await prepareAgain(call, context)).run(run.signal));
      await log.append({ type: 'message', message: { role: 'tool', callId: call.id, name: call.name, ...result } });
    }
    const latest = log.history.messages.at(-1);
    continues = latest?.role !== 'assistant' || callsIn(latest).length > 0 || (await wantsMore(latest, context));
  } finally {
    if (!continues) for (const hook of hooks) await hook.atEnd?.();
  }
  if (continues) await runLoop(context);
  if (hasActed) for (const hook of hooks) hook.afterRecovery?.(changedBefore);
}

/** One that may have changed something is never run here, even if no hook can get its result any more. */
async function resumeDeferred(call: ToolCall, context: RunContext): Promise<ToolResult | undefined> {
  const { log, hooks, toolContext, run } = context;
  if (!log.history.deferredCalls.has(call.id)) return undefined;
  for (const hook of hooks) {
    const result = await hook.resumeCall?.(call, run.signal);
    if (!result) continue;
    const finishing = remarksOfHooks(call, result, context, run.signal).catch(swallow("run a resumed call's hooks"));
    return settle(Promise.resolve(withRemarks(result, (await finishing) ?? [])), toolContext);
  }
  const mayHaveBegun = log.history.callStates.get(call.id)?.mayHaveBegun;
  return mayHaveBegun ? textResult(UNKNOWN_OUTCOME, undefined, 'interrupted') : undefined;
}

/** A refusal stands, even if the session's rules would now allow the call. */
async function prepareAgain(call: ToolCall, context: RunContext): Promise<Pick<PreparedCall, 'run'>> {
  const refusal = await context.state.interactions.earlierRefusal(call.id);
  if (refusal) return { run: async () => textResult(`Not run. ${refusal}`, undefined, 'denied') };
  return prepareToolCall({ ...call, byModel: true }, context);
}

async function wantsMore(reply: AssistantMessage, { state, hooks }: RunContext): Promise<boolean> {
  if (reply.stop === 'interrupted') {
    await state.log.tellModel('Your reply was interrupted. Go on with the task.');
    return true;
  }
  return anyHook(hooks, (hook) => hook.shouldContinue?.(reply));
}
