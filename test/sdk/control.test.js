import { expect, test } from 'vitest';
import { deferred } from '../../src/runtime/base/async/deferred.ts';
import { MemorySessionStore } from '../../src/runtime/index.ts';
import { createWorld, until } from '../support/world.js';

/** A session whose model holds its first reply until `release`. */
async function running(options) {
  const held = deferred();
  const world = await createWorld({ script: [() => held.promise] });
  const session = await world.session(options);
  const outcome = session.send('go').catch((error) => error);
  await until(() => world.model.requests.length === 1);
  const steered = () => world.model.requests.at(-1).steps.filter(({ text }) => text?.startsWith('STEER'));
  return { world, session, outcome, steered, release: () => held.resolve('First.') };
}

test('a guarded steer is applied once, however often and wherever it is repeated', async () => {
  const sessionStore = new MemorySessionStore();
  const { world, session, outcome, release, steered } = await running({ sessionStore });
  const { runId, turnId, turnRevision } = session.runControlSnapshot();
  const options = {
    requestId: 'k',
    runId,
    expectedTurnId: turnId,
    expectedTurnRevision: turnRevision,
    deadlineMs: Date.now() + 60_000,
  };
  const [receipt, again] = await Promise.all([session.steer('STEER', options), session.steer('STEER', options)]);
  expect(again).toBe(receipt);
  expect(receipt).toEqual({
    request_id: 'k',
    session_id: session.id,
    run_id: runId,
    operation: 'steer',
    state: 'accepted',
    sequence: 1,
    turn_id: turnId,
    turn_revision: turnRevision,
    accepted_at_ms: expect.any(Number),
  });
  release();
  await outcome;
  expect([steered().length, receipt.state, session.runControlSnapshot()]).toEqual([1, 'applied', null]);
  const applied = { request_id: 'k', turn_id: turnId, turn_revision: turnRevision + 1 };
  expect(world.payloads('run_control_applied')).toEqual([{ ...applied, operation: 'steer', text: 'STEER' }]);

  await session.close();
  const resumed = await (await world.agent()).resumeSession(session.id, { sessionStore });
  for (const each of [session, resumed]) {
    expect(await each.steer('STEER', options)).toMatchObject({ ...applied, state: 'applied' });
    expect((await each.steer('else', options)).error.code).toBe('DUPLICATE_REQUEST');
    expect((await each.interrupt({ requestId: 'k' })).error.code).toBe('DUPLICATE_REQUEST');
  }
});

test('each guard refuses with its code, and the run goes on untouched', async () => {
  const { session, outcome, release, steered } = await running();
  for (const [options, code] of [
    [{ runId: 'other' }, 'RUN_MISMATCH'],
    [{ expectedTurnId: 'other' }, 'STALE_TURN'],
    [{ expectedTurnRevision: 99 }, 'STALE_TURN'],
    [{ deadlineMs: Date.now() - 1 }, 'DEADLINE_EXCEEDED'],
    [{ deadlineMs: 0 }, 'DEADLINE_EXCEEDED'],
  ]) {
    // The id of a refused request is free again.
    const guarded = { ...options, requestId: 'k' };
    expect(await session.steer('STEER', guarded)).toMatchObject({ state: 'rejected', error: { code } });
    expect(await session.interrupt(guarded)).toMatchObject({ state: 'rejected', error: { code } });
  }
  const lapsing = await session.steer('STEER', { deadlineMs: 20 });
  await until(() => lapsing.error?.code === 'DEADLINE_EXCEEDED');
  await expect(session.steer('STEER', { runid: 'x' })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  release();
  expect([(await outcome).text, steered()]).toEqual(['First.', []]);
});

test('an interrupt settles with the run cancelled, and what still waited is refused', async () => {
  const { session, outcome } = await running();
  const receipts = await Promise.all(Array.from({ length: 65 }, () => session.steer('STEER')));
  expect(receipts.at(-1).error.code).toBe('QUEUE_FULL');
  const receipt = await session.interrupt({ reason: 'Enough.', requestId: 'i' });
  expect(receipt).toMatchObject({ state: 'settled', sequence: 65, applied_at_ms: expect.any(Number) });
  expect(await session.runSnapshot(receipt.run_id)).toMatchObject({ status: 'cancelled', error: 'Enough.' });
  expect([(await outcome).code, receipts[0].error.code]).toEqual(['CANCELLED', 'NO_ACTIVE_RUN']);
  expect((await session.runEvents(receipt.run_id)).at(-2).payload).toMatchObject({
    request_id: 'i',
    operation: 'interrupt',
  });
  expect(await session.interrupt({ reason: 'Enough.', requestId: 'i' })).toBe(receipt);
  expect([(await session.interrupt()).error.code, await session.cancel()]).toEqual(['NO_ACTIVE_RUN', false]);
});

test('a hook may refuse both, but not a forced interrupt', async () => {
  const { session, outcome } = await running();
  const seen = [];
  const refuse = ({ operation }) => ({ action: 'block', reason: `No ${operation}.` });
  session.registerHook('no', 'pre_run_control', null, null, refuse);
  session.registerHook('see', 'post_run_control', null, null, ({ state }) => void seen.push(state));
  expect((await session.steer('STEER')).error).toEqual({
    code: 'HOOK_DENIED',
    message: expect.stringContaining('No steer.'),
  });
  expect((await session.interrupt()).error.code).toBe('HOOK_DENIED');
  expect([(await session.interrupt({ force: true })).state, (await outcome).code]).toEqual(['settled', 'CANCELLED']);
  await until(() => seen.length === 3);
  expect(seen).toEqual(['rejected', 'rejected', 'applied']);
});
