import type { Boundary } from '../permissions/boundary/boundary.ts';

/** What the model is told of the sandbox's files in its first message. It reads nothing from the disk. */
export function describeView({ root, top, home, readable, writable, hasPrivateTmp }: Boundary): string {
  const added = writable.filter((folder) => folder !== root);
  const places = [
    'the workspace',
    ...added,
    hasPrivateTmp ? '/tmp (private, emptied when the session ends)' : '$TMPDIR',
  ];
  const shown = [...(top === root || added.includes(top) ? [] : [`the repository ${top}`]), ...readable, 'the system'];
  const isHomeOpen = [...readable, ...writable].some((folder) => folder === home);
  const hidden = isHomeOpen ? 'Credentials are hidden.' : 'The home is hidden but for toolchains and their settings.';
  return `Commands and file tools write in ${places.join(', ')}, and read ${shown.join(', ')}. ${hidden}`;
}
