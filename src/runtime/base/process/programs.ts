import { accessSync, constants, realpathSync } from 'node:fs';
import { delimiter, posix, win32 } from 'node:path';
import { contains } from '../fs/paths.ts';
import type { Environment } from '../home.ts';
import { PLATFORM, type Platform } from '../platform.ts';

/** Whether a program, or a folder of them, is there and outside `untrusted`: the folders that the agent can write to. */
function isTrusted(path: string, untrusted: string[]): boolean {
  try {
    accessSync(path, constants.X_OK);
    const real = realpathSync.native(path);
    return !untrusted.some((folder) => folder !== '/' && contains(folder, real));
  } catch {
    return false;
  }
}

const pathsOf = (platform: Platform) => (platform === 'win32' ? win32 : posix);

function foldersOn(env: Environment, platform = PLATFORM): string[] {
  const paths = pathsOf(platform);
  const folders = (env.PATH ?? env.Path ?? '/usr/bin:/bin').split(paths.delimiter);
  return folders.map((folder) => folder.replace(/^"(.*)"$/, '$1')).filter(paths.isAbsolute);
}

/** Where a program may be, the best first. On Windows a file without an ending, such as `npx`, is a script for bash. */
export function placesOf(name: string, env: Environment, platform = PLATFORM): string[] {
  const { isAbsolute, join } = pathsOf(platform);
  const endings = platform !== 'win32' || /\.(exe|com|cmd|bat)$/i.test(name) ? [''] : ['.exe', '.com', '.cmd', '.bat'];
  const stems = isAbsolute(name) ? [name] : foldersOn(env, platform).map((folder) => join(folder, name));
  return stems.flatMap((stem) => endings.map((ending) => stem + ending));
}

export const findProgram = (name: string, env: Environment, untrusted: string[]): string | undefined =>
  placesOf(name, env).find((path) => isTrusted(path, untrusted));

export const trustedPath = (env: Environment, untrusted: string[]): string =>
  foldersOn(env)
    .filter((folder) => isTrusted(folder, untrusted))
    .join(delimiter);

export const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** Fills in `$PATH`. */
export const expandSearchPath = (path: string, env: Environment): string =>
  path.replace(/\$PATH\b|\$\{PATH\}/g, () => env.PATH ?? '');
