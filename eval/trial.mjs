// One attempt at one task, through `a3s code exec`.
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { plainEnv, root } from '../scripts/setup.mjs';
import { grade, runCommand } from './grade.mjs';
import { writeFiles } from './tasks.mjs';

const A3S = join(root, 'bin/a3s');
const GIT = ['user.name=eval', 'user.email=eval@localhost', 'commit.gpgsign=false', 'core.hooksPath=/dev/null'];

/** Gives `undefined` if this machine lacks the task's language. It throws if the model could not be tried at all. */
export async function runTrial(task, options) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'a3s-eval-')));
  const env = { ...plainEnv(), A3S_STATE_HOME: join(base, 'state') };
  const place = { workspace: join(base, 'work'), env, sandbox: options.sandbox };
  try {
    await prepare(task, place, options.unreadable);
    if (!(await runCommand(`command -v ${task.hiddenCheck.split(' ')[0]}`, place)).passed) return undefined;
    const { attempts, ...outcome } = await attempt(task, place, options);
    const { passed, output } = await grade(task, place);
    writeFileSync(`${options.logs}.check.txt`, output);
    // The one that was applied has no worktree left, and is the workspace.
    let anyPassed = attempts && passed;
    for (const { path } of attempts ?? [])
      anyPassed ||= Boolean(path) && (await grade(task, { ...place, workspace: path })).passed;
    return { task: task.name, passed, anyPassed, ...outcome };
  } finally {
    if (options.flags.includes('--attempts')) await removeWorktrees(place);
    rmSync(base, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function removeWorktrees({ workspace, env }) {
  const a3s = (...args) =>
    execa(process.execPath, [A3S, 'worktree', ...args], { cwd: workspace, env, extendEnv: false, reject: false });
  const { data } = JSON.parse((await a3s('list', '--json')).stdout || '{}');
  if (data?.worktrees.length) await a3s('remove', '--force', ...data.worktrees.map(({ name }) => name));
}

async function prepare({ repo, check }, { workspace }, unreadable) {
  writeFiles(workspace, {
    ...repo,
    '.a3s/config.acl': `verify { commands = [${JSON.stringify(check)}] }\n`,
    // Unlike the file above, this one is read even beside A3S_CONFIG_FILE.
    '.claude/settings.json': JSON.stringify({ permissions: { deny: unreadable.map((path) => `Read(/${path})`) } }),
  });
  // A GIT_DIR of the caller's must not lead these to another repository.
  const alone = { cwd: workspace, extendEnv: false, env: { PATH: process.env.PATH } };
  for (const words of ['init -q', 'add -A', 'commit -qm start'])
    await execa('git', [...GIT.flatMap((setting) => ['-c', setting]), ...words.split(' ')], alone);
}

async function attempt(task, { workspace, env }, { flags, timeoutMs, logs, signal }) {
  const args = [A3S, 'code', 'exec', '--mode', 'auto', '--trust', '--offline', '--output', 'jsonl'];
  const { stdout, stderr, timedOut, durationMs } = await execa(process.execPath, [...args, ...flags, '-'], {
    cwd: workspace,
    env,
    extendEnv: false,
    input: task.prompt,
    timeout: timeoutMs,
    cancelSignal: signal,
    reject: false,
  });
  writeFileSync(`${logs}.jsonl`, `${stdout}\n`);
  signal.throwIfAborted();

  const lines = stdout.split('\n').flatMap(unlessCutShort);
  const { data, error = data ? undefined : { message: stderr || 'a3s ended without a result.' } } = lines.at(-1) ?? {};
  const events = lines.flatMap(({ event }) => event ?? []);
  if (error && !timedOut && !events.some(({ type }) => BILLED.includes(type)))
    throw new Error([error.message, error.suggestion ?? []].flat().join('\n'));

  // A run that fails reports no totals, and has spent all the same.
  const bills = data ? [data] : events.filter(({ type }) => BILLED.includes(type)).map(({ payload }) => payload);
  const sum = (pick) => bills.reduce((total, bill) => total + (pick(bill) ?? 0), 0);
  return {
    attempts: (data ?? error.details)?.attempts,
    status: (data ?? error.details)?.verification?.status ?? null,
    error: timedOut ? `Stopped after ${timeoutMs / 1000} s.` : error?.message,
    inputTokens: sum(({ usage }) => usage?.prompt_tokens),
    cachedTokens: sum(({ usage }) => usage?.cache_read_tokens),
    outputTokens: sum(({ usage }) => usage?.completion_tokens),
    cost: bills.length === 0 || bills.some(({ cost }) => cost !== undefined) ? sum(({ cost }) => cost) : null,
    seconds: durationMs / 1000,
  };
}

const BILLED = ['turn_end', 'side_usage', 'context_compacted'];

function unlessCutShort(line) {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}
