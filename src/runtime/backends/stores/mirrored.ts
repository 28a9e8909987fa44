import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { A3sError, ifExists } from '../../base/errors.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { namesIn, readSmallFile } from '../../base/fs/files.ts';
import type { Home } from '../../base/home.ts';
import { logSwallowed } from '../../base/logger.ts';
import { InWorkspaceStore } from '../../protocol/entry-file.ts';
import type { SessionKey, SessionListing, SessionStore, StoreEntry } from '../../protocol/session-store.ts';
import { FileSessionStore } from './file.ts';

const ORPHAN_LIFETIME_MS = 30 * 24 * 60 * 60 * 1000;

/** Where a workspace's sessions are mirrored. `root` is its real path. */
export const mirrorFolder = (home: Home, root: string): string =>
  join(home.state, 'sessions', 'v1', digestOf(root).slice(0, 24));

/**
 * Keeps each log in the workspace and again in the user's state folder, so that a session survives `git clean -xfd`
 * and works in a read-only workspace. The workspace's copy counts, unless it is missing or an append to it failed.
 */
export class MirroredSessionStore extends InWorkspaceStore implements Required<SessionStore> {
  readonly #primary: FileSessionStore;
  readonly #mirror: FileSessionStore;
  readonly #root: string;
  readonly #mirrorFolder: string;
  readonly #primaryLeases = new Map<string, () => void>();

  constructor(primary: FileSessionStore, root: string, home: Home) {
    super();
    this.#primary = primary;
    this.#root = root;
    this.#mirrorFolder = mirrorFolder(home, root);
    this.#mirror = new FileSessionStore(this.#mirrorFolder);
  }

  /** The copy that counts. */
  pathOf(key: SessionKey): string {
    return this.#current(key).pathOf(key);
  }

  async append(key: SessionKey, entries: StoreEntry[]): Promise<void> {
    // Whatever removed the log removed the lease file too. The mirror's lease has kept others out meanwhile.
    const main = { ...key, subpath: undefined };
    const wasWiped = !existsSync(this.#primary.pathOf(main)) && existsSync(this.#mirror.pathOf(main));
    if (wasWiped && this.#primaryLeases.has(key.sessionId)) await this.#leasePrimary(key);

    const current = this.#current(key);
    const other = current === this.#primary ? this.#mirror : this.#primary;
    const copyError = await catchFsError(() => copyIfDifferent(current.pathOf(key), other.pathOf(key)));
    const appendTo = async (store: FileSessionStore) =>
      (store === other && copyError) || catchFsError(() => store.append(key, entries));
    const primaryError = await appendTo(this.#primary);
    const mirrorError = await appendTo(this.#mirror);
    if (primaryError && mirrorError) throw primaryError;
    if (primaryError) writeFileSync(this.#aheadMarker(key), '', { mode: 0o600 });
    else if (current === this.#mirror) rmSync(this.#aheadMarker(key), { force: true });
  }

  load(key: SessionKey): Promise<StoreEntry[] | null> {
    return this.#current(key).load(key);
  }

  async listSessions(projectKey: string): Promise<SessionListing[]> {
    const listedBy = async (store: FileSessionStore) =>
      (await store.listSessions(projectKey)).filter(
        ({ sessionId }) => this.#current({ projectKey, sessionId }) === store,
      );
    return [...(await listedBy(this.#primary)), ...(await listedBy(this.#mirror))];
  }

  async delete(key: SessionKey): Promise<void> {
    await this.#primary.delete(key);
    await this.#mirror.delete(key);
    rmSync(this.#aheadMarker(key), { force: true });
  }

  async listSubkeys(key: SessionKey): Promise<string[]> {
    return [...new Set([...(await this.#primary.listSubkeys(key)), ...(await this.#mirror.listSubkeys(key))])];
  }

  async lease(key: SessionKey): Promise<() => void> {
    let releaseMirror: (() => void) | undefined;
    const release = () => {
      this.#primaryLeases.get(key.sessionId)?.();
      this.#primaryLeases.delete(key.sessionId);
      releaseMirror?.();
    };
    const mirrorError = await catchFsError(async () => {
      this.#createMirror();
      releaseMirror = await this.#mirror.lease(key);
    });
    try {
      const primaryError = await this.#leasePrimary(key);
      if (primaryError && mirrorError) throw primaryError;
    } catch (error) {
      releaseMirror?.();
      throw error;
    }
    return release;
  }

  #leasePrimary(key: SessionKey): Promise<unknown> {
    return catchFsError(async () => {
      this.#primaryLeases.get(key.sessionId)?.();
      this.#primaryLeases.set(key.sessionId, await this.#primary.lease(key));
    });
  }

  #current(key: SessionKey): FileSessionStore {
    const isBehind = !existsSync(this.#primary.pathOf(key)) || existsSync(this.#aheadMarker(key));
    return isBehind && existsSync(this.#mirror.pathOf(key)) ? this.#mirror : this.#primary;
  }

  #aheadMarker(key: SessionKey): string {
    return `${this.#mirror.pathOf(key)}.ahead`;
  }

  /** A new workspace is the moment to remove the mirrors of those that are long gone. */
  #createMirror(): void {
    if (!mkdirSync(this.#mirrorFolder, { recursive: true, mode: 0o700 })) return;
    writeFileSync(join(this.#mirrorFolder, '.workspace'), this.#root, { mode: 0o600 });
    const parent = dirname(this.#mirrorFolder);
    for (const folder of namesIn(parent).map((name) => join(parent, name))) {
      const workspace = readSmallFile(join(folder, '.workspace'));
      const lastUsed = ifExists(() => statSync(join(folder, '.leases')))?.mtimeMs ?? Date.now();
      if (workspace && !existsSync(workspace) && Date.now() - lastUsed > ORPHAN_LIFETIME_MS)
        rmSync(folder, { recursive: true, force: true });
    }
  }
}

/** Gives the file system's error, which the other copy may make up for. A lost lease or a bad entry is thrown. */
async function catchFsError(operation: () => unknown): Promise<unknown> {
  try {
    await operation();
    return undefined;
  } catch (error) {
    if (error instanceof A3sError) throw error;
    logSwallowed('write one copy of a session', error);
    return error;
  }
}

/** Logs only grow, so two of one size are the same. */
function copyIfDifferent(from: string, to: string): void {
  const [size, copiedSize] = [from, to].map((path) => ifExists(() => statSync(path))?.size);
  if (size === undefined || size === copiedSize) return;
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  writeAtomically(to, readFileSync(from), { mode: 0o600, flush: false });
}
