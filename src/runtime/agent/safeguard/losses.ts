import { dirname, join } from 'node:path';
import { tryListing } from '../../base/fs/files.ts';
import { contains, statOrNothing } from '../../base/fs/paths.ts';
import { BuildOutput } from '../../workspace/build-output.ts';
import type { Journal, Step } from '../../workspace/checkpoints/store/journal.ts';
import { isPartOf } from '../../workspace/checkpoints/store/renames.ts';
import { CLOCK_LAG_MS, isFileLike } from '../../workspace/file-state.ts';
import { inGitFolder, type Repository } from '../../workspace/git/repository.ts';
import { lfsObjects } from './history.ts';
import { MAX_OPEN_FILES } from './open-files.ts';

/** Every command pays a stat of each. */
const MAX_FOLDERS = 200;
const MAX_ENTRIES = 200_000;
export const CLOCK_MARGIN_MS = 5 * CLOCK_LAG_MS;

interface Listing {
  mtimeMs: number;
  count: number;
  subfolders: string[];
}

export interface Losses {
  /** Files whose old content is kept nowhere. */
  deleted: string[];
  overwritten: string[];
  /** Folders that are not followed, and have fewer files than before. */
  shrunk: string[];
  /** Files that came from somewhere that is not followed. */
  arrived: string[];
}

/** Finds what a command destroyed without naming it, as a script does. */
export class LossDetector {
  readonly #root: string;
  readonly #repository: Repository | undefined;
  readonly #isUsers = new Map<string, boolean>();
  #lfs: { mtimeMs?: number; paths: string[] } = { paths: [] };
  readonly #listings = new Map<string, Listing>();
  /** Large files that the agent made, or whose change has been told. A database is not news at every test run. */
  readonly #known = new Set<string>();

  constructor(root: string, repository: Repository | undefined) {
    this.#root = root;
    this.#repository = repository;
  }

  /** The first of the files that the snapshot does not hold, and that no build would make again. */
  worthKeeping(opaque: Iterable<string>): string[] {
    const output = new BuildOutput(this.#root);
    const paths: string[] = [];
    for (const path of opaque) {
      if (paths.length === MAX_OPEN_FILES) return paths;
      if (this.#holdsUsersFiles(dirname(path), output)) paths.push(path);
    }
    return [...paths, ...this.#lfsObjects()].slice(0, MAX_OPEN_FILES);
  }

  /** How many entries there are in the folders that are not followed, and in their first subfolders. */
  countEntries(skipped: Iterable<string>, writable: string[]): Map<string, number> {
    const output = new BuildOutput(this.#root);
    // A hidden folder that was opened to commands is a tool's cache.
    const added = writable.filter(
      (path) => !contains(this.#root, path) && !contains(path, this.#root) && !/[\\/]\./.test(path),
    );
    const queue = [...skipped, ...added].filter((folder) => this.#holdsUsersFiles(folder, output));
    const counts = new Map<string, number>();
    let total = 0;
    for (const folder of queue) {
      if (counts.size >= MAX_FOLDERS || total >= MAX_ENTRIES) break;
      const { count, subfolders } = this.#list(folder);
      counts.set(folder, count);
      total += count;
      // Of what LFS keeps, the rest is scratch.
      const isLfs = inGitFolder(folder, this.#repository)?.name === 'lfs';
      queue.push(
        ...(isLfs ? [join(folder, 'objects')] : subfolders.filter((each) => this.#holdsUsersFiles(each, output))),
      );
    }
    return counts;
  }

  /** `steps` are all that the command left, and `counts` are from before it. */
  find(steps: Omit<Step, 'group'>[], counts: Map<string, number>, began: number, journal: Journal): Losses {
    const renames = steps.flatMap((step) => step.renames ?? []);
    const all = steps.flatMap(({ changes, unsure }) => changes.filter(({ after }) => !unsure || !after));
    const changes = all.filter(({ path }) => !isPartOf(renames, path));
    const output = new BuildOutput(this.#root);
    const losses: Losses = { deleted: [], overwritten: [], shrunk: [], arrived: [] };
    const sources = new Set(changes.map(({ before }) => before?.digest));
    const isRepack = (path: string) => {
      const place = inGitFolder(path, this.#repository);
      return place?.name.includes('objects/') && changes.some((each) => each.after && each.path.endsWith('.pack'));
    };

    for (const { path, before, after } of changes) {
      if (!before && after?.kind === 'opaque') this.#known.add(path);
      if (!before && isFileLike(after) && !sources.has(after?.digest) && isOlder(path, began))
        losses.arrived.push(path);
      if (before?.kind !== 'opaque' || before.digest === after?.digest || journal.has(path, before)) continue;
      if ((after && this.#known.has(path)) || output.hasFile(path, before, after) || isRepack(path)) continue;
      losses[after ? 'overwritten' : 'deleted'].push(path);
      this.#known.add(path);
    }
    for (const [folder, before] of counts) {
      if (this.#list(folder).count >= before || isPartOf(renames, folder)) continue;
      const isExplained =
        losses.shrunk.some((each) => contains(each, folder)) ||
        renames.some(({ from }) => contains(folder, from)) ||
        changes.some(({ path, after }) => !after && path !== folder && contains(folder, path));
      if (!isExplained) losses.shrunk.push(folder);
    }
    return losses;
  }

  #holdsUsersFiles(folder: string, output: BuildOutput): boolean {
    const answer = this.#isUsers.get(folder) ?? !output.hasFolder(folder);
    this.#isUsers.set(folder, answer);
    return answer;
  }

  /** Listed again when the index has changed, as it does when LFS takes a file in. */
  #lfsObjects(): string[] {
    const repository = this.#repository;
    const mtimeMs = repository && statOrNothing(join(repository.own, 'index'))?.mtimeMs;
    if (!repository || mtimeMs === this.#lfs.mtimeMs) return this.#lfs.paths;
    this.#lfs = { mtimeMs, paths: [] };
    for (const path of lfsObjects(repository)) if (this.#lfs.paths.push(path) === MAX_OPEN_FILES) break;
    return this.#lfs.paths;
  }

  /** A folder is read again only if its time has changed, or is too recent to show a change. */
  #list(folder: string): Listing {
    const mtimeMs = statOrNothing(folder)?.mtimeMs ?? 0;
    const known = this.#listings.get(folder);
    if (known?.mtimeMs === mtimeMs) return known;
    const entries = tryListing(folder) ?? [];
    const subfolders = entries.filter((entry) => entry.isDirectory()).slice(0, MAX_FOLDERS);
    const listing = { mtimeMs, count: entries.length, subfolders: subfolders.map(({ name }) => join(folder, name)) };
    if (Date.now() - mtimeMs > CLOCK_MARGIN_MS) this.#listings.set(folder, listing);
    return listing;
  }
}

/** A new name for an old file, which has no other. */
function isOlder(path: string, began: number): boolean {
  const stats = statOrNothing(path);
  return stats?.nlink === 1 && stats.birthtimeMs > 0 && stats.birthtimeMs < began - CLOCK_MARGIN_MS;
}
