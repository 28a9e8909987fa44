import { constants, copyFileSync, cpSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { contains, isDirect, statOrNothing } from '../../base/fs/paths.ts';
import { swallow } from '../../base/logger.ts';
import { setMark } from '../../workspace/file-state.ts';
import type { Git } from '../../workspace/git/git.ts';
import { repositoryOf } from '../../workspace/git/repository.ts';
import { putFiles, readVersion } from './files.ts';
import { isCache, isDependency, isSmall } from './ignored.ts';
import type { RecordStore, WorktreeRecord } from './record.ts';

/** Sessions are nobody's uncommitted work. */
export const SESSIONS = /(^|\/)\.a3s\/tui(\/|$)/;

interface Population {
  git: Git;
  store: RecordStore;
  record: WorktreeRecord;
  top: string;
  fromHead: boolean;
  /** Ignored paths that are too large to copy are added to it. */
  leftOut: string[];
}

/** Fills the checkout at `path`, and the submodules in it, and notes in `record` what it started with. */
export async function populate(
  population: Population,
  path: string,
  commit: string,
  reader = population.git,
): Promise<void> {
  const { git, record, top, fromHead, leftOut } = population;
  const [source, target] = [join(record.origin, path), join(top, path)];
  const [status, flagged, submodules] = await Promise.all([
    reader.list(
      source,
      'status',
      '--porcelain',
      '-z',
      '--no-renames',
      '-uall',
      '--ignored=matching',
      '--ignore-submodules=all',
    ),
    fromHead ? [] : reader.list(source, 'ls-files', '-z', '-v'),
    statOrNothing(join(source, '.gitmodules'))
      ? reader.list(source, 'config', '-z', '--file', '.gitmodules', '--get-regexp', '\\.path$').catch(() => [])
      : [],
    git.run(target, ['read-tree', '-u', '--reset', commit]),
  ]);

  const changed = new Set<string>();
  const ignored = new Set<string>();
  const nested = new Set(submodules.map((line) => line.slice(line.indexOf('\n') + 1)));
  const dependencies = new Map<string, string | undefined>();
  /** An environment that ignores itself, or that nothing ignores, is listed in pieces. */
  const dependencyAround = (name: string): string | undefined => {
    const folder = posix.dirname(name);
    if (folder === '.') return undefined;
    if (!dependencies.has(folder)) {
      const isOne = /(^|\/)node_modules$/.test(folder) || statOrNothing(join(source, folder, 'pyvenv.cfg'));
      dependencies.set(
        folder,
        dependencyAround(folder) ?? (isOne && !statOrNothing(join(target, folder)) ? folder : undefined),
      );
    }
    return dependencies.get(folder);
  };
  for (const line of status) {
    const [code, name] = [line.slice(0, 2), line.slice(3).replace(/\/$/, '')];
    if (SESSIONS.test(name)) continue;
    const dependency = code === '??' || code === '!!' ? dependencyAround(name) : undefined;
    if (dependency || code === '!!') ignored.add(dependency ?? name);
    else if (!fromHead) (line.endsWith('/') ? nested : changed).add(name);
  }
  // `status` passes over what is marked assume-unchanged or skip-worktree.
  for (const line of flagged)
    if (/^[a-zS]/.test(line) && statOrNothing(join(source, line.slice(2)))) changed.add(line.slice(2));
  copyUncommitted(
    population,
    [...changed].filter((name) => !nested.has(name)).map((name) => posix.join(path, name)),
  );

  for (const name of ignored) {
    const place = join(source, name);
    if (!isDependency(place) && (isCache(place) || name === '.a3s')) continue;
    if (statOrNothing(join(target, name))) continue;
    (isDependency(place) || isSmall(place) ? record.ignored : leftOut).push(posix.join(path, name));
  }
  for (const name of nested) {
    const place = join(source, name);
    if (place !== source && contains(source, place) && isDirect(place) && statOrNothing(join(place, '.git')))
      await cloneNested(population, posix.join(path, name), `${commit}:${name}`, source);
  }
}

function copyUncommitted({ store, record, top }: Population, paths: string[]): void {
  const states = paths.map((path) => [path, store.keep(readVersion(record.origin, path))] as const);
  const large = states.filter(([, state]) => state?.kind === 'opaque');
  putFiles(
    top,
    states.map(([path, state]) => [path, state?.kind === 'opaque' ? null : state]),
    store,
  );
  for (const [path, state] of large) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    copyFileSync(join(record.origin, path), join(top, path), constants.COPYFILE_FICLONE);
    setMark(join(top, path), state?.digest ?? '');
  }
  for (const [path, state] of states) record.uncommitted.push([path, state]);
}

/** A submodule becomes a clone, so that nothing done in it reaches the original's. */
async function cloneNested(population: Population, path: string, gitlink: string, parent: string): Promise<void> {
  const { git, store, record, top, fromHead, leftOut } = population;
  const [source, target] = [join(record.origin, path), join(top, path)];
  const reader = await git.distrusting(source).catch(swallow('open a nested repository'));
  if (!reader) return void leftOut.push(path);
  const commitOf = (cwd: string, name: string) =>
    reader.text(cwd, 'rev-parse', '--verify', name).catch(swallow('find a commit'));
  const recorded = fromHead ? await commitOf(parent, gitlink) : 'HEAD';
  const commit = recorded && (await commitOf(source, `${recorded}^{commit}`));
  if (!commit || !isDirect(dirname(target))) return void leftOut.push(path);
  // The sandbox can read the repository's git folder, and no other place of the original.
  const isInSight = contains(
    repositoryOf(top)?.common ?? top,
    await git.text(source, 'rev-parse', '--absolute-git-dir'),
  );
  rmSync(target, { recursive: true, force: true });
  await git.run(top, [
    'clone',
    '--quiet',
    '--no-checkout',
    '--template=',
    isInSight ? '--shared' : '--no-hardlinks',
    source,
    target,
  ]);
  await git.run(target, ['update-ref', '--no-deref', 'HEAD', commit]);
  record.commits.push([path, commit]);
  await populate(population, path, commit, reader);
  const own = store.gitFolderOf(path);
  await git.run(top, ['clone', '--quiet', '--bare', '--shared', '--template=', target, own]);
  // Git goes by the index's own time to tell which entries it must not trust.
  cpSync(join(target, '.git', 'index'), join(own, 'index'), { preserveTimestamps: true });
}
