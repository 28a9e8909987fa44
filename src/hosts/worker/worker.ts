import { hostname } from 'node:os';
import { requireSharedStore } from '../../runtime/backends/fleet/placement.ts';
import { reportIfInternal } from '../../runtime/base/diagnostics/index.ts';
import { A3sError, type Config, openStore } from '../../runtime/index.ts';
import * as fleet from '../../runtime/sdk/fleet-worker.ts';
import type { Allowance } from './admission.ts';
import { Attempt } from './attempt.ts';
import { bundleWorkflows } from './bundle.ts';
import type { Activities } from './workflows.ts';

const SWEEP_MS = 3_600_000;

export interface WorkerOptions {
  config: Config;
  allowance: Allowance;
  /** How many jobs run at once. */
  concurrency: number;
  log(line: string): void;
}

/** Connects to Temporal and the store, and readies a worker whose activities are a3s's jobs. */
export async function createWorker({ config, allowance, concurrency, log }: WorkerOptions) {
  const settings = fleet.fleetSettings(config);
  requireSharedStore(config);
  const load = fleet.temporalPackage('worker', config.home);
  const { sessionStore: store, close } = openStore(config, process.cwd());
  await fleet.Mailbox.sweep(store);
  const temporal: typeof import('@temporalio/worker') = load('@temporalio/worker');
  const { Context, ApplicationFailure }: typeof import('@temporalio/activity') = load('@temporalio/activity');
  const name = `${process.pid}@${hostname()}`;
  const workerContext = { name, store, allowance, log };

  const activity = async (ticket: fleet.Ticket) => {
    const context = Context.current();
    const heartbeat = setInterval(() => context.heartbeat(), ticket.timeoutMs / 4);
    const isFound = await new Attempt(workerContext, new fleet.Mailbox(store, ticket), context.info.attempt)
      .run(context.cancellationSignal)
      .catch((error) => {
        // The cause may hold anything, so Temporal does not get it.
        log(`Gave up ${ticket.id}: ${reportIfInternal(error, 'a worker').explanation}`);
        throw ApplicationFailure.retryable(`The worker ${name} could not go on. Its log says why.`);
      })
      .finally(() => clearInterval(heartbeat));
    if (!isFound)
      throw ApplicationFailure.nonRetryable(
        `It is not in the store of the worker ${name}. Give both sides the same store.`,
      );
  };

  temporal.Runtime.install({
    shutdownSignals: [],
    logger: new temporal.DefaultLogger('ERROR', ({ message }) => log(`Temporal: ${message}`)),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  const refuse = (error: unknown) => Promise.reject(fleet.unreachable(settings, error));
  const connection = await temporal.NativeConnection.connect(settings.connection).catch(refuse);
  const worker = await temporal.Worker.create({
    connection,
    identity: name,
    namespace: settings.namespace,
    taskQueue: settings.taskQueue,
    activities: { a3sRun: activity, a3sStep: activity } satisfies Activities,
    workflowBundle: { code: await bundleWorkflows(load, config.home) },
    maxConcurrentActivityTaskExecutions: concurrency,
    // A machine that vanishes leaves its polls open for a minute, and each swallows a task until that times out.
    maxConcurrentActivityTaskPolls: Math.min(2, concurrency),
    maxConcurrentWorkflowTaskPolls: 2,
    maxCachedWorkflows: Math.max(100, 2 * concurrency),
    // How long a job's last step waits for the worker that has it cached, which may be dead.
    stickyQueueScheduleToStartTimeout: '1s',
    // Otherwise Temporal retries a broken workflow for ever, and its submitter waits.
    workflowFailureErrorTypes: { '*': ['Error'] },
    maxHeartbeatThrottleInterval: '250ms',
    shutdownGraceTime: '7 days',
  }).catch(refuse);

  return {
    name,
    /** Where its jobs come from, in words. */
    place: `the queue ${settings.taskQueue} of ${settings.connection.address}`,
    drain: () => worker.shutdown(),
    /** Takes jobs until `drain` is called and the last has ended. */
    async run() {
      const sweep = () =>
        fleet.Mailbox.sweep(store).catch((error) => log(`Old jobs stay: ${A3sError.from(error).message}`));
      const sweeping = setInterval(sweep, SWEEP_MS);
      await worker.run().finally(() => clearInterval(sweeping));
      await Promise.all([connection.close(), close()]);
    },
  };
}
