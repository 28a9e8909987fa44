import { expect, test } from 'vitest';
import { obedient, openBridge, script } from '../support/bridge.js';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const write = (file_path) => call('write', { file_path, content: 'x' });

/** A bridge whose client answers each callback with the function that its `handler_id` names. */
async function start(handlers) {
  const world = await createWorld({ script: obedient });
  const bridge = openBridge(world);
  let seen = 0;
  bridge.child.stdout.on('data', () => {
    for (const { callback } of bridge.frames.slice(seen)) {
      if (!callback) continue;
      const { callback_id, handler_id, payload } = callback;
      bridge.send('callback_response', { callback_id, result: handlers[handler_id](payload) });
    }
    seen = bridge.frames.length;
  });
  return { world, bridge };
}

test('canUseTool and a context provider are callbacks', async () => {
  const { world, bridge } = await start({
    approve: ({ tool_name, input, context }) =>
      tool_name === 'write' && input.file_path === 'a' && context.crosses_boundary === false
        ? { behavior: 'allow', updated_input: { ...input, file_path: 'b' } }
        : { behavior: 'deny', message: 'Not that.' },
    wiki: ({ session_id }) => [{ content: `Known of ${typeof session_id}` }],
  });
  const session = await bridge.session({
    mode: 'default',
    can_use_tool: { handler_id: 'approve' },
    context_providers: [{ name: 'wiki', query: { handler_id: 'wiki' } }],
  });
  const { text } = await bridge.call('session_send', { ...session, prompt: script(write('a'), write('c'), '$RESULT') });
  expect(text).toContain('Not that.');
  expect(['a', 'b', 'c'].filter(world.exists)).toEqual(['b']);
  expect(world.model.requests[0].raw).toContain('Known of string');
});

test("a pipeline's stages are callbacks, and its subagents can be listed", async () => {
  const { bridge } = await start({
    first: ({ item }) => (item.skip ? null : { agent: 'explore', prompt: script(`saw ${item.fileName}`) }),
    second: ({ previous }) => ({ task_id: 'last', agent: 'explore', prompt: script(`${previous.output}!`) }),
  });
  const session = await bridge.session();
  const stages = [{ handler_id: 'first' }, { handler_id: 'second' }];
  expect(
    await bridge.call('session_pipeline', { ...session, items: [{ fileName: 'a' }, { skip: true }], stages }),
  ).toEqual([{ task_id: 'last', agent: 'explore', success: true, output: 'saw a!' }, null]);
  expect(await bridge.call('session_subagent_tasks', session)).toMatchObject(Array(2).fill({ status: 'completed' }));
});

test("query's hooks are callbacks, whose input and output keep Claude Code's names", async () => {
  const { world, bridge } = await start({
    guard: ({ input }) => ({
      hookSpecificOutput: { permissionDecision: input.tool_input.file_path.endsWith('a') ? 'allow' : 'deny' },
    }),
  });
  const options = { hooks: { pre_tool_use: [{ matcher: 'Write', hooks: [{ handler_id: 'guard' }] }] } };
  await bridge.call('query', { prompt: script(write('a'), write('b')), options });
  expect(['a', 'b'].filter(world.exists)).toEqual(['a']);
});
