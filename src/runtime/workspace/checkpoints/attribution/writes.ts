import type { Stats } from 'node:fs';
import { identityOf } from '../../../base/fs/paths.ts';
import { CLOCK_LAG_MS } from '../../file-state.ts';
import type { Observation, Sample } from './timeline.ts';

export const PAGE_BYTES = 4096;

export interface Span {
  first: number;
  last: number;
}

/** One write to a file, and the bytes that it took. */
export interface Write extends Span {
  path: string;
  /** The file's path at the time, which differs if it has been renamed since. */
  seenAt?: string;
  /** It cannot have taken fewer. */
  floor: number;
  /** What it took if it was an append, where it may have been one; `whole` is what a rewrite takes. */
  bytes: number;
  whole: number;
  /** The page cache that it is likely to have made dirty. */
  diskBytes: number;
  /** The file was new or empty, so its bytes and pages are certain. */
  isFromEmpty: boolean;
  isAppend: boolean;
}

/** How a file's first version in a command stands to what was there: an append of so many bytes, or a patch in place. */
export type Relation = { appendedTo: number } | 'patched' | 'rewritten';

/** An observation in the history of a file, which may have had another name then. */
export type Sighting = Observation & Pick<Write, 'seenAt'>;

export function intervalAt(samples: Sample[], time: number): number {
  let low = 0;
  let high = samples.length - 2;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((samples[middle] as Sample).at <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The writes that lead through a path's observations. One without an interval raised no event, and is placed by its times. */
export function writesOf(
  path: string,
  history: (Omit<Sighting, 'interval'> & { interval?: number })[],
  samples: Sample[],
  relation: (stats: Stats) => Relation,
): Write[] {
  const start = (samples[0] as Sample).at - CLOCK_LAG_MS;
  const writes: Write[] = [];
  // By identity, as a file and the one that will replace it can be seen in turns.
  const previous = new Map<string, Stats>();
  for (const { stats, interval, seenAt } of history) {
    if (!stats?.isFile()) continue;
    const before = previous.get(identityOf(stats));
    const isBorn = !before && stats.birthtimeMs >= start;
    const isFilled = before
      ? before.size !== stats.size || before.mtimeMs !== stats.mtimeMs
      : isBorn || stats.mtimeMs >= start;
    previous.set(identityOf(stats), stats);
    if (!isFilled || stats.size === 0) continue;

    // Within the clock's lag of the start, a file that seems new may be from just before.
    const isFromEmpty = before ? before.size === 0 : isBorn && stats.birthtimeMs >= start + CLOCK_LAG_MS;
    const earlier = before && before.size < stats.size ? before.size : 0;
    const kept = before || isFromEmpty ? earlier : keptBy(relation(stats), stats.size);
    const last = interval ?? intervalAt(samples, stats.ctimeMs + CLOCK_LAG_MS);
    const began = isBorn ? stats.birthtimeMs : stats.mtimeMs;
    // A sample's time is rounded down, so it may have counted a write that seems to come after it.
    const earliest = intervalAt(samples, began - 1);
    const first = interval === undefined ? earliest : isBorn ? intervalAt(samples, began + CLOCK_LAG_MS) : last;
    const bytes = stats.size - kept;
    writes.push({
      path,
      seenAt,
      first: Math.min(first, last),
      last,
      floor: isFromEmpty ? Math.min(bytes, stats.blocks * 512) : 1,
      bytes,
      whole: stats.size,
      diskBytes: kept > 0 ? 0 : Math.ceil(bytes / PAGE_BYTES) * PAGE_BYTES,
      isFromEmpty,
      isAppend: kept > 0 && bytes > 1,
    });
  }
  return writes;
}

const keptBy = (relation: Relation, size: number): number =>
  relation === 'rewritten' ? 0 : relation === 'patched' ? size - 1 : relation.appendedTo;
