import { expect, test } from 'vitest';
import { EXTENSION } from '../../src/runtime/agent/session-handle.ts';
import * as sdk from '../../src/runtime/index.ts';
import { Agent, MemorySessionStore, query, readEvent } from '../../src/runtime/index.ts';
import { call, failure } from '../support/model.js';
import { isChild } from '../support/subagents.js';
import { createWorld, KEY, until } from '../support/world.js';

const S = { projectKey: '', sessionId: 's' };
const never = () => new Promise(() => {});
const readF = { calls: [call('read', { file_path: 'f' })] };
const write = (file_path) => ({ calls: [call('write', { file_path, content: 'x' })] });
const said = ({ steps }) =>
  steps.flatMap(({ role, text }) => (role && role !== 'system' && text.match(/^[a-z]+$/gm)) || []);
const collect = async (items) => {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
};

test('wrong options are refused by name, and a value that may be a key is not repeated', async () => {
  const world = await createWorld();
  const agent = await world.agent();
  for (const [options, explanation] of [
    [{ sesionId: 'x' }, /options\.sesionId is unknown.*Did you mean sessionId/s],
    [JSON.parse('{"__proto__": 1}'), /__proto__ is unknown/],
    [null, /options must be an object, not null/],
    [{ maxToolRounds: '5' }, /maxToolRounds must be a whole number above 0, not "5"/],
    [{ maxToolRounds: Number.NaN }, /not NaN/],
    [{ mode: KEY }, /mode must be one of .*, not this text\.$/],
    [{ sessionId: '' }, /sessionId must be text/],
    [{ deny: ['write('] }, /deny\[0\]: the rule "write\(" lacks its closing \)/],
    [{ sessionStore: {} }, /append\(\) and load\(\)/],
    [{ taskPriority: 'high' }, /urgent, interactive/],
    [{ confirmationPolicy: { enabled: true, yoloLanes: ['all'] } }, /confirmationPolicy\.yoloLanes\[0\]/],
    [{ hostEnv: { fixedTimeMs: -1 } }, /hostEnv\.fixedTimeMs/],
  ]) {
    const error = await agent.sessionAsync(world.workspace, options).catch((thrown) => thrown);
    expect([error.code, error.explanation]).toEqual(['INVALID_ARGUMENT', expect.stringMatching(explanation)]);
  }
  const session = agent.session(world.workspace, { model: undefined, autoSave: false });
  for (const attempt of [
    () => Agent.create(5),
    () => Agent.create({}),
    () => Agent.create('', { modelclient: {} }),
    () => agent.sessionAsync(),
    () => agent.resumeSession('s'),
    () => agent.resumeSession('s', {}),
    () => session.send(),
    () => session.send({ text: 5 }),
    () => session.send('go', 'history'),
    () => session.send('go', [null]),
    () => session.send('go', [{ role: 'system', content: 'x' }]),
    () => session.send({ text: 'go', images: [{ path: 'a.png' }] }),
    () => session.send('go', { restriction: { source: 'me', onyl: ['read'] } }),
    () => session.undo({ dryrun: true }),
    () => session.redo({ overwrite: true }),
    () => session.shell('true', { shared: false }),
    () => session.tell(7),
    () => session.compact(7),
    () => session.cancel(7),
    () => session.revoke('edit(a)'),
    () => sdk.readSession(new MemorySessionStore(), { sessionId: 's' }),
    () => sdk.loadImage(),
    () => sdk.discoverConfig(),
    () => sdk.listModels('config.acl', 'test'),
    () => sdk.tryModel('config.acl', 'test/m'),
    () => sdk.research(agent, 'Why?'),
    () => collect(sdk.summariseSessions(new MemorySessionStore())),
    async () => sdk.openStore('config.acl', '.'),
    async () => sdk.checkConfig('config.acl'),
    async () => session.subscribe(),
    async () => new sdk.FileSessionStore(),
    () => session.spawnRunWithId('', 'go'),
    () => session.runEventPage('r', -1),
    () => collect(query({ prompt: 'go', options: { maxTurns: 0 } })),
  ])
    await expect(attempt(), String(attempt)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  expect([agent.listSessions(), world.model.requests]).toEqual([[session.id], []]);
});

