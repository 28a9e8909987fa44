import { closeSync, createReadStream, openSync, readFileSync, readSync, type Stats } from 'node:fs';
import { headOf } from '../agent/output/truncate.ts';
import { defineTool, locate, maskedFile, type ToolContext, textResult } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { digestOf } from '../base/fs/bytes.ts';
import { contains } from '../base/fs/paths.ts';
import { plural } from '../base/strings.ts';
import { maskedBytes } from '../permissions/secrets/files.ts';
import { textPart } from '../protocol/content.ts';
import type { ToolDetails, ToolResult } from '../protocol/messages.ts';
import { decodeText } from '../workspace/edit/encoding.ts';
import { cellsIn, isNotebook, showCells } from '../workspace/edit/notebook.ts';
import { imageType, readImage } from '../workspace/image.ts';
import { listFolder } from './ls.ts';
import { type Range, rangeOf, readParameters } from './read-range.ts';
import { TOOL_INFO } from './tool-info.ts';

/** Larger files are read a window at a time. */
const WHOLE_FILE_BYTES = 8 * 1024 * 1024;
const MAX_DOCUMENT_BYTES = 64 * 1024 * 1024;
const MAX_LINE_BYTES = 2000;
const MAX_LISTED = 500;
const NOTE_BYTES = 400;
const MASK_NOTE = '[a3s-masked-… stands for a secret value, for commands too. Edits that keep a mask keep its value.]';
const COPY_NOTE = '[a3s-masked-… stands for a secret that is in the file. Edits that keep a mask keep its value.]';
const NEWLINE = 0x0a;
/** What programs wrote, and nobody edits by the line. Even a committed token is masked in it. */
const RECORDED_OUTPUT = /\.(log(\.\d+)?|out|har|jsonl|ndjson|csv|tsv|dump|pdf|ipynb)$/i;

/** Which lines are asked for, and how many bytes they may take. */
interface View extends Range {
  maxBytes: number;
}

interface Target {
  path: string;
  name: string;
  source: Stats | Buffer;
}

export const read = defineTool({
  ...TOOL_INFO.read,
  description: 'Read a text file, image, PDF, notebook or folder. offset is a line number; limit defaults to 2000.',
  parameters: readParameters,
  unlisted: ['start_line', 'end_line', 'view_range', 'pages'],
  prepare(args, toolContext, { byModel }) {
    const { path, name } = locate(args.file_path, toolContext);
    const range = rangeOf(args, byModel);
    return {
      access: { kind: 'read', paths: [path], masked: true },
      async run({ signal }) {
        const { bytes, policy, folder } = toolContext.outputLimit();
        // What the policy has cut once comes back in pages that it lets pass.
        const maxBytes =
          (policy && contains(folder, path) ? Math.max(policy.maxOutputBytes, 2 * NOTE_BYTES) : bytes) - NOTE_BYTES;
        const view = { ...range, maxBytes };
        const secret = maskedFile(path, toolContext);
        const cleared = (shown: ToolResult) =>
          // A file too large to be `seen` whole has no masked form.
          (RECORDED_OUTPUT.test(name) || !shown.details?.seen) && !toolContext.showsSecrets
            ? redacted(shown, toolContext)
            : shown;
        if (secret) {
          const shown = cleared(
            await readFileAs({ path, name, source: maskedBytes(secret) }, view, args.pages, signal),
          );
          const note = toolContext.files.masks(path) && toolContext.boundary.hasMounts ? MASK_NOTE : COPY_NOTE;
          return { ...shown, content: [...shown.content, textPart(note)] };
        }
        const source = await toolContext.workspace.open({ path, name }, signal);
        if (Buffer.isBuffer(source) || source?.isFile())
          return cleared(await readFileAs({ path, name, source }, view, args.pages, signal));
        const names = await listFolder(path, toolContext, signal);
        if (names) return showFolder(name, names, view);
        if (source) throw new A3sError('TOOL_FAILED', `${name} is not a regular file.`);
        throw await toolContext.workspace.notFound(args.file_path);
      },
    };
  },
});

