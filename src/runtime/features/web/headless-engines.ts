import { parseHtml } from '../../base/html/html.ts';
import { Rule } from '../../permissions/rules/rule.ts';
import type { EngineSettings } from './config.ts';
import type { Answer } from './engines.ts';
import type { WebOptions } from './request.ts';

/** An engine whose result page is read in a browser. Each result is an element with a link in its heading. */
interface HeadlessEngine {
  baseUrl: string;
  path: string;
  parameter: string;
  resultClass: RegExp;
  noResultClass: RegExp;
}

export const HEADLESS_ENGINES = new Map<string, HeadlessEngine>(
  Object.entries({
    bing: {
      baseUrl: 'https://www.bing.com',
      path: 'search',
      parameter: 'q',
      resultClass: /\bb_algo\b/,
      noResultClass: /\bb_no\b/,
    },
    baidu: {
      baseUrl: 'https://www.baidu.com',
      path: 's',
      parameter: 'wd',
      resultClass: /^result(-op)? .*c-container/,
      noResultClass: /\b(nors|content_none)\b/,
    },
  }),
);

export const needsBrowser = (id: string): boolean => HEADLESS_ENGINES.has(id);

export async function askInBrowser(
  id: string,
  settings: EngineSettings,
  query: string,
  seconds: number,
  options: WebOptions,
): Promise<Answer> {
  const engine = HEADLESS_ENGINES.get(id) as HeadlessEngine;
  const url = new URL(settings.baseUrl ?? engine.baseUrl);
  url.pathname = url.pathname.replace(/(\/search)?\/?$/, `/${engine.path}`);
  url.searchParams.set(engine.parameter, query);

  // The engine's address is the user's own choice, and a ban of all fetching is no ban of searching.
  const { web, permissions } = options.config.settings;
  const forEngine = {
    ...options.config.settings,
    web: { ...web, allowPrivateHosts: [url.host] },
    permissions: { ...permissions, deny: permissions?.deny?.filter((text) => !new Rule(text).coversAll) },
  };
  const { renderPage } = await import('./render.ts');
  const page = await renderPage(url.href, seconds, { ...options, config: { ...options.config, settings: forEngine } });
  return readResults(page.html, engine, page.url);
}

async function readResults(html: string, engine: HeadlessEngine, base: string): Promise<Answer> {
  const hits: { url: string; title: string; snippet: string }[] = [];
  const fields: ('title' | 'snippet' | 'skipped' | undefined)[] = [];
  let saysNone = false;
  await parseHtml(html, {
    open(name, { class: names = '', href, mu = '' }) {
      let field = fields.at(-1);
      saysNone ||= engine.noResultClass.test(names);
      if (!field && engine.resultClass.test(names)) {
        // Baidu gives the real address beside its own link to it.
        hits.push({ url: mu, title: '', snippet: '' });
        field = 'snippet';
      } else if (field && /^(script|style|cite)$/.test(name)) field = 'skipped';
      else if (field === 'snippet' && /^h[23]$/.test(name) && !hits.at(-1)?.title) field = 'title';
      const hit = hits.at(-1);
      if (hit && field === 'title' && href && URL.canParse(href, base)) hit.url ||= targetOf(new URL(href, base));
      fields.push(field);
    },
    text(piece) {
      const hit = hits.at(-1);
      const field = fields.at(-1);
      if (hit && (field === 'title' || (field === 'snippet' && hit.title))) hit[field] += piece;
    },
    close: () => fields.pop(),
  });
  if (hits.length === 0 && !saysNone) throw new Error('it sent no result page, and may be asking for a CAPTCHA');
  return { hits };
}

/** Bing links to its own click counter, with the address in base64. */
function targetOf(link: URL): string {
  const wrapped = link.pathname === '/ck/a' && link.searchParams.get('u');
  return wrapped ? Buffer.from(wrapped.slice(2), 'base64url').toString() : link.href;
}
