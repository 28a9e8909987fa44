import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MemorySessionStore } from '../../src/runtime/index.ts';
import { openBridge } from '../support/bridge.js';
import { call } from '../support/model.js';
import { createWorld, ROOT, until } from '../support/world.js';

const has = (text) => expect.stringContaining(text);
const external = (lane, timeoutMs) => ({ laneHandlers: { [lane]: { mode: 'external', timeoutMs } } });
const write = call('write', { file_path: 'a.txt', content: 'x' });
const read = (file_path) => call('read', { file_path });

async function start(calls, queueConfig, { session: options, ...rest } = {}) {
  const world = await createWorld({ script: [{ calls }], ...rest });
  const session = await world.session({ queueConfig, ...options });
  const finished = session.send('go');
  finished.catch(() => {});
  const task = (n = 0) => until(() => world.payloads('external_task_pending')[n]);
  return { world, session, finished, task };
}

/** A copy of the store as it is now, which is all that a killed process leaves. */
async function crashed(world, { id }, store, options) {
  const key = { projectKey: '', sessionId: id };
  const sessionStore = new MemorySessionStore();
  await sessionStore.append(key, await store.load(key));
  return (await world.agent()).resumeSession(id, { mode: 'auto', sessionStore, ...options });
}

test("an external call waits without its session's slot, takes one answer, and proves nothing", async () => {
  const config = 'verify { commands = ["touch ran"] }';
  const { world, session, finished, task } = await start(
    [call('bash', { command: 'touch ran' })],
    external('execute'),
    { config },
  );
  const pending = await task();
  expect(pending).toMatchObject({
    lane: 'execute',
    command_type: 'bash',
    payload: { command: 'touch ran' },
    timeout_ms: 60_000,
  });
  expect(await session.pendingExternalTasks()).toEqual([pending]);
  expect(await session.queueStats()).toEqual({ totalPending: 0, totalActive: 1, externalPending: 1 });
  await until(() => session.taskSchedulerStats().active === 0);
  // The host's own calls have no lane.
  expect(await session.bash('echo here')).toBe('here');

  const complete = (id, result) => session.completeExternalTask(id, { success: true, result });
  await expect(complete(pending.task_id, 'x'.repeat(5 << 20))).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
  const answers = [complete('none'), complete(pending.task_id, { passed: 3 }), complete(pending.task_id, 'again')];
  expect(await Promise.all(answers)).toEqual([false, true, false]);
  await finished;
  expect([world.results(), world.exists('ran')]).toEqual([['{"passed":3}'], false]);
  expect(world.payloads('agent_end')[0].verification_summary).toMatchObject({
    status: 'unverified',
    reason: has('outside a3s'),
  });
  const [{ id }] = await session.runs();
  const types = (await session.runEvents(id)).map(({ type }) => type);
  expect(types.filter((type) => type.startsWith('external'))).toEqual([
    'external_task_pending',
    'external_task_completed',
  ]);
});

test('the slot stays free until the last of several external calls has its result', async () => {
  const { world, session, finished, task } = await start(['a', 'b'].map(read), external('query'));
  const [first, second] = [await task(0), await task(1)];
  await session.completeExternalTask(first.task_id, { success: true });
  await until(() => world.payloads('tool_end').length === 1);
  expect(session.taskSchedulerStats().active).toBe(0);
  let activeAfter;
  world.model.script = () => {
    activeAfter = session.taskSchedulerStats().active;
    return 'Done.';
  };
  await session.completeExternalTask(second.task_id, { success: true });
  await finished;
  expect(activeAfter).toBe(1);
});

test('a call that policy refuses never becomes a task', async () => {
  const { world, finished } = await start([write], external('execute'), { session: { deny: ['write'] } });
  await finished;
  expect([world.results(), world.payloads('external_task_pending')]).toEqual([[has('Not run')], []]);
});

