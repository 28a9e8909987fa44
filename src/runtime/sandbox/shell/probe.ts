import type { A3sError } from '../../base/errors.ts';
import type { Config } from '../../config/load.ts';
import { Secrets } from '../../config/secrets.ts';
import { Boundary } from '../../permissions/boundary/boundary.ts';
import { MountPlanner } from '../mounts/mount-plan.ts';
import { Shell } from './shell.ts';

/** A shell with a session's sandbox, and no session. */
export function openProbeShell(config: Config, workspace: string): Shell {
  const secrets = new Secrets(config);
  const boundary = new Boundary(workspace, 'probe', config, secrets.files);
  return new Shell({ config, boundary, secrets, mountPlanner: new MountPlanner(boundary), onPort() {} });
}

export async function probeSandbox(config: Config, workspace: string): Promise<A3sError | undefined> {
  const shell = openProbeShell(config, workspace);
  return shell.sandboxProblem('read').finally(() => shell.close());
}
