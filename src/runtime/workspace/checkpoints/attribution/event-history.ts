import { closeSync, constants, openSync, readSync, type WatchEventType } from 'node:fs';
import { onDisk } from '../../../base/fs/file-names.ts';
import { statOrNothing } from '../../../base/fs/paths.ts';

/** Programs write through buffers and databases by pages, so a file of such a size may be half written. */
const BLOCK_BYTES = 4096;
const TAIL_BYTES = 256;
const MAX_EVENTS = 32;

/** How often one path changed, and in which ways. Unlike a sample, inotify's events miss no short-lived version. */
export class EventHistory {
  /** `r` for each time that its name came or went, and `c` for each write in place. */
  events = '';
  /** How often it grew after a write. */
  appends = 0;
  /** It changed after it was copied and before the commands began. */
  isEarly = false;
  /** The places of its first and last events among those of all paths. */
  order: { first: number; last: number } | undefined;
  /** Its first event was seen to be a truncation. */
  beganEmpty = false;
  #last: { size: number; tail: string } | undefined;

  /** inotify reports two writes in a row as it does one in two parts. Given `path`, they are told apart by content. */
  add(kind: WatchEventType, path?: string): void {
    if (this.events.length + this.appends >= MAX_EVENTS) return;
    const last = this.#last;
    this.#last = undefined;
    if (kind === 'rename') this.events += 'r';
    else if (!this.events.endsWith('c')) this.events += 'c';
    const stats = kind === 'change' && path ? statOrNothing(path) : undefined;
    if (!path || !stats?.isFile()) return;

    const { size } = stats;
    this.beganEmpty ||= size === 0 && this.order?.first === this.order?.last;
    if (last && last.tail !== tailOf(path, last.size)) this.events += 'c';
    else if (last && size > last.size) this.appends++;
    const tail = size % BLOCK_BYTES === 0 ? undefined : tailOf(path, size);
    if (tail) this.#last = { size, tail };
  }
}

/**
 * Events that a3s hears of late all find the same content, but they keep their order. Where files were written one
 * after another, this gives the only one that raised events both before and after two others: it was written twice.
 */
export function filledOutOfTurn(histories: EventHistory[]): EventHistory | undefined {
  const turns = histories
    .flatMap((history) => (history.order ? { history, ...history.order } : []))
    .sort((a, b) => a.first - b.first);
  const [overlapping, ...others] = turns.filter(({ last }, n) => last > (turns[n + 1]?.first ?? Infinity));
  if (!overlapping || others.length > 0 || overlapping.history.beganEmpty) return undefined;
  const within = turns.filter(({ first, last }) => first > overlapping.first && last < overlapping.last);
  return within.length >= 2 ? overlapping.history : undefined;
}

/** The bytes before `end`, unless the file is no longer that long. */
function tailOf(path: string, end: number): string | undefined {
  const bytes = Buffer.allocUnsafe(Math.min(end, TAIL_BYTES));
  try {
    const file = openSync(onDisk(path), constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    try {
      const length = readSync(file, bytes, 0, bytes.length, end - bytes.length);
      return length === bytes.length ? bytes.toString('latin1') : undefined;
    } finally {
      closeSync(file);
    }
  } catch {
    return undefined;
  }
}
