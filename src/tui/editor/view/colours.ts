import { swallow } from '../../../runtime/base/logger.ts';
import type { Line } from '../../../runtime/workspace/index.ts';
import type { Chat } from '../../chat.ts';
import type { Token } from '../../markdown/highlight-worker.ts';
import type { TextBuffer } from '../text/buffer.ts';

const MIN_CONTEXT = 20;
const MAX_CONTEXT = 150;
const AHEAD = 30;
const MAX_LINE_LENGTH = 1000;
/** After an edit the old colours serve this long, so that typing does not cost a second frame for each key. */
const RECOLOUR_MS = 200;

/** The syntax colours of the lines on the screen. Drawing never waits: old colours serve until new ones arrive. */
export class Colours {
  readonly #chat: Chat;
  readonly #buffer: TextBuffer;
  readonly #language: string;
  readonly #known = new WeakMap<Line, { tokens: Token[]; revision: number }>();
  /** The last answer, by line number. */
  #latest = new Map<number, Token[]>();
  #isAsking = false;

  constructor(chat: Chat, buffer: TextBuffer, language: string) {
    this.#chat = chat;
    this.#buffer = buffer;
    this.#language = language;
  }

  /** One colour for each code unit of a line, as far as they are known. */
  of(number: number): Token[1][] {
    const line = this.#buffer.lines[number];
    if (!line || line.text.length > MAX_LINE_LENGTH) return [];
    const known = this.#known.get(line);
    if (known) return coloursOf(known.tokens);
    const tokens = this.#latest.get(number) ?? [];
    return stretch(coloursOf(tokens), tokens.map(([text]) => text).join(''), line.text);
  }

  /** Says which lines are on the screen. */
  want(first: number, last: number): void {
    const { lines, revision } = this.#buffer;
    const isCurrent = (line: Line) => this.#known.get(line)?.revision === revision;
    if (this.#isAsking || !this.#language || lines.slice(first, last + 1).every(isCurrent)) return;
    this.#isAsking = true;
    const ask = () => this.#ask(first, last);
    if (this.#latest.has(first) && this.#latest.has(last)) setTimeout(ask, RECOLOUR_MS).unref();
    else setImmediate(ask);
  }

  async #ask(first: number, last: number): Promise<void> {
    const { revision } = this.#buffer;
    const start = this.#cleanStart(first);
    const lines = this.#buffer.lines.slice(start, last + 1 + AHEAD);
    const texts = lines.map(({ text }) => (text.length > MAX_LINE_LENGTH ? '' : text));
    const answer = await this.#chat.highlighter.lines(this.#language, texts).catch(swallow('highlight a file'));
    this.#isAsking = false;
    this.#latest = new Map(answer?.map((tokens, n) => [start + n, tokens]));
    lines.forEach((line, n) => {
      // Scrolling starts from another line, and must not recolour what has been shown.
      if (this.#known.get(line)?.revision !== revision) this.#known.set(line, { tokens: answer?.[n] ?? [], revision });
    });
    if (answer) this.#chat.redraw();
  }

  /** An unindented line after an empty one is seldom inside a string or a comment. */
  #cleanStart(first: number): number {
    if (first <= MAX_CONTEXT) return 0;
    for (let line = first - MIN_CONTEXT; line > first - MAX_CONTEXT; line--) {
      if (!this.#buffer.textAt(line - 1) && /^[\w#/@<]/.test(this.#buffer.textAt(line))) return line;
    }
    return first - MAX_CONTEXT;
  }
}

function coloursOf(tokens: Token[]): Token[1][] {
  const colours: Token[1][] = [];
  for (const [text, colour] of tokens) for (let n = 0; n < text.length; n++) colours.push(colour);
  return colours;
}

/** Fits the colours of `old` to what it has been edited into, so that typing does not blink. */
function stretch<Colour>(colours: Colour[], old: string, text: string): (Colour | undefined)[] {
  const shortest = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === text[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const typed = Array<Colour | undefined>(text.length - head - tail).fill(colours[head - 1]);
  return [...colours.slice(0, head), ...typed, ...colours.slice(old.length - tail)];
}
