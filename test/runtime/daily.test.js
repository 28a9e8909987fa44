// Background commands, titles, side questions, usage and attached lines.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { MemorySessionStore, openStore, summariseSessions } from '../../src/runtime/index.ts';
import { usageOf } from '../../src/runtime/protocol/content.ts';
import { splitLineRange, titleFrom } from '../../src/runtime/protocol/index.ts';
import { usageReportOf } from '../../src/runtime/sdk/usage-report.ts';
import { held } from '../support/chat.js';
import { bash } from '../support/goals.js';
import { call } from '../support/model.js';
import { createWorld, until } from '../support/world.js';

const printed = (world, text) =>
  until(() => world.payloads('tool_output_delta').some(({ delta }) => delta.includes(text)));
const onProcess = (world, action, more) => () => ({
  calls: [call('process', { id: world().payloads('process_start')[0].id, action, ...more })],
});

describe('background commands', () => {
  test('a detached command goes on, and the model reads the rest and its status', async () => {
    const command = 'echo early; until [ -e gate ]; do sleep 0.02; done; echo late; exit 3';
    const script = [
      bash(command),
      'Left.',
      onProcess(() => world, 'write', { input: 'y' }),
      onProcess(() => world, 'read'),
      'Read.',
    ];
    const world = await createWorld({ script });
    const session = await world.session();
    expect(await session.detachCommands()).toBe(false);
    const turn = session.send('go');
    await printed(world, 'early');
    expect(await session.detachCommands()).toBe(true);
    await turn;
    expect(world.results()[0]).toMatch(/^early\n\[The user sent it to the background/);
    expect(await session.processes()).toMatchObject([{ command, output: 'early\n' }]);

    world.write('gate', '');
    await until(() => world.payloads('process_end').length);
    expect(await session.processes()).toEqual([]);
    await session.send('and?');
    expect(world.results()[1]).toContain('takes no input');
    expect(world.results()[2]).toMatch(/^late\n.*exit code 3/);
  });

  test('the model learns that the user stopped one', async () => {
    const start = { calls: [call('bash', { command: 'sleep 600', background: true })] };
    const world = await createWorld({ script: [start, 'Up.', onProcess(() => world, 'read'), 'Down.'] });
    const session = await world.session();
    await session.send('go');
    const [{ id }] = await session.processes();
    expect([await session.stopProcess(id), await session.stopProcess(id)]).toEqual([true, false]);
    await session.send('and?');
    expect(world.results()[1]).toContain('was stopped by the user');
  });

  test('one that ends with the session is no event', async () => {
    const world = await createWorld({
      script: [{ calls: [call('bash', { command: 'sleep 600', background: true })] }],
    });
    const session = await world.session();
    await session.send('go');
    await session.close();
    await sleep(200);
    expect(world.events.at(-1).type).toBe('agent_end');
  });

  test('a command that the user keeps from the model stays hidden in the background', async () => {
    const world = await createWorld({ script: [onProcess(() => world, 'read'), 'Done.'] });
    const session = await world.session();
    const shell = session.shell('echo private; sleep 600', { share: false });
    await printed(world, 'private');
    await session.detachCommands();
    await shell;
    await session.send('go');
    expect(world.results()[0]).toContain('Known: none');
  });

  test('one that may delete what only a backup holds stays in the foreground, and is undone', async () => {
    const command = 'echo waiting; until [ -e gate ]; do sleep 0.02; done; rm data.bin';
    const files = { '.gitignore': 'data.bin\n', 'data.bin': 'x'.repeat(20 * 2 ** 20) };
    const world = await createWorld({ script: [bash(command), 'Done.'], files });
    world.initGit();
    const session = await world.session();
    const turn = session.send('go');
    await printed(world, 'waiting');
    await expect(session.detachCommands()).rejects.toThrow('stays in the foreground');
    world.write('gate', '');
    await turn;
    await session.undo();
    expect(world.exists('data.bin')).toBe(true);
  });

  test('a detached check proves nothing', async () => {
    const check = 'if [ -e once ]; then exit 1; fi; touch once; echo begun; sleep 600';
    const edit = { calls: [call('write', { file_path: 'a.js', content: '1' })] };
    const world = await createWorld({ script: (_, n) => [edit, bash(check)][n] ?? 'Done.' });
    const session = await world.session();
    const turn = session.send('go', { verify: [check] });
    await printed(world, 'begun');
    await session.detachCommands();
    expect((await turn).verificationStatus).toBe('failed');
  });
});

describe('titles', () => {
  test.each([
    ['Could you please fix the login redirect? It loops.', 'fix the login redirect'],
    ['It broke. Fix src/a.ts', 'It broke. Fix src/a.ts'],
    ['请修复登录页面的跳转问题。它会循环。', '请修复登录页面的跳转问题'],
    ['please', 'please'],
    ['Review this\n\ndiff --git a/a.ts b/a.ts', 'Review this'],
    ['Review this \r\n\r\ndiff --git a/a.ts b/a.ts', 'Review this'],
    ['Explain this error:\n\nENOENT', 'Explain this error: ENOENT'],
    ['Hello\n\nAdd a parser\nfor dates\n\nlog', 'Add a parser for dates'],
    ['word '.repeat(99), `${'word '.repeat(15).trim()}…`],
  ])('of %j', (prompt, title) => expect(titleFrom(prompt)).toBe(title));

  test.each(['files', 'memory'])('a name outlasts a rewind and a resume, and is listed from %s', async (kind) => {
    const world = await createWorld({ script: () => 'Ok.' });
    const agent = await world.agent();
    const { sessionStore, projectKey } =
      kind === 'files'
        ? openStore(agent.config, world.workspace)
        : { sessionStore: new MemorySessionStore(), projectKey: 'p' };
    const place = { workspace: world.workspace, sessionStore, projectKey };
    const session = agent.session(world.workspace, place);
    await session.send('Please add a parser');
    expect(session.title).toBe('add a parser');
    await session.send('more');
    await session.rename('first');
    await session.rename(' "解析器"\n v2 ');
    await expect(session.rename('x'.repeat(81))).rejects.toThrow('at most 80');
    await session.rewind((await session.prompts())[1].id);
    await session.close();
    expect((await agent.resumeSession(session.id, place)).title).toBe('"解析器" v2');
    let listed;
    for await (listed of summariseSessions(sessionStore, await sessionStore.listSessions(projectKey), projectKey));
    expect(listed).toMatchObject([{ title: '"解析器" v2', turns: 2 }]);
    expect(world.model.requests).toHaveLength(2);
  });
});

test('a side question during a turn shares its prefix, and leaves only its cost; so does a diff', async () => {
  const last = held('Done.');
  const edit = { calls: [call('write', { file_path: 'a.txt', content: 'a\n' })] };
  const world = await createWorld({ script: [edit, last.reply, 'On the side.', 'Next.'] });
  const session = await world.session();
  await expect(session.askAside('why?')).rejects.toThrow('no conversation');
  const turn = session.send('go');
  await until(() => world.model.requests.length === 2);
  expect(await session.askAside('which file?')).toBe('On the side.');
  expect(await session.diff()).toMatchObject([{ path: 'a.txt' }]);
  last.release();
  expect((await turn).text).toBe('Done.');
  await session.send('next');
  const [, main, side, next] = world.model.requests.map(({ raw }) => JSON.parse(raw));
  expect({ ...side, messages: side.messages.slice(0, -1) }).toMatchObject({
    tools: main.tools,
    messages: main.messages,
  });
  expect(JSON.stringify(next)).not.toMatch(/which file|On the side/);
  expect(world.payloads('side_usage')).toHaveLength(1);
});

describe('usage', () => {
  test('calls count once, by local day, with or without a price', async () => {
    const store = new MemorySessionStore();
    const now = new Date();
    const reply = (uuid, daysAgo, cost) => ({
      type: 'message',
      uuid,
      at: new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo, 0, 0, 1).getTime(),
      message: { role: 'assistant', model: cost ? 'a/paid' : 'b/free', content: [], usage: usageOf(100, 10), cost },
    });
    const original = [reply('1', 30, 8), reply('2', 29, 4), reply('3', 6, 2), reply('4', 0, 1)];
    await store.append({ projectKey: 'p', sessionId: 'original' }, original);
    await store.append({ projectKey: 'p', sessionId: 'fork' }, [...original, reply('5', 1)]);
    expect(await usageReportOf(store, 'p', now)).toMatchObject({
      periods: {
        today: { cost: 1, isPartlyPriced: false },
        week: { cost: 3, isPartlyPriced: true },
        month: { cost: 7, usage: { prompt_tokens: 400 } },
      },
      models: [{ name: 'a/paid', cost: 7 }, { name: 'b/free' }],
    });
  });

  test('a damaged log is counted, and the others are read', async () => {
    const world = await createWorld({ script: () => 'Ok.' });
    const place = openStore((await world.agent()).config, world.workspace);
    const stored = { sessionStore: place.sessionStore, projectKey: place.projectKey };
    await world.send('old', stored);
    appendFileSync(world.sessionFiles()[0], 'garbage\n');
    const session = await world.session(stored);
    await session.send('new');
    expect(await session.usageReport()).toMatchObject({ unreadable: 1, sessions: [{ name: 'new' }] });
  });
});

describe('attached lines', () => {
  test.each([
    ['a.py:62-70', 62, 70],
    ['a.py#L1-10', 1, 10],
    ['a.py#L3-L4', 3, 4],
    ['a.py:7:15', 7, 7],
    ['a.py:9-2', 2, 9],
  ])('%s', (name, first, last) => expect(splitLineRange(name)).toEqual({ path: 'a.py', first, last }));

  test('only those lines are sent, unless a file has that very name', async () => {
    const files = { 'a.py': 'line-a\nline-b\nline-c\nline-d\n', 'b:1': 'whole-a\nwhole-b\n' };
    const world = await createWorld({ script: ['Ok.'], files });
    await world.send({ text: 'look', files: ['a.py:2-3', 'b:1'] });
    expect(world.model.requests[0].raw.match(/(line|whole)-[a-d]\b/g)).toEqual([
      'line-b',
      'line-c',
      'whole-a',
      'whole-b',
    ]);
  });
});
