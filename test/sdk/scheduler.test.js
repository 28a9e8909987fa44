import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Scheduler } from '../../src/runtime/agent/scheduler/scheduler.ts';
import { deferred } from '../../src/runtime/base/async/deferred.ts';
import { TASK_PRIORITIES } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { isChild } from '../support/subagents.js';
import { createWorld, until } from '../support/world.js';

const config = 'task_scheduler { max_active = 1 }';
const promptOf = ({ steps }) =>
  steps
    .findLast(({ role }) => role === 'user')
    .text.split('\n')
    .at(-1);

test('runs wait for a slot by class and then by arrival, and one that is cancelled leaves the queue', async () => {
  const held = deferred();
  const world = await createWorld({ config, script: [() => held.promise] });
  const agent = await world.agent();
  const send = (taskPriority, prompt = taskPriority) => {
    const session = agent.session(world.workspace, { taskPriority });
    return { session, done: session.send(prompt).catch((error) => error.code) };
  };
  const runs = [send('maintenance', 'first')];
  await until(() => world.model.requests.length === 1);
  for (const [priority, prompt] of [
    ...TASK_PRIORITIES.toReversed().map((each) => [each]),
    ['urgent', 'urgent 2'],
    ['urgent', 'gone'],
  ]) {
    runs.push(send(priority, prompt));
    await until(() => agent.taskSchedulerStats().pending === runs.length - 1);
  }
  const { session, done } = runs.at(-1);
  expect(session.taskSchedulerStats()).toEqual({
    maxActive: 1,
    active: 1,
    pending: 7,
    activeByPriority: { urgent: 0, interactive: 0, foreground: 0, background: 0, maintenance: 1 },
    pendingByPriority: { urgent: 3, interactive: 1, foreground: 1, background: 1, maintenance: 1 },
    closed: false,
  });
  const queued = await session.currentRun();
  expect([queued.status, await session.cancelRun(queued.id), await done]).toEqual(['created', true, 'CANCELLED']);
  expect(await session.runs()).toMatchObject([{ status: 'cancelled', prompt: 'gone' }]);

  held.resolve();
  await Promise.all(runs.map((each) => each.done));
  expect(world.model.requests.map(promptOf)).toEqual(['first', 'urgent', 'urgent 2', ...TASK_PRIORITIES.slice(1)]);
  await agent.close();
  expect(agent.taskSchedulerStats()).toMatchObject({ active: 0, pending: 0, closed: true });
  await expect(agent.sessionAsync(world.workspace)).rejects.toMatchObject({ code: 'SESSION_CLOSED' });
});

test.each([
  [2999, ['urgent', 'interactive', 'maintenance']],
  [3000, ['urgent', 'maintenance', 'interactive']],
  [1e9, ['urgent', 'maintenance', 'interactive']],
])('after %i ms, each interval has lifted one class, but never to urgent', (waited, order) => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
  const scheduler = new Scheduler({ maxActive: 1, agingIntervalMs: 1000 });
  const tickets = { background: scheduler.request('background'), maintenance: scheduler.request('maintenance') };
  vi.advanceTimersByTime(waited);
  for (const each of ['interactive', 'urgent']) tickets[each] = scheduler.request(each);
  const active = () => Object.keys(tickets).find((each) => tickets[each].isActive);
  expect(order.map(() => tickets[active()].leave() ?? active())).toEqual(order);
});

test('however tickets come and go, slots are never exceeded and never idle', () => {
  fc.assert(
    fc.property(fc.array(fc.oneof(fc.constantFrom(...TASK_PRIORITIES), fc.nat(20))), (steps) => {
      const [scheduler, tickets, left] = [new Scheduler({ maxActive: 2 }), [], new Set()];
      for (const step of steps) {
        if (typeof step === 'string') tickets.push(scheduler.request(step));
        else if (tickets[step] && left.add(step)) tickets[step].leave();
        const present = tickets.length - left.size;
        expect(scheduler.stats).toMatchObject({ active: Math.min(2, present), pending: Math.max(0, present - 2) });
      }
    }),
  );
});

test.each([
  ['an approval', call('write', { file_path: 'f', content: 'x' }), 'confirmation_required'],
  ['an answer', call('ask_user', { question: 'Which?', options: ['A', 'B'] }), 'user_question'],
])('a run that waits for %s holds nobody up, and queues again afterwards', async (_, asking, type) => {
  const held = deferred();
  const world = await createWorld({ config, script: [{ calls: [asking] }, () => held.promise] });
  const agent = await world.agent();
  const session = agent.session(world.workspace, { confirmationPolicy: { enabled: true } });
  session.subscribe((event) => world.events.push(event));
  const first = session.send('one');
  const { tool_id, question_id } = await until(() => world.payloads(type)[0]);
  const second = agent.session(world.workspace).send('two');
  await until(() => world.model.requests.length === 2);
  if (tool_id) session.confirmToolUse(tool_id, true);
  else session.answerQuestion(question_id, 'A');
  await until(() => agent.taskSchedulerStats().pending === 1);
  expect(world.payloads('tool_end')).toEqual([]);
  held.resolve();
  await Promise.all([first, second]);
  expect([world.payloads('tool_end')[0].exit_code, agent.taskSchedulerStats().active]).toEqual([0, 0]);
});

test("a subagent works in its parent's slot, and keeps it if it outlives the run", async () => {
  const held = deferred();
  const task = call('task', { agent: 'explore', prompt: 'Look.', background: true });
  const world = await createWorld({
    config,
    script: (request, n) => (isChild(request) ? held.promise : n === 0 ? { calls: [task] } : 'Done.'),
  });
  const session = await world.session({ keepBackgroundTasks: true });
  await session.send('one');
  await session.send('two');
  expect(session.taskSchedulerStats()).toMatchObject({ active: 1, pending: 0 });
  held.resolve('Found.');
  await until(() => session.taskSchedulerStats().active === 0);
  expect(world.payloads('subagent_end')).toMatchObject([{ success: true }]);
});

test('config lets many sessions wait on the model at once', async () => {
  const all = deferred();
  const script = (_, n) => (n === 199 ? all.resolve('All here.') : undefined) ?? all.promise;
  const world = await createWorld({ config: 'task_scheduler { max_active = 1000 }', script });
  const agent = await world.agent();
  const results = await Promise.all(Array.from({ length: 200 }, () => agent.session(world.workspace).send('go')));
  expect(new Set(results.map(({ text }) => text))).toEqual(new Set(['All here.']));
});
