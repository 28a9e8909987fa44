import type { Stats, WatchEventType } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { getOrInsert, pushTo } from '../../../base/collections.ts';
import { statOrNothing } from '../../../base/fs/paths.ts';
import { swallow } from '../../../base/logger.ts';
import type { Meter } from '../../../base/process/meter.ts';
import type { Usage, UsageSample } from '../../../base/process/usage.ts';
import { EventHistory } from './event-history.ts';

/** Most commands have ended by then, and are never sampled. */
const FIRST_SAMPLE_MS = 10;
/** The least wait for the next sample, and how many times the cost of one, so that a large process tree gets fewer. */
const PACES = { event: [2, 10], busy: [25, 50], still: [100, 100] } as const;
const MAX_WAIT_MS = 500;
const STALL_MS = 2000;
/** Past this many changed paths, none is read as it changes. */
const MAX_READ_PATHS = 2000;

/** What the commands had written to anything but their output, at one moment. It lies between `low` and `high`. */
export interface Sample {
  at: number;
  low?: Usage;
  high?: Usage;
  programs: UsageSample['programs'];
  /** Files that they had open for writing. It is only looked up when something has changed. */
  open?: Set<string>;
}

/** A path as it was found after an event. */
export interface Observation {
  interval: number;
  stats: Stats | undefined;
}

export type WatchWriters = (listener: (meter: Meter) => void) => () => void;

export interface Recording {
  meters: Meter[];
  /** Those that were started for this call, or if there are none, as when input is sent, those in the background. */
  foreground: Meter[];
  /** Interval `n` lies between samples `n` and `n + 1`. */
  samples: Sample[];
  observations: Map<string, Observation[]>;
  histories: Map<string, EventHistory>;
  /** a3s was suspended for a part of the time. */
  hasStalled: boolean;
}

/**
 * Cuts the time for which commands run into short intervals, and notes for each how much their
 * processes wrote and which paths changed. A file can be theirs only if they wrote enough at that time.
 */
export class Timeline {
  #recording: Omit<Recording, 'foreground'> = blank([], []);
  /** How many commands were running already. */
  readonly #earlier: number;
  readonly #unwatch: () => void;
  readonly #touched = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #pace: keyof typeof PACES = 'event';
  #cost = 0.1;
  #events = 0;
  #isStopped = false;

  /** `early` are the paths that have changed since the workspace was copied. */
  constructor(watchWriters: WatchWriters, early: Iterable<string> = []) {
    for (const path of early) this.#historyOf(path).isEarly = true;
    this.#unwatch = watchWriters((meter) => this.#recording.meters.push(meter));
    this.#earlier = this.#recording.meters.length;
    this.#recording.samples.push(this.#sampleNow());
    this.#schedule(FIRST_SAMPLE_MS);
  }

