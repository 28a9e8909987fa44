import { escapeRegExp } from '../../../base/strings.ts';
import { type Folded, fold, LINE_HYPHEN } from './fold.ts';
import { BLOCK, sentenceAround, TITLE } from './sentence.ts';
import { tidy, UNSPACED, WORD } from './text.ts';
import type { DropReason, Quote } from './types.ts';

const MAX_QUOTE_CHARACTERS = 700;
/** Two characters of Chinese count as a word. */
const MIN_WORDS = 4;
const MIN_BYTES = 15;
const CONTEXT_CHARACTERS = 160;
const MAX_PLACES = 200;
const MAX_STRUCK_CHARACTERS = 4000;

const MARKUP = '[ \\t*_`"\'“”‘’«»「」『』\\\\]*';
const STOP = '[，。；：！？、（）|—–]';
/** A full stop or comma ends a clause only before a space, so that 3.5 and 1,500 stay whole. A wrapped line ends none. */
const OPENS = new RegExp(
  `(?:(?:[.,;:!?]${MARKUP}\\)?\\s|${STOP}(?<!\\d.)|[，。；！？|]|\\s\\(|\\n\\s*\\n|\\n${BLOCK}|\\n#.*\\n)\\s*(?://+)?${MARKUP}\\s*)$`,
);
const CLOSES = new RegExp(
  `^${MARKUP}(?:[.,;:!?)]+${MARKUP}\\)?(?:\\s|\\[)|(?![–：]\\d)${STOP}|\\s\\(|\\r?\\n\\s*\\n|\\r?\\n${BLOCK})`,
);
const AFTER_TITLE = new RegExp(`${TITLE}$`, 'u');
const ASKS = new RegExp(`^${MARKUP}[?？]`);

export type QuoteFault = Extract<DropReason, 'not_found' | 'fragment' | 'too_long'>;

/** Finds quotes in one stored text. In code, unlike prose, each line stands by itself. */
export class QuoteFinder {
  readonly #text: string;
  readonly #isCode: boolean;
  #folded: Folded | undefined;

  constructor(text: string, isCode = false) {
    this.#text = text;
    this.#isCode = isCode;
  }

  find(given: string): Quote | QuoteFault {
    if (given.length > MAX_QUOTE_CHARACTERS) return 'too_long';
    const wanted = fold(given).text.replace(/^\.{3}|[.,;:!]+$/g, '');
    if (isTrivial(wanted)) return 'fragment';
    // Most quotes are exact copies, which need no folding of the whole text.
    const exact = given.trim().replace(/[.,;:!。，；：！]+$/, '');
    const at = this.#text.indexOf(exact);
    if (at >= 0 && this.#isWholeClause(at, at + exact.length)) return this.#quoteAt(at, at + exact.length);

    this.#folded ??= fold(this.#text);
    const { text, starts, ends } = this.#folded;
    let places = 0;
    for (const { 0: found, index } of text.matchAll(patternOf(wanted))) {
      const start = starts[index] ?? 0;
      const end = ends[index + found.length - 1] ?? 0;
      const splitsWord = starts[index - 1] === start || ends[index + found.length] === end;
      if (!splitsWord && this.#isWholeClause(start, end)) return this.#quoteAt(start, end);
      if (++places === MAX_PLACES) break;
    }
    return places > 0 ? 'fragment' : 'not_found';
  }

  #isWholeClause(start: number, end: number): boolean {
    if (!this.#isCode && isStruckOut(this.#text, start)) return false;
    const before = squeezed(`\n\n${this.#text.slice(Math.max(0, start - CONTEXT_CHARACTERS), start)}`);
    const after = `${this.#text.slice(end, end + CONTEXT_CHARACTERS)}\n\n`;
    const followsTitle = AFTER_TITLE.test(before) && /\p{Lu}/u.test(this.#text[start] ?? '');
    const opens = OPENS.test(before) || followsTitle || (this.#isCode && /\n\s*(\/[/*]+|[#*]+)?\s*$/.test(before));
    const endsWithLine = this.#isCode || /\n#[^\n]*$/.test(before);
    const closes = CLOSES.test(after) || (endsWithLine && /^[ \t"'`]*(\*\/)?\r?\n/.test(after));
    // A question is not to be quoted as a statement.
    return opens && !ASKS.test(after) && (closes || /[?？]/.test(this.#text[end - 1] ?? ''));
  }

  /** A clause can say the opposite of its sentence, so it is the sentence that is cited. */
  #quoteAt(clause: number, found: number): Quote {
    const text = this.#text;
    const closed = found + (/^[*_`"'”’」』]*[.!。！]?/.exec(text.slice(found, found + 8))?.[0].length ?? 0);
    const [start, end] = this.#isCode ? [clause, closed] : sentenceAround(text, clause, closed);
    const near = (from: number, to: number) => text.slice(Math.max(0, from), to).split(this.#isCode ? /\n/ : /\n\s*\n/);
    const before = near(start - CONTEXT_CHARACTERS, start).at(-1) ?? '';
    const after = near(end, end + CONTEXT_CHARACTERS)[0] ?? '';
    const shown = (part: string) =>
      tidy(`|${this.#isCode ? part : part.replace(/\*\*|`|\\(?=\p{P})/gu, '')}|`).slice(1, -1);
    return {
      text: shown(text.slice(start, end)),
      start,
      end,
      line: text.slice(0, start).split('\n').length,
      before: shown(before.length < CONTEXT_CHARACTERS ? before : `…${before.replace(/^\w+/, '')}`),
      after: shown(after.length < CONTEXT_CHARACTERS ? after : `${after.replace(/\w+$/, '')}…`),
    };
  }
}

/** Long runs of space would make the patterns above backtrack for seconds (ReDoS). */
const squeezed = (text: string): string =>
  text.replace(
    /\s{2,}/g,
    (gap) => '\n'.repeat(Math.min(2, gap.split('\n').length - 1)) + (gap.endsWith('\n') ? '' : ' '),
  );

/** What a source has struck out, it no longer says. */
function isStruckOut(text: string, at: number): boolean {
  const block =
    text
      .slice(Math.max(0, at - MAX_STRUCK_CHARACTERS), at + 1)
      .split(/\n\r?\n/)
      .at(-1) ?? '';
  return (block.match(/(?<!~)~~(?!~)/g)?.length ?? 0) % 2 === 1;
}

function isTrivial(folded: string): boolean {
  const words = folded.match(new RegExp(WORD, 'gu')) ?? [];
  const characters = folded.match(new RegExp(`[${UNSPACED}]`, 'gu')) ?? [];
  const bytes = Buffer.byteLength([...words, ...characters].join(''));
  return words.length + characters.length / 2 < MIN_WORDS || bytes < MIN_BYTES;
}

/** Only the first letter may differ in case: 5 Mb is not 5 MB. */
function patternOf(folded: string): RegExp {
  const parts = [...folded].map((character, n) => {
    if (n === 0)
      return `(?:${escapeRegExp(character.toLowerCase())}|${escapeRegExp(character.toUpperCase())}|${escapeRegExp(character)})`;
    if (character === LINE_HYPHEN) return `[-${LINE_HYPHEN}]?`;
    return character === '-' ? `[-${LINE_HYPHEN}]` : `${LINE_HYPHEN}?${escapeRegExp(character)}`;
  });
  return new RegExp(parts.join(''), 'g');
}
