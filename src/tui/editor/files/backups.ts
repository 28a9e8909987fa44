import { mkdirSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digestOf, writeAtomically } from '../../../runtime/base/fs/bytes.ts';
import type { Home } from '../../../runtime/base/home.ts';
import { logSwallowed } from '../../../runtime/base/logger.ts';

/** Text that would otherwise be lost: edits that were never saved, and what a forced save replaced. */
type BackupKind = 'unsaved' | 'replaced';

const MAX_NAME_LENGTH = 48;

const folderOf = (home: Home, kind: BackupKind): string => join(home.state, 'editor', kind);
const prefixOf = (path: string): string => `${digestOf(path).slice(0, 8)}-`;

/** Gives the copy's path. It is an ordinary file, which only its owner can read. */
export function saveBackup(home: Home, kind: BackupKind, path: string, content: string | Uint8Array): string {
  const name = [...basename(path).replace(/[^\p{L}\p{N}.]+/gu, '-')].slice(-MAX_NAME_LENGTH).join('');
  const copy = join(folderOf(home, kind), `${prefixOf(path)}${Date.now().toString(36)}-${name}`);
  mkdirSync(folderOf(home, kind), { recursive: true, mode: 0o700 });
  writeAtomically(copy, content, { mode: 0o600 });
  return copy;
}

export function newestUnsaved(home: Home, path: string): string | undefined {
  const [folder, prefix] = [folderOf(home, 'unsaved'), prefixOf(path)];
  try {
    const name = readdirSync(folder)
      .sort()
      .findLast((each) => each.startsWith(prefix));
    return name && join(folder, name);
  } catch (error) {
    // A state folder that cannot be read must not keep a file from opening.
    return logSwallowed("list the editor's copies", error);
  }
}
