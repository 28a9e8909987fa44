import { getOrInsert } from '../../base/collections.ts';

export interface Scored<Item> {
  item: Item;
  score: number;
}

/** The usual constant of reciprocal rank fusion. */
const RRF_K = 60;

/** The best items, best first. `scores` has one for each item. `accepts` is asked only of those that might make it. */
export function topOf<Item>(
  items: Item[],
  scores: Float32Array,
  limit: number,
  { floor = -Infinity, accepts }: { floor?: number; accepts?: (item: Item) => boolean } = {},
): Scored<Item>[] {
  const best: Scored<Item>[] = [];
  const trim = () => best.sort((a, b) => b.score - a.score).splice(limit);
  let bar = floor;
  for (let n = 0; n < scores.length; n++) {
    const score = scores[n] as number;
    const item = items[n] as Item;
    if (score <= bar || accepts?.(item) === false) continue;
    if (best.push({ item, score }) === 2 * limit) bar = trim()[0]?.score ?? bar;
  }
  trim();
  return best;
}

/** Reciprocal rank fusion: an item scores the sum of 1 / (60 + rank) over the rankings that have it. */
export function fuse<Item, Channel extends string>(rankings: Record<Channel, Item[]>) {
  const fused = new Map<Item, Scored<Item> & { channels: { channel: Channel; rank: number }[] }>();
  for (const [channel, items] of Object.entries(rankings) as [Channel, Item[]][]) {
    for (const [n, item] of items.entries()) {
      const entry = getOrInsert(fused, item, () => ({ item, score: 0, channels: [] }));
      entry.score += 1 / (RRF_K + n + 1);
      entry.channels.push({ channel, rank: n + 1 });
    }
  }
  return [...fused.values()].sort((a, b) => b.score - a.score);
}
