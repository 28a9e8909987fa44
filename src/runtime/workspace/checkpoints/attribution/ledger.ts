import { groupBy } from '../../../base/collections.ts';
import type { Usage } from '../../../base/process/usage.ts';
import type { Sample } from './timeline.ts';
import { PAGE_BYTES, type Span, type Write } from './writes.ts';

/**
 * How a write stands to what the commands wrote at that time.
 * - `exact`, `close`: their count is the sum of the files, to the byte or nearly.
 * - `possible`: they wrote enough, and more.
 * - `short`: they wrote too little for all the files, so one of them is someone else's.
 * - `refuted`: they wrote too little even for this one.
 * - `uncounted`: the system gives no counts.
 */
export type Match = 'exact' | 'close' | 'possible' | 'short' | 'refuted' | 'uncounted';

export interface Entry {
  match: Match;
  /** The intervals over which it was counted, and how many files were written in them. */
  span: Span;
  files: number;
  /** The writes that were counted together. */
  peers: Write[];
  /** They also wrote to the disk for other ends about then, so writing at the right moment proves little. */
  isNoisy: boolean;
  /** They made hardly more pages dirty than the files have. */
  isLean: boolean;
  /** The files account for more than half of what they wrote. */
  isMost: boolean;
}

export interface LedgerOptions {
  samples: Sample[];
  /** Whether this file system counts the pages that are made dirty. */
  countsPages: boolean;
  /** When the counts fall short, writes are set aside from the highest rank down. */
  suspicion(path: string): number;
}

/** How long before and after a write other writing counts as noise. */
const NOISE_MS = 2000;
/** An event loop's wake-ups and a worker's messages add a little to the count. */
const CLOSE_SHARE = 1 / 8;
const WAKE_UP_BYTES = 8;
/** For one file. */
const WAKE_UPS = 10;
const MAX_SUSPECTS = 50;

const REFUTED = { match: 'refuted', files: 1, isNoisy: false, isLean: false, isMost: false } as const;

type Group = Span & { writes: Write[] };

const sum = (writes: Write[], field: 'bytes' | 'whole' | 'diskBytes'): number =>
  writes.reduce((total, write) => total + write[field], 0);

const without = (writes: Write[], write: Write): Write[] => writes.filter((each) => each !== write);

/** Sets the files that were written against the bytes that the commands wrote, interval by interval. */
export class Ledger {
  readonly #options: LedgerOptions;
  readonly #entries = new Map<Write, Entry>();
  /** Writes of caches and the like, by the interval in which they ended. */
  readonly #byProducts: Map<number, Write[]>;
  /** For each interval, how many before it had writing to the disk that no file of interest explains. */
  readonly #noise = [0];

  constructor(writes: Write[], byProducts: Write[], options: LedgerOptions) {
    this.#options = options;
    this.#byProducts = groupBy(byProducts, ({ last }) => last);
    const groups = this.#group(writes.filter((write) => !this.isRefuted(write)));
    const explained = new Set(groups.flatMap(intervalsOf));
    for (let n = 0; n < options.samples.length - 1; n++) {
      const isNoise = this.#byProducts.has(n) || (!explained.has(n) && this.#wroteToDisk(n));
      this.#noise.push((this.#noise[n] as number) + Number(isNoise));
    }
    for (const group of groups) this.#settle(group);
  }

  entryOf(write: Write): Entry {
    return this.#entries.get(write) ?? { ...REFUTED, span: write, peers: [] };
  }

  isRefuted(write: Write): boolean {
    const { floor, isFromEmpty } = write;
    const spent = this.#spentFrom(write);
    if (!spent) return false;
    // A write through mmap shows only in the pages.
    if (spent.bytes < floor) return spent.diskBytes < Math.max(floor, PAGE_BYTES);
    return isFromEmpty && floor > 0 && this.lacksPages(write);
  }

  /** Whether the count adds up only with this write. A small one can hide in the surplus of a count that is only near. */
  needs(write: Write): boolean {
    const { match, span, peers } = this.entryOf(write);
    if (match !== 'close') return true;
    return peers.length <= MAX_SUSPECTS && this.#match(span, without(peers, write)) === 'possible';
  }

  /** Whether a file was rewritten while they made no page dirty. Only a rewrite in place of a dirty file does that. */
  lacksPages(write: Write): boolean {
    return this.#options.countsPages && write.diskBytes > 0 && this.#spentFrom(write)?.diskBytes === 0;
  }

