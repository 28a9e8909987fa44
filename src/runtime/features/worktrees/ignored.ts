import { existsSync, promises, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { tryListing } from '../../base/fs/files.ts';
import { contains, statOrNothing } from '../../base/fs/paths.ts';
import { escapeRegExp } from '../../base/strings.ts';
import { copyTree } from './copy-tree.ts';

/** Which of the files that git ignores a worktree needs, and how they get there. */

const DEPENDENCY_NAMES = /^(node_modules|\.?venv|vendor|deps|Pods|bower_components|\.yarn|\.bundle|\.pnp\..+)$/;
/** They hold the original's paths, or are made again for nothing. */
const CACHE_NAMES = /^(__pycache__|\.(\w+_cache|tox|nox|gradle|cache|next|turbo)|.+\.(log|pyc))$/;
const CACHE_MARKERS = ['CACHEDIR.TAG', 'CMakeCache.txt', 'meson-info', '.git'];
const MAX_BYTES = 50 * 1024 * 1024;
const MAX_FILES = 5000;
/** Launchers and editable installs name their own place in full. */
const HOLDS_PATHS = /[\\/](\.?bin|Scripts)[\\/][^\\/]+$|(\.pth|\.egg-link|__editable__\w+\.py|pyvenv\.cfg)$/;

export const isDependency = (path: string): boolean =>
  DEPENDENCY_NAMES.test(basename(path)) || existsSync(join(path, 'pyvenv.cfg'));

export const isCache = (path: string): boolean =>
  CACHE_NAMES.test(basename(path)) || CACHE_MARKERS.some((name) => existsSync(join(path, name)));

export function isSmall(top: string): boolean {
  const paths = [top];
  let bytes = 0;
  for (const path of paths) {
    const stats = statOrNothing(path);
    bytes += stats?.size ?? 0;
    if (stats?.isDirectory()) for (const { name } of tryListing(path) ?? []) paths.push(join(path, name));
    if (bytes > MAX_BYTES || paths.length > MAX_FILES) return false;
  }
  return true;
}

interface Copy {
  /** From the tops of the two work trees. */
  path: string;
  origin: string;
  top: string;
  /** Where it is put together, so that it appears whole. */
  staging: string;
}

/** Copies, by reflink where the disk can, and points whatever named the original at the worktree. */
export async function copyIgnored({ path, origin, top, staging }: Copy): Promise<void> {
  const [source, target] = [join(origin, path), join(top, path)];
  const stats = statOrNothing(source);
  const isThere = statOrNothing(target) && tryListing(target)?.length !== 0;
  if (!stats || isThere || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) return;
  await promises.rm(staging, { recursive: true, force: true });
  // A linked node_modules would be shared, or out of the sandbox's sight.
  const isFollowed = stats.isSymbolicLink() && isDependency(source) && existsSync(source);
  await copyTree(isFollowed ? await promises.realpath(source) : source, staging);

  const relocate = async (
    copy: string,
    kind: { isSymbolicLink(): boolean; isDirectory(): boolean; isFile(): boolean },
  ) => {
    if (kind.isDirectory()) {
      const entries = await promises.readdir(copy, { withFileTypes: true }).catch(() => []);
      const notable = entries.filter((entry) => !entry.isFile() || HOLDS_PATHS.test(`${copy}/${entry.name}`));
      await Promise.all(notable.map((entry) => relocate(`${copy}/${entry.name}`, entry)));
    } else if (kind.isSymbolicLink()) {
      const text = readlinkSync(copy);
      const linked = resolve(dirname(source + copy.slice(staging.length)), text);
      if (isAbsolute(text) !== contains(origin, linked)) return;
      rmSync(copy);
      symlinkSync(contains(origin, linked) ? top + linked.slice(origin.length) : linked, copy);
    } else if (kind.isFile() && HOLDS_PATHS.test(copy) && (statOrNothing(copy)?.size ?? 0) < 1e6) {
      const text = readFileSync(copy, 'utf8');
      const moved = text.replaceAll(new RegExp(`${escapeRegExp(origin)}(?![\\w.-])`, 'g'), () => top);
      if (moved !== text && !/[\0\ufffd]/.test(text)) writeFileSync(copy, moved);
    }
  };
  await relocate(staging, await promises.lstat(staging));
  await promises.mkdir(dirname(target), { recursive: true });
  await promises.rename(staging, target);
}
