import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FileSessionStore, MemorySessionStore } from '../../src/runtime/index.ts';
import { call, failure } from '../support/model.js';
import { createWorld, KEY, until } from '../support/world.js';

const never = () => new Promise(() => {});
const promptOf = ({ steps }) => /job:(\S+)/.exec(steps.map(({ text }) => text).join('\n'))?.[1];
const step = (name, more) => ({ agent: 'general', prompt: `job:${name}`, ...more });

/** A subagent answers with its job's name, unless `replies` has another answer for it. */
const worldOf = (replies = {}) =>
  createWorld({ script: (request) => replies[promptOf(request)]?.(request) ?? `did ${promptOf(request)}` });
const asked = (world) => world.model.requests.map(promptOf).sort();

describe('parallel', () => {
  test('gives outcomes in order, with data for a schema, and a failure stops no other step', async () => {
    const world = await worldOf({ bad: () => failure(400, 'no'), data: () => '{"n": 1}' });
    const session = await world.session({ permissionPolicy: { defaultDecision: 'deny' } });
    const outputSchema = { type: 'object', properties: { n: { type: 'integer' } } };
    expect(
      await session.parallel([step('a', { taskId: 'mine' }), step('bad'), step('data', { outputSchema })]),
    ).toMatchObject([
      { taskId: 'mine', agent: 'general', success: true, output: 'did a' },
      { taskId: '1', success: false },
      { taskId: '2', structured: { n: 1 } },
    ]);
    expect(world.payloads('subagent_start').map(({ tool_id }) => tool_id)).toContain('mine');
    expect(await session.parallel([])).toEqual([]);
  });

  test.each([
    [[step('a'), { agent: 'nobody', prompt: 'x' }], 'nobody'],
    [[step('a'), { agent: 'general' }], 'steps[1].prompt'],
    [Array(1001).fill(step('a')), 'more than 1000'],
  ])('starts nothing if any step is wrong (%#)', async (steps, message) => {
    const world = await worldOf();
    await expect((await world.session()).parallel(steps)).rejects.toThrow(message);
    expect(world.model.requests).toEqual([]);
  });

  test('has subagents that can be listed and cancelled one by one', async () => {
    const world = await worldOf({ slow: never });
    const session = await world.session();
    const outcomes = session.parallel([step('a'), step('slow')]);
    await until(() => world.payloads('subagent_end').length === 1 && world.model.requests.length === 2);
    const [{ taskId }, ...others] = await session.pendingSubagentTasks();
    expect([await session.subagentTask(taskId), others]).toMatchObject([
      { status: 'running', activity: 'thinking' },
      [],
    ]);
    expect([await session.cancelSubagentTask(taskId), await session.cancelSubagentTask(taskId)]).toEqual([true, false]);
    expect(await outcomes).toMatchObject([{ success: true }, { success: false }]);
    expect(await session.subagentTasks()).toMatchObject([
      { status: 'completed', output: 'did a' },
      { status: 'cancelled' },
    ]);
    expect(await session.subagentTask('none')).toBeNull();
  });
});

describe('parallelResumable', () => {
  const bare = () => {
    const store = new MemorySessionStore();
    return { append: store.append.bind(store), load: store.load.bind(store) };
  };

  test.each([
    ['files', (world) => new FileSessionStore(join(world.base, 'sessions'))],
    ['a store that cannot delete', bare],
  ])('goes on in another session on %s, and starts afresh once all is done', async (_, storeFor) => {
    const replies = { slow: never };
    const world = await worldOf(replies);
    const sessionStore = storeFor(world);
    const first = await world.session({ sessionStore });
    const steps = [step('a'), step('b'), step('slow')];
    const cancelled = expect(first.parallelResumable(steps, 'nightly')).rejects.toMatchObject({ code: 'CANCELLED' });
    await until(() => world.payloads('subagent_end').length === 2 && world.model.requests.length === 3);
    await first.close();
    await cancelled;

    delete replies.slow;
    world.model.requests.length = 0;
    const second = await world.session({ sessionStore });
    const outcomes = await second.parallelResumable(steps.with(1, step('edited')), 'nightly');
    expect(outcomes.map(({ output }) => output)).toEqual(['did a', 'did edited', 'did slow']);
    expect(asked(world)).toEqual(['edited', 'slow']);
    await second.parallelResumable([step('a')], 'nightly');
    expect(asked(world)).toContain('a');
  });

  test('runs once at a time, and is not listed as a session', async () => {
    const world = await worldOf({ slow: never });
    const sessionStore = new FileSessionStore(join(world.base, 'sessions'));
    const session = await world.session({ sessionStore });
    const steps = [step('a'), step('slow')];
    const cancelled = expect(session.parallelResumable(steps, 'w')).rejects.toThrow();
    await until(() => world.payloads('subagent_end').length === 1);
    await expect(session.parallelResumable(steps, 'w')).rejects.toThrow('w is running already');
    await session.cancel();
    await cancelled;
    expect(await sessionStore.listSessions('')).toMatchObject([{ sessionId: session.id }]);
  });
});

test('a pipeline has no barrier between stages, and each chain ends by itself', async () => {
  const hasPassed = () => asked(world).includes('check-quick');
  const world = await worldOf({ slow: () => until(hasPassed).then(() => 'did slow'), bad: () => failure(400, 'no') });
  const first = ({ item }) => (item === 'skip' ? null : step(item));
  const second = async ({ item, previous }) => {
    if (item === 'throw') throw new Error('oops');
    return step(`check-${previous.output.slice(4)}`);
  };
  expect(
    await (await world.session()).pipeline(['slow', 'quick', 'skip', 'bad', 'throw'], [first, second]),
  ).toMatchObject([
    { output: 'did check-slow' },
    { output: 'did check-quick' },
    null,
    { success: false, agent: 'general' },
    { success: false, output: 'stages[1] failed: oops' },
  ]);
});

test('getArtifact gives the whole of a shortened output, in pages, and nothing else', async () => {
  const world = await createWorld({ files: { big: `${'é'.repeat(999)}\n`.repeat(2200) } });
  const session = await world.session({ toolResultTransformPolicy: { maxOutputBytes: 2000 } });
  session.registerTool({ name: 'dump', description: '', execute: () => world.read('big') + KEY });
  const { content_ref } = JSON.parse((await session.tool('dump')).metadataJson).a3s_tool_result_evidence;
  const first = await session.getArtifact(content_ref);
  const second = await session.getArtifact(content_ref, first.nextOffset);
  expect(second.nextOffset).toBeUndefined();
  expect(first.content + second.content === world.read('big') + (await world.agent()).redact(KEY)).toBe(true);
  expect(await session.getArtifact('a3s://tool-output/none.txt')).toBeNull();
  await expect(session.getArtifact('a3s://tool-output/../x')).rejects.toThrow('must be a content_ref');
});

test('verificationSummaryText says the status, the checks and the files', async () => {
  const world = await createWorld({ script: [{ calls: [call('write', { file_path: 'a.js', content: '1' })] }] });
  const session = await world.session({ verify: ['test -f a.js'] });
  await session.send('go');
  expect(await session.verificationSummaryText()).toBe('verified\n- test -f a.js: passed\nChanged files: a.js');
});
