import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { Permit } from '../../agent/scheduler/permit.ts';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { choice } from '../../base/validate.ts';
import type { DeadLetter, ExternalTask } from '../../protocol/events.ts';
import { LANES, type Lane, type ToolInfo } from '../../protocol/tool-info.ts';
import type { Lanes } from './lanes.ts';
import {
  checkLaneHandler,
  type ExternalResult,
  type LaneHandler,
  type QueueConfig,
  type QueueStats,
} from './options.ts';

export interface QueueHost extends Pick<SessionServices, 'log' | 'emit' | 'secrets' | 'toolContext'> {
  permit: Permit;
  toolInfo(name: string): ToolInfo;
}

/** A session's lane queues. Without `queueConfig` there is no hook, and nothing more is loaded. */
export class Queues implements Extension {
  readonly #host: QueueHost;
  readonly #config: QueueConfig | undefined;
  readonly #handlers: Partial<Record<Lane, LaneHandler>>;
  #lanes: Promise<Lanes> | undefined;

  constructor(host: QueueHost, config: QueueConfig | undefined) {
    this.#host = host;
    this.#config = config;
    this.#handlers = { ...config?.laneHandlers };
  }

  hook(services: RunServices): LoopHook | [] {
    if (!this.#config) return [];
    const begin = async () => (services.task ? undefined : (await this.#open())?.beginRun(services.run));
    return {
      beforePrompt: begin,
      beforeRecovery: begin,
      aroundCall: async (call, run, signal) => (await this.#open())?.run(call, run, services, signal) ?? run(signal),
      resumeCall: async (call, signal) => (await this.#open())?.resume(call, services, signal),
    };
  }

  setHandler(lane: Lane, handler: LaneHandler): void {
    choice(LANES)(lane, 'The lane');
    checkLaneHandler(handler, 'handler');
    if (!this.#config)
      throw new A3sError('INVALID_ARGUMENT', 'This session has no queue.', 'Create it with the option queueConfig.');
    this.#handlers[lane] = { ...handler };
  }

  async pending(): Promise<ExternalTask[]> {
    return (await this.#open())?.tasks.pending() ?? [];
  }

  /** `resumeRun` is called if the task's run ended with an earlier process. */
  async complete(id: string, result: ExternalResult, resumeRun: () => void): Promise<boolean> {
    return (await this.#open())?.tasks.complete(id, result, resumeRun) ?? false;
  }

  async stats(): Promise<QueueStats> {
    return (await this.#open())?.stats() ?? { totalPending: 0, totalActive: 0, externalPending: 0 };
  }

  async deadLetters(): Promise<DeadLetter[]> {
    return (await this.#open())?.tasks.deadLetters() ?? [];
  }

  #open(): Promise<Lanes> | undefined {
    const config = this.#config;
    this.#lanes ??=
      config &&
      import('./lanes.ts')
        .then(({ Lanes }) => Lanes.open(this.#host, config, this.#handlers))
        .catch((error) => {
          this.#lanes = undefined;
          throw error;
        });
    return this.#lanes;
  }
}