test('a lane holds calls back, warns of its backlog, and passes a failure on', async () => {
  const queueConfig = { ...external('query'), queryConcurrency: 1, alertDepth: 2 };
  const { world, session, finished, task } = await start(['a', 'b', 'c'].map(read), queueConfig);
  await task();
  await until(() => world.payloads('queue_alert').length);
  expect(await session.queueStats()).toEqual({ totalPending: 2, totalActive: 1, externalPending: 1 });
  for (const n of [0, 1, 2]) {
    const { task_id, payload } = await task(n);
    await session.completeExternalTask(task_id, { success: false, error: `No ${payload.file_path}.` });
  }
  await finished;
  expect(world.results()).toEqual(['No a.', 'No b.', 'No c.'].map(has));
  expect(world.payloads('tool_end').map(({ error_kind }) => error_kind)).toEqual(['failed', 'failed', 'failed']);
});

test('after a timeout a read is tried again, a change is not, and both become dead letters', async () => {
  const laneHandlers = { query: { mode: 'external' }, execute: { mode: 'external' } };
  const { world, session, finished, task } = await start([read('a'), write], {
    laneHandlers,
    timeoutMs: 1,
    dlqMaxSize: 1,
  });
  await finished;
  expect(world.results()).toEqual([has('It changed nothing'), has('outcome is unknown')]);
  expect(world.payloads('external_task_pending').map(({ command_type }) => command_type)).toEqual([
    'read',
    'read',
    'write',
  ]);
  expect(world.payloads('command_retry')).toEqual([{ command_id: (await task()).task_id, attempt: 2 }]);
  expect(world.payloads('command_dead_lettered').map(({ attempts }) => attempts)).toEqual([2, 1]);
  expect(world.payloads('queue_alert')).toMatchObject([{ message: has('dlqMaxSize') }]);
  expect(await session.deadLetters()).toMatchObject([{ command_type: 'write' }]);
  expect(await session.completeExternalTask((await task(2)).task_id, { success: true })).toBe(false);
});

test('a call that runs here has the same timeout and retries', async () => {
  const tools = [{ name: 'hang', description: 'Hang', readOnly: true, execute: (_, signal) => once(signal, 'abort') }];
  const { world, session, finished } = await start(
    [call('hang', {})],
    { timeoutMs: 1, maxRetries: 2 },
    { session: { tools } },
  );
  await finished;
  expect([world.results(), await session.deadLetters()]).toMatchObject([[has('Timed out')], [{ attempts: 3 }]]);
});

test('a hybrid lane runs the call here, and announces it', async () => {
  const world = await createWorld({ script: [{ calls: [write] }] });
  const session = await world.session({ queueConfig: {} });
  await session.setLaneHandler('execute', { mode: 'hybrid' });
  await session.send('go');
  expect([
    world.read('a.txt'),
    world.payloads('external_task_pending'),
    world.payloads('external_task_completed'),
  ]).toMatchObject(['x', [{ mode: 'hybrid' }], [{ success: true }]]);
});

test("a script's and a subagent's calls are tasks, and they themselves hold no place", async () => {
  const source = "async function run(ctx) { return ctx.tool('write', { file_path: 'b.txt', content: 'y' }); }";
  const calls = [
    call('task', { agent: 'general', prompt: 'inner job', description: 'd' }),
    call('program', { source }),
  ];
  const script = ({ steps }) =>
    steps.some((step) => step.result)
      ? 'Done.'
      : { calls: steps.some(({ text }) => text?.includes('inner job')) ? [write] : calls };
  const { world, session, finished, task } = await start(
    [],
    { ...external('execute'), executeConcurrency: 1 },
    { script },
  );
  for (const n of [0, 1]) await session.completeExternalTask((await task(n)).task_id, { success: true });
  await finished;
  expect(world.payloads('external_task_pending').map(({ payload }) => payload.file_path)).toEqual(['a.txt', 'b.txt']);
});

test('a cancel withdraws the task, and does not claim that nothing changed', async () => {
  const { world, session, task } = await start([write], external('execute'));
  await task();
  await session.cancel();
  expect(world.payloads('tool_end')).toMatchObject([{ error_kind: 'interrupted', output: has('outcome is unknown') }]);
  expect([await session.pendingExternalTasks(), await session.deadLetters()]).toMatchObject([
    [],
    [{ lane: 'execute' }],
  ]);
});

