// npm runs this after `npm install` in a clone, before packing, and when it installs from a git URL.
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root, setUp } from './setup.mjs';

/**
 * For `npm install -g <git url>`, npm prepares a temporary clone with a second npm, which wrongly
 * inherits -g (npm/cli#3692). That one replaces the package's folder, dependencies and all, by a
 * link to the clone, which is then deleted. This puts the folder back before npm unpacks into it.
 */
function repairGlobalGitInstall() {
  const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isSecondNpm } = process.env;
  if (!prefix || isSecondNpm || !root.includes('git-clone')) return;
  const folder = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules/a3s-code');
  if (!existsSync(folder) || realpathSync(folder) !== realpathSync(root)) return;

  unlinkSync(folder);
  mkdirSync(folder);
  for (const [path, { dev }] of Object.entries(JSON.parse(readFileSync(join(root, 'package-lock.json'))).packages)) {
    if (path && !dev && existsSync(join(root, path))) cpSync(join(root, path), join(folder, path), { recursive: true });
  }
}

setUp();
repairGlobalGitInstall();
