import { promises, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { foldersDown } from '../../agent/context/instructions.ts';
import { overview } from '../../agent/context/overview.ts';
import type { ToolContext } from '../../agent/tool.ts';
import { A3sError, ifExists } from '../../base/errors.ts';
import { contains, displayPath, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { type Environment, expandPath } from '../../base/home.ts';
import { isForeignShare } from '../../base/platform.ts';
import { OUTPUT_SCHEME } from '../../protocol/projection.ts';
import { inclusionTest, ripgrep, sorted } from '../../tools/ripgrep.ts';
import { type Change, commit, snapshot } from '../../workspace/edit/change.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import type { Found, InstructionFile, Located, Overlay, Search, Workspace } from '../../workspace/workspace.ts';

export type Disk = Pick<
  ToolContext,
  'root' | 'home' | 'files' | 'boundary' | 'secrets' | 'watcher' | 'index' | 'checkpoints'
>;

/** A folder on this machine. */
export class LocalWorkspace implements Workspace {
  readonly address: string;
  readonly unsupported = {};
  readonly conflictCode = 'TOOL_FAILED';
  readonly stat = statOrNothing;
  overlay?: Overlay;
  readonly #disk: Disk;
  readonly #env: Environment;

  constructor(disk: Disk, env: Environment) {
    this.address = disk.root;
    this.#disk = disk;
    this.#env = env;
  }

  whyUnavailable(): undefined {}

  /** The absolute path, before symlinks are followed. */
  expand(given: string): string {
    const { root, home, boundary } = this.#disk;
    return given.startsWith(OUTPUT_SCHEME)
      ? join(boundary.outputFolder, given.slice(OUTPUT_SCHEME.length))
      : expandPath(given, root, home);
  }

  locate(given: string, isNew = false): Located {
    const { root, files, boundary } = this.#disk;
    if (given.includes('\0'))
      throw new A3sError('INVALID_ARGUMENT', 'A path cannot hold a NUL character.', 'Take it out.');
    const spelled = this.expand(given);
    if (isForeignShare(spelled, root))
      throw new A3sError('TOOL_FAILED', `${given} is on a network share.`, 'Ask the user to map it to a drive.');
    files.noteLink(spelled);
    // Twice, since a symlink may lead into the commands' /tmp.
    const path = realLocation(boundary.toHost(realLocation(boundary.toHost(spelled, isNew)), isNew));
    return { path, name: displayPath(root, boundary.toSandbox(path)) };
  }

  async open({ path }: Located) {
    return (await this.overlay?.read(path)) ?? ifExists(() => statSync(path));
  }

  async read(path: string): Promise<Buffer> {
    return (await this.overlay?.read(path)) ?? readFileSync(path);
  }

  async snapshot({ path, name }: Located) {
    const bytes = await this.overlay?.read(path);
    const file = await snapshot(path, name);
    return bytes ? { ...file, bytes, decoded: await decodeText(bytes) } : file;
  }

  commit(changes: Change[]): Promise<void> {
    return this.overlay?.aroundCommit(changes, () => this.#commit(changes)) ?? this.#commit(changes);
  }

  async #commit(changes: Change[]): Promise<void> {
    const { boundary, checkpoints } = this.#disk;
    // Scratch files are no part of the work, whether a command or a tool writes them.
    if (changes.every(({ before }) => boundary.tmp.holds(before.path))) return commit(changes);
    return checkpoints.edit(changes, () => commit(changes));
  }

  async list(path: string) {
    const { files } = this.#disk;
    if (!statOrNothing(path)?.isDirectory()) return undefined;
    return (await promises.readdir(path, { withFileTypes: true }))
      .filter(({ name }) => !files.withholds(join(path, name)) || files.masks(join(path, name)))
      .map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));
  }

  /** What ripgrep finds in a masked file is dropped, and its masked form is searched instead. */
  async search(search: Search & { given: string }, signal: AbortSignal): Promise<Found> {
    if (!ifExists(() => statSync(search.target.path))) throw await this.notFound(search.given);
    const { files, root, watcher, checkpoints } = this.#disk;
    const { args, target, include, max } = search;
    const isListing = args.includes('--files');
    const withholds = (path: string) => files.withholds(path) && !(isListing && files.masks(path));
    const found = await checkpoints.firstCopy.preempt(() =>
      ripgrep(search, { ...this.#disk, files: { withholds } }, signal),
    );
    if (isListing) return found;
    const isIncluded = inclusionTest(root, target, include);
    const masked = files.secrets
      .list()
      .filter(({ path }) => path === target.path || (contains(target.path, path) && !watcher.isIgnored(path)))
      .flatMap(({ path }) => (isIncluded(displayPath(root, path)) && files.secrets.masked(path)) || []);
    if (masked.length === 0) return found;
    const rows = [
      ...found.rows,
      ...(await (await import('../../permissions/secrets/search.ts')).searchMasked(masked, root, args, signal)),
    ];
    return { ...found, rows: sorted(rows.slice(0, max)), more: found.more || rows.length > max };
  }

  async notFound(given: string): Promise<A3sError> {
    return (await import('./not-found.ts')).notFound(given, this.locate(given).name, this.#disk);
  }

  async suggest(given: string): Promise<string | undefined> {
    return (await import('./not-found.ts')).suggest(given, this.#disk);
  }

  async misspelt(path: string): Promise<A3sError | undefined> {
    return (await import('./not-found.ts')).misspeltRoot(path, this.#disk);
  }

  overview(now: number): Promise<string> {
    return overview(this.#disk, now, this.#env);
  }

  async instructions(readFolder: (folder: string) => Promise<InstructionFile[]>): Promise<InstructionFile[]> {
    const { root } = this.#disk;
    const files: InstructionFile[] = [];
    for (const folder of foldersDown(gitRoot(root) ?? root, root)) files.push(...(await readFolder(folder)));
    return files;
  }
}
