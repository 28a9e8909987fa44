import { type FileChange, type FileState, isSame, scanPath, stateOf } from '../../file-state.ts';
import { type Merge, mergeFile, type Version } from '../../merge.ts';
import type { Journal } from '../store/journal.ts';

/** A change to one file, with the content on both sides of it. */
export interface Patch {
  before: Version;
  after: Version;
}

export const NOT_MERGEABLE = 'it cannot be merged, as no copy of an earlier version is kept';

/** Joins changes, oldest first, between which nobody else was at work. */
export function joined(changes: FileChange[]): FileChange[] {
  const spans: FileChange[] = [];
  for (const change of changes) {
    const last = spans.at(-1);
    if (last && isSame(last.after, change.before)) last.after = change.after;
    else spans.push({ ...change });
  }
  return spans;
}

/** Gives `undefined` if some content is neither in the journal nor in the file. A folder counts as no file. */
export function patchesOf(changes: FileChange[], journal: Journal): Patch[] | undefined {
  const load = (path: string, state: FileState | null): Version | undefined => {
    if (!state || state.kind === 'folder') return null;
    const bytes = journal.content(state);
    if (bytes) return { kind: state.kind, mode: state.mode, bytes };
    const now = scanPath(path);
    return now?.bytes && stateOf(now)?.digest === state.digest ? { ...now, mode: state.mode } : undefined;
  };
  const patches = changes.map(({ path, before, after }) => ({ before: load(path, before), after: load(path, after) }));
  return patches.every((each): each is Patch => each.before !== undefined && each.after !== undefined)
    ? patches
    : undefined;
}

export const inverted = (patches: Patch[]): Patch[] =>
  patches.map(({ before, after }) => ({ before: after, after: before })).reverse();

/** Merges each patch into the file in turn. After a conflict it goes on with the markers, if there are any. */
export function applyPatches(file: Version, patches: Patch[]): Merge {
  let current = file;
  let conflict: string | undefined;
  for (const { before, after } of patches) {
    const merge = mergeFile(before, current, after);
    if (merge.conflict === undefined) current = merge.merged;
    else if (merge.withMarkers) [current, conflict] = [merge.withMarkers, conflict ?? merge.conflict];
    else return merge;
  }
  return conflict ? { conflict, withMarkers: current ?? undefined } : { merged: current };
}
