import { EventEmitter, on } from 'node:events';
import { A3sError } from '../base/errors.ts';
import type { EventEnvelopeV1, EventMetadata, UnknownEvent } from './events.ts';

/** Getters, so that an event's JSON is the envelope alone. */
const SHORTCUTS: ThisType<{ type: string; payload?: Record<string, unknown> }> & object = {
  get text() {
    return this.payload?.text ?? (this.type === 'tool_output_delta' ? this.payload?.delta : undefined);
  },
  get toolName() {
    return this.payload?.tool_name ?? (this.type.startsWith('tool_') ? this.payload?.name : undefined);
  },
  get toolId() {
    return this.payload?.tool_id ?? (this.type.startsWith('tool_') ? this.payload?.id : undefined);
  },
};

export function envelope(type: string, payload: unknown, metadata?: EventMetadata): EventEnvelopeV1 {
  return Object.assign(Object.create(SHORTCUTS), { version: 1, type, payload, metadata });
}

/** Takes an event that came as JSON. Any type is kept with its payload; any other version is refused. */
export function readEvent(value: unknown): EventEnvelopeV1 | UnknownEvent {
  const { version, type, payload, metadata } = (value ?? {}) as Partial<UnknownEvent>;
  if (version === 1 && typeof type === 'string') return envelope(type, payload, metadata);
  throw new A3sError('INVALID_ARGUMENT', 'This is not an event of version 1.', 'A later version needs a later a3s.');
}

/** A session's live events, numbered from 1. */
export class EventStream {
  readonly #emitter = new EventEmitter().setMaxListeners(0);
  #sequence = 0;

  publish(type: string, payload: object, metadata: Omit<EventMetadata, 'sequence'>): void {
    const { session_id, run_id, timestamp_ms, ...labels } = metadata;
    const sequence = ++this.#sequence;
    this.#emitter.emit('event', envelope(type, payload, { session_id, run_id, sequence, timestamp_ms, ...labels }));
  }

  subscribe(listener: (event: EventEnvelopeV1) => void): () => void {
    this.#emitter.on('event', listener);
    return () => void this.#emitter.off('event', listener);
  }

  /** The events from now to the end of the run. `finish` is awaited however the reader stops. */
  untilRunEnds(finish: () => Promise<unknown>): AsyncGenerator<EventEnvelopeV1> {
    const events = on(this.#emitter, 'event') as AsyncIterable<[EventEnvelopeV1]>;
    const reader = (async function* () {
      try {
        yield;
        for await (const [event] of events) {
          yield event;
          if (event.type === 'agent_end' || event.type === 'error') return;
        }
      } finally {
        await finish();
      }
    })();
    // A generator that is closed before it has begun never reaches its `finally`.
    reader.next();
    return reader as AsyncGenerator<EventEnvelopeV1>;
  }
}
