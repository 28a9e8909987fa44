import type { Substitution, Value } from '../core/editor.ts';

export interface Edit {
  start: number;
  end: number;
  value: Value;
}

export function editsIn(text: string, { pattern, valueFor }: Substitution): Edit[] {
  return [...text.matchAll(pattern)].flatMap((match) => {
    const value = valueFor(match);
    return value === undefined ? [] : [{ start: match.index, end: match.index + match[0].length, value }];
  });
}

/** Edits text that comes in pieces. New text goes into the piece where its edit starts, and so looks like it. */
export function edited(pieces: string[], edits: Edit[]): string[] {
  let to = 0;
  return pieces.map((piece) => {
    const from = to;
    to += piece.length;
    let text = '';
    let at = 0;
    for (const { start, end, value } of edits) {
      if (start >= to || end <= from) continue;
      if (start >= from) text += piece.slice(at, start - from) + String(value ?? '');
      at = end - from;
    }
    return text + piece.slice(at);
  });
}
