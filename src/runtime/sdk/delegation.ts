import type { RunContext } from '../agent/state.ts';
import type { Orchestration } from '../features/orchestration/steps.ts';
import { withHostRights } from './direct-calls.ts';
import type { Engine } from './engine.ts';

export { pipeline } from '../features/orchestration/pipeline.ts';
export { parallelResumable } from '../features/orchestration/resumable.ts';
export { parallel } from '../features/orchestration/steps.ts';

/** As with `Session.task`, starting a step needs no permission, and the step's own calls do. */
export const orchestrationFor = (context: RunContext, { extensions }: Engine): Orchestration => ({
  context: withHostRights(context),
  tasks: extensions.tasks,
});
