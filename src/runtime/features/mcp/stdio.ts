import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { killTree } from '../../base/process/kill-tree.ts';
import { spawnWithParent } from '../../base/process/spawn.ts';
import { GIANT_MESSAGE, MAX_MESSAGE_BYTES } from './limits.ts';

const MAX_STRAY_LINES = 1000;
const STDERR_KEPT = 1000;
const GRACE_MS = 300;

interface Program {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
}

/** The SDK's own transport ends only the server, not its children, and only if a3s lives to do it. */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #program: Program;
  readonly #fail: (reason: string) => void;
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  #child: ChildProcessWithoutNullStreams | undefined;
  #exited: Promise<unknown> | undefined;
  #closing: Promise<void> | undefined;
  #stderr = '';
  #strayLines = 0;

  constructor(program: Program, fail: (reason: string) => void) {
    this.#program = program;
    this.#fail = fail;
  }

  async start(): Promise<void> {
    const { argv, cwd, env } = this.#program;
    const child = spawnWithParent(argv, cwd, env);
    this.#child = child;
    this.#exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
    child.on('error', (error) => this.#fail(`It could not start in ${cwd}: ${error.message}.`));
    child.on('exit', async (code, signal) => {
      // Its last output may still be in the pipes, which a child of its own can hold open for good.
      await sleep(50);
      if (this.#closing) return;
      const said = this.#stderr.trim();
      this.#fail(`It ended with ${signal ?? `exit code ${code}`}${said ? `, saying: ${said}` : '.'}`);
    });
    for (const stream of child.stdio) stream?.on('error', () => {});
    child.stdout.on('data', (chunk: Buffer) => this.#read(chunk));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
      // Backpressure: a flood then waits on its pipe, and costs a3s nothing.
      child.stderr.pause();
      setTimeout(() => child.stderr.resume(), 10).unref();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= Promise.resolve().then(async () => {
      this.onclose?.();
      this.#child?.stdin.end();
      for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
        await Promise.race([this.#exited, sleep(GRACE_MS, undefined, { ref: false })]);
        if (this.#child) killTree(this.#child, signal);
      }
      for (const stream of this.#child?.stdio ?? []) stream?.destroy();
    });
    return this.#closing;
  }

  #read(chunk: Buffer): void {
    try {
      if (!this.#closing) this.#buffer.append(chunk);
    } catch {
      this.#fail(GIANT_MESSAGE);
    }
    this.#strayLines += chunk.toString('latin1').split('\n').length - 1;
    while (!this.#closing) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) break;
        this.#strayLines = 0;
        this.onmessage?.(message);
      } catch {
        // JSON, but not a message. It is counted above, with the lines that the buffer skips.
      }
    }
    if (this.#strayLines > MAX_STRAY_LINES) this.#fail('It floods its standard output with text that is not MCP.');
  }
}
