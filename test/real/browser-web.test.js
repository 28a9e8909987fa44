import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { delimiter, dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fetchPage } from '../../src/runtime/features/web/fetch.ts';
import { searchWeb } from '../../src/runtime/features/web/search.ts';
import { testBrowser } from '../support/browser.js';
import { describeWith } from '../support/programs.js';
import { article, redirect, startSite, startWeb, webOptions } from '../support/web.js';
import { createWorld } from '../support/world.js';

const shell = (script) => `<!doctype html><title>App</title><div id="root"></div><script>${script}</script>`;

describeWith('chromium', 'the browser behind the web tools', (chromium) => {
  function setUp(config) {
    const browser = testBrowser(chromium);
    return { browser, options: { ...webOptions(config, { PATH: process.env.PATH, ...browser.env }), mayRender: true } };
  }

  test('web_fetch runs a page that needs it, and contacts only the hosts that it may', async () => {
    const other = await startSite();
    const site = await startSite({
      '/': { body: shell('import("/old.js")'), headers: { 'set-cookie': 'seen=1' } },
      '/old.js': redirect('/app.js'),
      '/app.js': {
        type: 'text/javascript',
        body: `await fetch("${other.url}/x").catch(() => {});
          root.innerHTML = "<h1>" + (await (await fetch("/api", { method: "POST", body: "问" })).json()).title + "</h1>"`,
      },
      '/api': { json: { title: '潮汐' } },
    });
    const browser = testBrowser(chromium);
    const config = `web { allow_private_hosts = ["${site.host}", "${other.host}"] }\npermissions { allow = ["web_fetch(${site.host})"] }`;
    const session = await (await createWorld({ config, env: browser.env })).session();
    const [{ text }] = (await session.governedTool('web_fetch', { url: site.url })).content;
    expect(text).toContain('# 潮汐');
    expect(text).toContain(`requests to ${other.host} were not allowed`);
    expect(site.requests.at(-1)).toMatchObject({ method: 'POST', body: '问', headers: { cookie: 'seen=1' } });
    expect(other.requests).toEqual([]);
    await expect.poll(browser.processes, { timeout: 20_000 }).toEqual([]);
  });

  test('a browser that the agent could have written is not run', async () => {
    const site = await startSite({ '/': shell('root.append("Filled")') });
    const config = `web { allow_private_hosts = ["${site.host}"] }\npermissions { allow = ["web_fetch(${site.host})"] }`;
    const world = await createWorld({ config, files: { 'bin/chromium': '#!/bin/sh\ntouch "$0.ran"\n' } });
    world.sh('chmod +x bin/chromium');
    const { A3S_BROWSER_EXECUTABLE, TMPDIR } = testBrowser(chromium).env;
    const PATH = [world.path('bin'), dirname(A3S_BROWSER_EXECUTABLE), process.env.PATH].join(delimiter);
    Object.assign(world.env, { PATH, TMPDIR });
    const [{ text }] = (await (await world.session()).governedTool('web_fetch', { url: site.url })).content;
    expect(world.exists('bin/chromium.ran')).toBe(false);
    expect(text).toContain('Filled');
  });

  test('the address guard and deny rules hold for each kind of request', async () => {
    let contacts = 0;
    const closed = createServer((socket) => socket.destroy()).on('connection', () => contacts++);
    const udp = createSocket('udp4').on('message', () => contacts++);
    await Promise.all([once(closed.listen(0, '127.0.0.1'), 'listening'), once(udp.bind(0, '127.0.0.1'), 'listening')]);
    onTestFinished(() => void [closed.close(), udp.close()]);
    const host = `127.0.0.1:${closed.address().port}`;
    const site = await startSite({
      '/': shell(`for (const to of ["http://${host}/", "/secret/a", "/hop", "/hop-denied"]) {
          fetch(to); navigator.sendBeacon(to, "x"); new EventSource(to).onerror = (event) => event.target.close(); open(to);
          for (const tag of ["script", "iframe", "img"]) document.head.append(Object.assign(document.createElement(tag), { src: to }));
        }
        document.head.append(Object.assign(document.createElement("link"), { rel: "preconnect", href: "http://${host}" }));
        new WebSocket("ws://${host}"); new Worker("/worker.js"); navigator.serviceWorker.register("/worker.js");
        const peer = new RTCPeerConnection({ iceServers: [{ urls: ["stun:127.0.0.1:${udp.address().port}", "turn:${host}?transport=tcp"], username: "a", credential: "b" }] });
        peer.createDataChannel(""); peer.setLocalDescription();
        setTimeout(() => root.append("Filled"), 1000)`),
      '/worker.js': {
        type: 'text/javascript',
        body: `fetch("http://${host}/"); fetch("/secret/b"); fetch("/from-worker")`,
      },
      '/hop': redirect(`http://${host}/`),
      '/hop-denied': redirect('/secret/c'),
    });
    const { options } = setUp(
      `web { allow_private_hosts = ["${site.host}"] }\npermissions { deny = ["web_fetch(${site.host}/secret)"] }`,
    );
    expect((await fetchPage(site.url, { ...options, timeout: 50 })).text).toBe('Filled');
    const paths = site.requests.map(({ path }) => path);
    expect(paths).toEqual(expect.arrayContaining(['/hop', '/hop-denied', '/from-worker']));
    expect([contacts, paths.filter((path) => path.startsWith('/secret'))]).toEqual([0, []]);
  });

  test('a page with text needs no browser, and without one the page comes as it was served', async () => {
    const site = await startSite({ '/': `${article('Tides', 'They rise.')}<script></script>`, '/app': shell('') });
    const config = `web { allow_private_hosts = ["${site.host}"] }`;
    const options = { ...webOptions(config, { A3S_BROWSER_EXECUTABLE: '/no/browser' }), mayRender: true };
    expect((await fetchPage(site.url, options)).note).toBeUndefined();
    expect(await fetchPage(`${site.url}/app`, options)).toMatchObject({
      title: 'App',
      note: expect.stringMatching(/was not run: A3S_BROWSER_EXECUTABLE is \/no\/browser/),
    });
  });

  test('web_search asks a browser engine only when the others give too few results', async () => {
    const wrapped = `/ck/a?u=a1${Buffer.from('https://tides.example/').toString('base64url')}`;
    const row = `<li class=b_algo><cite>x</cite><h2><a href=${wrapped}>Tides</a></h2><p>They <b>rise</b>.</li>`;
    const rendered = await startSite({
      '/search': shell(`root.innerHTML = ${JSON.stringify(row)}`),
      '/s': '<meta charset=utf-8><div class="result c-container" mu="https://chao.example/"><h3><a href=/link>潮汐</a></h3>涨落</div>',
    });
    const web = await startWeb({ results: (query) => (query === 'common' ? ['/1', '/2', '/3'] : []) });
    const engines = Object.entries({ searxng: web.engine, bing: rendered, baidu: rendered });
    const { options } =
      setUp(`search {\nengine {\n${engines.map(([id, { url }]) => `${id} { base_url = "${url}" }\n`).join('')}}\n}
permissions { deny = ["web_fetch"] }`);
    expect((await searchWeb('common', options)).results).toHaveLength(3);
    expect((await searchWeb('rare', { ...options, config: { ...options.config, offline: true } })).status).toBe(
      'failed',
    );
    expect(rendered.requests).toEqual([]);
    expect(await searchWeb('rare', options)).toEqual({
      status: 'complete',
      failures: [],
      results: [
        { url: 'https://tides.example/', title: 'Tides', snippet: 'They rise.', engines: ['bing'] },
        { url: 'https://chao.example/', title: '潮汐', snippet: '涨落', engines: ['baidu'] },
      ],
    });
  });
});
