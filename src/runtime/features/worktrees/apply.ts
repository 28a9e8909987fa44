import { join } from 'node:path';
import { promptsIn } from '../../agent/log/time-travel.ts';
import type { RunServices } from '../../agent/services.ts';
import { displayPath } from '../../base/fs/paths.ts';
import { listSome } from '../../base/strings.ts';
import { maskedVersions } from '../../permissions/secrets/edit.ts';
import type { FileDiff } from '../../protocol/file-diff.ts';
import { diffVersions } from '../../workspace/checkpoints/undo/session-diff.ts';
import type { Worktree, WorktreeChange } from './worktree.ts';

export interface ApplyOptions {
  /** Only report what would be done. */
  dryRun?: boolean;
  /** Paths in conflict that are to get the worktree's version. Undo brings yours back. */
  overwrite?: string[];
}

export interface AppliedWorktree {
  /** False in a dry run, and if anything is in conflict: then no file was changed. */
  applied: boolean;
  /** Paths are from the top of the repository. */
  diffs: FileDiff[];
  conflicts: { path: string; reason: string }[];
}

export const diffsOf = (changes: WorktreeChange[]): Promise<FileDiff[]> =>
  Promise.all(changes.map(({ path, before, after }) => diffVersions(path, before, after, maskedVersions)));

/** Merges a worktree's work into the files that it was made from, as one step of the session's undo history. */
export async function applyWorktree(
  { root, log, secrets, toolContext }: Pick<RunServices, 'root' | 'log' | 'secrets' | 'toolContext'>,
  worktree: Worktree,
  { dryRun, overwrite }: ApplyOptions = {},
): Promise<AppliedWorktree> {
  const afterRun = log.history.workspace && promptsIn(await log.entries()).at(-1)?.id;
  const { merged, conflicts, noteApplied } = await worktree.merge(overwrite);
  const applied = !dryRun && conflicts.length === 0;
  if (applied && merged.length > 0) {
    const files = new Map(merged.map(({ path, after }) => [join(worktree.record.origin, path), after]));
    await log.begin(root);
    await log.closeOpenCalls();
    await toolContext.restorer.write(files, { afterRun });
    const names = listSome([...files.keys()].map((path) => displayPath(root, path)));
    await log.tellModel(
      `The changes of ${worktree.info.name} were applied to ${names}. Read these before relying on them.`,
    );
  }
  if (applied) noteApplied();
  return { applied, diffs: secrets.redactAll(await diffsOf(merged)), conflicts };
}
