import { filesBeingWritten, parseUsage, type SandboxProcesses, sampleUsage, type UsageSample } from './usage.ts';

/** Measures one command: when it ran, and what its processes wrote besides their output. */
export class Meter {
  readonly command: string;
  readonly startedAt = Date.now();
  /** By its shell's own clock, so it holds even if a3s was suspended then. Bash 5 is needed for it. */
  endedAt: number | undefined;
  hasEnded = false;
  readonly isToolCall: boolean = false;
  readonly #received: () => number;
  readonly #sandbox: SandboxProcesses | undefined;
  readonly #proc: string;
  #pid = 0;
  #reportBytes = 0;
  #latest: UsageSample | undefined;

  constructor(command: string, received: () => number, sandbox?: SandboxProcesses) {
    this.command = command;
    this.#received = received;
    this.#sandbox = sandbox;
    this.#proc = sandbox?.proc ?? '/proc';
  }

  /** For a custom or MCP tool, which writes from a process that is not counted. Its arguments stand for the command. */
  static forToolCall(args: unknown): Meter {
    return Object.assign(new Meter(JSON.stringify(args), () => 0), { isToolCall: true, hasEnded: true });
  }

  /** What it has written to a3s. */
  get outputBytes(): number {
    return this.#received() + this.#reportBytes;
  }

  started(pid: number, reportBytes: number): void {
    this.#pid = pid;
    this.#reportBytes = reportBytes;
  }

  /** `report` is the time, and then /proc/self/io of the command's parent, each if the system has it. */
  ended(report: string): void {
    if (this.hasEnded) return;
    const [, seconds, fraction] = /^(\d+)[.,](\d+)/.exec(report) ?? [];
    const usage = parseUsage(report);
    this.endedAt = seconds ? Number(`${seconds}.${fraction}`) * 1000 : undefined;
    this.#latest = usage && { ...usage, programs: new Map() };
    this.hasEnded = true;
  }

  /** Gives `undefined` where the system does not count, and for a moment when a process ends. */
  usage(): UsageSample | undefined {
    if (this.hasEnded || process.platform !== 'linux') return this.#latest;
    this.#latest = this.#pid ? sampleUsage(this.#proc, this.#pid) : { bytes: 0, diskBytes: 0, programs: new Map() };
    return this.#latest;
  }

  /** What the processes of the latest sample have open for writing. */
  openFiles(): string[] {
    return [...(this.#latest?.programs.keys() ?? [])].flatMap((pid) => filesBeingWritten(this.#proc, pid));
  }

  /** Whether all that it can have made happen is counted. Outside a sandbox it may have asked a daemon, such as Docker's. */
  isComplete(): boolean {
    return this.#sandbox !== undefined && !this.#sandbox.hasOrphans();
  }
}
