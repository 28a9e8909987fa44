import type { Extension } from '../../agent/extension.ts';
import type { ContextProvider } from './context-providers.ts';

/** Asks the host's providers about each prompt, a steering one too. Subagents get nothing from them. */
export const providedContext = (providers: ContextProvider[] = []): Extension => ({
  hook(services) {
    if (services.task || providers.length === 0) return [];
    const { log } = services;
    let answered = log.history.prompts.length;
    return {
      async beforeRequest() {
        const fresh = log.history.prompts.slice(answered);
        answered = log.history.prompts.length;
        if (fresh.length === 0) return;
        await (await import('./context-providers.ts')).addProvidedContext(services, providers, fresh.join('\n'));
      },
    };
  },
});
