import { setImmediate as yieldToKeys } from 'node:timers/promises';
import MiniSearch from 'minisearch';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { isOneCharacter, queryTermsOf, termsOf } from './terms.ts';

const SLICE_MS = 4;
const MAX_QUERY_CHARACTERS = 4000;
/** A search costs about as much as its terms have passages. The commonest terms, which say least, go over this. */
const MAX_POSTINGS = 12_000;

/** Yields to the event loop, if the work since the last pause has taken long. */
export type Pause = () => Promise<void> | undefined;

/** Things that can be searched, each named by a key and made of passages. */
export interface Collection<Passage> {
  /** Each key, with a stamp that changes when its content does. */
  list(pause: Pause): Promise<Map<string, string>>;
  /** What it throws is the problem with this one item. */
  read(key: string, pause: Pause): Promise<Iterable<Passage>>;
  textOf(passage: Passage): string;
}

export interface Match<Passage> {
  key: string;
  passage: Passage;
  score: number;
  /** How many of the query's terms it has. */
  matched: number;
}

/**
 * The one index behind ranked search of files, notes and the like. It lives in memory alone, so nothing that was
 * deleted survives in it, and instances have nothing to contend for.
 */
export class SearchIndex<Passage> {
  readonly #collection: Collection<Passage>;
  readonly #closed: AbortSignal;
  readonly #engine = new MiniSearch<{ id: number; terms: string }>({
    fields: ['terms'],
    tokenize: (terms) => terms.split(' '),
    processTerm: (term) => term,
  });
  readonly #items = new Map<string, { stamp: string; ids: number[]; problem?: string }>();
  readonly #passages = new Map<number, { key: string; passage: Passage }>();
  /** How many passages have each term. */
  readonly #frequency = new Map<string, number>();
  readonly #refreshing = new Mutex();
  #lastId = 0;
  #pauseAt = 0;

  constructor(collection: Collection<Passage>, closed: AbortSignal) {
    this.#collection = collection;
    this.#closed = closed;
  }

  get size(): number {
    return this.#items.size;
  }

  get keys(): string[] {
    return [...this.#items.keys()];
  }

  get passages(): Passage[] {
    return Array.from(this.#passages.values(), ({ passage }) => passage);
  }

  /** Every passage, with its item's key. */
  get entries(): { key: string; passage: Passage }[] {
    return [...this.#passages.values()];
  }

  /** A line for each item that could not be read. */
  get problems(): string[] {
    return [...this.#items.values()].flatMap(({ problem }) => problem ?? []);
  }

  /** Reads what is new or changed, and drops what is gone, unless there is a cheaper way to know that nothing is. */
  refresh(isCurrent?: () => Promise<boolean>): Promise<void> {
    return this.#refreshing.run(async () => {
      if (await isCurrent?.()) return;
      const stamps = await this.#collection.list(this.#pause);
      for (const [key, { stamp }] of this.#items) if (stamps.get(key) !== stamp) await this.#remove(key);
      for (const [key, stamp] of stamps) if (!this.#items.has(key)) await this.#add(key, stamp);
    });
  }

  /** The best passage of each item, best first. */
  search(
    query: string,
    limit: number,
    accepts: (match: Match<Passage>) => boolean = () => true,
    maxPostings = MAX_POSTINGS,
  ): Match<Passage>[] {
    const terms = this.#rarest(queryTermsOf(query.slice(0, MAX_QUERY_CHARACTERS)), maxPostings);
    const matches = new Map<string, Match<Passage>>();
    for (const { id, score, queryTerms } of this.#engine.search(terms.join(' '), { prefix: isOneCharacter })) {
      if (matches.size >= limit) break;
      const match = { ...this.#passages.get(id), score, matched: queryTerms.length } as Match<Passage>;
      if (!matches.has(match.key) && accepts(match)) matches.set(match.key, match);
    }
    return [...matches.values()];
  }

  #rarest(terms: string[], maxPostings: number): string[] {
    const count = (term: string) => this.#frequency.get(term) ?? 0;
    let postings = 0;
    return terms
      .filter((term) => count(term) > 0 || isOneCharacter(term))
      .sort((a, b) => count(a) - count(b))
      .filter((term, n) => {
        postings += count(term);
        return n === 0 || postings <= maxPostings;
      });
  }

  async #add(key: string, stamp: string): Promise<void> {
    const ids: number[] = [];
    try {
      for (const passage of await this.#collection.read(key, this.#pause)) {
        const id = ++this.#lastId;
        this.#engine.add({ id, terms: this.#count(passage, 1) });
        this.#passages.set(id, { key, passage });
        ids.push(id);
        await this.#pause();
      }
      this.#items.set(key, { stamp, ids });
    } catch (error) {
      this.#closed.throwIfAborted();
      this.#items.set(key, { stamp, ids, problem: A3sError.from(error).message });
    }
    await this.#pause();
  }

  async #remove(key: string): Promise<void> {
    for (const id of this.#items.get(key)?.ids ?? []) {
      const { passage } = this.#passages.get(id) as { passage: Passage };
      // `discard` would leave the terms behind until a later sweep.
      this.#engine.remove({ id, terms: this.#count(passage, -1) });
      this.#passages.delete(id);
      await this.#pause();
    }
    this.#items.delete(key);
  }

  /** Counts a passage's terms in or out, and gives them as the engine takes them. */
  #count(passage: Passage, change: 1 | -1): string {
    const terms = termsOf(this.#collection.textOf(passage));
    for (const term of new Set(terms)) {
      const count = (this.#frequency.get(term) ?? 0) + change;
      if (count > 0) this.#frequency.set(term, count);
      else this.#frequency.delete(term);
    }
    return terms.join(' ');
  }

  readonly #pause: Pause = () => {
    if (performance.now() < this.#pauseAt) return undefined;
    return yieldToKeys().then(() => {
      this.#closed.throwIfAborted();
      this.#pauseAt = performance.now() + SLICE_MS;
    });
  };
}
