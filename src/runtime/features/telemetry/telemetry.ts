import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import type { EventEnvelopeV1 } from '../../protocol/events.ts';
import type { Model } from '../../providers/models/resolve.ts';
import type { Tracing } from './tracing.ts';

interface TelemetryHost extends Pick<SessionServices, 'config' | 'log' | 'emit' | 'secrets'> {
  model(): Model;
  subscribe(listener: (event: EventEnvelopeV1) => void): void;
}

/** Follows a session's events for a collector. With none configured, no more of it than this is loaded. */
export class Telemetry implements Extension {
  readonly #host: TelemetryHost;
  readonly #subagents = new Map<string, Pick<TelemetryHost, 'log' | 'model'>>();
  #tracing: Promise<Tracing | undefined> | undefined;

  constructor(host: TelemetryHost) {
    this.#host = host;
    if (host.config.settings.telemetry?.endpoint) host.subscribe((event) => this.#onEvent(event));
  }

  hook({ task, log, client }: Pick<RunServices, 'task' | 'log' | 'client'>): LoopHook {
    if (task && this.#tracing) this.#subagents.set(task.id, { log, model: () => client.model });
    return {};
  }

  async close(): Promise<void> {
    await (await this.#tracing)?.close();
  }

  /** Events carry their own times, so nothing has to wait for the libraries to load. */
  #onEvent(event: EventEnvelopeV1): void {
    const { type, payload } = event;
    if (type === 'tool_input_delta' || type === 'tool_output_delta') return;
    if (type === 'subagent_end') this.#subagents.delete(payload.task_id);
    const { model, log } = (type === 'subagent_progress' && this.#subagents.get(payload.task_id)) || this.#host;
    const moment = { at: event.metadata.timestamp_ms, model: model(), latest: log.history.messages.at(-1) };
    this.#tracing ??= import('./tracing.ts').then(({ Tracing }) => new Tracing(this.#host)).catch(this.#report);
    this.#tracing.then((tracing) => tracing?.follow(event, moment)).catch(this.#report);
  }

  readonly #report = ({ message }: Error): undefined =>
    void this.#host.emit('notice', { level: 'warning', message: `A trace is incomplete: ${message}` });
}