test('a misspelt rewind, scope or answer is refused before it has any effect', async () => {
  const asks = { calls: [call('ask_user', { question: 'Which?', options: ['a', 'b'] })] };
  const world = await createWorld({ script: [write('f'), asks] });
  const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
  for await (const { type, payload } of await session.stream('go')) {
    if (type === 'confirmation_required') {
      expect(() => session.confirmToolUse(payload.tool_id, true, undefined, 'once')).toThrow(/session, project/);
      session.confirmToolUse(payload.tool_id, true, null);
    } else if (type === 'user_question') {
      expect(() => session.answerQuestion(payload.question_id, 1)).toThrow(/must be text/);
      session.answerQuestion(payload.question_id, 'b');
    }
  }
  const [{ id }] = await session.prompts();
  await expect(session.rewind(id, { Code: false })).rejects.toMatchObject({ suggestion: 'Did you mean code?' });
  expect([await session.grants(), world.read('f')]).toEqual([[], 'x']);
});

test.each([
  ['agent_start', 'error'],
  ['tool_end', 'error'],
  ['confirmation_required', 'error'],
  ['agent_end', 'agent_end'],
])('a listener that throws at %s is reported, and others still hear the run end', async (at, last) => {
  const world = await createWorld({ script: [write('f')] });
  const mode = at === 'confirmation_required' ? 'default' : 'auto';
  const session = await world.session({ mode, confirmationPolicy: { enabled: true } });
  const unsubscribe = session.subscribe(({ type }) => {
    if (type === at || type === 'notice') throw new Error('Mine.');
  });
  const { type, payload } = (await collect(await session.stream('go'))).at(-1);
  expect([type, payload.code]).toEqual([last, last === 'error' ? 'CALLBACK_FAILED' : undefined]);
  expect(world.payloads('notice')).toEqual([{ level: 'warning', message: 'An event listener failed: Mine.' }]);
  unsubscribe();
  world.model.script = [];
  expect(await session.send('again')).toMatchObject({ text: 'Done.' });
});

test('closing a stream that was never read cancels its run', async () => {
  const session = await (await createWorld({ script: never })).session();
  await (await session.stream('go')).return();
  expect(await session.runs()).toMatchObject([{ status: 'cancelled' }]);
});

test('a note before the first prompt reaches the model, also with a store that answers at once', async () => {
  const world = await createWorld();
  const entries = [];
  const sessionStore = { append: (_, more) => entries.push(...more), load: () => (entries.length ? entries : null) };
  const session = await world.session({ sessionStore });
  await session.tell('heron');
  await session.send('go');
  expect([said(world.model.requests[0]), (await session.runs()).length]).toEqual([['heron', 'go'], 1]);
});

test("setModel goes back to the agent's own model", async () => {
  const world = await createWorld();
  const modelClient = { id: 'mine', complete: () => ({ text: 'Mine.' }) };
  const agent = await Agent.create(world.configPath, { env: world.env, modelClient });
  const session = agent.session(world.workspace, { model: 'test/m' });
  await session.setModel(agent.models[0]);
  expect(await session.send('go').finally(() => agent.close())).toMatchObject({ text: 'Mine.' });
});

test('a run on a given history leaves the conversation alone, but is a run and can be undone', async () => {
  const world = await createWorld({ script: ['a', write('f'), 'b', 'c', 'd'] });
  const sessionStore = new MemorySessionStore();
  const session = await world.session({ sessionStore });
  await session.send('one');
  const before = session.history();
  const given = [
    { role: 'user', content: 'given' },
    { role: 'assistant', content: [{ type: 'text', text: 'reply' }] },
  ];
  expect((await session.send('aside', given)).text).toBe('b');
  await collect(await session.stream('again', before));
  expect(session.history()).toEqual(before);
  await session.close();

  const resumed = await (await world.agent()).resumeSession(session.id, { sessionStore });
  expect(resumed.history()).toEqual(before);
  await resumed.send('two');
  expect([1, 3, 4].map((n) => said(world.model.requests[n]))).toEqual([
    ['given', 'reply', 'aside'],
    ['one', 'a', 'again'],
    ['one', 'a', 'two'],
  ]);
  expect((await resumed.runs()).map(({ result_text }) => result_text)).toEqual(['a', 'b', 'c', 'd']);
  await resumed.undo();
  expect(world.exists('f')).toBe(false);
});

