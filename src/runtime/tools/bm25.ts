import { resolve } from 'node:path';
import type { ToolContext } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { applyMasks } from '../permissions/secrets/mask.ts';
import { decodeText } from '../workspace/edit/encoding.ts';
import { piecesOf, snippetOf } from '../workspace/search/passages.ts';
import { SearchIndex } from '../workspace/search/search-index.ts';
import { queryTermsOf } from '../workspace/search/terms.ts';

const PASSAGE_CHARACTERS = 1500;
const MAX_TERMS = 64;
const MAX_INDEXED_BYTES = 16 * 1024 * 1024;

/** Matches every file that has a term of the query. Only those are indexed, so no index has to be kept. */
export function candidatePattern(query: string): string {
  const terms = queryTermsOf(query.slice(0, 4000)).slice(0, MAX_TERMS);
  if (terms.length === 0) throw new A3sError('INVALID_ARGUMENT', 'The query has no word to search for.');
  // The stem of "queries" is "query".
  return terms.map((term) => term.replace(/(?<=..)y$/, '[yi]')).join('|');
}

/** The files by their best passage, best first, each as its name or as `name:line:text`. */
export async function rank(
  files: string[],
  query: string,
  namesOnly: boolean,
  { root, workspace, files: policy }: ToolContext,
  signal: AbortSignal,
) {
  let bytesLeft = MAX_INDEXED_BYTES;
  const fitting = files
    .map((file) => ({
      file,
      size: workspace.stat(resolve(root, file))?.size ?? 0,
    }))
    .sort((a, b) => a.size - b.size)
    .filter(({ size }) => {
      bytesLeft -= size;
      return bytesLeft >= 0;
    });
  const textAt = async (path: string) => {
    const secret = policy.secrets.masked(path);
    if (secret) return applyMasks(secret.text, secret.values);
    const bytes = await workspace.read(path, signal);
    return (bytes && (await decodeText(bytes))?.text.replace(/\r\n?/g, '\n').toWellFormed()) ?? '';
  };
  const index = new SearchIndex<{ text: string; line: number }>(
    {
      list: async () => new Map(fitting.map(({ file }) => [file, ''])),
      read: async (file) => piecesOf(await textAt(resolve(root, file)), PASSAGE_CHARACTERS),
      textOf: ({ text }) => text,
    },
    signal,
  );
  await index.refresh();
  const rows = index.search(query, Infinity).map(({ key, passage }) => {
    if (namesOnly) return key;
    const { snippet, offset } = snippetOf(passage.text, query);
    return `${key}:${passage.line + offset}:${snippet}`;
  });
  return { rows, isCut: fitting.length < files.length };
}
