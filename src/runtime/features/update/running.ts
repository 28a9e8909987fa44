import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readlinkSync } from 'node:fs';
import { systemCode } from '../../base/errors.ts';

/** Whether a process runs this program. The system is asked, so a launch has nothing to record. */
export function isRunning(program: string): boolean {
  if (process.platform === 'darwin')
    return execFileSync('/bin/ps', ['-axww', '-o', 'comm='], { encoding: 'utf8' }).includes(program);
  return (
    isBusy(program) ||
    (process.platform === 'linux' && readdirSync('/proc').some((pid) => readExecutable(pid) === program))
  );
}

/** Windows and most Linux kernels let nobody write to a running program, even one in another container. */
function isBusy(program: string): boolean {
  try {
    closeSync(openSync(program, 'r+'));
    return false;
  } catch (error) {
    return ['ETXTBSY', 'EBUSY'].includes(systemCode(error) ?? '');
  }
}

function readExecutable(pid: string): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/exe`);
  } catch {
    // It has ended, or is another user's.
    return undefined;
  }
}
