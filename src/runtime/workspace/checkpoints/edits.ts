import { type Change, newFolders } from '../edit/change.ts';
import { type CapturedChange, markOf, stateOf } from '../file-state.ts';
import { MIB } from './store/size-limits.ts';

/** What a file tool's planned change will do, the folders that it will make included. */
export function changesOf(change: Omit<Change, 'diff'>): CapturedChange[] {
  const { before, after, mode } = change;
  const { path, bytes, stats } = before;
  const umask = process.umask();
  const file = (content: Buffer | undefined, bits: number) =>
    stateOf(content ? { kind: 'file', mode: bits & 0o7777, bytes: content } : null);
  const newFolder = {
    before: null,
    after: { kind: 'folder', mode: 0o777 & ~umask },
    oldContent: () => undefined,
  } as const;
  const old = file(bytes, stats?.mode ?? 0);
  return [
    ...newFolders(change).map((folder) => ({ path: folder, ...newFolder })),
    {
      path,
      before: old && stats && stats.size > MIB ? { ...old, mark: markOf(stats) } : old,
      after: file(after, mode ?? 0o666 & ~umask),
      oldContent: () => bytes,
      newContent: () => after,
    },
  ];
}
