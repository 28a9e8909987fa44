import { type FSWatcher, statfsSync, type WatchEventType, watch } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Mutex } from '../base/async/mutex.ts';
import { attempt } from '../base/errors.ts';
import { decodeName, listExactly, onDisk } from '../base/fs/file-names.ts';
import { contains, identityOf, outermost, statOrNothing, underThisName } from '../base/fs/paths.ts';
import { logSwallowed } from '../base/logger.ts';
import { PLATFORM } from '../base/platform.ts';
import { DEPENDENCIES, isBuildFolderName } from './build-output.ts';
import type { GitIndex } from './git/git-index.ts';
import { type IgnoreRules, ignores, rulesAbove, rulesIn } from './git/ignore-rules.ts';
import { inGitFolder, type Repository } from './git/repository.ts';
import type { TreeEvents } from './tree-events.ts';

const MAX_PATHS = 300_000;
/** An ignored folder is followed only this far: less far if it is named like build output. */
const MAX_IGNORED_PATHS = 10_000;
const MAX_BUILD_PATHS = 500;
/** inotify drops events (IN_Q_OVERFLOW) past its queue's 16,384 without Node hearing of it, so a burst means a full scan. */
const BURST = 4000;
/** 9P, NFS, SMB and FUSE: changes made on the far side raise no inotify event. */
const REMOTE_FILE_SYSTEMS = [0x01021997, 0x6969, 0xff534d42, 0xfe534d42, 0x65735546];
/** Off Linux, a full scan of fewer paths is quicker than waiting for events, which macOS holds back for 50 ms. */
const FEW_PATHS = 2000;
const SLICE = 64;

interface Folder {
  names: Set<string>;
  rules: IgnoreRules;
  /** Shared by all folders under one ignored folder. */
  allowance?: { left: number };
  /** Its kind. A mount of another kind, such as /proc or a network share, is no part of the workspace. */
  fileSystem: number | undefined;
  watcher?: FSWatcher;
}

const fileSystemOf = (path: string): number | undefined => attempt(() => statfsSync(onDisk(path)).type >>> 0);

const childOf = (folder: string, name: string): string => (folder.endsWith(sep) ? folder : folder + sep) + name;

export interface WatcherOptions {
  roots: string[];
  repository?: Repository;
  index: GitIndex;
  excludes(path: string): boolean;
}

/**
 * The names in the workspace, kept current by watching its folders with inotify, or elsewhere the whole tree. After the
 * first scan, finding out what may have changed costs in proportion to what did, and not to the size of the workspace.
 */
export class WorkspaceWatcher {
  /** Folders that are not followed, each with its identity. */
  readonly skipped = new Map<string, string>();
  readonly #usesInotify: boolean;
  readonly #options: WatcherOptions;
  readonly #folders = new Map<string, Folder>();
  readonly #unwatched = new Set<string>();
  readonly #listeners: ((path: string) => void)[] = [];
  readonly #eventListeners: ((path: string, kind: WatchEventType) => void)[] = [];
  readonly #refreshes = new Mutex();
  #tree: TreeEvents | undefined;
  #dirty: Set<string>;
  #events = 0;
  #size = 0;
  #closed = false;

  constructor(options: WatcherOptions) {
    this.#options = options;
    this.#dirty = new Set(options.roots);
    this.#usesInotify =
      PLATFORM === 'linux' && !options.roots.some((root) => REMOTE_FILE_SYSTEMS.includes(statfsSync(root).type >>> 0));
  }

  /** If not, every refresh is a full scan. */
  get isWatched(): boolean {
    return this.#usesInotify || this.#tree !== undefined;
  }

  /** Hears, during `refresh`, of every path that appeared, went or may have changed. */
  onPath(listener: (path: string) => void): void {
    this.#listeners.push(listener);
  }

  /** Hears of a path as soon as it raises an event. */
  onEvent(listener: (path: string, kind: WatchEventType) => void): void {
    this.#eventListeners.push(listener);
  }

