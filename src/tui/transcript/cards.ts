import { firstLine, plural } from '../../runtime/base/strings.ts';
import type { ConfirmationRequest, EventPayloads, FileDiff, PlanStep } from '../../runtime/index.ts';
import { describeCall, isShellCall } from '../../text/calls.ts';
import { expandTabs, truncate, widthOf, wrap } from '../../text/measure.ts';
import { outputLines, plain, visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Block } from './view.ts';

/** How each thing in the transcript looks, as rows of styled text. */

const OUTPUT_ROWS = 5;
const DIFF_ROWS = 40;
const PROMPT_ROWS = 20;
const COMMAND_ROWS = 6;
const SHELL_ROWS = 200;
/** A longer line is shown as several, so that wrapping one never takes long. */
export const LINE_PIECE = /.{1,4000}/gsu;

const more = (count: number): string[] => (count > 0 ? [style.quiet(`  … ${plural(count, 'more line')}`)] : []);
const firstRows = (rows: string[], limit: number): string[] => [...rows.slice(0, limit), ...more(rows.length - limit)];

export function promptRows({ text, images }: Block & { kind: 'prompt' }, limit = PROMPT_ROWS): string[] {
  const pieces = (line: string) => line.match(LINE_PIECE) ?? '';
  const lines = plain(text).split('\n').flatMap(pieces);
  const rows = firstRows(lines, limit).map((line, n) => `${n === 0 ? style.accent('›') : ' '} ${style.strong(line)}`);
  return images ? [...rows, style.quiet(`  with ${plural(images, 'image')}`)] : rows;
}

export function noteRows({ tone, text }: Block & { kind: 'note' }, width: number): string[] {
  const paint = { info: style.quiet, warning: style.caution, error: style.bad }[tone];
  // The first line is the cause; what follows is advice, which stays in the ordinary colour.
  return plain(text)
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

export function proposalRows({ tool_name, args, diffs = [] }: ConfirmationRequest): string[] {
  if (tool_name === 'network') return [];
  return [
    ...callHeading(style.caution('?'), tool_name, args, Infinity),
    ...diffs.flatMap((diff) => diffRows(diff, Infinity, diffs.length > 1 || diff.action === 'delete')),
  ];
}

/** A command that was approved just above is not printed again. */
export function toolRows(
  result: EventPayloads['tool_end'],
  isShown: boolean,
  width: number,
  isBelowCall = false,
): string[] {
  const { name, args, output, error_kind } = result;
  if (result.by_user && isShellCall(name)) return shellRows(result);
  const { diffs = [], plan, preview, hint, summary = plan && planProgress(plan) } = result.metadata;
  const total = (key: 'added' | 'removed') => diffs.reduce((sum, diff) => sum + diff[key], 0);
  const counts = diffs.length > 0 ? ` ${style.good(`+${total('added')}`)} ${style.bad(`-${total('removed')}`)}` : '';
  const note = summary
    ? (error_kind ? style.bad : style.quiet)(` (${truncate(plain(summary).replaceAll('\n', ' '), 200)})`)
    : '';
  const problem = error_kind && preview === undefined ? wrap(problemIn(output), width - 2) : [];
  const body = [
    ...(preview ? lastOutput(preview, width) : []),
    ...problem.map((row) => `  ${style.quiet(row)}`),
    ...(isShown ? [] : diffs.flatMap((diff) => diffRows(diff, DIFF_ROWS, diffs.length > 1))),
    ...(isShown ? [] : (plan ?? []).map(planRow)),
    ...(hint ? wrap(plain(hint), width - 2).map((row) => `  ${style.caution(row)}`) : []),
  ];
  const mark = error_kind ? style.bad('✗') : style.good('•');
  const [first = '', ...rest] =
    isBelowCall && isShellCall(name)
      ? [`${mark} ${style.strong(error_kind === 'denied' ? 'Skipped' : 'Ran')}${counts}${note}`]
      : callHeading(mark, name, args, isShown ? 0 : COMMAND_ROWS, counts + note);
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

export function lastOutput(output: string, width: number): string[] {
  const lines = outputLines(output.trimEnd()).filter((line) => line.trim());
  const rows = lines.slice(-OUTPUT_ROWS).map((line) => truncate(line, width - 2));
  return [...(lines.length > OUTPUT_ROWS ? ['…'] : []), ...rows].map((row) => `  ${style.quiet(row)}`);
}

export function planRow({ step, status }: PlanStep): string {
  const text = plain(step).replaceAll('\n', ' ');
  if (status === 'completed') return `  ${style.good('✓')} ${style.quiet(text)}`;
  return status === 'in_progress' ? `  ${style.accent('→')} ${text}` : `  ${style.quiet('·')} ${text}`;
}

export function diffRows({ path, action, hunks, omitted }: FileDiff, limit: number, named = false): string[] {
  const last = hunks.at(-1);
  const digits = String(last ? Math.max(last.oldStart, last.newStart) + last.lines.length : 0).length;
  const rows = hunks.flatMap(({ oldStart, newStart, lines }, n) => {
    let [oldLine, newLine] = [oldStart, newStart];
    const body = lines.map((line) => {
      const [mark, text] = [line[0], expandTabs(visible(line.slice(1)))];
      if (mark === '\\') return style.quiet(`  ${' '.repeat(digits)}  ${text}`);
      const number = mark === '-' ? oldLine++ : newLine++;
      if (mark === ' ') oldLine++;
      const paint = mark === '+' ? style.good : mark === '-' ? style.bad : style.quiet;
      return `  ${style.quiet(String(number).padStart(digits))} ${paint(`${mark} ${text}`.trimEnd())}`;
    });
    return n === 0 ? body : [style.quiet(`  ${'⋮'.padStart(digits)}`), ...body];
  });
  const title = named ? [`  ${visible(path)} ${style.quiet(`(${action})`)}`] : [];
  return [...title, ...rows.slice(0, limit), ...more(Math.max(0, rows.length - limit) + omitted)];
}
