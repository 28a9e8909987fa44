import fc from 'fast-check';
import { expect, test } from 'vitest';
import { conform } from '../../src/runtime/agent/pipeline/arguments.ts';
import { EVERYTHING, stdioServer } from '../support/mcp.js';
import { call, chunk, events } from '../support/model.js';
import { createWorld, runCalls } from '../support/world.js';

const files = { 'a.txt': 'one\nTwo\nthree\ntwo\nfive\n', 'build/x': '', 'packages/a/build/x': '', 'b.js': 'two\n' };

test.each(['workdir', 'cwd', 'workingDirectory'])('a command runs in its %s, or not at all', async (name) => {
  const remove = (folder) => call('bash', { command: 'rm -r build', [name]: folder });
  const { world, results } = await runCalls([remove('package/a'), remove('a.txt'), remove('packages/a')], { files });
  expect(results[0]).toBe('package/a does not exist.\nDid you mean packages/a?');
  expect(results[1]).toMatch(/Not a directory/);
  expect([world.exists('build'), world.exists('packages/a/build')]).toEqual([true, false]);
});

test('a redirection is judged in the folder that the command runs in', async () => {
  const config = 'permissions { deny = ["edit(packages/a/**)"] }';
  const { results } = await runCalls([call('bash', { command: 'echo x > y', cwd: 'packages/a' })], { files, config });
  expect(results[0]).toMatch(/^Not run. The rule/);
});

