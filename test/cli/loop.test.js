import fc from 'fast-check';
import { expect, test } from 'vitest';
import { locateHome } from '../../src/runtime/base/home.ts';
import { initLoop, Loop } from '../../src/runtime/features/goals/index.ts';
import { never, write } from '../support/chat.js';
import { bash, roles, verdict } from '../support/goals.js';
import { call } from '../support/model.js';
import { createWorld, until } from '../support/world.js';

const FOLDER = '.a3s/loops/x';

async function withLoop(script, { pattern = 'daily-triage', git, ...options } = {}) {
  const world = await createWorld({ script, ...options });
  if (git) world.initGit();
  const loop = async (...args) => {
    const { stdout, code } = await world.run(['code', 'loop', ...args, '--json']);
    return { code, ...JSON.parse(stdout) };
  };
  const change = (file, from, to) =>
    world.write(`${FOLDER}/${file}`, world.read(`${FOLDER}/${file}`).replace(from, to));
  expect((await loop('init', 'x', pattern)).data.pattern).toBe(pattern);
  return { world, loop, change };
}

test('a run goes on until the checker accepts, and leaves a report, a log and a state', async () => {
  const { world, loop } = await withLoop(roles(['First.', 'Second.'], [verdict(false, 'Too thin.')]));
  const before = world.read(`${FOLDER}/RUN_LOG.md`);
  const { code, data } = await loop('run', 'x');
  expect([code, data]).toMatchObject([0, { outcome: 'passed', iterations: 2, text: 'Second.' }]);
  expect(world.model.requests[2].raw).toContain('Too thin.');
  expect(world.read(data.report)).toBe(world.read(`${FOLDER}/STATE.md`));
  expect((await loop('logs', 'x')).data.text).toMatch(new RegExp(`^${before}.*started\n.*passed`));
  expect((await loop('list')).data.loops).toMatchObject([{ tokensToday: data.tokens, lastRun: { outcome: 'passed' } }]);
  expect((await loop('audit', 'x')).data).toMatchObject({ score: 75, level: 'L2' });
  expect([(await loop('init', 'x')).code, (await loop('run', '../x')).code]).toEqual([2, 2]);
});

test('failing checks make a run incomplete', async () => {
  const { loop } = await withLoop(roles([write('a.txt')]), { config: 'verify { commands = ["false"] }' });
  expect(await loop('run', 'x')).toMatchObject({ code: 4, error: { details: { iterations: 3 } } });
});

test('subagents’ tokens count once, and the budget holds across processes', async () => {
  const costing = (reply, input) => ({ ...reply, usage: { input, output: 0 } });
  const task = { calls: [call('task', { agent: 'explore', prompt: 'Look.' })] };
  const maker = [costing(task, 1), costing({ text: 'Seen.' }, 20), costing({ text: 'Report.' }, 300)];
  const { world, loop } = await withLoop(roles(maker, [costing({ text: verdict(true) }, 4000)]));
  expect((await loop('run', 'x')).data.tokens).toBe(4321);
  maker.push(costing(task, 1), costing(bash('ls'), 119_000));
  expect(await loop('run', 'x')).toMatchObject({ code: 5, error: { details: { tokens: 119_001 } } });
  expect((await loop('run', 'x')).error.code).toBe('loop.budget');
  expect(world.model.requests).toHaveLength(6);
});

test('a server that reports no usage still spends the budget', async () => {
  const { loop, change } = await withLoop(() => ({ text: 'Hi.', usage: { input: 0, output: 0 } }));
  change('budget.toml', '120_000', '10');
  expect((await loop('run', 'x')).code).toBe(5);
});

test('a second run is refused, and the kill switch stops the first', async () => {
  const { world, loop, change } = await withLoop([never]);
  const first = loop('run', 'x');
  await until(() => world.model.requests.length === 1);
  expect((await loop('run', 'x')).code).toBe(7);
  change('budget.toml', 'false', 'true');
  expect([(await first).code, (await loop('run', 'x')).code]).toEqual([6, 6]);
  expect(world.model.requests).toHaveLength(1);
});

