import { accessSync, constants, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { A3sError } from '../errors.ts';
import type { Environment } from '../home.ts';
import { contains } from '../workspace/paths.ts';

export function noSandbox(message: string, remedy = ''): A3sError {
  const wayOut = 'To run commands without a sandbox, at your own risk, start a3s with --sandbox off.';
  return new A3sError('SANDBOX_UNAVAILABLE', message, `${remedy} ${wayOut}`.trim());
}

/** Finds a program on PATH, passing over any in `untrusted`: the folders that the agent can write to. */
export function findProgram(name: string, env: Environment, untrusted: string[]): string | undefined {
  const isRunnable = (path: string) => {
    try {
      accessSync(path, constants.X_OK);
      const real = realpathSync.native(path);
      return !untrusted.some((folder) => folder !== '/' && contains(folder, real));
    } catch {
      return false;
    }
  };
  const folders = (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter(isAbsolute);
  return (isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))).find(isRunnable);
}

export const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
