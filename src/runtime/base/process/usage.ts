import { closeSync, constants, lstatSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { attempt } from '../errors.ts';

/** What processes have written, by Linux's /proc/PID/io. A parent's counts include the children that it has reaped. */
export interface Usage {
  /** Bytes handed to any write call: to files, pipes and sockets alike. */
  bytes: number;
  /** Bytes of the page cache made dirty, so pipes and sockets do not count. */
  diskBytes: number;
}

export interface UsageSample extends Usage {
  /** The command line of each live process, by its id. */
  programs: Map<string, string[]>;
}

const MAX_DESCRIPTORS = 64;
const buffer = Buffer.allocUnsafe(16 * 1024);

/** Files in /proc have no size, and `readFileSync` would allocate for a large one each time. */
function readProc(path: string): string {
  const file = openSync(path, 'r');
  try {
    return buffer.toString('utf8', 0, readSync(file, buffer));
  } finally {
    closeSync(file);
  }
}

export function parseUsage(text: string): Usage | undefined {
  const [, bytes, diskBytes] = /\bwchar: (\d+).*?\swrite_bytes: (\d+)/s.exec(text) ?? [];
  // Every command's shell has written a line, so a kernel that says 0 does not count.
  return Number(bytes) > 0 ? { bytes: Number(bytes), diskBytes: Number(diskBytes) } : undefined;
}

const childrenOf = (proc: string, pid: string): string[] =>
  readdirSync(`${proc}/${pid}/task`).flatMap(
    (task) => readProc(`${proc}/${pid}/task/${task}/children`).match(/\d+/g) ?? [],
  );

/** A process and all under it. Gives `undefined` if one ended meanwhile, as its counts may then have been missed. */
export function sampleUsage(proc: string, root: number): UsageSample | undefined {
  const sample: UsageSample = { bytes: 0, diskBytes: 0, programs: new Map() };
  const pids = [String(root)];
  return attempt(() => {
    for (const pid of pids) {
      // Listed first: a child that is reaped after this fails to be read, and so is never missed or counted twice.
      pids.push(...childrenOf(proc, pid));
      const usage = parseUsage(readProc(`${proc}/${pid}/io`));
      sample.bytes += usage?.bytes ?? 0;
      sample.diskBytes += usage?.diskBytes ?? 0;
      sample.programs.set(pid, readProc(`${proc}/${pid}/cmdline`).split(/[\0 ]/, 32));
    }
    return sample.bytes > 0 ? sample : undefined;
  });
}

/** The files that a process has open for writing. The mode of each symlink tells how it was opened. */
export function filesBeingWritten(proc: string, pid: string): string[] {
  const links = (attempt(() => readdirSync(`${proc}/${pid}/fd`)) ?? []).slice(0, MAX_DESCRIPTORS);
  return links.flatMap((name) => {
    const link = `${proc}/${pid}/fd/${name}`;
    const target = attempt(() => readlinkSync(link));
    return target?.startsWith('/') && attempt(() => lstatSync(link).mode & constants.S_IWUSR) ? [target] : [];
  });
}

/** The processes in a bubblewrap sandbox, through the sandbox's own /proc. */
export class SandboxProcesses {
  readonly proc: string;
  #reaped: number | undefined;

  constructor(bubblewrap: number) {
    const [init] = attempt(() => childrenOf('/proc', String(bubblewrap))) ?? [];
    this.proc = `/proc/${init}/root/proc`;
    this.hasOrphans();
  }

  /** Whether processes that belong to no command, such as a daemon, are running or have written since the last check. */
  hasOrphans(): boolean {
    const before = this.#reaped;
    const children = attempt(() => childrenOf(this.proc, '1'));
    this.#reaped = attempt(() => parseUsage(readProc(`${this.proc}/1/io`))?.bytes ?? 0);
    return children?.length !== 1 || this.#reaped === undefined || this.#reaped !== before;
  }
}
