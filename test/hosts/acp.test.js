import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Validator } from '@cfworker/json-schema';
import { expect, onTestFinished, test } from 'vitest';
import { pick, startEditor } from '../support/editor.js';
import { png } from '../support/images.js';
import { EVERYTHING } from '../support/mcp.js';
import { call, chunk, events, failure } from '../support/model.js';
import { createWorld, KEY, ROOT, uniqueSleep, until } from '../support/world.js';

const schema = JSON.parse(readFileSync(join(ROOT, 'node_modules/@agentclientprotocol/sdk/schema/v1/schema.json')));
const AUTO = { args: ['--mode', 'auto'] };
const bash = (command) => ({ calls: [call('bash', { command })] });
const write = (file_path, content) => ({ calls: [call('write', { file_path, content })] });
const edit = (old_string, new_string) => ({ calls: [call('edit', { file_path: 'a.txt', old_string, new_string })] });
const textOf = ({ content }) => content.map((each) => each.content?.text ?? '').join('\n');
const values = ({ configOptions }) => Object.fromEntries(configOptions.map((each) => [each.id, each.currentValue]));
const messagesOf = ({ stdout }) => Buffer.concat(stdout).toString().split('\n').slice(0, -1).map(JSON.parse);

async function connect(world, options) {
  const editor = startEditor({ cwd: world.workspace, env: world.env, ...options });
  onTestFinished(async () => {
    await editor.quit();
    expect(messagesOf(editor).filter(({ jsonrpc }) => jsonrpc !== '2.0')).toEqual([]);
  });
  await editor.initialized;
  return editor;
}

async function start(worldOptions, options) {
  const world = await createWorld(worldOptions);
  const editor = await connect(world, options);
  return { world, editor, opened: await editor.open() };
}

test('a turn streams thought, text, a plan, calls with diffs, and its status', async () => {
  const plan = [{ step: 'Fix it', status: 'in_progress' }];
  const { world, editor } = await start(
    {
      files: { 'a.txt': '1\n2\n3\n4\n5\n旧\n7', 'check.sh': 'grep -q 新 a.txt' },
      config: 'verify { commands = ["sh check.sh"] }',
      modelConfig: 'cost { input = 1  output = 1 }',
      script: [
        { text: 'Looking.', calls: [call('update_plan', { plan }), call('read', { file_path: 'a.txt', offset: 3 })] },
        edit('旧', '新'),
        { text: 'Edited.', ...bash('sh check.sh') },
        events(chunk({ reasoning_content: 'It passed.' }), chunk({ content: 'Fixed.' }, 'stop'), '[DONE]'),
      ],
    },
    AUTO,
  );
  expect(await editor.prompt('Fix a.txt\nplease')).toMatchObject({
    stopReason: 'end_turn',
    _meta: { a3s: { verification: { status: 'verified', changed_files: ['a.txt'] } } },
  });
  const path = world.path('a.txt');
  expect(editor.calls()).toMatchObject([
    { title: 'Read a.txt', kind: 'read', status: 'completed', locations: [{ path, line: 3 }] },
    {
      kind: 'edit',
      status: 'completed',
      locations: [{ path, line: 6 }],
      content: [{ type: 'diff', path, oldText: '3\n4\n5\n旧\n7', newText: '3\n4\n5\n新\n7' }],
    },
    { title: 'Run sh check.sh', kind: 'execute', status: 'completed' },
  ]);
  expect(editor.text()).toBe('Looking.Edited.Fixed.\n\n```\n✓ verified\n  sh check.sh passed\n```');
  expect(editor.text('agent_thought_chunk')).toBe('It passed.');
  expect(editor.ofKind('plan')).toMatchObject([{ entries: [{ content: 'Fix it', status: 'in_progress' }] }]);
  expect(editor.ofKind('session_info_update')).toMatchObject([{ title: 'Fix a.txt' }]);
  expect(editor.ofKind('usage_update').at(-1).cost.amount).toBeGreaterThan(0);

  // The SDK's client forgives what the protocol's schema does not.
  const validator = new Validator({ $ref: '#/$defs/SessionNotification', $defs: schema.$defs }, '2020-12');
  const updates = messagesOf(editor).filter(({ method }) => method === 'session/update');
  expect(updates.filter(({ params }) => !validator.validate(params).valid)).toEqual([]);
});

