import { basename } from 'node:path';
import { groupBy } from '../../../base/collections.ts';
import { digestOf } from '../../../base/fs/bytes.ts';
import { contains, displayPath } from '../../../base/fs/paths.ts';
import { BuildOutput } from '../../build-output.ts';
import { type FileChange, isFileLike, isSame } from '../../file-state.ts';
import { familyFinder, filesOf, isOpen } from '../../related-files.ts';
import { byPath, type Step } from '../store/journal.ts';
import type { Move } from './plan.ts';

const EMPTY = digestOf('');
const ARCHIVE = /(\.tar)?\.(tar|t[gbx]z|gz|bz2|xz|zst|lz4|zip|7z|bak|backup|orig|dump)$/i;

/** The steps that one tool call left. */
interface Call {
  changes: FileChange[];
  lost: string[];
}

/**
 * Decides which moves are not made, and marks each with a conflict or an obstacle. `isForced` says whether the
 * user wants a move despite a conflict. Half a step, or half a database, would be worse than either whole.
 */
export function markConflicts(moves: Move[], steps: Step[], root: string, isForced: (move: Move) => boolean): void {
  for (const move of moves) if (isForced(move)) move.conflict = undefined;
  new ConflictRules(moves, steps, root, isForced).settle();
}

const isLeft = ({ conflict, obstacle }: Move): boolean => Boolean(conflict ?? obstacle);

class ConflictRules {
  readonly #moves: Move[];
  readonly #steps: Step[];
  readonly #root: string;
  readonly #isForced: (move: Move) => boolean;
  readonly #byPath: Map<string, Move[]>;
  readonly #output: BuildOutput;
  /** For each path, the loss that keeps it from going back. It spreads to every call that shares a path. */
  readonly #causes = new Map<string, string>();

