import type { SessionServices } from '../../agent/services.ts';
import { PLATFORM } from '../../base/platform.ts';
import { findBash } from '../../base/process/bash.ts';
import { killTree } from '../../base/process/kill-tree.ts';
import { spawnWithParent } from '../../base/process/spawn.ts';
import { userEnvironment } from '../../sandbox/shell/user-environment.ts';
import type { HookPayload } from './events.ts';

const MAX_OUTPUT_LENGTH = 1024 * 1024;
const MAX_REASON_LENGTH = 2000;
/** As in Claude Code, so that its scripts block here too. */
const BLOCKING_STATUS = 2;

/** Runs a hook's command with the payload on its stdin, and gives its decision. Nothing that it starts outlives it. */
export function runCommand(
  command: string,
  payload: HookPayload,
  { root, toolContext }: SessionServices,
  signal: AbortSignal,
) {
  signal.throwIfAborted();
  const env = { ...userEnvironment(toolContext), A3S_PROJECT_DIR: root };
  const child = spawnWithParent([PLATFORM === 'win32' ? findBash(env, []) : '/bin/sh', '-c', command], root, env);
  const end = () => killTree(child);
  signal.addEventListener('abort', end);
  child.on('exit', end);
  child.stdin.on('error', () => {}).end(JSON.stringify(payload));
  const output = { stdout: '', stderr: '' };
  return new Promise<number | string | null>((resolve, reject) => {
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
        if (output[name].length <= MAX_OUTPUT_LENGTH) return;
        child[name].destroy();
        end();
        reject(new Error('it printed more than 1 MiB'));
      });
    child.on('error', reject).on('close', (code, killedBy) => resolve(code ?? killedBy));
  })
    .finally(() => signal.removeEventListener('abort', end))
    .then((status): unknown => {
      const printed = output.stdout.trim();
      const complaint = output.stderr.trim().slice(0, MAX_REASON_LENGTH);
      if (status === BLOCKING_STATUS) return { action: 'block', reason: complaint };
      if (status !== 0) throw new Error(`it ended with ${status}${complaint && `: ${complaint}`}`);
      return printed.startsWith('{') ? JSON.parse(printed) : undefined;
    });
}
