import type { Journal } from '../../workspace/checkpoints/store/journal.ts';
import { applyPatches, inverted, joined, NOT_MERGEABLE, patchesOf } from '../../workspace/checkpoints/undo/patches.ts';
import type { FileChange } from '../../workspace/file-state.ts';
import { type Merge, mergeFile, sameVersion, type Version } from '../../workspace/merge.ts';

export type DatedChange = FileChange & { at: number };

/** The committed file with the session's `changes` to it, oldest first, and nobody else's. */
export function ownVersion(
  head: Version,
  committedAt: number,
  now: Version,
  changes: DatedChange[],
  journal: Journal,
): Merge {
  // A later change may only look committed, as when `git stash` takes the user's work away.
  const earlier = changes.filter(({ at }) => at <= committedAt);
  const patches = patchesOf(joined(changes.slice(countCommitted(head, earlier, journal))), journal);
  if (!patches) return { conflict: NOT_MERGEABLE };
  const own = applyPatches(head, patches);
  if (own.conflict !== undefined)
    return { conflict: head ? "your uncommitted change touches the session's lines" : 'it is your own untracked file' };
  // What the user has taken out again by hand is left out.
  const restored = mergeFile(head, now, own.merged);
  const rest = restored.conflict === undefined && mergeFile(restored.merged, own.merged, now);
  return rest && rest.conflict === undefined ? rest : own;
}

/** How many of the first changes `head` holds, whoever committed them: they can be taken out of it, and put back. */
function countCommitted(head: Version, changes: FileChange[], journal: Journal): number {
  const index = changes.findLastIndex((_, n) => {
    const patches = patchesOf(joined(changes.slice(0, n + 1)), journal);
    const again = patches && applyPatches(head, [...inverted(patches), ...patches]);
    return again && again.conflict === undefined && sameVersion(again.merged, head);
  });
  return index + 1;
}
