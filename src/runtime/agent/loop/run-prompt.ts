import { A3sError } from '../../base/errors.ts';
import type { Input } from '../../protocol/prompt.ts';
import { briefModel } from '../context/briefing.ts';
import type { LoopHook } from '../extension.ts';
import { isStanding } from '../log/history.ts';
import type { RunContext } from '../state.ts';
import { runLoop } from './loop.ts';
import { runStep } from './step.ts';
import { attachFiles } from './user-calls.ts';

/** Takes one prompt through the loop, for a session and for a subagent alike. */
export async function runPrompt(
  context: RunContext,
  input: Input,
  last?: (context: RunContext) => LoopHook,
): Promise<void> {
  const { log, run, hooks } = context;
  for (const hook of hooks) await hook.beforeBriefing?.();
  const known = log.history.messages.length;
  await briefModel(context);
  const news = log.history.messages.slice(known).filter(isStanding);
  for (const hook of hooks) await hook.afterBriefing?.(news.map(({ topic }) => topic));
  for (const hook of hooks) await hook.beforePrompt?.(input);
  await log.append({ type: 'message', message: { role: 'user', content: input.content } });
  await attachFiles(context, input.files);
  if (last) hooks.push(last(context));
  await runLoop(() => runStep(context), hooks, run.signal);
}

export async function reportOutcome({ hooks, run }: RunContext, work: Promise<void>): Promise<void> {
  await work.catch(async (thrown) => {
    for (const hook of hooks) await hook.afterRun?.(A3sError.from(run.signal.aborted ? run.signal.reason : thrown));
    throw thrown;
  });
  for (const hook of hooks) await hook.afterRun?.();
}
