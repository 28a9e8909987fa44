import { readFileSync, statSync } from 'node:fs';
import { ifExists } from '../../runtime/base/errors.ts';
import { describeCall } from '../../text/calls.ts';
import { expandTabs, wrap } from '../../text/measure.ts';
import { verificationRows } from '../../text/outcomes.ts';
import { oneLine, outputLines, plain } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Highlighter } from '../markdown/highlighter.ts';
import { MarkdownStream } from '../markdown/stream.ts';
import { callHeading, LINE_PIECE, noteRows, planRow, promptRows } from '../transcript/cards.ts';
import { diffRows } from '../transcript/diff.ts';
import type { CallEntry, Entry, TaskEntry, TextEntry } from '../transcript/record.ts';
import { withSpilled } from '../transcript/spill-file.ts';
import type { Folds } from './folds.ts';

const MAX_OUTPUT_FILE_BYTES = 16 * 1024 * 1024;

/** One entry as lines: styled ones, and then raw text, which is made safe only as it comes into view. */
export class Section {
  readonly count: number;
  readonly #styled: string[];
  readonly #raw: string[];
  readonly #paint: (line: string) => string;

  constructor(styled: string[], raw = '', paint = (line: string) => line) {
    const lines = raw ? raw.trimEnd().split('\n') : [];
    this.#styled = styled;
    this.#raw = lines.some(({ length }) => length > 4000)
      ? lines.flatMap((line) => line.match(LINE_PIECE) ?? '')
      : lines;
    this.#paint = paint;
    // An empty line ends each.
    this.count = styled.length + this.#raw.length + 1;
  }

  /** The line as a search sees it. */
  text(n: number): string {
    const line = this.#styled[n] ?? this.#raw[n - this.#styled.length] ?? '';
    return line.includes('\x1b') ? plain(line) : line;
  }

  rows(n: number, width: number): string[] {
    const raw = this.#raw[n - this.#styled.length];
    const line = raw === undefined ? (this.#styled[n] ?? '') : this.#paint(outputLines(raw)[0] ?? '');
    return wrap(expandTabs(line), width, false);
  }
}

/** Lays entries out when they are first looked at, and again when they have grown. */
export class Sections {
  readonly width: number;
  readonly #folds: Folds;
  readonly #highlighter: Highlighter;
  readonly #onColours: () => void;
  readonly #cache = new WeakMap<Entry, { stamp: string; section: Section }>();
  readonly #replies = new WeakMap<Entry, { stream: MarkdownStream; rows: string[]; read: number }>();

  constructor(width: number, folds: Folds, highlighter: Highlighter, onColours: () => void) {
    this.width = width;
    this.#folds = folds;
    this.#highlighter = highlighter;
    this.#onColours = onColours;
  }

  of(entry: Entry, isFolded = this.#folds.has(entry)): Section {
    const stamp = `${stampOf(entry)} ${isFolded}`;
    const cached = this.#cache.get(entry);
    if (cached?.stamp === stamp) return cached.section;
    const section = this.#make(entry, isFolded);
    this.#cache.set(entry, { stamp, section });
    return section;
  }

  #make(entry: Entry, isFolded: boolean): Section {
    switch (entry.kind) {
      case 'prompt':
        return new Section(promptRows(entry, Infinity));
      case 'reply':
        return new Section(this.#markdown(entry));
      case 'reasoning':
      case 'summary':
        return new Section([style.quiet(titleOf(entry))], entry.text, (line) => style.quiet(style.emphasis(line)));
      case 'call':
        if (isFolded) return new Section([...callRows(entry), style.quiet('  … o unfolds reads')]);
        return new Section(callRows(entry, this.width), outputOf(entry));
      case 'task':
        return new Section(taskRows(entry), entry.result?.output);
      case 'note':
        return new Section(noteRows(entry, this.width));
      default:
        return new Section(entry.kind === 'status' ? verificationRows(entry.verification) : entry.rows);
    }
  }

  #markdown(entry: TextEntry): string[] {
    const reply = this.#replies.get(entry) ?? this.#startReply(entry);
    reply.stream.write(entry.text.slice(reply.read));
    reply.read = entry.text.length;
    if (entry.isWhole) reply.stream.end();
    return [...reply.rows, ...reply.stream.tail(1000)];
  }

