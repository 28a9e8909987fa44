import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import spawn from 'cross-spawn';
import { PLATFORM } from '../platform.ts';
import { ownGroup } from './kill-tree.ts';
import { findProgram } from './programs.ts';

/** Leaves a watcher in the program's process group. Descriptor 3 closes however a3s ends, and the group ends with it. */
const WATCHED = `(trap '' TERM; read _ <&3; kill -TERM 0; /bin/sleep 1; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-`;

/** Windows itself ends a3s's children with it. It would look for a bare name in the workspace first, so it gets a path. */
export function commandWithParent(
  [name = '', ...args]: string[],
  find: (name: string) => string | undefined,
  platform = PLATFORM,
): [string, string[]] {
  if (platform !== 'win32') return ['/bin/sh', ['-c', WATCHED, 'sh', name, ...args]];
  const program = /[\\/]/.test(name) ? name : find(name);
  if (!program) throw new Error(`${name} is not on PATH.`);
  return [program, args];
}

/** Starts a program outside the sandbox, so that it cannot outlive a3s. cross-spawn runs a `.cmd`, such as npx. */
export const spawnWithParent = (
  argv: string[],
  cwd: string,
  env: Record<string, string>,
): ChildProcessWithoutNullStreams =>
  spawn(...commandWithParent(argv, (name) => findProgram(name, env, [])), {
    cwd,
    env,
    ...ownGroup(),
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
