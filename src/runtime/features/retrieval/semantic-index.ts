import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Scheduler } from '../../agent/scheduler/scheduler.ts';
import { deferred, unlessAborted } from '../../base/async/deferred.ts';
import { Deadline } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';
import type { EmbeddingClient } from './embedding-client.ts';
import type { Scored } from './ranking.ts';
import type { Vector } from './vector.ts';
import { VectorCache } from './vector-cache.ts';
import { VectorIndex } from './vector-index.ts';

const PROBE = 'The quick brown fox checks that this is the same model.';
/** After this many texts in a row, the fault is taken to be the embedder's. */
const MAX_REFUSALS = 8;
const SLICE = 1000;

export interface Embeddable {
  text: string;
  /** `cacheKeyOf(text)`. */
  key: string;
}

export interface SemanticServices {
  client: EmbeddingClient;
  scheduler: Scheduler;
  readinessTimeoutMs: number;
  closed: AbortSignal;
  onFailure(error: A3sError): void;
}

/** Texts that can be found by meaning. They get their vectors in the background, from the cache or else the embedder. */
export class SemanticIndex<Item extends Embeddable> {
  readonly pending = new Set<Item>();
  /** Texts that the embedder turned down, though it takes others. */
  readonly refused = new Map<Item, A3sError>();
  /** Why the embedder was last given up on. The next search tries it again. */
  failure: A3sError | undefined;
  readonly #services: SemanticServices;
  readonly #cachePath: string;
  readonly #vectors = new VectorIndex<Item>();
  #cache: VectorCache | undefined;
  #filling: Promise<void> | undefined;
  #refusals = 0;
  #searches = 0;
  #searchBegun = deferred<void>();

  constructor(services: SemanticServices, cachePath: string) {
    this.#services = services;
    this.#cachePath = cachePath;
  }

  get size(): number {
    return this.#vectors.size;
  }

  add(item: Item): void {
    this.pending.add(item);
  }

  delete(item: Item): void {
    this.pending.delete(item);
    this.refused.delete(item);
    this.#vectors.delete(item);
  }

  /** Drops other texts' vectors from the cache, if it holds more than `most`. */
  prune(items: () => Item[], most: number): void {
    if (this.#cache && this.#cache.size > most) this.#cache.keepOnly(new Set(items().map(({ key }) => key)));
  }

  /** Embeds what is pending. It never rejects. */
  fill(): Promise<void> {
    this.#filling ??= this.#fill()
      .catch((error) => this.#giveUp(error))
      .finally(() => {
        this.#filling = undefined;
      });
    return this.#filling;
  }

  /** Searches what is ready once the readiness timeout is over. If the embedder fails, that is nothing. */
  async nearest(query: string, limit: number, signal: AbortSignal, accepts?: (item: Item) => boolean) {
    const { client, closed } = this.#services;
    const stop = AbortSignal.any([signal, closed]);
    let found: Scored<Item>[] = [];
    try {
      const vector = await client.query(query, stop);
      this.failure = undefined;
      await this.#awaitReadiness(stop);
      found = this.#vectors.nearest(vector, limit, accepts);
    } catch (error) {
      stop.throwIfAborted();
      this.#giveUp(error);
    }
    return found;
  }

  async #awaitReadiness(signal: AbortSignal): Promise<void> {
    const deadline = new Deadline(this.#services.readinessTimeoutMs, signal);
    this.#searches++;
    this.#searchBegun.resolve();
    try {
      await unlessAborted(deadline.signal, this.fill());
    } catch {
      signal.throwIfAborted();
    } finally {
      deadline.clear();
      this.#searches--;
    }
  }

  async #fill(): Promise<void> {
    do {
      if (this.pending.size > 0) await this.#embedPending();
      await this.#vectors.optimize();
    } while (this.pending.size > 0);
  }

  async #embedPending(): Promise<void> {
    this.#cache ??= new VectorCache(this.#cachePath, await this.#probe());
    this.failure = undefined;
    const cache = this.#cache;
    for (const item of this.pending) if (this.#take(item, cache) && this.size % SLICE === 0) await nextTurn();
    const batch = new Map<string, Item>();
    // A set's iterator goes on to what is added meanwhile.
    for (const item of this.pending) {
      if (this.#take(item, cache) || batch.set(item.key, item).size < this.#services.client.batchSize) continue;
      await this.#embedInTurn([...batch.values()], cache);
      batch.clear();
    }
    await this.#embedInTurn([...batch.values()], cache);
  }

  #take(item: Item, cache: VectorCache): boolean {
    const vector = cache.get(item.key);
    if (vector && this.pending.delete(item)) this.#vectors.add(item, vector);
    return vector !== undefined;
  }

  /** A search that waits holds a place in the scheduler, perhaps the only one, so then no other is needed. */
  async #embedInTurn(items: Item[], cache: VectorCache): Promise<void> {
    const { scheduler, closed } = this.#services;
    if (items.length === 0) return;
    const ticket = scheduler.request('maintenance');
    try {
      this.#searchBegun = deferred();
      if (this.#searches === 0) await unlessAborted(closed, Promise.race([ticket.waited, this.#searchBegun.promise]));
      await this.#embed(items, cache);
    } finally {
      ticket.leave();
    }
    await this.#vectors.optimize();
    // An embedder that answers at once must not starve the event loop.
    await nextTurn();
  }

  /** A batch that fails is bisected, so that one bad text does not hold up the rest. */
  async #embed(batch: Item[], cache: VectorCache): Promise<void> {
    const { client, closed } = this.#services;
    const items = batch.filter((item) => this.pending.has(item));
    if (items.length === 0) return;
    try {
      const texts = items.map(({ text }) => text);
      const vectors = await client.documents(texts, closed);
      cache.add(items.map(({ key }, n) => [key, vectors[n] as Vector]));
      for (const item of items) this.#take(item, cache);
      this.#refusals = 0;
    } catch (error) {
      // The server is busy or out of reach, whatever the text.
      if (error instanceof ModelFailure) throw error;
      await this.#probe();
      if (items.length === 1) return this.#refuse(items[0] as Item, A3sError.from(error));
      await this.#embed(items.slice(0, items.length >> 1), cache);
      await this.#embed(items.slice(items.length >> 1), cache);
    }
  }

  #refuse(item: Item, error: A3sError): void {
    if (this.pending.delete(item)) this.refused.set(item, error);
    if (++this.#refusals >= MAX_REFUSALS) throw error;
  }

  #probe(): Promise<Vector> {
    return this.#services.client.query(PROBE, this.#services.closed);
  }

  #giveUp(error: unknown): void {
    if (this.#services.closed.aborted) return;
    this.failure = A3sError.from(error);
    this.#services.onFailure(this.failure);
  }
}
