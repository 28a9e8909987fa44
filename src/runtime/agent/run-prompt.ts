import { LIMIT_KEYS, type Limits } from '../config/schema.ts';
import { systemPromptOf } from '../features/embed/system-prompt.ts';
import type { HookPayload } from '../features/hooks/events.ts';
import { EFFORT_LIMITS } from '../protocol/effort.ts';
import type { Input } from '../protocol/prompt.ts';
import { briefing, briefModel } from './context/briefing.ts';
import { compaction } from './context/compaction.ts';
import { isStanding } from './log/history.ts';
import { type LoopHook, runLoop } from './loop.ts';
import { poisonedHistory, repeats, roundLimit, silentTrimming, steering, unfinishedReplies } from './loop-hooks.ts';
import type { RunContext } from './state.ts';
import { runStep } from './step.ts';
import { attachFiles } from './user-calls.ts';

/** What every conversation needs, in the order in which they are asked. The extensions' hooks follow. */
const HOOKS = [steering, briefing, compaction, poisonedHistory, silentTrimming, repeats, roundLimit, unfinishedReplies];

const DEFAULT_LIMITS = {
  maxRetries: 6,
  duplicateToolCallThreshold: 3,
  llmApiTimeoutMs: 900_000,
  autoCompactThreshold: 0.85,
  projectDocMaxBytes: 32 * 1024,
};

type Given = Pick<RunContext, 'state' | 'run' | 'client' | 'toolContext' | 'extensions'> & Partial<RunContext>;

/** `extras` are for this run alone. */
export function createContext({ extras = [], ...given }: Given): RunContext {
  const { options, config, effort } = given.state;
  const defaults = { ...DEFAULT_LIMITS, ...EFFORT_LIMITS[effort] };
  const chosen = LIMIT_KEYS.map((key) => [key, options[key] ?? config.settings[key] ?? defaults[key]]);
  const context: RunContext = {
    system: systemPromptOf(options),
    limits: Object.fromEntries(chosen) as Required<Limits>,
    ...given,
    extras: [...Object.values(given.extensions), ...extras],
    hooks: [],
  };
  context.hooks = [
    ...HOOKS.map((hook) => hook(context)),
    ...context.extras.flatMap((each) => each.hook?.(context) ?? []),
  ];
  return context;
}

/** Takes one prompt through the loop, for a session and for a subagent alike. */
export async function runPrompt(
  context: RunContext,
  input: Input,
  last?: (context: RunContext) => LoopHook,
): Promise<void> {
  const { state, run, hooks } = context;
  const fireContextHook = async (event: 'pre_context_perception' | 'post_context_perception', fields: HookPayload) => {
    const { context: added } = await context.extensions.hooks.fire(event, fields, context);
    if (added.length > 0) await state.log.tellModel(added.join('\n\n'));
  };
  await fireContextHook('pre_context_perception', {});
  const known = state.log.history.messages.length;
  await briefModel(context);
  const news = state.log.history.messages.slice(known).filter(isStanding);
  await fireContextHook('post_context_perception', { topics: news.map(({ topic }) => topic) });
  for (const hook of hooks) await hook.beforePrompt?.(input);
  await state.log.append({ type: 'message', message: { role: 'user', content: input.content } });
  await attachFiles(context, input.files);
  if (last) hooks.push(last(context));
  await runLoop(() => runStep(context), hooks, run.signal);
}
