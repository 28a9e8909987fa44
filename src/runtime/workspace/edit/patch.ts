import { A3sError } from '../../base/errors.ts';
import { notFound } from './replace.ts';
import { findLines, joinLines, type Line, lineEndNear, rewriteLines, splitLines, splitText } from './splice.ts';

/** The `*** Begin Patch` format that GPT models are trained on. */

export interface Hunk {
  /** Lines named after `@@`; the hunk is the first match below them. */
  anchors: string[];
  before: string[];
  after: string[];
  atEnd: boolean;
}

export type FilePatch =
  | { action: 'add'; path: string; content: string }
  | { action: 'delete'; path: string }
  | { action: 'update'; path: string; moveTo?: string; hunks: Hunk[] };

const HEADER = /^\*\*\* (Add|Delete|Update) File: (.+)$/;
const MOVE = '*** Move to: ';

const invalid = (problem: string): A3sError =>
  new A3sError('TOOL_FAILED', `Invalid patch: ${problem}. Nothing was changed.`);

export function parsePatch(patch: string): FilePatch[] {
  const lines = splitText(patch.trim());
  if (lines[0]?.trim() !== '*** Begin Patch') throw invalid('it must start with "*** Begin Patch"');
  if (lines.at(-1)?.trim() !== '*** End Patch') throw invalid('it must end with "*** End Patch"');

  const sections: { verb: string; path: string; body: string[] }[] = [];
  for (const line of lines.slice(1, -1)) {
    const [, verb, path] = HEADER.exec(line) ?? [];
    const section = sections.at(-1);
    if (verb && path) sections.push({ verb, path: path.trim(), body: [] });
    else if (section) section.body.push(line);
    else if (line.trim()) throw invalid(`expected "*** Add|Update|Delete File: PATH", found ${JSON.stringify(line)}`);
  }
  if (sections.length === 0) throw invalid('it names no file');

  return sections.map(({ verb, path, body }): FilePatch => {
    while (body.at(-1) === '') body.pop();
    if (verb === 'Delete') return { action: 'delete', path };
    if (verb === 'Add') {
      if (body.some((line) => line && !line.startsWith('+'))) throw invalid(`each line of ${path} must start with "+"`);
      return { action: 'add', path, content: body.map((line) => `${line.slice(1)}\n`).join('') };
    }
    const moveTo = body[0]?.startsWith(MOVE) ? body.shift()?.slice(MOVE.length).trim() : undefined;
    return { action: 'update', path, moveTo, hunks: parseHunks(body) };
  });
}

function parseHunks(body: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of body) {
    let hunk = hunks.at(-1);
    if (!hunk || (line.startsWith('@@') && hunk.before.length + hunk.after.length > 0)) {
      hunk = { anchors: [], before: [], after: [], atEnd: false };
      hunks.push(hunk);
    }
    const [mark = ' ', text] = [line[0], line.slice(1)];
    if (line.startsWith('@@')) {
      const anchor = line.replace(/^@@( -\d+(,\d+)? \+\d+(,\d+)? @@)?/, '').trim();
      if (anchor) hunk.anchors.push(anchor);
    } else if (line.trim() === '*** End of File') hunk.atEnd = true;
    else if (!' +-'.includes(mark)) throw invalid(`${JSON.stringify(line)} must start with " ", "+" or "-"`);
    else {
      if (mark !== '+') hunk.before.push(text);
      if (mark !== '-') hunk.after.push(text);
    }
  }
  return hunks;
}

export function applyHunks(text: string, hunks: Hunk[]): string {
  const lines = splitLines(text);
  // The empty piece after a final line end is no line to match or to append after.
  const closing = lines.at(-1)?.text === '' ? lines.splice(-1) : [];
  const pieces: Line[][] = [];
  let done = 0;
  for (const hunk of hunks) {
    const at = locate(lines, hunk, done);
    pieces.push(lines.slice(done, at), rewriteLines(lines.slice(at, at + hunk.before.length), hunk.before, hunk.after));
    done = at + hunk.before.length;
  }
  return joinLines([...pieces, lines.slice(done), closing].flat(), lineEndNear(text, 0));
}

function locate(lines: Line[], { anchors, before, atEnd }: Hunk, start: number): number {
  let from = start;
  for (const anchor of anchors) {
    from = lines.findIndex((line, n) => n >= from && line.text.trim().startsWith(anchor));
    if (from < 0) throw notFound(lines, [anchor], `The line after @@, ${JSON.stringify(anchor)},`);
  }
  if (before.length === 0) return anchors.length > 0 && !atEnd ? from + 1 : lines.length;

  const [first, second] = findLines(lines, before, atEnd ? Math.max(from, lines.length - before.length) : from);
  if (first === undefined) throw notFound(lines, before, `The hunk that starts ${JSON.stringify(before[0])}`);
  if (second === undefined || anchors.length > 0) return first;
  throw new A3sError(
    'TOOL_FAILED',
    `A hunk matches both line ${first + 1} and line ${second + 1}. Nothing was changed.`,
    'Add context lines, or name the enclosing function after @@.',
  );
}
