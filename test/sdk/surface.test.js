import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Agent, FileMemoryStore, MemorySessionStore } from '../../src/runtime/package.ts';
import { call } from '../support/model.js';
import { childRequests, isAssessment, isChild, parentRequests } from '../support/subagents.js';
import { createWorld, KEY, runCalls } from '../support/world.js';

const write = (file_path) => call('write', { file_path, content: 'x' });
const read = (file_path) => call('read', { file_path });

describe('ultracode', () => {
  const worldWith = (assessment, config) =>
    createWorld({
      config,
      script: (request) =>
        isAssessment(request)
          ? { calls: [call(request.body.tools[0].function.name, assessment)] }
          : isChild(request)
            ? '1. Look'
            : 'Done.',
    });
  const hard = { needs_plan: true, tasks: [{ agent: 'explore', prompt: 'Find it', confidence: 0.9 }] };
  const agents = (world) => world.payloads('subagent_start').map(({ agent }) => agent);

  test.each([
    ['plans and delegates', hard, {}, ['plan', 'explore'], 1],
    ['does neither for a simple request', { needs_plan: false, tasks: [] }, {}, [], 1],
    ['only plans where delegation is off', hard, { autoDelegation: { enabled: false } }, ['plan'], 1],
    ['only delegates where planning is off', hard, { planningMode: 'disabled' }, ['explore'], 1],
    ['asks nothing where tasks are denied', hard, { deny: ['task'] }, [], 0],
    ['is the only effort that does', hard, { effort: 'max' }, [], 0],
  ])('%s', async (_, assessment, options, started, assessments) => {
    const world = await worldWith(assessment);
    await world.send('go', { effort: 'ultracode', ...options });
    expect(agents(world)).toEqual(started);
    expect(parentRequests(world).filter(isAssessment)).toHaveLength(assessments);
    expect(childRequests(world)).toHaveLength(started.length);
  });

  test('auto_parallel = false has it delegate one part at a time', async () => {
    const world = await worldWith(
      { needs_plan: false, tasks: [...hard.tasks, ...hard.tasks] },
      'auto_parallel = false',
    );
    await world.send('go', { effort: 'ultracode' });
    const order = world.events.map(({ type }) => type).filter((type) => /^subagent_(start|end)/.test(type));
    expect(order).toEqual(['subagent_start', 'subagent_end', 'subagent_start', 'subagent_end']);
  });
});

test('project_doc_fallback_filenames stands in for a missing AGENTS.md, folder by folder', async () => {
  const files = {
    'TEAM.md': 'top-team',
    'GUIDE.md': 'top-guide',
    'a/AGENTS.md': 'a-agents',
    'a/TEAM.md': 'a-team',
    'a/b/GUIDE.md': 'b-guide',
    'a/b/x': '',
  };
  const config = 'project_doc_fallback_filenames = ["TEAM.md", "GUIDE.md"]';
  const { world } = await runCalls([read('a/b/x')], { files, config });
  expect(world.model.requests[1].raw.match(/(top|a|b)-(team|guide|agents)/g)).toEqual([
    'top-team',
    'a-agents',
    'b-guide',
  ]);
  await expect(Agent.create('project_doc_fallback_filenames = ["../x"]', { env: world.env })).rejects.toThrow(
    'without a folder',
  );
});

