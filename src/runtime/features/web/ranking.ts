import { oneLine } from '../../base/strings.ts';
import type { Hit } from './engines.ts';

export interface SearchResult {
  url: string;
  title: string;
  snippet: string;
  engines: string[];
}

export interface Ranking {
  engine: string;
  weight: number;
  hits: Hit[];
}

/** Reciprocal rank fusion: the higher this is, the more agreement between engines counts against rank in one. */
const DAMPING = 10;
const TRACKER = /^(utm_\w+|gclid|fbclid|msclkid)$/;

/** One list, best first, with each page once. */
export function mergeRankings(rankings: Ranking[]): SearchResult[] {
  const merged = new Map<string, { result: SearchResult; score: number }>();
  for (const { engine, weight, hits } of rankings) {
    for (const [rank, hit] of hits.entries()) {
      const url = cleanAddress(hit.url);
      if (!url) continue;
      const key = url.host.replace(/^www\./, '') + url.pathname.replace(/\/$/, '') + url.search;
      const entry = merged.get(key) ?? { result: { url: url.href, title: '', snippet: '', engines: [] }, score: 0 };
      const { result } = entry;
      if (result.engines.includes(engine)) continue;
      const snippet = oneLine(textOf(hit.snippet), 500);
      if (snippet.length > result.snippet.length) result.snippet = snippet;
      if (url.protocol === 'https:' && result.url.startsWith('http:')) result.url = url.href;
      result.title ||= oneLine(textOf(hit.title));
      result.engines.push(engine);
      merged.set(key, { result, score: entry.score + weight / (DAMPING + rank) });
    }
  }
  return [...merged.values()].sort((a, b) => b.score - a.score).map(({ result }) => result);
}

const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

function cleanAddress(value: unknown): URL | undefined {
  const address = textOf(value);
  if (address.length > 2000 || !/^https?:/i.test(address) || !URL.canParse(address)) return undefined;
  const url = new URL(address);
  url.hash = '';
  for (const name of [...url.searchParams.keys()]) if (TRACKER.test(name)) url.searchParams.delete(name);
  return url;
}
