import type { Home } from '../../base/home.ts';
import { logSwallowed } from '../../base/logger.ts';
import { firstLine } from '../../base/strings.ts';
import type { EventEnvelopeV1 } from '../../protocol/events.ts';
import { Registry, type SessionRecord, thisProcess } from './registry.ts';

/** A cost that has changed is written this much later, so that quick rounds share a write. */
const COST_DELAY_MS = 1000;

export interface ListedSession {
  id: string;
  workspace: string;
  cost: number | undefined;
}

/** Keeps the record of the session that this process has open. */
export class Listing {
  readonly registry: Registry;
  readonly #session: ListedSession;
  #record: SessionRecord;
  #timer: NodeJS.Timeout | undefined;

  constructor(session: ListedSession, home: Home, background = false) {
    const { id: sessionId, workspace } = session;
    this.registry = new Registry(home);
    this.#session = session;
    const owner = thisProcess();
    this.#record = { sessionId, status: 'running', background, workspace, prompt: '', updatedAt: 0, owner };
  }

  follow({ type, payload }: EventEnvelopeV1): void {
    if (type === 'agent_start') this.tryUpdate({ status: 'running', prompt: firstLine(payload.prompt, 200) });
    else if (type === 'confirmation_required' || type === 'user_question') this.tryUpdate({ status: 'waiting' });
    else if (['confirmation_received', 'user_answer', 'request_withdrawn'].includes(type)) {
      if (this.#record.status === 'waiting') this.tryUpdate({ status: 'running', approval: undefined });
    } else if (type === 'turn_end' || type === 'side_usage')
      this.#timer ??= setTimeout(() => this.tryUpdate({}), COST_DELAY_MS).unref();
    // A background session is over only once its process has let go of the lease.
    else if (this.#record.background) return;
    else if (type === 'agent_end') this.tryUpdate({ status: 'finished' });
    else if (type === 'error') this.tryUpdate({ status: payload.code === 'CANCELLED' ? 'stopped' : 'failed' });
  }

  update(change: Partial<SessionRecord>): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#record = { ...this.#record, ...change, cost: this.#session.cost, updatedAt: Date.now() };
    this.registry.save(this.#record);
  }

  /** A list that is out of date is no reason to end a run. What fails is tried again. */
  tryUpdate(change: Partial<SessionRecord>): void {
    try {
      this.update(change);
    } catch (error) {
      logSwallowed('list the session', error);
      if (this.#record.background) this.#timer = setTimeout(() => this.tryUpdate({}), COST_DELAY_MS).unref();
    }
  }

  /** Another process has the session by now. */
  get isSuperseded(): boolean {
    const { sessionId, owner } = this.#record;
    return this.registry.get(sessionId)?.owner.pid !== owner.pid;
  }

  withdraw(): void {
    clearTimeout(this.#timer);
    try {
      if (!this.isSuperseded) this.registry.remove(this.#record.sessionId);
    } catch (error) {
      logSwallowed('unlist the session', error);
    }
  }
}

let open: { session: ListedSession; listing: Listing } | undefined;

/** Lists the session that a terminal has open, from its first prompt until another takes its place or a3s exits. */
export function listOpenSession(session: ListedSession, home: Home, event: EventEnvelopeV1): void {
  if (event.type === 'agent_start' && open?.session !== session) {
    if (open) open.listing.withdraw();
    else process.once('exit', () => open?.listing.withdraw());
    open = { session, listing: new Listing(session, home) };
  }
  if (open?.session === session) open.listing.follow(event);
}