  constructor(moves: Move[], steps: Step[], root: string, isForced: (move: Move) => boolean) {
    this.#moves = moves;
    this.#steps = steps;
    this.#root = root;
    this.#isForced = isForced;
    this.#byPath = groupBy(moves, ({ path }) => path);
    this.#output = new BuildOutput(root);
    for (const move of moves) if (move.isLost && this.#isNeeded(move)) this.#causes.set(move.path, move.path);
  }

  /** One move that is held can hold others, so the rules are applied until nothing more follows. */
  settle(): void {
    const calls = callsOf(this.#steps);
    const families = this.#families();
    const arrived = this.#steps.flatMap(({ arrived = [] }) => arrived.flatMap((path) => this.#byPath.get(path) ?? []));
    this.#hold(
      arrived.filter(({ target }) => !target),
      'it was moved here, and may be the only copy',
    );
    this.#keepOthersWork(calls);
    const count = () => this.#causes.size + this.#moves.filter(isLeft).length;
    for (let before = -1; before !== count(); ) {
      before = count();
      this.#keepOnlyCopies(calls);
      for (const call of calls) this.#keepCallWhole(call);
      for (const members of families) this.#keepFamilyWhole(members);
    }
  }

  #families(): Move[][] {
    const known = new Set(this.#steps.flatMap(({ changes }) => changes.map(({ path }) => path)));
    const familyOf = familyFinder(this.#root, known);
    const databases = new Set<string>();
    const families = groupBy(this.#moves, ({ path, gitFolder }) => {
      const family = gitFolder ? undefined : familyOf(path);
      if (family?.isDatabase) databases.add(family.head);
      return gitFolder ?? family?.head ?? path;
    });
    for (const database of databases) {
      const [members = [], files] = [families.get(database), filesOf(database)];
      const [other] =
        files.find(([path, stats]) => !known.has(path) && mayDiffer(path, stats, database, this.#steps)) ?? [];
      if (other) this.#block(members, other);
      else if (isOpen(files)) this.#hold(members, 'a running program has this database open');
    }
    return [...families.values()];
  }

  #keepFamilyWhole(members: Move[]): void {
    const blocked = members.find((move) => move.obstacle);
    const disputed = members.find((move) => move.conflict);
    if (blocked) this.#block(members, blocked.path);
    if (blocked || !disputed) return;
    // Forcing one member is not enough.
    const reason = disputed.gitFolder ? disputed.conflict : `it goes with ${this.#name(disputed.path)}, which stays`;
    for (const move of members) move.conflict ??= reason;
  }

  #keepCallWhole({ changes, lost }: Call): void {
    const members = this.#movesOf(changes);
    const cause = lost[0] ?? members.map(({ path }) => this.#causes.get(path)).find(Boolean);
    if (!cause) return;
    this.#hold(members, `it changed along with ${this.#name(cause)}, which cannot be restored`);
    for (const { path } of members.filter(isLeft)) if (!this.#causes.has(path)) this.#causes.set(path, cause);
  }

  /** Where old content does not come back, what was made from it may be all that is left. */
  #keepOnlyCopies(calls: Call[]): void {
    const missing = this.#moves.filter((move) => isLeft(move) && isFileLike(move.target) && this.#isNeeded(move));
    const lost = this.#steps.flatMap(({ lost = [] }) => lost);
    if (missing.length + lost.length === 0) return;
    const keep = (move: Move, original: string | undefined) => {
      if (original && removesContent(move)) this.#hold([move], `it may be the only copy of ${this.#name(original)}`);
    };

    const gone = [...lost, ...missing.filter(({ now, isLost }) => !now || isLost).map(({ path }) => path)];
    const byStem = new Map(gone.map((path) => [stemOf(path), path]));
    const byDigest = new Map(missing.map(({ path, target }) => [target?.digest, path]));
    const restored = new Set(this.#moves.filter((move) => move.target && !isLeft(move)).map(({ path }) => path));
    // An archive may hold anything, unless it is named after something that comes back.
    const mayHoldAny = (path: string) => ARCHIVE.test(path) && !restored.has(path.replace(ARCHIVE, ''));
    for (const move of this.#moves) {
      const namesake = byStem.get(stemOf(move.path)) ?? (mayHoldAny(move.path) ? gone[0] : undefined);
      keep(move, byDigest.get(move.now?.digest) ?? (move.target ? undefined : namesake));
    }
    const paths = new Set(missing.map(({ path }) => path));
    for (const { changes } of calls) {
      const deleted = changes.find(({ path, after }) => !after && paths.has(path));
      for (const move of this.#movesOf(changes.filter(({ before }) => !before))) keep(move, deleted?.path);
    }
  }

  /** A call moved or packed a file that holds someone else's work from these steps. Undo would bring back an older one, or none. */
  #keepOthersWork(calls: Call[]): void {
    const theirs = new Set<string>();
    for (const [path, changes] of byPath(this.#steps)) {
      for (const [n, { before }] of changes.entries()) {
        const previous = changes[n + 1];
        if (previous && (previous.unsure || !isSame(previous.after, before))) theirs.add(`${path}:${before?.digest}`);
      }
    }
    for (const { changes } of theirs.size > 0 ? calls : []) {
      const removed = changes.filter(
        ({ path, before, after }) =>
          !after &&
          isFileLike(before) &&
          theirs.has(`${path}:${before?.digest}`) &&
          !this.#output.hasFile(path, before, after),
      );
      for (const { path, before } of removed) {
        const heirs = changes.filter((each) => !each.before || each.after?.digest === before?.digest);
        this.#hold(this.#movesOf(heirs).filter(removesContent), `it may be the only copy of ${this.#name(path)}`);
      }
    }
  }

  #hold(moves: Move[], reason: string): void {
    for (const move of moves) if (!this.#isForced(move)) move.conflict ??= reason;
  }

  #block(moves: Move[], cause: string): void {
    for (const move of moves) move.obstacle ??= `it goes with ${this.#name(cause)}, which cannot be restored`;
  }

  #isNeeded({ path, target, now }: Move): boolean {
    return !this.#output.hasFile(path, target, now);
  }

  #movesOf(changes: FileChange[]): Move[] {
    return changes.flatMap(({ path }) => this.#byPath.get(path) ?? []);
  }

  #name(path: string): string {
    return displayPath(this.#root, path);
  }
}

const stemOf = (path: string): string => basename(path).replace(/(?<=.)\..*/s, '');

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
