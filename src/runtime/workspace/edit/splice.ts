import { diffArrays } from 'diff';

/** The edit engine. Models write LF and clean lines; files keep their own line ends and whitespace. */

export interface Line {
  text: string;
  /** Empty on a last line that has no line end. */
  end: string;
}

export const splitText = (text: string): string[] => text.split(/\r?\n/);

export function splitLines(text: string): Line[] {
  const pieces = text.split('\n');
  return pieces.map((piece, n) => {
    if (n === pieces.length - 1) return { text: piece, end: '' };
    return piece.endsWith('\r') ? { text: piece.slice(0, -1), end: '\r\n' } : { text: piece, end: '\n' };
  });
}

/** Joins lines, giving `fallback` to any but the last that has no end of its own. */
export function joinLines(lines: Line[], fallback: string): string {
  return lines.map((line, n) => (n === lines.length - 1 ? line.text : line.text + (line.end || fallback))).join('');
}

/** The line end in use at `offset`. */
export function lineEndNear(text: string, offset: number): string {
  const after = text.indexOf('\n', offset);
  return text[(after < 0 ? text.lastIndexOf('\n') : after) - 1] === '\r' ? '\r\n' : '\n';
}

const indentOf = (text: string): string => text.slice(0, text.length - text.trimStart().length);
const trailingSpaceOf = (text: string): string => (text.trim() ? text.slice(text.trimEnd().length) : '');

const plainPunctuation = (text: string): string =>
  text
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[\u2010-\u2015]/g, '-')
    .replace(/\s/g, ' ');

/** Ways to compare lines, from strict to forgiving. */
const TOLERANCES: ((text: string) => string)[] = [
  (text) => text,
  (text) => text.trimEnd(),
  (text) => text.trim(),
  (text) => plainPunctuation(text.trim()),
];

/** The indexes, from `from` on, at which `wanted` stands under the strictest comparison that finds it. */
export function findLines(lines: Line[], wanted: string[], from = 0): number[] {
  for (const fold of TOLERANCES) {
    const haystack = lines.map((line) => fold(line.text));
    const needle = wanted.map(fold);
    const found: number[] = [];
    for (let at = from; at + needle.length <= haystack.length; at++) {
      if (needle.every((text, n) => text === haystack[at + n])) found.push(at);
    }
    if (found.length > 0) return found;
  }
  return [];
}

/**
 * Applies the change from `before` to `after` to `actual`, the file's own form of `before`.
 * Lines that the change leaves alone keep their bytes; new ones follow the file's indentation.
 */
export function rewriteLines(actual: Line[], before: string[], after: string[]): Line[] {
  const reindent = indentationMap(actual, before);
  const changes = diffArrays(before, after, { maxEditLength: 2000 }) ?? [
    { removed: true, added: false, value: before },
    { removed: false, added: true, value: after },
  ];
  const result: Line[] = [];
  let at = 0;
  let replaced = 0;
  for (const { added, removed, value } of changes) {
    if (added) {
      value.forEach((text, n) => {
        const index = n < replaced ? at - replaced + n : -1;
        const old = actual[index];
        // Trailing space that the model never saw is not its to remove.
        const unseen =
          old && text && !trailingSpaceOf(before[index] ?? '') && !trailingSpaceOf(text)
            ? trailingSpaceOf(old.text)
            : '';
        result.push({ text: reindent(text) + unseen, end: (old ?? actual[at - 1] ?? actual[at])?.end ?? '' });
      });
    } else {
      if (!removed) for (const line of actual.slice(at, at + value.length)) result.push(line);
      at += value.length;
    }
    replaced = removed ? value.length : 0;
  }
  return result;
}

/** Translates the model's indentation into the file's, as far as the matched lines show how they differ. */
function indentationMap(actual: Line[], before: string[]): (text: string) => string {
  const known = new Map<string, string>();
  before.forEach((text, n) => {
    if (text.trim()) known.set(indentOf(text), indentOf(actual[n]?.text ?? ''));
  });
  const pairs = [...known].sort(([a], [b]) => b.length - a.length);
  if (pairs.every(([written, real]) => written === real)) return (text) => text;

  const [spaces = '', tabs = ''] = pairs.find(([written, real]) => /^ +$/.test(written) && /^\t+$/.test(real)) ?? [];
  const tabWidth = spaces.length / tabs.length;
  if (Number.isInteger(tabWidth)) {
    return (text) => text.replace(/^ +/, (indent) => indent.replaceAll(' '.repeat(tabWidth), '\t'));
  }
  return (text) => {
    if (!text.trim()) return text;
    const indent = indentOf(text);
    const [written = '', real = ''] = pairs.find(([each]) => indent.startsWith(each)) ?? pairs.at(-1) ?? [];
    const width = Math.max(0, real.length + indent.length - written.length);
    return (real + indent.slice(written.length)).slice(0, width) + text.trimStart();
  };
}

/** `content` as the whole new text of a file, in that file's line ends unless it brings CRLFs of its own. */
export function replaceWhole(text: string, content: string): string {
  if (content.includes('\r\n') || !text.includes('\r\n')) return content;
  return joinLines(rewriteLines(splitLines(text), splitText(text), splitText(content)), lineEndNear(text, 0));
}