  #startReply(entry: Entry): { stream: MarkdownStream; rows: string[]; read: number } {
    const rows: string[] = [];
    let wantsGap = false;
    const stream = new MarkdownStream({
      width: () => this.width,
      highlighter: (language) => this.#highlighter.block(language),
      gap: () => (wantsGap = rows.length > 0),
      print: (row, coloured) => {
        const at = rows.push(...(wantsGap ? ['', row] : [row])) - 1;
        wantsGap = false;
        coloured?.then((painted) => {
          rows[at] = painted;
          this.#cache.delete(entry);
          this.#onColours();
        });
      },
    });
    const reply = { stream, rows, read: 0 };
    this.#replies.set(entry, reply);
    return reply;
  }
}

function stampOf(entry: Entry): string {
  if (entry.kind === 'call') return `${entry.steps.length} ${entry.input.length} ${entry.output.length}`;
  if (entry.kind === 'task') return `${entry.revision}`;
  return 'isWhole' in entry ? `${entry.text.length} ${entry.isWhole}` : '';
}

function callRows(call: CallEntry, width = Infinity): string[] {
  const { name, args, steps, request, result } = withSpilled(call);
  const mark = !result ? style.quiet('○') : result.error_kind ? style.bad('✗') : style.good('•');
  const { commandDiffs, diffs = commandDiffs ?? request?.diffs ?? [], plan = [], summary } = result?.metadata ?? {};
  const { subject } = describeCall(name, args);
  const isShown = diffs.length + plan.length > 0;
  const others = Object.entries(isShown ? {} : (args ?? {})).filter(
    ([, value]) => !(typeof value === 'string' && subject.includes(value)),
  );
  return [
    ...callHeading(mark, name, args ?? {}, Infinity),
    style.quiet(`  ${steps.join(' → ')}${summary ? ` · ${oneLine(summary)}` : ''}`),
    ...others.map(([key, value]) => style.quiet(oneLine(`  ${key}: ${JSON.stringify(value)}`))),
    ...diffs.flatMap((diff) => diffRows(diff, Infinity, diffs.length > 1 || Boolean(commandDiffs), width)),
    ...plan.map(planRow),
  ];
}

function taskRows({ title, record, result }: TaskEntry): string[] {
  const mark = !result ? style.quiet('○') : result.success ? style.good('•') : style.bad('✗');
  const calls = record.entries.flatMap((entry) => (entry.kind === 'call' ? callRows(entry) : []));
  return [`${mark} ${style.strong('Subagent')} ${oneLine(title)}`, ...calls.map((row) => `  ${row}`)];
}

/** The model may have been given only the two ends of it. */
function outputOf(call: CallEntry): string {
  const { result, args, input, output } = withSpilled(call);
  if (!result) return args ? output : input;
  const { outputFile: path, plan } = result.metadata;
  if (plan) return '';
  const stats = path ? ifExists(() => statSync(path)) : undefined;
  return path && stats?.isFile() && stats.size <= MAX_OUTPUT_FILE_BYTES ? readFileSync(path, 'utf8') : result.output;
}

export function titleOf(entry: Entry): string {
  if (entry.kind === 'call')
    return oneLine(
      Object.values(describeCall(entry.name, withSpilled(entry).args))
        .join(' ')
        .slice(0, 200),
    );
  const titles = {
    task: 'Subagent',
    prompt: 'Prompt',
    reply: 'Reply',
    reasoning: 'Reasoning',
    summary: 'Summary',
    note: 'Note',
    status: 'Status',
    rows: 'Output',
  };
  return titles[entry.kind];
}

/** What copying an entry gives: Markdown as it was written, and output as it was printed. */
export function sourceOf(entry: Entry): string {
  if (entry.kind === 'call') return `${callRows(entry).join('\n')}\n${outputOf(entry)}`;
  if (entry.kind === 'task') return [...taskRows(entry), entry.result?.output].join('\n');
  if (entry.kind === 'status') return verificationRows(entry.verification).join('\n');
  return entry.kind === 'rows' ? entry.rows.join('\n') : entry.text;
}
