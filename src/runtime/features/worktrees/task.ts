import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import type { Config } from '../../config/load.ts';
import { Worktrees } from './worktrees.ts';

export type WorktreeServices = Pick<RunServices, 'root' | 'emit' | 'mode' | 'sandboxOff' | 'toolContext'>;

/** A worktree of HEAD, for a subagent or a loop. `finish` commits what was done there, removes it, and says what is left. */
export async function addTaskWorktree(
  { root, emit, mode, sandboxOff, toolContext }: WorktreeServices,
  config: Config,
  { id, description }: { id: string; description: string },
  signal: AbortSignal,
) {
  const worktrees = new Worktrees(root, config, { sandboxOff, shell: toolContext.shell });
  if (mode() === 'plan') throw new A3sError('TOOL_FAILED', 'Plan mode is read-only, so it makes no worktree.');
  const onProgress = (message: string) => emit('notice', { level: 'info', message });
  const worktree = await worktrees.open(`task-${id}`, { fromHead: true, onProgress, signal });
  const { path, branch } = worktree.info;
  const finish = () =>
    worktree.commitAndRemove(description || 'Task').then(
      (stat) =>
        stat
          ? `[Its changes are on the branch ${branch}, not in the workspace.]\n${stat}`
          : '[It changed nothing in its worktree.]',
      (error) => `[Its work is left in ${worktree.top}: ${A3sError.from(error).message}]`,
    );
  return { path, finish };
}
