import { execFile } from 'node:child_process';
import { closeSync, constants, mkdirSync, openSync, readSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Channel } from './job.ts';

const BATCH = 4;
/** A pipe holds 64 KiB. More than a few reads mean that something is still writing. */
const LAST_READS = 4;
const scratch = Buffer.allocUnsafe(64 * 1024);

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

  /** Opens a3s's ends of a command's pipes. */
  open(outputPath: string, inputPath?: string): Channel {
    const fd = openSync(outputPath, constants.O_RDONLY | constants.O_NONBLOCK);
    // A pipe that has reached its end has no writer left, and can be used again.
    const output = new Socket({ fd, writable: false }).on('end', () => this.#free.push(outputPath));
    // A writer of our own keeps the pipe from ending before the command has opened it.
    const placeholder = openForWriting(outputPath);
    let rest = 0;
    return {
      output,
      received: () => output.bytesRead + rest,
      input: inputPath ? new Socket({ fd: openForWriting(inputPath), readable: false }) : undefined,
      release() {
        closeSync(placeholder);
        if (!output.destroyed) readRest(fd, output, (size) => (rest += size));
      },
    };
  }
}

/** macOS raises no event when a FIFO loses its last writer, so its end is read and not waited for. */
function readRest(fd: number, output: Socket, onRead: (size: number) => void): void {
  try {
    for (let reads = 0; reads < LAST_READS; reads++) {
      const size = readSync(fd, scratch);
      if (size === 0) return void output.push(null);
      onRead(size);
      output.push(Buffer.from(scratch.subarray(0, size)));
    }
  } catch {
    // Something that the command left behind holds it open.
  }
}

/** Opened for reading as well, since a pipe without a reader cannot be opened at once. */
const openForWriting = (path: string): number => openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
