import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ancestors, contains, isDirect, statDirectly, statOrNothing } from '../../../base/fs/paths.ts';
import { type FileState, isFileLike, isSame, scan, scanPath, stateOf } from '../../file-state.ts';
import { branchesDigest, inGitFolder } from '../../git/repository.ts';
import { byPath, type PathChange, type Step } from '../store/journal.ts';
import { isPartOf, type Rename } from '../store/renames.ts';
import { BEHIND_LINK, NOT_KEPT, nearestFolder } from '../store/restore-file.ts';
import type { UndoContext } from './restorer.ts';

/** What taking steps back would do to one path. */
export interface Move {
  path: string;
  /** The git folder that holds it. Such paths go back together or not at all. */
  gitFolder?: string;
  now: FileState | null;
  target: FileState | null;
  conflict?: string;
  /** Someone else changed it too, and nothing else is in doubt, so a merge may settle the conflict. */
  isMergeable?: boolean;
  /** Why it cannot be done. */
  obstacle?: string;
  /** The obstacle is that the old content exists nowhere. */
  isLost?: boolean;
}

/** Renames are taken back first, and then the moves. */
export interface Stage {
  renames: Rename[];
  moves: Move[];
}

export interface Plan {
  stages: Stage[];
  /** Renames that cannot be taken back. */
  stuck: Rename[];
}

/** What will be at a path once the earlier stages are done: what is at some path today, or a state that they make. */
type Location = string | FileState | null;

/** `steps` are newest first. What was renamed, and changed before or after, is taken back in that order. */
export async function planRestore(steps: Step[], context: UndoContext): Promise<Plan> {
  const renames = steps.flatMap((step) => step.renames ?? []);
  const batches: Step[][] = [[]];
  for (const step of steps) {
    if (step.renames?.length) batches.push([]);
    batches.at(-1)?.push(step);
  }

  const done: { renames: Rename[]; targets: Map<string, FileState | null> }[] = [];
  const locate = (given: string): Location => {
    let path = given;
    for (const { renames, targets } of done.toReversed()) {
      if (targets.has(path)) return targets.get(path) ?? null;
      const rename = renames.find(({ from }) => contains(from, path));
      if (rename) path = rename.to + path.slice(rename.from.length);
      else if (renames.some(({ to }) => contains(to, path))) return null;
    }
    return path;
  };
  const isThere = (path: string, place = locate(path)) =>
    Boolean(typeof place === 'string' ? statDirectly(place) : place);

  const plan: Plan = { stages: [], stuck: [] };
  for (const batch of batches) {
    const wanted = batch[0]?.renames ?? [];
    const possible = wanted.filter(({ from, to }) => isDirect(dirname(from)) && !isThere(from) && isThere(to));
    // One that is back already was moved by an undo that failed later on.
    plan.stuck.push(...wanted.filter((each) => !possible.includes(each) && (isThere(each.to) || !isThere(each.from))));
    const targets = new Map<string, FileState | null>();
    done.push({ renames: possible, targets });
    const paths = [
      ...[...byPath(batch)].filter(([path]) => isPartOf(renames, path)),
      ...(batch === batches.at(-1) ? [...byPath(steps)].filter(([path]) => !isPartOf(renames, path)) : []),
    ];
    const moves: Move[] = [];
    for (const [path, changes] of paths) moves.push(...(await planMove(path, locate(path), changes, context)));
    for (const { path, target, obstacle } of moves) if (!obstacle) targets.set(path, target);
    for (const move of moves) move.obstacle ??= obstacleAbove(move, targets);
    plan.stages.push({ renames: possible, moves });
  }

  // Rolling back an index or a new repository under someone's later commit would break both.
  const branchesLeft: Record<string, string> = Object.assign({}, ...steps.toReversed().map(({ branches }) => branches));
  const overtaken = Object.keys(branchesLeft).filter(
    (folder) => branchesLeft[folder] !== branchesDigest(folder) && existsSync(join(folder, 'HEAD')),
  );
  for (const move of plan.stages.flatMap(({ moves }) => moves))
    if (overtaken.includes(move.gitFolder ?? '')) move.conflict = 'its branches have moved since';
  return plan;
}

/** Walks a path's changes from the newest. Wherever one does not end where the next began, someone else was at work. */
async function planMove(
  path: string,
  place: Location,
  changes: PathChange[],
  { checkpoints: { journal }, repository, index }: UndoContext,
): Promise<Move[]> {
  const isLarge = changes.some(({ before, after }) => before?.kind === 'opaque' || after?.kind === 'opaque');
  const now =
    typeof place !== 'string' ? place : stateOf(isLarge ? scan(place, statDirectly(place), -1) : scanPath(place));
  const fileOf = (state: FileState) =>
    state === now && typeof place === 'string' ? place : journal.fileOf(path, state);
  /** A file tool knows a large file by its digest, and a command by its size and time. */
  const equal = (a: FileState | null, b: FileState | null) => {
    const [opaque, file] = a?.kind === 'opaque' ? [a, b] : [b, a];
    if (opaque?.kind !== 'opaque' || file?.kind !== 'file' || opaque.mode !== file.mode) return isSame(a, b);
    return file.mark === opaque.digest || stateOf(scanPath(fileOf(opaque)))?.digest === file.digest;
  };
  const git = inGitFolder(path, repository);
  const same = async (a: FileState | null, b: FileState | null) => {
    if (equal(a, b) || (a?.kind === 'folder' && b?.kind === 'folder')) return true;
    // `git status` rewrites the index without changing what it says.
    if (!git || !/(^|\/)index$/.test(git.name) || !a || !b) return false;
    return index.sameContent(fileOf(a), fileOf(b), dirname(path));
  };

  let target = now;
  let conflict: string | undefined;
  for (const { before, after, unsure } of changes) {
    if (equal(target, before)) {
      // The same content, but this one is kept.
      if (target !== now && before?.kind === 'file') target = before;
      continue;
    }
    if (!(await same(target, after))) conflict = 'someone else has changed it too';
    else if (unsure && !(git && (await same(before, after)))) conflict ??= 'you may have made this change yourself';
    target = before;
  }
  if (git ? await same(target, now) : equal(target, now)) return [];

  const isMergeable = Boolean(conflict) && !git && place === path && !changes.some(({ unsure }) => unsure);
  const move = { path, gitFolder: git?.folder, now, target, conflict, isMergeable };
  const isOnlyMode = target?.kind === 'opaque' && target.digest === now?.digest;
  if (!target || !isFileLike(target) || isOnlyMode || journal.has(path, target)) return [move];
  const obstacle = target.kind === 'opaque' ? 'no copy of its old content is kept' : NOT_KEPT;
  return [{ ...move, obstacle, isLost: true }];
}

/** What is known to stop a write is found now, so that files which go with this one can stay too. */
function obstacleAbove({ path, target }: Move, targets: ReadonlyMap<string, FileState | null>): string | undefined {
  const folder = nearestFolder(path);
  const below = ancestors(dirname(path)).findLast((each) => each.length > folder.length);
  const inTheWay = target && below && !targets.has(below) ? statOrNothing(below) : undefined;
  if (inTheWay) return inTheWay.isSymbolicLink() ? BEHIND_LINK : 'a file has taken the place of its folder';
  try {
    if (!targets.has(folder)) accessSync(folder, constants.W_OK);
    return undefined;
  } catch {
    return 'its folder cannot be written';
  }
}
