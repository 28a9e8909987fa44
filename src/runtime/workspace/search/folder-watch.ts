import { type FSWatcher, watch } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { logSwallowed } from '../../base/logger.ts';
import { PLATFORM } from '../../base/platform.ts';

/** Some file systems raise no inotify events, so silence is believed only for this long. */
const TRUSTED_MS = 10 * 60_000;

/** Tells whether anything in some folders may have changed since `restart`, without a stat of each file. */
export class FolderWatch {
  #watchers: FSWatcher[] = [];
  #quietUntil = 0;

  constructor(closed: AbortSignal) {
    closed.addEventListener('abort', this.#stop);
  }

  restart(): void {
    this.#stop();
    // Elsewhere events come late, so silence proves nothing, and a watch keeps a folder from being renamed.
    if (PLATFORM === 'linux') this.#quietUntil = Date.now() + TRUSTED_MS;
  }

  /** Call it before reading the folder, so that no change falls in between. */
  add(folder: string): void {
    try {
      if (this.#quietUntil)
        this.#watchers.push(watch(folder, { persistent: false }, this.#stop).on('error', this.#stop));
    } catch (error) {
      logSwallowed('watch a folder for search', error);
      this.#stop();
    }
  }

  async isQuiet(): Promise<boolean> {
    // An event that is already queued arrives within one whole turn of the event loop.
    await nextTurn();
    await nextTurn();
    return Date.now() < this.#quietUntil;
  }

  readonly #stop = (): void => {
    this.#quietUntil = 0;
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  };
}
