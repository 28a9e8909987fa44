import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { usesDependencies } from '../../src/runtime/features/attempts/dependency-use.ts';
import { attemptOf, attemptsWorld, solve } from '../support/attempts.js';
import { never } from '../support/chat.js';
import { stdioServer } from '../support/mcp.js';
import { call } from '../support/model.js';
import { until } from '../support/world.js';

const bash = (command) => ({ calls: [call('bash', { command })] });
const numbers = ({ attempts }) => attempts.map(({ number }) => number);

test("the checks rank them, then each other's tests, then the smaller diff", async () => {
  const world = await attemptsWorld([
    [solve('echo 3')],
    [solve('echo 4')],
    [solve('# long\n# winded\necho $(($1 * 2))', { 'test/three.sh': '[ "$(sh double.sh 3)" = 6 ]' })],
    [solve('echo $(($1 * 2))'), 'Doubled.'],
    [],
  ]);
  const session = await world.session({ mode: 'default' });
  const result = await session.attempts('fix it', { count: 5 });
  expect(numbers(result)).toEqual([4, 3, 2, 1, 5]);
  const [best, , cheat, , idle] = result.attempts;
  expect(result).toMatchObject({ applied: best.name, text: 'Doubled.', verificationStatus: 'verified' });
  expect(cheat).toMatchObject({ verification: { status: 'verified' }, passedTests: [], failedTests: [3] });
  expect(result.totalTokens).toBe(result.attempts.reduce((total, { tokens }) => total + tokens, 0));
  expect(world.sh('git status --short; cat double.sh')).toBe(' M double.sh\necho $(($1 * 2))\n');
  expect([best.path, idle.path]).toEqual([undefined, undefined]);
  expect(existsSync(join(cheat.path, 'test/three.sh'))).toBe(false);
  expect((await session.verificationSummary()).status).toBe('verified');
  await session.undo();
  expect(world.sh('git status --short')).toBe('');
});

test.each(['chat', 'messages', 'responses'])('they go on from the conversation as it was sent (%s)', async (api) => {
  const edit = { calls: [call('edit', { file_path: 'double.sh', old_string: '0', new_string: '4' })] };
  const own = [{ calls: [call('read', { file_path: 'double.sh' })] }, 'Read.', 'Next.'];
  const world = await attemptsWorld([[edit], [edit]], { api, own });
  const session = await world.session();
  await session.send('look');
  const { applied } = await session.attempts('fix it', { count: 2, models: ['test/m', 'test/other'] });
  await session.send('and now');
  expect(applied).toBeDefined();

  const bodyOf = ({ raw }) => JSON.parse(raw, (key, value) => (key === 'cache_control' ? undefined : value));
  const before = bodyOf(world.model.requests[1]);
  const [first, second] = [1, 2].map((n) => bodyOf(world.model.requests.find((each) => attemptOf(each) === n)));
  const list = api === 'responses' ? 'input' : 'messages';
  expect({ ...first, [list]: first[list].slice(0, before[list].length) }).toEqual(before);
  expect(second.model).toBe('other');
  expect(world.model.requests.at(-1).raw).toMatch(/fix it.*were applied to double.sh/s);
});

test('all run at once, each with ports of its own, and reach a local service only if asked', async () => {
  const server = createServer((_, response) => response.end('shared')).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const host = `localhost:${server.address().port}`;
  let arrived = 0;
  const serve = `node -e "require('http').createServer((_, r) => r.end('own')).listen(8123, async () => {
    console.log(await (await fetch('http://127.0.0.1:8123')).text()); setTimeout(process.exit, 300) })"`;
  const probe = async () => {
    arrived++;
    await until(() => arrived >= 3);
    return { calls: [call('bash', { command: serve }), call('bash', { command: `curl -sm 5 http://${host}` })] };
  };
  const world = await attemptsWorld([[probe], [probe], [probe]], { config: `sandbox { allow_hosts = ["${host}"] }` });
  const session = await world.session();
  const outputs = () => world.model.requests.splice(0).flatMap(({ results }) => results);
  await session.attempts('probe', { count: 3 });
  const closed = outputs();
  expect(closed.filter((text) => text.startsWith('own'))).toHaveLength(3);
  expect(closed.filter((text) => text.startsWith('shared'))).toEqual([]);
  await session.attempts('probe', { count: 1, allow: [`host(${host})`] });
  expect(outputs().at(-1)).toMatch(/^shared/);
});

test('node_modules is there for the first call, and is no part of the work', async () => {
  const world = await attemptsWorld([[bash('cp node_modules/dep/answer double.sh; rm node_modules/dep/answer')]]);
  world.write('package.json', '{ "dependencies": { "dep": "1" } }');
  world.write('node_modules/dep/answer', 'echo 4\n');
  const { attempts, applied } = await (await world.session()).attempts('fix it', { count: 1 });
  expect(attempts).toMatchObject([{ name: applied, files: 1 }]);
  expect(world.model.requests[0].raw).not.toContain('no node_modules');
  expect(world.exists('node_modules/dep/answer')).toBe(true);
});