  get startedAt(): number {
    return (this.#recording.samples[0] as Sample).at;
  }

  /** What could be a file's name in the commands' text. */
  words(): Set<string> {
    return new Set(this.#recording.meters.flatMap(({ command }) => command.match(/[^\s'"`=,;|&<>()\\]+/g) ?? []));
  }

  touch(path: string, kind: WatchEventType): void {
    const history = this.#historyOf(path);
    history.order = { first: history.order?.first ?? this.#events, last: this.#events++ };
    history.add(kind, this.#recording.histories.size <= MAX_READ_PATHS ? path : undefined);
    this.#touched.add(path);
    if (this.#pace !== 'event') this.#keepPace('event');
  }

  /** Hands over what has been recorded, and goes on afresh for commands that are still running. */
  take(): Recording {
    const recording = this.#recording;
    const last = this.#sampleNow();
    this.#note(this.#observe());
    recording.samples.push(last);
    this.#recording = blank([...recording.meters], [last]);
    return { ...recording, foreground: this.#foreground };
  }

  stop(): void {
    this.#isStopped = true;
    this.#unwatch();
    clearTimeout(this.#timer);
  }

  get #foreground(): Meter[] {
    const { meters } = this.#recording;
    return meters.length > this.#earlier ? meters.slice(this.#earlier) : [...meters];
  }

  #historyOf(path: string): EventHistory {
    return getOrInsert(this.#recording.histories, path, () => new EventHistory());
  }

  #keepPace(pace: keyof typeof PACES): void {
    this.#pace = pace;
    this.#schedule(Math.min(Math.max(PACES[pace][0], PACES[pace][1] * this.#cost), MAX_WAIT_MS));
  }

  #schedule(wait: number): void {
    clearTimeout(this.#timer);
    const due = Date.now() + wait;
    // If sampling fails, the rest is one interval.
    if (!this.#isStopped)
      this.#timer = setTimeout(() => this.#sample(due).catch(swallow('sample the running commands')), wait).unref();
  }

  async #sample(due: number): Promise<void> {
    this.#pace = 'event';
    const recording = this.#recording;
    const low = this.#read();
    const at = Date.now();
    recording.hasStalled ||= at - due > STALL_MS;
    // The events and output of all that has been counted are in the kernel's queues, which are polled before this resumes.
    await nextTurn();
    if (this.#isStopped) return;
    const started = performance.now();
    const pace = low && recording === this.#recording ? this.#cut(at, low) : 'busy';
    // It rises slowly, since a sample that was preempted says nothing of what the next will cost.
    this.#cost = Math.min(2 * (performance.now() - started), 1.5 * this.#cost + 0.01);
    this.#keepPace(this.#touched.size > 0 ? 'event' : pace);
  }

  #cut(at: number, low: UsageSample): keyof typeof PACES {
    const { samples, meters } = this.#recording;
    const seen = this.#observe();
    const high = this.#read();
    if (!high) return 'busy';
    this.#note(seen);
    const open = seen.length > 0 ? new Set(meters.flatMap((meter) => meter.openFiles())) : undefined;
    const sample = { at, low: this.#less(low), high: this.#less(high), programs: low.programs, open };
    // A long wait is one interval, so that memory does not grow with it.
    const isStill = samples.length > 1 && [sample, ...samples.slice(-2)].every((each) => isIdle(each, sample));
    samples[samples.length - Number(isStill)] = sample;
    return isStill ? 'still' : 'busy';
  }

  #observe(): [string, Stats | undefined][] {
    return [...this.#touched].map((path) => [path, statOrNothing(path)]);
  }

  #note(seen: [string, Stats | undefined][]): void {
    const { samples, observations } = this.#recording;
    for (const [path, stats] of seen) pushTo(observations, path, { interval: samples.length - 1, stats });
    this.#touched.clear();
  }

  #sampleNow(): Sample {
    const read = this.#read();
    const usage = read && this.#less(read);
    return { at: Date.now(), low: usage, high: usage, programs: read?.programs ?? new Map() };
  }

  #read(): UsageSample | undefined {
    const total: UsageSample = { bytes: 0, diskBytes: 0, programs: new Map() };
    for (const meter of this.#recording.meters) {
      const usage = meter.usage() ?? meter.usage();
      if (!usage) return undefined;
      total.bytes += usage.bytes;
      total.diskBytes += usage.diskBytes;
      // A watcher that runs tests in the background says nothing of what this call's command does.
      if (this.#foreground.includes(meter)) for (const [pid, words] of usage.programs) total.programs.set(pid, words);
    }
    return total;
  }

  /** Less their output. */
  #less({ bytes, diskBytes }: Usage): Usage {
    return { bytes: this.#recording.meters.reduce((rest, { outputBytes }) => rest - outputBytes, bytes), diskBytes };
  }
}

const blank = (meters: Meter[], samples: Sample[]): Omit<Recording, 'foreground'> => ({
  meters,
  samples,
  observations: new Map(),
  histories: new Map(),
  hasStalled: false,
});

const isIdle = (sample: Sample, now: Sample): boolean =>
  !sample.open &&
  sample.low?.bytes === now.low?.bytes &&
  sample.low?.diskBytes === now.low?.diskBytes &&
  [...sample.programs.keys()].join() === [...now.programs.keys()].join();
