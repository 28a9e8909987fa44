import { A3sError } from '../../../runtime/index.ts';
import type { Keystroke } from '../../screen/keys.ts';
import { clamp } from '../../screen/ranges.ts';
import { compare, type Position, type TextBuffer } from '../text/buffer.ts';
import { columnAt, firstNonBlank, graphemeStart, nextOffset, previousOffset, stepOffset } from '../text/cells.ts';
import type { Search } from '../text/search.ts';
import type { Clip, Span } from './changes.ts';
import { clear, copy, INDENT, join, overwrite, put, remove, shift, spanTo, swapCase } from './changes.ts';
import { awaitsCharacter, type Command, parse } from './grammar.ts';
import { ERASURES, replay, type Stroke, strike } from './insertion.ts';
import { lineStart, MOTIONS, type Target } from './motions.ts';

/** What is carried from one file to the next. */
export interface Registers {
  clip?: Clip;
  search?: Search;
  /** What `.` repeats. */
  change?: Change;
}

interface Change {
  command: Command;
  /** How many lines were selected. */
  selected?: number;
  strokes: Stroke[];
}

const MOVING_KEYS: Record<string, string> = {
  left: 'h',
  right: 'l',
  up: 'k',
  down: 'j',
  home: '0',
  end: '$',
  'ctrl+left': 'b',
  'ctrl+right': 'w',
  'ctrl+home': 'gg',
  'ctrl+end': 'G',
};
const NORMAL_KEYS: Record<string, string> = { ...MOVING_KEYS, backspace: 'h', enter: '+', delete: 'x', 'ctrl+r': 'U' };
const INSERT_MOVES: Record<string, string> = { ...MOVING_KEYS, 'ctrl+a': '0', 'ctrl+e': '$' };
const TYPED: Record<string, string> = {
  enter: '\n',
  'shift+enter': '\n',
  'ctrl+j': '\n',
  tab: INDENT,
  'shift+tab': '\t',
};

/** Where each way into insert mode starts typing. */
const ENTRIES: Record<string, (text: string, offset: number) => number> = {
  i: (_, offset) => offset,
  a: nextOffset,
  I: firstNonBlank,
  A: (text) => text.length,
};

/** vim's normal, insert and visual-line modes over one buffer. Text comes a grapheme at a time, except to insert. */
export class Vim {
  /** The keys of a command that is not yet whole. */
  pending = '';
  readonly #buffer: TextBuffer;
  readonly #registers: Registers;
  #anchor: Position | undefined;
  #insertion: Change | undefined;
  /** The column to keep, for as long as the cursor is at `at`. */
  #goal: { at: Position; column: number } | undefined;

  constructor(buffer: TextBuffer, registers: Registers) {
    this.#buffer = buffer;
    this.#registers = registers;
  }

  get mode(): 'normal' | 'insert' | 'visual' {
    return this.#insertion ? 'insert' : this.#anchor ? 'visual' : 'normal';
  }

