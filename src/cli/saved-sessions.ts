import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { mirrorFolder } from '../runtime/backends/stores/mirrored.ts';
import { writeAtomically } from '../runtime/base/fs/bytes.ts';
import { readSmallFile } from '../runtime/base/fs/files.ts';
import { realLocation } from '../runtime/base/fs/paths.ts';
import { locateHome } from '../runtime/base/home.ts';
import { TrustStore } from '../runtime/config/index.ts';
import {
  A3sError,
  type Config,
  type ConfiguredStore,
  deleteSession,
  type Mode,
  openStore,
  readSession,
  type SessionListing,
  type SessionStore,
  type SessionSummary,
  type StoredSession,
  summariseSessions,
} from '../runtime/index.ts';
import type { ListedSession } from '../text/summary.ts';
import type { OtherSession } from './other-agents/sessions.ts';

/** What the host, not the runtime, chose for a session. */
export interface SavedState {
  mode: Mode;
  theme?: string;
}

/** A session that is opened again in this process shares its lease, so the old one can stay until the new one works. */
function shareLeases(store: Required<SessionStore>): void {
  const take = store.lease.bind(store);
  const leases = new Map<string, { holders: number; release(): void | Promise<void> }>();
  store.lease = async (key) => {
    const lease = leases.get(key.sessionId) ?? { holders: 0, release: await take(key) };
    lease.holders++;
    leases.set(key.sessionId, lease);
    return async () => {
      if (--lease.holders > 0) return;
      leases.delete(key.sessionId);
      await lease.release();
    };
  };
}

/** The sessions of the current folder, in the configured store. Nothing here needs a model. */
export class SavedSessions {
  readonly workspace: string;
  readonly store: Required<SessionStore>;
  readonly projectKey: string;
  readonly backend: ConfiguredStore['backend'];
  /** In words. */
  readonly place: string;
  /** Ends the store's connections, for a process that goes on. */
  readonly close: () => Promise<void>;
  /** In the workspace, and in its mirror. */
  readonly #folders: string[];
  readonly #trust = new TrustStore(locateHome(process.env));

  constructor(config: Config, workspace = process.cwd()) {
    this.workspace = workspace;
    this.#folders = [join(workspace, '.a3s', 'tui'), mirrorFolder(config.home, realLocation(workspace))];
    const { sessionStore, projectKey, backend, address, close } = openStore(config, this.workspace);
    shareLeases(sessionStore);
    this.store = sessionStore;
    this.projectKey = projectKey;
    this.backend = backend;
    this.close = close;
    this.place =
      backend === 'file' && !config.settings.sessionsDir ? this.workspace : `${address} for ${this.workspace}`;
  }

  /** Newest first. */
  async list(): Promise<SessionListing[]> {
    return (await this.store.listSessions(this.projectKey)).sort((a, b) => b.mtime - a.mtime);
  }

  /** Claude Code's and Codex's, newest first. */
  async others(): Promise<OtherSession[]> {
    return (await import('./other-agents/sessions.ts')).otherSessions(this.workspace, process.env);
  }

  /** With other agents' sessions. They take longer to find, so they join the list once a3s's own are shown. */
  async *summaries(): AsyncGenerator<ListedSession[]> {
    let own: SessionSummary[] = [];
    // One alone may be the current session, which leaves nothing to show yet.
    for await (own of summariseSessions(this.store, await this.list(), this.projectKey)) if (own.length > 1) yield own;
    const others = await this.others();
    const all = [...own, ...others].sort((a, b) => b.mtime - a.mtime);
    yield all;
    for (const other of others) {
      await other.countTurns();
      yield all;
    }
  }

  async finishedSummaries(listings: SessionListing[]): Promise<SessionSummary[]> {
    let latest: SessionSummary[] = [];
    for await (latest of summariseSessions(this.store, listings, this.projectKey));
    return latest;
  }

