import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  utimes,
  writeFileSync,
} from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { A3sError, attempt, ifExists, processExists } from '../errors.ts';
import { digestOf } from './bytes.ts';
import { removeFile } from './files.ts';

const HEARTBEAT_MS = 20_000;

/**
 * Takes the lease on `name`. Each contender leaves a claim that names its process, and then looks
 * for another live claim. Nobody ever takes over a shared file, so two can never both win, and a
 * dead owner's claim counts for nothing at once.
 */
export function takeLease(folder: string, name: string): { (): void; isHeld(): boolean } {
  const host = Buffer.from(hostname()).toString('hex').slice(0, 48);
  const own = [name, host, process.pid, startTime(process.pid), randomUUID().slice(0, 8)].join('.');
  const ownPath = join(folder, own);
  const withdraw = (claim: string) => removeFile(join(folder, claim));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(ownPath, '', { flag: 'wx', mode: 0o600 });

  for (const claim of readdirSync(folder).filter((each) => each.startsWith(`${name}.`) && each !== own)) {
    const [, owner, pid, started] = claim.split('.');
    const age = () => Date.now() - (ifExists(() => statSync(join(folder, claim)))?.mtimeMs ?? 0);
    // A process on another machine cannot be asked, so there the heartbeat decides.
    if (owner === host ? isRunning(Number(pid), started) : age() < 3 * HEARTBEAT_MS) {
      withdraw(own);
      throw openElsewhere(name, owner === host ? pid : undefined);
    }
    withdraw(claim);
  }

  const heartbeat = setInterval(() => utimes(ownPath, new Date(), new Date(), () => {}), HEARTBEAT_MS);
  heartbeat.unref();
  const release = () => {
    clearInterval(heartbeat);
    withdraw(own);
  };
  return Object.assign(release, { isHeld: () => existsSync(ownPath) });
}

/** Gives `undefined` if another has it. */
export function tryLease(folder: string, name: string): (() => void) | undefined {
  try {
    return takeLease(folder, name);
  } catch (error) {
    if (A3sError.from(error).code === 'SESSION_LOCKED') return undefined;
    throw error;
  }
}

/** `pid` is known only of a process on this machine. */
export function openElsewhere(name: string, pid?: string): A3sError {
  const where = pid ? `process ${pid}` : 'a process on another machine';
  return new A3sError('SESSION_LOCKED', `Session ${name} is open in ${where}.`, 'Quit it there, or start a new one.');
}

export function leaseLost(name: string): A3sError {
  const message = `This process has lost its lease on session ${name}: another took it over, or the store lost its data.`;
  return new A3sError('SESSION_LOCKED', message, 'Close the session here, and resume it to see what is stored.');
}

export function isRunning(pid: number, started: string | undefined): boolean {
  if (!(pid > 0)) return false;
  return started ? startTime(pid) === started : processExists(pid);
}

/** Tells a process from a later one with the same id. Empty for a dead one, and where there is no /proc. */
export function startTime(pid: number): string {
  const stat = ifExists(() => readFileSync(`/proc/${pid}/stat`, 'latin1')) ?? '';
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? '' : (fields[19] ?? '');
}

/** Containers and cloned machines share host names, but not their processes. */
export function machineId(): string {
  const id = attempt(() => readFileSync('/proc/sys/kernel/random/boot_id') + readlinkSync('/proc/self/ns/pid'));
  return digestOf(id ?? hostname()).slice(0, 16);
}