test('only a command that could reach node_modules waits for its copy', () => {
  const root = join(import.meta.dirname, '../..');
  const waits = (command) => usesDependencies({ name: 'bash', args: { command } }, root, [join(root, 'node_modules')]);
  const reading = ['grep -rn x src | head -5', 'ls; git log -3', 'sed -n 1,9p src/*.ts', 'rg x'];
  const using = [
    'npm test',
    'ls && node a',
    'grep -r x',
    'grep -rn src .',
    'grep -r src *',
    'cat */a/b',
    'ls node_m*',
    'rg -uu x',
    'cat $X',
  ];
  expect(reading.filter(waits)).toEqual([]);
  expect(using.filter(waits)).toEqual(using);
});

test.each([
  ['bash', { command: 'ls .venv/bin' }, true],
  ['bash', { command: 'cat api/vendor/lib/a.go' }, true],
  ['read', { path: '.venv/pyvenv.cfg' }, true],
  ['read', { path: 'api/main.go' }, false],
])('a call that names any other dependency folder waits too: %s %j', (name, args, waits) => {
  expect(usesDependencies({ name, args }, '/work', ['/work/.venv', '/work/api/vendor'])).toBe(waits);
});

test('an MCP tool that changes things is closed to them, unless it is named', async () => {
  const config = `${stdioServer('odd')}permissions { allow = ["mcp__odd"] }`;
  const world = await attemptsWorld([[{ calls: ['change', 'browse'].map((name) => call(`mcp__odd__${name}`, {})) }]], {
    config,
  });
  const session = await world.session();
  const refused = () => world.results().map((text) => text.includes('side by side'));
  await session.attempts('go', { count: 1 });
  expect(refused()).toEqual([true, false]);
  await session.attempts('go', { count: 1, allow: ['mcp__odd__change'] });
  expect(refused()).toEqual([false, false]);
});

test('a grant to leave the sandbox does not hold for them', async () => {
  const leave = { calls: [call('bash', { command: 'touch ~/left', unsandboxed: true })] };
  const config = 'permissions { allow = ["unsandboxed(touch ~/left)"] }';
  const world = await attemptsWorld([[leave]], { config });
  await (await world.session({ mode: 'accept' })).attempts('go', { count: 1 });
  expect(world.results()).toHaveLength(1);
  expect(world.exists('../home/left')).toBe(false);
});

test('an interruption keeps the work, and removes the worktrees that hold none', async () => {
  const world = await attemptsWorld([[solve('echo 4')], [never]]);
  const session = await world.session();
  const running = session.attempts('fix it', { count: 2 });
  await until(() => world.payloads('attempt_progress').some(({ status }) => status === 'verified'));
  await Promise.all([expect(running).rejects.toMatchObject({ code: 'CANCELLED' }), session.cancel()]);
  const [kept, ...others] = await session.listWorktrees();
  expect([kept.pending, others]).toEqual([['double.sh'], []]);
  expect(readFileSync(join(kept.path, 'double.sh'), 'utf8')).toBe('echo 4\n');
  expect(world.sh('git status --short')).toBe('');
});

test("the winner's changes in a submodule are applied, and a merge with the user's is not called verified", async () => {
  const meanwhile = () => void world.sh('echo "# mine" >> double.sh');
  const world = await attemptsWorld([[bash('sed -i s/0/4/ double.sh; echo agent >> lib/f'), meanwhile]]);
  world.sh(`printf '\\n\\n' >> double.sh; git init -q ../lib; touch ../lib/f; git -C ../lib add f
    git -C ../lib -c user.name=a -c user.email=a@b commit -qm x
    git -c protocol.file.allow=always submodule add -q "$PWD/../lib" lib; git commit -qm lib`);
  const result = await (await world.session()).attempts('fix it', { count: 1 });
  expect(world.sh('cat double.sh lib/f')).toBe('echo 4\n\n\n# mine\nagent\n');
  expect(result.verification).toMatchObject({ status: 'unverified', reason: expect.stringContaining('merged') });
});

test('what would stop them all is refused before a token is spent', async () => {
  const world = await attemptsWorld([]);
  const start = async (options, count = 2) => (await world.session(options)).attempts('go', { count });
  await expect(start({}, 17)).rejects.toThrow(/1 to 16/);
  await expect(start({ mode: 'plan' })).rejects.toThrow(/Plan mode/);
  await expect(start({ mode: 'default', sandbox: 'off' })).rejects.toThrow(/sandbox is off/);
  world.sh('rm -rf .git; git init -q');
  await expect(start()).rejects.toThrow(/needs a commit/);
  world.sh('rm -rf .git');
  await expect(start()).rejects.toThrow(/needs a git repository/);
  expect(world.model.requests).toEqual([]);
});
