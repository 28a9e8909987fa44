import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { callsIn, textIn } from '../../protocol/content.ts';
import { type HarnessOptions, type HostPart, type HostTurn, hasPart, partsOf } from './recipe.ts';

/** What a composed harness adds to the one loop, in the order of its parts. Subagents get none of it. */
export const harness = (options: HarnessOptions): Extension => ({
  hook: (services) => (options.harness && !services.task ? harnessHooks(options, services) : []),
});

function harnessHooks(options: HarnessOptions, services: RunServices): LoopHook[] {
  const toolBudget = options.harness?.toolBudget;
  const hooks = partsOf(options).flatMap((part) => {
    if (typeof part !== 'string') return hostHook(part, services);
    return part === 'budget' && toolBudget !== undefined ? callBudget(toolBudget, services) : [];
  });
  return hasPart(options, 'tools') ? hooks : [callBudget(0, services), ...hooks];
}

/** The model is told once that it may call no more. If it goes on calling, the run ends. */
function callBudget(limit: number, { log, emit }: Pick<RunServices, 'log' | 'emit'>): LoopHook {
  const counted = new Set<string>();
  const reason = `The harness allows ${limit} tool calls in a run.`;
  let refusedRounds = 0;
  let isRefused = false;
  return {
    async beforeCall({ id }) {
      // Not a script's calls, nor the host's.
      if (!log.history.openCalls.has(id) || counted.has(id)) return {};
      isRefused = counted.size >= limit;
      if (!isRefused) counted.add(id);
      const denial = {
        type: 'budget_exhausted',
        reason: `${reason} Answer with what you have.`,
        retryable: false,
      } as const;
      return { denial: isRefused ? denial : undefined };
    },
    afterRound(_, results) {
      if (!isRefused || results.length === 0) return;
      if (++refusedRounds > 1) throw new A3sError('LIMIT_REACHED', reason, 'Raise its toolBudget.');
      emit('budget_threshold_hit', { resource: 'tool_calls', kind: 'hard', consumed: counted.size, limit });
    },
  };
}

function hostHook(part: HostPart, { log, run, limits }: Pick<RunServices, 'log' | 'run' | 'limits'>): LoopHook {
  let turn = 0;
  let continuations = 0;
  let hasSpoken = false;
  const now = (): HostTurn => ({
    sessionId: log.sessionId,
    runId: run.id,
    turn,
    prompt: log.history.prompts.at(-1) ?? '',
  });
  const tell = async (given: unknown) => {
    const note = await unlessAborted(run.signal, Promise.resolve(given));
    if (typeof note !== 'string' || !note.trim()) return false;
    await log.tellModel(note);
    return true;
  };
  return {
    async beforeRequest() {
      turn++;
      await tell(part.beforeRequest?.(now(), run.signal));
    },
    async afterRound(reply) {
      const toolCalls = callsIn(reply).map(({ name, args }) => ({ name, args: structuredClone(args) }));
      const said = { ...now(), text: textIn(reply), toolCalls, usage: { ...reply.usage } };
      hasSpoken = await tell(part.afterReply?.(said, run.signal));
    },
    shouldContinue() {
      if (!hasSpoken || ++continuations <= limits.maxContinuationTurns) return hasSpoken;
      const message = `A host part still had the model go on after ${limits.maxContinuationTurns} continuations.`;
      throw new A3sError('LIMIT_REACHED', message, 'Raise maxContinuationTurns.');
    },
  };
}
