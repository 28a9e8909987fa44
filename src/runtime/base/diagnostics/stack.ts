import { readFileSync } from 'node:fs';
import type { SourceMap } from 'node:module';
import { fileURLToPath } from 'node:url';
import { getOrInsert } from '../collections.ts';
import { attempt, framesOf, systemCode } from '../errors.ts';

/** Stacks that name source files. A bundle's map lies beside it, and is read only here. */

const FRAME = /^ {4}at (async )?(?:(.*?) \()?(.+\.[cm]?js):(\d+):(\d+)\)?$/gm;
/** Of a function's name the minifier leaves only a method's, as in `Xy.send`. */
const METHOD = /\.(\w{4,})$/;
const MAX_CAUSES = 8;

const maps = new Map<string, SourceMap | undefined>();

function readMap(file: string): SourceMap {
  const text = readFileSync(`${file.startsWith('file:') ? fileURLToPath(file) : file}.map`, 'utf8');
  return new (process.getBuiltinModule('node:module').SourceMap)(JSON.parse(text));
}

function mapFrames(stack: string): string {
  return stack.replace(FRAME, (frame, prefix = '', name = '', file, line, column) => {
    // Without a map, the frame stays as it is.
    const entry = getOrInsert(maps, file, () => attempt(() => readMap(file)))?.findEntry(line - 1, column - 1);
    if (!entry || !('originalSource' in entry) || !entry.originalSource) return frame;
    const { originalSource: source, originalLine } = entry;
    // Libraries are mapped only to their files.
    const place = source.includes('node_modules/') ? source : `${source}:${originalLine + 1}`;
    const method = METHOD.exec(name)?.[1];
    return `    at ${prefix}${method ? `${method} (${place})` : place}`;
  });
}

/** An error with its causes. Its other properties are left out, as they may hold a whole request. */
export function formatError(thrown: unknown): string {
  const queue = new Set([thrown]);
  const parts: string[] = [];
  let shown = '';
  for (const error of queue) {
    if (parts.length > MAX_CAUSES) break;
    if (!(error instanceof Error)) {
      parts.push(typeof error === 'object' ? Object.prototype.toString.call(error) : String(error));
      continue;
    }
    const code = systemCode(error);
    const frames = framesOf(error);
    parts.push(
      `${error.name}${code ? ` [${code}]` : ''}: ${error.message}${frames === shown ? '' : mapFrames(frames)}`,
    );
    shown = frames;
    if (error.cause !== undefined) queue.add(error.cause);
    if (error instanceof AggregateError) for (const each of error.errors) queue.add(each);
  }
  return parts.join('\nCaused by: ');
}
