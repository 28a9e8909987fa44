import type { Position, TextBuffer } from '../text/buffer.ts';
import { nextOffset, previousOffset } from '../text/cells.ts';

/** A word is a run of one of these kinds. As in vim, a change of script starts another. */
const KINDS = [
  /^\s?$/,
  /\p{sc=Han}/u,
  /\p{sc=Hiragana}/u,
  /\p{sc=Katakana}/u,
  /\p{sc=Hangul}/u,
  /[\p{L}\p{N}_]/u,
  /\p{Emoji_Presentation}/u,
  /./su,
];
const BLANK = 0;
const kindOf = (character: string): number => KINDS.findIndex((kind) => kind.test(character));
const ASCII_KINDS = Array.from({ length: 128 }, (_, code) => kindOf(String.fromCharCode(code)));

/** Walks the text by graphemes and words. The end of each line is a stop of its own, and is blank. */
export class Walker {
  line: number;
  offset: number;
  readonly #buffer: TextBuffer;
  readonly #onlyBlanksDivide: boolean;

  constructor(buffer: TextBuffer, onlyBlanksDivide = false) {
    this.#buffer = buffer;
    this.#onlyBlanksDivide = onlyBlanksDivide;
    this.line = buffer.cursor.line;
    this.offset = buffer.cursor.offset;
  }

  get position(): Position {
    return { line: this.line, offset: this.offset };
  }

  get isOnBlank(): boolean {
    return this.#kind === BLANK;
  }

  get #text(): string {
    return this.#buffer.textAt(this.line);
  }

  get #isAtLineEnd(): boolean {
    return this.offset >= this.#text.length;
  }

  get #kind(): number {
    const code = this.#text.codePointAt(this.offset) ?? 32;
    const kind = ASCII_KINDS[code] ?? kindOf(String.fromCodePoint(code));
    return this.#onlyBlanksDivide ? Math.min(kind, 1) : kind;
  }

  /** False at the end of the text. */
  forward(): boolean {
    if (!this.#isAtLineEnd) this.offset = nextOffset(this.#text, this.offset);
    else if (this.line < this.#buffer.lastLine) [this.line, this.offset] = [this.line + 1, 0];
    else return false;
    return true;
  }

  /** False at the start of the text. */
  back(): boolean {
    if (this.offset > 0) this.offset = previousOffset(this.#text, this.offset);
    else if (this.line > 0) this.offset = this.#buffer.textAt(--this.line).length;
    else return false;
    return true;
  }

  /** To just after the word, or the blanks, under the walker. */
  skipRun(): void {
    const kind = this.#kind;
    while (!this.#isAtLineEnd && this.#kind === kind) this.forward();
  }

  toRunStart(): void {
    const kind = this.#kind;
    while (this.offset > 0 && this.back()) {
      if (this.#kind !== kind) return void this.forward();
    }
  }

  /** An empty line counts as a word. With `staysInLine`, the end of the line does too. */
  toNextWord(staysInLine: boolean): void {
    if (this.isOnBlank) {
      const { line } = this;
      if (!this.forward() || (staysInLine && this.line > line)) return;
    } else this.skipRun();
    while (this.isOnBlank && this.#text && !(staysInLine && this.#isAtLineEnd) && this.forward());
  }

  toPreviousWord(): void {
    while (this.back() && this.isOnBlank && this.#text);
    if (!this.isOnBlank) this.toRunStart();
  }

  /** To just after the word under the walker, or else the next one. */
  pastWord(): void {
    while (this.isOnBlank && this.forward());
    this.skipRun();
  }
}
