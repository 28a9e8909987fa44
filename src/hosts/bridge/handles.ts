import { swallow } from '../../runtime/base/logger.ts';
import type { Agent, Session } from '../../runtime/index.ts';
import { failure, type Json } from './frames.ts';

export const HANDLE_PARAMS = { agent: 'agent_id', session: 'session_handle' } as const;

type Kind = keyof typeof HANDLE_PARAMS;

export interface HandleEntry {
  object: Agent | Session;
  /** The agent of a session. */
  owner?: HandleEntry;
  /** Of its open requests. They are aborted when it closes, which ends a subscription. */
  requests: Set<AbortController>;
  /** A cancelled run that is still ending. A request that finds the session busy with it waits. */
  settling?: Promise<unknown>;
}

/** The agents and sessions that the client has open. */
export class Handles {
  readonly #entries = new Map<string, HandleEntry>();
  readonly #counts = { agent: 0, session: 0 };

  add(kind: Kind, object: Agent | Session, owner?: HandleEntry): Json {
    const handle = `${kind}-${++this.#counts[kind]}`;
    this.#entries.set(handle, { object, owner, requests: new Set() });
    return { [HANDLE_PARAMS[kind]]: handle, ...(kind === 'session' && { session_id: (object as Session).id }) };
  }

  /** Gives `undefined` for one that has been closed. Handles are counted, so those need no record. */
  find(kind: Kind, handle: unknown): HandleEntry | undefined {
    if (typeof handle !== 'string') throw failure('INVALID_REQUEST', `${HANDLE_PARAMS[kind]} is missing from params.`);
    const number = handle.startsWith(`${kind}-`) ? Number(handle.slice(kind.length + 1)) : 0;
    if (number >= 1 && number <= this.#counts[kind]) return this.#entries.get(handle);
    throw failure('NOT_FOUND', `There is no ${kind} ${JSON.stringify(handle)}.`);
  }

  forget(isClosed: (entry: HandleEntry) => boolean): void {
    for (const [handle, entry] of this.#entries) {
      if (!isClosed(entry)) continue;
      this.#entries.delete(handle);
      for (const request of entry.requests) request.abort();
    }
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ object }) => object.close().catch(swallow('close a handle'))));
  }
}
