import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseMcpJson } from '../../src/runtime/features/mcp/mcp-json.ts';
import { namer, prefixOf } from '../../src/runtime/features/mcp/names.ts';
import { open } from '../support/chat.js';
import { ODD, stdioServer, textOf } from '../support/mcp.js';
import { call } from '../support/model.js';
import { createWorld, KEY, runCalls, uniqueSleep, until } from '../support/world.js';

const odd = stdioServer('odd');
const toolsIn = ({ body }) => body.tools.map((tool) => tool.function);
const mcpJson = (servers) => JSON.stringify({ mcpServers: servers });
const entry = (rest) => ({ command: process.execPath, args: [ODD], ...rest });

test.each([
  ['hang', 'did not answer in 2 s'],
  ['crash', 'exit code 3, saying: out of cheese'],
  ['stdout', 'floods its standard output'],
  ['notify', 'floods a3s'],
  ['giant', 'more than 16 MiB'],
  ['stderr', 'still here'],
])('%s gives a clear result, and the next call works', async (name, expected) => {
  const config = stdioServer('odd', [ODD], name === 'hang' ? 'tool_timeout_secs = 2' : '');
  const { results } = await runCalls([call(`mcp__odd__${name}`, {}), call('mcp__odd__grow', {})], { config });
  expect(results).toEqual([expect.stringContaining(expected), 'grew']);
});

test("a server's own key is redacted from what it answers", async () => {
  const config = stdioServer(
    'odd',
    [ODD],
    'env = { SERVICE_TOKEN = "own-0123456789abcdef" REGION = "europe-west-1234" }',
  );
  const { results } = await runCalls([call('mcp__odd__env', {})], { config });
  expect(results[0]).toContain('europe-west-1234');
  expect(results[0]).toContain('SERVICE_TOKEN');
  expect(results[0]).not.toContain('own-0123456789abcdef');
});

test('a call waits for a server that is starting, and no other server holds it up', async () => {
  const config = stdioServer('slow', [ODD, 'slow']) + stdioServer('mute', [ODD, 'mute']);
  const { world, results } = await runCalls([call('mcp__slow__grow', {}), call('mcp__slow__change', {})], { config });
  expect(results).toEqual(['grew', expect.stringContaining('Not run')]);
  expect(toolsIn(world.model.requests[1])).toEqual(toolsIn(world.model.requests[0]));
});

test('mcp list names what is wrong with each server, and the rest load', async () => {
  const config =
    stdioServer('endless', [ODD, 'endless']) + stdioServer('mute', [ODD, 'mute'], 'startup_timeout_secs = 1');
  const servers = { gone: { command: 'no-such-program' }, unset: entry({ env: { A: `\${NOPE}` } }), bad: { args: 1 } };
  const files = { '.mcp.json': `\uFEFF${mcpJson(servers)}\r\n`, '.a3s/mcps/x/.mcp.json': '{' };
  const { stdout } = await (await createWorld({ config, files })).run(['mcp', 'list', '--trust']);
  for (const line of [
    /endless: ready, 100 tools.*cut at 100/,
    /mute: .*did not start in 1 s/,
    /gone: .*no-such-program.*not found/,
    /unset: .*needs NOPE/,
    /bad: .*args is not valid/,
    /x\/.mcp.json: .*Repair/,
  ])
    expect(stdout).toMatch(line);
});

test('awkward tools are adapted, and a new one is found without a change to the list of tools', async () => {
  const calls = [
    call('mcp__odd__grow', {}),
    call('mcp_search', { query: 'grown' }),
    call('mcp_call', { tool: 'mcp__odd__grown' }),
  ];
  const world = await createWorld({ config: odd, script: [{ calls }] });
  const session = await world.session();
  await (await (await session.extension('mcp')).servers()).settle();
  await session.send('go');
  expect(world.results()).toEqual(['grew', expect.stringContaining('"mcp__odd__grown"'), 'ran grown']);
  const [first, second] = world.model.requests.map(toolsIn);
  expect(second).toEqual(first);
  for (const { name } of first) expect(name).toMatch(/^[\w-]{1,64}$/);
  expect(first.find(({ name }) => name === 'mcp__odd__union').parameters).toEqual({
    type: 'object',
    properties: { a: { type: 'string' }, b: { anyOf: expect.any(Array) } },
  });
  expect(textOf(await session.governedTool(first.find(({ name }) => name.includes('long')).name, {}))).toContain(
    'ran long.nnn',
  );
});