test('events have shortcuts outside their JSON, and types that a3s does not know pass through', async () => {
  const world = await createWorld({ files: { f: 'x' }, script: [readF, 'Read.'] });
  const extension = { hook: ({ state }) => ({ beforePrompt: () => state.emit('from_the_future', { deep: [1] }) }) };
  const events = await collect(await (await world.session()).stream('go', { [EXTENSION]: extension }));
  const first = (type) => events.find((event) => event.type === type);
  expect([first('text_delta').text, first('tool_end').toolName, first('tool_start').toolId]).toEqual([
    'Read.',
    'read',
    'call_1',
  ]);
  const wire = JSON.parse(JSON.stringify(first('from_the_future')));
  expect(Object.keys(wire)).toEqual(['version', 'type', 'payload', 'metadata']);
  expect(readEvent(wire).payload).toEqual({ deep: [1] });
  expect(() => readEvent({ ...wire, version: 2 })).toThrow(/version 1/);
});

test('save makes an empty session resumable, and an entry of an unknown type does no harm', async () => {
  const world = await createWorld();
  const sessionStore = new MemorySessionStore();
  const session = await world.session({ sessionStore, sessionId: 's', effort: 'low' });
  await Promise.all([session.save(), session.save()]);
  await session.close();
  await expect(session.save()).rejects.toMatchObject({ code: 'SESSION_CLOSED' });
  await sessionStore.append(S, [{ type: 'from_the_future', uuid: 'x' }]);
  const resumed = await (await world.agent()).resumeSession('s', { sessionStore });
  await resumed.send('go');
  expect([resumed.settings.effort, (await resumed.runs()).length]).toEqual(['low', 1]);
});

test("a subagent's entries wait for the store too", async () => {
  const sessionStore = new MemorySessionStore();
  const script = (request, n) => {
    if (n === 0) return { calls: [call('task', { agent: 'explore', prompt: 'Look.' })] };
    if (isChild(request)) sessionStore.append = () => Promise.reject(new Error('down'));
    return 'KEPT';
  };
  const session = await (await createWorld({ script })).session({ sessionStore, sessionId: 's' });
  await expect(session.send('go')).rejects.toMatchObject({ code: 'PERSISTENCE_FAILED' });
  delete sessionStore.append;
  await session.save();
  const [subpath] = await sessionStore.listSubkeys(S);
  expect(JSON.stringify(await sessionStore.load({ ...S, subpath }))).toContain('KEPT');
});

test('with hostEnv the same replies give the same log and events, and a resume loses nothing', async () => {
  const calls = [call('read', { file_path: 'f' }, 'bad id'), call('task', { agent: 'explore', prompt: 'Look.' }, 't')];
  const script = (request) => (isChild(request) || request.results.length > 0 ? 'Done.' : { calls });
  const world = await createWorld({ files: { f: 'x' }, script });
  const hostEnv = { sequentialIdPrefix: 'replay', fixedTimeMs: 1_700_000_000_000 };
  const play = async () => {
    const sessionStore = new MemorySessionStore();
    const session = await world.session({ sessionStore, hostEnv });
    const events = await collect(await session.stream({ text: 'go', files: ['f'] }));
    await session.governedTool('search', { mode: 'glob', query: '*' });
    await session.close();
    const resumed = await (await world.agent()).resumeSession('replay-0', { sessionStore, hostEnv });
    await resumed.send('more');
    const entries = await sessionStore.load({ projectKey: '', sessionId: 'replay-0' });
    return { events, entries, runs: await resumed.runs() };
  };
  const first = await play();
  expect(await play()).toEqual(first);
  expect(first.entries.filter(({ type }) => type === 'run_end')).toHaveLength(2);
  expect(first.runs[0]).toMatchObject({ id: 'replay-1', created_at_ms: hostEnv.fixedTimeMs });
  expect(world.model.requests[0].raw).toContain('2023-11-14');
});

