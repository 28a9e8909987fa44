import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import { ancestors } from '../../base/fs/paths.ts';
import type { Environment } from '../../base/home.ts';
import { swallow } from '../../base/logger.ts';
import { releaseIgnoreFifos } from './ignore-fifos.ts';
import { gitRoot, type Repository } from './repository.ts';

/** Someone who types a prompt is not saving a file in the same moment. */
const PREFETCH_LIFETIME_MS = 2000;
const SYSTEM_CONFIG = '/etc/gitconfig';
const OFFLINE = { GIT_NO_LAZY_FETCH: '1' };

const rowsOf = (output: string | undefined) => output?.split('\0').slice(0, -1);

/** What only git can say about its index. Listing an index starts no program but the file system monitor, which is off. */
export class GitIndex {
  readonly #root: string;
  readonly #repository: Repository | undefined;
  readonly #env: Environment;
  readonly #findGit: () => string | undefined;
  readonly #isOfInterest: (path: string) => boolean;
  readonly #histories = new Map<string, { tips: string[]; blobs: Map<string, Set<string>> }>();
  #prefetched: { at: number; status: Promise<Map<string, string> | undefined> } | undefined;
  #loading: Promise<void> | undefined;
  /** Tracked files that an ignore rule matches all the same, and their folders. */
  #despiteRules = new Set<string>();
  /** The tracked files that `isOfInterest` picked. */
  #picked = new Set<string>();

  constructor(
    root: string,
    repository: Repository | undefined,
    env: Environment,
    findGit: () => string | undefined,
    isOfInterest: (path: string) => boolean,
  ) {
    this.#root = root;
    this.#repository = repository;
    this.#env = env;
    this.#findGit = findGit;
    this.#isOfInterest = isOfInterest;
  }

