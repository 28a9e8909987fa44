import chalk from 'chalk';
import { firstLine, plural } from '../../runtime/base/strings.ts';
import type { ConfirmationRequest, EventPayloads, FileDiff, PlanStep } from '../../runtime/index.ts';
import { band, hasBands } from '../../text/bands.ts';
import { describeCall, isLookup, isShellCall } from '../../text/calls.ts';
import { truncate, widthOf, wrap } from '../../text/measure.ts';
import { dollars, duration, tokenCount } from '../../text/numbers.ts';
import { oneLine, outputLines, plain, visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { diffRows, moreLines } from './diff.ts';
import type { Block } from './view.ts';

/** How each thing in the transcript looks, as rows of styled text. */

const OUTPUT_ROWS = 5;
const DIFF_ROWS = 40;
const PROMPT_ROWS = 20;
const COMMAND_ROWS = 6;
const FOLDED_SUBJECTS = 8;
/** A call that took less is not worth timing. */
const SLOW_MS = 3000;
const SHELL_ROWS = 200;
/** A longer line is shown as several, so that wrapping one never takes long. */
export const LINE_PIECE = /.{1,4000}/gsu;

const firstRows = (rows: string[], limit: number): string[] => [
  ...rows.slice(0, limit),
  ...moreLines(rows.length - limit),
];

export function promptRows(
  { text, images }: Block & { kind: 'prompt' },
  limit = PROMPT_ROWS,
  width = Infinity,
): string[] {
  const pieces = (line: string) => line.match(LINE_PIECE) ?? '';
  const lines = plain(text).split('\n').flatMap(pieces);
  const rows = firstRows(lines, limit).map((line, n) =>
    // The space lets the band reach the edge of a line that the terminal wraps.
    band(
      'user',
      `${n === 0 ? style.accent('›') : ' '} ${style.strong(line)}${hasBands() && widthOf(line) + 2 > width ? ' ' : ''}`,
      width,
    ),
  );
  return images ? [...rows, style.quiet(`  with ${plural(images, 'image')}`)] : rows;
}

export function noteRows({ tone, text }: Block & { kind: 'note' }, width: number): string[] {
  const paint = { info: style.quiet, warning: style.caution, error: style.bad }[tone];
  // Without colour, only a mark tells them apart.
  const mark = chalk.level > 0 ? '' : { info: '', warning: '! ', error: '✗ ' }[tone];
  // The first line is the cause; what follows is advice, which stays in the ordinary colour.
  return plain(mark + text)
    .split('\n')
    .flatMap((line, n) => wrap(line, width).map((row) => (n === 0 || tone === 'info' ? paint(row) : row)));
}

/** A command is never wrapped or cut within a line, so that it can be read and copied as it ran. */
export function callHeading(
  mark: string,
  name: string,
  args: Record<string, unknown>,
  limit: number,
  suffix = '',
): string[] {
  const { title, subject } = describeCall(name, args);
  const [first, ...rest] = visible(subject).split('\n');
  return [`${mark} ${style.strong(plain(title))}${first ? ` ${first}` : ''}${suffix}`, ...firstRows(rest, limit)];
}

export function proposalRows({ tool_name, args, diffs = [] }: ConfirmationRequest, width: number): string[] {
  if (tool_name === 'network') return [];
  return [
    ...callHeading(style.caution('?'), tool_name, args, Infinity),
    ...diffs.flatMap((diff) => diffRows(diff, Infinity, diffs.length > 1 || diff.action === 'delete', width)),
  ];
}

type Result = EventPayloads['tool_end'];

/** Whether its card would say no more than what was looked at. */
export const isFoldable = ({ name, error_kind, metadata: { preview, hint } }: Result): boolean =>
  isLookup(name) && !error_kind && !preview && !hint;

/** Reads and searches that came one after another, as a row for each kind. */
export function foldedRows(results: Result[], width: number): string[] {
  const [only] = results;
  if (only && results.length === 1) return toolRows({ kind: 'tool', result: only, isShown: false }, width);
  const subjects = new Map<string, Set<string>>();
  for (const { name, args } of results) {
    const { title, subject } = describeCall(name, args);
    subjects.set(title, (subjects.get(title) ?? new Set<string>()).add(truncate(oneLine(subject || '.'), 200)));
  }
  return [...subjects].flatMap(([title, all]) => {
    const others = all.size > FOLDED_SUBJECTS ? style.quiet(` and ${all.size - FOLDED_SUBJECTS} more`) : '';
    const text = `${style.strong(title)} ${[...all].slice(0, FOLDED_SUBJECTS).join(style.quiet(', '))}${others}`;
    return wrap(text, width - 2).map((row, n) => `${n ? ' ' : style.good('•')} ${row}`);
  });
}

export function endRow({ milliseconds, usage, cost }: Block & { kind: 'end' }): string {
  const { prompt_tokens: sent, completion_tokens: written, cache_read_tokens: cached } = usage;
  const share = cached > 0 ? ` (${Math.floor((100 * cached) / sent)}% cached)` : '';
  const facts = [
    `Took ${milliseconds < 10_000 ? `${(milliseconds / 1000).toFixed(1)}s` : duration(milliseconds)}`,
    sent + written > 0 && `${tokenCount(sent)} tokens in${share}, ${tokenCount(written)} out`,
    cost && dollars(cost),
  ];
  return style.quiet(facts.filter(Boolean).join(' · '));
}

/** The diffs that a call's card shows. */
export const diffsOf = ({ metadata }: Result): FileDiff[] => metadata.diffs ?? metadata.commandDiffs ?? [];

/** `printed`: where the call is in the transcript already, as it was too long for its approval's frame. */
export function toolRows(
  { result, isShown, milliseconds = 0, lines }: Block & { kind: 'tool' },
  width: number,
  printed?: 'just above' | 'earlier',
): string[] {
  const { name, args, output, error_kind } = result;
  if (result.by_user && isShellCall(name)) return shellRows(result);
  const { plan, preview, hint, commandDiffs, summary = plan && planProgress(plan) } = result.metadata;
  const diffs = diffsOf(result);
  const diffLimit = commandDiffs ? Math.ceil(DIFF_ROWS / 2 / diffs.length) + 4 : DIFF_ROWS;
  const total = (key: 'added' | 'removed') => diffs.reduce((sum, diff) => sum + diff[key], 0);
  const counts = diffs.length > 0 ? ` ${style.good(`+${total('added')}`)} ${style.bad(`-${total('removed')}`)}` : '';
  const note = summary
    ? (error_kind ? style.bad : style.quiet)(` (${truncate(plain(summary).replaceAll('\n', ' '), 200)})`)
    : '';
  const suffix = counts + note + (milliseconds >= SLOW_MS ? style.quiet(` · ${duration(milliseconds)}`) : '');
  const problem = error_kind && preview === undefined ? wrap(problemIn(output), width - 2) : [];
  const body = [
    ...(preview ? lastOutput(preview, width, lines || undefined) : []),
    ...problem.map((row) => `  ${style.quiet(row)}`),
    ...(printed && !commandDiffs ? [] : diffs).flatMap((diff) =>
      diffRows(diff, diffLimit, diffs.length > 1 || Boolean(commandDiffs), width),
    ),
    ...(isShown ? [] : (plan ?? []).map(planRow)),
    ...(hint ? wrap(plain(hint), width - 2).map((row) => `  ${style.caution(row)}`) : []),
  ];
  const mark = error_kind ? style.bad('✗') : style.good('•');
  const outcome = error_kind === 'denied' ? 'Skipped' : isShellCall(name) ? 'Ran' : error_kind ? 'Failed' : 'Done';
  const [first = '', ...rest] =
    printed === 'just above'
      ? [`${mark} ${style.strong(outcome)}${suffix}`]
      : callHeading(mark, name, args, printed ? 0 : COMMAND_ROWS, suffix);
  // Words wrap between them. A command, a path or an address is left whole, to be copied.
  const wraps =
    !isShellCall(name) && first.length < 2000 && first.split(' ').every((word) => widthOf(word) < width - 2);
  const head =
    wraps && widthOf(first) > width ? wrap(first, width - 2).map((row, n) => (n ? `  ${row}` : row)) : [first];
  return [...head, ...rest, ...body];
}

/** A refusal is worded for the model, and its reader here is the one who refused. */
const problemIn = (output: string): string =>
  firstLine(plain(output).replace(/^\[Task \w+ .* failed\.\]\n/, ''), 600).replace(
    /^Not run\. The user declined(\..*)?/,
    (_, advice) => `Not run. You declined${advice ? '.' : ''}`,
  );

/** The user ran it to read its output, so far more of that is shown. */
function shellRows({ args, output }: EventPayloads['tool_end']): string[] {
  const lines = outputLines(output);
  const hidden = lines.length - SHELL_ROWS;
  const gap = hidden > 0 ? [style.quiet(`… ${hidden} lines above; Ctrl+T shows all`)] : [];
  return [`${style.caution('$')} ${style.strong(visible(String(args.command)))}`, ...gap, ...lines.slice(-SHELL_ROWS)];
}

export const planProgress = (plan: PlanStep[]): string =>
  `${plan.filter(({ status }) => status === 'completed').length} of ${plan.length} done`;

/** `total` counts the lines of the whole output, of which `output` may be only the end. */
export function lastOutput(output: string, width: number, total?: number): string[] {
  const lines = outputLines(output.trimEnd()).filter((line) => line.trim());
  const rows = lines.slice(-OUTPUT_ROWS).map((line) => truncate(line, width - 2));
  const isCut = lines.length > OUTPUT_ROWS;
  const gap = `… ${total && total > OUTPUT_ROWS ? `${plural(total, 'line')} · ` : ''}Ctrl+T shows all`;
  return [...(isCut ? [gap] : []), ...rows].map((row) => `  ${style.quiet(row)}`);
}

export function planRow({ step, status }: PlanStep): string {
  const text = plain(step).replaceAll('\n', ' ');
  if (status === 'completed') return `  ${style.good('✓')} ${style.quiet(text)}`;
  return status === 'in_progress' ? `  ${style.accent('→')} ${text}` : `  ${style.quiet('·')} ${text}`;
}
