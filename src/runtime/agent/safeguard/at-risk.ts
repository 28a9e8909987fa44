import type { Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { tryListing } from '../../base/fs/files.ts';
import { ancestors, contains, displayPath, statOrNothing } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';
import type { BuildOutput } from '../../workspace/build-output.ts';
import { MIB } from '../../workspace/checkpoints/store/size-limits.ts';
import type { Snapshot } from '../../workspace/checkpoints/store/snapshot.ts';
import { gitRoot, inGitFolder } from '../../workspace/git/repository.ts';
import type { Guarded } from './guard.ts';
import type { Target } from './script.ts';

const SLICE = 256;

/** Something that a command may destroy, and whose content the workspace's snapshot does not hold. */
export interface AtRisk {
  path: string;
  stats: Stats;
  /** The copy knows of it, and so will record what becomes of it. */
  isFollowed: boolean;
  /** A log, or a file among dependencies or build output. */
  isByProduct: boolean;
}

export interface RiskContext {
  toolContext: Pick<Guarded, 'root' | 'watcher' | 'boundary'>;
  snapshot: Snapshot;
  output: BuildOutput;
  /** Whether the command can change a path, and it is the user's. */
  isInReach(path: string): boolean;
  /** git's two letters for each path that is not as committed. */
  status(): Promise<Map<string, string> | undefined>;
  signal?: AbortSignal;
}

/** Walks a target, passing over what is covered already and what a build makes again. */
export async function* atRiskIn(target: Target, context: RiskContext): AsyncGenerator<AtRisk> {
  const { toolContext, snapshot, output, isInReach, signal } = context;
  const { repository, writable } = toolContext.boundary;
  const isDeep = target.isRecursive || target.picks !== undefined;
  const stack = isInReach(target.path)
    ? [target.path]
    : isDeep
      ? writable.filter((each) => contains(target.path, each))
      : [];
  for (let path = stack.pop(), count = 1; path !== undefined; path = stack.pop(), count++) {
    if (count % SLICE === 0) await nextTurn(undefined, { signal });
    // The copy may still hold a folder that only an earlier session had added.
    const kind = toolContext.watcher.follows(path) ? snapshot.kindOf(path) : undefined;
    if (kind === 'file' || kind === 'link' || !isInReach(path)) continue;
    // git leaves its own folder alone, and its locks are not worth bringing back.
    if (inGitFolder(path, repository) && (target.git || (target.isGuess && isDeep) || path.endsWith('.lock'))) continue;
    const stats = statOrNothing(path);
    if (!stats) continue;
    const isOutput = output.hasFolder(stats.isDirectory() ? path : dirname(path));
    // One small file that is named, as when a dependency is patched, costs nothing to save.
    if (isOutput && (isDeep || stats.size > MIB)) continue;
    if (stats.isDirectory()) {
      if (!isDeep || (target.git && target.git !== 'ignored' && toolContext.watcher.isIgnored(path, true))) continue;
      for (const { name } of tryListing(path) ?? []) stack.push(join(path, name));
      if (kind) continue;
    } else if (!stats.isFile() && !stats.isSymbolicLink()) continue;
    if (target.picks && !target.picks(slashed(relative(target.path, path)))) continue;
    if (await hasGitStatus(path, target, context))
      yield { path, stats, isFollowed: kind !== undefined, isByProduct: isOutput || path.endsWith('.log') };
  }
}

async function hasGitStatus(
  path: string,
  { git }: Target,
  { toolContext: { root, watcher }, status }: RiskContext,
): Promise<boolean> {
  if (!git) return true;
  const isIgnored = ancestors(path).some((each) => watcher.isIgnored(each, each !== path));
  if (git === 'ignored' || isIgnored) return git === 'ignored' && (isIgnored || !contains(root, path));
  // Of another repository's files nothing is known, so any may be meant.
  if (git === 'unignored' || !contains(root, path) || gitRoot(dirname(path)) !== gitRoot(root)) return true;
  const states = await status();
  if (!states) return true;
  const names = ancestors(path).map((each) => displayPath(root, each) + (each === path ? '' : '/'));
  const state = names.map((name) => states.get(name)).find(Boolean);
  return state !== undefined && (state === '??') === (git === 'untracked');
}
