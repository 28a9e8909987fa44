import { diffArrays } from 'diff';
import type { ScannedFile } from './file-state.ts';

/** `null` is a file that does not exist. */
export type Version = ScannedFile | null;

export type Merge =
  | { merged: Version; conflict?: undefined }
  | {
      /** Why the two cannot be merged, in words. */
      conflict: string;
      /** For text: the file with git's conflict markers, to show, or to write if the user asks for it. */
      withMarkers?: ScannedFile;
    };

/** `lines` take the place of the base's lines from `start` up to `end`. */
interface Hunk {
  side: 0 | 1;
  start: number;
  end: number;
  lines: string[];
}

/** A diff costs the square of its edits. Past this many, all between the first and the last is one hunk. */
const MAX_EDITS = 4000;

const sameContent = (a: Version, b: Version): boolean =>
  a?.kind === b?.kind && (a?.bytes && b?.bytes ? a.bytes.equals(b.bytes) : a?.mark === b?.mark);

/** As for git, the executable bit is all that counts of a mode. */
const isExecutable = (file: Version): boolean => Boolean(file && file.mode & 0o100);

export const sameVersion = (a: Version, b: Version): boolean =>
  sameContent(a, b) && isExecutable(a) === isExecutable(b);

/** Makes in `ours` the change that leads from `base` to `theirs`. As in git, changes to adjacent lines conflict. */
export function mergeFile(base: Version, ours: Version, theirs: Version): Merge {
  if (sameVersion(base, theirs) || sameVersion(ours, theirs)) return { merged: ours };
  if (!ours || !theirs || ours.kind !== 'file' || theirs.kind !== 'file') {
    if (sameVersion(base, ours)) return { merged: theirs };
    return { conflict: ours && theirs ? 'both sides changed it' : 'one side deleted it, and the other changed it' };
  }
  const executable = isExecutable(base) === isExecutable(theirs) ? ours.mode : theirs.mode;
  const mode = (ours.mode & ~0o111) | (executable & 0o111);
  const file = (bytes?: Buffer): ScannedFile => ({ kind: 'file', mode, bytes });
  if (sameContent(base, ours)) return { merged: file(theirs.bytes) };
  if (sameContent(base, theirs) || sameContent(ours, theirs)) return { merged: file(ours.bytes) };
  if (base && base.kind !== 'file') return { conflict: 'both sides changed it' };
  if ([base, ours, theirs].some((each) => each?.bytes?.includes(0)))
    return { conflict: 'both sides changed it, and it is binary' };

  const { text, conflicts } = mergeLines(linesOf(base), linesOf(ours), linesOf(theirs));
  const result = file(Buffer.from(text, 'latin1'));
  if (conflicts.length === 0) return { merged: result };
  const conflict = base ? `both sides changed it at line ${conflicts.slice(0, 5).join(', ')}` : 'both sides created it';
  return { conflict, withMarkers: result };
}

/** Latin-1 keeps every byte, whatever the encoding. */
const linesOf = (file: Version): string[] => file?.bytes?.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

/** diff3. `conflicts` are line numbers in `ours`. */
function mergeLines(base: string[], ours: string[], theirs: string[]): { text: string; conflicts: number[] } {
  const hunks = [...hunksOf(base, ours, 0), ...hunksOf(base, theirs, 1)].sort((a, b) => a.start - b.start);
  const groups: { start: number; end: number; hunks: Hunk[] }[] = [];
  for (const hunk of hunks) {
    const last = groups.at(-1);
    if (last && hunk.start <= last.end) {
      last.end = Math.max(last.end, hunk.end);
      last.hunks.push(hunk);
    } else groups.push({ start: hunk.start, end: hunk.end, hunks: [hunk] });
  }

  const conflicts: number[] = [];
  let shift = 0;
  const resolved = groups.map(({ start, end, hunks }) => {
    const own = hunks.filter(({ side }) => side === 0);
    const other = hunks.filter(({ side }) => side === 1);
    const [a, b] = [patch(base, start, end, own), patch(base, start, end, other)];
    const line = start + shift + 1;
    for (const hunk of own) shift += hunk.lines.length - (hunk.end - hunk.start);
    if (own.length === 0 || other.length === 0 || a === b) return { start, end, lines: [own.length > 0 ? a : b] };
    conflicts.push(line);
    const ended = (text: string) => (text === '' || text.endsWith('\n') ? text : `${text}\n`);
    return { start, end, lines: ['<<<<<<< ours\n', ended(a), '=======\n', ended(b), '>>>>>>> theirs\n'] };
  });
  return { text: patch(base, 0, base.length, resolved), conflicts };
}

function patch(base: string[], start: number, end: number, hunks: Omit<Hunk, 'side'>[]): string {
  const changed = hunks.map((hunk, n) => [...base.slice(hunks[n - 1]?.end ?? start, hunk.start), ...hunk.lines]);
  return [...changed.flat(), ...base.slice(hunks.at(-1)?.end ?? start, end)].join('');
}

function hunksOf(base: string[], changed: string[], side: Hunk['side']): Hunk[] {
  const shortest = Math.min(base.length, changed.length);
  let head = 0;
  while (head < shortest && base[head] === changed[head]) head++;
  let tail = 0;
  while (tail < shortest - head && base.at(-1 - tail) === changed.at(-1 - tail)) tail++;
  const [old, next] = [base.slice(head, base.length - tail), changed.slice(head, changed.length - tail)];
  const parts = diffArrays(old, next, { maxEditLength: MAX_EDITS });
  if (!parts) return [{ side, start: head, end: head + old.length, lines: next }];

  const hunks: Hunk[] = [];
  let at = head;
  for (const { added, removed, value } of parts) {
    const start = at;
    if (!added) at += value.length;
    if (!added && !removed) continue;
    if (hunks.at(-1)?.end !== start) hunks.push({ side, start, end: start, lines: [] });
    const hunk = hunks.at(-1) as Hunk;
    hunk.end = at;
    if (added) hunk.lines = value;
  }
  return hunks;
}
