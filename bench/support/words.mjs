// Seeded text for the benchmarks of search.

let seed = 1;

export function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

/** A few words are very common, as in real text. One in five is Chinese. */
export function word() {
  const rank = Math.floor(20_000 ** random());
  return rank % 5 ? `w${rank.toString(36)}x` : String.fromCodePoint(0x4e00 + (rank % 3001), 0x4e00 + (rank % 2003));
}
