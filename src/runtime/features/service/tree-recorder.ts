import { hasSecretName } from '../../permissions/secrets/names.ts';
import type { Git } from '../../workspace/git/git.ts';
import { BY_PRODUCTS } from '../worktrees/worktree.ts';

export interface TreeChange {
  baseTree: string;
  resultTree: string;
  /** For `git apply`, with binary files too. */
  patch: Buffer;
}

/** Records a folder as git trees. It uses a repository of its own, whose config no command can have written. */
export class TreeRecorder {
  readonly #git: Git;
  readonly #top: string;
  /** Uncommitted secret files: a patch of one would show its other values. */
  #withheld = new Set<string>();
  #tree = '';

  private constructor(git: Git, top: string) {
    this.#git = git;
    this.#top = top;
  }

  /** `tracked` files are followed even if they are ignored. */
  static async open(git: Git, top: string, tracked: string[]): Promise<TreeRecorder> {
    const recorder = new TreeRecorder(git, top);
    const committed = new Set(tracked);
    const others = (await recorder.#files()).filter((path) => !committed.has(path));
    recorder.#withheld = new Set(others.filter(hasSecretName));
    await recorder.#record([...tracked, ...others]);
    return recorder;
  }

  /** What has changed since the last call. */
  async capture(): Promise<TreeChange> {
    const baseTree = this.#tree;
    await this.#record(await this.#files());
    const diff = ['diff-tree', '-p', '--binary', '--full-index', baseTree, this.#tree];
    const patch = baseTree === this.#tree ? Buffer.alloc(0) : await this.#git.run(this.#top, diff);
    return { baseTree, resultTree: this.#tree, patch };
  }

  async apply(patch: Buffer): Promise<void> {
    if (patch.length > 0) await this.#git.run(this.#top, ['apply', '--whitespace=nowarn'], patch);
  }

  /** Those that it follows, and then the new ones. */
  async #files(): Promise<string[]> {
    const rows = await this.#git.list(this.#top, 'ls-files', '-z', '-t', '--cached', '--others', '--exclude-standard');
    const pathsOf = (isNew: boolean) => rows.filter((row) => row.startsWith('?') === isNew).map((row) => row.slice(2));
    // A nested repository is listed as a folder.
    return [...pathsOf(false), ...pathsOf(true).filter((path) => !path.endsWith('/') && !BY_PRODUCTS.test(path))];
  }

  async #record(paths: string[]): Promise<void> {
    const kept = paths.filter((path) => !this.#withheld.has(path));
    await this.#git.run(this.#top, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], kept);
    this.#tree = await this.#git.text(this.#top, 'write-tree');
  }
}
