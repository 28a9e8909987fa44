import type { Boundary } from '../permissions/boundary/boundary.ts';

const IN_WORKTREE =
  ' The workspace is a git worktree with copies of the dependencies. You can commit here; git stash and branches outside a3s/ are read-only.';

/** What the model is told of the sandbox's files in its first message. It reads nothing from the disk. */
export function describeView({ root, top, home, readable, writable, hasPrivateTmp, isIsolated }: Boundary): string {
  const added = writable.filter((folder) => folder !== root);
  const places = [
    'the workspace',
    ...added,
    hasPrivateTmp ? '/tmp (private, emptied when the session ends)' : '$TMPDIR',
  ];
  const shown = [...(top === root || added.includes(top) ? [] : [`the repository ${top}`]), ...readable, 'the system'];
  const isHomeOpen = [...readable, ...writable].some((folder) => folder === home);
  const hidden = isHomeOpen ? 'Credentials are hidden.' : 'The home is hidden but for toolchains and their settings.';
  return `Commands and file tools write in ${places.join(', ')}, and read ${shown.join(', ')}. ${hidden}${isIsolated ? IN_WORKTREE : ''}`;
}
