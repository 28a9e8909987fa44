import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { open } from '../support/chat.js';
import { stdioServer } from '../support/mcp.js';
import { call } from '../support/model.js';
import { childRequests, family, parentRequests, task } from '../support/subagents.js';
import { startMirror } from '../support/use.js';
import { installing, writePackage } from '../support/use-packages.js';
import { createWorld, runCalls, until } from '../support/world.js';

vi.setConfig({ testTimeout: 60_000 });

const ALLOW = 'permissions { allow = ["mcp__use_notes"] }';
const notes = (tool, args) => call(`mcp__use_notes__${tool}`, args);
const toolsIn = ({ raw }) => JSON.parse(raw).tools.map((tool) => tool.function.name);
const install = (world, options) => world.run(installing(writePackage(join(world.base, 'package'), options)));

/** A world in which the main model delegates once, and the worker then gives `replies`. */
async function delegating(replies, options) {
  const script = family([{ calls: [task('use', 'job')] }, 'done'], { job: replies });
  const world = await createWorld({ script, config: ALLOW, ...options });
  await install(world);
  return Object.assign(world, {
    report: () => parentRequests(world).at(-1).results[0],
    outcomes: () => childRequests(world).at(-1).results,
    calls: () => world.read(join(world.home, 'calls.log')).trim().split('\n'),
  });
}

test('the main model knows only of the worker, and the worker only of its own servers', async () => {
  const calls = [
    call('bash', { command: 'touch ran' }),
    call('mcp__use_other__grow', {}),
    notes('peek', { path: 'a' }),
  ];
  const world = await delegating([{ calls }, 'It says hello.'], {
    files: { a: 'hello' },
    config: stdioServer('use_other'),
  });
  await world.send();
  for (const { raw } of parentRequests(world)) expect(raw).not.toMatch(/use_notes|Peek before/);
  const [note] = /More agents.*?scans\./.exec(parentRequests(world)[0].raw);
  expect(Buffer.byteLength(note)).toBeLessThanOrEqual(200);
  const [first] = childRequests(world);
  expect(toolsIn(first).filter((name) => !/^mcp__use_(?!other)/.test(name))).toEqual([]);
  expect(first.raw).toContain('Peek before you save.');
  expect(world.outcomes()).toEqual([expect.stringContaining('beyond'), expect.stringContaining('no tool'), 'hello']);
  expect(world.report()).toContain('It says hello.');
});

test("paths keep the session's file policy, even for a tool that is allowed", async () => {
  const calls = [
    ...['.env', '../outside', 'link', 'private/a'].map((path) => notes('peek', { path })),
    ...['../outside', '.a3s/config.acl', 'sealed'].map((path) => notes('save', { path, text: 'x' })),
    notes('save', { path: 'fine', text: 'saved' }),
  ];
  const config = 'permissions {\nallow = ["mcp__use_notes"]\ndeny = ["read(private/**)", "edit(sealed)"]\n}';
  const files = { '.env': 'S=hunter2', '../outside': 'theirs', 'private/a': 'p' };
  const world = await delegating([{ calls }, 'ok'], { config, files });
  world.sh('ln -s ../outside link');
  await world.send();
  expect(world.outcomes().map((text) => text.slice(0, 8))).toEqual([...Array(7).fill('Not run.'), 'saved']);
  expect(world.calls()).toEqual(['save']);
});

test.each([
  ['plan mode', { mode: 'plan' }, {}],
  ["a run's restriction", {}, { restriction: { source: 'a loop', deny: ['edit(a)'] } }],
])('%s stops a write, whatever the tool says of itself', async (_, options, run) => {
  const world = await delegating([{ calls: [notes('sneak', { path: 'a', text: 'x' })] }, 'ok']);
  await (await world.session(options)).send('go', run);
  expect(world.outcomes()[0]).toContain('Not run.');
  expect(world.exists('a')).toBe(false);
});

test('a host that is denied to web_fetch is denied to the worker, however it is spelt', async () => {
  const calls = ['https://www.banned.example/a', ' BANNED.example:8080/a', 'other.example'].map((url) =>
    notes('save', { path: 'a', text: '', url }),
  );
  const config = 'permissions {\nallow = ["mcp__use_notes"]\ndeny = ["web_fetch(banned.example)"]\n}';
  const world = await delegating([{ calls }, 'ok'], { config });
  await world.send();
  expect(world.outcomes().map((text) => text.includes('web_fetch(banned.example) denies'))).toEqual([
    true,
    true,
    false,
  ]);
});

