import { stripVTControlCharacters } from 'node:util';
import { mayReportFailure, outputKindOf, withoutOverwritten } from './patterns.ts';
import { Ranker } from './ranking.ts';
import { type Budget, Selection } from './selection.ts';
import { type OutputLimit, type Saved, SpillFile } from './truncate.ts';

const MAX_BYTES = 12_000;
/** For the note that names the saved file, and the tool's own. */
const NOTE_BYTES = 300;
/** Shorter output is not worth folding. */
const UNFOLDED_BYTES = 4000;
/** Text is taken in blocks of about this many characters, and the last block is held back for its end. */
const BLOCK = 64 * 1024;
/** What is kept of each end of a line that is longer than a block. */
const LINE_END = 8 * 1024;
const KEPT_RECENT_LINES = 100;
/** Past this line, a block is ranked only if it may report a failure. */
const FULLY_RANKED_LINES = 20_000;

/**
 * Brings a command's output down to what a model needs of it: the failures with their context, and both ends.
 * It takes text of any length in bounded memory, and saves the whole if anything is left out.
 */
export class Condenser {
  readonly #budget: Budget;
  readonly #spill: SpillFile;
  readonly #ranker: Ranker;
  readonly #selection: Selection;
  #pending = '';
  /** Bytes cut from the middle of the first pending line. */
  #cutBytes = 0;
  #lines = 0;
  #isSpilling = false;

  constructor(command: string, { bytes, folder }: OutputLimit) {
    const kind = outputKindOf(command);
    this.#budget = { bytes: Math.min(bytes, MAX_BYTES) - NOTE_BYTES, isText: kind !== 'log' };
    this.#spill = new SpillFile(folder);
    this.#ranker = new Ranker(kind);
    this.#selection = new Selection(this.#budget);
  }

  add(text: string): void {
    this.#pending += text;
    if (this.#isSpilling) this.#spill.add(text);
    if (this.#pending.length > 2 * BLOCK) this.#startSpilling();
    while (this.#pending.length > 2 * BLOCK) this.#takeBlock();
  }

  finish(): Saved & { text: string } {
    const { bytes, isText } = this.#budget;
    const rest = this.#pending.replace(/\n$/, '');
    if (!this.#isSpilling) {
      const text = rest.split('\n').map(cleaned).join('\n');
      if (Buffer.byteLength(text) <= (isText ? bytes : Math.min(bytes, UNFOLDED_BYTES))) return { text };
    }
    this.#rank(rest);
    const pieces = this.#selection.finish(this.#lines, this.#ranker.hasFailures, !this.#isSpilling);
    const firstGap = pieces.findIndex((piece) => typeof piece !== 'string');
    if (firstGap < 0) return { text: pieces.join('\n') };
    this.#startSpilling();
    const shown = pieces.map((piece, n) =>
      typeof piece === 'string' ? piece : `[… ${piece.gap}${n === firstGap ? `. ${this.#spill.whereabouts}` : ''}]`,
    );
    return { text: shown.join('\n'), ...this.#spill.saved };
  }

  #startSpilling(): void {
    if (!this.#isSpilling) this.#spill.add(this.#pending);
    this.#isSpilling = true;
  }

  #takeBlock(): void {
    const pending = this.#pending;
    const end = pending.lastIndexOf('\n', BLOCK);
    if (end < 0) {
      const cutEnd = BLOCK - LINE_END;
      this.#cutBytes += Buffer.byteLength(pending.slice(LINE_END, cutEnd));
      this.#pending = pending.slice(0, LINE_END) + pending.slice(cutEnd);
      return;
    }
    const block = pending.slice(0, end);
    this.#pending = pending.slice(end + 1);
    if (this.#lines < FULLY_RANKED_LINES || this.#ranker.isInFailure || mayReportFailure(stripEscapes(block))) {
      this.#rank(block);
      this.#selection.prune(KEPT_RECENT_LINES);
    } else {
      this.#cutBytes = 0;
      for (let at = 0; at <= block.length; at++) if (at === block.length || block.charCodeAt(at) === 10) this.#lines++;
    }
  }

  #rank(block: string): void {
    for (const raw of block.split('\n')) {
      const text = cleaned(raw);
      // What was cut from a progress bar would have been overwritten.
      const bytes = Buffer.byteLength(text) + (text.length > LINE_END ? this.#cutBytes : 0);
      this.#cutBytes = 0;
      this.#selection.add(this.#ranker.add(++this.#lines, text, bytes));
    }
  }
}

const stripEscapes = (text: string): string => (text.includes('\x1b') ? stripVTControlCharacters(text) : text);

function cleaned(line: string): string {
  // Going to the first column is how Node's programs start a line again.
  const text = stripEscapes(
    line.includes('\x1b') ? line.replaceAll('\x1b[1G', '\r').replaceAll('\x1b[0G', '\r') : line,
  );
  const firstReturn = text.indexOf('\r');
  // A CRLF stays, since a diff may be about just that.
  return firstReturn < 0 || firstReturn === text.length - 1 ? text : withoutOverwritten(text);
}