const redacted = (result: ToolResult, { files }: ToolContext): ToolResult => ({
  ...result,
  content: result.content.map((part) => (part.type === 'text' ? textPart(files.secrets.redact(part.text)) : part)),
});

async function readFileAs(
  target: Target,
  view: View,
  pages: string | undefined,
  signal: AbortSignal,
): Promise<ToolResult> {
  const { path, name, source } = target;
  const fetched = Buffer.isBuffer(source) ? source : undefined;
  const start = fetched?.subarray(0, 1024) ?? bytesAt(path, 0, 1024);
  // The format allows other bytes before its mark.
  const isPdf = start.indexOf('%PDF-') === 0 || (/\.pdf$/i.test(name) && start.includes('%PDF-'));
  if (pages !== undefined && !isPdf)
    throw new A3sError('INVALID_ARGUMENT', `${name} is not a PDF, so it has no pages.`, 'Use offset and limit.');
  if (imageType(start)) {
    const image = readImage(fetched ? name : path, fetched);
    return { content: [textPart(`${name}:`), image], details: { summary: 'image' } };
  }
  const fits = Buffer.isBuffer(source) || source.size <= MAX_DOCUMENT_BYTES;
  if (isPdf && !fits)
    throw new A3sError('TOOL_FAILED', `${name} is larger than 64 MiB.`, 'Use a command such as pdftotext.');
  if (isPdf || (isNotebook(name) && fits)) {
    const bytes = fetched ?? readFileSync(path);
    const document = isPdf
      ? await (await import('./read-pdf.ts')).showPdf(name, bytes, pages, signal)
      : await showNotebook(bytes);
    if (document) {
      const lines = document.text.split(/\r?\n/);
      const extent = { total: plural(lines.length, 'line'), note: document.note };
      return showLines(lines.slice(view.offset), view, extent, { [path]: digestOf(bytes) });
    }
  }
  return readText(target, view, signal);
}

async function showNotebook(bytes: Buffer) {
  const cells = cellsIn((await decodeText(bytes))?.text ?? '');
  return cells?.length
    ? {
        text: showCells(cells),
        note: "Shown by cell, so these are not the JSON's line numbers. Edit a cell's source as shown.",
      }
    : undefined;
}

function showFolder(name: string, names: string[], { offset, limit, first, maxBytes }: View): ToolResult {
  const wanted = names.slice(offset, offset + Math.min(limit, MAX_LISTED));
  const shown = wanted.filter((each) => {
    maxBytes -= Buffer.byteLength(each) + 1;
    return maxBytes >= 0;
  });
  const next = offset + shown.length;
  const rest = next < names.length ? [`[Read on with offset=${next + first}.]`] : [];
  const summary = plural(names.length, 'item');
  return textResult([`[${name} is a folder of ${summary}.]`, ...shown, ...rest].join('\n'), { summary });
}

/** `read` numbers and cuts lines. This gives the very text that one of its results has vouched for. */
export async function exactText(given: string, seen: ToolDetails['seen'], toolContext: ToolContext): Promise<string> {
  const [path, digest] = Object.entries(seen ?? {})[0] ?? [];
  if (path && maskedFile(path, toolContext))
    throw new A3sError(
      'TOOL_FAILED',
      `${given} holds secrets, so its exact text is not given out.`,
      'Use the read and edit tools.',
    );
  const bytes = path && (await toolContext.workspace.read(path));
  const decoded = bytes && digestOf(bytes) === digest && (await decodeText(bytes));
  if (!decoded)
    throw new A3sError('TOOL_FAILED', `${given} is too large, is no text, or is being changed.`, 'Use the read tool.');
  // With a mask in the key's place, writing the text back would damage the file.
  if (toolContext.secrets.redact(decoded.text) !== decoded.text)
    throw new A3sError(
      'TOOL_FAILED',
      `${given} holds a key, so its exact text is not given out.`,
      'Use the read and edit tools.',
    );
  return decoded.text;
}