  /** Until this has settled, nothing counts as tracked. */
  load(again = false): Promise<void> {
    if (!this.#repository) return Promise.resolve();
    if (again || !this.#loading) this.#loading = this.#read();
    return this.#loading;
  }

  isTrackedDespiteRules(path: string): boolean {
    return this.#despiteRules.has(path);
  }

  /** For files of interest only. */
  isTracked(path: string): boolean {
    return this.#picked.has(path);
  }

  /** Whether two index files stage the same content, whatever file times they have noted. */
  async sameContent(a: string, b: string, gitFolder: string): Promise<boolean> {
    const list = (index: string) => this.#list(['--stage'], '/', { GIT_DIR: gitFolder, GIT_INDEX_FILE: index });
    const [first, second] = await Promise.all([list(a), list(b)]);
    return first !== undefined && first.join() === second?.join();
  }

  /**
   * git's two-letter state of each path below the root that is not as committed. A folder that is
   * untracked as a whole ends in a slash. Comparing files would run their filters, so those are blanked.
   */
  async status(signal?: AbortSignal): Promise<Map<string, string> | undefined> {
    const top = gitRoot(this.#root) ?? this.#root;
    const status = ['status', '--porcelain', '-z', '--no-renames', '--ignore-submodules=dirty', '.'];
    const rows = rowsOf(await this.output(status, signal));
    const depth = this.#root === top ? 0 : relative(top, this.#root).length + 1;
    return rows && new Map(rows.map((row) => [row.slice(3 + depth), row.slice(0, 2)]));
  }

  /** What a command that only reads prints in the workspace, with filters blanked. Gives `undefined` if it fails. */
  async output(args: string[], signal?: AbortSignal): Promise<string | undefined> {
    const top = this.#repository && gitRoot(this.#root);
    const filters = top && (await this.#withoutFilters(top));
    if (!filters) return undefined;
    return this.#run(['--no-optional-locks', ...args], this.#root, { ...filters, ...OFFLINE }, signal);
  }

  /** The blobs that each path has had in the history and index of the repository at `top`. Only new commits are read again. */
  async stored(top: string): Promise<Map<string, Set<string>> | undefined> {
    const { tips = [], blobs = new Map<string, Set<string>>() } = this.#histories.get(top) ?? {};
    const log = ['-c', 'log.showSignature=false', 'log', '-z', '--all', '--reflog'];
    const latest = await this.#git([...log, '--no-walk', '--format=%H'], top, OFFLINE);
    const changes = ['--format=', '--raw', '--root', '-m', '--no-abbrev', '--no-renames', '--ignore-missing'];
    const [rows, staged] = await Promise.all([
      this.#git([...log, ...changes, '--not', ...tips.slice(0, 1000)], top, OFFLINE),
      this.#list(['--stage'], top),
    ]);
    if (!latest || !rows || !staged) return undefined;
    const add = (name: string, id = '') => blobs.set(name, (blobs.get(name) ?? new Set<string>()).add(id));
    for (let n = 0; n < rows.length; n += 2) add(rows[n + 1] ?? '', rows[n]?.split(' ')[3]);
    for (const row of staged) add(row.slice(row.indexOf('\t') + 1), row.split(' ')[1]);
    this.#histories.set(top, { tips: latest, blobs });
    return blobs;
  }

  /** Starts `status` for a prompt that is about to come, unless a recent one will do. */
  prefetchStatus(): void {
    if (this.#prefetched && Date.now() - this.#prefetched.at < PREFETCH_LIFETIME_MS / 2) return;
    this.#prefetched = {
      at: Date.now(),
      status: this.status(AbortSignal.timeout(PREFETCH_LIFETIME_MS)).catch(swallow('prefetch git status')),
    };
  }

  /** `status`, or what was prefetched a moment ago. */
  recentStatus(signal: AbortSignal): Promise<Map<string, string> | undefined> {
    const { at = 0, status } = this.#prefetched ?? {};
    this.#prefetched = undefined;
    return status && Date.now() - at < PREFETCH_LIFETIME_MS ? status : this.status(signal);
  }

  /** The variables under which git runs no filter. Git is asked for them only if a config file may define one. */
  async #withoutFilters(top: string): Promise<Environment | undefined> {
    const { HOME = '', XDG_CONFIG_HOME } = this.#env;
    const { own, common } = this.#repository as Repository;
    const files = [
      SYSTEM_CONFIG,
      join(HOME, '.gitconfig'),
      join(XDG_CONFIG_HOME || join(HOME, '.config'), 'git', 'config'),
      join(common, 'config'),
      join(own, 'config.worktree'),
    ];
    const isPlain = (path: string) => !existsSync(path) || !/filter|include/i.test(readSmallFile(path) ?? 'filter');
    if (process.platform === 'linux' && files.every(isPlain)) return { GIT_CONFIG_SYSTEM: SYSTEM_CONFIG };

    const keys = await this.#git(['config', '-z', '--name-only', '--list'], top);
    const filters = keys?.filter((key) => key.startsWith('filter.'));
    const blanks = filters?.flatMap((key, n) => [
      [`GIT_CONFIG_KEY_${n}`, key],
      [`GIT_CONFIG_VALUE_${n}`, ''],
    ]);
    return blanks && { ...Object.fromEntries(blanks), GIT_CONFIG_COUNT: `${filters?.length}` };
  }

  async #read(): Promise<void> {
    const [staged = [], ignored = []] = await Promise.all([
      this.#list([], this.#root),
      this.#list(['--cached', '--ignored', '--exclude-standard'], this.#root),
    ]);
    this.#picked = new Set(staged.filter(this.#isOfInterest).map((name) => join(this.#root, name)));
    this.#despiteRules = new Set(ignored.flatMap((name) => ancestors(join(this.#root, name))));
  }

  #list(args: string[], cwd: string, variables?: Environment): Promise<string[] | undefined> {
    return this.#git(['ls-files', '-z', ...args], cwd, variables);
  }

  async #git(args: string[], cwd: string, variables?: Environment): Promise<string[] | undefined> {
    return rowsOf(await this.#run(args, cwd, variables));
  }

  #run(args: string[], cwd: string, variables?: Environment, signal?: AbortSignal): Promise<string | undefined> {
    const git = this.#findGit();
    const options = {
      cwd,
      env: { HOME: this.#env.HOME, XDG_CONFIG_HOME: this.#env.XDG_CONFIG_HOME, ...variables },
      signal,
      maxBuffer: 1 << 30,
      timeout: 30_000,
    };
    const listing = new Promise<string | undefined>((resolve) => {
      if (!git) return resolve(undefined);
      execFile(git, ['-c', 'core.fsmonitor=', ...args], options, (error, stdout) =>
        resolve(error ? undefined : stdout),
      );
    });
    releaseIgnoreFifos(gitRoot(this.#root) ?? this.#root, listing);
    return listing;
  }
}
