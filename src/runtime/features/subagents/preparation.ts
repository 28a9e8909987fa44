import type { Extension } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import type { Config } from '../../config/load.ts';
import type { Hooks } from '../hooks/hooks.ts';
import type { PlanningMode } from './config.ts';
import type { Tasks } from './tasks.ts';

/** Planning and automatic delegation, which come between a prompt and the model's first turn. */
export function preparation({ settings }: Config, planningMode: PlanningMode, tasks: Tasks, hooks: Hooks): Extension {
  /** `ultracode` turns both on, where the user has not said otherwise. */
  const isAutomatic = async ({ effort, run, checkPermission }: RunServices) =>
    effort === 'ultracode' &&
    !tasks.selfDirected.has(run) &&
    (await checkPermission('task', { kind: 'none', names: ['plan'] })).decision === 'allow';

  async function prepare(context: RunServices): Promise<void> {
    const plan = async () => (await import('./planning.ts')).plan(context, tasks, hooks);
    if (planningMode === 'enabled') await plan();
    const byEffort = await isAutomatic(context);
    const delegates = settings.autoDelegation?.enabled ?? byEffort;
    const mayPlan = byEffort && planningMode === 'auto';
    if (!delegates && !mayPlan) return;
    const { assess, delegate } = await import('./automatic.ts');
    const { needs_plan, tasks: proposals } = await assess(context, await tasks.agents(), mayPlan);
    if (mayPlan && needs_plan) await plan();
    if (delegates) await delegate(context, tasks, proposals, settings);
  }

  return {
    hook(context) {
      let isDue = false;
      return {
        beforePrompt() {
          isDue = !context.task;
        },
        async beforeRequest() {
          if (!isDue) return;
          isDue = false;
          await prepare(context);
        },
      };
    },
  };
}
