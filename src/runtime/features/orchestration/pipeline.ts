import type { Answer } from '../../base/async/awaitable.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { callback } from '../../base/validate.ts';
import {
  type AgentStep,
  boundedListOf,
  checkStep,
  type Orchestration,
  runStep,
  type StepOutcome,
  settle,
} from './steps.ts';

export interface StageContext<Item = unknown> {
  item: Item;
  /** The item's position, from 0. */
  index: Integer;
  /** The outcome of this item's last step. The first stage has none. */
  previous?: StepOutcome;
}

/** Gives an item's next step, or nothing to end its chain. */
export type PipelineStage<Item = unknown> = (context: StageContext<Item>, signal: AbortSignal) => Answer<AgentStep>;

/** Each item goes through the stages by itself, so a slow one holds up no other. */
export async function pipeline<Item>(
  orchestration: Orchestration,
  items: Item[],
  stages: PipelineStage<Item>[],
): Promise<(StepOutcome | null)[]> {
  boundedListOf(() => {})(items, 'items');
  boundedListOf(callback)(stages, 'stages');
  const { run, secrets } = orchestration.context;

  async function runChain(item: Item, index: number): Promise<StepOutcome | null> {
    // A signal of its own, as Node warns of more than ten listeners on one.
    const signal = AbortSignal.any([run.signal]);
    let previous: StepOutcome | undefined;
    for (const [n, stage] of stages.entries()) {
      try {
        const step = await unlessAborted(signal, Promise.resolve(stage({ item, index, previous }, signal)));
        if (step === undefined || step === null) break;
        checkStep(step, 'step');
        previous = await runStep(orchestration, step as AgentStep, index);
      } catch (error) {
        const output = secrets.redact(`stages[${n}] failed: ${A3sError.from(error).explanation}`);
        return { taskId: String(index), agent: '', success: false, output };
      }
      if (!previous.success) break;
    }
    return previous ?? null;
  }
  return settle(orchestration, items.map(runChain));
}
