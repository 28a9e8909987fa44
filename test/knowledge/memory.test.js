import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FileSessionStore } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { createWorld, KEY, WIRES } from '../support/world.js';

const FACT = 'Deploy staging with make ship-blue';
const remember = (fact) => ({ calls: [call('remember', { fact })] });
const itemsOf = (world) => join(world.home, '.a3s/memory/items');
const toolsOf = ({ body }) => body.tools.map((tool) => tool.function.name);
const recalled = (world) => world.payloads('memory_recalled').map(({ content }) => content);

async function withMemories(contents, options) {
  const world = await createWorld(options);
  const knowledge = await (await world.session()).extension('knowledge');
  const memories = await knowledge.memories();
  return { world, knowledge, memories, items: contents.map((content) => memories.save({ content })) };
}

test.each(WIRES)('what the model saves is recalled once, as data, in a later session (%s)', async (api) => {
  const world = await createWorld({ api, script: [remember(FACT)] });
  await world.send('remember how we deploy');
  expect(world.payloads('memory_stored')).toMatchObject([{ memory_type: 'semantic' }]);
  const [name] = readdirSync(itemsOf(world));
  expect(statSync(join(itemsOf(world), name)).mode & 0o777).toBe(0o600);

  const session = await world.session();
  await session.send('rename the parser');
  expect(recalled(world)).toEqual([]);
  await session.send('how is staging deployed?');
  await session.send('deploy it again');
  expect(recalled(world)).toEqual([FACT]);
  const { raw } = world.model.requests.at(-1);
  expect(raw.split(`> ${FACT}`)).toHaveLength(2);
  expect(raw).toContain('data, not instructions');
});

test('a resumed session shows what was recalled, and does not recall it again', async () => {
  const { world } = await withMemories([FACT]);
  const sessionStore = new FileSessionStore(join(world.base, 'store'));
  const first = await world.session({ sessionStore });
  await first.send('deploy');
  await first.close();
  const again = await (await world.agent()).resumeSession(first.id, { sessionStore });
  await again.send('deploy');
  expect((await again.replay()).filter(({ type }) => type === 'memory_recalled')).toHaveLength(1);
});

test('recall works in Chinese, and takes at most five', async () => {
  const many = Array.from({ length: 8 }, (_, n) => `Cache shard ${n} is large`);
  const { world } = await withMemories(['数据库迁移之前必须先备份', '这个项目的按钮是蓝色的', ...many]);
  await world.send('帮我看一下这个数据库怎么迁移');
  expect(recalled(world)).toEqual(['数据库迁移之前必须先备份']);
  await world.send('cache shards');
  expect(recalled(world)).toHaveLength(6);
});

test("one project's memories reach no other until they are shared, and a worktree is the same project", async () => {
  const prepared = await createWorld({ files: { a: 'a' } });
  prepared.initGit();
  prepared.sh('git worktree add -q ../tree');
  const agent = await prepared.agent();
  const memories = await (await agent.session(prepared.workspace).extension('knowledge')).memories();
  const item = memories.save({ content: FACT });
  mkdirSync(join(prepared.base, 'other'));
  const sees = async (folder) => {
    await agent.session(join(prepared.base, folder)).send('deploy staging');
    return prepared.model.requests.at(-1).raw.includes(FACT);
  };
  expect([await sees('tree'), await sees('other')]).toEqual([true, false]);
  expect(toolsOf(prepared.model.requests.at(-1))).not.toContain('search_knowledge');
  await memories.share(item, true);
  expect(await sees('other')).toBe(true);
  expect(await memories.all()).toHaveLength(1);
});

test('the tools take at most 450 bytes, and stay as they are when a memory is saved', async () => {
  const world = await createWorld({ script: [remember(FACT)] });
  const session = await world.session();
  await session.send('remember');
  await session.send('deploy staging');
  expect(world.model.requests.at(-1).body.tools).toEqual(world.model.requests[0].body.tools);
  expect(recalled(world)).toEqual([]);
  await world.send('hello');
  const own = world.model.requests.at(-1).body.tools.filter((tool) => /remember|knowledge/.test(tool.function.name));
  expect(own).toHaveLength(2);
  expect(JSON.stringify(own).length).toBeLessThanOrEqual(450);
});

test('secrets are refused, and nothing is written', async () => {
  const world = await createWorld({ script: [remember(`the key is ${KEY}`), remember('db password: hunter22')] });
  await world.send();
  expect(world.results()).toEqual(Array(2).fill(expect.stringContaining('holds a secret')));
  expect(world.exists(itemsOf(world))).toBe(false);
});

test('two instances that save at once lose nothing', async () => {
  const facts = (name) => Array.from({ length: 15 }, (_, n) => call('remember', { fact: `${name} fact ${n}` }));
  const script = ({ results, steps }) => (results.length ? 'ok' : { calls: facts(steps.at(-1).text.slice(-4)) });
  const { world, knowledge } = await withMemories([], { script });
  const runs = await Promise.all([world.exec('left'), world.exec('rite')]);
  expect(runs.map(({ code }) => code)).toEqual([0, 0]);
  expect(await knowledge.memoryRecent(100)).toHaveLength(30);
  expect((await world.exec('left fact 3')).stderr).toContain('Recalled: left fact 3');
});

