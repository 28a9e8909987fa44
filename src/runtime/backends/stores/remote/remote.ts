import { unescape as unescapeName } from 'node:querystring';
import { retry } from '../../../base/async/retry.ts';
import { withTimeout } from '../../../base/async/timeout.ts';
import { A3sError, systemCode } from '../../../base/errors.ts';
import { digestOf } from '../../../base/fs/bytes.ts';
import { leaseLost, openElsewhere } from '../../../base/fs/lease.ts';
import { swallow } from '../../../base/logger.ts';
import {
  escapeName,
  linesOf,
  parseEntry,
  type SessionKey,
  type SessionListing,
  type SessionStore,
  type StoreEntry,
  withoutRepeats,
} from '../../../protocol/session-store.ts';
import { LeaseOwner } from './lease-owner.ts';

export const DEFAULT_TIMEOUT_MS = 5000;
const DEFAULT_LEASE_MS = 15_000;
const RETRY_MS = 100;
/** A transfer gets more time, as if the link carried this many bytes in a millisecond. */
const SLOW_LINK = 100;
/** What is allowed for a read whose size is not known. */
const READ_FACTOR = 12;
const MAX_NAME = 240;
/** No escaped name is this. */
const EMPTY = '%';

export interface RemoteOptions {
  /** How long the server may be silent or away before a call fails. 5 s by default. */
  timeoutMs?: number;
  /** How long a lease outlives an owner on another machine. 15 s by default. */
  leaseMs?: number;
  /** What errors call the store. */
  address?: string;
}

/** A key in escaped names, none of them empty but the main transcript's `subpath`. */
export interface Place {
  project: string;
  session: string;
  subpath: string;
}

/** What the stores on a server share: names, order, deadlines, leases and errors. A subclass speaks to its server. */
export abstract class RemoteSessionStore implements SessionStore {
  protected readonly leaseMs: number;
  readonly #timeoutMs: number;
  readonly #address: string;
  readonly #owner = new LeaseOwner();
  /** By session. The token of a lease that was lost stays, so that its writer is refused for good. */
  readonly #tokens = new Map<string, string>();
  readonly #open = new Set<string>();
  readonly #queues = new Map<string, Promise<unknown>>();

  constructor(server: string, { timeoutMs = DEFAULT_TIMEOUT_MS, leaseMs = DEFAULT_LEASE_MS, address }: RemoteOptions) {
    for (const [name, value] of Object.entries({ timeoutMs, leaseMs })) {
      if (!(typeof value === 'number' && value >= 1 && value < 2 ** 31))
        throw new A3sError('INVALID_ARGUMENT', `${name} must be milliseconds, from 1 to 2147483647.`);
    }
    this.leaseMs = Math.ceil(leaseMs);
    this.#timeoutMs = timeoutMs;
    this.#address = address ?? server;
  }

  /** Adds all lines or none. False if `token` is not the session's, or if there is none and a lease is running. */
  protected abstract write(place: Place, lines: string[], token: string | undefined): Promise<boolean>;
  /** Throws `damaged` if lines are missing. */
  protected abstract read(place: Place): Promise<string[]>;
  protected abstract sessions(project: string): Promise<SessionListing[]>;
  protected abstract subpaths(place: Place): Promise<string[]>;
  protected abstract remove(place: Place): Promise<void>;
  /** Takes a lease that is free, has run out by the server's clock, or is held by `abandoned`. Gives whose it now is. */
  protected abstract claim(place: Place, token: string, abandoned?: string): Promise<string>;
  /** A lease that ran out is still its owner's until someone takes it. */
  protected abstract renew(place: Place, token: string): Promise<boolean>;
  /** False if the lease was no longer this token's. */
  protected abstract release(place: Place, token: string): Promise<boolean>;

  async append(key: SessionKey, entries: StoreEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const place = placeOf(key);
    const lines = linesOf(entries);
    const token = this.#tokens.get(sessionOf(place));
    const isRepeatable = entries.every(({ uuid }) => uuid !== undefined);
    const write = () => {
      const end = performance.now() + this.#timeoutMs;
      return retry(
        () => this.write(place, lines, token),
        (error) => (isRepeatable && !(error instanceof A3sError) && performance.now() < end ? RETRY_MS : undefined),
      );
    };
    if (await this.#inTurn(place, write)) return;
    if (!token) throw new A3sError('SESSION_LOCKED', `Session ${key.sessionId} has another writer.`, 'Close it there.');
    throw leaseLost(key.sessionId);
  }

  async load(key: SessionKey): Promise<StoreEntry[] | null> {
    const place = placeOf(key);
    const entries = (await this.#inTurn(place, () => this.read(place))).map((line, index) => {
      const entry = parseEntry(line);
      if (entry) return entry;
      throw this.damaged(place, `entry ${index + 1} is not a session entry`);
    });
    return entries.length > 0 ? withoutRepeats(entries) : null;
  }

