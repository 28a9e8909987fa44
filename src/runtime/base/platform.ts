import type { Environment } from './home.ts';

/** How systems differ in their names and paths. Each function takes the platform, so that any of them can be tested on one. */

export type Platform = NodeJS.Platform;
export const PLATFORM: Platform = process.platform;

/** Whether its disks, as they come, take `A.txt` for `a.txt`. */
export const foldsCase = (platform = PLATFORM): boolean => platform === 'darwin' || platform === 'win32';

/** A path as rules, git and bash write it. Windows takes this form too. */
export const slashed = (path: string, platform = PLATFORM): string =>
  platform === 'win32' ? path.replaceAll('\\', '/') : path;

/** One spelling for all that may name the same file, even one that does not exist yet. */
export function folded(path: string, platform = PLATFORM): string {
  if (!foldsCase(platform)) return path;
  // Windows ignores a stream's name, and dots and spaces at the end of a name.
  const plain =
    platform === 'win32'
      ? path.replace(/(?<=[^\\/]{2}):[^\\/]*/g, '').replace(/(?<=[^\\/. ])[. ]+(?=[\\/]|$)/g, '')
      : path;
  return plain.normalize().toUpperCase().toLowerCase();
}

/** The ways in which a rule may write a real path. On macOS, /etc, /tmp and /var are symlinks into /private. */
export function spellings(path: string, platform = PLATFORM): string[] {
  const isLinked = platform === 'darwin' && /^\/private\/(etc|tmp|var)(\/|$)/.test(path);
  return isLinked ? [path, path.slice('/private'.length)] : [slashed(path, platform)];
}

/** Git Bash prints `C:\x` as `/c/x`, and a model hands that on. */
export const fromBashPath = (path: string, platform = PLATFORM): string =>
  platform === 'win32' ? path.replace(/^\/([a-z])(\/|$)/i, (_, drive) => `${drive.toUpperCase()}:/`) : path;

/** Merely looking at `\\host\share` signs the user in to that host, so only the workspace's own share may be looked at. */
export function isForeignShare(path: string, root: string, platform = PLATFORM): boolean {
  const shareOf = (each: string) => /^\/\/[^/]+\/?[^/]*/.exec(slashed(each, platform))?.[0].toLowerCase();
  return platform === 'win32' && shareOf(path) !== undefined && shareOf(path) !== shareOf(root);
}

/** Windows finds `Path` as `PATH`, which a copy of its environment would not. */
export function variablesOf(env: Environment, platform = PLATFORM): [string, string | undefined][] {
  const entries = Object.entries(env);
  return platform === 'win32' ? entries.map(([name, value]) => [name.toUpperCase(), value]) : entries;
}
