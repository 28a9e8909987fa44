import { basename } from 'node:path';
import chalk from 'chalk';
import { plural } from '../../runtime/base/strings.ts';
import type { FileDiff } from '../../runtime/index.ts';
import { band, hasBands, tint } from '../../text/bands.ts';
import { expandTabs, graphemes, widthOf } from '../../text/measure.ts';
import { visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Token } from '../markdown/highlight-worker.ts';
import { type Highlighter, paint } from '../markdown/highlighter.ts';
import { screenSize } from '../screen/frame.ts';

const MAX_COLOURED_LINES = 300;
const MAX_WORD_EDITS = 40;
/** In two lines that share less than this, marking the words that differ would mark nearly all. */
const MIN_SHARED = 0.4;

const GREY = '#000090';

type Range = [start: number, end: number];
type Hunk = FileDiff['hunks'][number];

const colours = new WeakMap<Hunk, (Token[] | undefined)[]>();

let diffWords: typeof import('diff').diffWordsWithSpace | undefined;

/** Changed words are marked once this has settled. The first frame does not need them. */
export async function loadWordDiff(): Promise<void> {
  diffWords ??= (await import('./word-diff.ts')).diffWordsWithSpace;
}

const codeOf = (line: string): string => expandTabs(visible(line.slice(1)));

const languageOf = (path: string): string => basename(path).split('.').at(-1) ?? '';

export const moreLines = (count: number): string[] =>
  count > 0 ? [style.quiet(`  … ${plural(count, 'more line')}`)] : [];

/** Finds the syntax colours, which `diffRows` uses from then on. Gives nothing if there are none to wait for. */
export function colourDiffs(diffs: FileDiff[], highlighter: Highlighter): Promise<unknown> | undefined {
  let left = MAX_COLOURED_LINES;
  const jobs = diffs
    .filter(({ path }) => highlighter.knows(languageOf(path)))
    .flatMap(({ path, hunks }) =>
      hunks.flatMap((hunk) => {
        const lines = hunk.lines.slice(0, Math.max(0, left));
        left -= lines.length;
        const tokens: (Token[] | undefined)[] = [];
        colours.set(hunk, tokens);
        // Each side is code on its own; interleaved they are not.
        return ['-', '+'].flatMap((side) => {
          const places = lines.flatMap((line, n) => (line[0] === side || line[0] === ' ' ? n : []));
          if (!lines.some((line) => line[0] === side)) return [];
          const code = places.map((n) => codeOf(lines[n] ?? ''));
          return highlighter.lines(languageOf(path), code).then((found) => {
            for (const [at, n] of places.entries()) tokens[n] = found?.[at];
          });
        });
      }),
    );
  return jobs.length > 0 ? Promise.all(jobs) : undefined;
}

/** The first `limit` lines. A long one goes on under its own start, clear of the numbers. */
export function diffRows(diff: FileDiff, limit: number, named = false, width = screenSize().columns): string[] {
  const { path, action, hunks, omitted, remark } = diff;
  const last = hunks.at(-1);
  const digits = String(last ? Math.max(last.oldStart, last.newStart) + last.lines.length : 0).length;
  const rows = named ? [`  ${visible(path)} ${style.quiet(`(${remark ?? `${action}d`})`)}`] : [];
  let left = limit;
  for (const hunk of hunks) {
    if (left > 0 && hunk !== hunks[0]) rows.push(style.quiet(`  ${'⋮'.padStart(digits)}`));
    if (left > 0) rows.push(...hunkRows(hunk, left, digits, width));
    left -= hunk.lines.length;
  }
  return [...rows, ...moreLines(Math.max(0, -left) + omitted)];
}

