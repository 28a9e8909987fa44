import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld, runCalls, until } from '../support/world.js';

const write = (file_path) => call('write', { file_path, content: 'x' });
const ask = (calls, canUseTool, options) => runCalls(calls, { session: { mode: 'default', canUseTool, ...options } });

test('answers what needs approval, and is not asked about the rest', async () => {
  const asked = [];
  const calls = [write('yes'), write('no'), write('ruled'), call('ls', {})];
  const canUseTool = (name, input, context) => {
    asked.push({ name, input, context });
    return input.file_path === 'yes'
      ? { behavior: 'allow', updatedInput: input }
      : { behavior: 'deny', message: 'Not that.' };
  };
  const { world, results } = await ask(calls, canUseTool, { deny: ['write(ruled)'] });
  expect(asked).toMatchObject([
    { name: 'write', input: { file_path: 'yes' }, context: { crossesBoundary: false, diffs: [{}] } },
    { name: 'write', input: { file_path: 'no' } },
  ]);
  expect(['yes', 'no', 'ruled'].map(world.exists)).toEqual([true, false, false]);
  expect(results[1]).toContain('Not that.');
  expect(world.payloads('confirmation_received').map(({ approved }) => approved)).toEqual([true, false]);
  expect(world.model.requests[0].raw).not.toContain('ask_user');
});

test.each([
  ['a throw', () => Promise.reject(new Error('broken')), 'broken'],
  ['no answer', () => {}, 'must be an object'],
  ['a misspelt answer', () => ({ behavior: 'yes' }), 'one of allow, deny'],
])('%s denies', async (_, canUseTool, cause) => {
  const { world, results } = await ask([write('a')], canUseTool);
  expect(world.exists('a')).toBe(false);
  expect(results[0]).toContain(cause);
  expect(world.payloads('notice')).toContainEqual({ level: 'warning', message: expect.stringContaining(cause) });
});

test('an interrupt aborts its signal', async () => {
  const world = await createWorld({ script: [{ calls: [write('a')] }] });
  let signal;
  const canUseTool = (_, __, context) => new Promise(() => ({ signal } = context));
  const session = await world.session({ mode: 'default', canUseTool });
  const ended = expect(session.send('go')).rejects.toThrow();
  await until(() => signal);
  await session.cancel();
  await ended;
  expect(signal.aborted).toBe(true);
});

test('updatedInput runs in place of the call, under the deny rules', async () => {
  const canUseTool = (_, input) => ({
    behavior: 'allow',
    updatedInput: { ...input, file_path: `${input.file_path}2` },
  });
  const { world, results } = await ask([write('a'), write('b')], canUseTool, { deny: ['write(b2)'] });
  expect(['a', 'a2', 'b', 'b2'].map(world.exists)).toEqual([false, true, false, false]);
  expect(results[0]).toContain('changed the arguments');
});
