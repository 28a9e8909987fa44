import { join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { FileRestore } from '../../workspace/checkpoints/store/restore-file.ts';
import { isFileLike, scanPath } from '../../workspace/file-state.ts';
import type { Version } from '../../workspace/merge.ts';
import type { FileStates, RecordStore } from './record.ts';

/** As for git, a folder is no file. Nothing is read through a symlink. */
export function readVersion(top: string, path: string): Version {
  const scanned = scanPath(join(top, path));
  return isFileLike(scanned) ? scanned : null;
}

/** Writes files of a worktree from the store. Deletions go first, as a folder may take a file's place. */
export function putFiles(top: string, states: FileStates, store: RecordStore): void {
  for (const isDeletion of [true, false]) {
    const targets = states
      .filter(([, state]) => !state === isDeletion)
      .map(([path, state]) => ({ path: join(top, path), state, content: () => store.load(state)?.bytes }))
      .filter(({ path, state }) => state || !statOrNothing(path)?.isDirectory());
    const restore = new FileRestore(targets);
    restore.commit();
    const [[path, why] = []] = restore.failures;
    if (path) throw new A3sError('TOOL_FAILED', `${path} could not be written: ${why}.`, 'Repair that, and try again.');
  }
}
