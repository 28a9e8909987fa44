import { openAddress } from '../base/process/open-url.ts';
import { trustedPath } from '../base/process/programs.ts';
import type { Config } from './load.ts';
import { Secrets } from './secrets.ts';

/** Opens an address with no key in the browser's environment, and no program of the workspace's on its PATH. */
export function showInBrowser(address: string, config: Config, root: string): void {
  const env = new Secrets(config).childEnvironment(false);
  openAddress(address, { ...env, PATH: trustedPath(env, [root]) });
}
