import { text as textOf } from 'node:stream/consumers';
import { parseHtml, withoutMarkup } from '../../base/html/html.ts';

/** What an engine says of one result. Nothing in it is checked yet. */
export interface Hit {
  url: unknown;
  title: unknown;
  snippet: unknown;
}

export interface Answer {
  hits: Hit[];
  /** Why the hits may be fewer than there are. */
  shortfall?: string;
}

export interface Engine {
  baseUrl?: string;
  needsKey?: boolean;
  request(
    query: string,
    limit: number,
    key: string,
  ): {
    path: string;
    params?: Record<string, string>;
    headers?: Record<string, string>;
    body?: string;
  };
  /** Throws if the text is not what the engine's contract describes. */
  read(text: AsyncIterable<string>, base: URL): Promise<Answer>;
}

/** More than any engine is asked for. */
const MAX_HITS = 100;

async function json(pieces: AsyncIterable<string>) {
  const text = await textOf(pieces);
  try {
    return JSON.parse(text) ?? {};
  } catch {
    throw new Error('its answer is not JSON');
  }
}

function rows(list: unknown): Record<string, unknown>[] {
  if (!Array.isArray(list)) throw new Error('its answer has no list of results');
  return list.slice(0, MAX_HITS).filter(Boolean);
}

const words = (html: unknown): string => (typeof html === 'string' ? withoutMarkup(html.slice(0, 2000)) : '');
const plainHits = (list: unknown): Hit[] =>
  rows(list).map(({ url, title, content }) => ({ url, title, snippet: content }));

/** It has no API for web results, so this reads the page that it serves to browsers without scripts. */
const duckduckgo: Engine = {
  baseUrl: 'https://html.duckduckgo.com',
  request: (q) => ({
    path: 'html/',
    headers: { accept: 'text/html', 'content-type': 'application/x-www-form-urlencoded' },
    body: new URLSearchParams({ q }).toString(),
  }),
  async read(text, base) {
    const hits: { url: string; title: string; snippet: string }[] = [];
    const fields: ('title' | 'snippet' | undefined)[] = [];
    let saysNone = false;
    await parseHtml(text, {
      open(_, { class: names = '', href = '' }) {
        const has = (name: string) => names.split(' ').includes(name);
        if (has('result__a') && URL.canParse(href, base.href)) {
          const link = new URL(href, base);
          hits.push({ url: link.searchParams.get('uddg') ?? link.href, title: '', snippet: '' });
        }
        saysNone ||= has('no-results');
        fields.push(has('result__a') ? 'title' : has('result__snippet') ? 'snippet' : fields.at(-1));
      },
      text(piece) {
        const hit = hits.at(-1);
        const field = fields.at(-1);
        if (hit && field) hit[field] += piece;
      },
      close: () => fields.pop(),
    });
    if (hits.length === 0 && !saysNone) throw new Error('it sent no result page, and may be asking for a CAPTCHA');
    const isAdvert = (url: string) => url.includes('duckduckgo.com/y.js');
    return { hits: hits.slice(0, MAX_HITS).filter(({ url }) => !isAdvert(url)) };
  },
};

const wikipedia: Engine = {
  baseUrl: 'https://en.wikipedia.org',
  request: (q, limit) => ({ path: 'w/rest.php/v1/search/page', params: { q, limit: String(limit) } }),
  read: async (text, base) => ({
    hits: rows((await json(text)).pages).map(({ key, title, excerpt }) => ({
      url: new URL(`wiki/${String(key).replace(/[%?#]/g, encodeURIComponent)}`, base).href,
      title,
      snippet: words(excerpt),
    })),
  }),
};

const searxng: Engine = {
  request: (q) => ({ path: 'search', params: { q, format: 'json' } }),
  async read(text) {
    const { results, unresponsive_engines: silent = [] } = await json(text);
    const names = rows(silent).map((each) => [each].flat().join(': '));
    return { hits: plainHits(results), shortfall: names.length > 0 ? `no answer from ${names.join(', ')}` : undefined };
  },
};

const brave: Engine = {
  baseUrl: 'https://api.search.brave.com',
  needsKey: true,
  request: (q, limit, key) => ({
    path: 'res/v1/web/search',
    params: { q, count: String(Math.min(limit, 20)) },
    headers: { 'x-subscription-token': key },
  }),
  async read(text) {
    const { type, web } = await json(text);
    // `web` is left out when nothing was found.
    const found = rows(web?.results ?? (type === 'search' && []));
    return {
      hits: found.map(({ url, title, description }) => ({ url, title: words(title), snippet: words(description) })),
    };
  },
};

const tavily: Engine = {
  baseUrl: 'https://api.tavily.com',
  needsKey: true,
  request: (query, limit, key) => ({
    path: 'search',
    headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
    body: JSON.stringify({ query, max_results: Math.min(limit, 20) }),
  }),
  read: async (text) => ({ hits: plainHits((await json(text)).results) }),
};

export const ENGINES = new Map(Object.entries({ duckduckgo, wikipedia, searxng, brave, tavily }));
export const KEYLESS = ['duckduckgo', 'wikipedia'];
export const ALIASES = new Map(Object.entries({ ddg: 'duckduckgo', wiki: 'wikipedia', searx: 'searxng' }));
