import { basename, dirname, join } from 'node:path';
import { realLocation } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { PLATFORM } from '../../base/platform.ts';
import { findProgram } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import type { Boundary } from './boundary.ts';
import { type PlacedCaches, placeCaches } from './cache-mounts.ts';
import { Installations } from './installations.ts';
import { readStartupFiles, type UserShell } from './startup-files.ts';
import { filesNamedIn, readToolSettings, type SettingsFile } from './tool-settings.ts';

/** What commands need of the user's home, and of the user's shell. */
export interface Toolchain extends PlacedCaches {
  shell: UserShell;
  /** Real paths that can be read as they are. */
  paths: string[];
  symlinks: Map<string, string>;
  /** Settings files, without their credentials. */
  settings: SettingsFile[];
  /** The real paths of those that had none. */
  plainSettings: string[];
}

export async function findToolchain(
  boundary: Boundary,
  { env, home, settings: { sandbox } }: Config,
  isSandboxed: boolean,
): Promise<Toolchain> {
  const { writable } = boundary;
  if (PLATFORM === 'win32')
    return {
      shell: { env, functions: new Map() },
      paths: [],
      symlinks: new Map(),
      settings: [],
      plainSettings: [],
      caches: [],
      variables: {},
    };
  const bubblewrap = isSandboxed && PLATFORM === 'linux' ? findProgram('bwrap', env, writable) : undefined;
  const shell = await readStartupFiles({ env, home: home.user, writable, bubblewrap });
  const isConcealed = (path: string) => boundary.isConcealed(path);
  const installations = new Installations({ env: shell.env, home: boundary.home, writable, isConcealed });
  for (const folder of [...(sandbox?.readable ?? []), ...(sandbox?.writable ?? [])])
    installations.locate(expandPath(folder, boundary.root, home));
  const files = readToolSettings(shell.env, home, (path) => !boundary.crossing(path, 'write'));
  for (const file of files) for (const path of filesNamedIn(file, home)) installations.add(path);
  // A file is shown where its tool looks, so the folder that a symlinked one lives in stays hidden.
  const place = (path: string) => join(installations.locate(dirname(path)), basename(path));
  const configured = (key: RegExp) => {
    const value = files.map(({ text }) => key.exec(text)?.[1]?.trim()).find((each) => /^[~/]/.test(each ?? ''));
    return value && expandPath(value, home.user, home);
  };
  const caches = placeCaches(boundary, shell.env, configured, (path) => installations.locate(path));
  for (const { path, isShared } of caches.caches)
    if (!isShared) for (const name of ['bin', 'env']) installations.add(join(path, name));

  const settings: SettingsFile[] = [];
  const plainSettings: string[] = [];
  for (const { path, text } of files) {
    const { withoutCredentials } = await import('../secrets/mask.ts');
    const real = realLocation(path);
    if (boundary.isDenied(path) || boundary.isDenied(real)) continue;
    const shown = withoutCredentials(path, text);
    settings.push({ path: place(path), text: shown });
    if (shown === text) plainSettings.push(real);
  }
  const paths = [...installations.paths].filter((path) => !boundary.isHidden(path));
  return { shell, paths, symlinks: installations.symlinks, settings, plainSettings, ...caches };
}
