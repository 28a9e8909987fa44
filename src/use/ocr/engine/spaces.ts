import { median } from './geometry.ts';
import type { Gap } from './strip.ts';

export interface Glyph {
  character: string;
  /** Its column in the strip. */
  x: number;
  confidence: number;
  /** How likely the network thought a space before it. Unknown at the start of a piece. */
  space?: number;
}

const WIDE = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\u3000-\u303f\uff00-\uffef]/u;
const CLOSING = /[.,;:!?)\]%]/;
const HAN = /\p{Script=Han}/u;

/**
 * The text of a line. The Chinese networks drop many of the spaces between English words,
 * so the blank on the paper is weighed together with what the network thought.
 */
export function spaced(glyphs: Glyph[], gaps: Gap[]): string {
  const blanks = glyphs.map(({ x }, index) => {
    const from = glyphs[index - 1]?.x ?? x;
    return Math.max(0, ...gaps.filter(({ middle }) => middle > from && middle <= x).map(({ width }) => width));
  });
  const betweenLetters = median(blanks.filter((_, index) => !WIDE.test(glyphs[index]?.character ?? '')));
  // In a typewriter's font a comma has more blank around it than a letter, but far less than a space.
  const ofSpaces = median(blanks.filter((_, index) => (glyphs[index]?.space ?? 0) > 0.5));
  const betweenWords = Math.max(1.3 * betweenLetters + 5, 0.6 * ofSpaces);
  const followsSpace = ({ character, space }: Glyph, before: string, blank: number): boolean => {
    // These have blank around them anyway.
    if (WIDE.test(before + character) || CLOSING.test(character)) return (space ?? 0) > 0.5;
    if (space !== undefined && space > 0.5) return blank > betweenLetters;
    // A narrow 1 has as much blank around it as a word.
    if (/\d\d/.test(before + character)) return blank >= 2 * betweenWords;
    return blank >= (space !== undefined && space < 0.01 ? 2 : 1) * betweenWords;
  };
  const pieces = glyphs.map((glyph, index) => {
    const before = glyphs[index - 1]?.character;
    return before && followsSpace(glyph, before, blanks[index] ?? 0) ? ` ${glyph.character}` : glyph.character;
  });
  const text = pieces.join('');
  return HAN.test(text) ? text : withNarrowMarks(text);
}

/** In a line without Chinese, a full-width mark is a misreading of the ASCII one and the space beside it. */
function withNarrowMarks(text: string): string {
  return text
    .replace(/(?<=\d)[，：](?=\d)/g, (mark) => mark.normalize('NFKC'))
    .replace(/ ?（ ?/g, ' (')
    .replace(/ ?([，：；！？）]+[.,;:)]*) ?/g, (_, marks: string) => `${marks.normalize('NFKC')} `)
    .trim();
}
