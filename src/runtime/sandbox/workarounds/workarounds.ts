import type { Platform } from '../../base/platform.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import type { MountPlan } from '../mounts/mount-plan.ts';
import type { Mount } from '../mounts/mounts.ts';
import { installGitShim } from './git-shim.ts';
import { mountHuskyCopy } from './husky.ts';
import { preferIpv4InJava } from './java.ts';
import { installGitWrapper } from './masked-git.ts';
import { installNycShell } from './nyc.ts';

export interface SandboxSetup {
  boundary: Boundary;
  plan: MountPlan;
  env: Record<string, string>;
  /** For scripts. The sandbox can read it. */
  folder: string;
  canWrite: boolean;
  platform: Platform;
}

export type Adjustment = { env?: Record<string, string>; mounts?: Mount[] };

/** For tools that would fail in the sandbox. Of two wrappers on PATH, the later runs first. */
const WORKAROUNDS = [installGitShim, installNycShell, installGitWrapper, mountHuskyCopy, preferIpv4InJava];

/** Adds to `setup.env`, and gives the plan's mounts with those that the workarounds need. */
export function applyWorkarounds(setup: SandboxSetup): Mount[] {
  const all = [...setup.plan.mounts];
  for (const install of WORKAROUNDS) {
    const { env, mounts = [] } = install(setup);
    Object.assign(setup.env, env);
    all.push(...mounts);
  }
  return all;
}
