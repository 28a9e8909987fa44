import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { confinedScript, testBrowser } from '../support/browser.js';
import { open } from '../support/chat.js';
import { call as modelCall } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { childRequests, family, task } from '../support/subagents.js';
import { startMirror, useWorld } from '../support/use.js';
import { redirect, startSite } from '../support/web.js';
import { createWorld } from '../support/world.js';

const FORM = `<meta charset=utf-8><title>Order</title><form action=/done><input name=who aria-label=Who><input name=note id=note>
<input type=checkbox name=gift id=gift><select name=size><option>S<option value=l>Large</select><button>Send</button></form>
<button onclick="this.remove()">Once</button><button id=ask onclick="document.title=confirm('Sure?')">Ask</button>
<a href=/done target=_blank>More</a><button id=off disabled>Off</button><div style="height:9000px"></div>`;
const PAGES = {
  '/': FORM,
  '/done': '<title>Done</title><script>setTimeout(() => document.body.append("Thank you"), 200)</script><h1>Sent</h1>',
  '/faulty': '<img src=/gone.png><script>console.error("bad\\nstate"); null.x</script>',
  '/late': '<script>setTimeout(() => document.body.append("Filled"), 400)</script><body>',
  '/favicon.ico': { status: 204 },
};
const refOf = (snapshot, name) => new RegExp(`"${name}".*?\\[ref=(\\w+)`).exec(snapshot)[1];
const SOON = { timeout: 20_000 };