test('the deny list binds file tools and commands, and a new denied file is taken back', async () => {
  const maker = [write('infra/b.tf'), bash('cat secrets/k; echo x | tee infra/a.tf'), bash('touch .env.local')];
  const { world, loop } = await withLoop(roles(maker), { files: { 'infra/a.tf': 'a', 'secrets/k': 'hush' } });
  expect((await loop('run', 'x')).code).toBe(9);
  expect(world.results().join()).not.toContain('hush');
  expect([world.read('infra/a.tf'), world.exists('infra/b.tf'), world.exists('.env.local')]).toEqual([
    'a',
    false,
    false,
  ]);
});

test('with worktree, the work ends on a branch, and denied files stay on it', async () => {
  const files = { 'a.txt': 'a', 'infra/a.tf': 'a' };
  const { world, loop } = await withLoop(roles([bash('echo b > b.txt')]), { pattern: 'ci-sweeper', git: true, files });
  const [branch] = /a3s\/[\w-]+/.exec((await loop('run', 'x')).data.worktree);
  expect([world.exists('b.txt'), world.sh(`git diff --name-only HEAD ${branch}`)]).toEqual([false, 'b.txt\n']);
});

test('a loop from a repository, or one that was loosened, waits for trust', async () => {
  const { world, loop, change } = await withLoop(roles([]), { files: { '.a3s/loops/y/loop.toml': 'goal = "Hi."' } });
  change('loop.toml', '"infra/**"', '"other"');
  expect([(await loop('run', 'y')).code, (await loop('run', 'x')).code]).toEqual([8, 8]);
  expect(world.model.requests).toEqual([]);
  await loop('trust', 'y');
  expect([(await loop('run', 'y')).code, (await loop('run', 'x', '--trust')).code]).toEqual([0, 0]);
  world.write('.a3s/loops/y/skills/more.md', 'New.');
  expect((await loop('run', 'y')).code).toBe(8);
});

test('a link in the folder is not written through', async () => {
  const { world, loop } = await withLoop(roles([]), { files: { mine: 'mine' } });
  world.sh(`ln -sf ../../../mine ${FOLDER}/RUN_LOG.md`);
  expect((await loop('run', 'x')).error.message).toContain('through a link');
  expect(world.read('mine')).toBe('mine');
});

test('settings are read as people save them, and a fault is named', async () => {
  const world = await createWorld();
  const home = locateHome(world.env);
  await initLoop(world.workspace, home, 'x');
  const read = (text) => world.write(`${FOLDER}/budget.toml`, text) ?? Loop.open(world.workspace, home, 'x');
  expect((await read('\ufeff# 预算\r\ntokens_per_day = 5\r\n')).settings.tokensPerDay).toBe(5);
  await expect(read('\nkill_switch = True')).rejects.toThrow('budget.toml:2:');
  await expect(read('kill_swich = true')).rejects.toThrow('kill_swich');
  const isHandled = (text) =>
    read(`tokens_per_day = ${text}`).then(
      ({ settings }) => Number.isSafeInteger(settings.tokensPerDay),
      ({ code }) => code === 'CONFIG_INVALID',
    );
  await fc.assert(fc.asyncProperty(fc.oneof(fc.string(), fc.json(), fc.double()), isHandled));
});

test('a run’s session opens in default mode, and can undo it', async () => {
  const { world, loop } = await withLoop(roles([write('a.txt')]));
  const terminal = world.terminal(['code', 'resume', (await loop('run', 'x')).data.sessionId]);
  await terminal.sees('default ·');
  await terminal.enter('/undo');
  await terminal.sees(/› 1\. /);
  terminal.type('\r');
  await until(() => !world.exists('a.txt'));
  expect(world.read(`${FOLDER}/RUN_LOG.md`)).toContain('passed');
});

test('a summary’s tokens count', async () => {
  const long = { text: 'word '.repeat(4000), ...bash('ls'), usage: { input: 18_000, output: 0 } };
  const replies = roles([long, { ...long, ...bash('pwd') }]);
  const isSummary = ({ steps }) => /summar/i.test(steps.at(-1).text);
  const script = (request) => (isSummary(request) ? { text: 'So far.', usage: { input: 200_000 } } : replies(request));
  const { loop } = await withLoop(script, { modelConfig: 'limit { context = 20000 }' });
  expect((await loop('run', 'x')).error.details.tokens).toBeGreaterThan(200_000);
});
