import { describe, expect, test } from 'vitest';
import { FileSessionStore, MemorySessionStore } from '../../src/runtime/index.ts';
import { call, chunk, events } from '../support/model.js';
import { createWorld, KEY, until } from '../support/world.js';

const readF = { calls: [call('read', { file_path: 'f' })] };
const never = () => new Promise(() => {});

test('a stream is versioned envelopes in order, and a replay tells the same story', async () => {
  const world = await createWorld({ files: { f: 'x' }, script: [readF, 'Read.'] });
  const session = await world.session();
  const live = [];
  for await (const event of await session.stream('go')) live.push(event);
  const types = live.map(({ type }) => type).filter((type) => !/tool_(input|exec)|context/.test(type));
  expect(types).toEqual([
    'agent_start',
    'turn_start',
    'tool_start',
    'turn_end',
    'tool_end',
    'turn_start',
    'text_delta',
    'turn_end',
    'agent_end',
  ]);
  expect(live.map(({ version, metadata }) => [version, metadata.session_id, metadata.sequence])).toEqual(
    live.map((_, n) => [1, session.id, n + 1]),
  );
  const story = (all) =>
    all
      .filter(({ type }) => types.includes(type))
      .map(({ type, payload, metadata }) => [type, payload, metadata.run_id]);
  expect(story(await session.replay())).toEqual(story(live));
});

test('a session does one thing at a time, and nothing once closed', async () => {
  const session = await (await createWorld({ script: never })).session();
  const first = session.send('one').catch((error) => error.code);
  await expect(session.send('two')).rejects.toMatchObject({ code: 'SESSION_BUSY' });
  await expect(session.setEffort('low')).rejects.toMatchObject({ code: 'SESSION_BUSY' });
  await session.close();
  expect(await first).toBe('CANCELLED');
  await expect(session.send('three')).rejects.toMatchObject({ code: 'SESSION_CLOSED' });
});

test.each([
  ['a tool round', readF, ['user', 'call', 'result', 'user']],
  ['what would be the last reply', 'Done.', ['user', 'assistant', 'user']],
])('a steer during %s joins at the next model call', async (_, reply, shape) => {
  let receipt;
  const steerThenReply = async () => {
    receipt = await session.steer('STEERED');
    expect(receipt.state).toBe('accepted');
    return reply;
  };
  const world = await createWorld({ files: { f: 'x' }, script: [steerThenReply, 'Noted.'] });
  const session = await world.session();
  expect((await session.send('go')).text).toBe('Noted.');
  const steps = world.model.requests[1].steps.slice(1);
  expect(steps.map((step) => step.role ?? (step.call ? 'call' : 'result'))).toEqual(shape);
  expect([steps.at(-1).text, receipt.state]).toEqual(['STEERED', 'applied']);
  expect(await session.steer('late')).toMatchObject({ state: 'rejected', error: { code: 'NO_ACTIVE_RUN' } });
});

test('an interrupt keeps the text so far and drops a half-made call', async () => {
  const half = chunk({ tool_calls: [{ index: 0, id: 'a', function: { name: 'write', arguments: '{"file' } }] });
  const world = await createWorld({ script: [events(chunk({ content: 'So far' }), half, never)] });
  const session = await world.session();
  session.send('one').catch(() => {});
  await until(() => world.payloads('tool_start').length > 0);
  await session.interrupt();
  await session.send('two');
  expect(world.model.requests[1].steps.slice(2)).toEqual([
    { role: 'assistant', text: 'So far' },
    { role: 'user', text: 'two' },
  ]);
});

test('ask_user waits for the host, and says so when there is none', async () => {
  const ask = { calls: [call('ask_user', { question: 'Which?', options: ['A', 'B'] })] };
  const world = await createWorld({ script: [ask, 'One.', ask] });
  const session = await world.session({ confirmationPolicy: { enabled: true } });
  session.subscribe(
    ({ type, payload }) => type === 'user_question' && session.answerQuestion(payload.question_id, payload.options[1]),
  );
  await session.send('go');
  expect(world.results()).toEqual(['B']);
  await world.send();
  expect(world.results()[0]).toContain('Decide for yourself');
});

// Source shows a placeholder, which cannot be written. Other text shows a mask, which keeps its value.
test.each(['f.js', 'f'])(
  'a key in a prompt or in %s never reaches the store, and the file keeps it',
  async (file_path) => {
    const rewrite = ({ results }) => ({ calls: [call('write', { file_path, content: /\t(.*)/.exec(results[0])[1] })] });
    const world = await createWorld({
      files: { [file_path]: KEY },
      script: [{ calls: [call('read', { file_path })] }, rewrite],
    });
    const sessionStore = new MemorySessionStore();
    await world.send(`my key is ${KEY}`, { sessionStore, sessionId: 's' });
    expect(JSON.stringify(await sessionStore.load({ projectKey: '', sessionId: 's' }))).not.toContain(KEY);
    expect([world.read(file_path), world.results().length]).toEqual([KEY, 2]);
  },
);

describe.each([
  ['file', (world) => new FileSessionStore(world.path('../store'))],
  ['memory', () => new MemorySessionStore()],
])('with the %s store', (_, makeStore) => {
  test('a resumed session has its history, model and effort, and one writer', async () => {
    const world = await createWorld({ files: { f: 'x' }, script: [readF, 'One.', 'Summary.', 'Two.'] });
    const sessionStore = makeStore(world);
    const session = await world.session({ sessionStore, model: 'test/other' });
    await session.send('one');
    await session.compact();
    await session.send('two');
    await session.setEffort('low');
    const agent = await world.agent();
    await expect(agent.resumeSession(session.id, { sessionStore })).rejects.toMatchObject({ code: 'SESSION_LOCKED' });
    await session.close();
    const resumed = await agent.resumeSession(session.id, { sessionStore });
    expect(resumed.history()).toEqual(session.history());
    expect(resumed.settings).toEqual({
      model: 'test/other',
      credentialSource: 'config',
      effort: 'low',
      mode: 'default',
    });
    await expect(agent.resumeSession('absent', { sessionStore })).rejects.toMatchObject({ code: 'SESSION_NOT_FOUND' });
  });
});

test('while the store is down the run stops before any tool runs, and no entry is lost', async () => {
  const sessionStore = new MemorySessionStore();
  const append = sessionStore.append;
  const breakStore = () => {
    sessionStore.append = () => Promise.reject(new Error('disk full'));
    return { text: 'KEPT', calls: [call('write', { file_path: 'x', content: '' })] };
  };
  const world = await createWorld({ script: [breakStore] });
  const session = await world.session({ sessionStore, sessionId: 's' });
  await expect(session.send('one')).rejects.toMatchObject({ code: 'PERSISTENCE_FAILED' });
  expect([world.exists('x'), world.payloads('persistence_failed')[0].error]).toEqual([false, 'disk full']);
  sessionStore.append = append;
  await session.send('two');
  expect(JSON.stringify(await sessionStore.load({ projectKey: '', sessionId: 's' }))).toMatch(/KEPT.*two/);
});
