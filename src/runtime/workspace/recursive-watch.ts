import { randomUUID } from 'node:crypto';
import { type FSWatcher, rmSync, type WatchEventType, watch, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { deferred } from '../base/async/deferred.ts';
import { attempt } from '../base/errors.ts';
import { statOrNothing } from '../base/fs/paths.ts';
import { logSwallowed } from '../base/logger.ts';

/** FSEvents drops events under load, and Node does not hear of it. So a burst is not believed. */
const BURST = 1000;
const COOKIE_TIMEOUT_MS = 1000;
const MAX_LOST_COOKIES = 3;

/** On macOS the watches of a thread share a stream, which restarts with a gap whenever one is opened or closed. */
let restarts = 0;

/**
 * The events of a whole tree, on macOS and Windows. They arrive late, so `drain` creates a cookie file, as Watchman
 * and git's fsmonitor do: once its event is here, so are those of the changes before it.
 */
export class RecursiveWatch {
  readonly #root: string;
  #watcher: FSWatcher | undefined;
  #events = new Map<string, WatchEventType>();
  #count = 0;
  /** The value of `restarts` when the events began, if none is known to be lost since. */
  #completeSince: number | undefined;
  #lostCookies = 0;
  #cookie: { name: string; settle(hasArrived: boolean): void } | undefined;

  constructor(root: string) {
    this.#root = root;
    restarts++;
    try {
      this.#watcher = watch(root, { recursive: true, persistent: false }, (kind, name) => this.#note(kind, name));
      this.#watcher.on('error', (error) => this.#fail(error));
    } catch (error) {
      this.#fail(error);
    }
  }

  /** The paths that raised an event since the last call. Gives `undefined` if any may be missing. */
  async drain(): Promise<Map<string, WatchEventType> | undefined> {
    const before = restarts;
    const hasArrived = this.#watcher !== undefined && (await this.#sendCookie());
    const events = hasArrived && this.#completeSince === restarts ? this.#events : undefined;
    this.#events = new Map();
    this.#count = 0;
    this.#completeSince = hasArrived ? before : undefined;
    return events;
  }

  close(): void {
    if (this.#watcher) restarts++;
    this.#watcher?.close();
    this.#watcher = undefined;
    this.#cookie?.settle(false);
  }

  #note(kind: WatchEventType, name: string | null): void {
    if (name && basename(name) === this.#cookie?.name) this.#cookie.settle(true);
    else if (name && ++this.#count < BURST) {
      const path = join(this.#root, name);
      if (this.#events.get(path) !== 'rename') this.#events.set(path, kind);
    } else {
      this.#completeSince = undefined;
      // No name means that Windows's buffer overflowed, perhaps with the cookie in it. The watch itself goes on.
      if (!name) this.#cookie?.settle(true);
    }
  }

  async #sendCookie(): Promise<boolean> {
    // In git's folder it wakes no dev server. Its name is that of a3s's temporary files, which are never followed.
    const git = join(this.#root, '.git');
    const name = `.a3s-${process.pid}-${randomUUID()}.tmp`;
    const path = join(statOrNothing(git)?.isDirectory() ? git : this.#root, name);
    const { promise, resolve } = deferred<boolean>();
    this.#cookie = { name, settle: resolve };
    const timer = setTimeout(resolve, COOKIE_TIMEOUT_MS, false);
    try {
      writeFileSync(path, '', { flag: 'wx' });
    } catch (error) {
      logSwallowed('write a cookie file', error);
      resolve(false);
    }
    const hasArrived = await promise;
    clearTimeout(timer);
    attempt(() => rmSync(path));
    this.#lostCookies = hasArrived ? 0 : this.#lostCookies + 1;
    if (this.#lostCookies >= MAX_LOST_COOKIES) this.#fail(new Error('No events arrive.'));
    return hasArrived;
  }

  #fail(error: unknown): void {
    logSwallowed(`watch ${this.#root}`, error);
    this.close();
  }
}