test('a prompt carries images, embedded text and linked files, and links obey the rules', async () => {
  const { world, editor } = await start({
    files: { '笔记 1.md': 'linked words', 'private.txt': 'hidden words' },
    config: 'permissions { deny = ["read(private.txt)"] }',
  });
  const uri = (name) => pathToFileURL(world.path(name)).href;
  const image = { type: 'image', mimeType: 'image/png', data: png(2, 2).toString('base64') };
  await editor.prompt([
    { type: 'text', text: 'Compare ' },
    { type: 'resource_link', name: 'notes', uri: uri('笔记 1.md') },
    { type: 'resource_link', name: 'private', uri: uri('private.txt') },
    { type: 'resource_link', name: 'page', uri: 'https://example.com/page' },
    { type: 'resource', resource: { uri: `${uri('b.js')}#L1:2`, text: 'unsaved words' } },
    { type: 'resource', resource: { uri: uri('c.txt'), blob: btoa('encoded words') } },
    image,
  ]);
  const { raw } = world.model.requests[0];
  for (const part of ['linked words', 'unsaved words', 'encoded words', 'b.js#L1:2', 'example.com/page', image.data])
    expect(raw).toContain(part);
  expect(raw).not.toContain('hidden words');
  expect((await editor.prompt([image])).stopReason).toBe('end_turn');

  for (const [prompt, message] of [
    [[], 'The prompt is empty.'],
    [[{ ...image, data: btoa('text') }], 'is not a PNG'],
    [Array(21).fill(image), 'At most 20 images'],
    [[{ type: 'audio', mimeType: 'audio/wav', data: '' }], 'cannot hold audio'],
  ])
    await expect(editor.prompt(prompt)).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining(message),
    });
});

test('approvals show the change, and last as long as the user says', async () => {
  const { world, editor } = await start();
  const turn = async (answer, ...script) => {
    world.model.script = [...world.model.requests, ...script];
    editor.asked.length = 0;
    editor.answer = answer;
    await editor.prompt();
    return editor.asked.length;
  };
  const says = (optionId) => () => pick(optionId);

  expect(await turn(says('reject'), write('a.txt', 'one\n'))).toBe(1);
  expect(editor.asked[0].toolCall.content[0]).toEqual({
    type: 'diff',
    path: world.path('a.txt'),
    oldText: null,
    newText: 'one\n',
  });
  expect(editor.asked[0].options.map(({ optionId }) => optionId).join()).toBe('once,always,reject');
  await turn(says('not-offered'), write('a.txt', 'one\n'));
  await turn(() => Promise.reject(new Error('broken')), write('a.txt', 'one\n'));
  expect(world.exists('a.txt')).toBe(false);

  expect(await turn(says('once'), write('a.txt', 'one\n'), edit('one', 'two'))).toBe(2);
  const long = `touch b # ${'x'.repeat(300)} \u202e end`;
  expect(await turn(says('once'), bash(long))).toBe(1);
  expect(textOf(editor.asked[0].toolCall)).toContain(long.replace('\u202e', '\\u{202e}'));
  expect(await turn(says('always'), bash('git init -q'), bash('git init'))).toBe(1);
  expect(world.read('.a3s/permissions.acl')).toContain('prefix(git init)');
  expect(await turn(says('always'), edit('two', 'four'), bash('touch e'))).toBe(1);
  expect([world.read('a.txt'), world.exists('e')]).toEqual(['four\n', true]);
});

test("a subagent's calls and approvals reach the editor", async () => {
  const { world, editor } = await start({
    script: [{ calls: [call('task', { agent: 'general', prompt: 'Write it' })] }, write('a.txt', 'x')],
  });
  editor.answer = () => pick('once');
  await editor.prompt();
  const [task, written] = editor.calls();
  expect([task.status, written.status, written.title]).toEqual(['completed', 'completed', 'general: Write a.txt']);
  expect(editor.asked[0].toolCall.toolCallId).toBe(written.toolCallId);
  expect(world.read('a.txt')).toBe('x');
});

