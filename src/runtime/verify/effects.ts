import type { ChangeSource } from '../checkpoints/checkpoints.ts';
import { type FileChange, type FileState, isSame } from '../checkpoints/states.ts';
import type { Tree } from '../checkpoints/tree.ts';
import { digestOf } from '../workspace/bytes.ts';
import { inGitFolder, type Repository } from '../workspace/git.ts';
import { displayPath } from '../workspace/paths.ts';

interface Effect {
  before: FileState | null;
  after: FileState | null;
  byAgent: boolean;
}

/** How the files differ from the start of a run, whoever changed them. */
export class Effects {
  readonly #root: string;
  readonly #tree: Tree;
  readonly #repository: Repository | undefined;
  readonly #effects = new Map<string, Effect>();
  /** What changed during the latest call. */
  #latest: (FileChange & { wasChanged: boolean })[] = [];

  constructor(root: string, tree: Tree, repository: Repository | undefined) {
    this.#root = root;
    this.#tree = tree;
    this.#repository = repository;
  }

  add = (changes: FileChange[], source: ChangeSource): void => {
    if (source === 'command') this.#latest = [];
    for (const change of changes) {
      const { path, before, after } = change;
      const earlier = this.#effects.get(path);
      const isFile = [before, after].some((state) => state && state.kind !== 'folder');
      // Ignored files are what builds and tests leave behind, unless the agent went out of its way to edit one.
      const counts =
        earlier || source === 'edit' || !(this.#tree.isIgnored(path) || inGitFolder(path, this.#repository));
      if (!isFile || !counts) continue;
      if (source === 'command' || source === 'unsure')
        this.#latest.push({ ...change, wasChanged: earlier !== undefined || source === 'unsure' });
      this.#effects.set(path, {
        before: earlier ? earlier.before : before,
        after,
        byAgent: earlier?.byAgent || source !== 'user',
      });
    }
  };

  /**
   * The latest command was a check. Its reports and caches are not part of the work. Gives false if it
   * also rewrote the work itself, so that what it tested is not what is there now.
   */
  discountCheck(isSource: (name: string) => boolean): boolean {
    const latest = this.#latest.splice(0);
    const rewrites = ({ path, before, wasChanged }: (typeof latest)[number]) =>
      wasChanged || (before !== null && isSource(displayPath(this.#root, path)));
    for (const change of latest) if (!rewrites(change)) this.#effects.delete(change.path);
    return !latest.some(rewrites);
  }

  /** What the agent changed, or with `existing` only the files that were there before. */
  changed(existing = false): string[] {
    return this.#differences()
      .filter(([, { byAgent, before }]) => byAgent && (!existing || before))
      .map(([name]) => name);
  }

  /** Equal digests mean equal files. */
  get digest(): string {
    return digestOf(
      JSON.stringify(this.#differences().map(([name, { after }]) => [name, after?.kind, after?.mode, after?.digest])),
    );
  }

  #differences(): [string, Effect][] {
    return [...this.#effects]
      .filter(([, { before, after }]) => !isSame(before, after))
      .map(([path, effect]): [string, Effect] => [displayPath(this.#root, path), effect])
      .sort(([a], [b]) => (a < b ? -1 : 1));
  }
}
