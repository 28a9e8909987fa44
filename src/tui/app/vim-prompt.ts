import { A3sError } from '../../runtime/index.ts';
import { graphemes } from '../../text/measure.ts';
import { type Position, START, TextBuffer } from '../editor/text/buffer.ts';
import { type Registers, Vim } from '../editor/vim/vim.ts';
import type { Draft } from '../prompt/draft.ts';
import type { Keystroke } from '../screen/keys.ts';

/** A paste's label is one private-use character to vim, so that no command cuts it in two. */
const FIRST_PLACEHOLDER = 0x10f000;
const PLACEHOLDER = /[\u{10f000}-\u{10fffd}]/gu;
const NORMAL_KEYS = /^(left|right|home|end|backspace|delete|ctrl\+r)$/;

/** The editor's vim over the prompt. Insert mode is the ordinary prompt, and vim is told the result when it ends. */
export class VimPrompt {
  readonly #registers: Registers = {};
  #buffer = new TextBuffer('');
  #vim = new Vim(this.#buffer, this.#registers);

  constructor() {
    this.reset();
  }

  get isInserting(): boolean {
    return this.#vim.mode === 'insert';
  }

  /** The keys of a command that is not yet whole. */
  get pending(): string {
    return this.#vim.pending;
  }

  /** Each prompt starts in insert mode, with nothing to undo. */
  reset(): void {
    // Pastes end with their prompt.
    if (this.#registers.clip?.text.match(PLACEHOLDER)) this.#registers.clip = undefined;
    if (this.#registers.change?.strokes.join('').match(PLACEHOLDER)) this.#registers.change = undefined;
    const { change } = this.#registers;
    this.#buffer = new TextBuffer('');
    this.#vim = new Vim(this.#buffer, this.#registers);
    this.#vim.press({ name: 'text', text: 'i' });
    this.#registers.change = change;
  }

  /** Gives `undefined` for a key that is the prompt's own. Outside insert mode, text comes a grapheme at a time. */
  press(draft: Draft, key: Keystroke): Draft | undefined {
    const { isInserting, pending } = this;
    const isVims =
      key.name === 'escape'
        ? isInserting || pending
        : !isInserting && !key.pasted && (key.text !== undefined || NORMAL_KEYS.test(key.name));
    if (!isVims) {
      this.#vim.pending = '';
      return undefined;
    }
    // The prompt cannot show a selection.
    if (/^\d*v$/i.test(pending + key.text)) return draft;
    const labels = [...draft.pastes.keys()];
    const encode = (text: string) =>
      labels.reduce((all, label, n) => all.replaceAll(label, String.fromCodePoint(FIRST_PLACEHOLDER + n)), text);
    const decode = (text: string) =>
      text.replace(PLACEHOLDER, (each) => labels[(each.codePointAt(0) ?? 0) - FIRST_PLACEHOLDER] ?? each);
    this.#load(encode(draft.text), encode(draft.text.slice(0, draft.cursor)));
    try {
      this.#vim.press(key);
    } catch (error) {
      // "Nothing to undo" is not worth a line of the conversation.
      if (!(error instanceof A3sError)) throw error;
    }
    return { ...draft, text: decode(this.#textTo()), cursor: decode(this.#textTo(this.#buffer.cursor)).length };
  }

  /** Parts keys that came in one read: letters, any of which may start insert mode, or Esc and a letter, as Alt. */
  split(key: Keystroke): Keystroke[] {
    const letter = /^alt\+(.)$/.exec(key.name)?.[1];
    if (letter) return [{ name: 'escape' }, { name: 'text', text: letter }];
    if (this.isInserting || key.pasted || !key.text) return [key];
    return graphemes(key.text).map((text) => ({ name: 'text', text }));
  }

  #textTo(end: Position = this.#buffer.endOf(this.#buffer.lastLine)): string {
    return this.#buffer.slice(START, end);
  }

  /** Brings the buffer up to date with what the prompt has done meanwhile. */
  #load(text: string, beforeCursor: string): void {
    const buffer = this.#buffer;
    const [old, head] = [this.#textTo(), this.#textTo(buffer.cursor)];
    const typed = beforeCursor.slice(head.length);
    // As an insertion, it is what `.` and a count repeat.
    if (this.isInserting && typed && text === head + typed + old.slice(head.length))
      this.#vim.press({ name: 'text', text: typed });
    else if (text !== old) buffer.replace(START, buffer.endOf(buffer.lastLine), text);
    else if (head === beforeCursor) return;
    const lines = beforeCursor.split('\n');
    buffer.cursor = { line: lines.length - 1, offset: lines.at(-1)?.length ?? 0 };
    if (!this.isInserting) this.#vim.moveTo(buffer.cursor);
  }
}
