import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { A3sError } from '../../../base/errors.ts';
import { removeAbandonedTemporaries } from '../../../base/fs/bytes.ts';
import { displayPath, statDirectly } from '../../../base/fs/paths.ts';
import { type CapturedChange, scanPath } from '../../file-state.ts';
import { branchesOf } from '../git-guard.ts';
import { Backups } from '../store/backups.ts';
import type { Journal, Step } from '../store/journal.ts';
import { canMoveBack, isPartOf, moveBack } from '../store/renames.ts';
import { BEHIND_LINK, FileRestore, NOT_EMPTY, NOT_KEPT, nearestFolder } from '../store/restore-file.ts';
import type { Move, Stage } from './plan.ts';
import type { UndoContext } from './restorer.ts';

/** Trying again would not help with these. */
const FINAL = [NOT_EMPTY, BEHIND_LINK, NOT_KEPT];

/**
 * Carries out a restore, and records it as steps that can be taken back in turn. Gives the paths that had to stay.
 * If it throws, the restore is not marked complete, so the next one takes up the same steps.
 */
export async function applyStages(
  stages: Stage[],
  marks: Omit<Step, 'changes' | 'group'>,
  context: UndoContext,
): Promise<Map<string, string>> {
  const { checkpoints, repository } = context;
  const step = { ...marks, group: randomUUID() };
  const busy = stages.filter(({ renames, moves }) => renames.length + moves.length > 0);
  const left = new Map<string, string>();
  try {
    for (const stage of busy) for (const [path, why] of await applyStage(stage, step, context)) left.set(path, why);
    if (busy.length === 0) await checkpoints.journal.add(step);
    const branches = branchesOf(changesOf(stages.flatMap(({ moves }) => moves)), repository);
    await checkpoints.journal.add({ group: step.group, complete: true, branches });
    return left;
  } catch (error) {
    throw new A3sError(
      'PERSISTENCE_FAILED',
      `The files could not be restored: ${A3sError.from(error).message}`,
      'Nothing is lost. Free some space, or remove the cause, and try again.',
    );
  }
}

/** Clears away what a killed write to one of these paths left behind. */
export function removeTemporariesBeside(files: { path: string }[]): void {
  const folders = new Map(files.map(({ path }) => [dirname(path), path]));
  for (const folder of new Set([...folders.values()].map(nearestFolder))) removeAbandonedTemporaries(folder);
}

const changesOf = (moves: Move[]): CapturedChange[] =>
  moves.map(({ path, now, target }) => ({ path, before: now, after: target, oldContent: () => scanPath(path)?.bytes }));

async function applyStage(
  { renames, moves }: Stage,
  step: Omit<Step, 'changes'>,
  context: UndoContext,
): Promise<Map<string, string>> {
  const { root } = context;
  if (renames.length === 0) return applyMoves(moves, step, context);
  const blocked = renames.find((rename) => !canMoveBack(rename));
  if (blocked) throw new Error(`${displayPath(root, blocked.from)} is in the way.`);
  // Redo must take back a change to a renamed path before the rename, so that one is a later step.
  const later = new Set(moves.filter(({ path }) => isPartOf(renames, path)));
  const reversed = renames.map(({ from, to }) => ({ from: to, to: from }));
  const left = await applyMoves(
    moves.filter((move) => !later.has(move)),
    { ...step, renames: reversed },
    context,
    () => renames.forEach(moveBack),
  );
  return later.size === 0 ? left : new Map([...left, ...(await applyMoves([...later], step, context))]);
}

async function applyMoves(
  moves: Move[],
  step: Omit<Step, 'changes'>,
  { checkpoints, root }: UndoContext,
  rename?: () => void,
): Promise<Map<string, string>> {
  const { journal } = checkpoints;
  const throwIfFailed = (failures: Map<string, string>) => {
    const [path, why] = [...failures].find(([, reason]) => !FINAL.includes(reason)) ?? [];
    if (path) throw new Error(`${displayPath(root, path)}: ${why}`);
  };
  removeTemporariesBeside(moves);

  const backups = new Backups(journal);
  const large = moves.filter(({ now, target }) => now?.kind === 'opaque' && now.digest !== target?.digest);
  const restore = new FileRestore(moves.map((move) => targetOf(move, journal)));
  try {
    throwIfFailed(restore.failures);
    for (const { path } of large) {
      const stats = statDirectly(path);
      if (stats) await backups.save(path, stats, { mayLink: stats.nlink === 1 });
    }
    await journal.add(step, changesOf(moves));
    rename?.();
    restore.commit();
    checkpoints.noteWritten(changesOf(moves));
    for (const { path } of large) if (!restore.failures.has(path)) await backups.keep(path);
    throwIfFailed(restore.failures);
    return restore.failures;
  } finally {
    restore.discard();
    backups.close();
  }
}

const targetOf = ({ path, target }: Move, journal: Journal) => ({
  path,
  state: target,
  content: () => (target ? journal.content(target) : undefined),
  backup: target ? journal.fileOf(path, target) : undefined,
});
