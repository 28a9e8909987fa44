import { dirname, join } from 'node:path';
import { A3sError } from '../../../base/errors.ts';
import { tryListing } from '../../../base/fs/files.ts';
import { ancestors, displayPath, statOrNothing } from '../../../base/fs/paths.ts';
import { type ScannedFile, scanPath, stateOf } from '../../file-state.ts';
import type { Step } from '../store/journal.ts';
import { applyStages } from './apply.ts';
import type { Move } from './plan.ts';
import type { UndoContext } from './restorer.ts';

/** What an absolute path is to hold. `null` deletes it. */
export type FileContents = Map<string, ScannedFile | null>;

/** Writes files as one step that undo takes back. If a path cannot be written as given, none is. */
export async function writeFiles(
  files: FileContents,
  marks: Omit<Step, 'changes' | 'group'>,
  context: UndoContext,
): Promise<void> {
  const { checkpoints, root } = context;
  const refuse = (path: string, why: string) =>
    new A3sError(
      'INVALID_ARGUMENT',
      `Nothing was written: ${displayPath(root, path)} ${why}.`,
      'Move it, and try again.',
    );
  const all = new Map(files);
  const newFolder = { kind: 'folder', mode: 0o777 & ~process.umask() } as const;
  for (const [path, content] of files) {
    if (content?.kind === 'opaque') throw refuse(path, 'is too large, or cannot be read');
    for (const folder of content ? ancestors(dirname(path)) : []) {
      const stats = statOrNothing(folder);
      if (stats && !stats.isDirectory() && files.get(folder) !== null) throw refuse(folder, 'is not a folder');
      if (!stats?.isDirectory()) all.set(folder, newFolder);
    }
  }
  // A file may take the place of a folder whose files all go.
  const deleteFolder = (folder: string): void => {
    for (const entry of tryListing(folder) ?? []) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) deleteFolder(path);
      else if (files.get(path) !== null) throw refuse(path, 'is in the way');
      all.set(path, null);
    }
  };
  for (const [path, content] of files)
    if (content?.kind !== 'folder' && statOrNothing(path)?.isDirectory()) deleteFolder(path);

  await checkpoints.catchUp();
  const moves = [...all].map(([path, content]): Move => {
    const target = stateOf(content);
    checkpoints.journal.keep(target, () => content?.bytes);
    return { path, now: stateOf(scanPath(path)), target };
  });
  const [[path, why] = []] = await applyStages([{ renames: [], moves }], marks, context);
  if (path)
    throw new A3sError('PERSISTENCE_FAILED', `${displayPath(root, path)} was not written: ${why}.`, 'Undo the rest.');
}
