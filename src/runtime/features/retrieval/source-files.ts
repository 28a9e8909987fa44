import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { ToolContext } from '../../agent/tool.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { displayPath, statDirectly } from '../../base/fs/paths.ts';
import { replaceSpans, suspectsIn } from '../../base/secret-patterns.ts';
import type { Rule } from '../../permissions/rules/rule.ts';
import { hasSecretName } from '../../permissions/secrets/names.ts';
import { looksGenerated } from '../../workspace/build-output.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import { MAX_FILE_BYTES } from '../../workspace/search/files.ts';
import { piecesOf } from '../../workspace/search/passages.ts';
import type { Embeddable } from './semantic-index.ts';
import type { WorkspaceChunk } from './types.ts';
import { cacheKeyOf } from './vector-cache.ts';

/** Which files may be indexed, and what of their text. */

/** About 300 tokens of code, which the smallest models take whole. */
const CHUNK_CHARACTERS = 1000;
const HIDDEN = /(^|\/)\./;
const GENERATED_NAME =
  /(^|\/)(dist\/|go\.sum$|npm-shrinkwrap\.json$)|[.-]lock\.(json|ya?ml)$|\.(lock|min\.\w+|svg|snap|pdf)$/;
const GENERATED_HEADER = /^\W*(@generated|(code |auto-?)?generated\b.*\bdo not edit)/im;
const MINIFIED_LINE = 5000;
const REMOVED = '[secret removed]';
const LINE_END = /\r\n?|\n/g;

export type Sources = Pick<ToolContext, 'root' | 'files' | 'secrets' | 'watcher'>;

export interface SourceFile {
  path: string;
  name: string;
  digest: string;
  chunks: Chunk[];
}

export interface Chunk extends Embeddable {
  file: SourceFile;
  line: number;
}

export const isHiddenName = (name: string): boolean => HIDDEN.test(name);

export function mayIndex(path: string, { root, files, watcher }: Sources): boolean {
  const name = displayPath(root, path);
  // The watcher does not follow installed dependencies.
  if (isHiddenName(name) || !watcher.has(path)) return false;
  if (GENERATED_NAME.test(name) || looksGenerated(basename(name)) || hasSecretName(name)) return false;
  const namesIt = (rule: Rule) => !rule.coversAll && files.matches(rule, path);
  if (files.rules('deny', 'grep').some((rule) => rule.coversAll || namesIt(rule))) return false;
  return !files.rules('ask', 'grep').some(namesIt) && !files.withholds(path) && !files.isSensitive(path);
}

/** Takes out known secrets, and whatever looks like one. The latter keep their line breaks. */
export function redact(text: string, { files, secrets }: Sources): string {
  const rest = secrets.redact(files.secrets.redact(text));
  return replaceSpans(
    rest,
    suspectsIn(rest),
    ({ start, end }) => REMOVED + rest.slice(start, end).replace(/[^\n]/g, ''),
  );
}

/** Symlinks are left out: a repository could point one at any file. */
function readBytes(path: string): Buffer | undefined {
  const stats = statDirectly(path);
  return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path) : undefined;
}

const lineCount = (text: string): number => text.split('\n').length;

/** Gives `known` if the file is unchanged, and nothing if it is not source text. */
export async function readSource(path: string, sources: Sources, known?: SourceFile): Promise<SourceFile | undefined> {
  const bytes = readBytes(path);
  if (!bytes) return undefined;
  const digest = digestOf(bytes);
  if (digest === known?.digest) return known;
  const whole = (await decodeText(bytes))?.text.replace(/\r\n?/g, '\n').toWellFormed() ?? '';
  const lines = lineCount(whole);
  if (whole.length > MINIFIED_LINE * lines || GENERATED_HEADER.test(whole.slice(0, 500))) return undefined;
  const text = redact(whole, sources);
  // It held a secret of several lines, such as a private key.
  if (lineCount(text) !== lines) return undefined;
  const file: SourceFile = { path, name: displayPath(sources.root, path), digest, chunks: [] };
  for (const piece of piecesOf(text, CHUNK_CHARACTERS))
    file.chunks.push({ ...piece, file, key: cacheKeyOf(piece.text) });
  return file.chunks.length > 0 ? file : undefined;
}

/** Reads a chunk's file again, and gives nothing if it has changed or may no longer be shown. */
export async function verifyChunk(chunk: Chunk, sources: Sources): Promise<WorkspaceChunk | undefined> {
  const { file, line: startLine } = chunk;
  const bytes = mayIndex(file.path, sources) ? readBytes(file.path) : undefined;
  const decoded = bytes && digestOf(bytes) === file.digest && (await decodeText(bytes));
  if (!decoded) return undefined;
  const endLine = startLine + lineCount(chunk.text.replace(/\n$/, '')) - 1;
  const starts = [0, ...Array.from(decoded.text.matchAll(LINE_END), (end) => end.index + end[0].length)];
  const byteOf = (line: number) => decoded.encode(decoded.text.slice(0, starts[line - 1]))?.length ?? bytes.length;
  return {
    id: cacheKeyOf(`${file.name} ${file.digest} ${file.chunks.indexOf(chunk)}`),
    path: file.name,
    startLine,
    endLine,
    startByte: byteOf(startLine),
    endByte: byteOf(endLine + 1),
    // A value may have become known as a secret since.
    text: sources.files.secrets.redact(chunk.text, [file.path]),
    digestVerified: true,
  };
}
