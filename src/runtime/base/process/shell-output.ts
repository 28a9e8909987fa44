import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { Environment } from '../home.ts';
import { PLATFORM } from '../platform.ts';
import { findBash } from './bash.ts';
import { killTree } from './kill-tree.ts';
import { spawnWithParent } from './spawn.ts';

const MAX_OUTPUT_BYTES = 64 * 1024;

export interface ShellCommand {
  command: string;
  cwd: string;
  env: Environment;
}

/** Runs a command from the config, outside the sandbox. `problem` completes a sentence that starts with its name. */
export async function shellOutput(
  { command, cwd, env }: ShellCommand,
  { timeLimitMs, input, signal }: { timeLimitMs: number; input?: string; signal?: AbortSignal },
): Promise<{ stdout: string; problem?: string }> {
  const shell = PLATFORM === 'win32' ? findBash(env, []) : '/bin/sh';
  const child = spawnWithParent([shell, '-c', command], cwd, env as Record<string, string>);
  let problem: string | undefined;
  let bytes = 0;
  const stop = (why?: string) => {
    problem ??= why;
    killTree(child);
  };
  const timer = setTimeout(stop, timeLimitMs, `did not end within ${timeLimitMs / 1000} s`);
  if (signal) signal.onabort = () => stop('was interrupted');
  child.on('exit', () => stop());
  child.stdin.on('error', () => {}).end(input);
  const output = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', ({ length }) => {
      bytes += length;
      if (bytes > MAX_OUTPUT_BYTES) stop('printed more than 64 KiB');
    });
  const [stdout, stderr, [code, killedBy]] = await output.finally(() => clearTimeout(timer));
  // Standard output is no part of it: that may hold a key.
  if (code !== 0) problem ??= `ended with ${code ?? killedBy}${stderr.trim() && `: ${stderr.trim().slice(-500)}`}`;
  return { stdout, problem };
}
