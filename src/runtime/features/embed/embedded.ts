import type { Extension, ExtensionHost, LoopHook } from '../../agent/extension.ts';
import type { RunContext } from '../../agent/state.ts';
import type { Tool } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import type { Additions } from './additions.ts';
import { toolOf } from './custom-tool.ts';
import { harnessHooks } from './harness-hooks.ts';

/** Brings what the embedding program has added or chosen into the loop. */
export class Embedded implements Extension {
  readonly #additions: Additions;

  constructor({ state }: ExtensionHost) {
    this.#additions = state.additions;
  }

  tools(): Tool[] {
    return [...this.#additions.tools.values()].map(toolOf);
  }

  hook(context: RunContext): LoopHook[] {
    return [invalidCalls(context), ...harnessHooks(context)];
  }
}

function invalidCalls({ state }: RunContext): LoopHook {
  const { maxParseRetries = Infinity } = state.options;
  let rounds = 0;
  return {
    afterRound(_, results) {
      rounds = results.length > 0 && results.every(({ error }) => error === 'invalid_call') ? rounds + 1 : 0;
      if (rounds <= maxParseRetries) return;
      const message = `Stopped: the model made only invalid tool calls, with maxParseRetries at ${maxParseRetries}.`;
      throw new A3sError('LIMIT_REACHED', message, 'Raise it, or choose another model.');
    },
  };
}
