import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readSmallFile, tryListing } from '../../../base/fs/files.ts';
import { ancestors, contains } from '../../../base/fs/paths.ts';
import { gitRoot } from '../../../workspace/git/repository.ts';

/** What some files held earlier: `undefined` for one that did not exist. */
export type Overrides = Map<string, () => string | undefined>;

/** A project's files at one moment, each read once. Finding checks takes nothing else, so it runs no program. */
export class ProjectFiles {
  readonly root: string;
  readonly #overrides: Overrides;
  readonly #texts = new Map<string, string | undefined>();

  constructor(root: string, overrides: Overrides = new Map()) {
    this.root = root;
    this.#overrides = overrides;
  }

  /** Without a BOM or carriage returns. */
  read(...parts: string[]): string | undefined {
    const path = join(...parts);
    if (!this.#texts.has(path)) {
      const override = this.#overrides.get(path);
      this.#texts.set(path, (override ? override() : readSmallFile(path))?.replace(/^\uFEFF|\r/g, ''));
    }
    return this.#texts.get(path);
  }

  /** The first of `names` that is in `folder`. */
  find(folder: string, ...names: string[]): string | undefined {
    return names.find((name) => {
      const path = join(folder, name);
      return this.#overrides.has(path) ? this.read(path) !== undefined : existsSync(path);
    });
  }

  list(folder: string, kind: 'files' | 'folders'): string[] {
    const entries = tryListing(folder) ?? [];
    return entries.filter((entry) => entry.isDirectory() === (kind === 'folders')).map(({ name }) => name);
  }

  /** `folder` and its parents, nearest first, as far as the repository or else the workspace goes. */
  upwards(folder: string): string[] {
    const top = gitRoot(this.root) ?? this.root;
    return ancestors(folder).filter((each) => contains(top, each));
  }
}
