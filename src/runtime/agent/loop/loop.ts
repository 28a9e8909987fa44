import { ModelFailure } from '../../providers/reply/failure.ts';
import type { LoopHook } from '../extension.ts';
import type { RunContext } from '../state.ts';

/** The agent loop. Everything that runs a model with tools runs this. */
export async function runLoop(step: RunContext['runStep'], hooks: LoopHook[], signal: AbortSignal): Promise<void> {
  const anyHook = async (ask: (hook: LoopHook) => Promise<boolean> | boolean | undefined) => {
    for (const hook of hooks) if (await ask(hook)) return true;
    return false;
  };

  try {
    for (;;) {
      for (const hook of hooks) await hook.beforeRequest?.();
      signal.throwIfAborted();

      const outcome = await step().catch(async (error) => {
        if (!(error instanceof ModelFailure && (await anyHook((hook) => hook.recover?.(error))))) throw error;
      });
      signal.throwIfAborted();
      if (!outcome) continue;

      const { reply, results } = outcome;
      for (const hook of hooks) await hook.afterRound?.(reply, results);
      if (results.length === 0 && !(await anyHook((hook) => hook.shouldContinue?.(reply)))) return;
    }
  } finally {
    for (const hook of hooks) await hook.atEnd?.();
  }
}