  /** The paths that have raised an event since the last refresh. */
  get dirty(): Iterable<string> {
    return this.#dirty;
  }

  /** The magic number of a followed folder's file system, on Linux. */
  fileSystemOf(folder: string): number | undefined {
    return process.platform === 'linux' ? this.#folders.get(folder)?.fileSystem : undefined;
  }

  has(path: string): boolean {
    return this.#folders.get(dirname(path))?.names.has(basename(path)) ?? false;
  }

  get index(): GitIndex {
    return this.#options.index;
  }

  get size(): number {
    return this.#size;
  }

  *paths(withGitFolders = true): Generator<string> {
    for (const [path, { names }] of this.#folders) {
      if (withGitFolders || !inGitFolder(path, this.#options.repository))
        for (const name of names) yield childOf(path, name);
    }
  }

  isIgnored(path: string, isFolder = false): boolean {
    const parent = this.#folders.get(dirname(path));
    if (!parent || this.#options.index.isTrackedDespiteRules(path)) return false;
    return parent.allowance !== undefined || ignores(parent.rules, path, isFolder);
  }

  follows(folder: string): boolean {
    return this.#options.roots.some((root) => contains(root, folder));
  }

  /** Follows a folder above the workspace too, from the next refresh. */
  addRoot(folder: string): void {
    for (const root of this.#options.roots) if (contains(folder, root)) this.#forget(root);
    this.#options.roots = outermost([...this.#options.roots, folder]);
    this.#dirty.add(folder);
  }

  refresh(): Promise<void> {
    return this.#refreshes.run(() => this.#catchUp());
  }

  /** Has the next refresh scan these paths, on systems that can lose an event with no sign of it. */
  markSuspect(paths: string[]): void {
    if (this.#tree) for (const path of paths) this.#dirty.add(path);
  }

  /** On those systems, lists every folder again. */
  async recheck(): Promise<void> {
    this.markSuspect(this.#options.roots);
    if (this.#tree) await this.refresh();
  }

  close(): void {
    this.#closed = true;
    this.#tree?.close();
    for (const { watcher } of this.#folders.values()) watcher?.close();
  }

  async #catchUp(): Promise<void> {
    // Events of a finished command are in the kernel's queue already; two turns of the loop include a poll.
    await nextTurn();
    await nextTurn();
    const unwatched = (await this.#changedInTree()) ?? this.#unwatched;
    const dirty = this.#events >= BURST ? [...this.#options.roots] : [...this.#dirty, ...unwatched];
    this.#dirty = new Set();
    this.#events = 0;
    const reruled = dirty.filter((path) => basename(path) === '.gitignore').map(dirname);
    dirty.push(...reruled);
    await this.#options.index.load(reruled.length > 0);

    // A folder may have been replaced by another of the same name, whose watch would be dead.
    for (const path of dirty) this.#forget(path);
    const queue = [...new Set(dirty)].filter((path) => this.#renew(path));
    for (let n = 0; n < queue.length && !this.#closed; n++) {
      for (const child of this.#open(queue[n] as string)) queue.push(child);
      if (n % SLICE === SLICE - 1) await nextTurn();
    }
  }

  async #changedInTree(): Promise<string[] | undefined> {
    if (!this.#tree && (PLATFORM === 'darwin' || PLATFORM === 'win32') && this.#size > FEW_PATHS) {
      const { TreeEvents } = await import('./tree-events.ts');
      this.#tree = new TreeEvents((folder) => this.#folders.get(folder)?.names);
    }
    return this.#closed ? undefined : this.#tree?.drain(this.#options.roots, (folder) => this.#report(folder));
  }

  /** Takes note of one path, and says whether it is a folder to open. */
  #renew(path: string): boolean {
    const parent = this.#folders.get(dirname(path));
    if (!parent) return this.#options.roots.includes(path);
    const stats = underThisName(path, statOrNothing(path));
    if (!stats?.isDirectory())
      for (const each of this.skipped.keys()) if (contains(path, each)) this.skipped.delete(each);
    if (this.#isLeftOut(path)) return false;
    this.#count(parent, -1);
    if (stats) parent.names.add(basename(path));
    else parent.names.delete(basename(path));
    this.#count(parent, 1);
    this.#report(path);
    return stats?.isDirectory() ?? false;
  }

  /** Starts following a folder, and gives its subfolders. */
  #open(path: string): string[] {
    if (this.#folders.has(path)) return [];
    if (this.skipped.has(path)) return this.#skip(path);
    const parent = this.#folders.get(dirname(path));
    const inGit = inGitFolder(path, this.#options.repository);
    const left = isBuildFolderName(path) ? MAX_BUILD_PATHS : MAX_IGNORED_PATHS;
    const allowance = parent?.allowance ?? (!inGit && this.isIgnored(path, true) ? { left } : undefined);
    const folder: Folder = {
      names: new Set(),
      rules: inGit ? [] : (parent?.rules ?? rulesAbove(path, this.#options.repository)),
      allowance,
      fileSystem: fileSystemOf(path),
    };
    // The watch comes first, so that nothing falls between it and the listing.
    const isLeft =
      parent !== undefined &&
      (DEPENDENCIES.has(basename(path)) || inGit?.name === 'lfs' || folder.fileSystem !== parent.fileSystem);
    folder.watcher = isLeft ? undefined : this.#watch(path);
    const entries = isLeft ? undefined : listExactly(path);
    if (!entries || entries.length > Math.min(allowance?.left ?? Infinity, MAX_PATHS - this.#size)) {
      folder.watcher?.close();
      return this.#skip(path);
    }

    if (entries.some(({ name }) => name === '.gitignore')) folder.rules = [...rulesIn(path), ...folder.rules];
    this.#folders.set(path, folder);
    if (!folder.watcher) this.#unwatched.add(path);
    const subfolders: string[] = [];
    for (const entry of entries) {
      const child = childOf(path, entry.name);
      if (this.#isLeftOut(child)) continue;
      folder.names.add(entry.name);
      this.#report(child);
      if (entry.isDirectory()) subfolders.push(child);
    }
    this.#count(folder, 1);
    return subfolders;
  }

  /** It stays skipped while it exists: files that came into view later would seem to have just been created. */
  #skip(path: string): [] {
    const stats = statOrNothing(path);
    this.skipped.set(path, stats ? identityOf(stats) : '');
    return [];
  }

  #forget(path: string): void {
    const folder = this.#folders.get(path);
    if (!folder) return;
    folder.watcher?.close();
    this.#folders.delete(path);
    this.#unwatched.delete(path);
    this.#count(folder, -1);
    for (const child of [...folder.names].map((name) => join(path, name))) {
      this.#report(child);
      this.#forget(child);
    }
  }

  #count({ names, allowance }: Folder, sign: 1 | -1): void {
    this.#size += sign * names.size;
    if (allowance) allowance.left -= sign * names.size;
  }

  #watch(path: string): FSWatcher | undefined {
    if (!this.#usesInotify) return undefined;
    try {
      return watch(onDisk(path), { persistent: false, encoding: 'buffer' }, (kind, name) => {
        this.#events++;
        const child = join(path, name ? decodeName(name) : '');
        this.#dirty.add(child);
        for (const listener of this.#eventListeners) listener(child, kind);
      }).on('error', () => this.#dirty.add(path));
    } catch (error) {
      // Out of inotify watches (ENOSPC): this folder is listed again at every refresh instead.
      logSwallowed('watch a folder', error);
      return undefined;
    }
  }

  /** A lock of git's is never worth bringing back. */
  #isLeftOut(path: string): boolean {
    return (
      this.#options.excludes(path) ||
      (path.endsWith('.lock') && inGitFolder(path, this.#options.repository) !== undefined)
    );
  }

  #report(path: string): void {
    for (const listener of this.#listeners) listener(path);
  }
}
