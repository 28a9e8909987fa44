import { Readable } from 'node:stream';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { withoutBackground } from './background.ts';
import { KITTY, normalizeKittyKeys } from './kitty.ts';

/** The start of a key, or of an answer about the background. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it starts escape sequences
const UNFINISHED = /\x1b(?:\[[\d:;?]*|\]1{0,2}|\]11;[\w:/]{0,30}\x1b?)$/;
/** If no more comes within this time, it was Alt+[ or Alt+]. */
const ALT_KEY_MS = 20;
/** The rest of what is surely a sequence may be slow to come over SSH. */
const SEQUENCE_MS = 1000;

/** The terminal as Ink reads it. What Ink has not asked for yet waits here, in order. */
export class Input extends Readable {
  readonly isTTY = true;
  /** While set, it is given plain typing, up to the first key that needs Ink. */
  onText: ((text: string) => void) | undefined;
  readonly #kitty = deferred<void>();
  #unfinished = '';
  #timer: NodeJS.Timeout | undefined;

  constructor() {
    super({ encoding: 'utf8' });
    // At once, or the terminal would echo keys, and its answers to questions.
    process.stdin.setRawMode(true).setEncoding('utf8').on('data', this.#receive).resume();
    process.stdout.write(KITTY.query);
  }

  /** Resolves if the terminal says that it knows the kitty protocol, however late. */
  get hasKitty(): Promise<void> {
    return this.#kitty.promise;
  }

  /** Ink asks for it. The terminal is raw from the constructor until `close`. */
  setRawMode(): void {}

  close(): void {
    clearTimeout(this.#timer);
    // A terminal that has hung up has no modes to put back.
    process.stdin.on('error', ignore).setRawMode(false).off('error', ignore);
    process.stdin.off('data', this.#receive).pause();
    this.destroy();
  }

  override _read(): void {}

  #receive = (chunk: string): void => {
    clearTimeout(this.#timer);
    const text = this.#unfinished + chunk;
    this.#unfinished = UNFINISHED.exec(text)?.[0] ?? '';
    this.#pass(text.slice(0, text.length - this.#unfinished.length));
    if (this.#unfinished) this.#timer = setTimeout(this.#flush, this.#unfinished.length > 2 ? SEQUENCE_MS : ALT_KEY_MS);
  };

  #flush = (): void => {
    this.#pass(this.#unfinished);
    this.#unfinished = '';
  };

  #pass(input: string): void {
    if (input.search(KITTY.answer) >= 0) this.#kitty.resolve();
    const text = withoutBackground(input.replace(KITTY.answer, ''));
    if (!text) return;
    if (this.onText && !/\p{Cc}/u.test(text)) return this.onText(text);
    this.onText = undefined;
    this.push(normalizeKittyKeys(text));
  }
}

function ignore(): void {}
