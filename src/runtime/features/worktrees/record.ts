import { mkdirSync, readFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { contains } from '../../base/fs/paths.ts';
import { type Home, worktreesFolder } from '../../base/home.ts';
import { type FileState, stateOf } from '../../workspace/file-state.ts';
import type { Version } from '../../workspace/merge.ts';

/** By path from the top of the work tree. */
export type FileStates = [path: string, state: FileState | null][];

export interface WorktreeRecord {
  /** The top of the work tree that it was made from, and that its work goes back to. */
  origin: string;
  createdAt: number;
  /** False until all files are there. Nobody has worked in one that is not. */
  isReady: boolean;
  /** The commit of the repository (at `''`) and of each submodule. */
  commits: [path: string, commit: string][];
  /** The files that differed from those commits at the start. They stay out of git, as they may hold secrets. */
  uncommitted: FileStates;
  /** Ignored files and folders that it has copies of. */
  ignored: string[];
  /** Those of them that are still to be copied. */
  missing: string[];
  /** What was last brought back. */
  applied: FileStates;
  /** Its work, while other files are tried in it. */
  saved?: FileStates;
  /** What it is for, in words. */
  note?: string;
}

export const recordsFolder = (home: Home): string => join(home.state, 'worktrees', 'v1');

/** What a3s knows of one worktree, with file contents by digest. No command can reach it. */
export class RecordStore {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  read(): WorktreeRecord | undefined {
    return ifExists(() => JSON.parse(readFileSync(join(this.folder, 'record.json'), 'utf8')));
  }

  write(record: WorktreeRecord): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeAtomically(join(this.folder, 'record.json'), JSON.stringify(record), { mode: 0o600 });
  }

  /** Commands can write a submodule's own git folder, so a3s reads its changes through this one. */
  gitFolderOf(submodule: string): string {
    return join(this.folder, `${digestOf(submodule).slice(0, 12)}.git`);
  }

  keep(version: Version): FileState | null {
    const state = stateOf(version);
    if (state?.digest && version?.bytes)
      writeAtomically(join(this.folder, state.digest), version.bytes, { mode: 0o600, flush: false });
    return state;
  }

  load(state: FileState | null): Version {
    if (!state) return null;
    const { kind, mode, digest = '' } = state;
    return kind === 'opaque'
      ? { kind, mode, mark: digest }
      : { kind, mode, bytes: readFileSync(join(this.folder, digest)) };
  }
}

/** The worktree of a3s's that holds a folder, if one does. */
export function worktreeAround(home: Home, folder: string): { name: string; top: string; origin: string } | undefined {
  const all = worktreesFolder(home);
  const [repository, name] = contains(all, folder) ? relative(all, folder).split(sep) : [];
  if (!repository || !name) return undefined;
  const record = new RecordStore(join(recordsFolder(home), repository, name)).read();
  return record && { name, top: join(all, repository, name), origin: record.origin };
}
