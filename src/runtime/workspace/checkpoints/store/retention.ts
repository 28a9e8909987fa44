import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../../../base/fs/files.ts';
import { logSwallowed } from '../../../base/logger.ts';
import { recoverBackups } from './backups.ts';
import { BACKUP_SUFFIX } from './journal.ts';
import { leaseSnapshot } from './snapshot.ts';

const DAY_MS = 24 * 3_600_000;
const KEEP_MS = 30 * DAY_MS;
/** However large a backup is, there is this long to notice that it is needed. */
const BACKUP_GRACE_MS = 3 * DAY_MS;

const inside = (folder: string): string[] =>
  namesIn(folder)
    .filter((name) => !name.startsWith('.'))
    .map((name) => join(folder, name));

function measure(path: string, files: string[]): { path: string; bytes: number; used: number } {
  const stats = files.flatMap((file) => statSync(file, { throwIfNoEntry: false }) ?? []);
  return {
    path,
    bytes: stats.reduce((sum, { size }) => sum + size, 0),
    used: stats.reduce((latest, { mtimeMs }) => Math.max(latest, mtimeMs), 0),
  };
}

/** Decides when to prune. `stored` is the count of bytes that this instance has added so far. */
export class Retention {
  readonly #checkpoints: string;
  readonly #maxBytes: number;
  #storedAtPruning = 0;

  constructor(checkpoints: string, maxBytes: number) {
    this.#checkpoints = checkpoints;
    this.#maxBytes = maxBytes;
  }

  pruneIfGrown(stored: number): void {
    if (stored - this.#storedAtPruning > this.#maxBytes / 16) this.#prune(stored);
  }

  /** Also if no instance has for a day. */
  pruneIfDue(stored: number): void {
    if (Date.now() - measure('', [join(this.#checkpoints, 'pruned')]).used > DAY_MS) this.#prune(stored);
    else this.pruneIfGrown(stored);
  }

  #prune(stored: number): void {
    this.#storedAtPruning = stored;
    try {
      prune(this.#checkpoints, this.#maxBytes);
    } catch (error) {
      // Another instance may be pruning too. What is left goes next time.
      logSwallowed('prune checkpoints', error);
    }
  }
}

/** Drops what is a month old, and then the oldest content until all fits in `maxBytes`. Snapshots in use stay. */
function prune(checkpoints: string, maxBytes: number): void {
  writeFileSync(join(checkpoints, 'pruned'), '');
  const isOld = (used: number) => Date.now() - used > KEEP_MS;
  const stored = inside(join(checkpoints, 'sessions')).flatMap((session) => {
    recoverBackups(session);
    const files = inside(session);
    if (!isOld(measure(session, [session, ...files]).used))
      return files.filter((file) => !file.endsWith('.jsonl')).map((file) => measure(file, [file]));
    rmSync(session, { recursive: true, force: true });
    return [];
  });
  const isBackup = ({ path }: { path: string }) => path.endsWith(BACKUP_SUFFIX);
  const contents = stored.filter((item) => !isBackup(item));

  // Backups have a quota of their own, so that one large file cannot push out every source file's history.
  let backedUp = 0;
  for (const { path, bytes, used } of stored.filter(isBackup).sort((a, b) => b.used - a.used)) {
    backedUp += bytes;
    if (backedUp > maxBytes && Date.now() - used > BACKUP_GRACE_MS) rmSync(path, { force: true });
  }

  const copies = inside(join(checkpoints, 'workspaces')).map((folder) => measure(folder, inside(folder)));

  // A copy of a workspace can be made again, so those go before any old content does.
  const all = [copies, contents].flatMap((items) => items.sort((a, b) => a.used - b.used));
  let total = all.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const item of all) {
    const isCopy = copies.includes(item);
    if (total <= maxBytes && !(isCopy && isOld(item.used))) continue;
    const release = isCopy ? leaseSnapshot(item.path) : () => {};
    if (!release) continue;
    rmSync(item.path, { recursive: true, force: true });
    release();
    total -= item.bytes;
  }
}
