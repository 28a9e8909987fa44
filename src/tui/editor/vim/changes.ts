import { A3sError } from '../../../runtime/index.ts';
import { graphemes } from '../../../text/measure.ts';
import { compare, type Position, type TextBuffer } from '../text/buffer.ts';
import { firstNonBlank, nextOffset, previousOffset, stepOffset } from '../text/cells.ts';
import { lineStart, type Target } from './motions.ts';

/** What normal mode does to the text. Each change leaves the cursor where vim would. */

export interface Span {
  from: Position;
  to: Position;
  isLinewise: boolean;
}

export interface Clip {
  text: string;
  isLinewise: boolean;
}

export const INDENT = '    ';
const MAX_REPEATED_CHARACTERS = 10_000_000;

export function repeated(text: string, count: number): string {
  if (count > 1 && text.length * count > MAX_REPEATED_CHARACTERS) {
    throw new A3sError('LIMIT_REACHED', `${count} copies would be too much text.`, 'Use a smaller count.');
  }
  return text.repeat(count);
}

/** What an operator covers, from the cursor to the end of a motion. */
export function spanTo(buffer: TextBuffer, target: Target, operator: string, takesTarget: boolean): Span {
  const start = target.from ?? buffer.cursor;
  const [from, end] = compare(start, target) <= 0 ? [start, target] : [target, start];
  if (target.isLinewise || from.line === end.line) return { from, to: end, isLinewise: target.isLinewise === true };
  // See `:help exclusive-linewise` and `:help d-special` in vim.
  const stopsShort = end.offset === 0 && !takesTarget;
  const to = stopsShort ? buffer.endOf(end.line - 1) : end;
  const startsInIndent = from.offset <= firstNonBlank(buffer.textAt(from.line));
  const leavesBlanks = operator === 'd' && !buffer.textAt(to.line).slice(to.offset).trim();
  return { from, to, isLinewise: startsInIndent && (stopsShort || leavesBlanks) };
}

const bounds = (buffer: TextBuffer, { from, to, isLinewise }: Span): [Position, Position] =>
  isLinewise ? [{ line: from.line, offset: 0 }, buffer.endOf(to.line)] : [from, to];

export const copy = (buffer: TextBuffer, span: Span): Clip => ({
  text: buffer.slice(...bounds(buffer, span)),
  isLinewise: span.isLinewise,
});

/** Whole lines leave one empty line, to type on. */
export function clear(buffer: TextBuffer, span: Span): void {
  buffer.cursor = buffer.replace(...bounds(buffer, span), '');
}

export function remove(buffer: TextBuffer, span: Span): void {
  if (!span.isLinewise) return clear(buffer, span);
  buffer.replaceLines(span.from.line, span.to.line - span.from.line + 1, []);
  buffer.cursor = lineStart(buffer, span.from.line);
}

export function put(buffer: TextBuffer, { text, isLinewise }: Clip, isAfter: boolean, count: number): void {
  const { line, offset } = buffer.cursor;
  if (isLinewise) {
    const at = isAfter ? line + 1 : line;
    buffer.replaceLines(at, 0, repeated(`${text}\n`, count).split('\n').slice(0, -1));
    buffer.cursor = lineStart(buffer, at);
    return;
  }
  const at = { line, offset: isAfter ? nextOffset(buffer.textAt(), offset) : offset };
  const end = buffer.replace(at, at, repeated(text, count));
  buffer.cursor = end.line > line ? at : { line, offset: previousOffset(buffer.textAt(), end.offset) };
}

/** Joins the cursor's line and those below it, down to `last`. */
export function join(buffer: TextBuffer, last: number): void {
  const { line } = buffer.cursor;
  if (last <= line) return;
  let [joined, ending] = [buffer.textAt(), buffer.textAt().slice(-1)];
  let seam = 0;
  for (const { text } of buffer.lines.slice(line + 1, last + 1)) {
    const next = text.slice(firstNonBlank(text));
    const isSpaced = joined && next && !next.startsWith(')') && ending !== ' ' && ending !== '\t';
    seam = joined.length;
    joined += isSpaced ? ` ${next}` : next;
    ending = next.slice(-1);
  }
  buffer.replace({ line, offset: 0 }, buffer.endOf(last), joined);
  buffer.cursor = { line, offset: seam };
}

export function overwrite(buffer: TextBuffer, character: string, count: number): void {
  const { cursor } = buffer;
  const text = buffer.textAt();
  const last = stepOffset(text, cursor.offset, count - 1);
  if (last >= text.length) return;
  const isBreak = character === '\n';
  const to = { line: cursor.line, offset: nextOffset(text, last) };
  const end = buffer.replace(cursor, to, isBreak ? character : repeated(character, count));
  buffer.cursor = isBreak ? end : { line: end.line, offset: end.offset - character.length };
}

export function swapCase(buffer: TextBuffer, span: Span): void {
  const { cursor } = buffer;
  const [from, to] = bounds(buffer, span);
  const swap = (each: string) => {
    const other = each === each.toLowerCase() ? each.toUpperCase() : each.toLowerCase();
    // ß would become two letters.
    return graphemes(other).length === 1 ? other : each;
  };
  for (let line = from.line; line <= to.line; line++) {
    const [start, end] = [line === from.line ? from : { line, offset: 0 }, line === to.line ? to : buffer.endOf(line)];
    buffer.cursor = buffer.replace(start, end, buffer.slice(start, end).replace(/\p{L}/gu, swap));
  }
  if (span.isLinewise) buffer.cursor = cursor;
}

export function shift(buffer: TextBuffer, { from, to }: Span, isInward: boolean): void {
  for (let line = from.line; line <= to.line; line++) {
    const text = buffer.textAt(line);
    const added = isInward && text ? (text.startsWith('\t') ? '\t' : INDENT) : '';
    const removed = isInward ? 0 : (/^(\t| {0,4})/.exec(text)?.[0].length ?? 0);
    buffer.replace({ line, offset: 0 }, { line, offset: removed }, added);
  }
  buffer.cursor = lineStart(buffer, from.line);
}
