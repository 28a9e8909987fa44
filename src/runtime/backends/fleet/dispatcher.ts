import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import type { Config } from '../../config/load.ts';
import type { Ticket } from './protocol.ts';
import { type FleetSettings, fleetSettings, temporalPackage, unreachable } from './temporal.ts';

const CONNECT_MS = 3000;

/** One for each fleet. An idle connection does not keep the process alive. */
const dispatchers = new Map<string, Promise<Dispatcher>>();

/** A submitter's connection to Temporal. */
export class Dispatcher {
  readonly settings: FleetSettings;
  readonly #client: Client;
  #ping: Promise<void> | undefined;

  private constructor(client: Client, settings: FleetSettings) {
    this.#client = client;
    this.settings = settings;
  }

  static for(config: Config): Promise<Dispatcher> {
    const settings = fleetSettings(config);
    const key = JSON.stringify(settings);
    const dispatcher = dispatchers.get(key) ?? Dispatcher.#connect(config, settings);
    dispatchers.set(key, dispatcher);
    dispatcher.catch(() => dispatchers.delete(key));
    return dispatcher;
  }

  static async #connect({ home }: Config, settings: FleetSettings): Promise<Dispatcher> {
    const load = temporalPackage('client', home);
    const { Client, Connection }: typeof import('@temporalio/client') = load('@temporalio/client');
    const connection = Connection.lazy({ ...settings.connection, connectTimeout: CONNECT_MS });
    await connection.ensureConnected().catch(async (error) => {
      await connection.close();
      throw unreachable(settings, error);
    });
    return new Dispatcher(new Client({ connection, namespace: settings.namespace }), settings);
  }

  async start(ticket: Ticket): Promise<void> {
    const options = { ...this.#queueing, workflowId: ticket.id, args: [ticket] };
    await this.#withDeadline(() => this.#client.workflow.start('a3sJob', options)).catch((error) => {
      throw unreachable(this.settings, error);
    });
  }

  /** Settles with the cause if Temporal gives the job up. It outlasts a server that is away for a while. */
  async waitForFailure({ id, timeoutMs }: Ticket, signal: AbortSignal): Promise<string | undefined> {
    while (!signal.aborted) {
      try {
        await this.#client.withAbortSignal(signal, () => this.#client.workflow.getHandle(id).result());
        return undefined;
      } catch (error) {
        const { name } = error as Error;
        if (name === 'WorkflowFailedError' || name === 'WorkflowNotFoundError') return rootCause(error as Error);
        await sleep(timeoutMs, undefined, { signal }).catch(() => {});
      }
    }
    return undefined;
  }

  /** A worker that takes the job up all the same finds its mailbox gone. */
  async abandon({ id }: Ticket): Promise<void> {
    const terminate = () => this.#client.workflow.getHandle(id).terminate('Its submitter withdrew it.');
    await this.#withDeadline(terminate, CONNECT_MS).catch(swallow('terminate a withdrawn job'));
  }

  /** Rejects unless a worker is alive. A busy one answers too, which Temporal's list of pollers cannot tell from a dead one. */
  pingWorkers(): Promise<void> {
    const { taskQueue, timeoutMs, connection } = this.settings;
    const options = { ...this.#queueing, workflowId: `roll-call-${randomUUID()}`, workflowExecutionTimeout: timeoutMs };
    this.#ping ??= this.#withDeadline(
      () => this.#client.workflow.execute('a3sRollCall', options),
      timeoutMs + CONNECT_MS,
    )
      .catch((error) => {
        if (error.name !== 'WorkflowFailedError') throw unreachable(this.settings, error);
        const message = `No worker answers on the queue ${taskQueue} of ${connection.address}.`;
        throw new A3sError('FLEET_UNAVAILABLE', message, 'Start one with `a3s worker --workspace FOLDER`.');
      })
      .finally(() => {
        this.#ping = undefined;
      });
    return this.#ping;
  }

  /** A task that went to a dead worker is soon offered to another. */
  get #queueing() {
    const { taskQueue, timeoutMs } = this.settings;
    return { taskQueue, workflowTaskTimeout: Math.min(10_000, Math.ceil(timeoutMs / 3)) };
  }

  #withDeadline<T>(call: () => Promise<T>, withinMs = this.settings.timeoutMs): Promise<T> {
    return this.#client.withDeadline(Date.now() + withinMs, call);
  }
}

const rootCause = ({ cause, message }: Error): string => (cause instanceof Error ? rootCause(cause) : message);