test('cancel ends a command, an approval and queued prompts, and the session goes on', async () => {
  const sleep = uniqueSleep();
  const { world, editor } = await start({ script: [bash(`echo '\`\`\`begun'; ${sleep.command}`), write('a', 'x')] });
  editor.answer = () => pick('once');
  const turns = [editor.prompt('first'), editor.prompt('queued')];
  await until(() => editor.calls()[0]?.content && sleep.isRunning());
  expect(textOf(editor.calls()[0])).toBe('````\n```begun\n````');
  await editor.cancel();
  expect(await Promise.all(turns)).toMatchObject([{ stopReason: 'cancelled' }, { stopReason: 'cancelled' }]);
  expect(sleep.isRunning()).toBe(false);

  editor.answer = () => editor.cancel().then(() => ({ outcome: { outcome: 'cancelled' } }));
  expect((await editor.prompt()).stopReason).toBe('cancelled');
  expect((await editor.prompt()).stopReason).toBe('end_turn');
  expect(editor.calls().map(({ status }) => status)).toEqual(['failed', 'failed']);
  expect([world.exists('a'), world.model.requests.at(-1).raw.includes('queued')]).toEqual([false, false]);
});

test.each(['its input closes', 'SIGTERM'])('when %s, commands end and the session is free', async (how) => {
  const sleep = uniqueSleep();
  const { world, editor } = await start({ script: [bash(sleep.command)] }, AUTO);
  editor.prompt().catch(() => {});
  await until(sleep.isRunning);
  if (how === 'SIGTERM') editor.child.kill();
  expect(await (how === 'SIGTERM' ? editor.exited : editor.quit())).toBe(0);
  expect(sleep.isRunning()).toBe(false);
  expect((await world.exec('--resume', editor.sessionId, 'again')).code).toBe(0);
});

test('after a crash, a loaded session shows no call as running, and goes on', async () => {
  const world = await createWorld({ script: [write('a', 'x')] });
  const crashed = await connect(world);
  const { sessionId } = await crashed.open();
  crashed.answer = () => new Promise(() => crashed.child.kill('SIGKILL'));
  await expect(crashed.prompt()).rejects.toThrow();
  await crashed.exited;
  const editor = await connect(world);
  await editor.open({ sessionId }, 'session/load');
  expect(editor.calls()).toMatchObject([{ status: 'failed' }]);
  expect((await editor.prompt()).stopReason).toBe('end_turn');
  expect([editor.calls().length, world.exists('a')]).toEqual([1, false]);
});

test('the mode, the model and the effort can be picked', async () => {
  const { world, editor, opened } = await start({ id: 'first', script: [write('a', 'x')] });
  expect([opened.modes.currentModeId, values(opened).model]).toEqual(['default', 'test/first']);
  const listed = await until(() => editor.ofKind('config_option_update')[0]);
  expect(listed.configOptions[1].options.map(({ value }) => value)).toEqual(['test/first', 'test/m']);

  const choose = (configId, value) => editor.request('session/set_config_option', { configId, value });
  await editor.request('session/set_mode', { modeId: 'plan' });
  const turn = editor.prompt();
  await choose('model', 'test/m');
  await turn;
  expect(values(await choose('effort', 'low'))).toEqual({ mode: 'plan', model: 'test/m', effort: 'low' });
  await editor.prompt();
  expect(world.model.requests.map(({ body }) => body.model)).toEqual(['first', 'first', 'm']);
  expect([world.exists('a'), editor.asked]).toEqual([false, []]);
  expect(editor.ofKind('current_mode_update')).toMatchObject([{ currentModeId: 'plan' }]);

  await expect(choose('mode', 'yolo')).rejects.toThrow('default, plan, accept, auto');
  await expect(choose('model', 'nowhere/m')).rejects.toThrow('no provider "nowhere"');
  await expect(choose('colour', 'red')).rejects.toMatchObject({ code: -32602 });
});

