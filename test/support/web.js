import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Secrets } from '../../src/runtime/config/secrets.ts';
import { configOf, parseConfig } from '../../src/runtime/sdk/config-sections.ts';
import { listen } from './listen.js';

export { endless, pdfOf } from './pages.js';

export const article = (title, ...paragraphs) =>
  `<!doctype html><title>${title}</title><main><h1>${title}</h1>${paragraphs.map((each) => `<p>${each}</p>`).join('')}</main>`;

/**
 * A site on loopback. A page is HTML, `{ body, type, status, headers, delay }`, `{ json }`, or a function of Node's
 * request and response. `pages` can be added to later.
 */
export async function startSite(pages = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://site');
    const { method, headers: sent } = request;
    requests.push({
      method,
      path: pathname,
      query: Object.fromEntries(searchParams),
      headers: sent,
      body: await text(request),
    });
    const page = pages[pathname] ?? { status: 404 };
    if (typeof page === 'function') return page(request, response);
    const {
      json,
      body = JSON.stringify(json),
      status = 200,
      headers,
      delay,
      ...rest
    } = typeof page === 'string' ? { body: page } : page;
    if (delay) await sleep(delay);
    response
      .writeHead(status, { 'content-type': rest.type ?? (json ? 'application/json' : 'text/html'), ...headers })
      .end(body);
  });
  const port = await listen(server);
  return { pages, requests, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}

/**
 * A site, a SearXNG-shaped engine, and the `config` text that points a3s at only those. `results` is a list, or a
 * function from the query to one, of paths or `{ url, title, content }`. By default every query finds every page.
 */
export async function startWeb({ pages = {}, results = () => Object.keys(pages) } = {}) {
  const site = await startSite(pages);
  const engine = await startSite({
    async '/search'(request, response) {
      const query = new URL(request.url, site.url).searchParams.get('q');
      const found = (typeof results === 'function' ? await results(query) : results)
        .map((each) => (typeof each === 'string' ? { url: each } : each))
        .map((each) => ({ title: each.url, content: '', ...each, url: new URL(each.url, site.url).href }));
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ query, results: found, unresponsive_engines: [] }));
    },
  });
  const config = `web { allow_private_hosts = ["${site.host}"] }
search { engine { searxng { base_url = "${engine.url}" } } }
`;
  return { ...site, engine, config };
}

/** What `fetchPage` and `searchWeb` take, from config text. */
export function webOptions(acl = '', env = {}) {
  const config = configOf(parseConfig('config', acl, env), env);
  return { config, secrets: new Secrets(config), signal: new AbortController().signal };
}

export const redirect = (location, status = 302) => ({ status, headers: { location } });
