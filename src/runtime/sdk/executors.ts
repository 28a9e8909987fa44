import { executeRun, saveChoice } from '../agent/runs/execute-run.ts';
import type { RunExecutor } from '../agent/runs/executor.ts';
import type { RunServices } from '../agent/services.ts';
import { placementOf } from '../backends/fleet/placement.ts';
import type { StepExecutor } from '../features/flows/steps.ts';
import type { Engine } from './engine.ts';
import type { SdkState } from './state.ts';

/** Chooses between this process and a fleet. The fleet's code loads only when it is used. */

export function runExecutorFor(state: SdkState, engine: () => Promise<Engine>): RunExecutor {
  if (placementOf(state.config, state.options) !== 'all')
    return { execute: (run, job, onRecorded) => executeRun(state, engine(), run, job, onRecorded), saveChoice };
  return {
    async execute(run, job, onRecorded) {
      const { executeRunOnFleet } = await import('../backends/fleet/remote-run.ts');
      return executeRunOnFleet(state, await loadJobOptions(state), run, job, onRecorded);
    },
  };
}

/** Gives nothing if a flow's steps run in this process. */
export async function stepExecutorFor(
  state: SdkState,
  context: RunServices,
  parentId: string,
): Promise<StepExecutor | undefined> {
  const placement = placementOf(state.config, state.options);
  if (placement === 'nothing') return undefined;
  if (placement === 'flows')
    state.emit('notice', { level: 'info', message: "The fleet runs this flow's steps, so undo does not cover them." });
  const { FleetSteps } = await import('../backends/fleet/steps.ts');
  return new FleetSteps(state, context, parentId, await loadJobOptions(state));
}

async function loadJobOptions(state: SdkState) {
  const { jobOptionsFor } = await import('./job-options.ts');
  return () => jobOptionsFor(state);
}
