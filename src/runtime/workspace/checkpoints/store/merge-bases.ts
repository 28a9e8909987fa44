import { basename, relative } from 'node:path';
import { looksGenerated } from '../../build-output.ts';
import type { CapturedChange } from '../../file-state.ts';
import { inGitFolder, type Repository } from '../../git/repository.ts';

/** A command that changes more is a checkout or a generator, and would pay twice for its checkpoint. */
const MAX_FILES = 500;

/**
 * To tell a command's change from the user's later ones, a merge needs the file as the command left it.
 * This leaves that content on the changes where it is worth its room.
 */
export function withMergeBases(changes: CapturedChange[], root: string, repository?: Repository): CapturedChange[] {
  const sources = changes.filter(({ path }) => !inGitFolder(path, repository) && !looksGenerated(relative(root, path)));
  const kept = new Set(sources.length > MAX_FILES ? [] : sources);
  return changes.map((change) =>
    kept.has(change) || basename(change.path) === 'index' ? change : { ...change, newContent: undefined },
  );
}
