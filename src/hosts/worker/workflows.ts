import { proxyActivities } from '@temporalio/workflow';
import type { Ticket } from '../../runtime/sdk/fleet-worker.ts';

/** Runs in Temporal's own sandbox, so it is built as a file of its own and imports nothing of a3s. */

export type Activities = Record<'a3sRun' | 'a3sStep', (ticket: Ticket) => Promise<void>>;

/** Many, as some may go to a dead worker's open polls. Workers count those that really began. */
const MAX_ATTEMPTS = 20;

/** One job is one activity. If its worker falls silent, Temporal hands it to another. */
export async function a3sJob(ticket: Ticket): Promise<void> {
  const activities = proxyActivities<Activities>({
    // Temporal demands a limit. A run has its own.
    startToCloseTimeout: '7 days',
    heartbeatTimeout: ticket.timeoutMs,
    retry: { maximumAttempts: MAX_ATTEMPTS, initialInterval: '200ms', maximumInterval: '2s' },
  });
  await activities[ticket.kind === 'run' ? 'a3sRun' : 'a3sStep'](ticket);
}

/** That it ends at all shows that a worker is alive. */
export async function a3sRollCall(): Promise<void> {}
