import { plural } from '../runtime/base/strings.ts';
import type { AppliedWorktree, ListedWorktree } from '../runtime/index.ts';

export const worktreeFacts = ({ pending, note }: ListedWorktree): string =>
  [pending.length > 0 ? `${plural(pending.length, 'file')} to apply` : 'nothing to apply', note ?? []]
    .flat()
    .join(' · ');

export const conflictLines = ({ conflicts }: Pick<AppliedWorktree, 'conflicts'>): string[] =>
  conflicts.map(({ path, reason }) => `Conflict in ${path}: ${reason}.`);

export const removedNote = (name: string, branch: string | undefined): string =>
  `Removed ${name}.${branch ? ` Its commits stay on the branch ${branch}.` : ''}`;
