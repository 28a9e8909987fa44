import type { Config } from '../config/load.ts';
import type { A3sError } from '../errors.ts';
import { Boundary } from '../policy/boundary.ts';
import { Secrets } from '../policy/secrets.ts';
import { Surveyor } from '../sandbox/layout.ts';
import { Shell } from './shell.ts';

export async function probeSandbox(config: Config, workspace: string): Promise<A3sError | undefined> {
  const secrets = new Secrets(config);
  const boundary = new Boundary(workspace, 'probe', config, secrets.files);
  const shell = new Shell({ config, boundary, secrets, surveyor: new Surveyor(boundary), onPort() {} });
  return shell.sandboxProblem('read').finally(() => shell.close());
}
