import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { ODD } from '../support/mcp.js';
import { call } from '../support/model.js';
import { family } from '../support/subagents.js';
import { createWorld, KEY, uniqueSleep, until } from '../support/world.js';

const kindOf = ({ errorKindJson }) => errorKindJson && JSON.parse(errorKindJson).type;
const offered = ({ body }) => body.tools.map((tool) => tool.function.name);

describe('a direct call', () => {
  test('skips the rules and the confirmation that a governed one meets, and can be undone', async () => {
    const world = await createWorld();
    const session = await world.session({ mode: 'default', permissionPolicy: { deny: ['bash'] } });
    const [write, bash] = [{ file_path: 'a', content: 'x' }, { command: 'echo hi; exit 3' }];
    expect(kindOf(await session.governedTool('write', write))).toBe('denied');
    expect(await session.governedTool('bash', bash)).toMatchObject({ name: 'bash', exitCode: 1 });
    const known = session.history().length;

    expect(await session.tool('bash', bash)).toMatchObject({ output: 'hi\n[Exit code 3.]', exitCode: 3 });
    expect(await session.tool('write', write)).toMatchObject({ name: 'write', exitCode: 0, errorKindJson: undefined });
    expect([world.read('a'), session.history().length]).toEqual(['x', known]);
    await session.undo();
    expect(world.exists('a')).toBe(false);
  });

  test('stays inside the workspace, the sandbox and plan mode', async () => {
    const world = await createWorld({ files: { '../outside': 'secret' } });
    const session = await world.session();
    const refused = await Promise.all([
      session.writeFile('../new', 'x'),
      session.writeFile('.a3s/config.acl', 'x'),
      session.tool('read', { file_path: '../outside' }),
      session.tool('bash', { command: 'true', unsandboxed: true }),
    ]);
    expect(refused.map(kindOf)).toEqual(['denied', 'denied', 'denied', 'denied']);
    await expect(session.readFile(world.configPath)).rejects.toThrow('holds credentials');
    await session.bash(`echo x > ${join(world.base, 'new')}`);
    session.setMode('plan');
    expect(kindOf(await session.writeFile('a', 'x'))).toBe('denied');
    await session.bash('touch a');
    expect([world.exists('../new'), world.exists('a')]).toEqual([false, false]);
  });

  test("passes its freedom to a script's calls, and not to a subagent's", async () => {
    const write = call('write', { file_path: 'child', content: 'x' });
    const world = await createWorld({ script: family([], { Write: [{ calls: [write] }, 'Tried.'] }) });
    const session = await world.session({ mode: 'default' });
    const source = "async function run(ctx, { name }) { await ctx.tool('write', { file_path: name, content: 'x' }); }";
    expect((await session.program({ source, inputs: { name: 'own' }, allowedTools: ['write'] })).exitCode).toBe(0);
    expect((await session.task({ agent: 'general', prompt: 'Write', maxSteps: 3 })).output).toContain('Tried.');
    expect([world.exists('own'), world.exists('child')]).toEqual([true, false]);
  });

  test('may overlap others and a run, even with one place in the scheduler', async () => {
    const script = [{ calls: [call('peek', {})] }];
    const world = await createWorld({ script, files: { a: 'A', b: 'B' }, config: 'task_scheduler { max_active = 1 }' });
    const both = () => Promise.all([session.readFile('a'), session.readFile('b')]);
    const session = await world.session({ tools: [{ name: 'peek', description: '', execute: both }] });
    const [read, { toolCallsCount }] = await Promise.all([both(), session.send('go')]);
    expect(toolCallsCount).toBe(1);
    await Promise.all([session.editFile('a', 'A', 'A1'), session.editFile('a', 'A', '2A')]);
    expect(world.read('a')).toBe('2A1');
    expect([read, world.results()]).toEqual([['A', 'B'], ['["A","B"]']]);
  });

  test('ends with the session, which then refuses more', async () => {
    const [session, sleep] = [await (await createWorld()).session(), uniqueSleep()];
    const running = session.tool('bash', { command: sleep.command });
    await until(sleep.isRunning);
    await expect(session.undo()).rejects.toMatchObject({ code: 'SESSION_BUSY' });
    await session.close();
    expect([kindOf(await running), sleep.isRunning()]).toEqual(['interrupted', false]);
    await expect(session.ls()).rejects.toMatchObject({ code: 'SESSION_CLOSED' });
    await expect(session.memoryRecent()).rejects.toMatchObject({ code: 'SESSION_CLOSED' });
  });

  test('says what is wrong with it', async () => {
    const session = await (await createWorld()).session();
    expect(await session.tool('nope')).toMatchObject({
      exitCode: 1,
      output: expect.stringContaining('no tool "nope"'),
    });
    expect(kindOf(await session.tool('read', {}))).toBe('invalid_call');
    await expect(session.tool('read', 'a')).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    await expect(session.readFile('gone')).rejects.toThrow('gone does not exist');
    await expect(session.grep('(')).rejects.toMatchObject({ code: 'TOOL_FAILED' });
    await expect(session.bash('sleep 9', 50)).rejects.toThrow('Timed out');
  });
});

