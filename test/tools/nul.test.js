import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { runCalls } from '../support/world.js';

const BAD = 'a\0b';

test('a NUL in a path or a pattern is an invalid call, and no internal error', async () => {
  const calls = [
    call('read', { file_path: BAD }),
    call('read', { path: BAD }),
    call('write', { file_path: BAD, content: 'x' }),
    call('edit', { file_path: BAD, old_string: 'a', new_string: 'b' }),
    call('apply_patch', { patch: `*** Begin Patch\n*** Add File: ${BAD}\n+x\n*** End Patch` }),
    call('grep', { pattern: BAD }),
    call('grep', { pattern: 'a', path: BAD }),
    call('grep', { pattern: 'a', include: BAD }),
    call('glob', { pattern: BAD }),
    call('ls', { path: BAD }),
    call('search', { mode: 'grep', query: BAD }),
    call('bash', { command: 'true', workdir: BAD }),
  ];
  const { world, results } = await runCalls(calls, { files: { a: 'a' } });
  expect(results).toEqual(calls.map(() => expect.stringContaining('cannot hold a NUL character')));
  expect(new Set(world.payloads('tool_end').map(({ error_kind }) => error_kind))).toEqual(new Set(['invalid_call']));
});

test('a NUL may still be written to a file', async () => {
  const { world } = await runCalls([call('write', { file_path: 'f', content: BAD })]);
  expect(world.read('f')).toBe(BAD);
});
