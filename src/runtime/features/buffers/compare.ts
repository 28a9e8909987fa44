import { diffArrays } from 'diff';
import { replaceWhole, splitText } from '../../workspace/edit/splice.ts';

const MAX_DISTANCE = 2000;

/** Editors differ on the byte order mark, line ends and the last newline, so none of those is an edit. */
export const linesOf = (text: string): string[] => splitText(text.replace(/^\ufeff/, '').replace(/\r?\n$/, ''));

export const isSameText = (a: string, b: string): boolean => linesOf(a).join('\n') === linesOf(b).join('\n');

/** How many lines are added or removed. */
export function distance(a: string, b: string): number {
  const changes = diffArrays(linesOf(a), linesOf(b), { maxEditLength: MAX_DISTANCE });
  return changes?.reduce((sum, { added, removed, count }) => sum + (added || removed ? count : 0), 0) ?? Infinity;
}

/** A buffer's text with the line ends of the saved file. */
export function inFormOf(saved: string, buffer: string): string {
  const endsInNewline = saved ? saved.endsWith('\n') : buffer.endsWith('\n');
  return replaceWhole(saved, linesOf(buffer).join('\n') + (endsInNewline ? '\n' : ''));
}

/** A three-way merge by lines. Gives `undefined` if both sides changed the same place. */
export function merge(base: string, ours: string, theirs: string): string | undefined {
  const lines = linesOf(base);
  const sides = [ours, theirs].map((side) => hunksOf(lines, linesOf(side)));
  if (sides.includes(undefined)) return undefined;
  const hunks = new Map(sides.flatMap((each) => each ?? []).map((hunk) => [JSON.stringify(hunk), hunk]));
  const pieces: string[][] = [];
  let previous: Hunk | undefined;
  for (const hunk of [...hunks.values()].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (previous && (hunk.start < previous.end || hunk.end === previous.start)) return undefined;
    pieces.push(lines.slice(previous?.end ?? 0, hunk.start), hunk.lines);
    previous = hunk;
  }
  return `${[...pieces, lines.slice(previous?.end ?? 0)].flat().join('\n')}\n`;
}

/** `lines` take the place of the base's lines from `start` up to `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

function hunksOf(base: string[], side: string[]): Hunk[] | undefined {
  const changes = diffArrays(base, side, { maxEditLength: MAX_DISTANCE });
  if (!changes) return undefined;
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of changes) {
    const last = hunks.at(-1);
    if (added && last?.end === at) last.lines = value;
    else if (added) hunks.push({ start: at, end: at, lines: value });
    else if (removed) hunks.push({ start: at, end: at + value.length, lines: [] });
    if (!added) at += value.length;
  }
  return hunks;
}
