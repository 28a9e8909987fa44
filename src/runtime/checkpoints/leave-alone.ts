import { basename, parse } from 'node:path';
import { digestOf } from '../workspace/bytes.ts';
import { contains, displayPath } from '../workspace/paths.ts';
import { BuildOutput } from './build-output.ts';
import type { Step } from './journal.ts';
import type { Move } from './plan.ts';
import { familyFinder, filesOf, isOpen } from './related-files.ts';
import { type FileChange, isFileLike } from './states.ts';

const EMPTY = digestOf('');
const ARCHIVE = /\.(tar|t[gbx]z|gz|bz2|xz|zst|lz4|zip|7z|bak|backup|orig|dump)$/i;

/** The steps that one tool call left. */
interface Call {
  changes: FileChange[];
  lost: string[];
}

/**
 * Decides which moves are not made, and marks each with a conflict or an obstacle. `isForced` says whether the
 * user wants a move despite a conflict. Half a step, or half a database, would be worse than either whole.
 */
export function leaveAlone(moves: Move[], steps: Step[], root: string, isForced: (move: Move) => boolean): void {
  const name = (path: string) => displayPath(root, path);
  const byPath = groupBy(moves, ({ path }) => path);
  const movesOf = (changes: FileChange[]) => changes.flatMap(({ path }) => byPath.get(path) ?? []);
  const isLeft = ({ conflict, obstacle }: Move) => Boolean(conflict ?? obstacle);
  const hold = (held: Move[], reason: string) => {
    for (const move of held) if (!isForced(move)) move.conflict ??= reason;
  };
  for (const move of moves) if (isForced(move)) move.conflict = undefined;

  const known = new Set(steps.flatMap(({ changes }) => changes.map(({ path }) => path)));
  const familyOf = familyFinder(root, known);
  const databases = new Set<string>();
  const families = groupBy(moves, ({ path, gitFolder }) => {
    const family = gitFolder ? undefined : familyOf(path);
    if (family?.isDatabase) databases.add(family.head);
    return gitFolder ?? family?.head ?? path;
  });
  for (const database of databases) {
    const [members = [], files] = [families.get(database), filesOf(database)];
    const [other] = files.find(([path, stats]) => !known.has(path) && mayDiffer(path, stats, database, steps)) ?? [];
    if (other) for (const move of members) move.obstacle ??= `it goes with ${name(other)}, which cannot be restored`;
    else if (isOpen(files)) hold(members, 'a running program has this database open');
  }

  for (const path of steps.flatMap(({ arrived = [] }) => arrived))
    hold(byPath.get(path)?.filter(({ target }) => !target) ?? [], 'it was moved here, and may be the only copy');

  const output = new BuildOutput(root);
  const isNeeded = ({ path, target, now }: Move) => !output.hasFile(path, target, now);
  const calls = callsOf(steps);
  /** For each path, the loss that keeps it from going back. It spreads to every call that shares a path. */
  const causes = new Map(moves.filter((move) => move.isLost && isNeeded(move)).map(({ path }) => [path, path]));
  const gone = [...steps.flatMap(({ lost = [] }) => lost), ...causes.keys()].slice(0, 100);
  for (const move of moves.filter((each) => removesContent(each) && !each.target)) {
    const original = gone.find((path) => ARCHIVE.test(move.path) || basename(move.path).includes(parse(path).name));
    if (original) hold([move], `it may be the only copy of ${name(original)}`);
  }

  const count = () => causes.size + moves.filter(isLeft).length;
  for (let before = -1; before !== count(); ) {
    before = count();
    for (const { changes, lost } of calls) {
      const members = movesOf(changes);
      const cause = lost[0] ?? members.map(({ path }) => causes.get(path)).find(Boolean);
      if (cause) {
        hold(members, `it changed along with ${name(cause)}, which cannot be restored`);
        for (const { path } of members.filter(isLeft)) if (!causes.has(path)) causes.set(path, cause);
      }
      // If what the call deleted does not come back, what it made may be all that is left of that.
      const missing = changes.filter(
        ({ path, before }) => isFileLike(before) && byPath.get(path)?.some((move) => isLeft(move) && isNeeded(move)),
      );
      const deleted = missing.find(({ after }) => !after);
      const moved = new Map(missing.map((change) => [change.before?.digest, change]));
      for (const change of missing.length > 0 ? changes : []) {
        const original = moved.get(change.after?.digest) ?? (change.before ? undefined : deleted);
        if (original)
          hold(movesOf([change]).filter(removesContent), `it may be the only copy of ${name(original.path)}`);
      }
    }
    for (const members of families.values()) {
      const [blocked, disputed] = [members.find((move) => move.obstacle), members.find((move) => move.conflict)];
      for (const move of members) {
        if (blocked) move.obstacle ??= `it goes with ${name(blocked.path)}, which cannot be restored`;
        else if (disputed)
          move.conflict ??= move.gitFolder ? disputed.conflict : `it goes with ${name(disputed.path)}, which stays`;
      }
    }
  }
}

const removesContent = ({ now }: Move): boolean => isFileLike(now) && now?.digest !== EMPTY;

/** Whether a database's file, which the steps do not mention, may not be as it was before them. */
function mayDiffer(path: string, stats: { size: number; mtimeMs: number }, database: string, steps: Step[]): boolean {
  // SQLite rebuilds its shared memory, and an empty log says nothing.
  if (path.endsWith('-shm') || stats.size === 0) return false;
  const first = steps.findLast(({ changes }) => changes.some((change) => change.path.startsWith(database)));
  const isUnseen = steps.some(({ unseen = [] }) => unseen.some((folder) => contains(folder, path)));
  return isUnseen || stats.mtimeMs > (first?.began ?? first?.at ?? 0);
}

/** What may be someone else's is no part of any call. */
function callsOf(steps: Step[]): Call[] {
  const calls: (Call & { began?: number })[] = [];
  for (const { changes, lost = [], unsure, began, at = 0 } of steps) {
    const latest = calls.at(-1);
    if (unsure) continue;
    if (!began && latest?.began && at >= latest.began) latest.changes = latest.changes.concat(changes);
    else calls.push({ changes, lost, began });
  }
  return calls;
}

function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
