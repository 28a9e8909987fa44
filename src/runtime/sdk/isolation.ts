import { A3sError } from '../base/errors.ts';
import { swallow } from '../base/logger.ts';
import type { Config } from '../config/load.ts';
import { worktreeAround } from '../features/worktrees/record.ts';
import { uniqueName, Worktrees } from '../features/worktrees/worktrees.ts';
import type { SessionOptions } from './options.ts';

/** Starts a session in a new worktree of `workspace`. */
export async function isolate<T>(
  config: Config,
  workspace: string,
  options: SessionOptions,
  start: (path: string) => T,
): Promise<T> {
  if (options.worktree || options.workspaceBackend)
    throw new A3sError('INVALID_ARGUMENT', 'effectIsolation goes with neither worktree nor workspaceBackend.');
  const worktree = await new Worktrees(workspace, config, { sandboxOff: options.sandbox === 'off' }).open(
    uniqueName('session'),
  );
  try {
    return start(worktree.info.path);
  } catch (error) {
    await worktree.remove().catch(swallow('remove an unused worktree'));
    throw error;
  }
}

/** A session that has a worktree goes on there, wherever the host says that the workspace is. */
export function isolatedWorkspace(config: Config, stored: string): string {
  if (worktreeAround(config.home, stored)) return stored;
  const next = 'Resume it without effectIsolation, or start a new session.';
  throw new A3sError('INVALID_ARGUMENT', `This session worked in ${stored}, which is not a worktree of a3s's.`, next);
}
