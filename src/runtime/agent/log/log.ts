import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import type { Secrets } from '../../config/secrets.ts';
import { textPart } from '../../protocol/content.ts';
import { type Entry, type EntryBody, LOG_FORMAT } from '../../protocol/entries.ts';
import type { Emit } from '../../protocol/events.ts';
import type { Labels } from '../../protocol/labels.ts';
import type { Message } from '../../protocol/messages.ts';
import type { Projection } from '../../protocol/projection.ts';
import type { SessionKey, SessionStore } from '../../protocol/session-store.ts';
import { EventProjector, restoreProjector } from './event-projector.ts';
import type { History } from './history.ts';
import { HostEnv } from './host-env.ts';
import { Outbox } from './outbox.ts';

export const UNKNOWN_OUTCOME =
  'Interrupted: a3s stopped before this call reported back, so its outcome is unknown. It may or may not have taken effect.';
const NEVER_BEGAN = 'Interrupted: a3s stopped before this call was carried out. It changed nothing.';

/** A session's append-only record. Each entry is applied to the history, emitted as events, and saved. */
export class SessionLog {
  /** Stamped on entries while a run is under way. */
  runId: string | undefined;
  projector = new EventProjector();
  /** The session's own policy for long tool results, which its header pins. */
  projection: Projection | undefined;
  /** What else the header pins, by the name of the option that it came from. */
  pins: Record<string, unknown> | undefined;
  labels: Labels | undefined;
  /** Writes to the session's other subpaths. The lease is kept until they are done. */
  readonly sideWrites = new Mutex();
  /** How often another process has been the writer. */
  handOffs = 0;
  readonly env: HostEnv;
  readonly store: SessionStore;
  readonly #key: SessionKey;
  readonly #secrets: Secrets;
  readonly #outbox: Outbox;
  /** What `open` loaded, kept so that the replay that usually follows need not load it again. */
  #loaded: Entry[] | undefined;
  #release: (() => void | Promise<void>) | undefined;
  #emit: Emit = () => {};
  #beginning: Promise<void> | undefined;
  /** The conversation's own projector, while a run on a given history has taken its place. */
  #setAside: EventProjector | undefined;
  /** Present while another process writes the log. `last` is the latest entry that this process knows. */
  #handOff: { emit: Emit; last: string | undefined; isDue?: true } | undefined;
  #lastAppended: string | undefined;
  readonly #followers = new Set<(entry: Entry) => void>();

  constructor(store: SessionStore, key: SessionKey, secrets: Secrets, env = new HostEnv()) {
    this.env = env;
    this.store = store;
    this.#key = key;
    this.#secrets = secrets;
    this.#outbox = new Outbox(store, key, (error) => this.#emit('persistence_failed', { operation: 'append', error }));
  }

  get history(): History {
    return this.projector.history;
  }

