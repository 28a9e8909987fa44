import { join } from 'node:path';
import type { Tree } from '../checkpoints/tree.ts';
import type { Boundary } from '../policy/boundary.ts';
import type { FilePolicy } from '../policy/file-policy.ts';
import { contains, outermost, statOrNothing } from '../workspace/paths.ts';

/** What a sandbox may do with which paths, whichever system enforces it. Anything else is read-only. */
export interface Layout {
  root: string;
  writable: string[];
  /** Folders that stay writable but cannot be moved or removed, so that what is guarded inside them stays put. */
  pinned: string[];
  readOnly: string[];
  hidden: string[];
  /** Secret files that git ignores. They read as empty, so that a program that loads `.env` still starts. */
  blanked: string[];
  /** Other secret paths. They cannot be opened, so that git cannot commit them as empty. */
  locked: string[];
  outputFolder: string;
  cacheFolder: string;
}

/** Works out the layout from the boundary and from what is in the workspace now. */
export class Surveyor {
  readonly #boundary: Boundary;
  readonly #watched: { tree: Tree; files: FilePolicy } | undefined;
  /** Paths that a rule, their name or their place may make special. */
  readonly #notable = new Set<string>();

  constructor(boundary: Boundary, watched?: { tree: Tree; files: FilePolicy }) {
    this.#boundary = boundary;
    this.#watched = watched;
    watched?.tree.onPath((path) => {
      if (this.#isPack(path) || watched.files.isSensitive(path) || watched.files.seals(path)) this.#notable.add(path);
    });
  }

  async survey(): Promise<Layout> {
    const { root, repository, writable, guarded, hidden, outputFolder, cacheFolder } = this.#boundary;
    const { tree, files } = this.#watched ?? {};
    await tree?.refresh();
    for (const path of files?.carried ?? []) this.#notable.add(path);
    for (const path of this.#notable) {
      const stats = statOrNothing(path);
      if (!stats?.isFile() && !stats?.isDirectory()) this.#notable.delete(path);
    }
    const notable = [...this.#notable];
    const withheld = outermost(notable.filter((path) => files?.withholds(path)));
    const isBlanked = (path: string) =>
      Boolean(statOrNothing(path)?.isFile() && (!repository || tree?.isIgnored(path)));
    const common = repository?.common;
    const allWritable = common ? outermost([...writable, common]) : writable;
    const sealed = outermost([...guarded, ...notable.filter((path) => this.#isPack(path) || files?.seals(path))]);
    return {
      root,
      writable: allWritable,
      pinned: [
        join(root, '.claude'),
        ...(common ? [common, repository.own, join(common, 'objects'), join(common, 'objects', 'pack')] : []),
      ].filter((path) => statOrNothing(path)?.isDirectory()),
      readOnly: sealed.filter((path) => allWritable.some((folder) => contains(folder, path))),
      hidden,
      blanked: withheld.filter(isBlanked),
      locked: withheld.filter((path) => !isBlanked(path)),
      outputFolder,
      cacheFolder,
    };
  }

  /** Packs hold most of a repository's history, and are too large to copy. */
  #isPack(path: string): boolean {
    const common = this.#boundary.repository?.common;
    return /\/objects\/pack\/[^/]+\.(pack|idx)$/.test(path) && common !== undefined && contains(common, path);
  }
}
