import { appendFileSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../../../base/fs/bytes.ts';
import { statOrNothing } from '../../../base/fs/paths.ts';
import { logSwallowed } from '../../../base/logger.ts';
import type { FileChange } from '../../file-state.ts';

const MAX_BYTES = 64 * 1024;
const MAX_CHANGES = 1000;

const markOf = ({ path, after }: FileChange): string => digestOf(JSON.stringify([path, after?.digest])).slice(0, 16);

/**
 * A short log that all a3s processes of one user share, of the changes that each knows to be its own. It holds
 * only hashes. It adds evidence and nothing depends on it, so failing to use it is no error.
 */
export class RecentWrites {
  readonly #path: string;
  #offset = 0;

  constructor(checkpoints: string) {
    this.#path = join(checkpoints, 'recent-writes');
  }

  add(changes: FileChange[]): void {
    if (changes.length === 0) return;
    try {
      appendFileSync(this.#path, `${changes.slice(0, MAX_CHANGES).map(markOf).join('\n')}\n`, { mode: 0o600 });
    } catch (error) {
      logSwallowed('add to the recent writes', error);
    }
  }

  /** Only what is added from now on is of interest. */
  skipToEnd(): void {
    try {
      this.#offset = statOrNothing(this.#path)?.size ?? 0;
      if (this.#offset > MAX_BYTES) truncateSync(this.#path, 0);
      if (this.#offset > MAX_BYTES) this.#offset = 0;
    } catch (error) {
      logSwallowed('trim the recent writes', error);
    }
  }

  /** Gives a test of whether a change has been logged since `skipToEnd`. */
  read(): (change: FileChange) => boolean {
    try {
      const size = statOrNothing(this.#path)?.size ?? 0;
      if (size === this.#offset) return () => false;
      const start = size < this.#offset ? 0 : this.#offset;
      const marks = new Set(readFileSync(this.#path).toString('latin1', start, size).split('\n'));
      return (change) => marks.has(markOf(change));
    } catch (error) {
      logSwallowed('read the recent writes', error);
      return () => false;
    }
  }
}