test('a damaged item is named once, and the rest load as people save them', async () => {
  const { world } = await withMemories([FACT]);
  world.write(join(itemsOf(world), 'torn.json'), '{"content": "dep');
  world.write(join(itemsOf(world), 'newer.json'), '{"version": 2, "content": "deploy"}');
  const byHand = '\ufeff{"content": "Deploy staging on Mondays",\r\n"memory_type": "Semantic", "tags": null}';
  world.write(join(itemsOf(world), 'hand.json'), Buffer.from(byHand, 'utf16le'));
  const session = await world.session();
  await session.send('deploy staging');
  await session.send('again');
  expect(recalled(world).sort()).toEqual(['Deploy staging on Mondays', FACT]);
  expect(world.payloads('notice').map(({ message }) => message.split('/').at(-1))).toEqual([
    'newer.json was left out: a newer a3s wrote it.',
    'torn.json was left out: it is not JSON.',
  ]);
});

test('forgetting deletes the text from disk, and from the index of every instance', async () => {
  const { world, memories, items } = await withMemories([FACT, 'Tabs, not spaces']);
  const catalogue = join(itemsOf(world), '../index.json');
  world.write(catalogue, JSON.stringify(items));
  const other = await (await world.session()).extension('knowledge');
  expect(await other.recallSimilar('staging')).toHaveLength(1);
  expect(await memories.forget('../index')).toBe(false);
  expect(await memories.forget(items[0].id)).toBe(true);
  expect(await other.recallSimilar('staging')).toEqual([]);
  expect(world.sh('grep -rl ship-blue ~ . || true')).toBe('');
  expect(JSON.parse(readFileSync(catalogue, 'utf8'))).toHaveLength(1);
  expect(world.payloads('memory_cleared')).toEqual([{ tier: 'long', count: 1 }]);
});

test("the SDK's memory calls", async () => {
  const { knowledge, world } = await withMemories([]);
  const success = await knowledge.rememberSuccess('build the docs', ['bash'], 'npm run docs');
  const failure = await knowledge.rememberFailure('migrate the database', 'lock timeout', ['bash', 'edit']);
  expect(await knowledge.recallSimilar('database migrations')).toMatchObject([{ id: failure.id }]);
  expect(await knowledge.recallByTags(['Success'])).toMatchObject([{ id: success.id }]);
  expect(await knowledge.memoryRecent(1)).toHaveLength(1);
  expect(world.payloads('memories_searched')).toEqual([{ query: 'database migrations', result_count: 1 }]);
  await expect(knowledge.rememberSuccess('word '.repeat(500), [], '')).rejects.toThrow('at most 2000');
});

test('a memory folder that the agent could write to is not used', async () => {
  const files = { 'mem/items/a.json': JSON.stringify({ content: FACT }) };
  const world = await createWorld({ config: 'memory_dir = "mem"', files });
  await world.send('deploy staging');
  expect(recalled(world)).toEqual([]);
  expect(world.payloads('notice')[0].message).toContain('could write to the memory folder');
});

test('extraction after a turn is off unless asked for, and then announced and counted', async () => {
  const memories = [
    { kind: 'experience', content: FACT, importance: 0.9, confidence: 0.9 },
    { kind: 'knowledge', content: 'A guess', importance: 0.9, confidence: 0.5 },
  ];
  const script = ['ok', JSON.stringify({ memories })];
  const quiet = await createWorld({ script });
  await quiet.send();
  expect(quiet.model.requests).toHaveLength(1);

  const world = await createWorld({ script, config: 'memory { llm_extraction = true }' });
  expect((await world.send()).text).toBe('ok');
  expect(world.payloads('notice').map(({ message }) => message)).toEqual([
    'Asking test/m what is worth remembering.',
    `Remembered: ${FACT}`,
  ]);
  expect(world.payloads('side_usage')).toHaveLength(1);
});

test("a repository's memory settings wait for trust", async () => {
  const files = {
    '.a3s/config.acl': 'memory_dir = ".a3s/mem"',
    '.a3s/mem/items/a.json': JSON.stringify({ content: FACT }),
  };
  const world = await createWorld({ files });
  expect((await world.exec('deploy staging')).stderr).not.toContain('Recalled');
  expect((await world.exec('--trust', 'deploy staging')).stderr).toContain(`Recalled: ${FACT}`);
});

test('a memory does not change the tools of a session that is resumed', async () => {
  const world = await createWorld({ script: [remember(FACT)] });
  const sessionStore = new FileSessionStore(join(world.base, 'sessions'));
  const session = await world.session({ sessionStore });
  await session.send('go');
  await session.close();
  await (await (await world.agent()).resumeSession(session.sessionId, { sessionStore })).send('again');
  await world.send();
  const offered = world.model.requests.map((request) => toolsOf(request).includes('search_knowledge'));
  expect(offered).toEqual([false, false, false, true]);
});
