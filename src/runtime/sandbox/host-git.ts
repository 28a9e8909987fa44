import { mkdirSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { contains, outermost, statOrNothing } from '../base/fs/paths.ts';
import { worktreesFolder } from '../base/home.ts';
import { PLATFORM } from '../base/platform.ts';
import { findProgram, trustedPath } from '../base/process/programs.ts';
import type { Config } from '../config/load.ts';
import { Secrets } from '../config/secrets.ts';
import { Boundary } from '../permissions/boundary/boundary.ts';
import { PrivateTmp } from '../permissions/boundary/private-tmp.ts';
import type { FilterSandbox } from '../workspace/git/filters.ts';
import { Git } from '../workspace/git/git.ts';
import { bubblewrapArguments } from './mounts/bubblewrap.ts';
import { MountPlanner } from './mounts/mount-plan.ts';
import { planMounts } from './mounts/mounts.ts';
import { seatbeltArguments } from './mounts/seatbelt.ts';
import { sandboxProgram } from './program.ts';

export interface GitLimits {
  /** Filters run with all the user's rights. */
  sandboxOff: boolean;
  /** The session's, if there is one. It also knows which files hold secrets. */
  shell?: { limits: { boundary: Boundary; mountPlanner: MountPlanner } };
}

/**
 * The git with which a3s itself reads and writes the repository at `top`, if there is one on PATH. A clean or smudge
 * filter may be a script that the agent has edited, so filters run in a read-only sandbox with no network.
 */
export function hostGit(top: string, config: Config, { sandboxOff, shell }: GitLimits): Git | undefined {
  const secrets = new Secrets(config);
  const boundary = shell?.limits.boundary ?? new Boundary(top, 'git', config, secrets.files);
  const planner = shell?.limits.mountPlanner ?? new MountPlanner(boundary);
  const untrusted = [top, worktreesFolder(config.home), ...boundary.writable];
  const program = findProgram('git', config.env, untrusted);
  const env = secrets.childEnvironment(true);
  if (!program || sandboxOff) return program ? new Git(program, env) : undefined;

  const sandbox: FilterSandbox = async (cwd) => {
    const sandboxer = sandboxProgram(config.env, untrusted);
    if (!sandboxer)
      return { command: ['/bin/sh', '-c', 'echo There is no sandbox to run it in. >&2; exit 1'], close() {} };
    const plan = await planner.plan();
    const withheld = [...plan.locked, ...plan.maskedCopies.map(({ path }) => path)];
    // `cwd` may be a worktree, which has copies of what is withheld.
    const copies = [...withheld, ...boundary.hidden]
      .map((path) => join(cwd, relative(top, path)))
      .filter((path) => contains(cwd, path));
    const { session, folder: temporary } = new PrivateTmp();
    const channels = join(session, 'channels');
    mkdirSync(channels);
    const args = (PLATFORM === 'linux' ? bubblewrapArguments : seatbeltArguments)(
      {
        ...plan,
        root: cwd,
        mounts: planMounts([...plan.mounts, { kind: 'read', path: cwd }]),
        maskedCopies: [],
        locked: outermost([...withheld, ...copies].filter((path) => statOrNothing(path))),
      },
      { canWrite: false, network: false, session, temporary, channels },
    );
    return {
      command: [sandboxer, ...args, '/usr/bin/env', `PATH=${env.PATH}`],
      close: () => rmSync(session, { recursive: true, force: true }),
    };
  };
  return new Git(program, { ...env, PATH: trustedPath(env, untrusted) }, sandbox);
}
