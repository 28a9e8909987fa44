import { ModelFailure } from '../../providers/reply/failure.ts';
import type { LoopHook } from '../extension.ts';
import type { RunContext } from '../state.ts';

/** Asks each hook in turn, until one says yes. */
export async function anyHook(
  hooks: LoopHook[],
  ask: (hook: LoopHook) => Promise<boolean> | boolean | undefined,
): Promise<boolean> {
  for (const hook of hooks) if (await ask(hook)) return true;
  return false;
}

/** The agent loop. Everything that runs a model with tools runs this. */
export async function runLoop(context: RunContext): Promise<void> {
  const { hooks } = context;
  const { signal } = context.run;
  try {
    if (await anyHook(hooks, (hook) => hook.replaceLoop?.())) return;
    for (;;) {
      for (const hook of hooks) await hook.beforeRequest?.();
      signal.throwIfAborted();

      const outcome = await context.runStep().catch(async (error) => {
        if (!(error instanceof ModelFailure && (await anyHook(hooks, (hook) => hook.recover?.(error))))) throw error;
      });
      signal.throwIfAborted();
      if (!outcome) continue;

      const { reply, results } = outcome;
      for (const hook of hooks) await hook.afterRound?.(reply, results);
      if (results.length === 0 && !(await anyHook(hooks, (hook) => hook.shouldContinue?.(reply)))) return;
    }
  } finally {
    for (const hook of hooks) await hook.atEnd?.();
  }
}