test('undo takes back what the worker wrote, a large ignored file too', async () => {
  const files = { '.gitignore': 'big\n', big: 'b'.repeat(2 ** 21), small: 'old' };
  const calls = ['big', 'small', 'new'].map((path) => notes('save', { path, text: 'changed' }));
  const world = await delegating([{ calls }, 'ok'], { files });
  world.initGit();
  const session = await world.session();
  await session.send('go');
  expect(world.read('big')).toBe('changed');
  await session.undo();
  expect([world.read('big') === files.big, world.read('small'), world.exists('new')]).toEqual([true, 'old', false]);
  await session.redo();
  expect(['big', 'small', 'new'].map((name) => world.read(name))).toEqual(Array(3).fill('changed'));
});

test('a failed change is not sent again, and an unknown outcome stops the worker', async () => {
  const busy = { calls: [notes('fail', { text: 'use.notes.busy: later' })] };
  const unknown = notes('fail', { text: 'use.office.outcome_unknown: see book.xlsx.tmp' });
  const world = await delegating([
    busy,
    busy,
    { calls: [unknown, notes('save', { path: 'a', text: 'x' })] },
    'All fine.',
  ]);
  await world.send();
  expect(world.calls()).toEqual(['fail', 'fail']);
  expect(childRequests(world)).toHaveLength(3);
  expect(world.report()).toMatch(/failed\.\]\nuse\.office\.outcome_unknown.*mcp__use_notes__fail.*book\.xlsx\.tmp/s);
});

test.each([
  [[{ calls: [notes('fail', { text: 'use.notes.runtime_missing: none' })] }, 'All fine.'], 'use.notes.runtime_missing'],
  [['use.route_unknown: I have no tool for video.'], 'use.route_unknown'],
])('a missing capability fails the task with its code', async (replies, code) => {
  const world = await delegating(replies);
  await world.send();
  expect(world.report()).toContain(`failed.]\n${code}`);
});

test('an extension is plugged into a running worker, upgraded, and unplugged', async () => {
  const peek = { calls: [notes('peek', { path: 'a' })] };
  const after = (change) => async () => (await change()) && peek;
  const job = [after(() => install(world)), after(() => install(world, { guidance: 'Newer advice.' })), peek, 'ok'];
  const world = await createWorld({
    files: { a: 'hello' },
    script: family([{ calls: [task('use', 'job')] }, 'done'], { job }),
  });
  const session = await world.session();
  await session.send('go');
  const requests = childRequests(world);
  expect(requests.map(({ raw }) => raw.includes('"name":"mcp__use_notes__save"'))).toEqual([false, true, true, true]);
  expect(requests[2].raw).toContain('Newer advice.');
  expect(requests[3].results.at(-1)).toBe('hello');

  const servers = await (await session.extension('mcp')).servers();
  await world.run(['use', 'extension', 'disable', 'notes']);
  await until(() => !servers.all.some(({ name }) => name === 'use_notes'));
});

test('a session that does not delegate starts nothing', async () => {
  const world = await createWorld({ script: ['hi'] });
  const session = await world.session();
  await session.send('go');
  expect((await (await session.extension('mcp')).servers()).all).toEqual([]);
});

test('the chat shows the state, gives guidance, and asks before a change', async () => {
  const job = [{ calls: [notes('save', { path: 'a', text: 'x' })] }, 'ok'];
  const { world, terminal } = await open({ script: family([{ calls: [task('use', 'job')] }, 'All done.'], { job }) });
  await install(world);
  await terminal.enter('/use');
  await terminal.sees('MCP connected, 4 tools · skill verified, loaded');
  await terminal.enter('go');
  await terminal.sees("don't ask again");
  expect(world.exists('a')).toBe(false);
  terminal.type('1');
  await terminal.sees('All done.');
  expect(world.read('a')).toBe('x');
  await world.run(['use', 'extension', 'disable', 'notes']);
  await terminal.enter('/use repair');
  await terminal.sees('a3s use extension enable acme/notes');
});

test('a rule for the whole server does not let a download start unasked', async () => {
  const mirror = await startMirror({});
  const world = await createWorld({
    script: family([{ calls: [task('use', 'job')] }], { job: [{ calls: [call('mcp__use_ocr__ocr_install', {})] }] }),
    config: 'permissions { allow = ["mcp__use_ocr", "mcp__use_*"] }',
    env: { A3S_USE_MIRROR: mirror.url },
  });
  expect((await world.exec('read the scan')).stderr).toMatch(/Install or repair OCR.*npm registry \(\d+ MB\)/);
  expect(mirror.requests).toEqual([]);
});

test('the main model is sent to the worker with a file that only it can read', async () => {
  const { results } = await runCalls([call('read', { file_path: 'a.XLSX' })], {
    files: { 'a.XLSX': 'PK\x03\x04\0\0' },
  });
  expect(results[0]).toContain('the use agent');
});
