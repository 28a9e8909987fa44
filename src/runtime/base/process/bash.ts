import { win32 } from 'node:path';
import { A3sError } from '../errors.ts';
import type { Environment } from '../home.ts';
import { PLATFORM } from '../platform.ts';
import { findProgram, placesOf } from './programs.ts';

/**
 * Where bash may be, the best first. It is the only shell, as rules and approvals read commands as bash does. On Windows
 * that is Git's: the `bash.exe` of the system starts WSL, where the workspace has another path.
 */
export function bashPlaces(env: Environment, platform = PLATFORM): string[] {
  if (platform !== 'win32') return placesOf('bash', env, platform);
  const { PROGRAMFILES, LOCALAPPDATA } = env;
  const installs = [
    ...placesOf('git.exe', env, platform).flatMap((git) => /^(.*)\\(cmd|\w+64\\bin)\\git\.exe$/i.exec(git)?.[1] ?? []),
    ...(PROGRAMFILES ? [`${PROGRAMFILES}\\Git`] : []),
    ...(LOCALAPPDATA ? [`${LOCALAPPDATA}\\Programs\\Git`] : []),
  ];
  return [
    ...installs.map((folder) => win32.join(folder, 'bin', 'bash.exe')),
    ...placesOf('bash.exe', env, platform).filter((path) => !/\\(System32|WindowsApps)\\bash\.exe$/i.test(path)),
  ];
}

export function findBash(env: Environment, untrusted: string[]): string {
  const bash = bashPlaces(env).find((path) => findProgram(path, env, untrusted));
  if (bash) return bash;
  const next = PLATFORM === 'win32' ? 'Install Git for Windows, which has it: winget install Git.Git' : 'Install it.';
  throw new A3sError('TOOL_FAILED', 'bash is not on PATH.', next);
}
