import type { Stats } from 'node:fs';
import type { A3sError, ErrorCode } from '../base/errors.ts';
import type { Change, FileSnapshot } from './edit/change.ts';

/** Where a session's files are. Every `path` is one that `locate` gave. */
export interface Workspace {
  /** What the model is told that it works in. */
  readonly address: string;
  readonly unsupported: Partial<Record<Capability, { message: string; suggestion?: string }>>;
  /** The code of the error for a write over a change that the model has not read. */
  readonly conflictCode: ErrorCode;
  /** Heeded only for files on this machine. */
  overlay?: Overlay;
  whyUnavailable(tool: string): string | undefined;
  /** Where a path from the model really leads, and the name to report it by. */
  locate(given: string, isNew?: boolean): Located;
  /** The content of a file that must be fetched whole, or the stats of what can be read in parts from `path`. */
  open(target: Located, signal: AbortSignal): Promise<Stats | Buffer | undefined>;
  read(path: string, signal?: AbortSignal): Promise<Buffer | undefined>;
  /** A file as the base of a change. */
  snapshot(target: Located): Promise<FileSnapshot>;
  /** Makes all of the changes, or none. */
  commit(changes: Change[]): Promise<void>;
  /** What the model may see in a folder, or `undefined` if it is none. */
  list(path: string, signal: AbortSignal): Promise<{ name: string; isFolder: boolean }[] | undefined>;
  search(search: Search & { given: string }, signal: AbortSignal): Promise<Found>;
  /** Of a file that the latest search found. */
  stat(path: string): { size: number; mtimeMs: number } | undefined;
  notFound(given: string): Promise<A3sError>;
  /** A question that names the real paths nearest to `given`, if any is near. */
  suggest(given: string): Promise<string | undefined>;
  /** The error for a path outside the workspace that is plainly a typo for one inside it. */
  misspelt?(path: string): Promise<A3sError | undefined>;
  /** What a model would otherwise spend its first round finding out. */
  overview(now: number): Promise<string>;
  /** The project's instructions, the most general first. `readFolder` gives those of a folder on this machine. */
  instructions(readFolder: (folder: string) => Promise<InstructionFile[]>): Promise<InstructionFile[]>;
}

/** Content that is newer than the disk's, such as an editor's unsaved buffers. */
export interface Overlay {
  /** Gives `undefined` if the disk has the file's content. */
  read(path: string): Promise<Buffer | undefined>;
  /** It must put on disk what the changes are based on, before it calls `commit`. */
  aroundCommit(changes: Change[], commit: () => Promise<void>): Promise<void>;
}

/** `shell` is running any program on the files. `localPaths` is handing their paths to one. */
export type Capability = 'shell' | 'checks' | 'undo' | 'localPaths' | 'fileTypes';

export interface Located {
  path: string;
  name: string;
}

export interface InstructionFile {
  path: string;
  text: string;
}

export interface Search {
  /** Ripgrep's. */
  args: string[];
  target: Located;
  /** A glob that files must match. */
  include?: string;
  max: number;
}

export interface Found {
  rows: [file: string, rest: string][];
  more: boolean;
  /** What was left unsearched. */
  note?: string;
}
