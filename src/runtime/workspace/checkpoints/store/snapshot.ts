import {
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  openSync,
  readSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { readSmallFile, removeFile } from '../../../base/fs/files.ts';
import { tryLease } from '../../../base/fs/lease.ts';
import { isDirect, statOrNothing, underThisName } from '../../../base/fs/paths.ts';
import { logSwallowed } from '../../../base/logger.ts';
import { appendEntries, loadEntries } from '../../../protocol/entry-file.ts';
import {
  type CapturedChange,
  type FileState,
  hasContent,
  isSame,
  markOf,
  type ScannedFile,
  scan,
  stateOf,
  wholeMark,
} from '../../file-state.ts';

/** A file this fresh could change again within its clock's tick, so its times prove nothing. */
const SETTLED_MS = 2000;
const WRITE_BYTES = 1024 * 1024;
const SLICE = 256;

/** The call that was running, so that its changes can still be found after a crash. */
export interface Owner {
  sessionId: string;
  runId: string;
}

interface Entry extends Omit<ScannedFile, 'bytes'> {
  /** Lets an unchanged file go unread. Empty if the file was too fresh for that. */
  stamp: string;
  /** Its content is `size` bytes at `offset` in the pack. */
  offset: number;
  size: number;
}

/** An entry as the index stores it. */
type Row = [kind: Entry['kind'], mode: number, stamp: string, offset: number, size: number, mark?: string];

const entryOf = ([kind, mode, stamp, offset, size, mark]: Row): Entry => ({
  kind,
  mode,
  stamp,
  offset,
  size,
  mark: wholeMark(mark),
});
const rowOf = ({ kind, mode, stamp, offset, size, mark }: Entry): Row =>
  mark ? [kind, mode, stamp, offset, size, mark] : [kind, mode, stamp, offset, size];

/** Whether they are the same but for their stamps, which needs no reading. */
const isSameEntry = (a: Entry, b: Entry): boolean =>
  a.kind === b.kind && a.mode === b.mode && a.offset === b.offset && a.size === b.size && a.mark === b.mark;

/**
 * A copy of the workspace as it was last seen, in one pack file outside it. It is what makes the old
 * content available after a command has destroyed it. It outlives the process, so later sessions copy
 * only what has changed.
 */
export class Snapshot {
  /** Bytes that this instance has added. */
  grownBytes = 0;
  /** The files whose content it does not hold. */
  readonly opaquePaths = new Set<string>();
  readonly #folder: string;
  readonly #index: string;
  readonly #pack: number;
  readonly #release: () => void;
  readonly #entries = new Map<string, Entry>();
  /** What each path was at the last `settle`, for those that have been seen to differ since. */
  readonly #earlier = new Map<string, Entry | undefined>();
  #unwritten: Buffer[] = [];
  #written: number;
  #end: number;
  #liveBytes = 0;
  #rows = 0;
  /** Whether the file that names an owner may exist. A crash may have left one. */
  #mayHaveOwner = true;

  private constructor(folder: string, release: () => void) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#folder = folder;
    this.#release = release;
    this.#index = join(folder, 'index.jsonl');
    this.#pack = openSync(join(folder, 'pack'), constants.O_RDWR | constants.O_CREAT | constants.O_APPEND, 0o600);
    this.#written = this.#end = fstatSync(this.#pack).size;
  }

  /** Gives `undefined` if another instance is using this folder. */
  static async open(folder: string): Promise<Snapshot | undefined> {
    const release = leaseSnapshot(folder);
    if (!release) return undefined;
    const snapshot = new Snapshot(folder, release);
    try {
      for (const { rows } of loadEntries(snapshot.#index) ?? []) {
        for (const [path, row] of rows as [string, Row | null][]) snapshot.#set(path, row ? entryOf(row) : undefined);
      }
      if ([...snapshot.#entries.values()].some(({ offset, size }) => offset + size > snapshot.#end))
        await snapshot.reset();
    } catch (error) {
      // It is only a copy, and can be made again.
      logSwallowed('load the snapshot', error);
      await snapshot.reset();
    }
    return snapshot;
  }

  static ownerIn(folder: string): Owner | undefined {
    const [sessionId, runId] = readSmallFile(join(folder, 'running'))?.split('\n') ?? [];
    return sessionId && runId ? { sessionId: decodeURIComponent(sessionId), runId } : undefined;
  }

  get paths(): Iterable<string> {
    return this.#entries.keys();
  }

  /** Gives `undefined` for a path that was not there, or is not followed. */
  kindOf(path: string): FileState['kind'] | undefined {
    return this.#entries.get(path)?.kind;
  }

  /** Old versions have piled up, and starting afresh would free more than it costs. */
  isBloated(slack: number): boolean {
    return this.#end > 1.5 * this.#liveBytes + slack || this.#rows > 3 * this.#entries.size + 50_000;
  }

  begin({ sessionId, runId }: Owner): void {
    this.#mayHaveOwner = true;
    writeFileSync(join(this.#folder, 'running'), `${encodeURIComponent(sessionId)}\n${runId}\n`, { mode: 0o600 });
  }

  /** Scans each path and takes it out of `paths`, so that work that was cut short can go on later. */
  async update(
    paths: Set<string>,
    fits: (path: string, size: number, used: number) => boolean,
    signal?: AbortSignal,
  ): Promise<void> {
    let count = 0;
    const direct = new Map<string, boolean>();
    for (const path of paths) {
      // What lies behind a folder that has become a symlink is not the file that was here.
      const parent = dirname(path);
      if (!direct.has(parent)) direct.set(parent, isDirect(parent));
      const stats = direct.get(parent) ? statOrNothing(path) : undefined;
      const known = this.#entries.get(path);
      const stamp =
        stats && Date.now() - stats.ctimeMs > SETTLED_MS ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : '';
      if ((stats || known) && !(stamp && stamp === known?.stamp)) {
        // How full the snapshot is must not make an untouched file seem to have changed.
        const size = stats?.size ?? 0;
        const isUntouched = stats && known?.mark === markOf(stats) && known.mode === (stats.mode & 0o7777);
        const wasKept = known?.kind === 'file' && size <= known.size;
        const isKept = wasKept || (!isUntouched && fits(path, size, this.#liveBytes - (known?.size ?? 0)));
        const scanned = scan(path, underThisName(path, stats), isKept ? size : -1);
        if (!this.#earlier.has(path)) this.#earlier.set(path, known);
        this.#set(path, scanned ? this.#store(scanned, stamp, known) : undefined);
      }
      paths.delete(path);
      if (this.#end - this.#written > WRITE_BYTES) this.#flush();
      if (++count % SLICE === 0) await nextTurn(undefined, { signal });
    }
    this.#flush();
  }

  /** What differs from the last `settle`. */
  changes(): CapturedChange[] {
    return [...this.#earlier].flatMap(([path, old]) => {
      const now = this.#entries.get(path);
      if (old && now && isSameEntry(old, now)) return [];
      const before = this.#stateOf(old);
      const after = this.#stateOf(now);
      const newContent = () => this.#read(now);
      return isSame(before, after) ? [] : [{ path, before, after, oldContent: () => this.#read(old), newContent }];
    });
  }

  async settle(): Promise<void> {
    this.#flush();
    const rows = [...this.#earlier.keys()].map((path) => {
      const entry = this.#entries.get(path);
      return [path, entry ? rowOf(entry) : null];
    });
    if (rows.length > 0) appendEntries(this.#index, [{ type: 'files', rows }]);
    this.#earlier.clear();
    if (this.#mayHaveOwner) removeFile(join(this.#folder, 'running'));
    this.#mayHaveOwner = false;
  }

  async reset(): Promise<void> {
    rmSync(join(this.#folder, 'running'), { force: true });
    rmSync(this.#index, { force: true });
    this.#truncate(0);
    this.#entries.clear();
    this.opaquePaths.clear();
    this.#written = this.#end = this.#liveBytes = this.#rows = 0;
  }

  close(): void {
    closeSync(this.#pack);
    this.#release();
  }

  #store({ kind, mode, bytes, mark }: ScannedFile, stamp: string, known: Entry | undefined): Entry {
    const entry = { kind, mode, stamp, offset: 0, size: bytes?.length ?? 0, mark };
    if (!bytes) return entry;
    const isKept = known?.size === bytes.length && this.#read(known)?.equals(bytes);
    entry.offset = isKept ? known.offset : this.#append(bytes);
    return entry;
  }

  /** Gives the offset at which they will lie. */
  #append(bytes: Buffer): number {
    this.#unwritten.push(bytes);
    this.#end += bytes.length;
    this.grownBytes += bytes.length;
    return this.#end - bytes.length;
  }

  #set(path: string, entry: Entry | undefined): void {
    this.#liveBytes += (entry?.size ?? 0) - (this.#entries.get(path)?.size ?? 0);
    this.#rows++;
    if (entry) this.#entries.set(path, entry);
    else this.#entries.delete(path);
    if (entry?.kind === 'opaque') this.opaquePaths.add(path);
    else this.opaquePaths.delete(path);
  }

  /** By its path, as Windows cannot shorten a file through a descriptor that appends. */
  #truncate(size: number): void {
    truncateSync(join(this.#folder, 'pack'), size);
  }

  #flush(): void {
    if (this.#unwritten.length === 0) return;
    try {
      writeFileSync(this.#pack, Buffer.concat(this.#unwritten));
    } catch (error) {
      this.#truncate(this.#written);
      throw error;
    }
    this.#written = this.#end;
    this.#unwritten = [];
  }

  #read(entry: Entry | undefined): Buffer | undefined {
    if (!entry || !hasContent(entry)) return undefined;
    if (entry.offset + entry.size > this.#written) this.#flush();
    const bytes = Buffer.allocUnsafe(entry.size);
    return bytes.subarray(0, readSync(this.#pack, bytes, 0, bytes.length, entry.offset));
  }

  #stateOf(entry: Entry | undefined): FileState | null {
    return stateOf(entry ? { ...entry, bytes: this.#read(entry) } : null);
  }
}

export const leaseSnapshot = (folder: string): (() => void) | undefined =>
  tryLease(join(dirname(folder), '.leases'), basename(folder));
