import { UNSPACED, WORD } from './text.ts';

const PASSAGE_CHARACTERS = 900;
const TERM = new RegExp(`(?=([${UNSPACED}]{2})).|${WORD}`, 'gu');
const COMMON = new Set(
  `the and for are was were what which who why how when where does did can with from that this than not use web
  about into between should have has our its you`.split(/\s+/),
);

/** What to look for: longer words, and in Chinese each pair of characters. */
export function termsOf(text: string): string[] {
  const terms = [...text.toLowerCase().matchAll(TERM)].flatMap(([word, pair]) => pair ?? (word.length > 2 ? word : []));
  return [...new Set(terms)].filter((term) => !COMMON.has(term));
}

/** The parts of a text that bear most on the terms, in their order, within `maxBytes` bytes. */
export function passagesOf(text: string, terms: string[], maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const most = Math.min(PASSAGE_CHARACTERS, Math.max(50, maxBytes >> 2));
  const passages = text.match(new RegExp(`.{${most >> 1},${most}}(?:\\n|[.!?] |[。！？])|.{1,${most}}`, 'gs')) ?? [];
  const lowered = passages.map((passage) => passage.toLowerCase());
  const scores = passages.map((_, n) => 0.1 / (n + 1));
  for (const term of terms) {
    const holders = lowered.flatMap((passage, n) => (passage.includes(term) ? n : []));
    for (const n of holders) scores[n] = (scores[n] ?? 0) + Math.log(1 + passages.length / holders.length);
  }
  let left = maxBytes;
  const best = [...passages.keys()].sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0));
  const fits = (n: number) => {
    left -= Buffer.byteLength(passages[n] ?? '');
    return left >= 0;
  };
  const kept = best.filter(fits).sort((a, b) => a - b);
  return kept
    .map((n, at) => (n === (kept[at - 1] ?? -1) + 1 ? '' : '\n[…]\n') + passages[n])
    .join('')
    .toWellFormed();
}
