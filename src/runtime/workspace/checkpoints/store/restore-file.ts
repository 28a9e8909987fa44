import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  constants,
  copyFileSync,
  lchownSync,
  mkdirSync,
  readdirSync,
  rmdirSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { A3sError } from '../../../base/errors.ts';
import { replace, writeAtomically } from '../../../base/fs/bytes.ts';
import { hasRawBytes, onDisk } from '../../../base/fs/file-names.ts';
import { ancestors, isDirect, statDirectly, statOrNothing } from '../../../base/fs/paths.ts';
import { type FileState, markOf, setMark } from '../../file-state.ts';
import { tryLink } from './backups.ts';
import { MIB } from './size-limits.ts';

/** A backup this large is moved back and not copied, so that undo needs neither time nor space for it. */
const MOVE_BYTES = 64 * MIB;

export const NOT_KEPT = 'its old content is no longer kept';
export const NOT_EMPTY = 'it holds files that are not being taken back';
export const BEHIND_LINK = 'a folder above it has become a link';

export interface Target {
  path: string;
  state: FileState | null;
  content(): Buffer | undefined;
  /** The file that holds the content, for an opaque state. */
  backup?: string;
}

/**
 * Makes each path what it should be. All content is first written to temporary files, so that a full disk
 * is met before anything has changed. Nothing is written through a symlink, and only empty folders are removed.
 */
export class FileRestore {
  /** What could not be done, and why. */
  readonly failures = new Map<string, string>();
  readonly #parentsFirst: Target[];
  readonly #temporaries = new Map<string, string>();
  /** Backups that become the file itself. */
  readonly #moved = new Map<string, string>();

  constructor(targets: Target[]) {
    this.#parentsFirst = targets.toSorted((a, b) => a.path.length - b.path.length);
    this.#each(this.#parentsFirst, ({ path, state }) => {
      const stats = state?.kind === 'folder' || !state ? statDirectly(path) : undefined;
      if (stats?.isDirectory()) chmodSync(onDisk(path), stats.mode | 0o700);
    });
    this.#each(this.#parentsFirst, (target) => this.#prepare(target));
  }

  /** Does what it can, and leaves the rest in `failures`. */
  commit(): void {
    const childrenFirst = this.#parentsFirst.toReversed();
    this.#each(childrenFirst, ({ path, state }) => {
      const stats = statDirectly(path);
      if (!stats || (state && (state.kind === 'folder') === stats.isDirectory())) return;
      if (!stats.isDirectory()) rmSync(onDisk(path));
      else if (readdirSync(onDisk(path)).length === 0) rmdirSync(onDisk(path));
      else throw new Error(NOT_EMPTY);
    });
    this.#each(this.#parentsFirst, ({ path, state }) => {
      if (!state) return;
      if (!isDirect(dirname(path))) throw new Error(BEHIND_LINK);
      mkdirSync(onDisk(state.kind === 'folder' ? path : dirname(path)), { recursive: true });
      const temporary = this.#temporaries.get(path);
      const moved = this.#moved.get(path);
      if (temporary) replace(temporary, onDisk(path));
      this.#temporaries.delete(path);
      if (moved) rmSync(moved, { force: true });
      if (state.kind === 'opaque') chmodSync(onDisk(path), state.mode);
    });
    this.discard();
    this.#each(childrenFirst, ({ path, state }) => {
      if (state?.kind === 'folder') chmodSync(onDisk(path), state.mode);
    });
  }

  discard(): void {
    for (const temporary of this.#temporaries.values()) rmSync(temporary, { force: true });
    this.#temporaries.clear();
  }

  #prepare({ path, state, content, backup }: Target): void {
    if (!state || state.kind === 'folder') return;
    const stats = statDirectly(path);
    const mark = state.kind === 'opaque' ? state.digest : state.mark;
    // Only its mode differs.
    if (state.kind === 'opaque' && stats?.isFile() && markOf(stats) === mark) return;
    const temporary = join(
      ancestors(nearestFolder(path)).find((folder) => !hasRawBytes(folder)) as string,
      `.a3s-${process.pid}-${randomUUID()}.tmp`,
    );
    this.#temporaries.set(path, temporary);

    if (state.kind === 'opaque') {
      const saved = backup && statOrNothing(backup);
      if (!saved) throw new Error(NOT_KEPT);
      if (saved.size >= MOVE_BYTES && saved.nlink === 1 && tryLink(backup, temporary)) this.#moved.set(path, backup);
      else copyFileSync(backup, temporary, constants.COPYFILE_FICLONE);
      if (stats && process.getuid?.() === 0) lchownSync(temporary, stats.uid, stats.gid);
    } else {
      const bytes = content();
      if (!bytes) throw new Error(NOT_KEPT);
      const flush = this.#parentsFirst.length < 100;
      if (state.kind === 'link') symlinkSync(bytes, temporary);
      else writeAtomically(temporary, bytes, { mode: state.mode, uid: stats?.uid, gid: stats?.gid, flush });
    }
    if (mark) setMark(temporary, mark);
  }

  #each(order: Target[], action: (target: Target) => void): void {
    for (const target of order) {
      try {
        if (!this.failures.has(target.path)) action(target);
      } catch (error) {
        this.failures.set(target.path, A3sError.from(error).message);
      }
    }
  }
}

/** The nearest folder above a path that exists, and is not reached through a symlink. */
export const nearestFolder = (path: string): string =>
  ancestors(dirname(path)).find((folder) => statOrNothing(folder)?.isDirectory() && isDirect(folder)) ?? dirname(path);