test('the helpers give plain values, whole', async () => {
  const many = Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`many/${n}.md`, 'word']));
  const world = await createWorld({ files: { ...many, 'a.txt': '一\r\ntwo\r\n', keyed: KEY } });
  world.initGit();
  const session = await world.session({ mode: 'default' });
  expect(await session.readFile('a.txt')).toBe('一\r\ntwo\r\n');
  await expect(session.readFile('keyed')).rejects.toThrow('holds a key');
  expect([await session.grep('two'), await session.grep('absent')]).toEqual(['a.txt:2:two', '']);
  expect([(await session.glob('**/*.md')).length, await session.glob('*.none')]).toEqual([600, []]);
  expect([await session.bash('echo 1'), await session.bash('true')]).toEqual(['1', '']);
  await session.writeFile('b', 'x\nx\n');
  await session.editFile('b', 'x', 'y', true);
  await session.patchFile('b', '@@ -1,2 +1,2 @@\n y\n-y\n+z\n');
  expect(world.read('b')).toBe('y\nz\n');
  expect((await session.ls()).output).toContain('many/\na.txt');
  expect((await session.git('status')).output).toContain('?? b');
  expect((await session.git({ command: 'log', limit: 1 })).output).toMatch(/^\w+ start$/);
  const orders = ['one', 'two'].map((prompt) => ({ agent: 'explore', prompt }));
  for (const { output } of [await session.tasks(orders), await session.tool('task', { tasks: orders })])
    expect(output.match(/is done/g)).toHaveLength(2);
});

test('every tool is listed, and none can lose its name to a custom one', async () => {
  const world = await createWorld();
  const session = await world.session();
  const definitions = await session.toolDefinitions();
  const wanted = `read write edit bash patch search ls git batch task parallel_task program web_fetch web_search skill
    search_skills code_symbols code_navigation code_diagnostics generate_object download update_plan ask_user`;
  expect(await session.toolNames()).toEqual(expect.arrayContaining(wanted.split(/\s+/)));
  for (const { name } of definitions)
    expect(() => session.registerTool({ name, description: '', execute() {} })).toThrow("a name of a3s's own");
  await session.send('go');
  expect(definitions.filter((each) => each.offered).map(({ name }) => name)).toEqual(offered(world.model.requests[0]));
});

