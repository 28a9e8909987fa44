import { statfsSync, type WatchEventType } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { getOrInsert } from '../base/collections.ts';
import { attempt } from '../base/errors.ts';
import { listExactly } from '../base/fs/file-names.ts';
import { folded, PLATFORM } from '../base/platform.ts';
import { RecursiveWatch } from './recursive-watch.ts';

/** Windows may report a file by its 8.3 name, such as `LONGNA~1.TXT`. */
const SHORT_NAME = /^[^.]{0,6}~\d+(\.[^.]{0,3})?$/;

/** The names that a followed folder had at the last refresh. */
type NamesIn = (folder: string) => Set<string> | undefined;

/** What has changed in the workspace, on macOS and Windows, where a watch on each folder is costly or locks it. */
export class TreeEvents {
  readonly #watches = new Map<string, RecursiveWatch>();
  readonly #namesIn: NamesIn;

  constructor(namesIn: NamesIn) {
    this.#namesIn = namesIn;
  }

  /** The paths to scan again, with all that is in them: a whole root, if its events cannot be trusted. */
  async drain(roots: string[], onTouched: (folder: string) => void): Promise<string[]> {
    for (const [root, watch] of this.#watches) if (!roots.includes(root) && this.#watches.delete(root)) watch.close();
    for (const root of roots) if (isLocal(root)) getOrInsert(this.#watches, root, () => new RecursiveWatch(root));
    const changed = roots.map(async (root) => {
      const events = await this.#watches.get(root)?.drain();
      return events && this.#namesIn(root) ? this.#pathsOf(root, events, onTouched) : [root];
    });
    return (await Promise.all(changed)).flat();
  }

  close(): void {
    for (const watch of this.#watches.values()) watch.close();
  }

  /** An event may spell a name otherwise than the disk does, so it only says which folder to list, and what to look for. */
  #pathsOf(root: string, events: Map<string, WatchEventType>, onTouched: (folder: string) => void): string[] {
    const byFolder = new Map<string, Set<string>>();
    for (let [path, kind] of events) {
      // Windows reports a folder whenever a name in it changes, which is no reason to scan all below it.
      if (path === root || (kind === 'change' && this.#namesIn(path))) {
        if (path !== root) onTouched(path);
        continue;
      }
      while (dirname(path) !== root && !this.#namesIn(dirname(path))) path = dirname(path);
      getOrInsert(byFolder, dirname(path), () => new Set()).add(folded(basename(path), PLATFORM));
    }
    return [...byFolder].flatMap(([folder, reported]) => {
      const before = this.#namesIn(folder) ?? new Set<string>();
      const listing = listExactly(folder);
      if (!listing || [...reported].some((name) => SHORT_NAME.test(name))) return folder;
      const now = new Set(listing.map(({ name }) => name));
      return [...new Set([...before, ...now])]
        .filter((name) => before.has(name) !== now.has(name) || reported.has(folded(name, PLATFORM)))
        .map((name) => join(folder, name));
    });
  }
}

/** Another machine's writes to a share raise no event here. On macOS only the system's kind of disk is trusted. */
const isLocal = (root: string): boolean =>
  PLATFORM === 'win32'
    ? !root.startsWith('\\\\')
    : attempt(() => statfsSync(root).type === statfsSync('/').type) === true;
