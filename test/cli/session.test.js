import { cpSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { MemorySessionStore } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { KEYS } from '../support/terminal.js';
import { createWorld, ROOT } from '../support/world.js';

const FOLDER = '.a3s/tui/sessions/v1/sessions';
const session = (world, ...args) => world.run(['code', 'session', ...args]);
const dataOf = async (running) => JSON.parse((await running).stdout).data;
const save = async (world, ...args) => (await dataOf(world.exec('--json', ...args))).sessionId;

test('list gives first prompts and turns, whatever the logs hold, and needs no config', async () => {
  const world = await createWorld({ files: { 'AGENTS.md': 'rules\n'.repeat(5000) } });
  expect(await dataOf(session(world, 'list', '--json'))).toEqual({ sessions: [] });
  world.write('long.txt', '"长"😀\n'.repeat(30_000));
  world.write(world.configPath, world.read(world.configPath).replace('"m" {', '"m" { limit { context = 9000000 }'));
  const id = await save(world, '--prompt-file', 'long.txt');
  await save(world, '\n{"type":"message","message":{"role":"user","content":[', '--resume', id);
  cpSync(join(ROOT, 'test/fixtures/session-format-1.jsonl'), world.path(`${FOLDER}/old.jsonl`));
  world.write(`${FOLDER}/%zz.jsonl`, 'stray');
  world.write(`${FOLDER}/junk.jsonl`, '\0\0\0');
  world.write(world.configPath, 'broken {');
  const { sessions } = await dataOf(session(world, 'list', '--json'));
  expect(Object.fromEntries(sessions.map((each) => [each.id, [each.prompt, each.turns]]))).toEqual({
    [id]: ['"长"😀 '.repeat(50).trim(), 2],
    old: ['Rename x.', expect.any(Number)],
    junk: ['', 0],
  });
  expect((await session(world, 'show', 'old')).stdout).toContain('> Rename x.');
});

test('export keeps each text in its place, and works on a session that is open elsewhere', async () => {
  const hostile = '```\n# not a heading\n\x1b[2J\x9b';
  const world = await createWorld({
    files: { f: hostile },
    script: [
      { calls: [call('read', { file_path: 'f' }), call('write', { file_path: 'g', content: 'new\n' })] },
      'Cut:\n```js\nhalf',
    ],
  });
  const id = await save(world, hostile, '--mode', 'auto');
  await save(world, 'second', '--resume', id);
  await world.terminal(['resume']).sees('% context');
  const [log] = world.sessionFiles();
  const before = [world.read(log), statSync(log).mtimeMs];

  const { stdout } = await session(world, 'export', id.slice(0, 5));
  const tokens = marked.lexer(stdout);
  const textsOf = (type) => tokens.filter((token) => token.type === type).map(({ text }) => text);
  expect(textsOf('heading')).toEqual([`Session ${id}`, 'You', 'a3s', 'You', 'a3s']);
  expect(textsOf('code')).toEqual([expect.stringContaining('not a heading'), expect.stringContaining('+new'), 'half']);
  const brief = (await session(world, 'show')).stdout;
  expect([brief.includes('- **Write** `g`'), brief.includes('+new')]).toEqual([true, false]);

  const lines = (text) => text.trim().split('\n').map(JSON.parse);
  const jsonl = (await session(world, 'export', '--format', 'jsonl')).stdout;
  expect(lines(jsonl)).toEqual(lines(before[0]));
  for (const text of ['\x1b', '\x9b']) expect(stdout + jsonl).not.toContain(text);
  await session(world, 'export', '--file', 'out/s.json');
  expect(JSON.parse(world.read('out/s.json'))).toMatchObject({ id, model: 'test/m', entries: lines(jsonl) });
  expect((await session(world, 'export', '--file', 'f')).stderr).toContain('--force');
  expect(world.read('f')).toBe(hostile);
  await session(world, 'export', '--file', 'f', '--force');
  expect([world.read('f'), world.read(log), statSync(log).mtimeMs]).toEqual([stdout, ...before]);
});

test('delete refuses an open session, asks first, and leaves nothing of it', async () => {
  const calls = [call('write', { file_path: 'a', content: 'x' }), call('bash', { command: 'seq 100000' })];
  const world = await createWorld({ script: [{ calls }] });
  const id = await save(world, 'go', '--mode', 'auto', '--sandbox', 'off');
  const counts = () =>
    [
      world.path('.a3s/tui/session-state/v1'),
      ...['.a3s/state/trust/v1', '.a3s/state/checkpoints/v1/sessions', '.cache/a3s/output'].map((each) =>
        join(world.home, each),
      ),
    ].map((folder) => readdirSync(folder).length);
  const chat = world.terminal(['resume']);
  await chat.sees('% context');
  expect(await session(world, 'delete', id, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is open'),
  });
  await chat.close();
  expect(await session(world, 'delete', id)).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });

  for (const [answer, code, left] of [
    ['', 130, 1],
    ['y', 0, 0],
  ]) {
    const terminal = world.terminal(['code', 'session', 'delete', id]);
    await terminal.sees('[y/N]');
    terminal.type(answer + KEYS.enter);
    expect([await terminal.exited, world.sessionFiles().length, ...counts()]).toEqual([code, ...Array(5).fill(left)]);
  }
});

test("a session's name cannot lead delete to another file", async () => {
  const id = '../../../../package';
  const world = await createWorld({
    files: { 'package.json': '{}', [`${FOLDER}/${encodeURIComponent(id).replaceAll('.', '%2E')}.jsonl`]: 'x' },
  });
  expect((await session(world, 'delete', 'last', '--yes')).stdout).toContain(id);
  expect([world.exists('package.json'), world.sessionFiles()]).toEqual([true, []]);
});

test('the SDK forks an open session, and a fork that cannot open leaves no copy', async () => {
  const world = await createWorld();
  const [agent, sessionStore] = [await world.agent(), new MemorySessionStore()];
  const original = agent.session(world.workspace, { sessionStore });
  await original.send('one');
  const fork = (options) => agent.forkSession(original.id, { sessionStore, ...options });
  await expect(fork({ model: 'nobody/x' })).rejects.toThrow('no provider');
  await expect(fork({ sessionId: original.id })).rejects.toThrow('already exists');
  expect(await sessionStore.listSessions('')).toHaveLength(1);
  const copy = await fork({ sessionId: 'copy' });
  await copy.send('two');
  const promptsOf = async (each) => (await each.prompts()).map(({ text }) => text);
  expect([await promptsOf(original), await promptsOf(copy)]).toEqual([['one'], ['one', 'two']]);
});
