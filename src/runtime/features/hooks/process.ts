import { killTree } from '../../base/process/kill-tree.ts';
import { spawnWithParent } from '../../base/process/spawn.ts';

const MAX_OUTPUT_LENGTH = 1024 * 1024;

/** As in Claude Code, so that its scripts block here too. */
export const BLOCKING_STATUS = 2;

interface HookProcess {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** It arrives as JSON on stdin. */
  input: unknown;
}

/** Runs a hook's program. Nothing that it starts outlives it. */
export async function runProcess({ argv, cwd, env, input }: HookProcess, signal: AbortSignal) {
  signal.throwIfAborted();
  const child = spawnWithParent(argv, cwd, env);
  const end = () => killTree(child);
  signal.addEventListener('abort', end);
  child.on('exit', end);
  child.stdin.on('error', () => {}).end(JSON.stringify(input));
  const output = { stdout: '', stderr: '' };
  const status = await new Promise<number | string | null>((resolve, reject) => {
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
        if (output[name].length <= MAX_OUTPUT_LENGTH) return;
        child[name].destroy();
        end();
        reject(new Error('it printed more than 1 MiB'));
      });
    child.on('error', reject).on('close', (code, killedBy) => resolve(code ?? killedBy));
  }).finally(() => signal.removeEventListener('abort', end));
  return { status, stdout: output.stdout.trim(), stderr: output.stderr.trim() };
}
