import { structuredPatch } from 'diff';
import type { FileDiff } from '../../protocol/file-diff.ts';

const MAX_DIFF_LINES = 2000;

export function diffTexts(path: string, action: FileDiff['action'], before: string, after: string): FileDiff {
  const { skipped, old, next } = differingPart(before, after);
  const marked = (mark: string, part: string) => (part ? part.replace(/\n$/, '').split('\n') : []).map((l) => mark + l);
  const hunks = structuredPatch('', '', old, next, '', '', { context: 3, maxEditLength: 2000 })?.hunks ?? [
    { oldStart: 1, newStart: 1, lines: [...marked('-', old), ...marked('+', next)] },
  ];
  const all = hunks.flatMap((hunk) => hunk.lines);
  const count = (mark: string) => all.filter((line) => line[0] === mark).length;
  const placed = hunks.map(({ oldStart, newStart, lines }) => ({
    oldStart: oldStart + skipped,
    newStart: newStart + skipped,
    lines,
  }));
  return shortened({ path, action, added: count('+'), removed: count('-'), omitted: 0, hunks: placed }, MAX_DIFF_LINES);
}

/** Keeps the first `limit` lines, and the start of each. */
export function shortened(diff: FileDiff, limit: number): FileDiff {
  let remaining = limit;
  const hunks = diff.hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, Math.max(0, remaining)).map((line) =>
      line
        .replace(/\r$/, '')
        .replace(/^(.{2000}).+/su, '$1 [line cut]')
        .toWellFormed(),
    );
    remaining -= hunk.lines.length;
    return lines.length > 0 ? [{ ...hunk, lines }] : [];
  });
  return { ...diff, hunks, omitted: diff.omitted + Math.max(0, -remaining) };
}

/** Cuts off what both texts start and end with, but for a few lines, so that a diff costs what the change does. */
function differingPart(a: string, b: string): { skipped: number; old: string; next: string } {
  const shortest = Math.min(a.length, b.length);
  let head = 0;
  while (head < shortest && a.charCodeAt(head) === b.charCodeAt(head)) head++;
  let tail = 0;
  while (tail < shortest - head && a.charCodeAt(a.length - 1 - tail) === b.charCodeAt(b.length - 1 - tail)) tail++;

  let start = head;
  let end = a.length - tail;
  for (let n = 0; n < 5; n++) {
    start = start > 1 ? a.lastIndexOf('\n', start - 2) + 1 : 0;
    end = a.indexOf('\n', end) + 1 || a.length;
  }
  let skipped = 0;
  for (let at = a.indexOf('\n'); at >= 0 && at < start; at = a.indexOf('\n', at + 1)) skipped++;
  return { skipped, old: a.slice(start, end), next: b.slice(start, b.length - (a.length - end)) };
}
