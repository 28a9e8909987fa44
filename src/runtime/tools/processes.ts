import { randomUUID } from 'node:crypto';
import type { ToolContext } from '../agent/tool.ts';
import { getOrInsert } from '../base/collections.ts';
import { A3sError } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import type { Emit } from '../protocol/events.ts';
import type { Job } from '../sandbox/launcher/job.ts';
import type { CommandOutput } from './command-output.ts';

const MAX_RUNNING = 32;

export interface BackgroundProcess {
  command: string;
  job: Job;
  output: CommandOutput;
  startedAt: number;
  exitCode?: number;
  timeout?: number;
  hasTimedOut?: true;
  wasStoppedByUser?: true;
  /** It began in the foreground, so it has no stdin. */
  isDetached?: true;
  /** The user keeps it from the model. */
  isPrivate?: boolean;
}

export interface ProcessInfo {
  id: string;
  command: string;
  /** Milliseconds since the epoch. */
  startedAt: Integer;
  /** The end of what it has printed. */
  output: string;
}

/** A command that a call is waiting for. */
interface Foreground {
  /** Why it has to stay there. */
  obstacle?: string;
  detach(): void;
}

/** The commands of one session or subagent. One that has ended stays until the model has read the rest of its output. */
export class Processes {
  readonly background = new Map<string, BackgroundProcess>();
  readonly foreground = new Set<Foreground>();
  /** What ends with the session is no event: it would come after a host's last line. */
  isClosing = false;

  get running(): ProcessInfo[] {
    return [...this.background].flatMap(([id, { command, startedAt, output, exitCode }]) =>
      exitCode === undefined ? { id, command, startedAt, output: output.latest } : [],
    );
  }

  assertRoom(): void {
    if (this.running.length >= MAX_RUNNING)
      throw new A3sError('TOOL_FAILED', `${MAX_RUNNING} background processes are running.`, 'Stop one first.');
  }

  add(process: BackgroundProcess, emit: Emit): string {
    // Ids are not counted from 1, so that one from before a resume cannot name a new process.
    const id = `p${randomUUID().slice(0, 4)}`;
    this.background.set(id, process);
    process.job.finished.then((exitCode) => {
      process.exitCode = exitCode;
      if (process.isPrivate) this.background.delete(id);
      if (!this.isClosing) emit('process_end', { id, exit_code: exitCode });
    });
    emit('process_start', { id, command: process.command });
    return id;
  }

  /** Gives whether there was a command to send to the background. */
  detach(): boolean {
    const waitedFor = [...this.foreground];
    const obstacle = waitedFor.find((each) => each.obstacle)?.obstacle;
    if (obstacle) throw new A3sError('INVALID_ARGUMENT', `The command stays in the foreground: ${obstacle}.`);
    if (waitedFor.length > 0) this.assertRoom();
    for (const each of waitedFor) each.detach();
    return waitedFor.length > 0;
  }

  /** Gives false if no such process is running. */
  async stopForUser(id: string): Promise<boolean> {
    const process = this.background.get(id);
    if (!process || process.exitCode !== undefined) return false;
    process.wasStoppedByUser = true;
    await process.job.stop();
    return true;
  }
}

const byOwner = new WeakMap<object, Processes>();

export const processesOf = ({ owner }: ToolContext): Processes => getOrInsert(byOwner, owner, () => new Processes());
