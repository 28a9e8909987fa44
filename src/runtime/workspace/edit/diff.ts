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
  let remaining = MAX_DIFF_LINES;
  return {
    path,
    action,
    added: all.filter((line) => line[0] === '+').length,
    removed: all.filter((line) => line[0] === '-').length,
    omitted: Math.max(0, all.length - MAX_DIFF_LINES),
    hunks: hunks.flatMap(({ oldStart, newStart, lines }) => {
      const kept = lines.slice(0, remaining).map((line) =>
        line
          .replace(/\r$/, '')
          .replace(/^(.{2000}).+/su, '$1 [line cut]')
          .toWellFormed(),
      );
      remaining -= kept.length;
      return kept.length > 0 ? [{ oldStart: oldStart + skipped, newStart: newStart + skipped, lines: kept }] : [];
    }),
  };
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
