import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { unescape as unescapeName } from 'node:querystring';
import { A3sError, ifExists } from '../../base/errors.ts';
import { leaseLost, takeLease } from '../../base/fs/lease.ts';
import {
  escapeName,
  linesOf,
  parseEntry,
  type SessionKey,
  type SessionListing,
  type SessionStore,
  type StoreEntry,
  withoutRepeats,
} from '../../protocol/session-store.ts';

const SUFFIX = '.jsonl';
const NEWLINE = 0x0a;
const APPEND = constants.O_RDWR | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW;

/**
 * One JSON Lines file per session, readable only by its owner. A last line that a crash cut short is
 * ignored by `load` and replaced by the next `append`.
 */
export class FileSessionStore implements SessionStore {
  readonly #folder: string;
  /** By the folder of a session's subpaths. */
  readonly #leases = new Map<string, { isHeld(): boolean }>();

  constructor(folder: string) {
    if (typeof folder !== 'string' || !folder)
      throw new A3sError('INVALID_ARGUMENT', 'FileSessionStore needs a folder.', 'Pass its path.');
    this.#folder = resolve(folder);
  }

  async append(key: SessionKey, entries: StoreEntry[]): Promise<void> {
    if (entries.length === 0) return;
    if (this.#leases.get(this.#subfolderOf(key))?.isHeld() === false) throw leaseLost(key.sessionId);
    const [path, lines] = [this.pathOf(key), linesOf(entries)];
    if (!existsSync(path)) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const file = openSync(path, APPEND, 0o600);
    try {
      endLastLine(file, path);
      writeFileSync(file, `${lines.join('\n')}\n`);
    } finally {
      closeSync(file);
    }
  }

  async load(key: SessionKey): Promise<StoreEntry[] | null> {
    const path = this.pathOf(key);
    if (!ifExists(() => statSync(path))?.isFile()) return null;
    const bytes = readFileSync(path);
    const entries: StoreEntry[] = [];
    for (let start = 0, line = 1; start < bytes.length; line++) {
      const next = bytes.indexOf(NEWLINE, start) + 1;
      const text = bytes.toString('utf8', start, next || undefined).trim();
      const entry = parseEntry(text);
      if (entry) entries.push(entry);
      else if (text && next) {
        const repair = 'Repair or remove that line; the rest of the session will then open.';
        throw new A3sError('SESSION_CORRUPT', `${path}:${line}: this line is not a session entry.`, repair);
      }
      start = next || bytes.length;
    }
    return entries.length > 0 ? withoutRepeats(entries) : null;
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
    return join(this.#folder, escapeName(key.projectKey), escapeName(key.sessionId) + SUFFIX);
  }

  #subfolderOf(key: SessionKey): string {
    return join(this.#folder, escapeName(key.projectKey), `${escapeName(key.sessionId)}.d`);
  }
}

function namesIn(folder: string): string[] {
  return (ifExists(() => readdirSync(folder)) ?? [])
    .filter((name) => name.endsWith(SUFFIX))
    .map((name) => unescapeName(name.slice(0, -SUFFIX.length)));
}

/** A whole entry that lacks only its line end gets one; anything less is dropped. */
function endLastLine(file: number, path: string): void {
  const { size } = fstatSync(file);
  const last = Buffer.alloc(1);
  if (size === 0 || (readSync(file, last, 0, 1, size - 1) && last[0] === NEWLINE)) return;
  const bytes = readFileSync(file);
  const start = bytes.lastIndexOf(NEWLINE) + 1;
  if (parseEntry(bytes.toString('utf8', start).trim())) writeFileSync(file, '\n');
  // By its path, as Windows cannot shorten a file through a descriptor that appends.
  else truncateSync(path, start);
}
