import { closeSync, openSync, readFileSync, readlinkSync, readSync, type Stats, utimesSync } from 'node:fs';
import { systemCode } from '../base/errors.ts';
import { digestOf } from '../base/fs/bytes.ts';
import { onDisk } from '../base/fs/file-names.ts';
import { statDirectly } from '../base/fs/paths.ts';

/** File times come from the kernel's coarse clock, which lags by up to one tick (jiffy). */
export const CLOCK_LAG_MS = 10;

/** What is at a path. `opaque` is a file whose content is not kept, as it is too large or cannot be read. */
export interface FileState {
  kind: 'file' | 'link' | 'folder' | 'opaque';
  mode: number;
  digest?: string;
  /** For a large file that was read all the same: what its digest would be as an opaque one. */
  mark?: string;
}

export interface FileChange {
  /** Absolute in memory; relative to the workspace when stored. */
  path: string;
  before: FileState | null;
  after: FileState | null;
}

/** A change with the means to get the old content, which may be large, and so is not held. */
export interface CapturedChange extends FileChange {
  oldContent(): Buffer | undefined;
  /** Kept for a three-way merge, and for git's index, which is compared by meaning. */
  newContent?(): Buffer | undefined;
}

export interface ScannedFile {
  kind: FileState['kind'];
  mode: number;
  bytes?: Buffer;
  /** For an opaque file, what stands in for its content. */
  mark?: string;
}

/** In whole milliseconds, which a restored file can be given again. */
export const markOf = ({ size, mtimeMs }: Stats): string => `${size}:${Math.floor(mtimeMs)}`;

export function parseMark(mark: string): { size: number; mtimeMs: number } {
  const [size = 0, mtimeMs = 0] = mark.split(':').map(Number);
  return { size, mtimeMs };
}

/** Gives a restored file the time by which it is recognised. The half keeps rounding within the millisecond. */
export const setMark = (path: string, mark: string): void =>
  utimesSync(path, Date.now() / 1000, (parseMark(mark).mtimeMs + 0.5) / 1000);

/** Stored marks may have fractions of a millisecond. */
export const wholeMark = (mark: string | undefined): string | undefined => mark?.replace(/\.\d+$/, '');

/** Pipes, sockets and devices count as nothing. */
export function scan(path: string, stats: Stats | undefined, maxBytes: number): ScannedFile | null {
  if (!stats) return null;
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { kind: 'folder', mode };
  try {
    if (stats.isSymbolicLink()) return { kind: 'link', mode: 0, bytes: readlinkSync(onDisk(path), 'buffer') };
    if (!stats.isFile()) return null;
    if (stats.size <= maxBytes) return { kind: 'file', mode, bytes: readKnownSize(onDisk(path), stats.size) };
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return null;
  }
  return { kind: 'opaque', mode, mark: markOf(stats) };
}

/** Spares `readFileSync`'s second look at the size, which is a third of the cost of copying many small files. */
function readKnownSize(path: string | Buffer, size: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(size + 1);
    if (readSync(file, bytes, 0, size + 1, 0) === size) return bytes.subarray(0, size);
    return readFileSync(file);
  } finally {
    closeSync(file);
  }
}

/** What is at a path now, whatever its size within reason. */
export function scanPath(path: string): ScannedFile | null {
  return scan(path, statDirectly(path), 256 * 1024 * 1024);
}

export function stateOf(scanned: ScannedFile | null): FileState | null {
  return (
    scanned && {
      kind: scanned.kind,
      mode: scanned.mode,
      digest: scanned.bytes ? digestOf(scanned.bytes) : scanned.mark,
    }
  );
}

/** Whether there is something, and it is no folder. */
export const isFileLike = (state: Pick<FileState, 'kind'> | null): boolean => state !== null && state.kind !== 'folder';

export const hasContent = ({ kind }: FileState): boolean => kind === 'file' || kind === 'link';

export function isSame(a: FileState | null, b: FileState | null): boolean {
  return a?.kind === b?.kind && a?.mode === b?.mode && a?.digest === b?.digest;
}