test('after a restart, a change is never run here or offered twice', async () => {
  const store = new MemorySessionStore();
  const { world, session, task } = await start([write], external('execute'), { session: { sessionStore: store } });
  const { task_id } = await task();
  const [{ id }] = await session.runs();

  const withoutQueue = await crashed(world, session, store, {});
  await withoutQueue.resumeRun(id);
  expect(world.results()).toEqual([has('outcome is unknown')]);

  const movedOn = await crashed(world, session, store, { queueConfig: {} });
  await movedOn.send('Something else.');
  expect([await movedOn.pendingExternalTasks(), await movedOn.deadLetters()]).toMatchObject([
    [],
    [{ command_id: task_id }],
  ]);

  // Default mode would ask, and nobody is there.
  const resumed = await crashed(world, session, store, { queueConfig: {}, mode: 'default' });
  const finished = resumed.resumeRun(id);
  expect(await resumed.completeExternalTask(task_id, { success: true, result: 'Written.' })).toBe(true);
  await finished;
  const offers = (await resumed.runEvents(id)).filter(({ type }) => type === 'external_task_pending');
  expect([world.results(), offers.length, world.exists('a.txt')]).toEqual([['Written.'], 1, false]);
});

test('answers that come out of order outlive a second restart', async () => {
  const store = new MemorySessionStore();
  const { world, session, task } = await start(['a', 'b'].map(read), external('query'), {
    session: { sessionStore: store },
  });
  const [first, second] = [await task(0), await task(1)];
  await until(() => world.payloads('turn_end').length);
  await session.completeExternalTask(second.task_id, { success: true, result: second.payload.file_path });
  const resumed = await crashed(world, session, store, { queueConfig: {} });
  expect(await resumed.pendingExternalTasks()).toEqual([first]);
  await resumed.completeExternalTask(first.task_id, { success: true, result: first.payload.file_path });
  await resumed.resumeRun((await resumed.runs())[0].id);
  expect(world.results()).toEqual(['a', 'b']);
});

test('queue.mjs is killed while a task waits, and the next process finishes the run', async () => {
  const world = await createWorld({ script: [{ calls: [call('bash', { command: 'touch ran; df' })] }, 'Plenty.'] });
  const example = (input) => world.start([join(ROOT, 'examples/queue.mjs')], { command: [process.execPath], input });
  const killed = example('never');
  await once(killed.child.stdout, 'readable');
  killed.child.kill('SIGKILL');
  await killed.finished;
  expect(await example('9 GB free\n').finished).toEqual({
    code: 0,
    stderr: '',
    stdout: 'What does this give? bash {"command":"touch ran; df"}\ncompleted: Plenty.\n',
  });
  expect([world.results(), world.model.requests.length, world.exists('ran')]).toEqual([['9 GB free'], 2, false]);
});

test('the bridge serves a queue', async () => {
  const world = await createWorld({ script: [{ calls: [write] }] });
  const bridge = openBridge(world);
  const session = await bridge.session({ queue_config: { execute_concurrency: 1 } });
  await bridge.call('session_set_lane_handler', { ...session, lane: 'execute', handler: { mode: 'external' } });
  const id = bridge.send('session_stream', { ...session, prompt: 'go' });
  const { event } = await bridge.frame(({ event }) => event?.type === 'external_task_pending');
  const result = { success: true, result: 'From afar.' };
  await bridge.call('session_complete_external_task', { ...session, task_id: event.payload.task_id, result });
  await bridge.response(id);
  expect(world.results()).toEqual(['From afar.']);
});

test('a session without a queue says so, and bad options are refused', async () => {
  const world = await createWorld();
  const session = await world.session();
  expect([session.hasQueue(), await session.pendingExternalTasks(), await session.deadLetters()]).toEqual([
    false,
    [],
    [],
  ]);
  await expect(session.setLaneHandler('query', { mode: 'external' })).rejects.toThrow('no queue');
  await expect(world.session({ queueConfig: { laneHandlers: { exec: {} } } })).rejects.toThrow('exec is unknown');
  await expect(world.session({ queueConfig: { queryConcurrency: 0 } })).rejects.toThrow('above 0');
});
