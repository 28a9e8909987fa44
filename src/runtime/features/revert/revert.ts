import { resolve } from 'node:path';
import { promptsIn } from '../../agent/log/time-travel.ts';
import { A3sError } from '../../base/errors.ts';
import { tryListing } from '../../base/fs/files.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { listSome } from '../../base/strings.ts';
import { fullyMasked } from '../../permissions/secrets/edit.ts';
import type { FileDiff } from '../../protocol/file-diff.ts';
import { byPath, type Journal, type Step } from '../../workspace/checkpoints/store/journal.ts';
import { applyPatches, inverted, joined, NOT_MERGEABLE, patchesOf } from '../../workspace/checkpoints/undo/patches.ts';
import type { Move, Plan } from '../../workspace/checkpoints/undo/plan.ts';
import type { RestoreOptions, RestoreResult } from '../../workspace/checkpoints/undo/restorer.ts';
import { differs, diffVersions } from '../../workspace/checkpoints/undo/session-diff.ts';
import { type FileChange, isFileLike, isSame, scanPath, stateOf } from '../../workspace/file-state.ts';
import type { Merge, Version } from '../../workspace/merge.ts';
import { familyFinder } from '../../workspace/related-files.ts';
import { revertibleSteps, type Services } from './changes.ts';

export interface RevertOptions extends RestoreOptions {
  /** A turn of `changes()` or `prompts()`. */
  promptId?: string;
  /** A tool call. If a model has used the id twice, give `promptId` too. */
  callId?: string;
  /** Only these files and folders. Alone, it means all that the session did to them. */
  paths?: string[];
  /** Paths in conflict that are to be written with conflict markers. */
  markers?: string[];
}

export interface Reversion extends RestoreResult {
  /** What changes, for the first 100 files. */
  diffs: FileDiff[];
  /** For the conflicts that `markers` could write: what that would do. */
  clashes: FileDiff[];
}

const MAX_DIFFS = 100;

/** Plans as undo does, so that what belongs together stays so, and merges where undo would see a conflict. */
export async function revert(services: Services, options: RevertOptions): Promise<Reversion> {
  const { root, log, secrets, toolContext } = services;
  const { journal } = toolContext.checkpoints;
  const prompts = promptsIn(await log.entries());
  const steps = select(await revertibleSteps(services), options, root);
  const named = (paths: string[] = []) => paths.map((path) => displayPath(root, resolve(root, path)));
  const [overwrite, markers] = [named(options.overwrite), named(options.markers)];
  const diffs: FileDiff[] = [];
  const clashes: FileDiff[] = [];

  const merge = async ({ stages }: Plan) => {
    const changes = byPath(steps);
    for (const stage of stages) {
      for (const move of stage.moves) {
        const name = displayPath(root, move.path);
        const diffTo = (next: Version) => diffVersions(name, scanPath(move.path), next, fullyMasked);
        const result = mergeBack(move, changes.get(move.path) ?? [], journal);
        if (result && result.conflict === undefined) retarget(move, result.merged, journal);
        else if (result?.withMarkers && markers.includes(name)) retarget(move, result.withMarkers, journal);
        else if (result && !overwrite.includes(name)) {
          move.conflict = result.conflict.replace(/^both sides (changed|created) it/, 'it was changed again');
          if (result.withMarkers) clashes.push(await diffTo(result.withMarkers));
        }
        const { path, now, target, conflict } = move;
        if (diffs.length < MAX_DIFFS && (!conflict || overwrite.includes(name)) && differs(path, now, target))
          diffs.push(await diffTo(target && { ...target, bytes: journal.content(target) }));
      }
      stage.moves = withoutIdle(stage.moves);
    }
  };
  const marks = { afterRun: prompts.at(-1)?.id };
  const result = await toolContext.restorer.revert(steps, { dryRun: options.dryRun, overwrite }, marks, merge);

  const reverted = result.paths.filter(({ conflict }) => !conflict).map(({ path }) => path);
  if (!options.dryRun && reverted.length > 0) {
    const prompt = prompts.find(({ id }) => id === options.promptId)?.text.slice(0, 100);
    const origin = options.callId
      ? `call ${options.callId}`
      : prompt
        ? `the request ${JSON.stringify(prompt)}`
        : 'this session';
    const marked = markers.filter((path) => reverted.includes(path));
    const clash = marked.length > 0 ? ` Conflict markers were written to ${listSome(marked, 30)}.` : '';
    await log.closeOpenCalls();
    await log.tellModel(
      `The user reverted changes that ${origin} made to ${listSome(reverted, 30)}.${clash} Do not make them again unasked, and read these files before relying on them.`,
    );
  }
  const left = new Set(
    [...result.paths.filter(({ conflict }) => conflict), ...result.notCovered].map(({ path }) => path),
  );
  return { ...result, ...secrets.redactAll({ diffs: diffs.filter(({ path }) => !left.has(path)), clashes }) };
}

