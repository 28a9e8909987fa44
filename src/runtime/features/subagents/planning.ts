import { clip } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import type { PlanStep } from '../../protocol/messages.ts';
import type { Hooks } from '../hooks/hooks.ts';
import { BUILT_IN_AGENTS } from './agents.ts';
import type { Tasks } from './tasks.ts';

const REQUEST_BYTES = 24_000;
const LIST_ITEM = /^(?:\d+[.)、]|[-*])[ \t]*(\S.*)$/gm;

/** The latest prompt, after those that it may refer to. */
export function requestOf({ log }: Pick<RunServices, 'log'>): string {
  const prompts = log.history.prompts.slice(-3);
  const tagged = prompts.map((text, n) => {
    const tag = n === prompts.length - 1 ? 'request' : 'earlier_request';
    return `<${tag}>\n${clip(text, REQUEST_BYTES / prompts.length)}\n</${tag}>`;
  });
  return tagged.join('\n');
}

/** Has a read-only subagent plan the prompt. A run whose planning is denied or fails goes on without a plan. */
export async function plan(context: RunServices, tasks: Tasks, hooks: Hooks): Promise<void> {
  const { log, emit, run, toolContext } = context;
  const prompt = log.history.prompts.at(-1) ?? '';
  const skip = (why: string) => emit('notice', { level: 'warning', message: `There is no plan. ${why}` });
  const { denial, context: hints } = await hooks.fire('pre_planning', { prompt }, context);
  if (denial) return skip(denial.reason);

  emit('planning_start', { prompt });
  const task = {
    // Not one that a project has defined anew.
    agent: BUILT_IN_AGENTS.find(({ name }) => name === 'plan') ?? 'plan',
    prompt: ['Plan this request, as a numbered list of steps.', requestOf(context), ...hints].join('\n\n'),
    description: 'Plan the request',
  };
  const { success, output } = await tasks.run(context, task, run.signal);
  run.signal.throwIfAborted();
  const text = success ? clip(output, toolContext.outputLimit().bytes) : '';
  const steps = [...text.matchAll(LIST_ITEM)].map(([, step = '']): PlanStep => ({ step, status: 'pending' }));
  emit('planning_end', { plan: { text, steps } });
  if (!success) return skip(output);
  await log.tellModel(`A planner has looked into this request. Follow its plan where it holds:\n\n${text}`);
  await hooks.fire('post_planning', { prompt, plan: text, steps }, context);
}
