import { realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testBrowser } from '../support/browser.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { childRequests, family, task } from '../support/subagents.js';
import { useWorld } from '../support/use.js';
import { startSite } from '../support/web.js';
import { createWorld } from '../support/world.js';

const UPLOAD = `<input type=file id=file hidden onchange="show(files)"><button id=pick onclick="file.click()">Pick</button>
<p id=zone ondragover="return false" ondrop="event.preventDefault(); show(event.dataTransfer.files)">Zone</p><p id=out>
<script>const show = async ([one]) => (out.textContent = [one.name, one.type, await one.text()].join(' '))</script>`;
const PAGES = {
  '/': `<script>const seen = [], see = (what) => seen.push(what)</script>
<p id=a draggable=true onmouseenter="see('hover')" ondblclick="see('double')" oncontextmenu="see('menu ' + event.shiftKey)">A</p>
<p id=b ondragover="return false" ondrop="see('dropped')">B</p><button id=ask onclick="see(prompt('Name?'))">Ask</button>
<form action=/in><input id=who name=who><input type=checkbox id=keep name=keep><select name=size><option>S<option>L</select></form>
<input id=code onkeydown="if (event.key === 'Enter') fetch('/api', { method: 'POST', body: value }).then(() => location = '/in')">`,
  '/in': { body: '<title>In</title>', delay: 100 },
  '/api': { json: { ok: 1 }, delay: 100 },
  '/nested': `<h1>Top</h1><div id=host>slotted</div><iframe src=/frame></iframe><iframe hidden srcdoc=unseen></iframe><p>End</p>
<script>host.attachShadow({ mode: 'open' }).innerHTML = '<style>p { color: red }</style><p>Shadow <slot></slot></p>'</script>`,
  '/frame': '<input id=inner><p>Framed</p><script>setTimeout(() => document.body.append("Late"), 200)</script>',
  '/noisy': '<script>console.log("hello"); console.debug("fine")\nfunction pay() { null.x }\npay()</script>',
  '/upload': UPLOAD,
  '/favicon.ico': { status: 204 },
};
const step = (name, input) => ({ calls: [call(`mcp__use_browser__agent_browser_${name}`, input)] });