test("the terminal's sessions are listed and loaded, from any folder and through a link", async () => {
  const world = await createWorld({ script: [write('a.txt', 'x\n'), 'Written.'] });
  const { sessionId } = JSON.parse((await world.exec('--json', '--mode', 'auto', '写一个文件')).stdout).data;
  const cwd = join(world.base, 'link');
  symlinkSync(world.workspace, cwd);
  const editor = await connect(world, { cwd: world.home });
  expect(await editor.agent.request('session/list', {})).toEqual({ sessions: [] });
  expect(await editor.agent.request('session/list', { cwd })).toEqual({
    sessions: [{ sessionId, cwd, title: '写一个文件', updatedAt: expect.any(String) }],
  });

  expect(values(await editor.open({ sessionId, cwd }, 'session/load')).mode).toBe('auto');
  expect(editor.text('user_message_chunk')).toBe('写一个文件');
  expect(editor.text()).toMatch(/^Written\.\n\n```\n! unverified/);
  expect(editor.calls()).toMatchObject([{ status: 'completed', content: [{ path: join(cwd, 'a.txt') }] }]);
  expect((await world.exec('--resume', sessionId, 'x')).stderr).toMatch(/open in|in use|another/i);

  await editor.request('session/close');
  await expect(editor.prompt()).rejects.toMatchObject({ code: -32002 });
  editor.updates.length = 0;
  await editor.open({ sessionId, cwd }, 'session/resume');
  await editor.prompt('and now?');
  expect(editor.text()).toBe('Done.');
  expect(world.model.requests.at(-1).raw).toContain('Written.');
  await expect(editor.open({ sessionId: '../x', cwd }, 'session/load')).rejects.toMatchObject({ code: -32002 });

  const [file] = world.sessionFiles();
  for (let n = 0; n < 50; n++) world.write(file.replace(sessionId, `copy-${n}`), readFileSync(file));
  const first = await editor.agent.request('session/list', { cwd });
  const second = await editor.agent.request('session/list', { cwd, cursor: first.nextCursor });
  expect([first.sessions.length, second.sessions.length, second.nextCursor]).toEqual([50, 1, undefined]);
});

test("the editor's MCP servers can be called, and one that fails is named", async () => {
  const world = await createWorld({ script: [{ calls: [call('mcp__all__echo', { message: 'hi' })] }] });
  const editor = await connect(world);
  editor.answer = () => pick('once');
  const server = (name, command) => ({ name, command, args: [EVERYTHING], env: [{ name: 'A', value: 'b' }] });
  await editor.open({ mcpServers: [server('all', process.execPath), server('gone', world.path('missing'))] });
  await editor.prompt();
  expect(world.results()[0]).toContain('Echo: hi');
  expect(editor.text()).toContain('MCP server gone');
});

test("a project's config waits for trust, in the folder of each session", async () => {
  const world = await createWorld({
    files: { '.a3s/config.acl': 'permissions { allow = ["bash(touch a)"] }' },
    script: (request) => (request.results.length === 0 ? bash('touch a') : 'Done.'),
  });
  for (const args of [[], ['--trust']]) {
    const editor = await connect(world, { cwd: world.home, args });
    await editor.open({ cwd: world.workspace });
    await editor.prompt();
    const isTrusted = args.length > 0;
    expect([world.exists('a'), editor.text().includes('is not trusted')]).toEqual([isTrusted, !isTrusted]);
  }
  // A relative --config names one file, and not one in every project.
  const editor = await connect(world, { cwd: world.home, args: ['--config', '.a3s/config.acl'] });
  expect(values(await editor.open({ cwd: world.workspace })).model).toBe('test/m');
});

test('with no model the error says what to do, and the set-up is offered where it can run', async () => {
  const world = await createWorld();
  const config = world.read(world.configPath);
  rmSync(world.configPath);
  const plain = await connect(world);
  await expect(plain.open()).rejects.toMatchObject({
    message: expect.stringMatching(/No model is set up.*ANTHROPIC_API_KEY/s),
    data: { code: 'MODEL_NOT_CONFIGURED' },
  });

  const editor = await connect(world, { capabilities: { auth: { terminal: true } } });
  await expect(editor.open()).rejects.toMatchObject({ code: -32000 });
  const [method] = (await editor.initialized).authMethods;
  await world.terminal(['acp', ...method.args]).sees('Anthropic');
  world.write(world.configPath, 'default_model = ');
  await expect(editor.open()).rejects.toThrow('config.acl');
  world.write(world.configPath, config);
  expect(values(await editor.open()).model).toBe('test/m');
});

test('failures, retries and limits are told, and no key is', async () => {
  const begun = { tool_calls: [{ index: 0, id: 'lost', function: { name: 'write', arguments: '{"fi' } }] };
  const { editor } = await start(
    {
      config: 'max_tool_rounds = 1',
      script: [failure(401, `Bad key ${KEY}`), events(chunk(begun)), 'Whole.', bash('true'), bash('echo')],
    },
    { capabilities: { session: { notices: {} } }, ...AUTO },
  );
  await expect(editor.prompt()).rejects.toMatchObject({ message: expect.stringContaining('Bad key'), code: -32603 });
  await editor.prompt();
  expect(editor.calls()).toMatchObject([{ toolCallId: 'lost', status: 'failed' }]);
  expect(editor.ofKind('notice')).toMatchObject([{ title: expect.stringContaining('retry 1') }]);
  expect(editor.text()).toBe('Whole.');
  expect((await editor.prompt()).stopReason).toBe('max_turn_requests');
  expect(Buffer.concat(editor.stdout).toString()).not.toContain(KEY);
});

test.each([
  [{ elicitation: { form: {} } }, { action: 'accept', content: { choice: 'red', text: 'green' } }, 'green'],
  [{ elicitation: { form: {} } }, { action: 'decline' }, 'No answer'],
  [{}, pick('1'), 'blue'],
])("the model's question is put to an editor with %j", async (capabilities, answer, result) => {
  const script = [{ calls: [call('ask_user', { question: 'Which?', options: ['red', 'blue'] })] }];
  const { world, editor } = await start({ script }, { capabilities });
  editor.answer = () => answer;
  await editor.prompt();
  expect(world.results()[0]).toContain(result);
});

test('skills are commands, and so are undo, redo and compact', async () => {
  const { world, editor } = await start(
    { files: { '.claude/commands/ship.md': 'Ship $ARGUMENTS now.' }, script: [bash('echo x > a.txt')] },
    AUTO,
  );
  const { availableCommands } = await until(() => editor.ofKind('available_commands_update')[0]);
  expect(availableCommands.map(({ name }) => name)).toEqual(['undo', 'redo', 'revert', 'commit', 'compact', 'ship']);
  await editor.prompt('/ship v2');
  expect(world.model.requests[0].raw).toContain('Ship v2 now.');

  await editor.prompt('/undo');
  expect([textOf(editor.asked[0].toolCall), world.exists('a.txt')]).toEqual([expect.stringContaining('a.txt'), true]);
  editor.answer = () => pick('once');
  await editor.prompt('/undo');
  expect(world.exists('a.txt')).toBe(false);
  await editor.prompt('/redo');
  expect(world.read('a.txt')).toBe('x\n');
  await editor.prompt('/compact');
  expect(editor.text()).toContain('Compacted the conversation.');
});

test('/revert takes back one turn, and /commit commits the rest, each after a yes', async () => {
  const script = [bash('echo 1 > first'), 'Done.', bash('echo 2 > second'), 'Done.'];
  const { world, editor } = await start({ files: { mine: 'old\n' }, script }, AUTO);
  world.initGit();
  world.sh('git config user.name Ann; git config user.email ann@example.com; echo new > mine');
  await editor.prompt('write one');
  await editor.prompt('write two');
  await editor.prompt('/commit Refused');
  expect(world.sh('git rev-list --count HEAD')).toBe('1\n');

  editor.answer = ({ options }) =>
    pick((options.find(({ name }) => name === 'write one (first)') ?? options[0]).optionId);
  await editor.prompt('/revert');
  expect([world.exists('first'), world.exists('second')]).toEqual([false, true]);
  await editor.prompt('/commit Add the second');
  expect(world.sh('git log -1 --format=%s --name-only; git status --short')).toBe(
    'Add the second\n\nsecond\n M mine\n',
  );
});

test("a project's own /commit takes the place of the built-in one", async () => {
  const { world, editor } = await start({ files: { '.claude/commands/commit.md': 'Commit our way.' } }, AUTO);
  await editor.prompt('/commit');
  expect(world.model.requests[0].raw).toContain('Commit our way.');
});

test('bad messages get errors, and only the protocol reaches stdout', async () => {
  const world = await createWorld({ files: { 'noisy.cjs': "process.on('SIGUSR2', () => console.log('noise'))" } });
  const editor = await connect(world, { env: { ...world.env, NODE_OPTIONS: `-r ${world.path('noisy.cjs')}` } });
  editor.child.kill('SIGUSR2');
  await until(() => editor.stderr.includes('noise'));
  editor.child.stdin.write('{not json\n');
  await until(() => messagesOf(editor).some(({ error }) => error?.code === -32700));
  mkdirSync(world.path('relative'));
  for (const cwd of ['relative', world.path('missing'), world.path('noisy.cjs'), 7])
    await expect(editor.open({ cwd })).rejects.toMatchObject({ code: -32602 });
  await expect(editor.request('session/nothing')).rejects.toMatchObject({ code: -32601 });

  editor.child.stdin.write('x'.repeat(33 << 20));
  expect([await editor.exited, editor.stderr]).toEqual([2, expect.stringContaining('larger than 32 MiB')]);
});
