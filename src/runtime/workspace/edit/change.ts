import {
  accessSync,
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  rmdirSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { A3sError, ifExists } from '../../base/errors.ts';
import { writeAtomically } from '../../base/fs/bytes.ts';
import { ancestors, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import type { FileDiff } from '../../protocol/file-diff.ts';
import { REDACTED } from '../../protocol/redacted.ts';
import { diffTexts } from './diff.ts';
import { type DecodedText, decodeText } from './encoding.ts';

const MAX_EDIT_BYTES = 256 * 1024 * 1024;
const PIECE_BYTES = 256 * 1024;

/** A file as it is now. `bytes` is absent if it does not exist, and `decoded` also if it is binary. */
export interface FileSnapshot {
  path: string;
  name: string;
  stats?: Stats;
  bytes?: Buffer;
  decoded?: DecodedText;
}

/** A change that is worked out but not yet made, so that it can be shown and approved first. */
export interface Change {
  before: FileSnapshot;
  /** Absent to delete the file. */
  after?: Buffer;
  text?: string;
  mode?: number;
  diff: FileDiff;
}

const failure = (message: string, suggestion?: string) => new A3sError('TOOL_FAILED', message, suggestion);

export async function snapshot(path: string, name: string): Promise<FileSnapshot> {
  const stats = ifExists(() => statSync(path));
  if (!stats) return { path, name };
  if (!stats.isFile()) throw failure(`${name} is not a regular file.`);
  if (stats.size > MAX_EDIT_BYTES) throw failure(`${name} is larger than 256 MiB.`, 'Change it with a shell command.');
  const bytes = readFileSync(path);
  return { path, name, stats, bytes, decoded: await decodeText(bytes) };
}

export function textOf({ name, bytes, decoded }: FileSnapshot): string {
  if (decoded) return decoded.text;
  throw failure(bytes ? `${name} is a binary file.` : `${name} does not exist.`);
}

/** Plans to give a file new text, in the encoding and mode of `origin`. */
export function planWrite(before: FileSnapshot, text: string, origin = before): Change {
  const { decoded, stats } = origin;
  if (text.includes(REDACTED) && !decoded?.text.includes(REDACTED)) {
    throw failure(`That would write the placeholder ${REDACTED} in place of a key.`, 'Edit around that line.');
  }
  const after = decoded ? decoded.encode(text) : Buffer.from(text);
  if (decoded && !after) {
    throw failure(
      `${before.name} ${decoded.explain(text).reason}. Nothing was changed.`,
      'Use an escape sequence, or ask the user whether to convert the file.',
    );
  }
  return { before, after, text, mode: stats?.mode, diff: diffOf(before, text) };
}

export function planDelete(before: FileSnapshot): Change {
  if (!before.bytes) throw failure(`${before.name} does not exist.`);
  return { before, diff: diffOf(before, undefined) };
}

/**
 * Makes all of the changes or none. It is synchronous, so that nothing else in this process can
 * come between the comparison and the write.
 */
export function commit(changes: Omit<Change, 'diff'>[]): void {
  for (const { before } of changes) {
    if (!holds(before.path, before.bytes) || realLocation(before.path) !== before.path) {
      throw failure(`${before.name} was changed by someone else just now. Nothing was written.`, 'Read it again.');
    }
    if (before.bytes) accessSync(before.path, constants.W_OK);
  }
  const done: FileSnapshot[] = [];
  const folders = new Set(changes.flatMap(newFolders));
  try {
    for (const { before, after, mode } of changes) {
      put(before, after, mode);
      done.unshift(before);
    }
  } catch (error) {
    for (const before of done) put(before, before.bytes, before.stats?.mode);
    for (const folder of [...folders].sort().reverse()) ifExists(() => rmdirSync(folder));
    throw error;
  }
}

/** The folders that committing a change would make. */
export const newFolders = ({ before, after }: Omit<Change, 'diff'>): string[] =>
  after ? ancestors(dirname(before.path)).filter((folder) => !statOrNothing(folder)) : [];

/** No bytes stand for no file. A large one is compared piece by piece, so that it is not held twice. */
export function holds(path: string, bytes: Buffer | undefined): boolean {
  const file = ifExists(() => openSync(path, 'r'));
  if (file === undefined) return bytes === undefined;
  try {
    if (!bytes) return false;
    const piece = Buffer.allocUnsafe(Math.min(bytes.length + 1, PIECE_BYTES));
    for (let at = 0; ; ) {
      const size = readSync(file, piece);
      if (size === 0) return at === bytes.length;
      if (!piece.subarray(0, size).equals(bytes.subarray(at, at + size))) return false;
      at += size;
    }
  } finally {
    closeSync(file);
  }
}

function put({ path, stats }: FileSnapshot, bytes: Buffer | undefined, mode: number | undefined): void {
  if (bytes) {
    mkdirSync(dirname(path), { recursive: true });
    writeAtomically(path, bytes, { mode, uid: stats?.uid, gid: stats?.gid, keepXattrs: stats !== undefined });
  } else rmSync(path);
}

function diffOf({ name, bytes, decoded }: FileSnapshot, text: string | undefined): FileDiff {
  return diffTexts(name, text === undefined ? 'delete' : bytes ? 'update' : 'create', decoded?.text ?? '', text ?? '');
}
