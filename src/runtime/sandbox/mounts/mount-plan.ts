import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { tryListing } from '../../base/fs/files.ts';
import { contains, outermost, statOrNothing } from '../../base/fs/paths.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import type { FilePolicy } from '../../permissions/policy/file-policy.ts';
import { blankContent, type MaskedCopy } from '../../permissions/secrets/masked-copies.ts';
import { DEPENDENCIES } from '../../workspace/build-output.ts';
import type { WorkspaceWatcher } from '../../workspace/watcher.ts';
import { type Mount, planMounts } from './mounts.ts';

/** What a sandbox may do with which paths, whichever system enforces it. Anything else is read-only. */
export interface MountPlan {
  root: string;
  home: string;
  /** `original` is the git folder, if most of it belongs to the checkout that this worktree was made from. */
  repository?: { top: string; original?: string };
  /** What is hidden, readable or writable, from the outside in. */
  mounts: Mount[];
  writable: string[];
  /** Folders that stay writable but cannot be moved or removed, so that what is guarded inside them stays put. */
  pinned: string[];
  readOnly: string[];
  /** Secret files, with what commands find in their places. */
  maskedCopies: MaskedCopy[];
  /** Those of them that git does not follow. */
  unversioned: string[];
  /** Paths that a rule keeps from the model. They cannot be opened. */
  locked: string[];
  outputFolder: string;
}

interface Watched {
  watcher: WorkspaceWatcher;
  files: FilePolicy;
}

const MAX_SEARCHED_PATHS = 50_000;

/** Works out the mount plan from the boundary and from what is in the workspace now. */
export class MountPlanner {
  readonly #boundary: Boundary;
  readonly #watched: Watched | undefined;
  /** The sessions of other workspaces, inside this one or beside it. */
  readonly #logs = new Set<string>();
  #planned: { key: string; mounts: Mount[] } | undefined;
  /** Paths that a rule, their name or their place may make special. */
  readonly #notable = new Set<string>();
  readonly #searched = new Set<string>();

  constructor(boundary: Boundary, watched?: Watched) {
    this.#boundary = boundary;
    this.#watched = watched;
    watched?.watcher.onPath((path) => {
      if (this.#noteLogs(path)) return;
      watched.files.noteLink(path);
      watched.files.secrets.scan.note(path);
      if (this.#isPack(path) || watched.files.isRestricted(path) || watched.files.seals(path)) this.#notable.add(path);
    });
  }

  async plan(): Promise<MountPlan> {
    const { root, home, top, repository, readable, writable, guarded, revealed, outputFolder } = this.#boundary;
    const { watcher, files } = this.#watched ?? {};
    await Promise.all([watcher?.refresh(), this.#boundary.loadToolchain()]);
    for (const [folder, identity] of watcher?.skipped ?? []) {
      if (!this.#searched.has(identity)) this.#search(folder);
      this.#searched.add(identity);
    }
    for (const folder of revealed) this.#search(folder);
    for (const folder of [top, ...readable, ...writable]) {
      if (folder !== root && !this.#searched.has(folder)) this.#search(folder);
      this.#searched.add(folder);
    }
    for (const path of files?.carried ?? []) this.#notable.add(path);
    for (const path of this.#notable) {
      const stats = statOrNothing(path);
      if (!stats?.isFile() && !stats?.isDirectory()) this.#notable.delete(path);
    }
    const notable = [...this.#notable];
    const withheld = outermost(
      notable.filter(
        (path) =>
          (files?.isRestricted(path) || (files?.carried.has(path) && files.withholds(path))) &&
          !this.#boundary.isHidden(path),
      ),
    );
    const isUnversioned = (path: string) => !repository || watcher?.isIgnored(path);
    const blanked = withheld.filter((path) => statOrNothing(path)?.isFile() && isUnversioned(path));
    const maskedCopies = [
      ...(files?.secrets.prepareMaskedCopies() ?? []),
      ...blanked.map((path) => ({ path, content: blankContent(0), masks: [] })),
    ];

    const common = repository?.common;
    const { gitFolders, isIsolated } = this.#boundary;
    // `git pack-refs` removes the folder of a worktree's branch.
    if (common && isIsolated && statOrNothing(join(common, 'refs', 'heads'))?.isDirectory())
      mkdirSync(join(common, 'refs', 'heads', 'a3s'), { recursive: true });
    const allWritable = common ? outermost([...writable, ...gitFolders]) : writable;
    const sealed = outermost([...guarded, ...notable.filter((path) => this.#isPack(path) || files?.seals(path))]);
    return {
      root,
      home,
      repository: common ? { top, original: isIsolated ? common : undefined } : undefined,
      mounts: this.#plan(),
      writable: allWritable,
      pinned: [
        join(root, '.claude'),
        ...(common ? [common, repository.own, join(common, 'objects'), join(common, 'objects', 'pack')] : []),
      ].filter((path) => statOrNothing(path)?.isDirectory() && !this.#boundary.isOriginals(path)),
      readOnly: sealed.filter(
        (path) => allWritable.some((folder) => contains(folder, path)) && !this.#boundary.isHidden(path),
      ),
      maskedCopies,
      unversioned: maskedCopies.map(({ path }) => path).filter(isUnversioned),
      locked: withheld.filter((path) => !blanked.includes(path)),
      outputFolder,
    };
  }

  #plan(): Mount[] {
    const { repository, readable, writable, revealed, toolchain } = this.#boundary;
    const key = [readable, writable, revealed, [...this.#logs]].join('\0');
    if (this.#planned?.key === key) return this.#planned.mounts;
    this.#boundary.makePlaceholders();
    const mounts = planMounts([
      ...[...(toolchain?.symlinks ?? [])].map(([path, target]) => ({ kind: 'symlink' as const, path, target })),
      ...this.#boundary.places,
      ...(repository ? [{ kind: 'read' as const, path: repository.common }] : []),
      ...this.#boundary.gitFolders.map((path) => ({ kind: 'write' as const, path })),
      ...[...this.#logs].map((path) => ({ kind: 'hidden' as const, path })),
      ...(toolchain?.caches ?? []).map((cache) => ({ kind: 'cache' as const, ...cache })),
      ...(toolchain?.settings ?? []).map((file) => ({ kind: 'text' as const, ...file })),
    ]);
    this.#planned = { key, mounts };
    return mounts;
  }

  #noteLogs(path: string): boolean {
    const folder = this.#boundary.sessionLogsAt(path);
    if (folder) this.#logs.add(folder);
    return folder !== undefined;
  }

  /** A build may copy secrets into its output, which is too large to follow and so is searched once. */
  #search(top: string): void {
    const { root } = this.#boundary;
    const folders = [top];
    let remaining = MAX_SEARCHED_PATHS;
    for (const folder of folders) {
      const entries = remaining > 0 && !DEPENDENCIES.has(basename(folder)) ? (tryListing(folder) ?? []) : [];
      this.#watched?.files.secrets.scan.noteUnwatched(folder, entries, !contains(root, folder));
      for (const entry of entries) {
        const path = join(folder, entry.name);
        remaining--;
        if (this.#noteLogs(path)) continue;
        if (this.#watched?.files.isRestricted(path)) this.#notable.add(path);
        else if (entry.isDirectory() && entry.name !== '.git' && path !== root) folders.push(path);
      }
    }
  }

  /** Packs hold most of a repository's history, and are too large to copy. */
  #isPack(path: string): boolean {
    const common = this.#boundary.repository?.common;
    return /\/objects\/pack\/[^/]+\.(pack|idx)$/.test(path) && common !== undefined && contains(common, path);
  }
}
