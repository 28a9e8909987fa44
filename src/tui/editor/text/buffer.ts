import { joinLines, type Line, splitLines } from '../../../runtime/workspace/index.ts';

/** `offset` counts code units, and never splits a grapheme. */
export interface Position {
  line: number;
  offset: number;
}

export const START: Position = { line: 0, offset: 0 };
export const compare = (a: Position, b: Position): number => a.line - b.line || a.offset - b.offset;

/** `count` lines at `at` are to become `lines`. */
interface Splice {
  at: number;
  count: number;
  lines: Line[];
}

/** The way back to an earlier state. Its splices apply from last to first. */
interface Step {
  splices: Splice[];
  cursor: Position;
  revision: number;
  endsInNewline: boolean;
  characters: number;
}

/** Each change to a huge line keeps a copy of it, so the oldest steps are forgotten beyond this. */
const MAX_HISTORY_CHARACTERS = 100_000_000;

/** Stands in when there are no lines at all. */
const NO_LINE: Line = { text: '', end: '' };

/** Lines that each keep their own line end, a cursor, and undo. A line that changes is a new object. */
export class TextBuffer {
  cursor = START;
  /** Names the present content: undo brings an earlier number back. */
  revision = 0;
  #lines: Line[];
  #endsInNewline: boolean;
  #revisions = 0;
  readonly #undos: Step[] = [];
  #redos: Step[] = [];
  #step: Step | undefined;

  constructor(text: string, endsInNewline = text === '' || text.endsWith('\n')) {
    this.#lines = this.#split(text);
    this.#endsInNewline = endsInNewline;
  }

  get lines(): readonly Line[] {
    return this.#lines;
  }

  get lastLine(): number {
    return this.#lines.length - 1;
  }

  get text(): string {
    const lines = this.#lines;
    if (lines.length === 1 && !lines[0]?.text && !lines[0]?.end) return '';
    return joinLines(this.#endsInNewline ? lines.concat(NO_LINE) : lines, this.#endNear(this.lastLine));
  }

  textAt(line = this.cursor.line): string {
    return this.#lines[line]?.text ?? '';
  }

  endOf(line = this.cursor.line): Position {
    return { line, offset: this.textAt(line).length };
  }

  /** With `\n` between lines, whatever they end in. */
  slice(from: Position, to: Position): string {
    const texts = this.#lines.slice(from.line, to.line + 1).map(({ text }) => text);
    const whole = texts.join('\n');
    return whole.slice(from.offset, whole.length - this.textAt(to.line).length + to.offset);
  }

  /** Gives the position after `text`, in which `\n` starts a line. */
  replace(from: Position, to: Position, text: string): Position {
    if (!text && compare(from, to) === 0) return from;
    const texts = (this.textAt(from.line).slice(0, from.offset) + text).split('\n');
    const last = texts.length - 1;
    const after = { line: from.line + last, offset: texts[last]?.length ?? 0 };
    const closing = {
      text: texts[last] + this.textAt(to.line).slice(to.offset),
      end: this.#lines[to.line]?.end || this.#endNear(to.line),
    };
    this.#change(from.line, to.line - from.line + 1, [...this.#newLines(texts.slice(0, -1), from.line), closing]);
    return after;
  }

  replaceLines(at: number, count: number, texts: string[]): void {
    const isEmptied = texts.length === 0 && count === this.#lines.length;
    this.#change(at, count, isEmptied ? [NO_LINE] : this.#newLines(texts, at));
  }

  /** Takes a whole new text, as one step that can be undone. */
  reset(text: string): void {
    this.endStep();
    // Lines that stay the same stay the same objects, and so keep their colours.
    const lines = this.#split(text);
    const kept = lines.map((line, n) => {
      const near = [this.#lines[n], this.#lines[n + this.#lines.length - lines.length]];
      return near.find((old) => old?.text === line.text && old.end === line.end) ?? line;
    });
    this.#change(0, this.#lines.length, kept);
    this.#endsInNewline = text === '' || text.endsWith('\n');
    this.endStep();
  }

  /** All changes since the last call are undone together. */
  endStep(): void {
    if (!this.#step) return;
    this.#step = undefined;
    let characters = this.#undos.reduce((sum, step) => sum + step.characters, 0);
    while (characters > MAX_HISTORY_CHARACTERS && this.#undos.length > 1) {
      characters -= this.#undos.shift()?.characters ?? 0;
    }
  }

  undo(): boolean {
    return this.#travel(this.#undos, this.#redos);
  }

  redo(): boolean {
    return this.#travel(this.#redos, this.#undos);
  }

  #travel(from: Step[], to: Step[]): boolean {
    this.endStep();
    const step = from.pop();
    if (!step) return false;
    const splices = step.splices.toReversed().map((splice) => this.#apply(splice));
    to.push({ ...step, splices, revision: this.revision, endsInNewline: this.#endsInNewline });
    this.revision = step.revision;
    this.#endsInNewline = step.endsInNewline;
    this.cursor = step.cursor;
    return true;
  }

  #change(at: number, count: number, lines: Line[]): void {
    if (!this.#step) {
      const { cursor, revision } = this;
      this.#step = { splices: [], cursor, revision, endsInNewline: this.#endsInNewline, characters: 0 };
      this.#undos.push(this.#step);
      this.#redos = [];
    }
    const back = this.#apply({ at, count, lines });
    const last = this.#step.splices.at(-1);
    // Typing rewrites lines whose first form is already kept.
    if (last && at >= last.at && at + count <= last.at + last.count) last.count += lines.length - count;
    else {
      this.#step.splices.push(back);
      for (const { text } of back.lines) this.#step.characters += text.length;
    }
    this.revision = ++this.#revisions;
  }

  /** Gives the splice that takes this one back. */
  #apply({ at, count, lines }: Splice): Splice {
    const old = this.#lines.slice(at, at + count);
    if (count === 1 && lines.length === 1) this.#lines.splice(at, 1, ...lines);
    else this.#lines = this.#lines.slice(0, at).concat(lines, this.#lines.slice(at + count));
    return { at, count: lines.length, lines: old };
  }

  #split(text: string): Line[] {
    const lines = splitLines(text);
    return text.endsWith('\n') ? lines.slice(0, -1) : lines;
  }

  #newLines(texts: string[], near: number): Line[] {
    const end = this.#endNear(Math.min(near, this.lastLine));
    return texts.map((text) => ({ text, end }));
  }

  #endNear(line: number): string {
    return this.#lines[line]?.end || this.#lines[line - 1]?.end || '\n';
  }
}