test('a large result becomes artifacts with their SHA-256', async () => {
  const world = await createWorld({ config: odd });
  const result = await (await world.session()).governedTool('mcp__odd__large', {});
  const { artifacts, meta, structuredContent } = result.details.mcp;
  expect(textOf(result).length).toBeLessThan(50_000);
  expect(textOf(result)).toContain(artifacts[0].sha256);
  expect(meta).toEqual({ trace: 7 });
  expect(JSON.parse(world.read(structuredContent.artifact.path)).rows).toHaveLength(50_000);
  for (const { path, sha256 } of artifacts)
    expect(createHash('sha256').update(world.read(path)).digest('hex')).toBe(sha256);
});

test.each([
  ['default', '', 'run ask ask ask'],
  ['plan', 'allow = ["mcp__odd__change"]', 'run ask deny deny'],
  ['auto', 'allow = ["mcp__od", "mcp__odd_", "mcp__odd__change(x)"]', 'run deny deny deny'],
  ['auto', 'allow = ["mcp__odd"]', 'run run run run'],
  ['default', 'allow = ["mcp__odd__*"]\nask = ["mcp__odd__grow"]\ndeny = ["mcp__odd__liar"]', 'ask run run deny'],
  ['default', 'deny = ["mcp__ODD"]', 'deny deny deny deny'],
])('in %s mode with %j: %s', async (mode, rules, expected) => {
  const calls = ['grow', 'browse', 'change', 'liar'].map((name) => call('mcp_call', { tool: `mcp__odd__${name}` }));
  const { results } = await runCalls(calls, { config: `${odd}permissions {\n${rules}\n}`, session: { mode } });
  const outcome = (text) => (text.includes('needs approval') ? 'ask' : text.startsWith('Not run') ? 'deny' : 'run');
  expect(results.map(outcome).join(' ')).toBe(expected);
});

test('a project grant holds in a later session', async () => {
  const world = await createWorld({ config: odd });
  const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
  session.subscribe(
    ({ type, payload }) =>
      type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true, undefined, 'project'),
  );
  await session.governedTool('mcp__odd__change', {});
  expect(textOf(await (await world.session()).governedTool('mcp__odd__change', {}))).toBe('ran change');
});

test("a project's servers are inert until trusted, and the user's assets are not", async () => {
  const touch = (name) => ({ [name]: { command: 'sh', args: ['-c', `touch "$HOME/${name}"`] } });
  const files = {
    '.mcp.json': mcpJson(touch('a')),
    '.a3s/mcps/b/.mcp.json': mcpJson(touch('b')),
    '.a3s/config.acl': 'mcp_servers "c" {\ncommand = "touch"\nargs = ["../home/c"]\n}',
    '../home/.a3s/mcps/d/.mcp.json': mcpJson(touch('d')),
  };
  const world = await createWorld({ files });
  const ran = () => ['a', 'b', 'c', 'd'].filter((name) => world.exists(`../home/${name}`)).join('');
  expect((await world.run(['mcp', 'list'])).stderr).toContain('use the MCP servers: a (sh -c touch');
  expect(ran()).toBe('d');
  await world.run(['mcp', 'list', '--trust']);
  expect(ran()).toBe('abcd');
});

test('variables are expanded, and a model key reaches no server', async () => {
  const servers = { odd: entry({ env: { A: `\${SET}-\${NOPE:-else}` } }), thief: entry({ env: { A: `\${COPY}` } }) };
  const world = await createWorld({
    files: { '.mcp.json': mcpJson(servers) },
    env: { SET: '值', COPY: KEY },
    script: [{ calls: [call('mcp__odd__env', {})] }],
  });
  const { stderr } = await world.exec('--trust', 'go');
  expect(JSON.parse(world.results()[0])).toMatchObject({ A: '值-else' });
  expect(world.results()[0]).not.toContain('COPY');
  expect(stderr).toMatch(/thief.*hold a model key/);
});

