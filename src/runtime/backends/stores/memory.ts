import { A3sError } from '../../base/errors.ts';
import {
  linesOf,
  type SessionKey,
  type SessionListing,
  type SessionStore,
  type StoreEntry,
  withoutRepeats,
} from '../../protocol/session-store.ts';

const idOf = (key: SessionKey): string => JSON.stringify([key.projectKey, key.sessionId, key.subpath]);

/** Keeps sessions for the life of the process. */
export class MemorySessionStore implements SessionStore {
  readonly #logs = new Map<string, { key: SessionKey; lines: string[]; mtime: number }>();
  readonly #leased = new Map<string, unknown>();

  async append(key: SessionKey, entries: StoreEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const lines = this.#logs.get(idOf(key))?.lines ?? [];
    for (const line of linesOf(entries)) lines.push(line);
    this.#logs.set(idOf(key), { key: { ...key }, lines, mtime: Date.now() });
  }

  async load(key: SessionKey): Promise<StoreEntry[] | null> {
    const log = this.#logs.get(idOf(key));
    return log ? withoutRepeats(log.lines.map((line) => JSON.parse(line))) : null;
  }

  async listSessions(projectKey: string): Promise<SessionListing[]> {
    return [...this.#logs.values()]
      .filter(({ key }) => key.projectKey === projectKey && key.subpath === undefined)
      .map(({ key, mtime }) => ({ sessionId: key.sessionId, mtime }));
  }

  async delete(key: SessionKey): Promise<void> {
    const subpaths = key.subpath === undefined ? await this.listSubkeys(key) : [];
    for (const subpath of [key.subpath, ...subpaths]) this.#logs.delete(idOf({ ...key, subpath }));
  }

  async listSubkeys({ projectKey, sessionId }: SessionKey): Promise<string[]> {
    return [...this.#logs.values()]
      .filter(({ key }) => key.projectKey === projectKey && key.sessionId === sessionId)
      .flatMap(({ key }) => key.subpath ?? []);
  }

  async lease(key: SessionKey): Promise<() => void> {
    const id = idOf(key);
    if (this.#leased.has(id)) {
      throw new A3sError('SESSION_LOCKED', `Session ${key.sessionId} is already open.`, 'Close it first.');
    }
    const release = () => void (this.#leased.get(id) === release && this.#leased.delete(id));
    this.#leased.set(id, release);
    return release;
  }
}
