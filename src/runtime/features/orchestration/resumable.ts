import { Mutex } from '../../base/async/mutex.ts';
import { canonicalDigest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { identifier } from '../../base/validate.ts';
import type { StoreEntry } from '../../protocol/session-store.ts';
import { fromStored, toStored } from '../../protocol/storable.ts';
import { type AgentStep, checkSteps, type Orchestration, runStep, type StepOutcome, settle } from './steps.ts';

/** `parallel` with a journal of the steps that succeeded. It is kept until all have, so the id can then be used again. */
export async function parallelResumable(
  orchestration: Orchestration,
  steps: AgentStep[],
  workflowId: string,
): Promise<StepOutcome[]> {
  identifier(workflowId, 'The workflow id');
  await checkSteps(orchestration.tasks, steps);
  const { store, projectKey } = orchestration.context.log;
  // Any session on the store can take it up. A key with only a subpath is not listed as a session.
  const owner = { projectKey, sessionId: `workflow-${digestOf(workflowId).slice(0, 32)}` };
  const key = { ...owner, subpath: 'steps' };
  const failed = (cause: unknown): never => {
    const { code, message } = A3sError.from(cause);
    if (code === 'SESSION_LOCKED')
      throw new A3sError(code, `The workflow ${workflowId} is running already.`, 'Wait for it to end.');
    const next = 'Repair the store, then run the workflow again.';
    throw new A3sError('PERSISTENCE_FAILED', `The journal of ${workflowId} failed: ${message}`, next, { cause });
  };
  const writes = new Mutex();
  const append = (entry: StoreEntry) => writes.run(() => store.append(key, [toStored(entry)])).catch(failed);

  const release = await store.lease?.(owner).catch(failed);
  try {
    const done = finishedIn((await store.load(key).catch(failed)) ?? []);
    const work = steps.map(async (step, index) => {
      // A step that has been edited since is another step.
      const digest = canonicalDigest({ ...step, taskId: step.taskId ?? String(index) });
      const saved = done.get(digest);
      if (saved) return saved;
      const outcome = await runStep(orchestration, step, index);
      if (outcome.success) await append({ type: 'step', digest, outcome });
      return outcome;
    });
    const outcomes = await settle(orchestration, work);
    if (outcomes.every(({ success }) => success))
      await (store.delete?.(owner).catch(failed) ?? append({ type: 'end' }));
    return outcomes;
  } finally {
    await release?.();
  }
}

function finishedIn(entries: StoreEntry[]): Map<unknown, StepOutcome> {
  const current = entries.slice(entries.findLastIndex(({ type }) => type === 'end') + 1);
  return new Map(current.map(fromStored).map(({ digest, outcome }) => [digest, outcome as StepOutcome]));
}
