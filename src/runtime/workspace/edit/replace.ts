import { A3sError } from '../../base/errors.ts';
import { findLines, joinLines, type Line, lineEndNear, rewriteLines, splitLines, splitText } from './splice.ts';

type Span = [start: number, end: number];

export interface Replacement {
  text: string;
  count: number;
  /** The match needed tolerance for whitespace or quotes. */
  loose: boolean;
}

/** Replaces `oldText`, which must be found exactly once unless `all` is set. */
export function replaceText(text: string, oldText: string, newText: string, all: boolean): Replacement {
  const before = splitText(oldText);
  const after = splitText(newText);
  const exact = exactSpans(text, before.join('\n'));
  const spans = exact.length > 0 ? exact : looseSpans(text, before);
  if (spans.length === 0) throw notFound(splitLines(text), before, 'old_string');
  if (spans.length > 1 && !all) {
    const lines = spans.slice(0, 5).map(([start]) => text.slice(0, start).split('\n').length);
    throw new A3sError(
      'TOOL_FAILED',
      `old_string matches ${spans.length} places (from line ${lines.join(', ')}). Nothing was changed.`,
      'Include more of the surrounding lines, or set replace_all.',
    );
  }

  const pieces: string[] = [];
  let done = 0;
  for (const [start, end] of spans) {
    if (start < done) continue;
    const lines = rewriteLines(splitLines(text.slice(start, end)), before, after);
    pieces.push(text.slice(done, start), joinLines(lines, lines.length > 1 ? lineEndNear(text, start) : ''));
    done = end;
  }
  return { text: [...pieces, text.slice(done)].join(''), count: pieces.length / 2, loose: exact.length === 0 };
}

/** Every occurrence, overlapping ones too, where LF in `needle` also stands for CRLF. */
function exactSpans(text: string, needle: string): Span[] {
  const view = text.replaceAll('\r\n', '\n');
  const toStart = offsetMapper(text);
  const toEnd = offsetMapper(text);
  const spans: Span[] = [];
  for (let at = view.indexOf(needle); at >= 0; at = view.indexOf(needle, at + 1)) {
    spans.push([toStart(at), toEnd(at + needle.length)]);
  }
  return spans;
}

/** Maps rising offsets in the LF view of `text` to offsets in `text`. */
function offsetMapper(text: string): (offset: number) => number {
  let skipped = 0;
  let next = text.indexOf('\r\n');
  return (offset) => {
    for (; next >= 0 && next < offset + skipped; skipped++) next = text.indexOf('\r\n', next + 2);
    return offset + skipped;
  };
}

/** Matches of whole lines. A line end at either edge of the wanted text matches just that line end. */
function looseSpans(text: string, before: string[]): Span[] {
  const opens = before[0] === '';
  const closes = before.at(-1) === '';
  const wanted = before.slice(opens ? 1 : 0, closes ? -1 : undefined);
  if (!wanted.some((line) => line.trim())) return [];
  const lines = splitLines(text);
  const starts = [0];
  for (const line of lines) starts.push((starts.at(-1) ?? 0) + line.text.length + line.end.length);

  return findLines(lines, wanted).flatMap((first): Span[] => {
    const next = first + wanted.length;
    const endBefore = lines[first - 1]?.end.length ?? 0;
    const endAfter = lines[next - 1]?.end.length ?? 0;
    if ((opens && !endBefore) || (closes && !endAfter)) return [];
    return [[(starts[first] ?? 0) - (opens ? endBefore : 0), (starts[next] ?? 0) - (closes ? 0 : endAfter)]];
  });
}

/** An error that quotes the place most like `wanted`, so that the model can correct itself in one step. */
export function notFound(lines: Line[], wanted: string[], what: string): A3sError {
  const wordsOf = (text: string) => text.match(/[\p{L}\p{N}_]+/gu) ?? [];
  const words = new Set(wanted.flatMap(wordsOf));
  const scores = lines.map((line) => new Set(wordsOf(line.text).filter((word) => words.has(word))).size);
  let best = 0;
  let bestScore = 0;
  let score = 0;
  scores.forEach((gain, n) => {
    score += gain - (scores[n - wanted.length] ?? 0);
    if (score > bestScore) [best, bestScore] = [Math.max(0, n - wanted.length + 1), score];
  });
  const nearest = lines
    .slice(best, best + Math.min(wanted.length + 1, 30))
    .map((line, n) => `${best + n + 1}\t${line.text.slice(0, 300)}`);
  const hint =
    bestScore > 0 ? `The nearest text is:\n${nearest.join('\n')}` : 'Read the file and copy the text from it.';
  return new A3sError('TOOL_FAILED', `${what} was not found. Nothing was changed.`, hint);
}