  /** The next interval counts too, as a write is counted only once it has returned. */
  #spentFrom({ first, last }: Span): Usage | undefined {
    return this.#spent({ first, last: Math.min(last + 1, this.#options.samples.length - 2) });
  }

  /** Only the life of the programs that ran then counts: the tests that follow a formatter are no noise of its. */
  isNoisy({ first, last }: Span): boolean {
    const at = (n: number) => this.#options.samples[n] as Sample;
    const workers = [...workersOf(at(first)), ...workersOf(at(last + 1))];
    const isNear = (n: number, edge: number) =>
      at(n) !== undefined &&
      Math.abs(at(n).at - at(edge).at) < NOISE_MS &&
      (workers.length === 0 || workers.some((pid) => at(n).programs.has(pid)));
    let from = first;
    let to = last + 1;
    while (isNear(from - 1, first)) from--;
    while (isNear(to + 1, last + 1)) to++;
    return this.#noise[to] !== this.#noise[from];
  }

  #wroteToDisk(interval: number): boolean {
    const [from, to] = this.#options.samples.slice(interval, interval + 2);
    const field = this.#options.countsPages ? 'diskBytes' : 'bytes';
    return (to?.low?.[field] ?? 0) > (from?.high?.[field] ?? 0);
  }

  /** The most that they can have written, or what was counted before the files were looked at. A count that fell has lost a process. */
  #spent({ first, last }: Span, end: 'low' | 'high' = 'high'): Usage | undefined {
    const from = this.#options.samples[first]?.low;
    const to = this.#options.samples[last + 1]?.[end];
    if (!from || !to || to.diskBytes < from.diskBytes) return undefined;
    return { bytes: Math.max(0, to.bytes - from.bytes), diskBytes: to.diskBytes - from.diskBytes };
  }

  /** Writes that overlap are counted together. So are neighbours, if only together they add up. */
  #group(writes: Write[]): Group[] {
    const overlapping: Group[] = [];
    for (const write of writes.toSorted((a, b) => a.first - b.first)) {
      const group = overlapping.at(-1);
      if (!group || write.first > group.last)
        overlapping.push({ first: write.first, last: write.last, writes: [write] });
      else {
        group.last = Math.max(group.last, write.last);
        group.writes.push(write);
      }
    }
    const groups: Group[] = [];
    for (let n = 0; n < overlapping.length; n++) {
      const group = overlapping[n] as Group;
      const next = overlapping[n + 1];
      const joinsNext = next?.first === group.last + 1;
      const wider = joinsNext
        ? { first: group.first, last: next.last, writes: [...group.writes, ...next.writes] }
        : { ...group, last: group.last + 1 };
      const isLate = this.#match(group, group.writes) === 'short' && this.#match(wider, wider.writes) === 'exact';
      groups.push(isLate ? wider : group);
      if (isLate && joinsNext) n++;
    }
    return groups;
  }

  #match(span: Span, writes: Write[]): Match {
    const spent = this.#spent(span);
    if (!spent) return 'uncounted';
    const others = intervalsOf(span).flatMap((n) => this.#byProducts.get(n) ?? []);
    const totals = (['bytes', 'whole'] as const).flatMap((field) => [
      sum(writes, field),
      sum(writes, field) + sum(others, field),
    ]);
    const bytes = sum(writes, 'bytes');
    const pages = sum(writes, 'diskBytes');
    const lacksPages = this.#options.countsPages && spent.diskBytes < pages;
    // A few bytes with no page to show for them may be an event loop's wake-ups.
    const isTiny = bytes <= WAKE_UPS * WAKE_UP_BYTES;
    const mayBeChance = isTiny && (lacksPages || (pages === 0 && bytes % WAKE_UP_BYTES === 0));
    // What came through a pipe was written twice, and made its pages dirty once.
    const isPiped =
      others.length === 0 && (pages > 0 || !isTiny) && spent.bytes === 2 * bytes && spent.diskBytes === pages;
    if ((totals.includes(spent.bytes) || isPiped) && !mayBeChance) return 'exact';
    // Caches that are known to have been written leave less for the rest.
    const known = others.filter(({ first, isFromEmpty }) => isFromEmpty && first >= span.first);
    if (lacksPages || spent.bytes < bytes + sum(known, 'bytes')) return 'short';
    const isClose = (extra: number) =>
      extra > 0 &&
      (extra <= bytes * CLOSE_SHARE ||
        (extra % WAKE_UP_BYTES === 0 && extra <= Math.min(bytes, WAKE_UPS * WAKE_UP_BYTES * writes.length)));
    return totals.some(
      (total) => isClose(spent.bytes - total) || isClose((this.#spent(span, 'low')?.bytes ?? 0) - total),
    )
      ? 'close'
      : 'possible';
  }

  /** The files of which any one, left out, makes the count add up. */
  #culprits(span: Span, writes: Write[], suspects: Write[]): Write[] {
    const lack = sum(writes, 'bytes') - (this.#spent(span)?.bytes ?? 0);
    const exactly = suspects.filter(({ bytes }) => bytes === lack);
    if (exactly.length > 0 || suspects.length > MAX_SUSPECTS) return exactly;
    return suspects.filter((suspect) => this.#match(span, without(writes, suspect)) === 'close');
  }

  #settle(group: Group): void {
    const { suspicion, countsPages } = this.#options;
    let kept = group.writes;
    let match = this.#match(group, kept);
    while (match === 'short' && kept.length > 0) {
      const ranks = kept.map(({ path }) => suspicion(path));
      const highest = ranks.reduce((a, b) => Math.max(a, b));
      const suspects = kept.filter((_, n) => ranks[n] === highest);
      const culprits = this.#culprits(group, kept, suspects);
      const setAside = new Set(culprits.length > 0 ? culprits : suspects);
      kept = kept.filter((write) => !setAside.has(write));
      match = culprits.length > 1 ? 'close' : this.#match(group, kept);
    }
    const pages = this.#spent(group, 'low')?.diskBytes ?? 0;
    const isLean = !countsPages || (pages > 0 && pages <= 2 * sum(kept, 'whole') + 4 * PAGE_BYTES * kept.length);
    const shared = {
      span: group,
      peers: kept,
      files: new Set(kept.map(({ path }) => path)).size,
      isNoisy: this.isNoisy(group),
      isLean,
      isMost: (this.#spent(group, 'low')?.bytes ?? 0) < 2 * sum(kept, 'bytes'),
    };
    for (const write of group.writes) this.#entries.set(write, { ...shared, match: 'short' });
    for (const write of kept) this.#entries.set(write, { ...shared, match });
  }
}

const intervalsOf = ({ first, last }: Span): number[] => Array.from({ length: last - first + 1 }, (_, n) => first + n);

/** The programs that the command's shell has started, but for its own copies and for waits. */
function workersOf({ programs }: Sample): string[] {
  const shell = [...programs.values()][0]?.join();
  return [...programs].flatMap(([pid, words]) =>
    words.join() === shell || /^(sleep)?$/.test(words[0] ?? '') ? [] : pid,
  );
}
