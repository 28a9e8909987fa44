import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import type { SessionKey, SessionStore, StoreEntry } from '../../protocol/session-store.ts';
import { fromStored, toStored } from '../../protocol/storable.ts';
import type { Job, Ticket } from './protocol.ts';

/** Mailboxes are stored as the sessions of a project of their own. */
const PROJECT = 'a3s-fleet';
const KEEP_MS = 7 * 24 * 3_600_000;
const QUICKEST_POLL_MS = 10;

/** The submitter's messages. Each attempt of a worker has a stream of its own, named by its number. */
export const TO_WORKER = 'in';
type Stream = typeof TO_WORKER | number;

/**
 * A job and its messages, in the shared store. Each batch of messages has its own key, so a poll
 * costs the same however much was said before, and no key ever has two writers.
 */
export class Mailbox {
  readonly ticket: Ticket;
  readonly #store: SessionStore;

  constructor(store: SessionStore, ticket: Ticket) {
    this.#store = store;
    this.ticket = ticket;
  }

  /** Removes the mailboxes that dead submitters left long ago. */
  static async sweep(store: SessionStore): Promise<void> {
    for (const { sessionId, mtime } of (await store.listSessions?.(PROJECT)) ?? [])
      if (Date.now() - mtime > KEEP_MS) await store.delete?.({ projectKey: PROJECT, sessionId });
  }

  putJob(job: Job): Promise<void> {
    return this.#append(undefined, { type: 'job', job });
  }

  async job(): Promise<Job | undefined> {
    return (await this.#load(undefined))?.[0]?.job as Job | undefined;
  }

  async announceAttempt(attempt: number): Promise<void> {
    if (attempt > 1) await this.#append('attempts', { type: 'attempt', attempt });
  }

  /** The numbers of the attempts that took over. */
  async takeovers(): Promise<number[]> {
    return ((await this.#load('attempts')) ?? []).map(({ attempt }) => Number(attempt));
  }

  putBatch(stream: Stream, number: number, messages: unknown[]): Promise<void> {
    return this.#append(`${stream}-${number}`, { type: 'batch', messages });
  }

  async batch(stream: Stream, number: number): Promise<unknown[] | undefined> {
    return (await this.#load(`${stream}-${number}`))?.[0]?.messages as unknown[] | undefined;
  }

  /** If this fails, a later sweep removes it. */
  async remove(): Promise<void> {
    await this.#store.delete?.(this.#key()).catch(swallow('delete a mailbox'));
  }

  #key(subpath?: string): SessionKey {
    return { projectKey: PROJECT, sessionId: this.ticket.id, ...(subpath && { subpath }) };
  }

  #append(subpath: string | undefined, body: StoreEntry): Promise<void> {
    const entry = { ...body, uuid: randomUUID() };
    return this.#patiently(() => this.#store.append(this.#key(subpath), [toStored(entry)]));
  }

  #load(subpath: string | undefined): Promise<StoreEntry[] | null> {
    return this.#patiently(async () => (await this.#store.load(this.#key(subpath)))?.map(fromStored) ?? null);
  }

  async #patiently<T>(operation: () => Promise<T>): Promise<T> {
    for (const began = performance.now(); ; await sleep(this.ticket.pollMs)) {
      try {
        return await operation();
      } catch (error) {
        if (performance.now() - began < this.ticket.timeoutMs) continue;
        const message = `The fleet's store does not answer: ${A3sError.from(error).message}`;
        throw new A3sError('PERSISTENCE_FAILED', message, 'Repair the store, then go on with the session.');
      }
    }
  }
}

/** One side of a job's conversation: it writes one stream, and reads another. */
export class Channel<Sent, Received> {
  readonly #mailbox: Mailbox;
  readonly #own: Stream;
  readonly #writing = new Mutex();
  readonly #unsent: Sent[] = [];
  readonly #batches: Sent[][] = [];
  #written = 0;
  #other: Stream;
  #read = 0;
  #wroteAt = performance.now();
  #heardAt = performance.now();
  #urgentAt = performance.now();

  constructor(mailbox: Mailbox, own: Stream, other: Stream) {
    this.#mailbox = mailbox;
    this.#own = own;
    this.#other = other;
  }

  /** How long the other side has said nothing. */
  get silenceMs(): number {
    return performance.now() - this.#heardAt;
  }

  /** This side has been silent for so long that a heartbeat is due. */
  get isQuiet(): boolean {
    return performance.now() - this.#wroteAt > this.#mailbox.ticket.timeoutMs / 4;
  }

  /** It goes out with the next `flush`. */
  post(message: Sent): void {
    this.#unsent.push(message);
  }

  /** It goes out now, and an answer is looked for soon. A store that fails shows at the next `flush`. */
  send(message: Sent): void {
    this.post(message);
    this.#urgentAt = performance.now();
    this.flush().catch(swallow('write to a mailbox'));
  }

  flush(): Promise<void> {
    return this.#writing.run(async () => {
      // A batch that failed may have arrived all the same, so it is sent again as it was.
      if (this.#unsent.length > 0) this.#batches.push(this.#unsent.splice(0));
      for (; this.#batches[0]; this.#batches.shift()) {
        await this.#mailbox.putBatch(this.#own, this.#written, this.#batches[0]);
        this.#written++;
        this.#wroteAt = performance.now();
      }
    });
  }

  /** All that has come since the last call. */
  async read(): Promise<Received[]> {
    const batches: unknown[][] = [];
    for (;;) {
      const batch = await this.#mailbox.batch(this.#other, this.#read);
      if (!batch) return batches.flat() as Received[];
      batches.push(batch);
      this.#read++;
      this.#heardAt = performance.now();
    }
  }

  listenTo(other: Stream): void {
    this.#other = other;
    this.#read = 0;
    this.#heardAt = performance.now();
  }

  /** Short while an answer is likely, so that a quick job is not held up by polling. */
  async pause(signal?: AbortSignal): Promise<void> {
    const since = performance.now() - this.#urgentAt;
    const ms = Math.min(this.#mailbox.ticket.pollMs, Math.max(QUICKEST_POLL_MS, since / 4));
    await sleep(ms, undefined, { signal }).catch(() => {});
  }
}
