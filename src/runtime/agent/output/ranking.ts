import { continuesWarning, kindOf, type LineKind, markOf, type OutputKind, shapeOf } from './patterns.ts';

/** Ranks the lines of a log as they come. A lower rank has an earlier claim on the byte budget. */

export interface Line {
  /** From 1, as in the saved file. */
  number: number;
  text: string;
  /** Of the whole line, which may be more than `text` holds. */
  bytes: number;
  kind: LineKind;
  /** Its claim as a failure or as the context of one. */
  rank: number;
  /** The lines around it that say nothing, and those that say nothing new. */
  noise?: Run;
  repeats?: Run;
  /** Which of the compiler's warnings it belongs to, from 1. */
  warning?: number;
}

export interface Run {
  first: number;
  last: number;
}

/** Only so many characters of a line are looked at. */
const EXAMINED = 1000;
const LINES_BEFORE = 15;
const LINES_AFTER = 60;
/** This much context is kept even if it is noise. */
const NEAR = 2;
const SUSPECT_CONTEXT = 3;
/** Of failures that differ only in their numbers, so many get context, and so many are shown at all. */
const DETAILED_ALIKE = 3;
const SHOWN_ALIKE = 30;
const MAX_SHAPES = 5000;
/** So many passing tests show that a file is a log, and not source that speaks of errors. */
const PASSES_IN_A_LOG = 20;
/** Lines that only may be failures come after the first real ones. */
const SUSPECT_RANK = 30;

export class Ranker {
  hasFailures = false;
  #warnings = 0;
  #passes = 0;
  readonly #shapes = new Map<string, number>();
  readonly #marks = new Map<string, number>();
  #recent: Line[] = [];
  /** The latest failure, while lines still belong to it. */
  #open: { number: number; rank: number; reach: number } | undefined;
  readonly #output: OutputKind;

  constructor(output: OutputKind) {
    this.#output = output;
  }

  get isInFailure(): boolean {
    return this.#open !== undefined;
  }

  add(number: number, text: string, bytes: number): Line {
    const trimmed = text.slice(0, EXAMINED).trim();
    const line: Line = { number, text, bytes, kind: kindOf(trimmed), rank: Infinity };
    if (this.#recent.at(-1)?.number !== number - 1) this.#recent = [];
    const previous = this.#recent.at(-1);
    const isSame = text === previous?.text;
    const alike = count(this.#shapes, shapeOf(trimmed));

    if (isSame || line.kind === 'pass' || line.kind === 'filler' || (!trimmed && previous?.noise))
      line.noise = extended(previous?.noise, number, isSame);
    if (line.noise || alike > (line.kind === 'failure' ? SHOWN_ALIKE : DETAILED_ALIKE))
      line.repeats = extended(previous?.repeats, number, false);
    if (line.kind === 'pass') this.#passes++;
    if (line.kind === 'warning') line.warning = ++this.#warnings;
    else if (previous?.warning && line.kind !== 'failure' && continuesWarning(trimmed)) line.warning = previous.warning;
    this.#follow(line);
    if (!isSame && (this.#output !== 'files' || this.#passes >= PASSES_IN_A_LOG)) this.#rankFailure(line, alike);
    if (this.#recent.push(line) > LINES_BEFORE) this.#recent.shift();
    return line;
  }

  #follow(line: Line): void {
    const open = this.#open;
    if (!open) return;
    const distance = line.number - open.number;
    if (line.kind === 'pass' || line.kind === 'warning') open.reach = Math.min(open.reach, NEAR);
    if (distance > open.reach) this.#open = undefined;
    else if (distance <= NEAR || (line.kind !== 'filler' && line.kind !== 'failure'))
      line.rank = open.rank + distance * (line.repeats ? 3 : 1);
  }

  /**
   * The first failures get much context, and later ones at least their own line. Each form is counted apart,
   * so that errors which passing tests log do not crowd out the runner's summary.
   */
  #rankFailure(line: Line, alike: number): void {
    const isFailure = line.kind === 'failure';
    if (!isFailure && (line.kind !== 'suspect' || this.#output !== 'log')) return;
    this.hasFailures ||= isFailure;
    if (alike <= DETAILED_ALIKE) {
      const base = isFailure ? 0 : SUSPECT_RANK;
      const earlier = count(this.#marks, line.kind + markOf(line.text.slice(0, EXAMINED).trim())) - 1;
      line.rank = Math.min(line.rank, base + earlier / 2);
      this.#surround(
        line,
        base + 3 * earlier,
        isFailure ? LINES_BEFORE : NEAR,
        isFailure ? LINES_AFTER : SUSPECT_CONTEXT,
      );
    } else if (isFailure && alike <= SHOWN_ALIKE) line.rank = Math.min(line.rank, SUSPECT_RANK + alike);
  }

  #surround({ number, kind }: Line, rank: number, before: number, after: number): void {
    for (const earlier of this.#recent.toReversed()) {
      const distance = number - earlier.number;
      if (distance > before || (distance > NEAR && (earlier.kind === 'pass' || earlier.warning || earlier.repeats)))
        break;
      earlier.rank = Math.min(earlier.rank, rank + 2 * distance);
    }
    if (kind === 'failure' || !this.#open) this.#open = { number, rank, reach: after };
  }
}

function count(counts: Map<string, number>, key: string): number {
  if (counts.size >= MAX_SHAPES) counts.clear();
  const times = (counts.get(key) ?? 0) + 1;
  counts.set(key, times);
  return times;
}

function extended(run: Run | undefined, number: number, includesPrevious: boolean): Run {
  if (!run) return { first: includesPrevious ? number - 1 : number, last: number };
  run.last = number;
  return run;
}
