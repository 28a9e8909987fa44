import { sep } from 'node:path';
import type { SecretFiles } from './files.ts';

/** How many files of ordinary names one pass reads. Secrets lie near the top of a tree, and seldom in tracked files. */
const MAX_UNTRACKED = 1000;
const MAX_TRACKED = 200;

/** Picks the files to read before a command, so that the cost does not grow with the tree. */
export class SecretScan {
  readonly #files: SecretFiles;
  readonly #isTracked: (path: string) => boolean;
  #named = new Set<string>();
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

  /** Brings what is known of secret files up to date. */
  run(): void {
    const others = [...this.#untracked.flat().slice(0, MAX_UNTRACKED), ...this.#tracked.flat().slice(0, MAX_TRACKED)];
    this.#files.examine(new Set([...this.#files.found.keys(), ...this.#named, ...others]));
    this.#named = new Set();
    this.#untracked = [];
    this.#tracked = [];
  }
}
