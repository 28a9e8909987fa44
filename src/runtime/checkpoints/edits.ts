import { dirname } from 'node:path';
import type { Change } from '../workspace/change.ts';
import { ancestors, statOrNothing } from '../workspace/paths.ts';
import { type CapturedChange, stateOf } from './states.ts';

/** What a file tool's planned change will do, the folders that it will make included. */
export function changesOf({ before: { path, bytes, stats }, after, mode }: Change): CapturedChange[] {
  const umask = process.umask();
  const file = (content: Buffer | undefined, bits: number) =>
    stateOf(content ? { kind: 'file', mode: bits & 0o7777, bytes: content } : null);
  const newFolder = {
    before: null,
    after: { kind: 'folder', mode: 0o777 & ~umask },
    oldContent: () => undefined,
  } as const;
  const folders = after ? ancestors(dirname(path)).filter((folder) => !statOrNothing(folder)) : [];
  return [
    ...folders.map((folder) => ({ path: folder, ...newFolder })),
    {
      path,
      before: file(bytes, stats?.mode ?? 0),
      after: file(after, mode ?? 0o666 & ~umask),
      oldContent: () => bytes,
    },
  ];
}
