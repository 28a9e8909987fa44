import { mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { A3sError, attempt } from '../../base/errors.ts';
import { writeAtomically } from '../../base/fs/bytes.ts';
import { namesIn } from '../../base/fs/files.ts';
import { isRunning, machineId, startTime } from '../../base/fs/lease.ts';
import type { Home } from '../../base/home.ts';
import type { Integer } from '../../base/integer.ts';
import { tryParseObject } from '../../base/json.ts';
import type { ConfirmationRequest, RunFailure, Verification } from '../../protocol/events.ts';
import { escapeName } from '../../protocol/session-store.ts';

const KEPT_MS = 7 * 24 * 60 * 60 * 1000;
const RECORD = 'record.json';

/** A session of the `a3s` command on this machine, as `a3s ps` lists it. */
export interface ActiveSession {
  sessionId: string;
  status: 'running' | 'waiting' | 'finished' | 'failed' | 'stopped';
  /** False for one that is open in a terminal. */
  background: boolean;
  pid: Integer;
  workspace: string;
  /** The first line of the latest prompt. */
  prompt: string;
  /** US dollars for the whole session, where the price is known. */
  cost?: number;
  /** Milliseconds since the epoch. */
  updatedAt: Integer;
  /** What a background session waits for. */
  approval?: ConfirmationRequest;
  /** The final answer of a background session. */
  text?: string;
  verification?: Verification;
  error?: RunFailure;
}

/** Tells a process from any other that has had its id, or will have. */
export interface ProcessIdentity {
  host: string;
  machine: string;
  pid: number;
  started: string;
}

export interface SessionRecord extends Omit<ActiveSession, 'pid'> {
  owner: ProcessIdentity;
  /** The run that was paused for whoever takes the session over. */
  pausedRun?: string;
  /** What the command keeps of a background session. */
  host?: object;
}

export const thisProcess = (): ProcessIdentity => ({
  host: hostname(),
  machine: machineId(),
  pid: process.pid,
  started: startTime(process.pid),
});

export const isAlive = ({ machine, pid, started }: ProcessIdentity): boolean =>
  machine === machineId() && isRunning(pid, started);

export const isAtWork = ({ status }: Pick<ActiveSession, 'status'>): boolean =>
  status === 'running' || status === 'waiting';

export const summaryOf = ({ owner, pausedRun, host, ...rest }: SessionRecord): ActiveSession => ({
  ...rest,
  pid: owner.pid,
});

/** A folder for each active session. It is in a3s's state, which no command or file tool of an agent can reach. */
export class Registry {
  readonly #folder: string;

  constructor(home: Home) {
    this.#folder = join(home.state, 'active', 'v1');
  }

  pathOf(sessionId: string, file = ''): string {
    return join(this.#folder, escapeName(sessionId), file);
  }

  save(record: SessionRecord): void {
    mkdirSync(this.pathOf(record.sessionId), { recursive: true, mode: 0o700 });
    this.write(record.sessionId, RECORD, record);
  }

  write(sessionId: string, file: string, content: object): void {
    writeAtomically(this.pathOf(sessionId, file), JSON.stringify(content), { mode: 0o600, flush: false });
  }

  read<Content>(sessionId: string, file: string): Content | undefined {
    return readJson(this.pathOf(sessionId, file));
  }

  get(sessionId: string): SessionRecord | undefined {
    return recordIn(this.pathOf(sessionId));
  }

  remove(sessionId: string): void {
    rmSync(this.pathOf(sessionId), { recursive: true, force: true });
  }

  /** Newest first. It also clears away what is no longer news. */
  list(): SessionRecord[] {
    const records = namesIn(this.#folder).flatMap((name) => {
      const folder = join(this.#folder, name);
      const record = recordIn(folder);
      if (record && isAlive(record.owner)) return record;
      // Another machine's, in a shared home.
      if (!record && readJson(join(folder, RECORD))) return [];
      if (Date.now() - (attempt(() => statSync(folder))?.mtimeMs ?? Date.now()) > KEPT_MS)
        rmSync(folder, { recursive: true, force: true });
      else if (record?.background) return record;
      return [];
    });
    return records.sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** `id` may be any unambiguous start of an id. */
  find(id: string): SessionRecord {
    const matches = this.list().filter(({ sessionId }) => id && sessionId.toLowerCase().startsWith(id.toLowerCase()));
    if (matches.length === 1) return matches[0] as SessionRecord;
    const message = matches.length > 1 ? `Several sessions start with ${id}.` : `No active session starts with ${id}.`;
    throw new A3sError('SESSION_NOT_FOUND', message, '`a3s ps` lists them, and `a3s --resume` older ones.');
  }
}

const readJson = <Content>(path: string) =>
  tryParseObject(attempt(() => readFileSync(path, 'utf8')) ?? '') as Content | undefined;

function recordIn(folder: string): SessionRecord | undefined {
  const read = () => readJson<SessionRecord>(join(folder, RECORD));
  const first = read();
  if (first?.owner?.host !== hostname()) return undefined;
  if (!isAtWork(first) || isAlive(first.owner)) return first;
  // It may have ended properly between the two looks.
  const last = read();
  if (!last || !isAtWork(last) || isAlive(last.owner)) return last;
  const suggestion = `Its steps are saved: \`a3s attach ${last.sessionId}\` opens it.`;
  const error = { code: 'RUN_ABANDONED', message: 'Its process ended before the run did.', suggestion } as const;
  return { ...last, status: 'failed', approval: undefined, error };
}
