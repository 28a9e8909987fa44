import { getOrInsert } from '../../base/collections.ts';
import type { Environment } from '../../base/home.ts';
import { type ShellCommand, shellOutput } from '../../base/process/shell-output.ts';
import { hideEverywhere } from '../../config/secrets.ts';

/** Long enough for a sign-in in a browser. */
const TIME_LIMIT_MS = 120_000;

interface Fetch {
  key: Promise<string>;
  cancellation: AbortController;
}

/** Sessions and subagents share a key, as its command may ask for a fingerprint each time. */
const fetches = new WeakMap<Environment, Map<string, Fetch>>();

/** What `api_key_command` printed. It runs again only to replace `refused`, or after a failure. */
export async function keyFrom(source: ShellCommand, signal: AbortSignal, refused?: string): Promise<string> {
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

async function run(source: ShellCommand, signal: AbortSignal): Promise<string> {
  let { stdout, problem } = await shellOutput(source, { timeLimitMs: TIME_LIMIT_MS, signal });
  const key = stdout.trim();
  const isKey = /^[!-~]+$/.test(key);
  if (isKey) hideEverywhere(key);
  if (!isKey) problem ??= key ? 'printed more than a key: it must print one word and nothing else' : 'printed nothing';
  if (problem) throw new Error(`api_key_command ${problem}`);
  return key;
}