  /** `id` may be any unambiguous start of an id; without one, a3s's newest session is meant. a3s's own go first. */
  async locate(id: string | undefined): Promise<SessionListing | OtherSession> {
    const own = await this.list();
    const isLast = id === undefined || id === 'last';
    const matching = (sessions: SessionListing[]) => {
      const exact = sessions.find(({ sessionId }) => sessionId === id);
      return exact ? [exact] : sessions.filter(({ sessionId }) => id && sessionId.startsWith(id.toLowerCase()));
    };
    const ownMatches = isLast ? own.slice(0, 1) : matching(own);
    const others = ownMatches.length > 0 ? [] : await this.others();
    const matches = [...ownMatches, ...matching(others)];
    if (matches.length === 1) return matches[0] as SessionListing;
    if (own.length === 0 && (isLast || others.length === 0)) {
      const next = others[0]
        ? `${others[0].agent} has some. Choose one with \`a3s --resume\`.`
        : 'A session is saved from its first prompt in `a3s code`.';
      throw new A3sError('SESSION_NOT_FOUND', `There is no saved session in ${this.place}.`, next);
    }
    const problem = matches.length > 1 ? `Several sessions start with ${id}.` : `There is no session ${id} here.`;
    const newest = (matches.length ? matches : [...own, ...others]).slice(0, 5).map(({ sessionId }) => sessionId);
    throw new A3sError('SESSION_NOT_FOUND', problem, `The newest are:\n${newest.join('\n')}`);
  }

  /** The id of a session of a3s's own. */
  async find(id: string | undefined): Promise<string> {
    const found = await this.locate(id);
    if (!('agent' in found)) return found.sessionId;
    const message = `Session ${found.sessionId} is ${found.agent}'s, and a3s does not change it.`;
    throw new A3sError('INVALID_ARGUMENT', message, `Go on in a copy with \`a3s --resume ${found.sessionId}\`.`);
  }

  async read(id: string | undefined): Promise<StoredSession> {
    const found = await this.locate(id);
    const store = 'agent' in found ? { append: async () => {}, load: found.entries } : this.store;
    return readSession(store as SessionStore, { projectKey: this.projectKey, sessionId: found.sessionId });
  }

  async delete(sessionId: string): Promise<void> {
    await deleteSession(this.store, { projectKey: this.projectKey, sessionId });
    for (const folder of this.#folders) rmSync(statePath(folder, sessionId), { force: true });
    this.#trust.remove(trustKey(sessionId));
  }

  /** A repository can ship these files. Only what a3s wrote for this user may pick the mode or the model. */
  readState(sessionId: string, trustsAll = false): Partial<SavedState> | undefined {
    const copies = this.#folders.flatMap((folder) => readSmallFile(statePath(folder, sessionId)) ?? []);
    const own = copies.find((each) => this.#trust.has(trustKey(sessionId), each));
    if (own === undefined && !trustsAll) return undefined;
    const text = own ?? copies[0];
    return text ? JSON.parse(text) : {};
  }

  writeState(sessionId: string, state: SavedState): void {
    if (this.backend === 'memory') return;
    const text = `${JSON.stringify({ version: 1, ...state })}\n`;
    const failures = this.#folders.flatMap((folder) => {
      try {
        mkdirSync(dirname(statePath(folder, sessionId)), { recursive: true, mode: 0o700 });
        const ignoreFile = join(folder, '.gitignore');
        if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, '*\n', { flag: 'wx', mode: 0o600 });
        writeAtomically(statePath(folder, sessionId), text, { mode: 0o600, flush: false });
        return [];
      } catch (error) {
        return [error];
      }
    });
    if (failures.length === this.#folders.length) throw failures[0];
    this.#trust.add(trustKey(sessionId), text);
  }
}

const statePath = (folder: string, sessionId: string): string =>
  join(folder, 'session-state', 'v1', `${encodeURIComponent(sessionId)}.json`);

/** By id and not by path, so that a workspace can be moved. */
const trustKey = (sessionId: string): string => `session:${sessionId}`;
