import { accessSync, constants, existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { A3sError, attempt } from '../../base/errors.ts';
import { encodeEscaped } from '../../base/fs/file-names.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import type { Git } from '../../workspace/git/git.ts';
import type { Repository } from '../../workspace/git/repository.ts';
import type { Version } from '../../workspace/merge.ts';

/** A file in a tree or in the index. */
export interface Entry {
  mode: string;
  id: string;
}

/** What one repository is to commit, and what its index is to hold afterwards. `undefined` deletes. */
export interface Part {
  checkout: Checkout;
  hooks: string[];
  committed: Map<string, Entry | undefined>;
  staged: Map<string, Entry | undefined>;
}

export const REFLOG_ACTION = 'a3s';
export const GITLINK = '160000';
const SYMLINK = '120000';
const EXECUTABLE = '100755';

const HOOKS = [
  'pre-commit',
  'prepare-commit-msg',
  'commit-msg',
  'post-commit',
  'reference-transaction',
  'post-index-change',
];
const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};

export const sameEntry = (a?: Entry, b?: Entry): boolean => a?.id === b?.id && a?.mode === b?.mode;

/** One repository or submodule, as it was when it was opened. */
export class Checkout {
  readonly top: string;
  readonly repository: Repository;
  readonly #git: Git;
  /** Empty before the first commit. */
  head = '';
  tree = new Map<string, Entry>();
  index = new Map<string, Entry>();
  #hasUnmerged = false;
  #settings = new Map<string, string>();

  private constructor(git: Git, top: string, repository: Repository) {
    this.#git = git;
    this.top = top;
    this.repository = repository;
  }

  static async open(git: Git, top: string, repository: Repository): Promise<Checkout> {
    const checkout = new Checkout(git, top, repository);
    checkout.head = await git.text(top, 'rev-parse', '--revs-only', 'HEAD');
    const [tree, index, settings] = await Promise.all([
      checkout.head ? git.list(top, 'ls-tree', '-rz', 'HEAD') : [],
      git.list(top, 'ls-files', '-z', '--stage'),
      git.list(top, 'config', '-z', '--list', '--show-scope'),
    ]);
    checkout.#hasUnmerged = index.some((row) => /^\d+ \w+ [123]\t/.test(row));
    checkout.tree = entriesOf(tree);
    checkout.index = entriesOf(index);
    // Rows come in pairs of scope and setting. The settings of the command are a3s's own.
    const own = settings.filter((_, n) => n % 2 === 1 && settings[n - 1] !== 'command');
    checkout.#settings = new Map(own.map((row) => row.split('\n', 2) as [string, string]));
    return checkout;
  }

