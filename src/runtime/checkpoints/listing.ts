import { basename } from 'node:path';
import { contains, displayPath } from '../workspace/paths.ts';
import type { Step } from './journal.ts';
import type { Plan } from './plan.ts';
import { installedFrom } from './related-files.ts';
import type { RestoredPath, RestoreResult } from './restore.ts';

/** What a restore will do or has done, a line for each path. `failures` are those met in doing it. */
export function describeRestore(
  { stages, stuck }: Plan,
  steps: Step[],
  failures: Map<string, string>,
  root: string,
): RestoreResult {
  const name = (path: string) => displayPath(root, path);
  const moves = stages.flatMap((stage) => stage.moves);
  const renames = stages.flatMap((stage) => stage.renames);
  const notCovered = new Map<string, string>();
  for (const folder of new Set(steps.flatMap(({ unseen = [] }) => unseen)))
    if (!moves.some(({ path }) => path !== folder && contains(folder, path)))
      notCovered.set(folder, 'dependencies and build output are not followed');
  for (const { path, gitFolder, obstacle, conflict } of moves) {
    const installed = obstacle || conflict ? undefined : installedFrom(path);
    if (installed) notCovered.set(installed, `install again to make it match ${basename(path)}`);
    if (obstacle) notCovered.set(gitFolder ?? path, obstacle);
  }
  for (const path of steps.flatMap(({ lost = [] }) => lost)) notCovered.set(path, 'no copy of its old content is kept');
  for (const { from, to } of stuck) notCovered.set(from, `it was moved to ${name(to)}`);
  for (const [path, reason] of failures) notCovered.set(path, reason);

  const listed = new Map<string, RestoredPath>();
  for (const { from, to } of renames) {
    // A thing that was moved twice is listed by where it began.
    listed.delete(name(to));
    listed.set(name(from), { path: name(from), action: 'move back' });
  }
  for (const { path: full, gitFolder, now, target, conflict, obstacle } of moves) {
    if (obstacle || notCovered.has(full)) continue;
    const path = name(gitFolder ?? full);
    const action = gitFolder ? 'git' : !target ? 'delete' : now ? 'restore' : 'recreate';
    // A folder that comes or goes with its files needs no line of its own.
    const isImplied = (target ?? now)?.kind === 'folder' && (action === 'delete' || action === 'recreate');
    if (conflict || !isImplied) listed.set(path, { path, action, ...(conflict && { conflict }) });
  }
  return {
    paths: [...listed.values()].sort((a, b) => (a.path < b.path ? -1 : 1)),
    notCovered: [...notCovered].map(([path, reason]) => ({ path: name(path), reason })),
  };
}
