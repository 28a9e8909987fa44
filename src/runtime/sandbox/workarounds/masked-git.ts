import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { FILTER_SETTINGS, GIT_WRAPPER } from '../../permissions/secrets/git.ts';
import type { Adjustment, SandboxSetup } from './workarounds.ts';

/** Puts a wrapper in front of git, so that a masked copy is never staged. */
export function installGitWrapper({ plan, platform, env, folder }: SandboxSetup): Adjustment {
  if (plan.maskedCopies.length === 0 || platform !== 'linux') return {};
  const bin = join(folder, 'masks');
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, 'git'), GIT_WRAPPER, { mode: 0o700 });
  const PATH = [bin, env.PATH].filter(Boolean).join(delimiter);
  const GIT_CONFIG_PARAMETERS = [env.GIT_CONFIG_PARAMETERS, FILTER_SETTINGS].filter(Boolean).join(' ');
  return { env: { PATH, GIT_CONFIG_PARAMETERS } };
}
