import { attempt } from '../../base/errors.ts';

/** Ways to make an output shorter that lose less than a cut. */

/** The items of a JSON array as they are written, since parsing would round large numbers. */
export function itemsOf(text: string): string[] {
  if (!/^\s*\[/.test(text) || !attempt(() => JSON.parse(text).length)) return [];
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  let isInString = false;
  for (const { 0: mark, index } of text.matchAll(/\\.|["[\]{},]/gs)) {
    if (mark === '"') isInString = !isInString;
    else if (isInString) continue;
    else if ('[{'.includes(mark)) start = depth++ === 0 ? index + 1 : start;
    else if ((mark === ',' ? depth : depth--) === 1) {
      items.push(text.slice(start, index).trim());
      start = index + 1;
    }
  }
  return items;
}

/** It is JSON still, with items from both ends. */
export function sampled(items: string[], count: number, reference: string | undefined): string {
  const kept = [...items.slice(0, Math.ceil(count / 2)), ...items.slice(items.length - Math.floor(count / 2))];
  const about = JSON.stringify({ original_items: items.length, sampled_items: count, whole: reference });
  return `{"sample":${about},"items":[${kept.join(',')}]}`;
}

/** A run of equal lines is folded only where that makes it shorter. */
export function folded(text: string, threshold: number): string {
  const lines = text.split('\n');
  const kept: string[] = [];
  for (let start = 0, end = 0; start < lines.length; start = end) {
    while (end < lines.length && lines[end] === lines[start]) end++;
    const run = lines.slice(start, end).join('\n');
    const short = end - start >= threshold && `${lines[start]}\n[… repeated ${end - start - 1} more times]`;
    kept.push(short && Buffer.byteLength(short) < Buffer.byteLength(run) ? short : run);
  }
  return kept.join('\n');
}
