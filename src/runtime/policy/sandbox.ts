import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { A3sError, ifExists } from '../errors.ts';
import type { Environment } from '../home.ts';
import { contains } from '../workspace/paths.ts';
import type { Boundary } from './boundary.ts';

export interface SandboxOptions {
  canWrite: boolean;
  network: boolean;
  /** Appears as /tmp. */
  temporary: string;
  /** The pipes of this sandbox's commands. Its siblings, those of other shells, are hidden. */
  pipes: string;
}

const WAY_OUT = 'To run commands without a sandbox, at your own risk, start a3s with --sandbox off.';

export function sandboxFailure(complaint: string): A3sError {
  const cause = /permi|namespace|uid map|RTM_NEWADDR/i.test(complaint)
    ? 'It needs user namespaces: on Ubuntu 24.04 give bwrap an AppArmor profile, and in a container allow them. '
    : '';
  return new A3sError('SANDBOX_UNAVAILABLE', `The sandbox cannot start: ${complaint}`, cause + WAY_OUT);
}

/** Finds a program on PATH, passing over folders that the agent can write to. */
export function findProgram(name: string, env: Environment, boundary: Boundary): string | undefined {
  const isRunnable = (path: string) => {
    try {
      accessSync(path, constants.X_OK);
      const real = realpathSync.native(path);
      return boundary.root === '/' || !boundary.writable.some((folder) => contains(folder, real));
    } catch {
      return false;
    }
  };
  const folders = (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).find(isRunnable);
}

/** The bubblewrap command that goes before the shell. Later mounts cover earlier ones. */
export function sandboxCommand(boundary: Boundary, env: Environment, options: SandboxOptions): string[] {
  if (process.platform !== 'linux') {
    throw new A3sError('SANDBOX_UNAVAILABLE', 'a3s has a sandbox only on Linux.', WAY_OUT);
  }
  const bwrap = findProgram('bwrap', env, boundary);
  if (!bwrap) {
    const install = 'Install it, for example with `sudo apt install bubblewrap`.';
    throw new A3sError('SANDBOX_UNAVAILABLE', 'The sandbox needs bubblewrap (bwrap).', `${install} ${WAY_OUT}`);
  }
  const { root, writable, guarded, hidden, outputFolder, cacheFolder } = boundary;

  const mount = (how: string) => (path: string) => [how, path, path];
  const readOnly = mount('--ro-bind-try');
  const cover = (path: string) => {
    const stats = ifExists(() => statSync(path));
    return !stats ? [] : stats.isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  };
  const outermost = (paths: string[]) =>
    paths.filter((path) => !paths.some((each) => each !== path && contains(each, path)));
  const resolver = ifExists(() => realpathSync.native('/etc/resolv.conf')) ?? '';
  return [
    [bwrap, '--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    options.network ? ['--share-net'] : [],
    ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
    // The host's sockets live in these folders.
    outermost([...new Set(['/run', '/var/tmp', tmpdir()])]).flatMap(cover),
    ['/run/current-system', ...(options.network && contains('/run', resolver) ? [resolver] : [])].flatMap(readOnly),
    ['--bind', options.temporary, '/tmp'],
    writable.flatMap(options.canWrite ? mount('--bind-try') : readOnly),
    guarded.filter((path) => !contains(path, root) && writable.some((each) => contains(each, path))).flatMap(readOnly),
    outermost([...hidden, dirname(options.pipes)]).flatMap(cover),
    [outputFolder, options.pipes].flatMap(readOnly),
    mount('--bind')(cacheFolder),
    ['--setenv', 'TMPDIR', '/tmp', '--setenv', 'XDG_CACHE_HOME', cacheFolder],
    ['--setenv', 'npm_config_cache', join(cacheFolder, 'npm'), '--chdir', root, '--'],
  ].flat();
}
