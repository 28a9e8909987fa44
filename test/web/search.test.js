import { expect, test } from 'vitest';
import { searchWeb } from '../../src/runtime/features/web/search.ts';
import { endless, redirect, startSite, webOptions } from '../support/web.js';

const ENGINE_KEY = 'engine-0123456789abcdef';
const hit = (name) => ({ url: `https://${name}.test/`, title: name, content: '' });

async function search(pages, engines, options) {
  const site = await startSite(pages);
  const blocks = Object.entries(engines).map(([id, rest]) => `${id} {\nbase_url = "${site.url}/${id}"\n${rest}\n}`);
  const outcome = await searchWeb('潮 & moon', {
    ...webOptions(`search { engine {\n${blocks.join('\n')}\n} }`),
    ...options,
  });
  return { ...outcome, site, sent: (id) => site.requests.find(({ path }) => path.startsWith(`/${id}`)) };
}

test('each engine is asked in its own way, and the answers are merged', async () => {
  const keyed = `api_key = "${ENGINE_KEY}"`;
  const { status, results, sent, site } = await search(
    {
      '/ddg/html/': `<a class="result__a" href="https://duckduckgo.com/y.js?ad=1">Advert</a>
        <h2><a class="result__a" href="//duckduckgo.com/l/?uddg=http%3A%2F%2Fwww.a.test%2Fx%2F&amp;rut=1">A &amp; <b>B</b></a></h2>
        <a class="result__snippet">The <b>longest</b> one</a>`,
      '/wikipedia/w/rest.php/v1/search/page': {
        json: { pages: [{ key: 'Why?', title: 'Why?', excerpt: '<span>a</span> b' }] },
      },
      '/searxng/search': { json: { results: [hit('s'), { url: 'javascript:1' }, null] } },
      '/brave/res/v1/web/search': {
        json: { web: { results: [{ url: 'https://a.test/x?utm_source=b#top', title: 'A', description: 'short' }] } },
      },
      '/tavily/search': { json: { results: [hit('t')] } },
    },
    { ddg: '', wikipedia: 'weight = 0.5', searxng: '', brave: keyed, tavily: `${keyed}\nweight = 1.5` },
  );
  expect(status).toBe('complete');
  expect(results).toEqual([
    { url: 'https://a.test/x', title: 'A & B', snippet: 'The longest one', engines: ['duckduckgo', 'brave'] },
    { url: 'https://t.test/', title: 't', snippet: '', engines: ['tavily'] },
    { url: 'https://s.test/', title: 's', snippet: '', engines: ['searxng'] },
    { url: `${site.url}/wikipedia/wiki/Why%3F`, title: 'Why?', snippet: 'a b', engines: ['wikipedia'] },
  ]);
  const q = '潮 & moon';
  expect(new URLSearchParams(sent('ddg').body).get('q')).toBe(q);
  expect(sent('wikipedia').query).toEqual({ q, limit: '10' });
  expect(sent('searxng').query).toEqual({ q, format: 'json' });
  expect(sent('brave')).toMatchObject({ query: { q, count: '10' }, headers: { 'x-subscription-token': ENGINE_KEY } });
  expect(sent('tavily')).toMatchObject({
    body: JSON.stringify({ query: q, max_results: 10 }),
    headers: { authorization: `Bearer ${ENGINE_KEY}` },
  });
});

test.each([
  [{ status: 403 }, 'search.formats'],
  [{ status: 429 }, 'Try later'],
  [redirect('/elsewhere'), 'HTTP 302'],
  ['<html>', 'not JSON'],
  [{ json: { results: 1 } }, 'no list'],
  [endless('[', 'application/json'), 'not JSON'],
])('bad answer %# makes the search partial', async (page, cause) => {
  const pages = { '/searxng/search': page, '/tavily/search': { json: { results: [hit('t')] } } };
  expect(await search(pages, { searxng: '', tavily: 'api_key = "k"' })).toMatchObject({
    status: 'partial',
    results: [{ title: 't' }],
    failures: [{ engine: 'searxng', reason: expect.stringContaining(cause) }],
  });
});

test('it fails when no engine answers, and says why for each', async () => {
  const pages = { '/ddg/html/': '<form id="challenge-form">' };
  const { status, failures } = await search(pages, { ddg: '', brave: '', altavista: '', tavily: 'enabled = false' });
  expect(status).toBe('failed');
  expect(failures.map(({ reason }) => reason)).toEqual(
    ['CAPTCHA', 'brave.api_key', 'no such engine'].map((each) => expect.stringContaining(each)),
  );
  const silent = await search({ '/searxng/search': () => {} }, { searxng: '' }, { timeout: 0.1 });
  expect(silent).toMatchObject({ status: 'failed', failures: [{ reason: expect.stringContaining('within 0.1 s') }] });
});

test('the keyless engines are the default, and give way to any that the config enables', async () => {
  // Naming an engine that is not enabled lists those that are, and contacts none.
  const enabled = (acl) => searchWeb('q', { ...webOptions(acl), engines: ['none'] }).catch((error) => error.suggestion);
  expect(await enabled('')).toBe('The engines are duckduckgo, wikipedia.');
  expect(await enabled('search { engine { ddg { enabled = false } } }')).toBe('The engines are wikipedia.');
  expect(await enabled('search { engine { brave { } } }')).toBe('The engines are brave.');
});
