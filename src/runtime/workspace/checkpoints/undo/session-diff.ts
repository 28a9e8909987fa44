import { displayPath } from '../../../base/fs/paths.ts';
import type { FileDiff } from '../../../protocol/file-diff.ts';
import { BuildOutput } from '../../build-output.ts';
import { diffTexts } from '../../edit/diff.ts';
import { decodeText } from '../../edit/encoding.ts';
import {
  type FileChange,
  type FileState,
  isFileLike,
  isSame,
  type ScannedFile,
  scanPath,
  stateOf,
} from '../../file-state.ts';
import { inGitFolder, type Repository } from '../../git/repository.ts';
import { byPath, type Step } from '../store/journal.ts';
import type { UndoContext } from './restorer.ts';

const EMPTY = Buffer.alloc(0);

export type ChangedFile = Pick<FileDiff, 'path' | 'action'>;

type State = FileState | null;

export const differs = (path: string, before: State, after: State, repository?: Repository): boolean =>
  [before, after].some(isFileLike) && !inGitFolder(path, repository) && !isSame(before, after);

/** The agent's own work, for review: no undo, nothing that may be someone else's, and no build output. */
export function ownWork(steps: Step[], root: string): Step[] {
  const own = steps.filter(({ reverts, unsure }) => !reverts && !unsure);
  const output = new BuildOutput(root);
  // Only a file tool's step has an id.
  const edited = byPath(own.filter(({ uuid }) => uuid));
  const noise = new Set(
    [...byPath(own)].flatMap(([path, changes]) =>
      !edited.has(path) && output.isNoise(changes.at(-1) as FileChange) ? path : [],
    ),
  );
  return own.map((step) => ({ ...step, changes: step.changes.filter(({ path }) => !noise.has(path)) }));
}

export const actionOf = (before: State, after: State): FileDiff['action'] =>
  !after ? 'delete' : before ? 'update' : 'create';

/** How the files that `steps` changed differ now from what they were before them. */
export async function diffSteps(steps: Step[], context: UndoContext): Promise<FileDiff[]> {
  const { checkpoints, root, repository, maskSecrets } = context;
  const diffs: FileDiff[] = [];
  for (const [path, changes] of byPath(steps)) {
    const [before = null, now] = [changes.at(-1)?.before, scanPath(path)];
    if (!differs(path, before, stateOf(now), repository)) continue;

    const old = before && { ...before, bytes: checkpoints.journal.content(before) };
    diffs.push(await diffVersions(displayPath(root, path), old, now, maskSecrets));
  }
  return diffs.sort((a, b) => (a.path < b.path ? -1 : 1));
}

export async function diffVersions(
  name: string,
  before: ScannedFile | null,
  after: ScannedFile | null,
  maskSecrets: UndoContext['maskSecrets'],
): Promise<FileDiff> {
  const contents = [before, after].map((file) => (file ? file.bytes : EMPTY));
  const [old, next] = await Promise.all(contents.map((bytes) => bytes && decodeText(bytes)));
  const action = actionOf(before, after);
  if (!old || !next) return { ...diffTexts(name, action, '', ''), remark: 'binary, or too large to show' };
  const remark =
    before && after && before.mode !== after.mode
      ? `mode ${before.mode.toString(8)} to ${after.mode.toString(8)}`
      : undefined;
  return { ...diffTexts(name, action, ...maskSecrets(name, old.text, next.text)), remark };
}