describe('search', () => {
  const files = {
    'retry.md': '# Retries\nFailed queries are retried with backoff.\n',
    'other.md': 'A query.\nAnother query, about nothing in particular at all.\n',
    'zh.md': '失败的请求会自动重试\n',
    '.env': 'KEY=query retry',
  };
  const searcher = async (options) => {
    const world = await createWorld({ files });
    const session = await world.session(options);
    return { world, session, search: async (args) => (await session.tool('search', args)).output };
  };

  test('bm25 ranks by words in any form or script, and passes over secrets', async () => {
    const { search } = await searcher();
    expect(await search({ mode: 'bm25', query: 'query backoff retry' })).toMatch(
      /^retry.md:2:Failed.*\nother.md:1:A query\.$/,
    );
    expect(await search({ mode: 'bm25', query: '如何重试', output_mode: 'files_with_matches' })).toBe('zh.md');
    expect(await search({ mode: 'bm25', query: 'absent' })).toBe('No matches.');
  });

  test('counts, sums up, sorts and pages', async () => {
    const { world, search } = await searcher();
    const grep = { mode: 'grep', query: 'QUER', case_sensitive: false };
    expect(await search({ ...grep, output_mode: 'count' })).toBe('other.md:2\nretry.md:1');
    expect(await search({ ...grep, output_mode: 'summary' })).toBe('3 lines in 2 files');
    utimesSync(world.path('other.md'), 1, 1);
    expect(await search({ mode: 'glob', query: '*.md', sort: 'mtime', cursor: 2 })).toBe('other.md');
    world.write('long', 'line\n'.repeat(1500));
    expect(await search({ mode: 'grep', query: 'line', cursor: 1498, limit: 1 })).toBe(
      'long:1499:line\n[More follow. Go on with cursor=1499.]',
    );
  });

  test('comes under the rules of grep', async () => {
    const { session } = await searcher({ permissionPolicy: { deny: ['grep'] } });
    expect(kindOf(await session.governedTool('search', { mode: 'bm25', query: 'query' }))).toBe('denied');
  });
});