  /** The same as `history`, unless that is set aside. */
  get conversation(): History {
    return (this.#setAside ?? this.projector).history;
  }

  get sessionId(): string {
    return this.#key.sessionId;
  }

  get projectKey(): string {
    return this.#key.projectKey;
  }

  get isHandedOff(): boolean {
    return this.#handOff !== undefined;
  }

  /** Unlike the session's id, it differs for each subagent. */
  get name(): string {
    return [this.#key.sessionId, this.#key.subpath ?? []].flat().join('/');
  }

  /** A subagent's log, stored beside this one and under its lease. */
  child(taskId: string): SessionLog {
    const child = new SessionLog(this.store, { ...this.#key, subpath: `subagents/${taskId}` }, this.#secrets, this.env);
    child.#outbox.parent = this.#outbox;
    return child;
  }

  emitTo(emit: Emit): void {
    this.#emit = emit;
  }

  /** Becomes the only writer of a stored session, and reads it. */
  async open(): Promise<void> {
    this.#release = await this.store.lease?.(this.#key);
    const entries = await this.entries();
    this.projector = restoreProjector(entries, this.sessionId);
    this.history.noteRestart();
    this.env.skipPast(entries);
    this.#loaded = entries;
  }

  /** Lets another process be the writer, until `takeBack`. `emit` gets the events of what it wrote, at each `catchUp`. */
  async handOff(emit: Emit): Promise<void> {
    this.handOffs++;
    this.#handOff = { emit, last: this.#lastAppended };
    await this.close();
  }

  async catchUp(): Promise<void> {
    const handOff = this.#handOff;
    if (!handOff) return;
    const entries = await this.entries();
    const news = entries.slice(entries.findLastIndex(({ uuid }) => uuid === handOff.last) + 1);
    for (const entry of news) {
      handOff.last = entry.uuid;
      for (const follower of this.#followers) follower(entry);
      if (!entry.aside) this.projector.emit(entry, entry.runId === this.runId ? handOff.emit : () => {}, true);
    }
    if (news.some(({ type }) => type === 'rewind')) this.projector = restoreProjector(entries, this.sessionId);
  }

  /** If this fails, it is tried again before anything is written. */
  async takeBack(): Promise<void> {
    if (!this.#handOff) return;
    this.#handOff.isDue = true;
    this.#release ??= await this.store.lease?.(this.#key);
    await this.catchUp();
    this.#handOff = undefined;
  }

  async rewindTo(head: string): Promise<void> {
    await this.append({ type: 'rewind', head });
    this.projector = restoreProjector(await this.entries(), this.sessionId);
  }

  /** Starts the stored session, unless that is done. A session in which nothing was said leaves nothing behind. */
  async begin(workspace: string): Promise<void> {
    if (this.#handOff?.isDue) await this.takeBack();
    if (this.history.workspace !== undefined) return;
    this.#beginning ??= this.#begin(workspace).finally(() => {
      this.#beginning = undefined;
    });
    await this.#beginning;
  }

  async #begin(workspace: string): Promise<void> {
    try {
      if (this.#key.subpath === undefined) this.#release ??= await this.store.lease?.(this.#key);
      if (await this.store.load(this.#key)) {
        throw new A3sError('INVALID_ARGUMENT', `Session ${this.sessionId} already exists.`, 'Use resumeSession.');
      }
    } catch (error) {
      throw error instanceof A3sError && error.code !== 'PERSISTENCE_FAILED' ? error : this.#outbox.failure(error);
    }
    const { projection, pins, labels } = this;
    await this.append({ type: 'session', format: LOG_FORMAT, workspace, projection, pins, labels });
  }

  /** Gives a result to the calls that a crash left open: all, or only those that may have taken effect and were not deferred. */
  async closeOpenCalls(which: 'all' | 'begun' = 'all'): Promise<void> {
    for (const { id, name } of [...this.history.openCalls.values()]) {
      const { mayHaveBegun = true, runId } = this.history.callStates.get(id) ?? {};
      if (which === 'begun' && (!mayHaveBegun || this.history.deferredCalls.has(id))) continue;
      const content = [textPart(mayHaveBegun ? UNKNOWN_OUTCOME : NEVER_BEGAN)];
      await this.append(
        { type: 'message', message: { role: 'tool', callId: id, name, content, error: 'interrupted' } },
        runId,
      );
    }
  }

  /** Written ahead of a call of the model's that may change something. One without it provably never began. */
  async markStart(callId: string): Promise<void> {
    if (this.history.openCalls.has(callId)) await this.append({ type: 'call_start', id: callId });
  }

  /** Goes on from other messages, until the function that it gives is called. What follows is stored, but is no part of the conversation. */
  setAside(messages: Message[]): () => void {
    const own = this.projector;
    const { workspace, choice } = own.history;
    this.projector = new EventProjector();
    this.#setAside = own;
    Object.assign(this.history, { workspace, choice }).seed(this.#secrets.redactAll(messages));
    return () => {
      this.projector = own;
      this.#setAside = undefined;
    };
  }

  async append(body: EntryBody, runId = this.runId): Promise<void> {
    if (this.#handOff?.isDue) await this.takeBack();
    const stamp = { uuid: this.env.newId(), at: this.env.now(), runId, aside: this.#setAside && (true as const) };
    const entry: Entry = { ...this.#secrets.redactAll(body), ...stamp };
    const { projector } = this;
    // Only approvals come up meanwhile, and the other process saves those.
    if (this.#handOff) return projector.history.apply(entry);
    this.#loaded = undefined;
    this.#lastAppended = entry.uuid;
    this.#outbox.add(entry);
    // Clients learn of an entry once it is safe, or once it is known not to be.
    await this.save().finally(() => {
      for (const follower of this.#followers) follower(entry);
      projector.emit(entry, this.#emit, true);
    });
  }

  /** Gives `follower` every entry once, in order: those so far now, and later ones as they come. */
  async follow(follower: (entry: Entry) => void): Promise<void> {
    const meanwhile: Entry[] = [];
    let deliver: (entry: Entry) => void = (entry) => meanwhile.push(entry);
    const listener = (entry: Entry) => deliver(entry);
    this.#followers.add(listener);
    const entries = await this.entries().catch((error) => {
      this.#followers.delete(listener);
      throw error;
    });
    const known = new Set(entries.map(({ uuid }) => uuid));
    deliver = (entry) => known.has(entry.uuid) || follower(entry);
    for (const entry of entries) follower(entry);
    meanwhile.splice(0).forEach(deliver);
  }

  /** Adds a message from the host that the model reads and no transcript shows. */
  tellModel(text: string, topic?: string): Promise<void> {
    return this.append({
      type: 'message',
      message: { role: 'user', origin: 'host', topic, content: [textPart(text)] },
    });
  }

  /** Adds pinned context, unless it is what the model was last told on this topic. */
  async announce(topic: string, text: string): Promise<void> {
    if (this.history.topic(topic) !== this.#secrets.redact(text)) await this.tellModel(text, topic);
  }

  async entries(): Promise<Entry[]> {
    const loaded = this.#loaded;
    this.#loaded = undefined;
    return loaded ?? this.#outbox.load();
  }

  async close(): Promise<void> {
    try {
      await this.sideWrites.drained;
      await this.save();
    } finally {
      await this.#release?.();
      this.#release = undefined;
    }
  }

  /** Resolves once every entry so far is in the store. */
  save(): Promise<void> {
    return this.#outbox.save();
  }
}
