import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  constants,
  copyFileSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  promises,
  renameSync,
  rmSync,
  type Stats,
  statfsSync,
  utimesSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { processExists } from '../../../base/errors.ts';
import { namesIn } from '../../../base/fs/files.ts';
import { isDirect, statOrNothing } from '../../../base/fs/paths.ts';
import { markOf, setMark } from '../../file-state.ts';
import type { Journal } from './journal.ts';
import { MIB } from './size-limits.ts';

const PENDING = /^\.pending-(\d+)-/;

interface SaveOptions {
  /** A hard link will do only for a file that is going to be unlinked, and not written to. */
  mayLink?: boolean;
  maxCopyBytes?: number;
  /** Where to read it, if it is no longer at its path. */
  source?: string;
}

/**
 * Saves files whose content the journal does not hold, just before they are deleted or overwritten. They
 * wait in a folder of their own, out of reach of pruning, until it is known which are needed.
 */
export class Backups {
  readonly #journal: Journal;
  readonly #folder: string;
  readonly #saved = new Map<string, { file: string; stats: Stats; isLink: boolean }>();
  #copyBudget: number;
  #hasFolder = false;

  /** `copyBudget` limits the bytes that are really copied. Hard links and reflinks take no space. */
  constructor(journal: Journal, copyBudget = Infinity) {
    this.#journal = journal;
    this.#folder = join(journal.folder, `.pending-${process.pid}-${randomUUID()}`);
    this.#copyBudget = copyBudget;
  }

  /** Gives the bytes that it copied. */
  async save(
    path: string,
    stats: Stats,
    { mayLink = false, maxCopyBytes, source = path }: SaveOptions,
  ): Promise<number> {
    const copy = this.#journal.copyOf(path, markOf(stats));
    const file = join(this.#folder, basename(copy));
    if (this.#saved.size === 0) mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    this.#hasFolder = true;
    const isLink = mayLink && tryLink(path, file);
    const copied = isLink ? 0 : await this.#copy(source, file, stats.size, maxCopyBytes);
    this.#saved.set(path, { file, stats, isLink });
    return copied;
  }

  /** Brings back a file that has just been deleted. Gives false if it was not saved. */
  restore(path: string): boolean {
    const { file, stats } = this.#saved.get(path) ?? {};
    if (!file || !stats || !isDirect(dirname(path))) return false;
    mkdirSync(dirname(path), { recursive: true });
    if (!tryLink(file, path)) copyFileSync(file, path, constants.COPYFILE_EXCL);
    if (markOf(lstatSync(path)) !== markOf(stats)) setMark(path, markOf(stats));
    return true;
  }

  /** Hands a file's backup to the journal. Gives false if there is none, or if it was written to through its hard link. */
  async keep(path: string): Promise<boolean> {
    const saved = this.#saved.get(path);
    const now = saved && statOrNothing(saved.file);
    if (!saved || !now || (saved.isLink && markOf(now) !== markOf(saved.stats))) return false;
    if (now.nlink > 1) {
      // It lives on under another name, through which it could still be changed.
      await this.#copy(saved.file, `${saved.file}.new`, now.size);
      renameSync(`${saved.file}.new`, saved.file);
    }
    adopt(saved.file);
    this.#journal.stored += now.size;
    return true;
  }

  /** Drops those that were not kept. */
  close(): void {
    if (this.#hasFolder) rmSync(this.#folder, { recursive: true, force: true });
  }

  async #copy(from: string, to: string, size: number, maxBytes = Infinity): Promise<number> {
    try {
      await promises.copyFile(from, to, constants.COPYFILE_FICLONE_FORCE);
      return 0;
    } catch {
      // This file system has no reflinks.
    }
    if (size > Math.min(this.#copyBudget, maxBytes)) throw new Error('a copy would exceed checkpoints.max_total_bytes');
    const { bavail, blocks, bsize } = statfsSync(this.#folder);
    // The command, and the journal, must still have space.
    if (size > bavail * bsize - Math.min(256 * MIB, (blocks * bsize) / 20))
      throw new Error('the disk that holds the checkpoints has no room for a copy');
    await promises.copyFile(from, to);
    this.#copyBudget -= size;
    return size;
  }
}

export function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    // Another file system, or one without hard links.
    return false;
  }
}

/** Moves a backup up into its session's folder. Pruning takes its time for that of its last use. */
function adopt(file: string): void {
  try {
    chmodSync(file, 0o600);
    utimesSync(file, new Date(), new Date());
  } catch {
    // A hard link to another user's file keeps its mode and times.
  }
  renameSync(file, join(dirname(dirname(file)), basename(file)));
}

/** After a crash: keeps the backups that are now all that is left of a file, and unlinks the others. */
export function recoverBackups(sessionFolder: string): void {
  for (const name of namesIn(sessionFolder)) {
    const pid = PENDING.exec(name)?.[1];
    const folder = join(sessionFolder, name);
    if (!pid || processExists(Number(pid))) continue;
    for (const each of namesIn(folder))
      if (statOrNothing(join(folder, each))?.nlink === 1 && !existsSync(join(sessionFolder, each)))
        adopt(join(folder, each));
    rmSync(folder, { recursive: true, force: true });
  }
}
