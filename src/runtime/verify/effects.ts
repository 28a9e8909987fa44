import type { ChangeSource } from '../checkpoints/checkpoints.ts';
import { type FileChange, type FileState, isFileLike, isSame } from '../checkpoints/states.ts';
import type { Tree } from '../checkpoints/tree.ts';
import { digestOf } from '../workspace/bytes.ts';
import { inGitFolder, type Repository } from '../workspace/git.ts';
import { displayPath } from '../workspace/paths.ts';

interface Effect {
  before: FileState | null;
  after: FileState | null;
  /** What the agent found when it first changed the file. Absent if it never has. */
  found?: FileState | null;
}

/** How the files differ from the start of a run, whoever changed them. */
export class Effects {
  readonly #root: string;
  readonly #tree: Tree;
  readonly #repository: Repository | undefined;
  readonly #effects = new Map<string, Effect>();
  /** Files that only checks have written. */
  readonly #byProducts = new Set<string>();
  /** What changed during the call that is under way. */
  #latest: (FileChange & { isWork: boolean })[] = [];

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
      const isFile = [before, after].some(isFileLike);
      // Ignored files are what builds and tests leave behind, unless the agent went out of its way to edit one.
      const counts =
        earlier || source === 'edit' || !(this.#tree.isIgnored(path) || inGitFolder(path, this.#repository));
      if (!isFile || !counts) continue;
      if (source === 'command' || source === 'unsure')
        this.#latest.push({ ...change, isWork: earlier?.found !== undefined || source === 'unsure' });
      const found = earlier?.found !== undefined || source === 'user' ? earlier?.found : before;
      this.#effects.set(path, { before: earlier ? earlier.before : before, after, found });
    }
  };

  /**
   * Ends a call. If it ran nothing but checks, its reports and caches are not part of the work. Gives
   * false if it rewrote the work itself, so that what it tested is not what is there now.
   */
  endCall(ranOnlyChecks: boolean, isSource: (name: string) => boolean): boolean {
    let untouched = true;
    for (const { path, before, isWork } of this.#latest.splice(0)) {
      const wasSource = before !== null && !this.#byProducts.has(path) && isSource(displayPath(this.#root, path));
      if (!ranOnlyChecks || isWork || wasSource) untouched = false;
      else if (this.#byProducts.add(path)) this.#effects.delete(path);
    }
    return untouched;
  }

  /** What the agent changed, or with `existing` only the files that were there before. */
  changed(existing = false): string[] {
    return this.#named(
      ({ found, after }) => found !== undefined && !isSame(found, after) && (!existing || found !== null),
    ).map(([name]) => name);
  }

  /** Equal digests mean equal files. */
  get digest(): string {
    const differences = this.#named(({ before, after }) => !isSame(before, after));
    return digestOf(
      JSON.stringify(differences.map(([name, { after }]) => [name, after?.kind, after?.mode, after?.digest])),
    );
  }

  #named(wanted: (effect: Effect) => boolean): [string, Effect][] {
    return [...this.#effects]
      .filter(([, effect]) => wanted(effect))
      .map(([path, effect]): [string, Effect] => [displayPath(this.#root, path), effect])
      .sort(([a], [b]) => (a < b ? -1 : 1));
  }
}
