import { readdirSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { unescape as unescapeName } from 'node:querystring';
import { A3sError, ifExists } from '../../base/errors.ts';
import { leaseLost, takeLease } from '../../base/fs/lease.ts';
import { appendEntries, DiskStore, loadEntries } from '../../protocol/entry-file.ts';
import {
  escapeName,
  type SessionKey,
  type SessionListing,
  type SessionStore,
  type StoreEntry,
} from '../../protocol/session-store.ts';

const SUFFIX = '.jsonl';

/**
 * One JSON Lines file per session, readable only by its owner. A last line that a crash cut short is
 * ignored by `load` and replaced by the next `append`.
 */
export class FileSessionStore extends DiskStore implements SessionStore {
  readonly #folder: string;
  /** By the folder of a session's subpaths. */
  readonly #leases = new Map<string, { isHeld(): boolean }>();
  #last: { projectKey: string; sessionId: string; stem: string } | undefined;

  constructor(folder: string) {
    super();
    if (typeof folder !== 'string' || !folder)
      throw new A3sError('INVALID_ARGUMENT', 'FileSessionStore needs a folder.', 'Pass its path.');
    this.#folder = resolve(folder);
  }

  async append(key: SessionKey, entries: StoreEntry[]): Promise<void> {
    if (entries.length === 0) return;
    if (this.#leases.get(this.#subfolderOf(key))?.isHeld() === false) throw leaseLost(key.sessionId);
    appendEntries(this.pathOf(key), entries);
  }

  async load(key: SessionKey): Promise<StoreEntry[] | null> {
    return loadEntries(this.pathOf(key));
  }

  async listSessions(projectKey: string): Promise<SessionListing[]> {
    return namesIn(join(this.#folder, escapeName(projectKey))).flatMap((sessionId) => {
      const stats = ifExists(() => statSync(this.pathOf({ projectKey, sessionId })));
      return stats?.isFile() && stats.size ? [{ sessionId, mtime: stats.mtimeMs }] : [];
    });
  }

  async delete(key: SessionKey): Promise<void> {
    rmSync(this.pathOf(key), { force: true });
    if (key.subpath === undefined) rmSync(this.#subfolderOf(key), { force: true, recursive: true });
  }

  async listSubkeys(key: SessionKey): Promise<string[]> {
    return namesIn(this.#subfolderOf(key));
  }

  async lease(key: SessionKey): Promise<() => void> {
    const lease = takeLease(join(this.#folder, escapeName(key.projectKey), '.leases'), escapeName(key.sessionId));
    this.#leases.set(this.#subfolderOf(key), lease);
    return () => {
      if (lease.isHeld()) this.#leases.delete(this.#subfolderOf(key));
      lease();
    };
  }

  pathOf(key: SessionKey): string {
    if (key.subpath !== undefined) return join(this.#subfolderOf(key), escapeName(key.subpath) + SUFFIX);
    return this.#stemOf(key) + SUFFIX;
  }

  #subfolderOf(key: SessionKey): string {
    return `${this.#stemOf(key)}.d`;
  }

  /** Each append asks several times, so the last answer is kept. */
  #stemOf({ projectKey, sessionId }: SessionKey): string {
    if (this.#last?.sessionId !== sessionId || this.#last.projectKey !== projectKey) {
      const path = join(this.#folder, escapeName(projectKey), escapeName(sessionId) + SUFFIX);
      this.#last = { projectKey, sessionId, stem: path.slice(0, -SUFFIX.length) };
    }
    return this.#last.stem;
  }
}

function namesIn(folder: string): string[] {
  return (ifExists(() => readdirSync(folder)) ?? [])
    .filter((name) => name.endsWith(SUFFIX))
    .map((name) => unescapeName(name.slice(0, -SUFFIX.length)));
}