describeWith('chromium', 'the browser as a tester uses it', (chromium) => {
  test('gives input of each kind, and sees all of a page', async () => {
    const site = await startSite(PAGES);
    const world = useWorld(testBrowser(chromium).env);
    const server = await world.serve('browser');
    const run = async (name, input) => {
      const { data, error } = await server.call(`agent_browser_${name}`, input);
      expect(error).toBeUndefined();
      return data;
    };
    const ok = async (name, input) => (await run(name, input)).result;
    const open = (path) => ok('open', { url: site.url + path });

    await open('/');
    await ok('hover', { selector: '#a' });
    await ok('click', { selector: '#a', double: true });
    await ok('click', { selector: '#a', button: 'right', modifiers: ['Shift'] });
    await ok('drag', { selector: '#a', to: '#b' });
    const { problems } = await run('click', { selector: '#ask', dialogText: '李雷' });
    expect(problems).toEqual(['prompt dialog accepted: Name?']);
    expect(await ok('eval', { script: '[...new Set(seen)].join()' })).toBe('"hover,double,menu true,dropped,李雷"');
    await ok('resize', { width: 375, height: 600 });
    await ok('emulate_media', { colorScheme: 'dark' });
    const script = '(p) => [p.id, innerWidth, matchMedia("(prefers-color-scheme: dark)").matches]';
    expect(await ok('eval', { selector: '#b', script })).toBe('["b",375,true]');
    expect(await ok('snapshot', { find: 'ask' })).toMatch(/^- generic.*\n {2}- button "Ask".*$/);

    const fields = Object.entries({ '#keep': true, select: 'L', '#who': 'me' });
    await ok('fill_form', { fields: fields.map(([selector, value]) => ({ selector, value })) });
    expect((await run('press', { key: 'Enter' })).url).toBe(`${site.url}/in?who=me&keep=on&size=L`);
    await open('/');
    await ok('type', { selector: '#code', text: '42', submit: true });
    await expect.poll(() => ok('get_title'), { timeout: 20_000 }).toBe('In');
    const [number] = /^\d+(?=\. POST .* HTTP 200$)/.exec(await ok('network', { filter: '/api', all: true }));
    expect(await ok('network', { number: Number(number) })).toMatch(/^POST .*\n\n42\n\nHTTP 200\n/s);

    await open('/nested');
    await ok('wait_for_text', { text: 'late' });
    await ok('wait_for_text', { text: 'unseen', gone: true });
    expect(await ok('get_text')).toBe('Top\n\nShadow slotted\n\nFramed\n\nLate\n\nEnd');
    expect(await ok('read')).toBe('Top\n\n# Top\n\nShadow slotted\n\nFramed\n\nLate\n\nEnd');
    const [, inner] = /textbox \[ref=(\w+)/.exec(await ok('snapshot'));
    await ok('click', { selector: inner });
    await ok('press', { key: 'x' });
    expect(await ok('eval', { selector: inner, script: 'element.value' })).toBe('"x"');

    await open('/noisy');
    expect((await ok('console')).replaceAll(site.url, '').split('\n')).toEqual([
      'console log: hello',
      '    at /noisy:1:17',
      "uncaught: TypeError: Cannot read properties of null (reading 'x')",
      '    at pay (/noisy:2:23)',
      '    at /noisy:3:1',
    ]);

    const folder = realpathSync(world.folder);
    await open('/upload');
    for (const [tool, selector] of [
      ['upload', '#file'],
      ['upload', '#pick'],
      ['drop', '#zone'],
    ]) {
      writeFileSync(join(folder, 'a.csv'), selector);
      await ok(tool, { selector, paths: [join(folder, 'a.csv')] });
      await ok('wait_for_text', { text: `a.csv text/csv ${selector}` });
    }
    const refused = await server.call('agent_browser_upload', { selector: '#file', paths: [folder] });
    expect(refused.text).toContain('not a regular file');
  });

  test("checks the sandbox's dev server, whose page gets no secret and reaches no server of the user's", async () => {
    const users = await startSite({ '/': "The user's own" });
    const [closed, allowed] = [await startSite(), await startSite()];
    const page = `${UPLOAD}<script>Promise.allSettled(["${closed.url}", "${allowed.url}"].map((url) =>
      fetch(url, { mode: 'no-cors' }))).then(() => document.body.append('Tried'))</script>`;
    const serve = `node -e "http.createServer((_, r) => r.setHeader('content-type', 'text/html').end(fs.readFileSync('index.html'))).listen(${users.port})"`;
    const bash = (command, more) => ({ calls: [call('bash', { command, ...more })] });
    const upload = (path) => step('upload', { selector: '#file', paths: [path] });
    const job = [
      step('open', { url: `localhost:${users.port}` }),
      step('wait_for_text', { text: 'Tried' }),
      ...['.env', 'notes.txt', '../outside.txt', 'a.txt'].map(upload),
      step('wait_for_text', { text: 'a.txt text/plain fine' }),
      step('open', { url: `${closed.url}/direct` }),
      'It works.',
    ];
    const main = [
      bash(serve, { background: true }),
      bash(`until (: < /dev/tcp/127.0.0.1/${users.port}); do sleep 0.1; done 2> /dev/null`),
      { calls: [task('use', 'job')] },
      'done',
    ];
    const world = await createWorld({
      script: family(main, { job }),
      files: { 'index.html': page, 'a.txt': 'fine', '.env': 'API_TOKEN=hunter2hunter2', '../outside.txt': 'x' },
      config: `permissions { allow = ["mcp__use_browser__*", "read(.env)"] }\nsandbox { allow_hosts = ["${allowed.host}"] }`,
      env: testBrowser(chromium).env,
    });
    symlinkSync('.env', world.path('notes.txt'));
    await (await world.session({ mode: 'auto' })).send('check the page');
    const { results } = childRequests(world).at(-1);
    expect(results.slice(0, 7)).toEqual([
      expect.stringMatching(/runs in the sandbox.*button "Pick"/s),
      expect.stringContaining('Done.'),
      ...Array(3).fill(expect.stringContaining('never uploaded')),
      ...Array(2).fill(expect.stringContaining('Done.')),
    ]);
    const paths = ({ requests }) => requests.map(({ path }) => path).filter((path) => path !== '/favicon.ico');
    expect([users, closed, allowed].map(paths)).toEqual([[], ['/direct'], ['/']]);
  });
});
