import type { Dirent } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { tryListing } from '../../base/fs/files.ts';
import { ancestors, contains, statOrNothing } from '../../base/fs/paths.ts';
import type { SecretFiles } from './files.ts';
import { hasSecretName } from './names.ts';

/** How many files of ordinary names one pass reads. Secrets lie near the top of a tree, and seldom in tracked files. */
const MAX_UNTRACKED = 1000;
const MAX_TRACKED = 200;
/** How many folders and files that nothing watches are checked before each command. */
const MAX_POLLED = 100;

/** Picks the files to read before a command, so that the cost does not grow with the tree. */
export class SecretScan {
  readonly #files: SecretFiles;
  readonly #isTracked: (path: string) => boolean;
  #named = new Set<string>();
  /** With their times of change. */
  readonly #polledFolders = new Map<string, number | undefined>();
  readonly #polledFiles = new Set<string>();
  readonly #listed = new Map<string, { time?: number; named: string[] }>();
  /** By depth. */
  #untracked: string[][] = [];
  #tracked: string[][] = [];

  constructor(files: SecretFiles, isTracked: (path: string) => boolean) {
    this.#files = files;
    this.#isTracked = isTracked;
  }

  /** Takes note of a path that has appeared or may have changed. */
  note(path: string): void {
    const kind = this.#files.kindOf(path);
    if (kind === 'possible') {
      const levels = this.#isTracked(path) ? this.#tracked : this.#untracked;
      const depth = path.split(sep).length;
      levels[depth] ??= [];
      if (levels[depth].length < MAX_UNTRACKED) levels[depth].push(path);
    } else if (kind) this.#named.add(path);
  }

  /** For a folder in which no watch will report changes. The first small ones that ask for it are polled instead. */
  noteUnwatched(folder: string, entries: Dirent[], shouldPoll: boolean): void {
    this.#polledFolders.delete(folder);
    if (shouldPoll && entries.length > 0 && entries.length <= MAX_UNTRACKED && this.#polledFolders.size < MAX_POLLED)
      this.#polledFolders.set(folder, statOrNothing(folder)?.mtimeMs);
    for (const { name } of entries) {
      const path = join(folder, name);
      this.note(path);
      if (shouldPoll && this.#named.has(path) && this.#polledFiles.size < MAX_POLLED) this.#polledFiles.add(path);
    }
  }

  /** For the file tools, which do not wait for the tree: reads the files with telling names at the top and above `paths`. */
  runAround(root: string, paths: string[]): void {
    const above = [...new Set(paths.map(dirname))].flatMap(ancestors);
    const folders = new Set([root, ...above.filter((folder) => contains(root, folder))]);
    this.#files.examine([...folders].flatMap((folder) => this.#namedIn(folder)));
  }

  #namedIn(folder: string): string[] {
    const time = statOrNothing(folder)?.mtimeMs;
    const last = this.#listed.get(folder);
    if (last && last.time === time) return last.named;
    const named = (tryListing(folder) ?? []).flatMap(({ name }) => (hasSecretName(name) ? join(folder, name) : []));
    this.#listed.set(folder, { time, named });
    return named;
  }

  /** Brings what is known of secret files up to date. */
  run(): void {
    for (const [folder, time] of [...this.#polledFolders])
      if (statOrNothing(folder)?.mtimeMs !== time) this.noteUnwatched(folder, tryListing(folder) ?? [], true);
    const others = [...this.#untracked.flat().slice(0, MAX_UNTRACKED), ...this.#tracked.flat().slice(0, MAX_TRACKED)];
    this.#files.examine(new Set([...this.#files.found.keys(), ...this.#polledFiles, ...this.#named, ...others]));
    this.#named = new Set();
    this.#untracked = [];
    this.#tracked = [];
  }
}
