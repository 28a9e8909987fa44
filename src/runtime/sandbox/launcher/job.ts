import type { Socket } from 'node:net';
import { deferred } from '../../base/async/deferred.ts';
import type { Meter } from '../../base/process/meter.ts';
import type { Confinement } from '../../protocol/modes.ts';

/** How long to wait for output after the shell has ended, when something that it left behind holds the pipe. */
const DRAIN_MS = 50;
const KILL_GRACE_MS = 500;

export interface Channel {
  output: Socket;
  input?: Socket;
  /** How many bytes of output have been read. */
  received(): number;
  /** Called once the command has exited. */
  release?(): void;
}

export interface JobOptions {
  confinement: Confinement;
  channel: Channel;
  meter: Meter;
  service?: boolean;
  onOutput(text: string): void;
  signal(name: 'TERM' | 'KILL', group: number): void;
}

/** One running command: its output, its input, and its process group. */
export class Job {
  readonly confinement: Confinement;
  readonly isService: boolean;
  readonly meter: Meter;
  /** The exit status, once the output is in too. */
  readonly finished: Promise<number>;
  readonly #options: JobOptions;
  readonly #group = deferred<number>();
  readonly #exit = deferred<number>();
  readonly #input: Socket | undefined;

  constructor(options: JobOptions) {
    this.#options = options;
    this.confinement = options.confinement;
    this.meter = options.meter;
    this.isService = options.service ?? false;
    const { output, input, release } = options.channel;
    if (this.isService) output.unref();
    const drained = deferred<void>();
    output
      .setEncoding('utf8')
      .on('data', options.onOutput)
      .on('error', () => drained.resolve());
    output.on('end', () => drained.resolve());
    this.#input = input?.on('error', () => {});

    this.finished = this.#exit.promise.then(async (status) => {
      release?.();
      this.#input?.destroy();
      const timer = setTimeout(() => setImmediate(drained.resolve), DRAIN_MS);
      await drained.promise;
      clearTimeout(timer);
      // Whoever still writes is read and ignored, so that it does not die of a broken pipe.
      output.off('data', options.onOutput).resume().unref();
      return status;
    });
  }

  /** Its process group, or 0 if it never started. */
  get group(): Promise<number> {
    return this.#group.promise;
  }

  started(group: number): void {
    this.#group.resolve(group);
  }

  exited(status: number, report = ''): void {
    this.meter.ended(report);
    this.#group.resolve(0);
    this.#exit.resolve(status);
  }

  write(text: string | Buffer): void {
    this.#input?.write(text);
  }

  endInput(): void {
    this.#input?.write('', () => this.#input?.destroy());
  }

  /** Ends the whole process group: politely, then by force. */
  async stop(): Promise<void> {
    const group = await this.#group.promise;
    if (!group) return;
    this.#options.signal('TERM', group);
    const timer = setTimeout(() => this.exited(137), KILL_GRACE_MS);
    await this.#exit.promise;
    clearTimeout(timer);
    this.#options.signal('KILL', group);
    await this.finished;
  }
}
