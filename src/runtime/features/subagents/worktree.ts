import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import type { RunServices } from '../../agent/services.ts';
import { Mutex } from '../../base/async/mutex.ts';
import { A3sError } from '../../base/errors.ts';
import { findProgram } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import type { Task } from './tasks.ts';

/** Hooks may be files of the work tree, which the agent has just had in its hands. */
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=',
  'commit.gpgsign=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'user.name=a3s',
  'user.email=a3s@localhost',
];

/** git reads all worktrees' records while it adds one, and fails on any that is half made. */
const bookkeeping = new Mutex();

export type WorktreeServices = Pick<RunServices, 'root' | 'secrets' | 'mode' | 'toolContext'>;

/** A checkout of HEAD on a new branch. `finish` commits what was done there, removes the checkout, and says what is left. */
export async function addWorktree(
  { root, secrets, mode, toolContext }: WorktreeServices,
  env: Config['env'],
  { id, description }: Pick<Task, 'id' | 'description'>,
  signal: AbortSignal,
) {
  const top = toolContext.boundary.repository && gitRoot(root);
  const program = findProgram('git', env, toolContext.boundary.writable);
  if (!top || !program)
    throw new A3sError('TOOL_FAILED', 'A worktree needs git, and a workspace that is a git repository.');
  if (mode() === 'plan') throw new A3sError('TOOL_FAILED', 'Plan mode is read-only, so it makes no worktree.');
  const git = async (cwd: string, ...args: string[]) => {
    const options = {
      cwd,
      env: secrets.childEnvironment(true),
      extendEnv: false,
      stdin: 'ignore',
      reject: false,
    } as const;
    const { failed, stdout, stderr } = await execa(
      program,
      [...SETTINGS.flatMap((each) => ['-c', each]), ...args],
      options,
    );
    if (failed) throw new A3sError('TOOL_FAILED', `git ${args[0]} failed: ${stderr}`);
    return stdout;
  };

  const base = await git(top, 'rev-parse', '--verify', 'HEAD');
  const branch = `a3s/task-${id}`;
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'a3s-worktree-')));
  try {
    await bookkeeping.run(() => {
      signal.throwIfAborted();
      return git(top, 'worktree', 'add', '--quiet', '-b', branch, folder, base);
    });
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }

  async function finish(): Promise<string> {
    try {
      await git(folder, 'add', '--all');
      if (await git(folder, 'diff', '--cached', '--name-only'))
        await git(folder, 'commit', '--quiet', '-m', description || 'Task');
      const head = await git(folder, 'rev-parse', 'HEAD');
      const changes = await git(folder, 'diff', '--stat', '--no-ext-diff', '--no-textconv', base);
      await bookkeeping.run(async () => {
        await git(top as string, 'worktree', 'remove', '--force', folder);
        await git(top as string, 'branch', ...(changes ? ['--force', branch, head] : ['--delete', '--force', branch]));
      });
      return changes
        ? `[Its changes are on the branch ${branch}, not in the workspace.]\n${changes}`
        : '[It changed nothing in its worktree.]';
    } catch (error) {
      return `[Its work is left in ${folder}: ${A3sError.from(error).message}]`;
    }
  }
  return { path: join(folder, relative(top, root)), finish };
}
