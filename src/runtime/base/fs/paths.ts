import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { attempt, ifExists, systemCode } from '../errors.ts';
import { foldsCase, PLATFORM, slashed } from '../platform.ts';
import { decodePath, onDisk } from './file-names.ts';

/** `folder`, then each of its parents up to the root. */
export function ancestors(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestors(parent)];
}

export function contains(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Where an absolute path really leads, through every symlink, even if its end does not exist yet. */
export function realLocation(path: string): string {
  // Asked first because it does not throw, which for the many paths that are absent is most of the cost.
  const isThere = ifExists(() => lstatSync(onDisk(path), { throwIfNoEntry: false }));
  const real = isThere && ifExists(() => decodePath(realpathSync.native(onDisk(path), 'buffer')));
  if (real) return real;
  // A drive that is not there.
  if (dirname(path) === path) return path;
  const parent = realLocation(dirname(path));
  const danglingTarget = isThere && ifExists(() => readlinkSync(onDisk(path)));
  return danglingTarget ? realLocation(resolve(parent, danglingTarget)) : join(parent, basename(path));
}

/** Gives nothing for a path that this user cannot reach. */
export const tryRealLocation = (path: string): string[] => attempt(() => [realLocation(path)]) ?? [];

/** A path as people and models are shown it: relative if it is in the workspace, and with forward slashes. */
export function displayPath(root: string, path: string): string {
  return slashed(contains(root, path) ? relative(root, path) || '.' : path);
}

/** The paths that no other of them contains. */
export function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  const isInside = (path: string, parent = dirname(path)): boolean =>
    parent !== path && (all.has(parent) || isInside(parent));
  return [...all].filter((path) => !isInside(path));
}

export function statOrNothing(path: string): Stats | undefined {
  try {
    return ifExists(() => lstatSync(onDisk(path), { throwIfNoEntry: false }));
  } catch (error) {
    if (systemCode(error) === 'EACCES' || systemCode(error) === 'ELOOP') return undefined;
    throw error;
  }
}

/** Whether a folder is reached without passing through a symlink. */
export const isDirect = (folder: string): boolean => tryRealLocation(folder)[0] === folder;

/** What lies behind a folder that has become a symlink is not the file that was at this path. */
export const statDirectly = (path: string): Stats | undefined =>
  isDirect(dirname(path)) ? underThisName(path, statOrNothing(path)) : undefined;

/** After `mv a.txt A.txt`, a disk that folds case still finds a.txt. Undo would then delete the only copy as new. */
export function underThisName(path: string, stats: Stats | undefined, platform = PLATFORM): Stats | undefined {
  if (!stats || !foldsCase(platform)) return stats;
  const isSo = () =>
    stats.isSymbolicLink() ? readdirSync(dirname(path)).includes(basename(path)) : realpathSync.native(path) === path;
  return attempt(isSo) === false ? undefined : stats;
}

/** Tells a file from another that later takes its name, or its inode number. */
export const identityOf = ({ ino, birthtimeMs }: Stats): string => `${ino}:${birthtimeMs}`;
