import { constants, existsSync, mkdirSync, promises, readFileSync, rmSync, utimesSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { groupBy } from '../../../base/collections.ts';
import { ifExists } from '../../../base/errors.ts';
import { digestOf, writeAtomically } from '../../../base/fs/bytes.ts';
import { namesIn } from '../../../base/fs/files.ts';
import { displayPath, statOrNothing } from '../../../base/fs/paths.ts';
import type { Home } from '../../../base/home.ts';
import { appendEntries, loadEntries } from '../../../protocol/entry-file.ts';
import {
  type CapturedChange,
  type FileChange,
  type FileState,
  hasContent,
  parseMark,
  wholeMark,
} from '../../file-state.ts';
import { tryLink } from './backups.ts';
import type { Rename } from './renames.ts';

/** Ends the name of a file that was saved whole, and not by digest. */
export const BACKUP_SUFFIX = '.backup';

export const checkpointsFolder = (home: Home): string => join(home.state, 'checkpoints', 'v1');

/** Changes that are taken back together: those of one run, or those that an undo made. */
export interface Step {
  /** The run's id, or a restore's own. */
  group: string;
  changes: FileChange[];
  /** The tool call that made them. Calls that overlapped have none, nor do the steps of older journals. */
  callId?: string;
  /** When it was written down. */
  at?: number;
  /** When the command began, on a step that adds to those written since then. */
  began?: number;
  /** What the command destroyed in places that are not followed. */
  lost?: string[];
  /** Files that the command moved in from such places. */
  arrived?: string[];
  /** They may as well be the user's: they came while nothing of the agent's was seen writing, or were found after a crash. */
  unsure?: boolean;
  renames?: Rename[];
  /** A digest of each touched repository's branches, as the step left them. */
  branches?: Record<string, string>;
  /** An edit is written down before it is made. If it then fails, a later step cancels it by its id. */
  uuid?: string;
  cancels?: string;
  /** Folders that a command may have changed unseen. */
  unseen?: string[];
  /** For a restore: the groups that it takes back, and where the conversation stood if it moved that too. */
  reverts?: string[];
  head?: string;
  /** The latest run when the restore was made. */
  afterRun?: string;
  /** It takes back an undo. Undoing it brings that undo back into force. */
  redo?: boolean;
  /** A restore is written down before it starts, and marked once it has ended. */
  complete?: boolean;
}

/** What one session changed, with the old content by digest. It is kept in the user's home, which a repository cannot forge. */
export class Journal {
  /** Bytes of content stored by this instance. */
  stored = 0;
  readonly folder: string;
  readonly #root: string;
  readonly #file: string;
  readonly #listeners = new Set<(step: Step) => void>();

  constructor(checkpoints: string, sessionId: string, root: string) {
    this.folder = join(checkpoints, 'sessions', digestOf(sessionId).slice(0, 24));
    this.#root = root;
    this.#file = join(this.folder, 'journal.jsonl');
  }

  async add(step: Omit<Step, 'changes'>, captured: CapturedChange[] = []): Promise<void> {
    for (const { before, after, oldContent, newContent } of captured) {
      this.keep(before, oldContent);
      if (newContent) this.keep(after, newContent);
    }
    const changes = captured.map(({ path, before, after }) => ({ path: displayPath(this.#root, path), before, after }));
    appendEntries(this.#file, [{ type: 'step', ...step, at: Date.now(), changes }]);
    for (const listener of this.#listeners) listener({ ...step, changes: captured });
  }

  onStep(listener: (step: Step) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Newest first. */
  async steps(): Promise<Step[]> {
    const steps = (loadEntries(this.#file) ?? []) as unknown as Step[];
    for (const change of steps.flatMap(({ changes }) => changes)) {
      change.path = resolve(this.#root, change.path);
      for (const state of [change.before, change.after])
        if (state?.kind === 'opaque') state.digest = wholeMark(state.digest);
    }
    const cancelled = new Set(steps.flatMap(({ cancels }) => cancels ?? []));
    return steps.filter(({ uuid = '' }) => !cancelled.has(uuid)).reverse();
  }

  async copyTo(other: Journal): Promise<void> {
    const names = namesIn(this.folder);
    if (names.length > 0) mkdirSync(other.folder, { recursive: true, mode: 0o700 });
    for (const name of names.filter((each) => !each.startsWith('.'))) {
      const from = join(this.folder, name);
      const to = join(other.folder, name);
      if (!name.endsWith(BACKUP_SUFFIX) || !tryLink(from, to))
        await promises.copyFile(from, to, constants.COPYFILE_FICLONE);
    }
  }

  delete(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  pathOf(state: FileState): string {
    return join(this.folder, state.digest ?? '');
  }

  /** Where a backup of an opaque file would be. Nothing reads it for a digest, so its name and mark stand for it. */
  copyOf(path: string, mark: string): string {
    return join(this.folder, digestOf(`${displayPath(this.#root, path)}\0${mark}`) + BACKUP_SUFFIX);
  }

  /** Where the content of any state of `path` would be. */
  fileOf(path: string, state: FileState): string {
    return state.kind === 'opaque' ? this.copyOf(path, state.digest ?? '') : this.pathOf(state);
  }

  has(path: string, state: FileState): boolean {
    const stats = statOrNothing(this.fileOf(path, state));
    return stats !== undefined && (state.kind !== 'opaque' || stats.size === parseMark(state.digest ?? '').size);
  }

  /** Gives `undefined` for content that has been pruned, or damaged. */
  content(state: FileState): Buffer | undefined {
    const bytes = hasContent(state) ? ifExists(() => readFileSync(this.pathOf(state))) : undefined;
    return bytes && digestOf(bytes) === state.digest ? bytes : undefined;
  }

  keep(state: FileState | null, content: () => Buffer | undefined): void {
    if (!state || !hasContent(state)) return;
    // Touching content that is kept already saves it from being pruned as old.
    const path = this.pathOf(state);
    if (existsSync(path) && ifExists(() => utimesSync(path, new Date(), new Date()) ?? true)) return;
    const bytes = content() ?? Buffer.alloc(0);
    if (!existsSync(this.folder)) mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeAtomically(path, bytes, { mode: 0o600, flush: false });
    this.stored += bytes.length;
  }
}

/** The steps that no finished restore has taken back. */
export function inEffect(steps: Step[]): Step[] {
  const reverted = new Set<string>();
  const complete = new Set(steps.filter((step) => step.complete).map(({ group }) => group));
  return steps.filter(({ group, reverts = [] }) => {
    if (reverted.has(group)) return false;
    if (complete.has(group)) for (const each of reverts) reverted.add(each);
    return true;
  });
}

export type PathChange = FileChange & { unsure?: boolean };

/** Each path's changes, in the order of `steps`. */
export function byPath(steps: Step[]): Map<string, PathChange[]> {
  const all = steps.flatMap(({ changes, unsure }) => changes.map((change) => ({ ...change, unsure })));
  return groupBy(all, ({ path }) => path);
}
