import { describe, expect, test } from 'vitest';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const LOOK = (n) => ({ calls: [call('glob', { pattern: `*.${n}` })] });

test('-p and exec run headless, whatever the prompt is, and -c and -r go on', async () => {
  const world = await createWorld({ script: ['One.', 'Two.', 'Three.', 'Four.'] });
  const first = JSON.parse((await world.run(['-p', 'doctor', '--json'])).stdout);
  expect(first).toMatchObject({ command: 'code.exec', data: { text: 'One.' } });
  expect((await world.run(['second prompt', '-cp'])).stdout).toBe('Two.\n');
  expect((await world.run(['exec', '-r', first.data.sessionId, 'third'])).stdout).toBe('Three.\n');
  expect((await world.run(['--continue', '--print'], { input: 'piped' })).stdout).toBe('Four.\n');
  expect(world.model.requests.at(-1).raw).toMatch(/doctor.*second prompt.*third.*piped/s);
  expect(world.sessionFiles()).toHaveLength(1);
});

test('a prompt starts the chat, -c goes on with it, and -r lists the sessions', async () => {
  const world = await createWorld({ script: ['First answer.', 'Second answer.'] });
  const first = world.terminal(['修复错误']);
  await first.sees('First answer.');
  await first.enter('/exit');
  await first.sees('To go on');
  const second = world.terminal(['-c', 'again']);
  await second.sees('Second answer.');
  expect(world.model.requests.at(-1).raw).toMatch(/修复错误.*again/s);
  await world.terminal(['-r']).sees('修复错误');
});

test.each([
  ['mpc list', 'Did you mean `a3s mcp`?'],
  ['Reveiw', 'Did you mean `a3s review`? As a prompt: a3s -- Reveiw.'],
  ['upgrade', 'Use `a3s update`.'],
  ['-- upgrade', 'The chat needs a terminal.'],
  ['hi', 'The chat needs a terminal.'],
  ['-p fix it', 'A prompt goes in quotes'],
  ['exec review', 'Use `a3s review`.'],
  ['exec resume --last', 'Use -c'],
  ['exec -c model=o3', 'takes no setting'],
  ['--max-turns 3', '--max-turns is for headless runs. Add -p.'],
  ['-p go -r', '--resume needs an id'],
  ['--dangerously-skip-permissions', 'Use --mode auto'],
  ['-p go --output-format=json', 'a3s has no --output-format.\nUse --output human'],
  ['exec --sandbox read-only go', 'Read-only is --mode plan'],
  ['-p go --max-turns 0', 'a whole number above 0'],
  ['-p go --max-cost 1,5', 'US dollars above 0'],
  ['-p go --output-schema gone.json', 'The schema gone.json cannot be read'],
  ['-p go --output-schema {type}', 'is not a JSON Schema'],
])('`a3s %s` reaches no model, and says what to use', async (words, advice) => {
  const world = await createWorld();
  expect(await world.run(words.split(' '))).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(advice) });
  expect(world.model.requests).toEqual([]);
});

test('help and completion know the habits', async () => {
  const world = await createWorld();
  const complete = async (...words) => (await world.run(['__complete', '--', ...words])).stdout;
  expect((await world.run(['--help'])).stdout).toMatch(/--print.*--continue.*--resume/s);
  expect(await complete('--')).toMatch(/--print.*--continue/s);
  expect(await complete('--max')).toBe('words\n');
  expect(await complete('-p', '--max')).toMatch(/--max-turns.*--max-cost/s);
  expect(await complete('exec', '--output-schema', '')).toBe('files\n');
  const { sessionId } = JSON.parse((await world.exec('--json', 'go')).stdout).data;
  expect(await complete('-r', '')).toContain(sessionId);
});

describe('headless flags', () => {
  test('--max-turns and --append-system-prompt', async () => {
    const world = await createWorld({ script: [1, 2, 3].map(LOOK) });
    const { stdout } = await world.exec('--json', '--max-turns', '2', '--append-system-prompt', 'Be terse.', 'go');
    expect(JSON.parse(stdout).error).toMatchObject({
      code: 'code.exec.incomplete',
      suggestion: expect.stringContaining('a3s exec -r'),
    });
    expect(world.model.requests).toHaveLength(2);
    expect(JSON.parse(world.model.requests[0].raw).messages[0].content).toMatch(/Be terse\.$/);
  });

  test.each([
    ['cost { input = 1000000 output = 1000000 }', '--max-cost is $0.5'],
    ['', 'test/m has no known price'],
  ])('--max-cost stops a run, with the price "%s"', async (modelConfig, message) => {
    const world = await createWorld({ script: [1, 2].map(LOOK), modelConfig });
    const { error } = JSON.parse((await world.exec('--json', '--max-cost', '0.50', 'go')).stdout);
    expect(error).toMatchObject({ code: 'code.exec.incomplete', message: expect.stringContaining(message) });
    expect(world.model.requests).toHaveLength(1);
  });

  test.each(['{"$ref": "#/nothing"}', '{"required": 5}'])('the schema %s is no internal error', async (schema) => {
    const outcome = await (await createWorld({ script: ['{}'] })).exec('--output-schema', schema, 'go');
    expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining('not a valid JSON Schema') });
  });

  test('--output-schema prints only JSON that fits', async () => {
    const schema = '{"type": "object",\r\n"required": ["n"]}';
    const script = ['{}', 'Here:\n```json\n{"n": 1}\n```', '{"n": 2}'];
    const world = await createWorld({ script, files: { 's.json': `\uFEFF${schema}\r\n` } });
    expect((await world.exec('--output-schema', 's.json', 'go')).stdout).toBe('{"n":1}\n');
    expect(JSON.parse((await world.exec('--json', '--output-schema', schema, 'go')).stdout).data.object).toEqual({
      n: 2,
    });
  });
});
