import { type Dirent, readdirSync, readFileSync, statSync, unlinkSync } from 'node:fs';
import { attempt, ifExists, systemCode } from '../errors.ts';

/** Files that may not be there. */

const MAX_SMALL_BYTES = 1024 * 1024;
const OUT_OF_REACH = ['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP', 'ENAMETOOLONG'];

/** For a file that only informs, such as .gitignore. One that is absent, out of reach or over 1 MiB says nothing. */
export function readSmallFile(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_SMALL_BYTES ? readFileSync(path, 'utf8') : undefined;
  } catch (error) {
    if (OUT_OF_REACH.includes(systemCode(error) ?? '')) return undefined;
    throw error;
  }
}

/** `rmSync` would load a module of Node's, and look at the file twice first. */
export const removeFile = (path: string): void => ifExists(() => unlinkSync(path));

/** A folder that does not exist is empty. */
export const namesIn = (folder: string): string[] => ifExists(() => readdirSync(folder)) ?? [];

/** Gives `undefined` if the folder cannot be listed, for whatever reason. */
export const tryListing = (folder: string): Dirent[] | undefined =>
  attempt(() => readdirSync(folder, { withFileTypes: true }));

/** Follows symlinks. What is out of reach is no folder. */
export const isFolder = (path: string): boolean => attempt(() => statSync(path))?.isDirectory() ?? false;
