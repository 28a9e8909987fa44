import { getOrInsert } from '../../base/collections.ts';
import { topOf } from './ranking.ts';

const K1 = 1.2;
const B = 0.75;
/** A posting is one small integer: the item's number, and the term's count in the low bits. */
const COUNT_BITS = 4;
const MAX_COUNT = 2 ** COUNT_BITS - 1;

/** BM25 over a whole workspace. `SearchIndex` keeps a map for each term, which takes several times the memory. */
export class KeywordIndex<Item> {
  readonly #postings = new Map<string, number[]>();
  readonly #numbers = new Map<Item, number>();
  /** By number. A deleted item leaves a hole until the next compaction. */
  #items: (Item | undefined)[] = [];
  #lengths: number[] = [];
  #totalLength = 0;

  add(item: Item, terms: string[]): void {
    const number = this.#items.push(item) - 1;
    this.#numbers.set(item, number);
    this.#lengths.push(terms.length);
    this.#totalLength += terms.length;
    for (const term of terms) {
      const postings = getOrInsert(this.#postings, term, () => []);
      const last = postings.at(-1) ?? -1;
      if (last >> COUNT_BITS !== number) postings.push((number << COUNT_BITS) + 1);
      else if ((last & MAX_COUNT) < MAX_COUNT) postings[postings.length - 1] = last + 1;
    }
  }

  delete(item: Item): void {
    const number = this.#numbers.get(item);
    if (number === undefined) return;
    this.#numbers.delete(item);
    this.#items[number] = undefined;
    this.#totalLength -= this.#lengths[number] as number;
    if (this.#items.length > 2 * this.#numbers.size) this.#compact();
  }

  search(terms: string[], limit: number, accepts?: (item: Item) => boolean): Item[] {
    const items = this.#items;
    const lengths = this.#lengths;
    const scores = new Float32Array(items.length);
    const { size } = this.#numbers;
    const meanLength = this.#totalLength / size;
    for (const term of terms) {
      const postings = this.#livePostings(term);
      const idf = Math.log(1 + (size - postings.length + 0.5) / (postings.length + 0.5));
      for (const posting of postings) {
        const number = posting >> COUNT_BITS;
        const count = posting & MAX_COUNT;
        const damping = K1 * (1 - B + (B * (lengths[number] as number)) / meanLength);
        (scores[number] as number) += (idf * count) / (count + damping);
      }
    }
    return topOf(items as Item[], scores, limit, { floor: 0, accepts }).map(({ item }) => item);
  }

  #livePostings(term: string): number[] {
    const postings = this.#postings.get(term) ?? [];
    const hasHoles = this.#items.length > this.#numbers.size;
    return hasHoles ? postings.filter((posting) => this.#items[posting >> COUNT_BITS] !== undefined) : postings;
  }

  #compact(): void {
    const live = [...this.#numbers];
    const renumbered = new Map(live.map(([, old], number) => [old, number]));
    const moved = (posting: number) =>
      ((renumbered.get(posting >> COUNT_BITS) as number) << COUNT_BITS) + (posting & MAX_COUNT);
    for (const term of this.#postings.keys()) {
      const postings = this.#livePostings(term);
      if (postings.length > 0) this.#postings.set(term, postings.map(moved));
      else this.#postings.delete(term);
    }
    this.#lengths = live.map(([, old]) => this.#lengths[old] as number);
    this.#items = live.map(([item]) => item);
    for (const [number, [item]] of live.entries()) this.#numbers.set(item, number);
  }
}