describe('a custom tool', () => {
  const parameters = {
    type: 'object',
    properties: { id: { type: 'integer' }, note: { type: ['string', 'null'] } },
    required: ['id'],
  };
  const tool = (execute, rest) => ({ name: 'getOrder', description: 'An order.', parameters, execute, ...rest });

  test('is offered, checked against its schema, hooked and bounded like any other', async () => {
    const calls = [{ id: 1, note: null }, { id: 'x' }, { id: 2 }, { id: 3 }, { id: 4 }].map((args) =>
      call('getOrder', args),
    );
    const world = await createWorld({ script: [{ calls }] });
    const execute = (args) => {
      if (args.id === 2) throw new Error('No such order.');
      return args.id === 3 ? `${KEY}\n${'long\n'.repeat(50_000)}` : args;
    };
    const session = await world.session({ tools: [tool(execute)] });
    session.registerHook('h', 'pre_tool_use', { tool: 'getOrder' }, null, ({ args }) =>
      args.id === 4 ? { modified: { updatedInput: { id: 'bad' } } } : null,
    );
    await session.send('go');
    const sent = world.model.requests[0].body.tools.find((each) => each.function.name === 'getOrder');
    const note = { type: 'string', description: '(nullable: true)' };
    expect(sent.function.parameters).toEqual({ ...parameters, properties: { ...parameters.properties, note } });
    expect(world.results()).toEqual([
      '{"id":1,"note":null}',
      expect.stringMatching(/Invalid arguments.*\n.*#\/id/),
      'No such order.',
      expect.stringMatching(/^\[model key hidden.*bytes left out/s),
      expect.stringContaining('Invalid arguments'),
    ]);
  });

  test.each([
    [{ mode: 'auto' }, {}, undefined],
    [{ mode: 'default' }, {}, 'denied'],
    [{ mode: 'default', permissionPolicy: { allow: ['getOrder'] } }, {}, undefined],
    [{ mode: 'plan', permissionPolicy: { allow: ['getOrder'] } }, {}, 'denied'],
    [{ mode: 'plan' }, { readOnly: true }, undefined],
    [{ permissionPolicy: { deny: ['getorder(*"id":7*)'] } }, { readOnly: true }, 'denied'],
    [{ permissionPolicy: { deny: ['getorder(*"id":8*)'] } }, { readOnly: true }, undefined],
  ])('under %j with %j gives %s', async (options, rest, kind) => {
    const session = await (await createWorld()).session({ ...options, tools: [tool(() => 'ok', rest)] });
    expect(kindOf(await session.governedTool('getOrder', { id: 7 }))).toBe(kind);
  });

  test('asks once for a session, and what it writes can be undone', async () => {
    const world = await createWorld({
      script: [{ calls: [call('getOrder', { id: 1 }), call('getOrder', { id: 2 })] }],
    });
    const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
    session.registerTool(tool(({ id }) => world.write(`order-${id}`, 'x')));
    session.subscribe(({ type, payload }) => {
      if (type === 'confirmation_required') session.confirmToolUse(payload.tool_id, true, undefined, 'session');
    });
    expect((await session.send('go')).verification.changed_files).toEqual(['order-1', 'order-2']);
    expect(world.payloads('confirmation_required')).toHaveLength(1);
    await session.undo();
    expect([world.exists('order-1'), session.unregisterTool('getOrder')]).toEqual([false, true]);
    expect(kindOf(await session.tool('getOrder', { id: 1 }))).toBe('invalid_call');
  });

  test('that takes long has the file that it names undone, and any other listed as a conflict', async () => {
    const world = await createWorld({ script: [{ calls: [call('save', { path: 'named' })] }] });
    const execute = async ({ path }) => {
      for (const name of [path, 'other']) world.write(name, 'x');
      await sleep(600);
    };
    const parameters = { type: 'object', properties: { path: { type: 'string' } } };
    const session = await world.session({ tools: [{ name: 'save', description: 'Saves.', parameters, execute }] });
    const { verification } = await session.send('go');
    expect(verification).toMatchObject({ changed_files: ['named'], doubtful_files: ['other'] });
    expect((await session.undo()).paths.filter(({ conflict }) => conflict)).toMatchObject([{ path: 'other' }]);
    expect(['named', 'other'].map(world.exists)).toEqual([false, true]);
  });

  test('that never answers is given up on at toolTimeoutMs, as a command is', async () => {
    let signal;
    const hang = (_, given) => {
      signal = given;
      return new Promise(() => {});
    };
    const session = await (await createWorld()).session({ toolTimeoutMs: 200, tools: [tool(hang)] });
    const results = [await session.tool('getOrder', { id: 1 }), await session.tool('bash', { command: 'sleep 30' })];
    expect([...results.map(kindOf), signal.aborted]).toEqual(['timeout', 'timeout', true]);
    expect(results[1].output).toContain('Timed out after 200 ms');
  });
});

test('an MCP server comes and goes while the session is open', async () => {
  const session = await (await createWorld()).session();
  const status = await session.addMcpServer('odd', { command: process.execPath, args: [ODD] });
  expect([status.state, await session.mcpStatus()]).toEqual(['ready', [status]]);
  expect(await session.toolNames()).toContain('mcp__odd__change');
  expect(kindOf(await session.governedTool('mcp__odd__change'))).toBe('denied');
  expect((await session.tool('mcp__odd__change')).output).toBe('ran change');
  await session.removeMcpServer('odd');
  expect(kindOf(await session.tool('mcp__odd__change'))).toBe('invalid_call');
  await expect(session.addMcpServer('odd', { comand: 'x' })).rejects.toThrow('settings.comand is unknown');
});

test('a command of the host answers with no model call, and the conversation goes on', async () => {
  const world = await createWorld();
  const session = await world.session();
  session.registerCommand('where', 'Says where.', (args, { model }) => `${args} on ${model}`);
  expect(await session.listCommands()).toEqual([{ name: 'where', description: 'Says where.' }]);
  expect([(await session.send('/where here')).text, world.model.requests]).toEqual(['here on test/m', []]);
  expect((await session.send('and?')).text).toBe('Done.');
});
