import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { A3sError, ifExists } from '../base/errors.ts';
import { linesOf, parseEntry, type SessionKey, type StoreEntry, withoutRepeats } from './session-store.ts';

const NEWLINE = 0x0a;
const APPEND = constants.O_RDWR | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW;

/** Adds to a JSON Lines file that only its owner can read. A last line that a crash cut short is replaced. */
export function appendEntries(path: string, entries: StoreEntry[]): void {
  const lines = linesOf(entries);
  if (!existsSync(path)) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const file = openSync(path, APPEND, 0o600);
  try {
    endLastLine(file, path);
    writeFileSync(file, `${lines.join('\n')}\n`);
  } finally {
    closeSync(file);
  }
}

/** Ignores a last line that a crash cut short. */
export function loadEntries(path: string): StoreEntry[] | null {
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

/** A store of such files. They can be streamed, which costs less than `load`. */
export abstract class DiskStore {
  abstract pathOf(key: SessionKey): string;
}

/** One that lies in the workspace, so that its sessions move with it. */
export abstract class InWorkspaceStore extends DiskStore {}
