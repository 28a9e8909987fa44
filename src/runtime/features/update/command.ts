// The `a3s` on the user's PATH. It names one version's folder, and is the only record of which is current.
import { lstatSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { writeAtomically } from '../../base/fs/bytes.ts';
import { pointLink } from '../../base/install/staging.ts';
import { VERSIONS_FOLDER } from './installation.ts';

const IS_WINDOWS = process.platform === 'win32';
/** The longest shebang line that every kernel reads. */
const MAX_SHEBANG_BYTES = 127;

/** The program and first argument that start the version in `folder`. */
export const launchOf = (folder: string): [node: string, script: string] => [
  join(folder, 'node', 'bin', IS_WINDOWS ? 'node.exe' : 'node'),
  join(folder, 'bin', 'a3s.js'),
];

export const commandIn = (installDir: string): string => join(installDir, IS_WINDOWS ? 'a3s.cmd' : 'a3s');

/** The folder that the command starts. It is `foreign` if something other than an installer put it there. */
export function readCommand(installDir: string): { folder?: string; isForeign?: boolean } {
  const command = commandIn(installDir);
  const stats = lstatSync(command, { throwIfNoEntry: false });
  if (!stats) return {};
  const text = stats.isSymbolicLink()
    ? readlinkSync(command)
    : IS_WINDOWS && stats.isFile()
      ? readFileSync(command, 'latin1')
      : '';
  const parts = text.split(/%~dp0|[\\/]/);
  const name = parts.includes(VERSIONS_FOLDER) && parts[parts.lastIndexOf(VERSIONS_FOLDER) + 1];
  return name ? { folder: join(installDir, VERSIONS_FOLDER, name) } : { isForeign: true };
}

/** Makes the command start `folder`, with one atomic rename. */
export function pointCommand(folder: string): void {
  const installDir = dirname(dirname(folder));
  if (IS_WINDOWS) writeAtomically(commandIn(installDir), batchFile(folder));
  else pointLink(commandIn(installDir), relative(installDir, fastestStart(folder)), folder);
}

/** The archive's own bin/a3s is a shell script that finds Node. A `#!` line that names Node spares the shell. */
function fastestStart(folder: string): string {
  const [node, script] = launchOf(folder);
  if (/\s/.test(node) || Buffer.byteLength(`#!${node}`) > MAX_SHEBANG_BYTES) return join(folder, 'bin', 'a3s');
  const direct = join(folder, 'bin', 'a3s-direct');
  writeFileSync(
    direct,
    readFileSync(script, 'utf8').replace(/^#!.*/, () => `#!${node}`),
    { mode: 0o755 },
  );
  return direct;
}

/** cmd.exe reads on in a batch file that has been replaced meanwhile. The jump to nowhere ends the file first, as npm's do. */
function batchFile(folder: string): string {
  const words = launchOf(join(VERSIONS_FOLDER, basename(folder))).map((path) => `"%~dp0${path}"`);
  return `@goto #_undefined_# 2>NUL || title %COMSPEC% & ${words.join(' ')} %*\r\n`;
}
