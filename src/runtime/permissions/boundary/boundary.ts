import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { getOrInsert } from '../../base/collections.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { ancestors, contains, statOrNothing } from '../../base/fs/paths.ts';
import { expandPath, worktreesFolder } from '../../base/home.ts';
import { folded, PLATFORM, slashed } from '../../base/platform.ts';
import type { Config } from '../../config/load.ts';
import { gitRoot, type Repository, repositoryOf } from '../../workspace/git/repository.ts';
import type { Grants } from '../rules/grants.ts';
import { type Access, isReachable, mountAt, type Place } from './places.ts';
import { PrivateTmp, TMP } from './private-tmp.ts';
import { credentialPaths, deniedPaths, guardedPaths, makePlaceholders, real } from './protected-paths.ts';
import type { Toolchain } from './toolchain.ts';

/** Where a workspace keeps its sessions. What was once approved for reading is in them. */
const SESSION_LOGS = /^.*?[\\/]\.a3s[\\/]tui(?=[\\/]|$)/;
const TOOLS_OWN = /(^|\/)(\.[^./]|caches?(\/|$)|go\/pkg(\/|$))/i;
/** The sandbox has its own of these. a3s's would show its keys. */
const KERNEL = ['/proc', '/dev'];

const SHARED_GIT_FOLDERS = ['objects', 'lfs', 'refs/heads/a3s', 'logs/refs/heads/a3s'];

interface Session {
  grants: Pick<Grants, 'of'>;
  sandboxOff: boolean;
}

/** Which paths are the agent's. The file tools and the sandbox both take their limits from here. */
export class Boundary {
  readonly root: string;
  /** The user's home, by its real path. */
  readonly home: string;
  readonly repository: Repository | undefined;
  /** The top of the repository's work tree, or else the workspace. */
  readonly top: string;
  /** Whether it is a worktree of a3s's, from which nothing may change the original's index, branches or stash. */
  readonly isIsolated: boolean;
  /** What commands may write of the repository's git folder. */
  readonly gitFolders: string[];
  /** Never writable unasked, since something outside the sandbox would later run or believe it. */
  readonly guarded: string[];
  /** Credentials and a3s's own files. They are not readable even inside the workspace. */
  readonly hidden: string[];
  /** The user's skills that are in use. Readable, though they may lie inside a hidden folder. */
  readonly revealed: string[] = [];
  /** Where long tool output is kept. Readable, though it lies inside a hidden folder. */
  readonly outputFolder: string;
  /** The sandbox's own cache, for compilers and package managers. */
  readonly cacheFolder: string;
  readonly tmp = new PrivateTmp();
  /** Set once `loadToolchain` has settled. */
  toolchain: Toolchain | undefined;
  /** Set once a sandbox has failed to start. */
  lacksSandbox = false;
  readonly #config: Config;
  readonly #session: Session | undefined;
  /** What a subagent does from its worktree is beyond undo, so it only reads the added folders that hold work. */
  readonly #isWorktree: boolean;
  readonly #credentials: string[];
  readonly #denied: string[];
  /** The home and the host's temporary folders: hidden but for what is opened in them. */
  readonly #concealed: string[];
  readonly #located = new Map<string, string[]>();
  #opened: { key: string; readable: string[]; writable: string[] } | undefined;
  #loading: Promise<Toolchain> | undefined;

  constructor(
    root: string,
    sessionId: string,
    config: Config,
    keyFiles: string[],
    session?: Session,
    isWorktree = false,
  ) {
    const { home } = config;
    this.root = root;
    this.home = real([home.user])[0] ?? home.user;
    this.#config = config;
    this.#session = session;
    this.#isWorktree = isWorktree;
    this.#concealed = real([home.user, ...(PLATFORM === 'linux' ? [TMP, '/run', '/var/tmp', tmpdir()] : [])]).filter(
      (path) => dirname(path) !== path,
    );
    const top = gitRoot(root) ?? root;
    // A repository of dotfiles would open the whole home.
    const repository =
      top !== root && this.#concealed.some((path) => contains(top, path)) ? undefined : repositoryOf(root);
    this.repository = repository;
    this.top = repository ? top : root;
    this.isIsolated = repository?.own !== repository?.common && contains(worktreesFolder(home), root);
    this.gitFolders = !repository
      ? []
      : this.isIsolated
        ? [repository.own, ...SHARED_GIT_FOLDERS.map((name) => join(repository.common, name))]
        : [repository.common];
    this.guarded = guardedPaths(config, root, this.top, repository);
    this.#credentials = credentialPaths(config, root);
    this.#denied = deniedPaths(config, root, keyFiles);
    this.hidden = [...this.#credentials, ...this.#denied];
    const [cache = home.cache] = real([home.cache]);
    this.outputFolder = join(cache, 'output', digestOf(sessionId).slice(0, 12));
    this.cacheFolder = join(cache, 'sandbox', digestOf(root).slice(0, 12));
  }