test('maxExecutionTimeMs ends a run as failed', async () => {
  const session = await (await createWorld({ script: never })).session({ maxExecutionTimeMs: 50 });
  await expect(session.send('go')).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
  expect(await session.runs()).toMatchObject([{ status: 'failed', error: expect.stringContaining('50 ms') }]);
});

test.each([
  [{ defaultTimeoutMs: 10 }, 'f', false, ['rejected']],
  [{ defaultTimeoutMs: 10, timeoutAction: 'auto_approve' }, 'f', true, ['auto_approved']],
  [{ defaultTimeoutMs: 10, timeoutAction: 'auto_approve' }, '../outside', false, ['rejected']],
  [{ defaultTimeoutMs: 10, yoloLanes: ['execute'] }, 'f', true, []],
  [{ defaultTimeoutMs: 10, yoloLanes: ['query'] }, 'f', false, ['rejected']],
  [{ defaultTimeoutMs: 10, yoloLanes: ['execute'] }, '../outside', false, ['rejected']],
])('under %j, nobody answers about %s', async (policy, path, isWritten, actions) => {
  const world = await createWorld({ script: [write(path)] });
  const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true, ...policy } });
  await session.send('go');
  const logged = (await session.runEvents((await session.runs())[0].id)).filter(
    ({ type }) => type === 'confirmation_timeout',
  );
  expect(logged.map(({ payload }) => payload)).toEqual(world.payloads('confirmation_timeout'));
  expect([world.exists(path), logged.map(({ payload }) => payload.action_taken)]).toEqual([isWritten, actions]);
});

test.each([
  [{}, (ms) => ms === Infinity],
  [{ timeoutAction: 'reject' }, (ms) => ms > 0 && ms <= 30_000],
])('under %j a confirmation says how long it waits, and close withdraws it', async (policy, isRight) => {
  const world = await createWorld({ script: [write('f')] });
  const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true, ...policy } });
  const outcome = session.send('go').catch((error) => error.code);
  const { toolId, remainingMs } = await until(() => session.pendingConfirmations()[0]);
  expect(remainingMs).toSatisfy(isRight);
  expect(() => session.confirmToolUse(toolId, 'no')).toThrow(/true or false/);
  await session.close();
  expect([await outcome, session.pendingConfirmations(), world.exists('f')]).toEqual(['CANCELLED', [], false]);
});

test('query gives messages, stops at maxTurns, and resumes by the id in its init message', async () => {
  const world = await createWorld({ files: { f: 'x' }, script: [readF, 'a', failure(401, 'no'), never] });
  const base = { cwd: world.workspace, env: world.env, sessionStore: new MemorySessionStore(), maxTurns: 1 };
  const ask = (prompt, options) => collect(query({ prompt, options: { ...base, ...options } }));
  const first = await ask('one');
  expect(first).toMatchObject([
    { type: 'system', subtype: 'init', model: 'test/m', cwd: world.workspace },
    {
      type: 'assistant',
      message: { content: [{ type: 'tool_use', id: 'call_1', name: 'read', input: { file_path: 'f' } }] },
    },
    { type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: 'call_1', is_error: false }] } },
    { type: 'result', subtype: 'error_max_turns', is_error: true, num_turns: 1, usage: { output_tokens: 10 } },
  ]);
  const resume = first[0].session_id;
  expect((await ask('two', { resume })).at(-1)).toMatchObject({ subtype: 'success', result: 'a', session_id: resume });
  expect(said(world.model.requests[1])).toEqual(['one', 'two']);
  expect((await ask('three')).at(-1)).toMatchObject({ subtype: 'error_during_execution', code: 'MODEL_FAILED' });

  const abortController = new AbortController();
  const aborted = ask('four', { abortController });
  await until(() => world.model.requests.length === 4);
  abortController.abort();
  expect((await aborted).at(-1).code).toBe('CANCELLED');
  await expect(ask('five', { resume: 'none' })).rejects.toMatchObject({ code: 'SESSION_NOT_FOUND' });
});