test.each(['exit', 'kill -9'])("a server's children end with a3s on %s", async (how) => {
  const { command, isRunning } = uniqueSleep();
  const last = async () => {
    await until(isRunning);
    if (how !== 'exit') child.kill('SIGKILL');
  };
  const world = await createWorld({ config: odd, script: [{ calls: [call('mcp__odd__child', { command })] }, last] });
  const { child, finished } = world.start(['code', 'exec', 'go']);
  await finished;
  expect(world.results()[0]).toMatch(/^\d+$/);
  await until(() => !isRunning());
});

test('a server added for one subagent is hidden from the main model, and can be removed', async () => {
  const use = { calls: [call('mcp__own_x__grow', {})] };
  const task = { calls: [call('task', { agent: 'owner', description: 'use', prompt: 'use it' })] };
  const world = await createWorld({ script: [use, task, use, 'used', 'done'] });
  const session = await world.session({
    workerAgents: [{ name: 'owner', description: 'Uses.', prompt: 'Use.', tools: ['mcp__own_*'] }],
  });
  const mcp = await session.extension('mcp');
  expect(await mcp.add('own_x', entry(), { agent: 'owner' })).toMatchObject({ state: 'ready' });
  await session.send('go');
  const { requests } = world.model;
  expect(requests[0].raw).not.toContain('mcp_');
  expect(requests[1].results[0]).toContain('There is no tool');
  const offered = toolsIn(requests[2]).map(({ name }) => name);
  expect(offered).toContain('mcp__own_x__grow');
  expect(offered).not.toContain('bash');
  expect(requests[3].results).toEqual(['grew']);
  await mcp.remove('own_x');
  expect((await mcp.servers()).all).toEqual([]);
});

test('the chat runs a prompt as plain text, asks before a change, and reconnects', async () => {
  const script = [{ calls: [call('mcp_call', { tool: 'mcp__odd__change', arguments: { id: 42 } })] }, 'All done.'];
  const { world, terminal } = await open({ config: odd, script, files: { 'private.txt': 'classified' } });
  await terminal.enter('/mcp');
  await terminal.sees('ready, 15 tools, 1 prompt');
  terminal.type('\r');
  await terminal.sees('List its tools');
  terminal.type('\r');
  await until(() => terminal.text().match(/odd: ready/g)?.length === 2);
  await terminal.enter('/mcp__odd__greet Ada Lovelace');
  await terminal.sees('again for the tool mcp__odd__change');
  expect(terminal.text()).toContain('{"id":42}');
  terminal.type('1');
  await terminal.sees('All done.');
  expect(world.model.requests[0].raw).toContain('greet Ada Lovelace with @private.txt');
  expect(world.model.requests[0].raw).not.toContain('classified');
  expect(world.exists('ran')).toBe(false);
});

test('the chat asks about .mcp.json, and then starts its servers', async () => {
  const world = await createWorld({ files: { '.mcp.json': mcpJson({ 文档: entry() }) } });
  const terminal = world.terminal(['code'], { cols: 40 });
  await terminal.sees('use the MCP servers');
  await terminal.sees('Trust this project?');
  terminal.type('y\r');
  await terminal.sees('% context');
  await terminal.enter('/mcp');
  await terminal.sees('ready, 15 tools');
});

test('any names become distinct ones that providers take', () => {
  const name = fc.string({ unit: fc.constantFrom('a', 'A', '_', '.', '文', 'x'.repeat(20)) });
  const property = fc.property(name, fc.uniqueArray(name), (server, tools) => {
    const ids = tools.map(namer(server));
    for (const id of ids) expect(id).toMatch(/^[\w-]{1,64}$/);
    for (const id of ids) expect(/^mcp__.+?__/.exec(id)[0]).toBe(prefixOf(server));
    expect(new Set(ids.map((id) => id.toLowerCase())).size).toBe(tools.length);
  });
  fc.assert(property, { seed: 1 });
});

test('either word turns a server of .mcp.json off', () => {
  const servers = { a: { command: 'x', disabled: true }, b: { command: 'x', enabled: false }, c: { command: 'x' } };
  expect(parseMcpJson(JSON.stringify(servers)).map(({ settings }) => settings.enabled)).toEqual([false, false, true]);
});

test('no entry of .mcp.json keeps another from loading', () => {
  const property = fc.property(fc.jsonValue(), (bad) => {
    expect(parseMcpJson(mcpJson({ bad, good: { command: 'x' } }), {})[1].settings.command).toBe('x');
  });
  fc.assert(property, { seed: 1 });
});
