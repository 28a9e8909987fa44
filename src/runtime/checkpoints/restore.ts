import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { removeAbandonedTemporaries } from '../workspace/bytes.ts';
import { diffTexts } from '../workspace/diff.ts';
import { decodeText } from '../workspace/encoding.ts';
import { inGitFolder, type Repository } from '../workspace/git.ts';
import { displayPath, isDirect, statOrNothing } from '../workspace/paths.ts';
import type { FileDiff } from '../workspace/types.ts';
import type { Checkpoints } from './checkpoints.ts';
import type { IndexComparison } from './git-index.ts';
import { hasContent, type Step } from './journal.ts';
import { putBack } from './put-back.ts';
import {
  type CapturedChange,
  type FileChange,
  type FileState,
  isSame,
  look,
  type Sighting,
  stateOf,
} from './states.ts';

const MAX_BYTES = 256 * 1024 * 1024;

export interface RestoredPath {
  /** A git folder's refs and index go back together, under the folder's name. */
  path: string;
  action: 'restore' | 'delete' | 'recreate' | 'git';
  /** Why restoring it could lose someone else's work. Such a path is left alone unless it is named in `overwrite`. */
  conflict?: string;
}

export interface RestoreResult {
  paths: RestoredPath[];
  notCovered: { path: string; reason: string }[];
}

export interface RestoreOptions {
  /** Only report what would be done. */
  dryRun?: boolean;
  /** Paths in conflict to restore all the same. What they hold now is kept for redo. */
  overwrite?: string[];
}

interface Move {
  path: string;
  name: string;
  now: FileState | null;
  target: FileState | null;
  conflict?: string;
}

/** Works out and makes the changes that take groups of steps back. */
export class Restorer {
  readonly #checkpoints: Checkpoints;
  readonly #root: string;
  readonly #repository: Repository | undefined;
  readonly #sameIndex: IndexComparison;

  constructor(checkpoints: Checkpoints, root: string, repository: Repository | undefined, sameIndex: IndexComparison) {
    this.#checkpoints = checkpoints;
    this.#root = root;
    this.#repository = repository;
    this.#sameIndex = sameIndex;
  }

  /** The steps that nothing has taken back, newest first. */
  async standing(): Promise<Step[]> {
    await this.#checkpoints.catchUp();
    const steps = await this.#checkpoints.journal.steps();
    const [reverted, complete] = [
      new Set<string>(),
      new Set(steps.filter((step) => step.complete).map(({ group }) => group)),
    ];
    return steps.toReversed().filter(({ group, reverts, complete: isMark }) => {
      if (isMark || reverted.has(group)) return false;
      if (complete.has(group)) for (const each of reverts ?? []) reverted.add(each);
      return true;
    });
  }