async function readText({ path, name, source }: Target, view: View, signal: AbortSignal): Promise<ToolResult> {
  const [size, fetched] = Buffer.isBuffer(source) ? [source.length, source] : [source.size];
  const whole = fetched !== undefined || size <= WHOLE_FILE_BYTES;
  const start = whole ? 0 : await startOfLine(path, view.offset, signal);
  const bytes = fetched ?? (whole ? readFileSync(path) : bytesAt(path, start, WHOLE_FILE_BYTES));
  const more = !whole && start + bytes.length < size;
  const decoded = await decodeText(more ? bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1 || undefined) : bytes);
  if (!decoded)
    throw new A3sError(
      'TOOL_FAILED',
      `${name} is a binary file of ${size} bytes.`,
      fetched ? undefined : adviceFor(name),
    );

  const all = decoded.text ? decoded.text.replace(/\r?\n$/, '').split(/\r?\n/) : [];
  const total = whole ? plural(all.length, 'line') : `${size} bytes`;
  const note = decoded.encoding === 'UTF-8' ? undefined : `Read as ${decoded.encoding}; edits keep its bytes.`;
  const seen = whole ? { [path]: digestOf(bytes) } : undefined;
  return showLines(whole ? all.slice(view.offset) : all, view, { total, isEmpty: size === 0, more, note }, seen);
}

/** `lines` start at the view's offset. `more` says that the file goes on after them. */
function showLines(
  lines: string[],
  view: View,
  { total, isEmpty, more, note }: { total: string; isEmpty?: boolean; more?: boolean; note?: string },
  seen: ToolDetails['seen'],
): ToolResult {
  const shown = numbered(lines.slice(0, view.limit), view);
  const next = view.offset + shown.length + view.first;
  const notes = [
    shown.length === 0 && (isEmpty ? 'The file is empty.' : `Nothing at that offset: the file has ${total}.`),
    (more || shown.length < lines.length) && `The file has ${total}. Read on with offset=${next}.`,
    note,
  ];
  const text = [...shown, ...notes.flatMap((each) => (each ? `[${each}]` : []))].join('\n');
  return textResult(text, { summary: plural(shown.length, 'line'), seen });
}

function numbered(lines: string[], { offset, limit, column, first, maxBytes }: View): string[] {
  const width = limit === 1 ? maxBytes - 200 : Math.min(MAX_LINE_BYTES, maxBytes - 200);
  const shown: string[] = [];
  for (const [n, line] of lines.entries()) {
    const part = headOf(line.slice(column), width);
    const end = column + part.length;
    const note =
      end < line.length ? ` [line cut; read on with offset=${offset + n + first}, limit=1, column=${end}]` : '';
    const entry = `${offset + n + 1}\t${part}${note}`;
    maxBytes -= Buffer.byteLength(entry) + 1;
    if (maxBytes < 0) break;
    shown.push(entry);
  }
  return shown;
}

function bytesAt(path: string, position: number, length: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, readSync(file, buffer, 0, length, position));
  } finally {
    closeSync(file);
  }
}

/** The byte at which a 0-based line starts, or the file's size if it has fewer lines. */
async function startOfLine(path: string, line: number, signal: AbortSignal): Promise<number> {
  let position = 0;
  let left = line;
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20, signal }) as AsyncIterable<Buffer>) {
    let at = 0;
    for (let end = chunk.indexOf(NEWLINE); left > 0 && end >= 0; end = chunk.indexOf(NEWLINE, at), left--) at = end + 1;
    if (left === 0) return position + at;
    position += chunk.length;
  }
  return position;
}

const adviceFor = (binaryFile: string): string =>
  /\.(doc|dot|xls|xlt|ppt|pot)[xm]?$|\.(od[tsp]|tiff?)$/i.test(binaryFile)
    ? 'The task tool can give it to the use agent.'
    : 'Inspect it with a shell command.';
