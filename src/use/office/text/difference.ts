// The smallest edits, word by word, that turn a paragraph's text into another.
import { diffArrays } from 'diff';
import { type Piece, piecesIn, shareScopes } from './pieces.ts';

export interface TextEdit {
  start: number;
  end: number;
  text: string;
  /** The indexes of the pieces between which new text must go, where marks fix its place. */
  bounds?: [after: number, before: number];
}

const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}';
const TOKEN = new RegExp(`(?:(?![${UNSPACED}])[\\p{L}\\p{N}]\\p{M}*)+|.\\p{M}*`, 'gsu');
/** Past this many changed words a text counts as rewritten, since the comparison's cost grows with their square. */
const MAX_CHANGES = 2000;

/** What is left of two lists without their common beginning and end, and the length of that beginning. */
function trimmed(old: string[], wanted: string[]): [skipped: number, old: string[], wanted: string[]] {
  const most = Math.min(old.length, wanted.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === wanted[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === wanted.at(-1 - tail)) tail++;
  const middle = (list: string[]): string[] => list.slice(head, list.length - tail);
  return [old.slice(0, head).join('').length, middle(old), middle(wanted)];
}

function changedWords(old: string, wanted: string, offset: number): TextEdit[] {
  const [skipped, from, to] = trimmed(old.match(TOKEN) ?? [], wanted.match(TOKEN) ?? []);
  let at = offset + skipped;
  const changes = diffArrays(from, to, { maxEditLength: MAX_CHANGES });
  if (!changes) return [{ start: at, end: at + from.join('').length, text: to.join('') }];
  const edits: TextEdit[] = [];
  for (const { added, removed, value } of changes) {
    const text = value.join('');
    if ((added || removed) && edits.at(-1)?.end !== at) edits.push({ start: at, end: at, text: '' });
    const edit = edits.at(-1) as TextEdit;
    if (added) edit.text += text;
    else at += text.length;
    if (removed) edit.end = at;
  }
  return edits;
}

/** The edits that put `wanted` in place of the range from `start` to `end` of `whole`, the text of `pieces`. */
export function differences(pieces: Piece[], whole: string, start: number, end: number, wanted: string): TextEdit[] {
  function isUniform(from: number, to: number): boolean {
    const [first, ...rest] = piecesIn(pieces, from, to).filter(({ kind }) => kind === 'text' || kind === 'object');
    const isAlike = (piece: Piece): boolean =>
      piece.kind === 'text' && shareScopes(piece, first as Piece) && piece.look?.inner === first?.look?.inner;
    return rest.every(isAlike);
  }

  // A phrase is one change, not one for each word, unless a link or other formatting would suffer.
  const phrases: TextEdit[] = [];
  for (const edit of changedWords(whole.slice(start, end), wanted, start)) {
    const last = phrases.at(-1);
    const gap = last ? whole.slice(last.end, edit.start) : '';
    if (last && gap === ' ' && isUniform(Math.max(last.start, last.end - 1), edit.end))
      Object.assign(last, { end: edit.end, text: last.text + gap + edit.text });
    else phrases.push(edit);
  }
  // In a word such as H₂O, the letters that stay keep their own formatting.
  return phrases.map((edit) => {
    if (isUniform(edit.start, edit.end)) return edit;
    const [skipped, from, to] = trimmed([...whole.slice(edit.start, edit.end)], [...edit.text]);
    return { start: edit.start + skipped, end: edit.start + skipped + from.join('').length, text: to.join('') };
  });
}
