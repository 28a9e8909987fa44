import { execFile } from 'node:child_process';
import { accessSync, constants, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { Environment } from '../../runtime/base/home.ts';
import { swallow } from '../../runtime/base/logger.ts';
import { PLATFORM } from '../../runtime/base/platform.ts';
import { placesOf } from '../../runtime/base/process/programs.ts';
import type { Diagnostic, Host } from '../domain.ts';
import { installedProvider } from '../install/provider.ts';
import { browserError } from './errors.ts';

export const MANAGED_PROGRAM = 'browser/chrome-headless-shell';

const PROGRAMS = ['chromium', 'google-chrome', 'google-chrome-stable', 'chromium-browser', 'microsoft-edge'];
const VERSION = /\d+(\.\d+){3}/;
const MAC_APPS = ['Google Chrome', 'Chromium', 'Microsoft Edge'];
const WINDOWS_APPS = ['Google\\Chrome\\Application\\chrome.exe', 'Microsoft\\Edge\\Application\\msedge.exe'];
const ADVICE = 'Install Chrome or Chromium, name one in A3S_BROWSER_EXECUTABLE, or run `a3s install use/browser`.';

export function browserPlaces(env: Environment, platform = PLATFORM): string[] {
  const inFolders = (folders: (string | undefined)[], place: (folder: string) => string) =>
    folders.flatMap((folder) => (folder ? place(folder) : []));
  if (platform === 'win32')
    return WINDOWS_APPS.flatMap((app) =>
      inFolders([env.PROGRAMFILES, env['PROGRAMFILES(X86)'], env.LOCALAPPDATA], (folder) => `${folder}\\${app}`),
    );
  const apps = (platform === 'darwin' ? MAC_APPS : []).flatMap((name) =>
    inFolders(
      ['/Applications', env.HOME && `${env.HOME}/Applications`],
      (folder) => `${folder}/${name}.app/Contents/MacOS/${name}`,
    ),
  );
  return [...PROGRAMS.flatMap((name) => placesOf(name, env, platform)), ...apps];
}

/** The user's choice, then the managed browser that they asked for, then the system's. */
function locate(host: Host): Diagnostic {
  const { env } = host;
  const named = env.A3S_BROWSER_EXECUTABLE;
  const found = (provider: string, path: string): Diagnostic => ({ readiness: 'ready', provider, path, message: path });
  if (named) {
    const path = placesOf(named, env).find(isProgram);
    const message = `A3S_BROWSER_EXECUTABLE is ${named}, which is not a program.`;
    return path
      ? found('custom', path)
      : { readiness: 'broken', message, suggestions: ['Give its full path, or unset it.'] };
  }
  const managed = installedProvider(host);
  if (managed?.intact) return found('managed', join(managed.path, MANAGED_PROGRAM));
  const system = browserPlaces(env).find(isProgram);
  if (system) return found('system', system);
  const message = managed ? 'The managed browser is damaged.' : 'No Chrome or Chromium was found.';
  return { readiness: managed ? 'broken' : 'missing', message, suggestions: [ADVICE] };
}

export function findExecutable(host: Host): string {
  const { path, message, suggestions } = locate(host);
  if (path) return path;
  throw browserError('runtime_missing', message, suggestions?.[0]);
}

export async function doctor(host: Host): Promise<Diagnostic> {
  const found = locate(host);
  if (!found.path) return found;
  const version = await probeVersion(found.path);
  if (version) return { ...found, version, message: `Version ${version}, at ${found.path}.` };
  return { ...found, readiness: 'broken', message: `${found.path} does not run as a browser.`, suggestions: [ADVICE] };
}

export async function probeVersion(path: string): Promise<string | undefined> {
  // There --version opens a window. The browser keeps its files in a folder of that name.
  if (PLATFORM === 'win32') return readdirSync(dirname(path)).findLast((name) => VERSION.test(name)) ?? 'unknown';
  const answer = await promisify(execFile)(path, ['--version'], { timeout: 15_000 }).catch(
    swallow('ask the browser for its version'),
  );
  return VERSION.exec(answer?.stdout ?? '')?.[0];
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
