import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { getOrInsert } from '../../base/collections.ts';
import type { Environment } from '../../base/home.ts';
import { PLATFORM } from '../../base/platform.ts';
import { findBash } from '../../base/process/bash.ts';
import { killTree } from '../../base/process/kill-tree.ts';
import { spawnWithParent } from '../../base/process/spawn.ts';
import { hideEverywhere } from '../../config/secrets.ts';

/** Long enough for a sign-in in a browser. */
const TIME_LIMIT_MS = 120_000;
const MAX_OUTPUT_BYTES = 64 * 1024;

interface KeyCommand {
  command: string;
  cwd: string;
  env: Environment;
}

interface Fetch {
  key: Promise<string>;
  cancellation: AbortController;
}

/** Sessions and subagents share a key, as its command may ask for a fingerprint each time. */
const fetches = new WeakMap<Environment, Map<string, Fetch>>();

/** What `api_key_command` printed. It runs again only to replace `refused`, or after a failure. */
export async function keyFrom(source: KeyCommand, signal: AbortSignal, refused?: string): Promise<string> {
  const known = fetches.get(source.env) ?? new Map<string, Fetch>();
  fetches.set(source.env, known);
  const name = `${source.cwd}\0${source.command}`;
  const earlier = known.get(name);
  const key = earlier && (await waitFor(earlier, signal).catch(() => undefined));
  if (key && key !== refused) return key;
  signal.throwIfAborted();
  if (known.get(name) === earlier) known.delete(name);
  const start = (cancellation = new AbortController()) => ({ cancellation, key: run(source, cancellation.signal) });
  return waitFor(getOrInsert(known, name, start), signal);
}

/** Esc ends the command. A probe that runs out of time leaves it to the request that follows. */
function waitFor({ key, cancellation }: Fetch, signal: AbortSignal): Promise<string> {
  const cancel = () => signal.reason?.name === 'TimeoutError' || cancellation.abort();
  signal.addEventListener('abort', cancel);
  return key.finally(() => signal.removeEventListener('abort', cancel));
}

async function run({ command, cwd, env }: KeyCommand, signal: AbortSignal): Promise<string> {
  const shell = PLATFORM === 'win32' ? findBash(env, []) : '/bin/sh';
  const child = spawnWithParent([shell, '-c', command], cwd, env as Record<string, string>);
  let problem: string | undefined;
  let bytes = 0;
  const stop = (why?: string) => {
    problem ??= why;
    killTree(child);
  };
  const timer = setTimeout(stop, TIME_LIMIT_MS, `did not end within ${TIME_LIMIT_MS / 1000} s`);
  signal.onabort = () => stop('was interrupted');
  child.on('exit', () => stop());
  child.stdin.on('error', () => {}).end();
  const output = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', ({ length }) => {
      bytes += length;
      if (bytes > MAX_OUTPUT_BYTES) stop('printed more than 64 KiB');
    });
  const [stdout, stderr, [code, killedBy]] = await output.finally(() => clearTimeout(timer));

  const key = stdout.trim();
  const isKey = /^[!-~]+$/.test(key);
  if (isKey) hideEverywhere(key);
  // Its standard output is never shown: that may hold the key.
  if (code !== 0) problem ??= `ended with ${code ?? killedBy}${stderr.trim() && `: ${stderr.trim().slice(-500)}`}`;
  if (!isKey) problem ??= key ? 'printed more than a key: it must print one word and nothing else' : 'printed nothing';
  if (problem) throw new Error(`api_key_command ${problem}`);
  return key;
}
