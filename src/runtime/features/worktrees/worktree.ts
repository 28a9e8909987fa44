import { mkdirSync, mkdtempSync, promises, rmdirSync, rmSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { isFolder, tryListing } from '../../base/fs/files.ts';
import { tryLease } from '../../base/fs/lease.ts';
import { withLock } from '../../base/fs/lock.ts';
import { statDirectly, statOrNothing } from '../../base/fs/paths.ts';
import { logSwallowed, swallow } from '../../base/logger.ts';
import type { Git } from '../../workspace/git/git.ts';
import { repositoryOf } from '../../workspace/git/repository.ts';
import { mergeFile, sameVersion, type Version } from '../../workspace/merge.ts';
import { putFiles, readVersion } from './files.ts';
import { copyIgnored, isDependency } from './ignored.ts';
import { SESSIONS } from './populate.ts';
import type { FileStates, RecordStore, WorktreeRecord } from './record.ts';
import { discard } from './trash.ts';

export interface WorktreeInfo {
  name: string;
  /** The folder to work in: the counterpart of the workspace. */
  path: string;
  branch: string;
  /** What it is for, such as an attempt's result. */
  note?: string;
}

/** What became of a file since the worktree was made. `path` is from the top of the work tree. */
export interface WorktreeChange {
  path: string;
  before: Version;
  after: Version;
}

export interface Place {
  git: Git;
  name: string;
  top: string;
  /** Of the workspace, within the work tree. */
  subfolder: string;
  store: RecordStore;
  /** git reads all worktrees' records while it adds one, and fails on any that is half made. */
  exclusively<T>(work: () => Promise<T>): Promise<T>;
}

export const branchOf = (name: string): string => `a3s/${name}`;

const isIn = (folders: string[], path: string) => folders.some((each) => path === each || path.startsWith(`${each}/`));

export class Worktree {
  readonly record: WorktreeRecord;
  readonly #place: Place;

  constructor(place: Place, record: WorktreeRecord) {
    this.#place = place;
    this.record = record;
  }

  get info(): WorktreeInfo {
    const { name, top, subfolder } = this.#place;
    return { name, path: join(top, subfolder), branch: branchOf(name), note: this.record.note };
  }

  get top(): string {
    return this.#place.top;
  }

  update(change: Partial<WorktreeRecord>): void {
    this.#place.store.write(Object.assign(this.record, change));
  }

  /** With `defers`, each node_modules is left empty for a later call: they are the largest, and no check is found by them. */
  async copyDependencies(defers = false): Promise<void> {
    const { top } = this.#place;
    const { origin, missing } = this.record;
    const later = missing.filter(
      (path) => defers && posix.basename(path) === 'node_modules' && isFolder(join(origin, path)),
    );
    for (const path of missing) {
      if (later.includes(path)) mkdirSync(join(top, path), { recursive: true });
      else await copyIgnored({ path, origin, top, staging: this.#staging });
    }
    if (missing.length > later.length) this.update({ missing: later });
  }

  /** Frees their space. They are copied again when the worktree is next opened. */
  async dropDependencies(): Promise<void> {
    const missing = this.record.ignored.filter((path) => isDependency(join(this.top, path)));
    this.update({ missing });
    await this.#delete(missing);
  }

  /** Committed or not, in submodules too. */
  async changes(): Promise<WorktreeChange[]> {
    if (!this.record.saved) return this.#changes();
    // Either a crash left other files in it, or another process is trying them now.
    const release = tryLease(this.#place.store.folder, 'trial');
    if (!release) throw new A3sError('SESSION_BUSY', `Checks are running in ${this.info.name}.`, 'Wait for them.');
    await this.#restore().finally(release);
    return this.#changes();
  }

  /** Runs `work` with these files in place, and then puts back all that changed. After a crash, the next look does. */
  withFiles<T>(files: WorktreeChange[], work: () => Promise<T>): Promise<T> {
    const { store, top } = this.#place;
    const kept = (changes: WorktreeChange[]): FileStates => changes.map(({ path, after }) => [path, store.keep(after)]);
    return withLock({ folder: store.folder, name: 'trial' }, async () => {
      this.update({ saved: kept(await this.#changes()) });
      try {
        putFiles(top, kept(files), store);
        return await work();
      } finally {
        await this.#restore();
      }
    });
  }

  /** What the original's files become with this work merged in. Paths in `overwrite` take the worktree's side of a conflict. */
  async merge(overwrite: string[] = []) {
    const { store, top } = this.#place;
    const { origin } = this.record;
    const changes = new Map((await this.changes()).map((change) => [change.path, change]));
    const applied = new Map(this.record.applied);
    // A file that went back to how it began is a change from what was applied.
    for (const path of applied.keys()) {
      const after = changes.has(path) ? undefined : readVersion(top, path);
      if (after !== undefined) changes.set(path, { path, before: after, after });
    }
    const merged: WorktreeChange[] = [];
    const conflicts: { path: string; reason: string }[] = [];
    for (const { path, before, after } of changes.values()) {
      const ours = readVersion(origin, path);
      const earlier = applied.has(path) ? store.load(applied.get(path) ?? null) : before;
      const reversal = mergeFile(earlier, ours, before);
      const wasUndone = reversal.conflict === undefined && sameVersion(reversal.merged, ours);
      const result = mergeFile(wasUndone ? before : earlier, ours, after);
      if (result.conflict === undefined) {
        if (!sameVersion(result.merged, ours)) merged.push({ path, before: ours, after: result.merged });
      } else if (overwrite.includes(path)) merged.push({ path, before: ours, after });
      else conflicts.push({ path, reason: result.conflict });
    }
    const noteApplied = () =>
      this.update({ applied: [...changes.values()].map(({ path, after }) => [path, store.keep(after)]) });
    return { merged, conflicts, noteApplied };
  }

  /** The files whose changes the original lacks. */
  async pending(): Promise<string[]> {
    const { merged, conflicts } = await this.merge();
    return [...merged, ...conflicts].map(({ path }) => path).sort();
  }

  /** Commits all to its branch, and removes the checkout. Gives the diffstat. */
  async commitAndRemove(message: string): Promise<string> {
    const { git, top, name } = this.#place;
    const [[, base = ''] = [], ...nested] = this.record.commits;
    const submodules = nested.map(([path]) => path);
    if ((await this.changes()).some(({ path }) => isIn(submodules, path)))
      throw new A3sError(
        'TOOL_FAILED',
        `It changed a submodule, which no branch can hold. \`a3s worktree apply ${name}\` brings it back.`,
      );
    // Git would enter a submodule, and obey its config.
    await this.#delete([...this.record.ignored, ...submodules.map((path) => `${path}/.git`)]);
    await git.run(top, ['add', '--all']);
    if (await git.text(top, 'diff', '--cached', '--name-only'))
      await git.run(top, ['commit', '--quiet', '-m', message]);
    const stat = await git.text(
      top,
      'diff',
      '--stat',
      '--no-ext-diff',
      '--no-textconv',
      '--ignore-submodules=dirty',
      base,
    );
    await git.run(top, ['update-ref', `refs/heads/${branchOf(name)}`, stat ? 'HEAD' : base]);
    await this.remove();
    return stat;
  }

  /** Whatever it holds. Its branch stays if it has commits of its own, and is then given. */
  async remove(): Promise<string | undefined> {
    const { git, top, name, store, exclusively } = this.#place;
    const { origin, commits } = this.record;
    const own = statOrNothing(join(top, '.git')) && repositoryOf(top)?.own;
    try {
      this.update({ isReady: false });
    } catch (error) {
      // A full disk is a reason to remove it.
      logSwallowed('mark a worktree as being removed', error);
    }
    await this.#delete(this.record.ignored);
    for (const folder of [this.#staging, top])
      await promises.rm(folder, { recursive: true, force: true, maxRetries: 2 });
    const ref = `refs/heads/${branchOf(name)}`;
    const tip = await git.text(origin, 'for-each-ref', '--format=%(objectname)', ref);
    const isKept = tip !== '' && tip !== commits[0]?.[1];
    await exclusively(async () => {
      if (own) rmSync(own, { recursive: true, force: true });
      else await git.run(origin, ['worktree', 'remove', '--force', '--force', top]).catch(swallow('forget a worktree'));
      if (tip && !isKept) await git.run(origin, ['update-ref', '-d', ref, tip]);
      if (tryListing(dirname(top))?.length === 0) rmdirSync(dirname(top));
    });
    rmSync(store.folder, { recursive: true, force: true });
    return isKept ? branchOf(name) : undefined;
  }

  get #staging(): string {
    return join(this.top, '..', `.${this.#place.name}.copy`);
  }

  async #delete(paths: string[]): Promise<void> {
    for (const path of paths.map((each) => join(this.top, each)).filter((each) => statDirectly(each))) {
      if (isDependency(path)) await discard(path, join(this.top, '..', '..'));
      else await promises.rm(path, { recursive: true, force: true });
    }
  }

  async #restore(): Promise<void> {
    const { store, top } = this.#place;
    const atStart = (await this.#changes()).map(({ path, before }) => [path, store.keep(before)] as const);
    const states = [...new Map([...atStart, ...(this.record.saved ?? [])])];
    putFiles(
      top,
      states.filter(([, state]) => state?.kind !== 'opaque'),
      store,
    );
    this.update({ saved: undefined });
  }

  async #changes(): Promise<WorktreeChange[]> {
    const { store, top } = this.#place;
    if (!statOrNothing(join(top, '.git'))) {
      const { name } = this.#place;
      throw new A3sError(
        'INVALID_ARGUMENT',
        `The worktree ${name} is gone from ${top}.`,
        `Run \`a3s worktree remove --force ${name}\`.`,
      );
    }
    const atStart = new Map<string, () => Version>();
    for (const [path, commit] of this.record.commits)
      for (const [name, version] of await this.#committedVersions(path, commit))
        atStart.set(posix.join(path, name), () => version);
    for (const [path, state] of this.record.uncommitted) atStart.set(path, () => store.load(state));
    return [...atStart.keys()].sort().flatMap((path) => {
      const change = { path, before: atStart.get(path)?.() ?? null, after: readVersion(top, path) };
      return sameVersion(change.before, change.after) ? [] : change;
    });
  }

  /** For each file of one checkout that may differ from its commit, what git would check out. */
  async #committedVersions(path: string, commit: string): Promise<Map<string, Version>> {
    const { top, store } = this.#place;
    const cwd = join(top, path);
    if (!statDirectly(cwd)?.isDirectory()) return new Map();
    const location: Record<string, string> = path ? { GIT_DIR: store.gitFolderOf(path), GIT_WORK_TREE: cwd } : {};
    const git = this.#place.git.with(location);
    const [differing, untracked] = await Promise.all([
      git.list(
        cwd,
        'diff',
        '-z',
        '--name-status',
        '--no-renames',
        '--no-ext-diff',
        '--ignore-submodules=all',
        commit,
        '--',
      ),
      git.list(cwd, 'ls-files', '-z', '--others', '--exclude-standard'),
    ]);
    const isWork = (name: string) =>
      !name.endsWith('/') &&
      !SESSIONS.test(name) &&
      !BY_PRODUCTS.test(name) &&
      !isIn(this.record.ignored, posix.join(path, name));
    const added = differing.filter((_, n) => n % 2 === 1 && differing[n - 1] === 'A');
    const paths = differing.filter((_, n) => n % 2 === 1 && differing[n - 1] !== 'A');
    const versions = new Map<string, Version>([...untracked, ...added].filter(isWork).map((name) => [name, null]));
    if (paths.length === 0) return versions;

    const scratch = await promises.realpath(mkdtempSync(join(store.folder, 'checkout-')));
    try {
      const aside = git.with({ ...location, GIT_INDEX_FILE: join(scratch, 'index') });
      await aside.run(cwd, ['read-tree', commit]);
      await aside.run(cwd, ['checkout-index', '-z', '--stdin', `--prefix=${scratch}/files/`], paths);
      for (const name of paths) versions.set(name, readVersion(join(scratch, 'files'), name));
      return versions;
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
}

/** What installing and testing leave behind in a repository that does not ignore it. */
export const BY_PRODUCTS = /(^|\/)(node_modules|\.venv|__pycache__|\.(pytest|mypy|ruff)_cache)\//;
