import { queryTermsOf, termsOf } from './terms.ts';

const SNIPPET_LEAD = 24;
const SNIPPET_CHARACTERS = 200;

/** Cuts text into pieces of at most `size` characters, at line ends where it can. `line` counts from 1. */
export function* piecesOf(text: string, size: number, line = 1): Generator<{ text: string; line: number }> {
  for (let start = 0; start < text.length; ) {
    const most = text.slice(start, start + size);
    const end = start + size >= text.length ? 0 : most.lastIndexOf('\n') + 1 || most.lastIndexOf(' ') + 1;
    const piece = end ? most.slice(0, end) : most;
    if (piece.trim()) yield { text: piece.toWellFormed(), line };
    line += piece.split('\n').length - 1;
    start += piece.length;
  }
}

/** The line that answers a query best, from just before its first match, and its number from 0. */
export function snippetOf(text: string, query: string): { snippet: string; offset: number } {
  const wanted = queryTermsOf(query);
  const lines = text.split('\n');
  const found = lines.map((line) => {
    const lower = line.toLowerCase();
    return wanted.filter((term) => lower.includes(term));
  });
  const most = Math.max(...found.map(({ length }) => length));
  const offset = found.findIndex(({ length }, n) => length === most && (most > 0 || termsOf(lines[n] ?? '').length));
  const line = (lines[offset] ?? text).replace(/\s+/g, ' ').trim();
  const first = Math.min(...(found[offset] ?? []).map((term) => line.toLowerCase().indexOf(term)));
  const start = first > 2 * SNIPPET_LEAD && first < Infinity ? first - SNIPPET_LEAD : 0;
  const snippet = (start > 0 ? '…' : '') + line.slice(start, start + SNIPPET_CHARACTERS);
  return { snippet: snippet.toWellFormed(), offset: Math.max(0, offset) };
}