  requireIdle(): void {
    const { top, repository } = this;
    const refuse = (problem: string, next: string) => new A3sError('INVALID_ARGUMENT', `${top} ${problem}.`, next);
    const [, unfinished] = Object.entries(UNFINISHED).find(([name]) => existsSync(join(repository.own, name))) ?? [];
    if (unfinished) throw refuse(`is in the middle of a ${unfinished}`, 'Finish or abort that first.');
    if (existsSync(join(repository.own, 'index.lock')))
      throw refuse('has an index.lock', 'Wait for the git that holds it, or delete it if none runs.');
    if (this.#hasUnmerged) throw refuse('has unmerged files', 'Resolve them first.');
  }

  /** The names of the hooks that a commit would run. */
  hooks(home: string): string[] {
    const folder =
      this.#settings.get('core.hookspath')?.replace(/^~(?=\/)/, () => home) ?? join(this.repository.common, 'hooks');
    const inFiles = HOOKS.filter((name) =>
      attempt(() => accessSync(resolve(this.top, folder, name), constants.X_OK) ?? true),
    );
    return [...inFiles, ...[...this.#settings.keys()].flatMap((key) => /^hook\.(.+)\.command$/.exec(key)?.[1] ?? [])];
  }

  /** The environment under which git runs no filter. */
  withoutFilters(): Record<string, string> {
    const keys = [...this.#settings.keys()].filter((key) => key.startsWith('filter.'));
    return this.#git.variablesFor(keys.map((key) => [key, '']));
  }

  async ignored(names: string[]): Promise<Set<string>> {
    const paths = names.filter((name) => !this.tree.has(name));
    const args = ['check-ignore', '-z', '--stdin'];
    // It exits with 1 if none is ignored.
    const output = await this.#git
      .run(this.top, args, paths)
      .catch((error) => (/exit code 1:/.test(error.message) ? '' : Promise.reject(error)));
    return new Set(output.toString().split('\0'));
  }

  /** As it is stored: without the line ends and filters of the work tree. */
  async read(entry: Entry | undefined): Promise<Version> {
    if (!entry) return null;
    const bytes = await this.#git.run(this.top, ['cat-file', 'blob', entry.id]);
    return { kind: entry.mode === SYMLINK ? 'link' : 'file', mode: entry.mode === EXECUTABLE ? 0o755 : 0o644, bytes };
  }

  /** Stores a file of the work tree, through its filters, or else content that is in its stored form already. */
  async store(file: Version, name?: string): Promise<Entry | undefined> {
    if (!file) return undefined;
    const isLink = file.kind === 'link';
    const form = name === undefined || isLink ? '--no-filters' : `--path=${name}`;
    const id = await this.#git.run(this.top, ['hash-object', '-w', '--stdin', form], file.bytes);
    const ignoresMode = name !== undefined && this.#settings.get('core.filemode') === 'false';
    const isExecutable = ignoresMode ? this.tree.get(name)?.mode === EXECUTABLE : file.mode & 0o100;
    return { mode: isLink ? SYMLINK : isExecutable ? EXECUTABLE : '100644', id: id.toString().trim() };
  }

  /** The committed file as it would be in the work tree. */
  async checkedOut(name: string, like: Version): Promise<Version> {
    const entry = this.tree.get(name);
    const stored = await this.read(entry);
    if (!entry || stored?.kind !== 'file') return stored;
    const bytes = await this.#git.run(this.top, ['cat-file', '--filters', `--path=${name}`, entry.id]);
    // A file that an editor saved with CRLF keeps them, though git would check it out without.
    const hasOtherEnds = like?.bytes?.includes('\r\n') && !bytes.includes('\r');
    const converted = hasOtherEnds && {
      ...stored,
      bytes: Buffer.from(bytes.toString('latin1').replaceAll('\n', '\r\n'), 'latin1'),
    };
    return converted && (await this.store(converted, name))?.id === entry.id ? converted : { ...stored, bytes };
  }

  /** The input of `update-index -z --index-info`. */
  indexInfo(entries: Iterable<[string, Entry | undefined]>): Buffer {
    const rows = [...entries].map(
      ([name, entry]) =>
        `${entry?.mode ?? 0} ${entry?.id ?? this.tree.get(name)?.id ?? this.index.get(name)?.id}\t${name}\0`,
    );
    return encodeEscaped(rows.join(''));
  }

  async stage(entries: [string, Entry | undefined][]): Promise<void> {
    if (entries.length === 0) return;
    await this.#git.run(this.top, ['update-index', '-z', '--index-info'], this.indexInfo(entries));
    this.index = entriesOf(await this.#git.list(this.top, 'ls-files', '-z', '--stage'));
  }

  /** When a file was last committed, or 0 if not `since` then. A loose object has the time to the millisecond. */
  async committedAt(name: string, since: number): Promise<number> {
    const range = `--max-age=${Math.floor(since / 1000)}`;
    const [id, seconds] = (await this.log('-1', range, '--format=%H %ct', '--', `:(literal)${name}`)).split(' ');
    if (!id) return 0;
    const loose = statOrNothing(join(this.repository.common, 'objects', id.slice(0, 2), id.slice(2)));
    return Math.min((Number(seconds) + 1) * 1000, loose?.mtimeMs ?? Infinity);
  }

  /** If a3s made the latest commit, its parent. */
  async beforeOwnCommit(): Promise<string | undefined> {
    const [parent, action] = (await this.log('-g', '-1', '--format=%P %gs')).split(' ');
    return action === `${REFLOG_ACTION}:` ? parent : undefined;
  }

  async log(...args: string[]): Promise<string> {
    return this.head && this.#git.text(this.top, 'log', '--no-show-signature', ...args);
  }

  reopen(): Promise<Checkout> {
    return Checkout.open(this.#git, this.top, this.repository);
  }
}

const entriesOf = (rows: string[]): Map<string, Entry> =>
  new Map(
    rows.map((row) => {
      const [, mode = '', id = '', name = ''] = /^(\d+) (?:blob |commit )?(\w+)(?: \d)?\t(.*)$/s.exec(row) ?? [];
      return [name, { mode, id }];
    }),
  );