  /** Writable without asking: the workspace, `sandbox.writable`, and what the user has granted. */
  get writable(): string[] {
    return this.#open().writable;
  }

  /** What the user has opened for reading only. */
  get readable(): string[] {
    return this.#open().readable;
  }

  /** Whether commands see mounts, such as a masked copy in a secret file's place. */
  get hasMounts(): boolean {
    return PLATFORM === 'linux' && !this.#session?.sandboxOff && !this.lacksSandbox;
  }

  /** Whether commands have a /tmp of their own. */
  get hasPrivateTmp(): boolean {
    const isOpened = [...this.writable, ...this.readable].some((folder) => contains(folder, TMP));
    return this.hasMounts && !isOpened;
  }

  /** All places but the system, which can be read. Of two at one path, the later holds. */
  get places(): Place[] {
    const { readable, writable } = this.#open();
    const opened = [...readable, ...writable];
    const as = (kind: Access, paths: string[]) => paths.map((path) => ({ kind, path }));
    const notIn = (folders: string[]) => (path: string) => !folders.some((folder) => contains(folder, path));
    const shown = [this.top, ...(this.toolchain?.paths ?? []), ...readable].filter(notIn(writable));
    const hidden = this.hidden.filter((path) => !opened.includes(path));
    return [
      ...as('hidden', this.#concealed.filter(notIn(opened))),
      ...as('read', shown),
      ...as('write', writable),
      ...as('hidden', hidden),
      ...as('read', [...this.revealed, this.outputFolder]),
    ];
  }

  makePlaceholders(): void {
    makePlaceholders(this.#config, this.writable);
  }

  /** Reads the user's start-up files and finds the toolchain, on first need. */
  loadToolchain(): Promise<Toolchain> {
    this.#loading ??= import('./toolchain.ts').then(async ({ findToolchain }) => {
      this.toolchain = await findToolchain(this, this.#config, !this.#session?.sandboxOff);
      return this.toolchain;
    });
    return this.#loading;
  }

  /** Settles once it is known whether the toolchain needs these paths. */
  async prepare(paths: string[]): Promise<void> {
    const isOpen = (path: string) => this.tmp.holds(path) || this.isHidden(path) || this.accessTo(path) !== 'hidden';
    if (!this.toolchain && !paths.every(isOpen)) await this.loadToolchain();
  }

  /** Opens a real path for reading, unless it holds something hidden. */
  reveal(path: string): void {
    if (this.crossing(path, 'read') && !this.hidden.some((each) => contains(path, each))) this.revealed.push(path);
  }

  /** Where a path, as commands know it, is on the host. `isNew` says that the file is about to be written whole. */
  toHost(path: string, isNew = false): string {
    if (this.#session?.sandboxOff) return path;
    const cache = this.toolchain?.caches.findLast((each) => contains(each.path, path));
    const downloaded = cache && cache.own + path.slice(cache.path.length);
    if (downloaded && !isNew && !statOrNothing(path) && statOrNothing(downloaded)) return downloaded;
    if (!contains(TMP, path) || contains(this.root, path) || !this.hasPrivateTmp) return path;
    return this.tmp.toHost(
      path,
      this.places.map((place) => place.path),
      isNew,
    );
  }

  /** The name by which commands know a path of the host's. */
  toSandbox(path: string): string {
    const cache = this.toolchain?.caches.findLast(({ own }) => contains(own, path));
    return cache ? cache.path + path.slice(cache.own.length) : this.tmp.toSandbox(path);
  }

  /** What commands can do at a real path, before secret files and guarded paths are counted. */
  accessTo(path: string): Access {
    if (this.tmp.holds(path)) return 'write';
    if (this.isHidden(path) || KERNEL.some((folder) => contains(folder, path))) return 'hidden';
    if (this.writable.some((folder) => contains(folder, path))) return 'write';
    if (this.#isCached(path) || this.toolchain?.plainSettings.includes(path)) return 'read';
    return mountAt(this.places, path)?.kind ?? (isReachable(path) ? 'read' : 'hidden');
  }

  /** Whether undo should follow an added folder: not a tool's own, nor one as wide as the home or /tmp. */
  holdsWork(folder: string): boolean {
    if (contains(this.root, folder) || [this.home, TMP].some((each) => contains(folder, each))) return false;
    const way = slashed(relative(contains(this.home, folder) ? this.home : this.root, folder));
    return statOrNothing(TOOLS_OWN.test(way) ? join(folder, '.git') : folder) !== undefined;
  }

  isConcealed(path: string): boolean {
    return this.#concealed.some((folder) => contains(folder, path));
  }

  /** Whether a path is a3s's own or under a deny rule, which no setting opens. */
  isDenied(path: string): boolean {
    return this.#denied.some(holding(path)) || this.sessionLogsAt(path) !== undefined;
  }

  /** The folder of any workspace's sessions that holds a path. */
  sessionLogsAt(path: string): string | undefined {
    const folder = SESSION_LOGS.exec(path)?.[0];
    return folder && !contains(folder, this.root) ? folder : undefined;
  }

  isHidden(path: string): boolean {
    if (this.#isRevealed(path) || contains(this.outputFolder, path)) return false;
    if (this.toolchain?.caches.some(({ own }) => contains(own, path))) return false;
    if (this.isDenied(path)) return true;
    const folder = this.#credentials.find(holding(path));
    // Opening the home does not open ~/.aws, but naming ~/.aws does.
    const isNamed = (each: string) => folder !== undefined && contains(folder, each) && contains(each, path);
    return folder !== undefined && ![...this.readable, ...this.writable].some(isNamed);
  }

  /** Whether a path is in the part of the git folder that only the original may change. */
  isOriginals(path: string): boolean {
    const isInGit = this.isIsolated && contains(this.repository?.common ?? '', path);
    return isInGit && !this.gitFolders.some((folder) => contains(folder, path));
  }

  isGuarded(path: string): boolean {
    return this.guarded.some(holding(path));
  }

  /** Why a real path cannot be used unasked, if it cannot. */
  crossing(path: string, use: 'read' | 'write'): string | undefined {
    if (this.#isRevealed(path)) return use === 'read' ? undefined : 'is one of your own skills or agents';
    if (this.isHidden(path)) return this.sessionLogsAt(path) ? "is a3s's record of sessions" : 'holds credentials';
    if (this.tmp.holds(path)) return undefined;
    const access = this.accessTo(path);
    if (use === 'read' && access !== 'hidden') return undefined;
    const folder = this.writable.find((each) => contains(each, path));
    if (!folder || access === 'hidden') return 'is outside the workspace';
    const controls =
      this.isGuarded(path) || /(^|\/)\.(git|a3s)(\/|$)/i.test(slashed(folded(path.slice(folder.length))));
    return controls ? 'controls what runs outside the sandbox' : undefined;
  }

  /** The grant that opens a path's folder to file tools and commands, unless that would open too much, or nothing. */
  folderGrant(path: string, use: 'read' | 'write'): string | undefined {
    const start = statOrNothing(path)?.isDirectory() ? path : dirname(path);
    const folder = ancestors(start).find((each) => statOrNothing(each)) ?? start;
    const isWide = [...this.#concealed, ...this.hidden, ...KERNEL].some(
      (each) => contains(folder, each) && !contains(this.root, each),
    );
    const isKept =
      this.isHidden(path) || KERNEL.some((each) => contains(each, path)) || (use === 'write' && this.isGuarded(path));
    if (isWide || isKept || this.#isRevealed(path) || this.accessTo(path) === 'write') return undefined;
    if (use === 'read') return this.accessTo(path) === 'hidden' ? `readable(${folder})` : undefined;
    return /(^|\/)\.(git|a3s)(\/|$)/i.test(slashed(path)) ? undefined : `writable(${folder})`;
  }

  #reachesOriginal(folder: string): boolean {
    const original = this.isIsolated && this.repository?.common.replace(/[\\/]\.git([\\/].*)?$/, '');
    return Boolean(original && (contains(original, folder) || contains(folder, original)));
  }

  #isRevealed(path: string): boolean {
    return this.revealed.some((each) => contains(each, path));
  }

  #isCached(path: string): boolean {
    return (
      this.toolchain?.caches.some(({ own, users }) => contains(own, path) || (users && contains(users, path))) ?? false
    );
  }

  /** A grant can come at any time. Its symlinks are followed once, so that a command cannot point one elsewhere (TOCTOU). */
  #open(): { readable: string[]; writable: string[] } {
    const { settings, home } = this.#config;
    const granted = (kind: 'readable' | 'writable') => [
      ...(settings.sandbox?.[kind] ?? []),
      ...(this.#session?.grants.of(kind) ?? []),
    ];
    const key = [...granted('readable'), '', ...granted('writable')].join('\0');
    if (this.#opened?.key !== key) {
      const locate = (given: string) => {
        const paths = getOrInsert(this.#located, given, () => real([expandPath(given, this.root, home)]));
        return paths.filter((path) => !this.isDenied(path));
      };
      const shared = PLATFORM === 'darwin' ? real([TMP]) : [];
      const added = granted('writable').flatMap(locate);
      const readOnly = added.filter(
        (folder) => (this.#isWorktree && this.holdsWork(folder)) || this.#reachesOriginal(folder),
      );
      const writable = [...new Set([this.root, ...added.filter((folder) => !readOnly.includes(folder)), ...shared])];
      this.#opened = { key, readable: [...granted('readable').flatMap(locate), ...readOnly], writable };
    }
    return this.#opened;
  }
}

/** A file that does not exist yet has no real name, so `.MCP.json` must count as `.mcp.json` where it would become that. */
function holding(path: string): (folder: string) => boolean {
  const name = folded(path);
  return (folder) => contains(folded(folder), name);
}
