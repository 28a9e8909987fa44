import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Scored, topOf } from './ranking.ts';
import type { Shortlist } from './shortlist.ts';
import { cosine, type Vector } from './vector.ts';

/** Up to this many components in all, comparing the query with every vector takes a few milliseconds. */
const EXACT_COMPONENTS = 4_000_000;
const SHORTLIST = 2000;
const SLICE = 1000;

/** Nearest neighbours by cosine. A large index ranks only a shortlist. */
export class VectorIndex<Item> {
  readonly #vectors = new Map<Item, Vector>();
  #shortlist: Shortlist<Item> | undefined;

  get size(): number {
    return this.#vectors.size;
  }

  add(item: Item, vector: Vector): void {
    this.#vectors.set(item, vector);
    this.#shortlist?.add(item, vector);
  }

  delete(item: Item): void {
    this.#vectors.delete(item);
  }

  /** Makes the shortlist once it is worth having, and again when a third of it is deleted items. Not beside `add`. */
  async optimize(): Promise<void> {
    const [first] = this.#vectors.values();
    if (this.#shortlist && this.#shortlist.size <= 1.5 * this.size) return;
    this.#shortlist?.free();
    this.#shortlist = undefined;
    if (!first || isFew(this.size, first)) return;
    const vectors = [...this.#vectors.values()];
    const shortlist = new (await import('./shortlist.ts')).Shortlist<Item>(vectors);
    for (const [item, vector] of this.#vectors) {
      shortlist.add(item, vector);
      if (shortlist.size % SLICE === 0) await nextTurn();
    }
    this.#shortlist = shortlist;
  }

  nearest(query: Vector, limit: number, accepts: (item: Item) => boolean = () => true): Scored<Item>[] {
    const items = this.#candidates(query, limit, accepts);
    const scores = new Float32Array(items.map((item) => cosine(query, this.#vectors.get(item) as Vector)));
    return topOf(items, scores, limit);
  }

  #candidates(query: Vector, limit: number, accepts: (item: Item) => boolean): Item[] {
    const near = this.#shortlist?.near(query, SHORTLIST).filter((item) => this.#vectors.has(item) && accepts(item));
    // A narrow filter leaves too little of the shortlist, but then also few vectors to compare.
    return near && near.length >= 2 * limit ? near : [...this.#vectors.keys()].filter(accepts);
  }
}

const isFew = (count: number, { length }: Vector): boolean => count <= Math.max(SHORTLIST, EXACT_COMPONENTS / length);
