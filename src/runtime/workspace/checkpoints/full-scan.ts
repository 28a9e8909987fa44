import { statOrNothing } from '../../base/fs/paths.ts';
import { CLOCK_LAG_MS } from '../file-state.ts';

/** Roughly what scanning one path takes, until a full scan has been timed. */
const PATH_MS = 0.01;
/** Around a command, a full scan may take this long, and this share of the time since the last. */
const MAX_CASUAL_MS = 30;
const CASUAL_SHARE = 1 / 50;
const COMMAND_SHARE = 1 / 10;

/**
 * A write through mmap, or through a hard link in another folder, raises no inotify event in the folder that is
 * watched. Only a scan of every file finds it. This decides when that is worth its time.
 */
export class FullScans {
  #cost: number | undefined;
  #last = Date.now();
  /** When commands have run since the last full scan. */
  #commands: { from: number; to: number }[] = [];

  noteCommand(from: number): void {
    this.#commands.push({ from, to: Date.now() });
  }

  /** `isNeeded` before a status or an undo. Several of those in a row share one full scan. */
  isDue(paths: number, isNeeded: boolean): boolean {
    const cost = this.#cost ?? paths * PATH_MS;
    const since = Date.now() - this.#last;
    if (isNeeded) return cost <= MAX_CASUAL_MS / 3 || this.#commands.length > 0 || since > cost;
    const { from = 0, to = 0 } = this.#commands.at(-1) ?? {};
    return cost <= MAX_CASUAL_MS && cost <= Math.max(since * CASUAL_SHARE, (to - from) * COMMAND_SHARE);
  }

  /** Gives a test of whether a path last changed while a command ran. */
  async run(scan: () => Promise<void>): Promise<(path: string) => boolean> {
    const started = performance.now();
    await scan();
    this.#cost = performance.now() - started;
    this.#last = Date.now();
    const commands = this.#commands.splice(0);
    return (path) => {
      const time = statOrNothing(path)?.ctimeMs;
      // What has gone has no time, so any of them may have removed it.
      return commands.some(({ from, to }) => time === undefined || (from - CLOCK_LAG_MS <= time && time <= to));
    };
  }
}