function hunkRows(hunk: Hunk, limit: number, digits: number, width: number): string[] {
  const changed = chalk.level > 0 ? changedWords(hunk.lines, limit) : [];
  let [oldLine, newLine] = [hunk.oldStart, hunk.newStart];
  return hunk.lines.slice(0, limit).flatMap((line, n) => {
    const [mark = ' ', code] = [line[0], codeOf(line)];
    if (mark === '\\') return style.quiet(`  ${' '.repeat(digits)}  ${code}`);
    const number = mark === '-' ? oldLine++ : newLine++;
    if (mark === ' ') oldLine++;
    const side = mark === '+' ? 'added' : mark === '-' ? 'removed' : undefined;
    const ink = side ? (side === 'added' ? style.good : style.bad) : String;
    // Without a band, red and green text has to tell the sides apart.
    const tokens = (!side || hasBands() ? colours.get(hunk)?.[n] : undefined) ?? [[code, undefined]];
    const paintPiece = (token: Token, isChanged: boolean) => {
      if (!side) return paint(token);
      // Syntax colours are too faint on the stronger tint, and so is a comment's grey on either.
      if (hasBands()) return isChanged ? tint(`${side}Word`, token[0]) : token[1] === GREY ? token[0] : paint(token);
      return ink(isChanged ? style.strong(token[0]) : token[0]);
    };
    return rowRanges(code, Math.max(8, width - digits - 6)).map((range, y) => {
      const text = pieces(tokens, range, changed[n] ?? [], paintPiece);
      const row = `${style.quiet(String(y ? '' : number).padStart(digits))} ${ink(mark)} ${text}`;
      return `  ${side ? band(side, row, width - 2) : row}`.trimEnd();
    });
  });
}

/** Where a line is broken: after a space if one is near, and never within a character. */
function rowRanges(code: string, width: number): Range[] {
  if (widthOf(code) <= width) return [[0, code.length]];
  const ranges: Range[] = [];
  let [start, at, used] = [0, 0, 0];
  for (const each of graphemes(code)) {
    const cells = widthOf(each);
    if (used + cells > width) {
      const gap = code.lastIndexOf(' ', at - 1) + 1;
      const end = gap > (start + at) / 2 ? gap : at;
      ranges.push([start, end]);
      [start, used] = [end, widthOf(code.slice(end, at))];
    }
    [at, used] = [at + each.length, used + cells];
  }
  return [...ranges, [start, at]];
}

/** Paints the tokens within a range, cut wherever a changed word starts or ends. */
function pieces(
  tokens: Token[],
  [from, to]: Range,
  changed: Range[],
  paintPiece: (token: Token, isChanged: boolean) => string,
): string {
  let [offset, painted] = [0, ''];
  for (const [text, colour] of tokens) {
    const end = Math.min(to, offset + text.length);
    for (let at = Math.max(from, offset); at < end; ) {
      const [wordStart, wordEnd] = changed.find((word) => word[1] > at) ?? [end, end];
      const next = Math.min(end, wordStart <= at ? wordEnd : wordStart);
      painted += paintPiece([text.slice(at - offset, next - offset), colour], wordStart <= at);
      at = next;
    }
    offset += text.length;
  }
  return painted;
}

/** By line: what differs between each removed line and the added line in the same place of the run that follows. */
function changedWords(lines: string[], limit: number): Range[][] {
  const changed: Range[][] = [];
  const marks = lines.map((line) => line[0]).join('');
  for (const { index, 1: removed = '', 2: added = '' } of marks.matchAll(/(-+)(\+*)/g)) {
    const count = Math.min(removed.length, added.length, Math.min(limit, MAX_COLOURED_LINES) - index);
    for (let n = index; n < index + count; n++)
      [changed[n], changed[n + removed.length]] = wordsBetween(lines[n] ?? '', lines[n + removed.length] ?? '');
  }
  return changed;
}

function wordsBetween(oldLine: string, newLine: string): [Range[], Range[]] {
  const ranges: [Range[], Range[]] = [[], []];
  let [before, after, shared] = [0, 0, 0];
  const parts = diffWords?.(codeOf(oldLine), codeOf(newLine), { maxEditLength: MAX_WORD_EDITS }) ?? [];
  for (const { value, added, removed } of parts) {
    if (removed) ranges[0].push([before, before + value.length]);
    else if (added) ranges[1].push([after, after + value.length]);
    else shared += value.trim().length;
    if (!added) before += value.length;
    if (!removed) after += value.length;
  }
  const shorter = Math.min(...[oldLine, newLine].map((line) => codeOf(line).trim().length));
  return shared >= MIN_SHARED * shorter ? ranges : [[], []];
}
