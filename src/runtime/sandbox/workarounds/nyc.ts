import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import type { Adjustment, SandboxSetup } from './workarounds.ts';

const OLD_NYC = /"nyc"\s*:\s*"[~^=]?(\d|1[0-4])\./;
const SCRIPT_SHELL = '#!/bin/sh\ncase " $2" in *" nyc "*) export HOME="$TMPDIR";; esac\nexec /bin/sh "$@"\n';

/**
 * Before version 15, nyc starts by making a folder in the home (spawn-wrap's shim), and in most versions nothing else
 * can move it. So the package scripts that call such an nyc get the temporary folder as their home.
 */
export function installNycShell({ boundary: { root, top }, folder }: SandboxSetup): Adjustment {
  if (![root, top].some((each) => OLD_NYC.test(readSmallFile(join(each, 'package.json')) ?? ''))) return {};
  const shell = join(folder, 'script-shell');
  writeFileSync(shell, SCRIPT_SHELL, { mode: 0o755 });
  return { env: { npm_config_script_shell: shell } };
}
