import { execFile } from 'node:child_process';
import { constants, mkdirSync, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';

const BATCH = 4;

/**
 * Named pipes, through which commands in a running sandbox talk to a3s. Unlike Node's own pipes,
 * which are sockets, they also let a command write to /dev/stderr.
 */
export class PipePool {
  readonly folder: string;
  readonly #free: string[] = [];
  readonly #mkfifo: string;
  #made = 0;

  constructor(folder: string, mkfifo: string) {
    mkdirSync(folder, { recursive: true });
    this.folder = folder;
    this.#mkfifo = mkfifo;
  }

  async take(): Promise<string> {
    const spare = this.#free.pop();
    if (spare) return spare;
    const paths = Array.from({ length: BATCH }, () => join(this.folder, String(this.#made++)));
    await promisify(execFile)(this.#mkfifo, paths, { env: {} });
    this.#free.push(...paths);
    return this.take();
  }

  /** Only for a pipe that has reached its end, and so has no writer left. */
  giveBack(path: string): void {
    this.#free.push(path);
  }
}

export function openForReading(path: string): Socket {
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** Opened for reading as well, since a pipe without a reader cannot be opened at once. */
export function openForWriting(path: string): number {
  return openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
}
