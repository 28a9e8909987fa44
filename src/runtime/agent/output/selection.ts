import type { Line, Run } from './ranking.ts';
import { headOf, tailOf } from './truncate.ts';

/** Chooses the lines that fit the budget, and says what lies between them. */

const MARKER_BYTES = 48;
const MIN_LINE_BYTES = 500;
/** So many lines at each end are kept whatever they say. */
const END_LINES = 4;
/** The shortest runs that are folded. A file's own repeats are part of it, unless they go on and on. */
const MIN_RUN = { noise: 4, repeats: 24, inText: 100 };
/** Lines that differ in their numbers may be data, of which each end of a run gives a sample. */
const SAMPLE_LINES = 10;
const WARNINGS_BESIDE_FAILURES = 3;
/** Beside a failure, other lines that do not all fit are kept only near the ends. */
const MAX_UNRELATED_RANK = 40;

export interface Budget {
  bytes: number;
  /** The output is a file or a listing, which is best read from its start. */
  isText: boolean;
}

export class Selection {
  /** In order. */
  #lines: Line[] = [];
  /** Each line's place from the start, among those that are not folded. */
  readonly #places = new WeakMap<Line, number>();
  #placed = 0;
  readonly #budget: Budget;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  add(line: Line): void {
    this.#lines.push(line);
  }

  /** Forgets what can no longer be chosen, but for the latest `keep` lines. */
  prune(keep: number): void {
    const settled = this.#lines.slice(0, -keep);
    const ranks = new Map(settled.map((line) => [line, Math.min(line.rank, this.#rankFromStart(line))]));
    const chosen = this.#choose(ranks, MIN_LINE_BYTES);
    // A slice would keep the whole block that it came from in memory.
    for (const line of chosen) line.text = Buffer.from(line.text).toString();
    this.#lines = [...chosen, ...this.#lines.slice(-keep)];
  }

  /** `isWhole` says that no line has been pruned. */
  finish(total: number, hasFailures: boolean, isWhole: boolean): Piece[] {
    const { bytes, isText } = this.#budget;
    const lines = this.#lines;
    const isWanted = ({ warning = 0 }: Line) => isText || !hasFailures || warning <= WARNINGS_BESIDE_FAILURES;
    const signal = lines.filter((line) => !this.#isNoise(line) && (isWanted(line) || line.rank < Infinity));
    if (isWhole && costOf(signal) <= bytes) return pieces(withShortGaps(signal, lines), total, Infinity);

    const ranks = new Map(lines.map((line) => [line, isWanted(line) ? this.#rankFromStart(line) : Infinity]));
    let place = 0;
    for (const [n, line] of lines.toReversed().entries()) {
      if (line.number !== total - n) break;
      if (n < END_LINES || (isWanted(line) && !this.#isFolded(line)))
        ranks.set(line, Math.min(ranks.get(line) ?? 0, place++ * (isText ? 4 : 1)));
    }
    const isCrowded = hasFailures && !isText && costOf(lines.filter((line) => ranks.get(line) !== Infinity)) > bytes;
    for (const [line, rank] of ranks)
      ranks.set(line, Math.min(line.rank, isCrowded && rank > MAX_UNRELATED_RANK ? Infinity : rank));
    const long = lines.filter((line) => line.bytes > MIN_LINE_BYTES && ranks.get(line) !== Infinity).length;
    const width = Math.max(isText ? 4 * MIN_LINE_BYTES : MIN_LINE_BYTES, (bytes * 0.8) / Math.max(1, long));
    const fitting = Math.floor(Math.min(width, bytes * 0.8));
    return pieces(withShortGaps(this.#choose(ranks, fitting), lines), total, fitting);
  }

  #isNoise(line: Line): boolean {
    return isInside(line, line.noise, this.#budget.isText ? MIN_RUN.inText : MIN_RUN.noise);
  }

  #isFolded(line: Line): boolean {
    return this.#isNoise(line) || (!this.#budget.isText && isInside(line, line.repeats, MIN_RUN.repeats, SAMPLE_LINES));
  }

  #rankFromStart(line: Line): number {
    if (line.number > END_LINES && this.#isFolded(line)) return Infinity;
    const place = this.#places.get(line) ?? ++this.#placed;
    this.#places.set(line, place);
    return place * (this.#budget.isText ? 0.5 : 3);
  }

  #choose(ranks: Map<Line, number>, width: number): Line[] {
    const chosen = new Map<number, Line>();
    let bytesLeft = this.#budget.bytes;
    for (const [line] of [...ranks].filter(([, rank]) => rank < Infinity).sort((a, b) => a[1] - b[1])) {
      const neighbours = Number(chosen.has(line.number - 1)) + Number(chosen.has(line.number + 1));
      bytesLeft -= Math.min(line.bytes, width + MARKER_BYTES) + 1 + (1 - neighbours) * MARKER_BYTES;
      if (bytesLeft < 0) break;
      chosen.set(line.number, line);
    }
    return [...chosen.values()].sort((a, b) => a.number - b.number);
  }
}

/** A folded run keeps `margin` lines at each end. */
const isInside = ({ number }: Line, run: Run | undefined, least: number, margin = 1): boolean =>
  run !== undefined && number >= run.first + margin && number <= run.last - margin && run.last - run.first + 1 >= least;

/** Puts back the lines that take fewer bytes than a note of their absence would. */
function withShortGaps(chosen: Line[], all: Line[]): Line[] {
  const isChosen = new Set(chosen);
  const kept: Line[] = [];
  let gap: Line[] = [];
  for (const line of all) {
    if (!isChosen.has(line)) gap.push(line);
    else {
      const isKnown = gap.length === line.number - (kept.at(-1)?.number ?? 0) - 1;
      if (isKnown && gap.reduce((sum, { bytes }) => sum + bytes + 1, 0) <= MARKER_BYTES) kept.push(...gap);
      kept.push(line);
      gap = [];
    }
  }
  return kept;
}

const costOf = (lines: Line[]): number =>
  lines.reduce(
    (sum, line, n) => sum + line.bytes + 1 + (line.number - 1 > (lines[n - 1]?.number ?? 0) ? MARKER_BYTES : 0),
    0,
  );

/** Text as it was printed, or a description of what is left out. */
export type Piece = string | { gap: string };

function pieces(lines: Line[], total: number, width: number): Piece[] {
  const between = (before: Line | undefined, after: Line | undefined): Piece[] => {
    const first = (before?.number ?? 0) + 1;
    const last = (after?.number ?? total + 1) - 1;
    if (first > last) return [];
    const isAlike = [before?.repeats, after?.repeats].some((run) => run && run.first <= first && run.last >= last);
    return [
      {
        gap: first === last ? `line ${first} left out` : `${isAlike ? 'similar ' : ''}lines ${first}-${last} left out`,
      },
    ];
  };
  const clipped = ({ text, bytes }: Line): Piece[] => {
    if (bytes <= width + MARKER_BYTES) return [text];
    const head = headOf(text, Math.floor(width * 0.6));
    const tail = tailOf(text, Math.floor(width * 0.4));
    return [head, { gap: `${bytes - Buffer.byteLength(head + tail)} bytes left out` }, tail];
  };
  return [
    ...lines.flatMap((line, n) => [...between(lines[n - 1], line), ...clipped(line)]),
    ...between(lines.at(-1), undefined),
  ];
}
