import { type ChildProcess, spawnSync } from 'node:child_process';
import { win32 } from 'node:path';
import { systemCode } from '../errors.ts';
import type { Environment } from '../home.ts';
import { logSwallowed } from '../logger.ts';
import { PLATFORM } from '../platform.ts';

/** What gives a child a process group of its own. On Windows, which has none, `detached` would open a console. */
export const ownGroup = (platform = PLATFORM) => ({ detached: platform !== 'win32', windowsHide: true });

export function taskkillCommand(pid: number, { SYSTEMROOT = 'C:\\Windows' }: Environment): [string, string[]] {
  return [win32.join(SYSTEMROOT, 'System32', 'taskkill.exe'), ['/PID', String(pid), '/T', '/F']];
}

/** Ends a child that was started in its `ownGroup`, and all that it started. */
export function killTree(child: ChildProcess, signal: NodeJS.Signals = 'SIGKILL'): void {
  const { pid, exitCode, signalCode } = child;
  if (!pid) return;
  try {
    if (PLATFORM !== 'win32') process.kill(-pid, signal);
    // Once it has ended, its id may be another program's.
    else if (exitCode === null && signalCode === null) {
      spawnSync(...taskkillCommand(pid, process.env), { env: {}, stdio: 'ignore', windowsHide: true, timeout: 5000 });
      // In case taskkill is missing, or a policy blocks it.
      child.kill();
    }
  } catch (error) {
    // ESRCH: it has ended already.
    if (systemCode(error) !== 'ESRCH') logSwallowed('kill a process group', error);
  }
}