test('commandEnv reaches commands, and its secrets do not reach the model', async () => {
  const commandEnv = { STAGE: 'a "b" $c', DEPLOY_TOKEN: 'abcdef0123456789', PATH: '/opt/x:$PATH' };
  const command = 'echo "$STAGE|$DEPLOY_TOKEN|$(printf %s "$DEPLOY_TOKEN" | wc -c)|$PATH"';
  const { world, results } = await runCalls([call('bash', { command })], { session: { commandEnv } });
  expect(results[0]).toMatch(/a "b" \$c\|\[.+\]\|16\|\/opt\/x:\//);
  expect(world.model.requests[1].raw).not.toContain(commandEnv.DEPLOY_TOKEN);
  await expect(world.session({ commandEnv: { 'A=B': '' } })).rejects.toThrow('Each name in options.commandEnv');
});

test('a path rule is given once, when a file that it covers is touched', async () => {
  const world = await createWorld({
    files: { 'db/a.sql': '', 'b.txt': '' },
    script: [{ calls: [read('b.txt')] }, { calls: [read('db/a.sql')] }, { calls: [write('db/c.sql')] }],
  });
  await world.send('go', { pathRules: [{ glob: 'db/**', text: 'Never drop a table.' }] });
  expect(world.model.requests.slice(0, 4).map(({ raw }) => raw.split('Never drop').length - 1)).toEqual([0, 0, 1, 1]);
});

test('each memoryStore has its own memories, whatever the environment names', async () => {
  const world = await createWorld({ env: { A3S_MEMORY_DIR: '~/common' } });
  const open = (name) => world.session({ memoryStore: new FileMemoryStore(join(world.home, name)) });
  await (await open('a')).rememberSuccess('deploy', [], 'it worked');
  expect(await (await open('a')).memoryRecent()).toHaveLength(1);
  expect(await (await open('b')).memoryRecent()).toEqual([]);
  expect(existsSync(join(world.home, 'common'))).toBe(false);
});

test('effectIsolation works in a worktree, resumes there, and leaves none behind after a refusal', async () => {
  const world = await createWorld({ files: { a: '' }, script: [{ calls: [write('new')] }] });
  world.initGit();
  const agent = await world.agent();
  const options = { effectIsolation: true, mode: 'auto', sessionStore: new MemorySessionStore() };
  expect(() => agent.session(world.workspace, options)).toThrow('has to wait for a worktree');
  await expect(agent.sessionAsync(world.workspace, { ...options, model: 'no/such' })).rejects.toThrow();
  const session = await agent.sessionAsync(world.workspace, options);
  await session.send('go');
  await session.close();
  expect(world.exists('new')).toBe(false);
  const resumed = await agent.resumeSession(session.id, { ...options, workspace: world.workspace });
  expect(resumed.workspace).toBe(session.workspace);
  await resumed.close();

  const main = agent.session(world.workspace);
  const worktrees = await main.listWorktrees();
  expect(worktrees).toMatchObject([{ path: session.workspace, pending: ['new'] }]);
  await main.applyWorktree(worktrees[0].name);
  expect(world.read('new')).toBe('x');
});

test('a trajectory holds every request, each as its difference from the last', async () => {
  const world = await createWorld({ files: { a: 'text' }, script: [{ calls: [read('a')] }, `Key ${KEY}`] });
  const trajectoryPath = join(world.base, 'out/t.jsonl');
  await world.send('go', { trajectoryPath, tenantId: 'acme' });
  const text = readFileSync(trajectoryPath, 'utf8');
  const [first, second, end] = text.trim().split('\n').map(JSON.parse);
  expect(first).toMatchObject({ type: 'model_call', tenant_id: 'acme', kept_messages: 0, system: expect.any(String) });
  expect(second).toMatchObject({
    kept_messages: first.messages.length,
    messages: [{ role: 'assistant' }, { role: 'tool' }],
  });
  expect([second.system, second.tools]).toEqual([undefined, undefined]);
  expect(end).toMatchObject({ type: 'run_end', verification: { status: 'unchanged' } });
  expect(text).not.toContain(KEY);
  expect(statSync(trajectoryPath).mode & 0o777).toBe(0o600);

  await world.send('go', { trajectoryPath: join(trajectoryPath, 'below') });
  expect(world.payloads('notice')).toEqual([{ level: 'warning', message: expect.stringContaining('is incomplete') }]);
});

test("a custom tool's schema is offered in the portable form, and checked in its own", async () => {
  const calls = [];
  const parameters = {
    $defs: { size: { type: ['integer', 'null'], minimum: 1 } },
    oneOf: [{ properties: { $id: { type: 'string' }, size: { $ref: '#/$defs/size' } }, required: ['$id'] }],
  };
  const offered = () =>
    world.model.requests[0].body.tools.find((each) => each.function.name === 'mine').function.parameters;
  const calling = () => ({ calls: [1, 0].map((size) => call('mine', { [offered().required[0]]: 'a', size })) });
  const world = await createWorld({ script: [calling] });
  await world.send('go', {
    tools: [{ name: 'mine', description: '', parameters, execute: (args) => calls.push(args) }],
  });
  expect(JSON.stringify(offered())).not.toMatch(/\$|oneOf|"null"/);
  expect(calls).toEqual([{ $id: 'a', size: 1 }]);
  expect(world.results()[1]).toContain('Invalid arguments');
});

const PID_SERVER = `
  import { createInterface } from 'node:readline';
  const results = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'pid', version: '1' } },
    'tools/list': { tools: [{ name: 'pid', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: String(process.pid) }] },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method } = JSON.parse(line);
    const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Unknown' } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  }`;

test("an agent's MCP server is started once for all its sessions, and ends with the agent", async () => {
  const world = await createWorld();
  const settings = { command: process.execPath, args: ['--input-type=module', '-e', PID_SERVER] };
  const agent = await Agent.create(world.configPath, { env: world.env, mcpServers: { shared: settings } });
  onTestFinished(() => agent.close());
  const [first, second] = [agent.session(world.workspace), agent.session(world.workspace)];
  const pidFor = async (session, name = 'shared') => Number((await session.tool(`mcp__${name}__pid`)).output);
  const pid = await pidFor(first);
  await first.close();
  expect(await pidFor(second)).toBe(pid);
  await expect(second.removeMcpServer('shared')).rejects.toThrow("is the agent's");

  await agent.addMcpServer('late', settings);
  expect(await pidFor(second, 'late')).toBeGreaterThan(0);
  await agent.removeMcpServer('late');
  expect(await second.mcpStatus()).toMatchObject([{ name: 'shared', state: 'ready' }]);
  await second.addMcpServer('shared', settings);
  expect(await pidFor(second)).not.toBe(pid);
  await agent.close();
  expect(() => process.kill(pid, 0)).toThrow();
});