const HABITS = [
  ['bash', { cmd: 'echo hi', description: 'Greet' }, 'hi'],
  ['bash', { command: ['bash', '-lc', 'echo $((1 + 1))'] }, '2'],
  ['bash', { command: ['echo', 'a  $b'] }, 'a  $b'],
  ['bash', { command: 'sleep 0.2; echo late', timeout: '2' }, 'late'],
  ['bash', { command: 'sleep 9', timeout_ms: 50 }, '[Timed out after 50 ms.]'],
  ['bash', { command: 'sleep 9', timeout_seconds: 0.05 }, '[Timed out after 50 ms.]'],
  ['bash', { command: 'sleep 9', run_in_background: 'true' }, /is running/],
  [
    'bash',
    { command: 'sleep 9', background: true, timeout_ms: 20 },
    /timed out after 20 ms|until its timeout of 20 ms/,
  ],
  ['bash', { command: 'touch ran', env: { A: '1' } }, /env: No such argument. There are: command, timeout, workdir/],
  ['bash', { command: 'touch ran', cmd: 'ls' }, /command: Given twice/],
  ['bash', { command: 'touch ran', timeout: 'soon' }, /timeout: .*expected number/],
  ['read', { path: 'a.txt', offset: '2', limit: 1 }, '2\tTwo\n[The file has 5 lines. Read on with offset=3.]'],
  ['read', { filePath: 'a.txt', offset: 0, limit: 1 }, /^1\tone\n/],
  ['read', { file_path: 'a.txt', start_line: 2, end_line: 3 }, /^2\tTwo\n3\tthree\n\[/],
  ['read', { file_path: 'a.txt', view_range: [4, -1] }, '4\ttwo\n5\tfive'],
  ['read', { file_path: 'a.txt', offset: 2, start_line: 4 }, /name different lines/],
  [
    'grep',
    { pattern: 'two', '-i': true, '-n': true, '-A': 1, glob: '*.txt', head_limit: 2 },
    /^a.txt:2:Two\n3-three\n\[Stop/,
  ],
  ['grep', { pattern: 'three', context: 1 }, 'a.txt:2-Two\na.txt:3:three\n4-two'],
  ['grep', { pattern: '*.txt' }, /^a.txt\n\n\[The pattern is not a regex .* taken as a glob of file names.\]$/],
  ['grep', { pattern: '**/*.{rs,go}' }, /matches nothing.\nPut the text to find in pattern, and the glob in include/],
  ['grep', { pattern: '(?<=f)ive' }, 'a.txt:5:five'],
  ['grep', { pattern: 'two', '-i': 1, path: 'a.txt', output_mode: 'count' }, 'a.txt:2'],
  ['grep', { pattern: 'two', type: 'js', output_mode: 'files_with_matches' }, 'b.js'],
  ['grep', { pattern: 'one.*Two', multiline: true, '-C': 0 }, 'a.txt:1:one\na.txt:2:Two'],
  ['grep', { pattern: 't.o', literal: true }, 'No matches.'],
  ['grep', { pattern: 'two', '-v': true }, /-v: No such argument/],
  ['edit', { path: 'b.js', oldText: 'two', newText: 2, replaceAll: 'false' }, 'Updated b.js (+1 -1).'],
  ['update_plan', { todos: '[{"content":"a","status":"In-Progress","activeForm":"A"}]' }, 'Plan updated.'],
  ['update_plan', { plan: [{ step: 'a', status: 'pending', owner: 'me' }] }, /plan.0.owner: No such argument/],
];

test("other agents' habits are obeyed or refused, and never dropped", async () => {
  const { world, results } = await runCalls(
    HABITS.map(([name, args]) => call(name, args)),
    { files },
  );
  expect(results).toEqual(
    HABITS.map(([, , result]) => (result instanceof RegExp ? expect.stringMatching(result) : result)),
  );
  expect(world.exists('ran')).toBe(false);
  expect(world.payloads('tool_end')[0].args.command).toBe('echo hi');
});

test('a pattern that only looks like a glob is found as text, and include still holds', async () => {
  const calls = [call('grep', { pattern: '*self.next' }), call('grep', { pattern: '*.txt', include: '*.rs' })];
  const { results } = await runCalls(calls, { files: { 'a.rs': '*self.next = "*.txt";\n', 'a.txt': '' } });
  expect(results).toEqual(calls.map(() => expect.stringMatching(/^a.rs:1:\*self.*taken as plain text/s)));
});

test('the SDK and scripts keep 0-based offsets and milliseconds', async () => {
  const source = `async function run(ctx) { return ctx.read('a.txt', { offset: 1, limit: 1 }); }`;
  const { world, results } = await runCalls([call('program', { source })], { files });
  expect(results[0]).toMatch(/2\tTwo\n.*offset=2/);
  const session = await world.session();
  expect((await session.tool('read', { file_path: 'a.txt', offset: 4 })).output).toBe('5\tfive');
  expect((await session.tool('bash', { command: 'sleep 9', timeout: 50 })).output).toBe('[Timed out after 50 ms.]');
});

test("an MCP tool's arguments are fitted to its schema too", async () => {
  const sum = (args) => call('mcp_call', { tool: 'mcp__all__get-sum', arguments: args });
  const { results } = await runCalls([sum({ a: '2', b: 3 }), sum('{"a": 1, "b": "1.5"}'), sum({ a: 1, b: 2, c: 3 })], {
    config: stdioServer('all', [EVERYTHING]),
  });
  expect(results).toEqual(
    [/is 5/, /is 2.5/, /c: No such argument. There are: a, b/].map((each) => expect.stringMatching(each)),
  );
});

test('arguments nested 10,000 deep are refused, and the session goes on', async () => {
  const json = `{"command":${'['.repeat(10_000)}${']'.repeat(10_000)}}`;
  const delta = { tool_calls: [{ index: 0, id: 'a', type: 'function', function: { name: 'bash', arguments: json } }] };
  const world = await createWorld({ script: [events(chunk(delta), chunk({}, 'tool_calls'), '[DONE]')] });
  const session = await world.session();
  await session.send('go');
  expect(world.results()).toEqual([expect.stringMatching(/nested more than 100 levels/)]);
  await expect(session.tool('bash', JSON.parse(json))).rejects.toThrow(/nested more than 100 levels/);
});

const object = (properties, rest) => ({ type: 'object', properties, ...rest });

test.each([
  [{ type: 'integer' }, ' 12 ', 12],
  [{ type: 'integer' }, '1.5', '1.5'],
  [{ type: 'integer' }, '12345678901234567890', '12345678901234567890'],
  [{ type: 'number' }, '', ''],
  [{ type: 'string' }, 12, '12'],
  [{ type: 'string' }, 1.1, 1.1],
  [{ type: ['string', 'number'] }, '12', '12'],
  [{ type: ['integer', 'null'] }, null, null],
  [{ anyOf: [{ type: 'boolean' }, { type: 'integer' }] }, '1', '1'],
  [{ type: 'array', items: { type: 'integer' } }, '7', [7]],
  [{ type: 'array', items: { type: 'string' } }, 'a, b', 'a, b'],
  [{ $ref: '#/$defs/point' }, '{"x": "1", "y": null}', { x: 1 }],
  [{ $ref: '#/properties/v' }, '1', '1'],
])('%j makes of %j the value %j', (schema, given, expected) => {
  const point = object({ x: { type: 'number' }, y: { type: 'number' } });
  expect(conform({ v: given }, object({ v: schema }, { $defs: { point } })).args).toEqual({ v: expected });
});

test('whatever the schema, every value is kept or reported, and a second pass changes nothing', () => {
  const name = fc.constantFrom('a', 'b', 'a_b', 'aB', '__proto__', 'constructor');
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.record({ type: fc.constantFrom('string', 'integer', 'boolean', 'null') }),
      fc.jsonValue({ maxDepth: 1 }),
      fc.record({ type: fc.constant('array'), items: tie('schema') }),
      fc.record({ anyOf: fc.array(tie('schema'), { maxLength: 2 }) }),
    ),
  }));
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.json({ maxDepth: 1 })).filter((each) => each !== null);
  fc.assert(
    fc.property(
      fc.dictionary(name, value),
      fc.dictionary(name, schema),
      fc.boolean(),
      (given, properties, additionalProperties) => {
        const root = object(properties, { additionalProperties });
        const { args, problems } = conform(given, root);
        const fold = (keys) => new Set(Object.keys(keys).map((key) => key.replace('_b', 'B')));
        if (problems.length === 0) expect(fold(args)).toEqual(fold(given));
        expect(JSON.stringify(conform(args, root).args)).toBe(JSON.stringify(args));
      },
    ),
  );
});
