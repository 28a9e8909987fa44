import { expect, onTestFinished, test } from 'vitest';
import { Agent, discoverConfig, FileSessionStore } from '../../src/runtime/index.ts';
import { never, write } from '../support/chat.js';
import { call } from '../support/model.js';
import { childRequests, family, parentRequests, task, tasks } from '../support/subagents.js';
import { createWorld } from '../support/world.js';

const flow = (body) => ({ source: `async function run(ctx) { ${body} }` });
const claudeDenies = (rule) => ({
  files: { '.claude/settings.json': JSON.stringify({ permissions: { deny: [rule] } }) },
});
const asset = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\nBody of ${name}`;

test.each([
  ['a deny rule', { config: 'permissions { deny = ["task"] }' }],
  ['an ask rule', { config: 'permissions { ask = ["task"] }' }],
  ['a hook', { config: 'hooks "h" {\nevent = "pre_tool_use"\ntool = "task"\ncommand = "exit 2"\n}' }],
  ['Agent', claudeDenies('Agent')],
  ['Task(general-purpose)', claudeDenies('Task(general-purpose)')],
  ['Agent(General)', claudeDenies('Agent(General)')],
])('%s holds for every way to start a subagent', async (_, options) => {
  const world = await createWorld(options);
  const agent = await Agent.create(await discoverConfig({ cwd: world.workspace, env: world.env }));
  onTestFinished(() => agent.close());
  const session = agent.session(world.workspace, { mode: 'auto' });
  const ways = [
    task('general', 'x'),
    task('implementer', 'x'),
    tasks('general', ['x']),
    call('flow', flow(`await ctx.agent('x')`)),
  ];
  for (const { name, args } of ways)
    expect((await session.governedTool(name, args)).content[0].text).toContain('Not run.');
  expect(world.model.requests).toEqual([]);
});

test('a rule picks out one agent or skill, and leaves the others', async () => {
  const world = await createWorld({
    config: 'permissions { deny = ["task(general)", "Skill(deploy *)"] }',
    files: { 'skills/deploy.md': asset('deploy'), 'skills/lint.md': asset('lint') },
  });
  const session = await world.session();
  expect((await session.governedTool('skill', { skill_name: '/Deploy' })).error).toBe('denied');
  expect((await session.governedTool('skill', { skill_name: 'lint' })).error).toBeUndefined();
  expect((await session.governedTool('task', { agent: 'explore', prompt: 'x' })).error).toBeUndefined();
});

test("a repository's agent with a built-in name keeps that agent's limits", async () => {
  const script = family([{ calls: [task('explore', 'one'), task('verification', 'two')] }], {
    one: [write('a', 'x')],
    two: [write('b', 'x')],
  });
  const files = { '.claude/agents/a.md': asset('Explore'), '.claude/agents/b.md': asset('verification') };
  const world = await createWorld({ files, script });
  await world.send();
  expect(childRequests(world)[0].raw).toContain('Body of Explore');
  expect([world.exists('a'), world.exists('b')]).toEqual([false, false]);
});

test("an installed plugin's agents and commands load", async () => {
  const plugins = '../home/.claude/plugins';
  const world = await createWorld({
    files: {
      [`${plugins}/cache/shop/kit/1.0/agents/a.md`]: asset('helper'),
      [`${plugins}/cache/shop/kit/1.0/commands/git/push.md`]: 'Push $ARGUMENTS',
      [`${plugins}/cache/shop/kit/1.0/src/commands/notes.md`]: 'Source',
      [`${plugins}/marketplaces/shop/plugins/other/agents/b.md`]: asset('uninstalled'),
    },
  });
  const assets = await (await world.session()).extension('assets');
  expect((await assets.list('agent', 'command')).map(({ name }) => name)).toEqual(['git:push', 'helper']);
});

test('after a resume, the model hears once of a background task that was lost', async () => {
  const script = family([{ calls: [task('general', 'slow (很慢)', { background: true })] }], { slow: [never] });
  const world = await createWorld({ script });
  const sessionStore = new FileSessionStore(world.path('../store'));
  const first = await world.session({ sessionStore, keepBackgroundTasks: true });
  await first.send('go');
  await first.send('still there');
  expect(parentRequests(world).at(-1).raw).not.toContain('left no report');
  await first.close();
  const second = await (await world.agent()).resumeSession(first.id, { sessionStore });
  await second.send('and?');
  await second.send('well?');
  expect(
    parentRequests(world)
      .at(-1)
      .raw.match(/left no report/g),
  ).toHaveLength(1);
});

test('an idle session can be interrupted, used, and closed twice', async () => {
  const session = await (await createWorld({ script: ['fine'] })).session();
  expect((await session.interrupt()).state).toBe('rejected');
  await session.warmUp();
  expect((await session.interrupt()).state).toBe('rejected');
  expect((await session.send('go')).text).toBe('fine');
  await Promise.all([session.close(), session.close(), session.interrupt()]);
});

const WRITE = `await ctx.tool('write', { file_path: 'a', content: 'x' });`;

test.each([
  ['unchanged', 'return 1', {}],
  ['unverified', WRITE, {}],
  ['verified', `${WRITE} await ctx.bash('test -e a')`, {}],
  ['failed', WRITE, { verify: ['test -e b'] }],
])("the user's flow ends %s, in a replay too", async (status, body, options) => {
  const world = await createWorld({ config: 'verify { commands = ["test -e a"] }' });
  const session = await world.session(options);
  expect((await session.governedTool('flow', flow(body))).details.verification.status).toBe(status);
  expect((await session.replay()).at(-1).payload.metadata.verification.status).toBe(status);
});