  get selection(): Span | undefined {
    const [anchor, { cursor }] = [this.#anchor, this.#buffer];
    if (!anchor) return undefined;
    const [from, to] = compare(anchor, cursor) < 0 ? [anchor, cursor] : [cursor, anchor];
    return { from, to, isLinewise: true };
  }

  press(key: Keystroke): void {
    try {
      if (key.pasted) this.#paste(key.text.replace(/\r\n?/g, '\n'));
      else if (key.name === 'escape') this.#escape();
      else if (this.#insertion) this.#insertKey(this.#insertion, key);
      else this.#normalKey(key);
    } finally {
      if (!this.#insertion) this.moveTo(this.#buffer.cursor);
    }
  }

  /** Goes to the nearest place where the cursor can be, and ends the step that undo takes back. */
  moveTo(wanted: Position): void {
    const buffer = this.#buffer;
    const line = clamp(wanted.line, buffer.lastLine);
    const text = buffer.textAt(line);
    const offset = graphemeStart(text, Math.min(wanted.offset, text.length - (this.#insertion ? 0 : 1)));
    const isKept = this.#goal?.at === wanted;
    buffer.cursor = { line, offset };
    buffer.endStep();
    if (this.#goal && isKept) this.#goal.at = buffer.cursor;
    if (this.#anchor && this.#anchor.line > buffer.lastLine) this.#anchor = buffer.endOf(buffer.lastLine);
    if (this.#insertion) this.#insertion = { command: { key: 'i' }, strokes: [] };
  }

  /** It counts from 1. */
  goToLine(number: number): void {
    this.moveTo(lineStart(this.#buffer, number - 1));
  }

  #escape(): void {
    const [buffer, insertion] = [this.#buffer, this.#insertion];
    this.pending = '';
    this.#anchor = this.#insertion = undefined;
    if (!insertion) return;
    const { operator, key, count = 1 } = insertion.command;
    if (!operator) replay(buffer, /o/i.test(key) ? ['\n', ...insertion.strokes] : insertion.strokes, count - 1);
    buffer.cursor = { line: buffer.cursor.line, offset: previousOffset(buffer.textAt(), buffer.cursor.offset) };
  }

  #paste(text: string): void {
    if (this.#insertion) return this.#type(this.#insertion, text);
    const { selection } = this;
    this.#escape();
    if (selection) clear(this.#buffer, selection);
    strike(this.#buffer, text);
  }

  #insertKey(insertion: Change, { name, text }: Keystroke): void {
    const stroke = text ?? TYPED[name] ?? ERASURES[name];
    if (stroke) return this.#type(insertion, stroke);
    const motion = INSERT_MOVES[name];
    if (motion) this.#move({ key: motion });
    else if (name === 'ctrl+z' || name === 'ctrl+r') this.#travel(name === 'ctrl+z', 1);
    else return;
    this.moveTo(this.#buffer.cursor);
  }

  #type(insertion: Change, stroke: Stroke): void {
    strike(this.#buffer, stroke);
    insertion.strokes.push(stroke);
    this.#registers.change = insertion;
  }

  #normalKey({ name, text }: Keystroke): void {
    const named = awaitsCharacter(this.pending) ? { enter: '\n', tab: '\t' }[name] : NORMAL_KEYS[name];
    // Home is `0`, which after a count would be a digit.
    const keys = (name === 'home' ? this.pending.replace(/\d+$/, '') : this.pending) + (text ?? named);
    this.pending = '';
    if ((text ?? named) === undefined) return;
    const command = parse(keys, this.#anchor !== undefined);
    if (!command) this.pending = keys;
    else if (!command.operator && command.key in MOTIONS) this.#move(command);
    else this.#act(command);
  }

  #move(command: Command): void {
    const target = this.#target(command);
    if (!target) return;
    const column = command.key === '$' ? Number.POSITIVE_INFINITY : /^[jk]$/.test(command.key) && this.#column();
    this.#buffer.cursor = target;
    this.#goal = column === false ? undefined : { at: target, column };
  }

  #column(): number {
    const { cursor } = this.#buffer;
    return this.#goal?.at === cursor ? this.#goal.column : columnAt(this.#buffer.textAt(), cursor.offset);
  }

  #target({ key, count, operator, character = '' }: Command): Target | undefined {
    const { search } = this.#registers;
    const target = MOTIONS[key]?.({
      buffer: this.#buffer,
      count: count ?? 1,
      isCounted: count !== undefined,
      operator,
      character,
      column: () => this.#column(),
      search,
    });
    if (!target && search && /^n$/i.test(key)) throw new A3sError('INVALID_ARGUMENT', `Not found: ${search.text}`);
    return target;
  }

  #act(command: Command): void {
    const buffer = this.#buffer;
    const anchor = this.#anchor;
    const key = command.operator ?? command.key;
    if (key === 'V' || key === 'v') this.#anchor = anchor ? undefined : buffer.cursor;
    else if (anchor && key === 'o') [this.#anchor, buffer.cursor] = [buffer.cursor, anchor];
    else if (!anchor && (key === 'u' || key === 'U')) this.#travel(key === 'u', command.count ?? 1);
    else if (!anchor && key === '.') this.#repeat(command.count);
    else this.#change(command);
  }

  #travel(isBack: boolean, count: number): void {
    const step = () => (isBack ? this.#buffer.undo() : this.#buffer.redo());
    if (!step()) throw new A3sError('INVALID_ARGUMENT', `There is nothing to ${isBack ? 'undo' : 'redo'}.`);
    for (let n = 1; n < count && step(); n++);
  }

  #repeat(count: number | undefined): void {
    const buffer = this.#buffer;
    if (!this.#registers.change) return;
    const { command, selected, strokes } = this.#registers.change;
    if (selected) this.#anchor = buffer.endOf(Math.min(buffer.cursor.line + selected - 1, buffer.lastLine));
    this.#change({ ...command, count: count ?? command.count });
    if (!this.#insertion) return;
    replay(buffer, strokes, 1);
    this.#insertion.strokes = strokes;
    this.#escape();
  }

  #change(command: Command): void {
    const { selection } = this;
    const { revision } = this.#buffer;
    const selected = selection && selection.to.line - selection.from.line + 1;
    this.#anchor = undefined;
    const inserts = selection ? this.#changeSelection(command, selection) : this.#changeAtCursor(command);
    const change = { command, selected, strokes: [] };
    if (inserts) this.#insertion = change;
    if (inserts || revision !== this.#buffer.revision) this.#registers.change = change;
  }

  /** These three give whether insert mode follows. */
  #changeSelection({ operator, key }: Command, span: Span): boolean {
    const buffer = this.#buffer;
    const { clip } = this.#registers;
    const isUpward = buffer.cursor.line < span.to.line;
    buffer.cursor = { line: span.from.line, offset: isUpward ? span.from.offset : 0 };
    if (operator) return this.#operate(operator, { ...span, from: buffer.cursor });
    if (key === 'J') join(buffer, Math.min(Math.max(span.to.line, span.from.line + 1), buffer.lastLine));
    else if (key === '~') swapCase(buffer, span);
    else if (clip && /^p$/i.test(key)) {
      if (key === 'p') this.#registers.clip = copy(buffer, span);
      buffer.replaceLines(span.from.line, span.to.line - span.from.line + 1, clip.text.split('\n'));
      buffer.cursor = lineStart(buffer, span.from.line);
    }
    return false;
  }

  #changeAtCursor(command: Command): boolean {
    const { operator, key, count = 1, character = '' } = command;
    const buffer = this.#buffer;
    const { line, offset } = buffer.cursor;
    const { clip } = this.#registers;
    const entry = ENTRIES[key];
    if (operator) {
      // `yy` leaves the cursor where it is.
      const target =
        operator === 'y' && key === '_' && count === 1 ? { line, offset, isLinewise: true } : this.#target(command);
      const takesTarget = /^[eE$]$/.test(key) || (operator === 'c' && /^w$/i.test(key));
      return target !== undefined && this.#operate(operator, spanTo(buffer, target, operator, takesTarget));
    }
    if (entry) buffer.cursor = { line, offset: entry(buffer.textAt(), offset) };
    else if (key === 'o' || key === 'O') {
      const at = key === 'o' ? line + 1 : line;
      buffer.replaceLines(at, 0, ['']);
      buffer.cursor = { line: at, offset: 0 };
    } else {
      const to = () => ({ line, offset: stepOffset(buffer.textAt(), offset, count) });
      if (key === 'r') overwrite(buffer, character, count);
      if (key === 'J') join(buffer, Math.min(line + Math.max(1, count - 1), buffer.lastLine));
      if (key === '~') swapCase(buffer, { from: buffer.cursor, to: to(), isLinewise: false });
      if (clip && /^p$/i.test(key)) put(buffer, clip, key === 'p', count);
      return false;
    }
    return true;
  }

  #operate(operator: string, span: Span): boolean {
    const buffer = this.#buffer;
    const clip = copy(buffer, span);
    buffer.cursor = span.from;
    if (operator === '>' || operator === '<') shift(buffer, span, operator === '>');
    else if (clip.text || clip.isLinewise) this.#registers.clip = clip;
    if (operator === 'd') remove(buffer, span);
    if (operator === 'c') clear(buffer, span);
    return operator === 'c';
  }
}
