import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';

/** Beside the command. It holds a folder per version. */
export const VERSIONS_FOLDER = '.a3s-install';

/** Who keeps a copy of a3s current, when a3s itself does not. */
export interface InstallMethod {
  kind: 'homebrew' | 'archive' | 'git' | 'npm' | 'source';
  advice: string;
}

/** The folder of the a3s that is running. */
export const ownFolder = (): string => dirname(createRequire(import.meta.url).resolve('#package'));

/** Where an installer put the command, if `folder` is one of its versions. */
export const installDirOf = (folder: string): string | undefined =>
  basename(dirname(folder)) === VERSIONS_FOLDER ? dirname(dirname(folder)) : undefined;

/** The command and the versions, if an installer put this a3s here. Its Node is `<version>/node/bin/node`. */
export function installedFiles(): string[] {
  const installDir = installDirOf(dirname(dirname(dirname(process.execPath))));
  return installDir ? [installDir, join(installDir, VERSIONS_FOLDER)] : [];
}

export function detectInstallMethod(folder: string): InstallMethod {
  const has = (...path: string[]) => existsSync(join(folder, ...path));
  const method = (kind: InstallMethod['kind'], origin: string, step: string) => ({
    kind,
    advice: `This a3s ${origin}. ${step}`,
  });
  const run = (command: string, place?: string) => `To update it, run${place ? ` in ${place}` : ''}:\n  ${command}`;

  if (/\/Cellar\/a3s\//.test(folder)) return method('homebrew', 'was installed by Homebrew', run('brew upgrade a3s'));
  if (has('node', 'bin'))
    return method(
      'archive',
      'was unpacked by hand',
      'Install it with install.sh or install.ps1, and it can update itself.',
    );
  if (has('.git')) return method('git', 'runs from a git clone', run('git pull && npm run build', folder));
  const [project = folder, ...inside] = folder.split(/[\\/]node_modules[\\/]/);
  if (inside.length === 0)
    return method(
      'source',
      'runs from a copy of its source',
      `Replace ${folder} by a newer copy, and run \`npm run build\` there.`,
    );
  if (existsSync(join(project, 'package.json')))
    return method('npm', 'was installed by npm', run('npm update a3s-code', project));
  // The package is in no registry, where `npm update -g` would look, and npm keeps no note of a global package's source.
  return method('npm', 'was installed by npm', run('npm install -g <the git URL or tarball that you installed from>'));
}
