import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { contains, statOrNothing } from '../../base/fs/paths.ts';

export const TMP = '/tmp';

/** The folder in /tmp that leads to a path below it. */
export const topInTmp = (path: string): string => path.split('/', 3).join('/');

/** A session's temporary folder, made on first use. Sandboxed commands on Linux see its `tmp` as /tmp. */
export class PrivateTmp {
  #session: string | undefined;

  /** Holds the pipes and mount sources too, and is hidden from commands. */
  get session(): string {
    if (!this.#session) {
      this.#session = realpathSync.native(mkdtempSync(join(tmpdir(), 'a3s-')));
      mkdirSync(join(this.#session, 'tmp'));
    }
    return this.#session;
  }

  get folder(): string {
    return join(this.session, 'tmp');
  }

  get exists(): boolean {
    return this.#session !== undefined;
  }

  holds(path: string): boolean {
    return this.exists && contains(this.folder, path);
  }

  /**
   * Where a path under /tmp is on the host. What only the host has stays the host's, so that the user is asked
   * for it. `mounted` are the host's paths that commands see; a new file does not replace one of the host's.
   */
  toHost(path: string, mounted: string[], isNew: boolean): string {
    const top = topInTmp(path);
    if (top === TMP) return this.folder;
    if (this.holds(path) || mounted.some((each) => contains(top, each))) return path;
    const onHost = statOrNothing(top);
    const isPrivate = this.exists && statOrNothing(this.#inFolder(top));
    return onHost && !isPrivate && !(isNew && onHost.isFile()) ? path : this.#inFolder(path);
  }

  /** The name by which commands know a path of the host's. */
  toSandbox(path: string): string {
    return this.holds(path) ? TMP + path.slice(this.folder.length) : path;
  }

  #inFolder(path: string): string {
    return this.folder + path.slice(TMP.length);
  }
}
