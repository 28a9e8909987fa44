import type { Extension, ExtensionHost, LoopHook } from '../../agent/extension.ts';
import type { RunContext, SessionState } from '../../agent/state.ts';
import type { EventEnvelopeV1 } from '../../protocol/events.ts';
import type { Tracing } from './tracing.ts';

/** Follows a session's events for a collector. With none configured, no more of it than this is loaded. */
export class Telemetry implements Extension {
  readonly #state: SessionState;
  readonly #subagents = new Map<string, SessionState>();
  #tracing: Promise<Tracing | undefined> | undefined;

  constructor({ state }: ExtensionHost) {
    this.#state = state;
    if (state.config.settings.telemetry?.endpoint) state.subscribe((event) => this.#hear(event));
  }

  hook({ task, state }: RunContext): LoopHook {
    if (task && this.#tracing) this.#subagents.set(task.id, state);
    return {};
  }

  async close(): Promise<void> {
    await (await this.#tracing)?.close();
  }

  /** Events carry their own times, so nothing has to wait for the libraries to load. */
  #hear(event: EventEnvelopeV1): void {
    const { type, payload } = event;
    if (type === 'tool_input_delta' || type === 'tool_output_delta') return;
    if (type === 'subagent_end') this.#subagents.delete(payload.task_id);
    const { model, log } = (type === 'subagent_progress' && this.#subagents.get(payload.task_id)) || this.#state;
    const moment = { at: event.metadata.timestamp_ms, model, latest: log.history.messages.at(-1) };
    this.#tracing ??= import('./tracing.ts').then(({ Tracing }) => new Tracing(this.#state)).catch(this.#report);
    this.#tracing.then((tracing) => tracing?.follow(event, moment)).catch(this.#report);
  }

  readonly #report = ({ message }: Error): undefined =>
    void this.#state.emit('notice', { level: 'warning', message: `A trace is incomplete: ${message}` });
}