function select(all: Step[], { promptId, callId, paths }: RevertOptions, root: string): Step[] {
  const refuse = (message: string, next = '/revert, `a3s revert` and session.changes() list what can be reverted.') =>
    new A3sError('INVALID_ARGUMENT', message, next);
  if (promptId === undefined && callId === undefined && !paths?.length)
    throw refuse('Name a turn, a call or a file to revert.');
  const steps = all.filter(
    (step) => (promptId ?? step.group) === step.group && (callId ?? step.callId) === step.callId,
  );
  const what = callId ? `the call ${callId}` : promptId ? `the turn ${promptId}` : 'this session';
  if (steps.length === 0) throw refuse(`No change of ${what} is in effect.`);
  if (callId && new Set(steps.map(({ group }) => group)).size > 1)
    throw refuse(`Several turns have a call ${callId}.`, 'Name the turn too.');
  if (!paths) return steps;

  const known = new Set(
    steps.flatMap(({ changes, renames = [] }) => [
      ...changes.map(({ path }) => path),
      ...renames.map(({ from }) => from),
    ]),
  );
  const familyOf = familyFinder(root, known);
  const headOf = (path: string) => familyOf(path)?.head ?? path;
  const heads = new Set(
    paths.flatMap((given) => {
      const within = [...known].filter((path) => contains(resolve(root, given), path));
      if (within.length === 0) throw refuse(`No change of ${what} to ${given} is in effect.`);
      return within.map(headOf);
    }),
  );
  const isChosen = (path: string) => heads.has(headOf(path));
  return steps.map((step) => ({
    ...step,
    changes: step.changes.filter(({ path }) => isChosen(path)),
    renames: step.renames?.filter(({ from }) => isChosen(from)),
    lost: step.lost?.filter(isChosen),
    unseen: undefined,
  }));
}

/** `changes` are newest first. Gives nothing where a folder is involved. */
function mergeBack(
  { path, now, target, isMergeable }: Move,
  changes: FileChange[],
  journal: Journal,
): Merge | undefined {
  if (!isMergeable || [now, target].some((state) => state && !isFileLike(state))) return undefined;
  const patches = now?.kind !== 'opaque' && patchesOf(joined(changes.toReversed()), journal);
  return patches ? applyPatches(scanPath(path), inverted(patches)) : { conflict: NOT_MERGEABLE };
}

function retarget(move: Move, content: Version, journal: Journal): void {
  move.target = stateOf(content);
  move.conflict = undefined;
  journal.keep(move.target, () => content?.bytes);
}

/** Drops what the merge left as it is, and keeps a folder that later work has put files in. */
function withoutIdle(moves: Move[]): Move[] {
  const deleted = new Set(moves.filter(({ target, conflict }) => !target && !conflict).map(({ path }) => path));
  const empties = (folder: string): boolean =>
    (tryListing(folder) ?? []).every((entry) => {
      const path = resolve(folder, entry.name);
      return deleted.has(path) && (!entry.isDirectory() || empties(path));
    });
  return moves.filter(({ path, now, target, gitFolder }) =>
    now?.kind === 'folder' && !target && !gitFolder ? empties(path) : !isSame(now, target),
  );
}
