import { mkdirSync, renameSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { pushTo } from '../../../base/collections.ts';
import { contains, identityOf, isDirect, statOrNothing } from '../../../base/fs/paths.ts';
import { type FileChange, markOf } from '../../file-state.ts';

/**
 * A move of something whose content is not kept, such as an ignored data folder. Taken as a deletion
 * and a creation, its undo would delete the only copy. It is moved back instead.
 */
export interface Rename {
  from: string;
  to: string;
}

/** `unfollowed` has the identity that each skipped folder had before the command. */
export function findRenames(changes: FileChange[], unfollowed: ReadonlyMap<string, string>): Rename[] {
  const lost = new Map<string | undefined, string[]>();
  for (const { path, before, after } of changes) {
    if (!after && before?.kind === 'opaque') pushTo(lost, before.digest, path);
    if (!after && unfollowed.has(path)) pushTo(lost, unfollowed.get(path), path);
  }
  if (lost.size === 0) return [];
  return changes.flatMap(({ path, before, after }) => {
    const stats = before || !after ? undefined : statOrNothing(path);
    const candidates = (stats && lost.get(stats.isDirectory() ? identityOf(stats) : markOf(stats))) ?? [];
    // Files that were unpacked together can share a size and a time.
    const namesake = candidates.findIndex((each) => basename(each) === basename(path));
    const [from] = candidates.splice(Math.max(namesake, 0), 1);
    return from ? [{ from, to: path }] : [];
  });
}

export const isPartOf = (renames: Rename[], path: string): boolean =>
  renames.some(({ from, to }) => contains(from, path) || contains(to, path));

export const canMoveBack = ({ from, to }: Rename): boolean =>
  isDirect(dirname(from)) && isDirect(dirname(to)) && !statOrNothing(from) && statOrNothing(to) !== undefined;

export function moveBack({ from, to }: Rename): void {
  mkdirSync(dirname(from), { recursive: true });
  renameSync(to, from);
}
