import type { Extension } from '../../agent/extension.ts';
import type { Config } from '../../config/load.ts';
import type { Hooks } from '../hooks/hooks.ts';
import type { Tasks } from './tasks.ts';

/** Planning and automatic delegation, which come between a prompt and the model's first turn. */
export const preparation = (config: Config, alwaysPlans: boolean, tasks: Tasks, hooks: Hooks): Extension => ({
  hook(context) {
    let isDue = false;
    return {
      beforePrompt() {
        isDue = !context.task;
      },
      async beforeRequest() {
        if (!isDue) return;
        isDue = false;
        if (alwaysPlans) await (await import('./planning.ts')).plan(context, tasks, hooks);
        const settings = config.settings.autoDelegation;
        if (settings?.enabled) await (await import('./automatic.ts')).autoDelegate(context, tasks, settings);
      },
    };
  },
});