  async listSessions(projectKey: string): Promise<SessionListing[]> {
    const listings = await this.explained(() => this.sessions(projectName(projectKey)));
    return listings.map(({ sessionId, mtime }) => ({ sessionId: originalOf(sessionId), mtime }));
  }

  async listSubkeys(key: Omit<SessionKey, 'subpath'>): Promise<string[]> {
    return (await this.explained(() => this.subpaths(placeOf(key)))).map(originalOf);
  }

  async delete(key: SessionKey): Promise<void> {
    const place = placeOf(key);
    await this.#inTurn(place, () => this.remove(place));
  }

  async lease({ projectKey, sessionId }: SessionKey): Promise<() => Promise<void>> {
    const place = placeOf({ projectKey, sessionId });
    const id = sessionOf(place);
    const token = this.#owner.newToken();
    await this.#inTurn(place, async () => {
      if (this.#open.has(id)) throw openElsewhere(sessionId, `${process.pid}`);
      let owner = await this.claim(place, token);
      if (owner !== token && this.#owner.isAbandoned(owner)) owner = await this.claim(place, token, owner);
      if (owner !== token) throw openElsewhere(sessionId, this.#owner.localPid(owner));
      this.#open.add(id);
      this.#tokens.set(id, token);
    });

    const stopRenewing = this.#keepRenewing(place, token);
    const end = async () => {
      await stopRenewing();
      this.#open.delete(id);
      // A lease that cannot be handed back runs out.
      if (await this.release(place, token).catch(swallow('release a lease'))) this.#tokens.delete(id);
    };
    let ending: Promise<void> | undefined;
    return () => (ending ??= this.#inTurn(place, end));
  }

  /** One request to the server, which carries `bytes`. */
  protected timed<T>(request: (signal: AbortSignal) => Promise<T>, bytes: number | 'unknown' = 0): Promise<T> {
    return withTimeout(
      bytes === 'unknown' ? this.#timeoutMs * READ_FACTOR : this.#timeoutMs + bytes / SLOW_LINK,
      request,
    );
  }

  protected async explained<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof A3sError) throw error;
      // A refusal on each of a host's addresses has only a code.
      const cause = (A3sError.from(error).message || `${systemCode(error)}`).replace(/\.$/, '');
      const next =
        'Check the server, its address and the credentials. An open session saves what waits with its next step.';
      throw new A3sError('PERSISTENCE_FAILED', `The session store (${this.#address}) failed: ${cause}.`, next);
    }
  }

  protected damaged({ session, subpath }: Place, problem: string): A3sError {
    const name = [session, subpath].filter(Boolean).map(originalOf).join('/');
    const message = `Session ${name} is damaged in the store (${this.#address}): ${problem}.`;
    return new A3sError('SESSION_CORRUPT', message, 'Repair it or restore it from a backup. Nothing was changed.');
  }

  /** Calls for one session reach the server in the order in which they were made. */
  #inTurn<T>(place: Place, work: () => Promise<T>): Promise<T> {
    const id = sessionOf(place);
    const result = (this.#queues.get(id) ?? Promise.resolve()).then(() => this.explained(work));
    const forget = () => this.#queues.get(id) === last && this.#queues.delete(id);
    const last: Promise<unknown> = result.then(forget, forget);
    this.#queues.set(id, last);
    return result;
  }

  #keepRenewing(place: Place, token: string): () => Promise<void> {
    let renewing: Promise<void> | undefined;
    const renew = async () => {
      if ((await this.renew(place, token).catch(swallow('renew a lease'))) === false) clearInterval(timer);
      renewing = undefined;
    };
    const timer = setInterval(() => (renewing ??= renew()), this.leaseMs / 3).unref();
    return async () => {
      clearInterval(timer);
      await renewing;
    };
  }
}

export const sessionOf = ({ project, session }: Place): string => `${project}/${session}`;
export const sizeOf = (lines: string[]): number => lines.reduce((sum, line) => sum + line.length, 0);

const originalOf = (name: string): string => (name === EMPTY ? '' : unescapeName(name));

function escaped(field: string, value: string): string {
  if (typeof value === 'string' && value.isWellFormed()) return escapeName(value) || EMPTY;
  throw new A3sError('INVALID_ARGUMENT', `${field} must be text.`);
}

/** It is often a path, and is never read back, so a long one is shortened. */
function projectName(projectKey: string): string {
  const name = escaped('projectKey', projectKey);
  return name.length > MAX_NAME ? `${name.slice(0, 100)}=${digestOf(name)}` : name;
}

function placeOf({ projectKey, sessionId, subpath }: SessionKey): Place {
  const names = {
    session: escaped('sessionId', sessionId),
    subpath: subpath === undefined ? '' : escaped('subpath', subpath),
  };
  if (names.session.length > MAX_NAME || names.subpath.length > MAX_NAME)
    throw new A3sError('INVALID_ARGUMENT', `A session id or subpath may take ${MAX_NAME} bytes when percent-encoded.`);
  return { project: projectName(projectKey), ...names };
}
