import { basename, resolve } from 'node:path';
import { groupBy } from '../../../base/collections.ts';
import { ancestors, contains, displayPath } from '../../../base/fs/paths.ts';
import { BuildOutput } from '../../build-output.ts';
import { installedFrom } from '../../related-files.ts';
import type { Step } from '../store/journal.ts';
import type { Plan } from './plan.ts';
import type { RestoredPath, RestoreResult } from './restorer.ts';

const NOT_FOLLOWED = 'dependencies and build output are not followed';
/** Nobody misses these. */
const CACHE = /^(__pycache__|\.\w+_cache)$/;
const MAX_LINES_PER_BUILD = 3;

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
    if (!moves.some(({ path }) => path !== folder && contains(folder, path))) notCovered.set(folder, NOT_FOLLOWED);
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
  collapseBuildOutput(listed, notCovered, root);
  return {
    paths: [...listed.values()].sort((a, b) => (a.path < b.path ? -1 : 1)),
    notCovered: [...notCovered].map(([path, reason]) => ({ path: name(path), reason })),
  };
}

/** A build changes hundreds of files, which would bury the few that matter. */
function collapseBuildOutput(listed: Map<string, RestoredPath>, notCovered: Map<string, string>, root: string): void {
  const output = new BuildOutput(root);
  const buildOf = (path: string) => ancestors(resolve(root, path)).findLast((folder) => output.hasFolder(folder));
  for (const path of [...notCovered.keys()]) {
    const build = buildOf(path);
    if (!build) continue;
    const reason = notCovered.get(build) ?? NOT_FOLLOWED;
    notCovered.delete(path);
    if (!CACHE.test(basename(build))) notCovered.set(build, reason);
  }

  const builds = groupBy(listed.values(), ({ path, conflict }) => (conflict ? undefined : buildOf(path)));
  for (const [build, within] of builds) {
    if (within.length <= MAX_LINES_PER_BUILD) continue;
    for (const { path } of within) listed.delete(path);
    const path = displayPath(root, build);
    listed.set(path, { path, action: 'restore' });
  }
}