describeWith('chromium', 'the Browser domain', (chromium) => {
  async function setUp(env = {}) {
    const [site, browser] = [await startSite({ ...PAGES }), testBrowser(chromium)];
    const world = useWorld({ ...browser.env, ...env });
    const server = await world.serve('browser');
    const call = (name, input, options) => server.call(`agent_browser_${name}`, input, options);
    const ok = async (name, input) => {
      const { data, error } = await call(name, input);
      expect(error).toBeUndefined();
      return data.result;
    };
    const failure = async (name, input) => (await call(name, input)).error?.code.replace('use.browser.', '');
    return { site, browser, world, server, call, ok, failure };
  }

  test('fills in a form by refs and selectors, and moves between pages and tabs', async () => {
    const { site, ok, call, browser, world } = await setUp();
    const snapshot = await ok('open', { url: site.host });
    await ok('fill', { selector: refOf(snapshot, 'Who'), text: '李雷' });
    await ok('type', { selector: '#note', text: 'hi!' });
    await ok('press', { key: 'Backspace' });
    await ok('check', { selector: '#gift' });
    await ok('select', { selector: 'select', values: ['Large'] });
    await ok('click', { selector: `@${refOf(snapshot, 'Send')}` });
    await ok('wait_for_text', { text: 'Thank you' });
    expect(site.requests.find(({ path }) => path === '/done').query).toEqual({
      who: '李雷',
      note: 'hi',
      gift: 'on',
      size: 'l',
    });
    expect(await ok('read')).toBe('Done\n\n# Sent\n\nThank you');
    await ok('back');
    expect(await ok('get_url')).toBe(`${site.url}/`);
    await ok('uncheck', { selector: '#gift' });
    await ok('scroll', { y: 300 });
    expect(await ok('eval', { script: '[gift.checked, scrollY]' })).toBe('[false,300]');
    expect((await call('click', { selector: '#ask' })).data.problems).toEqual(['confirm dialog dismissed: Sure?']);
    await ok('click', { selector: '#ask', acceptDialog: true });
    expect(await ok('get_title')).toBe('true');
    const { images } = await call('screenshot', { fullPage: true });
    expect(Buffer.from(images[0].data, 'base64').toString('hex', 0, 2)).toBe('ffd8');

    await ok('click', { selector: 'text=More' });
    await expect.poll(() => ok('tab_list'), SOON).toContain(`* t1 ${site.url}/\n  t2 ${site.url}/done`);
    await ok('tab_switch', { tab: 't2' });
    await ok('wait_for_selector', { selector: 'h1' });
    expect(await ok('get_text', { selector: 'h1' })).toBe('Sent');
    await ok('tab_close');
    await ok('tab_close');
    expect(await ok('tab_new', { url: `${site.url}/done` })).toContain('heading "Sent"');
    await ok('close');
    await expect.poll(browser.processes, SOON).toEqual([]);
    expect(browser.profiles()).toEqual([]);
    expect(readdirSync(world.folder)).not.toContain('.config');
  });

  test('reports what a page gets wrong, and types each failure', async () => {
    const { site, ok, call, failure } = await setUp();
    expect(await failure('snapshot')).toBe('session_missing');
    expect((await call('open', { url: `${site.url}/faulty` })).data.problems.sort()).toEqual([
      'console error: bad state',
      `network: HTTP 404 GET ${site.url}/gone.png`,
      `uncaught: Cannot read properties of null (reading 'x') at ${site.url}/faulty:1:62`,
    ]);
    const snapshot = await ok('open', { url: site.url });
    await ok('click', { selector: refOf(snapshot, 'Once') });
    expect(await failure('click', { selector: refOf(snapshot, 'Once') })).toBe('reference_stale');
    await ok('reload');
    await ok('snapshot');
    expect(await failure('click', { selector: refOf(snapshot, 'Send') })).toBe('reference_stale');
    expect(await failure('click', { selector: 'f99e1' })).toBe('reference_stale');
    expect((await call('click', { selector: '#off', timeoutMs: 1500 })).text).toMatch(/browser.timeout.*not enabled/);
    expect(await failure('click', { selector: '[[' })).toBe('action_failed');
    expect(await failure('tab_switch', { tab: 't9' })).toBe('session_missing');
    expect(await failure('wait_ms', { ms: 1e9 })).toBe('use.input_invalid');
    site.pages['/drop'] = (request) => request.socket.destroy();
    expect(await failure('open', { url: `${site.url}/drop` })).toBe('navigation_failed');
    await ok('open', { url: site.url });
    expect(await failure('eval', { script: 'for (;;);', timeoutMs: 100 })).toBe('timeout');
    expect(await ok('open', { url: site.url })).toContain('Send');
  });

  test('a click that was stopped does not happen later', async () => {
    const { site, ok, call } = await setUp();
    await ok('open', { url: site.url });
    await expect(call('click', { selector: '#off' }, { signal: AbortSignal.timeout(500) })).rejects.toThrow();
    await ok('eval', { script: 'off.onclick = () => (document.title = "clicked"); off.disabled = false' });
    await ok('wait_ms', { ms: 1000 });
    expect(await ok('get_title')).toBe('Order');
  });

  test('no local file can be opened', async () => {
    const { site, world, ok, call, failure } = await setUp();
    const path = join(world.folder, 'private.txt');
    writeFileSync(path, 'PRIVATE');
    const file = `file://${path}`;
    for (const url of [
      file,
      ` FILE:${path}`,
      `fi\tle://${path}`,
      path,
      `view-source:${file}`,
      'chrome://version',
      'data:text/html,x',
      'javascript:1',
    ])
      for (const name of ['open', 'read', 'tab_new'])
        expect(await failure(name, { url })).toBe('url_scheme_unsupported');
    site.pages['/link'] = `<a href="${file}">go</a><iframe src="${file}"></iframe>`;
    site.pages['/hop'] = redirect(file);
    await ok('open', { url: `${site.url}/link` });
    await ok('click', { selector: 'a' });
    await call('eval', { script: `open("${file}"); location = "${file}"` });
    expect(await failure('eval', { script: `fetch("${file}")` })).toBe('action_failed');
    expect((await ok('snapshot')) + (await ok('tab_list'))).not.toMatch(/PRIVATE|t\d file:/);
    expect(await failure('open', { url: `${site.url}/hop` })).toBe('navigation_failed');
  });

  test('offline, only localhost is reached', async () => {
    const { site, ok, failure } = await setUp({ A3S_OFFLINE: '1' });
    let connections = 0;
    const outside = createServer((_, response) => response.end()).on('connection', () => connections++);
    await once(outside.listen(0, '127.0.0.2'), 'listening');
    onTestFinished(() => outside.close());
    const url = `http://127.0.0.2:${outside.address().port}/`;
    expect(await failure('open', { url })).toBe('offline');
    await ok('open', { url: site.url });
    expect(await failure('eval', { script: `fetch("${url}", { mode: "no-cors" })` })).toBe('action_failed');
    expect(connections).toBe(0);
  });

  test('a crash is reported once, and the next call works', async () => {
    const { site, browser, ok, failure } = await setUp();
    for (const kind of ['isMain', 'isRenderer']) {
      await ok('open', { url: site.url });
      const waiting = failure('wait_for_text', { text: 'never', timeoutMs: 30_000 });
      for (const { pid } of browser.processes().filter((each) => each[kind])) process.kill(pid, 'SIGKILL');
      expect(await waiting).toBe('crashed');
    }
    expect(await ok('open', { url: site.url })).toContain('Send');
  });

  test('kill -9 of its parent leaves no browser, and the next one clears its profile away', async () => {
    const { site, browser, world, ok } = await setUp();
    await ok('open', { url: site.url });
    process.kill(browser.processes().find(({ isMain }) => isMain).parent, 'SIGKILL');
    await expect.poll(browser.processes, SOON).toEqual([]);
    const { json } = await world.run(['use', 'browser', 'render', `${site.url}/done`, '--json']);
    expect(json.data).toMatchObject({ title: 'Done', status: 200, text: '# Sent\n\nThank you' });
    expect(browser.profiles()).toEqual([]);
  });

  test('a model has the worker check a page, and ending the session ends the browser', async () => {
    const [site, browser] = [await startSite({ ...PAGES }), testBrowser(chromium)];
    const step = (name, input) => ({ calls: [modelCall(`mcp__use_browser__agent_browser_${name}`, input)] });
    const job = [
      step('open', { url: site.url }),
      step('get_title', {}),
      step('eval', { script: '1' }),
      'An order form.',
    ];
    const world = await createWorld({
      script: family([{ calls: [task('use', 'job')] }, 'done'], { job }),
      config: 'permissions { allow = ["mcp__use_browser__agent_browser_open"] }',
      env: browser.env,
    });
    const session = await world.session({ mode: 'auto' });
    await session.send('check the page');
    const results = childRequests(world)
      .flatMap((request) => request.results)
      .join();
    expect(results).toMatch(/button "Send".*\nOrder\n.*Not run/s);
    await session.close();
    await expect.poll(browser.processes, SOON).toEqual([]);
  });

  test('waits for an empty page to fill, and takes keys and scripts as models write them', async () => {
    const { site, ok, call } = await setUp();
    for (const tool of ['open', 'read']) expect(await ok(tool, { url: `${site.url}/late` })).toContain('Filled');
    await ok('open', { url: site.url });
    await ok('fill', { selector: '#note', text: 'old' });
    for (const key of ['ctrl+a', 'backspace', 'N']) await ok('press', { key });
    for (const script of [
      'note.value',
      '() => note.value;',
      '(() => note.value)()',
      'return note.value',
      'await note.value',
      '(1); note.value',
    ])
      expect(await ok('eval', { script })).toBe('"N"');
    expect((await call('click', { selector: 'button' })).text).toMatch(/fits 4 elements.*Use a ref/s);
  });

  test('an approval names the element and its page, and a failed task gives its reason', async () => {
    const [site, browser] = [await startSite({ ...PAGES }), testBrowser(chromium)];
    const step = (name, input) => ({ calls: [modelCall(`mcp__use_browser__agent_browser_${name}`, input)] });
    const click = ({ results }) => step('click', { selector: refOf(results[0], 'Send') });
    const job = [step('open', { url: `${site.url}/?private` }), click, 'use.browser.refused: Nothing was sent.'];
    const { terminal } = await open(
      {
        script: family([{ calls: [task('use', 'job')] }, 'done'], { job }),
        config: 'permissions { allow = ["mcp__use_browser__agent_browser_open"] }',
        env: browser.env,
      },
      ['code'],
      { cols: 160 },
    );
    await terminal.enter('order it');
    await terminal.sees(`is the button "Send" on ${site.url}/. `, 50_000);
    await terminal.sees('? Browser click {');
    terminal.type('n');
    await terminal.sees('use.browser.refused: Nothing was sent.');
    await terminal.enter('/exit');
    await terminal.exited;
  });

  test('only looking runs unasked', async () => {
    const { server } = await setUp();
    const unasked = server.tools.filter(({ annotations: hints }) => hints.readOnlyHint && !hints.openWorldHint);
    expect(unasked.map(({ name }) => name.replace('agent_browser_', '')).join(' ')).toBe(
      'snapshot wait_ms wait_for_selector wait_for_text wait_for_load screenshot get_text console network resize emulate_media get_url get_title tab_list tab_switch doctor tools_profiles',
    );
  });

  test('a managed browser is installed only when asked for, verified, and then used', async () => {
    const files = {};
    const mirror = await startMirror(files);
    const { site, world, call, failure, ok } = await setUp({ A3S_BROWSER_EXECUTABLE: '' });
    const source = join(world.folder, 'shell');
    mkdirSync(source);
    writeFileSync(
      join(source, 'chrome-headless-shell'),
      confinedScript(chromium).replace('\n', `\nPATH='${process.env.PATH}'\n`),
      { mode: 0o755 },
    );
    const archive = execFileSync('tar', ['cz', 'shell'], { cwd: world.folder });
    const serve = (bytes) => {
      for (const name of ['linux64', 'linux-arm64']) files[`chrome-headless-shell-${name}.zip`] = bytes;
    };
    const env = {
      PATH: source,
      A3S_USE_MIRROR: mirror.url,
      A3S_BROWSER_SHA256: createHash('sha256').update(archive).digest('hex'),
    };
    const forbidden = await world.serve('browser', { ...env, A3S_NO_AUTO_INSTALL: '1' });
    expect((await forbidden.call('agent_browser_install')).error.code).toBe('use.browser.auto_install_disabled');
    const bare = await world.serve('browser', env);
    expect((await bare.call('agent_browser_open', { url: site.url })).error.code).toBe('use.browser.runtime_missing');
    expect(mirror.requests).toEqual([]);

    serve(archive.subarray(0, 50));
    expect((await bare.call('agent_browser_install')).error.code).toBe('use.install.checksum_mismatch');
    expect(existsSync(join(world.folder, 'data/use/browser/provider'))).toBe(false);
    serve(archive);
    expect((await bare.call('agent_browser_install')).data.changed).toBe(true);
    expect((await world.run(['install', 'use/browser', '--force', '--yes'], env)).code).toBe(0);
    serve(Buffer.from('broken'));
    expect((await world.run(['install', 'use/browser', '--force', '--yes'], env)).code).toBe(1);
    expect((await call('doctor')).data).toMatchObject({ readiness: 'ready', provider: 'managed' });
    expect(await failure('snapshot')).toBe('session_missing');
    expect(await ok('open', { url: site.url })).toContain('Send');
  });
});
