import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { ifExists } from './errors.ts';
import { fromBashPath, slashed } from './platform.ts';

export type Environment = Record<string, string | undefined>;

/** Whether a variable such as A3S_OFFLINE is switched on. */
export const isOn = (value = ''): boolean => !/^(|0|false|no|off)$/i.test(value.trim());

/** Where a3s keeps what belongs to the user rather than to a workspace. */
export interface Home {
  user: string;
  a3s: string;
  state: string;
  cache: string;
  /** What `a3s install` installs. */
  data: string;
  /** Where those agents keep the user's files, which a3s only reads. */
  claude: string;
  codex: string;
}

export function locateHome(env: Environment): Home {
  const user = env.HOME || homedir();
  const a3s = join(user, '.a3s');
  return {
    user,
    a3s,
    state: resolve(env.A3S_STATE_HOME || join(a3s, 'state')),
    data: resolve(env.A3S_DATA_HOME || join(a3s, 'data')),
    claude: resolve(env.CLAUDE_CONFIG_DIR || join(user, '.claude')),
    codex: resolve(env.CODEX_HOME || join(user, '.codex')),
    cache: resolve(env.A3S_CACHE_HOME || join(env.XDG_CACHE_HOME || join(user, '.cache'), 'a3s')),
  };
}

/** Resolves a path as a shell would: `~` is the user's folder, the rest is relative to `base`. */
export function expandPath(path: string, base: string, home: Home): string {
  return resolve(base, /^~(\/|$)/.test(slashed(path)) ? home.user + path.slice(1) : fromBashPath(path));
}

/** Not in a3s's own folder, all of which is hidden from commands. */
export const worktreesFolder = ({ user }: Home): string =>
  join(ifExists(() => realpathSync.native(user)) ?? user, '.a3s-worktrees');
