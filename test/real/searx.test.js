import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { searchWeb } from '../../src/runtime/features/web/search.ts';
import { describeWith, freePort } from '../support/programs.js';
import { startSite, webOptions } from '../support/web.js';
import { scratchFolder } from '../support/world.js';

describeWith('searx', 'a real searx', (program) => {
  test('answers a search, and a dead engine behind it makes that partial', async () => {
    const rows = { json: [{ url: 'https://a.test/tides', title: '潮汐', text: 'They rise & fall.' }] };
    const upstream = await startSite({ '/one': rows, '/two': rows });
    const [folder, port] = [scratchFolder(), await freePort()];
    const engines = ['one', 'two'].map((name) => ({
      name,
      shortcut: name,
      engine: 'json_engine',
      categories: 'general',
      enable_http: true,
      search_url: `${upstream.url}/${name}?q={query}`,
      url_query: 'url',
      title_query: 'title',
      content_query: 'text',
    }));
    // Debian's example is under /usr/share/doc, which slim images leave out.
    const settings = {
      general: { debug: false, instance_name: 'test' },
      brand: {},
      search: { safe_search: 0, autocomplete: '', default_lang: '', ban_time_on_fail: 5, max_ban_time_on_fail: 120 },
      server: { port, bind_address: '127.0.0.1', secret_key: 'test', base_url: false, image_proxy: false },
      ui: {
        static_path: '/usr/share/python3-searx/static',
        templates_path: '/usr/share/python3-searx/templates',
        default_theme: 'oscar',
        default_locale: '',
      },
      outgoing: { request_timeout: 10 },
      locales: { en: 'English' },
      doi_resolvers: { local: upstream.url },
      default_doi_resolver: 'local',
      engines,
    };
    writeFileSync(join(folder, 'settings.yml'), JSON.stringify(settings));
    const env = {
      PATH: process.env.PATH,
      HOME: folder,
      TMPDIR: folder,
      SEARX_SETTINGS_PATH: join(folder, 'settings.yml'),
    };
    const child = spawn(program, { env, stdio: 'ignore' });
    onTestFinished(() => child.kill('SIGKILL'));
    const url = `http://127.0.0.1:${port}`;
    const config = await vi.waitFor(async () => (await fetch(`${url}/config`)).json(), {
      timeout: 40_000,
      interval: 200,
    });
    // No query is sent until it is certain that only the local engines would get it.
    expect(config.engines.map(({ name }) => name).sort()).toEqual(['one', 'two']);

    const options = webOptions(`search { engine { searxng { base_url = "${url}" } } }`);
    const results = [
      { url: 'https://a.test/tides', title: '潮汐', snippet: 'They rise & fall.', engines: ['searxng'] },
    ];
    expect(await searchWeb('潮汐 & moon', options)).toEqual({ status: 'complete', results, failures: [] });
    expect(upstream.requests[0].query.q).toBe('潮汐 & moon');

    upstream.pages['/two'] = { status: 500 };
    const failures = [{ engine: 'searxng', reason: expect.stringContaining('two') }];
    expect(await searchWeb('tides', options)).toEqual({ status: 'partial', results, failures });
  });
});
