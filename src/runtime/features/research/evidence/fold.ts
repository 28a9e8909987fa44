import { UNSPACED, WORD } from './text.ts';

/** Stands for a hyphen at the end of a line, which may or may not belong to its word. */
export const LINE_HYPHEN = '\0';

/** Markdown's and comments' marks at the start of a line. */
const LEADER = '(?<=^|\\n)[ \\t]*(?:(?:[-*+>•]|#{1,6}|//+)[ \\t]+)+';
const TOKEN = new RegExp(`(${LEADER})|(?<=\\p{L})([-‐]\\r?\\n[ \\t]*)(?=\\p{Ll})|(${WORD})|(?:\\\\?[*_\`])+|.`, 'gsu');
const IS_UNSPACED = new RegExp(`[${UNSPACED}]`, 'u');
const IS_SPACED_LETTER = new RegExp(`^${WORD}$`, 'u');

/** Not all of NFKC, which would make 10² into 102. */
const WIDTHS_AND_LIGATURES = /[\uff01-\uff9f\ufb00-\ufb06\u2f00-\u2fd5…]/g;
const SAME: [RegExp, string][] = [
  [/[‐-―−]/, '-'],
  [/。/, '.'],
  [/、/, ','],
  [/【/, '['],
  [/】/, ']'],
];

export interface Folded {
  text: string;
  /** Where each unit of `text` begins and ends in the original. */
  starts: number[];
  ends: number[];
}

/**
 * Evens out what extraction and copying change: spacing, quotation marks, emphasis, and the width and shape of
 * punctuation. Whatever can carry meaning stays: letter case, signs, commas, and the gap between two words.
 */
export function fold(original: string): Folded {
  const [pieces, starts, ends]: [string[], number[], number[]] = [[], [], []];
  const add = (piece: string, start: number, end: number) => {
    pieces.push(piece);
    for (let n = 0; n < piece.length; n++) {
      starts.push(start);
      ends.push(end);
    }
  };
  let afterWord = false;
  let afterGap = false;
  for (const { 0: token, 1: leader, 2: hyphen, 3: word, index } of original.matchAll(TOKEN)) {
    const end = index + token.length;
    if (leader || /^\s/.test(token)) {
      afterGap = true;
      continue;
    }
    let piece = hyphen ? LINE_HYPHEN : token.replace(WIDTHS_AND_LIGATURES, (each) => each.normalize('NFKC'));
    if (word) piece = piece.normalize('NFC');
    else if (!IS_UNSPACED.test(token)) piece = markOf(piece, original[index - 1] ?? '', original[end] ?? '');
    if (!piece) continue;
    if (word && afterWord && afterGap) add(' ', -1, -1);
    add(piece, index, end);
    afterWord = Boolean(word);
    afterGap = false;
  }
  return { text: pieces.join(''), starts, ends };
}

function markOf(mark: string, before: string, after: string): string {
  const isInWord = IS_SPACED_LETTER.test(before) && IS_SPACED_LETTER.test(after);
  if (/['‘’]/.test(mark)) return isInWord ? "'" : '';
  // 2*3, 2 * 3 and snake_case are no emphasis.
  if (/[*_`]/.test(mark)) return isInWord || (before === ' ' && after === ' ') ? mark.replaceAll('\\', '') : '';
  if (/["“”„«»「」『』\\\p{Cf}]/u.test(mark)) return '';
  return SAME.find(([shapes]) => shapes.test(mark))?.[1] ?? mark;
}