  async revert(
    steps: Step[],
    { dryRun, overwrite = [] }: RestoreOptions,
    marks: Pick<Step, 'head' | 'redo'>,
  ): Promise<RestoreResult> {
    const { journal } = this.#checkpoints;
    const name = (path: string) => displayPath(this.#root, path);
    const notCovered = new Map(
      steps
        .flatMap(({ unseen = [] }) => unseen)
        .map((path) => [`${name(path)}/`, 'dependencies and build output are not followed']),
    );
    const moves: Move[] = [];
    for (const [path, changes] of byPath(steps)) {
      const move = await this.#plan(path, changes);
      if (move && [move.now, move.target].some((state) => state?.kind === 'opaque'))
        notCovered.set(name(path), 'too large, or unreadable');
      else if (move?.target && hasContent(move.target) && !existsSync(journal.pathOf(move.target)))
        notCovered.set(name(path), 'its old content is no longer kept');
      else if (move) moves.push(move);
    }

    const conflicts = new Map(moves.flatMap((move) => (move.conflict ? [[move.name, move.conflict]] : [])));
    const chosen = moves.filter((move) => !conflicts.has(move.name) || overwrite.includes(move.name));
    if (!dryRun) {
      const group = randomUUID();
      const changes = chosen.map(
        ({ path, now, target }): CapturedChange => ({
          path,
          before: now,
          after: target,
          oldContent: () => sight(path)?.bytes,
        }),
      );
      await journal.add({ group, ...marks, reverts: [...new Set(steps.map((step) => step.group))] }, changes);
      for (const folder of new Set([...byPath(steps).keys()].map(dirname)))
        if (isDirect(folder)) removeAbandonedTemporaries(folder);
      const failures = putBack(
        chosen.map(({ path, target }) => ({
          path,
          state: target,
          content: () => (target ? journal.content(target) : undefined),
        })),
      );
      this.#checkpoints.noteWritten(changes);
      await journal.add({ group, complete: true });
      for (const [path, reason] of failures) notCovered.set(name(path), reason);
    }

    const listed = new Map<string, RestoredPath>();
    for (const { path, name: label, now, target } of moves.filter((move) => !notCovered.has(name(move.path)))) {
      const action =
        label !== name(path) || label.endsWith('.git') ? 'git' : !target ? 'delete' : now ? 'restore' : 'recreate';
      const isFolder = action !== 'git' && (target ?? now)?.kind === 'folder';
      // A folder that comes or goes with its files needs no line of its own.
      if (isFolder && !conflicts.has(label) && action !== 'restore') continue;
      const conflict = overwrite.includes(label) ? undefined : conflicts.get(label);
      listed.set(label, { path: label, action, ...(conflict && { conflict }) });
    }
    return {
      paths: [...listed.values()].sort((a, b) => (a.path < b.path ? -1 : 1)),
      notCovered: [...notCovered].map(([path, reason]) => ({ path, reason })),
    };
  }

  /** How the files that the session changed differ now from what they were before it. */
  async diff(): Promise<FileDiff[]> {
    const standing = await this.standing();
    const diffs: FileDiff[] = [];
    for (const [path, changes] of byPath(standing.filter(({ reverts }) => !reverts))) {
      const [before = null, now] = [changes.at(-1)?.before, sight(path)];
      if (
        inGitFolder(path, this.#repository) ||
        isSame(before, stateOf(now)) ||
        [before, now].every((state) => !state || state.kind === 'folder')
      )
        continue;
      const old = before && this.#checkpoints.journal.content(before);
      const [a, b] = await Promise.all(
        [before ? old : Buffer.alloc(0), now ? now.bytes : Buffer.alloc(0)].map((bytes) => bytes && decodeText(bytes)),
      );
      const action = !now ? 'delete' : before ? 'update' : 'create';
      const modes =
        before && now && before.mode !== now.mode
          ? `mode ${before.mode.toString(8)} to ${now.mode.toString(8)}`
          : undefined;
      const diff = diffTexts(displayPath(this.#root, path), action, a && b ? a.text : '', a && b ? b.text : '');
      diffs.push({ ...diff, remark: a && b ? modes : 'binary, or too large to show' });
    }
    return diffs.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** Walks a path's changes from the newest. Wherever one does not start where the last ended, someone else was at work. */
  async #plan(path: string, changes: (FileChange & { unsure?: boolean })[]): Promise<Move | undefined> {
    const now = stateOf(sight(path));
    const git = inGitFolder(path, this.#repository);
    const { journal } = this.#checkpoints;
    // `git status` rewrites the index without changing what it says.
    const same = async (a: FileState | null, b: FileState | null) => {
      if (isSame(a, b) || (a?.kind === 'folder' && b?.kind === 'folder')) return true;
      if (!git || !/(^|\/)index$/.test(git.name) || !a || !b) return false;
      return this.#sameIndex(a === now ? path : journal.pathOf(a), journal.pathOf(b), dirname(path));
    };

    let state = now;
    let conflict: string | undefined;
    for (const { before, after, unsure } of changes) {
      if (isSame(state, before)) continue;
      if (!(await same(state, after))) conflict = 'someone else has changed it too';
      else if (unsure) conflict ??= 'you may have made this change yourself';
      state = before;
    }
    return isSame(state, now)
      ? undefined
      : { path, name: displayPath(this.#root, git?.folder ?? path), now, target: state, conflict };
  }
}

function sight(path: string): Sighting | null {
  return look(path, isDirect(dirname(path)) ? statOrNothing(path) : undefined, MAX_BYTES);
}

/** Each path's changes, in the order of `steps`. */
function byPath(steps: Step[]): Map<string, (FileChange & { unsure?: boolean })[]> {
  const paths: ReturnType<typeof byPath> = new Map();
  for (const { changes, unsure } of steps) {
    for (const change of changes) {
      const list = paths.get(change.path) ?? [];
      list.push({ ...change, unsure });
      paths.set(change.path, list);
    }
  }
  return paths;
}
