import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

const read = (file_path) => ({ calls: [call('read', { file_path })] });
const lastRequest = (world) => world.model.requests.at(-1).raw;
const count = (text, part) => text.split(part).length - 1;
const isSummaryRequest = ({ body }) => !body.tools;

describe('instructions', () => {
  test('come from the home, the repository root and the workspace, with imports, each once', async () => {
    const files = {
      '../home/.a3s/AGENTS.md': 'RULE-HOME',
      '.git/HEAD': 'ref: refs/heads/topic\n',
      'AGENTS.md': '\ufeffRULE-ROOT\r\n',
      'app/AGENTS.md': 'RULE-REPLACED',
      'app/AGENTS.override.md': 'RULE-OVERRIDE',
      'app/CLAUDE.md': 'RULE-CLAUDE @AGENTS.override.md, see @docs/more.md. Not `@docs/code.md`.',
      'app/docs/more.md': 'RULE-IMPORT @../CLAUDE.md',
      'app/docs/code.md': 'RULE-CODE',
    };
    const world = await createWorld({ files });
    const session = (await world.agent()).session(world.path('app'), { mode: 'auto' });
    await session.send('one');
    await session.send('two');
    expect(lastRequest(world).match(/RULE-\w+/g)).toEqual([
      'RULE-HOME',
      'RULE-ROOT',
      'RULE-OVERRIDE',
      'RULE-CLAUDE',
      'RULE-IMPORT',
    ]);
    expect(lastRequest(world)).toMatch(/on branch topic.*Top level: AGENTS.md, AGENTS.override.md, CLAUDE.md, docs\//);
  });

  test("a subfolder's arrive with its first file, and a change arrives with the next prompt", async () => {
    const files = {
      'AGENTS.md': 'RULE-OLD',
      'a/AGENTS.md': 'RULE-NESTED',
      'a/b/f': 'x',
      'other/AGENTS.md': 'RULE-OTHER',
    };
    const world = await createWorld({ files, script: [read('a/b/f'), 'One.', read('a/b/f')] });
    const session = await world.session();
    await session.send('one');
    expect(world.model.requests[0].raw).not.toContain('RULE-NESTED');
    world.write('AGENTS.md', 'RULE-NEW');
    await session.send('two');
    expect(lastRequest(world).match(/RULE-\w+/g)).toEqual(['RULE-OLD', 'RULE-NESTED', 'RULE-NEW']);
  });

  test("a repository's cannot pull in files from outside it", async () => {
    const world = await createWorld({
      files: { '../private': 'PRIVATE', '.env': 'PRIVATE', 'CLAUDE.md': '@../private @.env' },
    });
    symlinkSync('../private', world.path('AGENTS.md'));
    await world.send();
    expect(lastRequest(world)).not.toContain('PRIVATE');
    expect(world.payloads('notice')).toHaveLength(3);
  });

  test('a cut is said aloud', async () => {
    const world = await createWorld({
      files: { 'AGENTS.md': `${'x'.repeat(100)}END` },
      config: 'project_doc_max_bytes = 50',
    });
    await world.send();
    expect(lastRequest(world)).not.toContain('END');
    expect(world.payloads('notice')[0].message).toContain('project_doc_max_bytes');
  });
});

describe('compaction', () => {
  const bulky = Object.fromEntries(
    Array.from({ length: 12 }, (_, n) => [`f${n}`, `file ${n} has words\n`.repeat(250)]),
  );

  test('old output is masked first, with no model call', async () => {
    const world = await createWorld({
      files: bulky,
      script: Object.keys(bulky).map(read),
      modelConfig: 'limit { context = 12000 }',
    });
    await world.send();
    expect(world.model.requests.filter(isSummaryRequest)).toEqual([]);
    expect(Math.max(...world.model.requests.map(({ raw }) => raw.length / 4))).toBeLessThan(12_000);
    expect([world.results()[0], world.results().at(-1)]).toEqual([
      expect.stringContaining('hidden'),
      expect.stringContaining('file 11'),
    ]);
  });

  test('a summary keeps the task, the instructions, the changed files and the plan', async () => {
    const plan = call('update_plan', { plan: [{ step: 'NEXT-STEP', status: 'pending' }] });
    let round = 0;
    const script = (request) => {
      if (isSummaryRequest(request)) return 'THE-SUMMARY';
      return ++round > 8
        ? 'Done.'
        : {
            text: `thought ${round} `.repeat(500),
            calls: [call('write', { file_path: `made${round}`, content: '' }), plan],
          };
    };
    const world = await createWorld({
      files: { 'AGENTS.md': 'THE-RULE' },
      script,
      modelConfig: 'limit { context = 9000 }',
    });
    await world.send('THE-TASK');
    expect(world.payloads('context_compacted').length).toBeGreaterThan(0);
    for (const kept of ['THE-TASK', 'THE-RULE', 'THE-SUMMARY']) expect(count(lastRequest(world), kept)).toBe(1);
    expect(lastRequest(world)).toMatch(/made1.*\[pending\] NEXT-STEP/);
    expect(lastRequest(world)).not.toContain('thought 1 ');
  });

  test.each([
    ['names its limit', "This model's maximum context length is 8000 tokens."],
    ['does not', 'context_length_exceeded'],
  ])('12k tokens of history go on with a server that takes 8k and %s', async (_, complaint) => {
    const world = await createWorld({ script: ['long words '.repeat(4400)] });
    const session = await world.session();
    await session.send('THE-TASK');
    world.model.script = (request) =>
      request.raw.length > 32_000 ? failure(400, complaint) : isSummaryRequest(request) ? 'THE-SUMMARY' : 'Fine.';
    expect((await session.send('NEXT')).text).toBe('Fine.');
    expect(lastRequest(world)).toMatch(/THE-SUMMARY.*THE-TASK.*NEXT/);
  });

  test('a cap that overflows the window is lowered, with no summary', async () => {
    const script = ({ body }) =>
      body.max_tokens > 7500
        ? failure(400, 'maximum context length is 8000 tokens. You requested 17000 (16000 in the completion)')
        : 'Fine.';
    const world = await createWorld({ script, modelConfig: 'limit { output = 16000 }' });
    expect((await world.send()).text).toBe('Fine.');
    expect(world.model.requests).toHaveLength(2);
  });

  test('it stops when it makes no progress, and a prompt that cannot fit does not spoil the next', async () => {
    const script = ({ raw }) => (raw.includes('HUGE') ? failure(400, 'prompt is too long') : 'Fine.');
    const world = await createWorld({ script });
    const session = await world.session();
    await session.send('first');
    await expect(session.send('HUGE')).rejects.toMatchObject({ code: 'CONTEXT_OVERFLOW' });
    expect(world.model.requests.length).toBeLessThan(10);
    expect((await session.send('small')).text).toBe('Fine.');
  });

  test.each([failure(400, 'No.'), { text: '' }])('a failed summary leaves the history in place: %j', async (reply) => {
    const world = await createWorld({ script: ['One.', reply] });
    const session = await world.session();
    await session.send('one');
    const before = session.history();
    await expect(session.compact()).rejects.toMatchObject({ code: 'MODEL_FAILED' });
    expect(session.history()).toEqual(before);
  });
});

describe('limits', () => {
  test('a repeating call gets a nudge, then a stop', async () => {
    const world = await createWorld({ files: { f: 'x' }, script: () => read('f') });
    await expect(world.send()).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
    expect(world.model.requests.map(({ raw }) => count(raw, 'You are repeating'))).toEqual([0, 0, 0, 1, 1]);
  });

  test('a call repeats whatever the order of its arguments, which Ollama shuffles', async () => {
    const args = Object.entries({ file_path: 'f', offset: 1, limit: 5 });
    const rotated = (n) => Object.fromEntries([...args.slice(n % 3), ...args.slice(0, n % 3)]);
    const world = await createWorld({ files: { f: 'x' }, script: (_, n) => ({ calls: [call('read', rotated(n))] }) });
    await expect(world.send()).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
    expect(world.model.requests).toHaveLength(5);
  });

  test('the same call with new results is no loop, and the round limit is said aloud', async () => {
    const script = (_, n) => {
      world.write('f', `version ${n}`);
      return read('f');
    };
    const world = await createWorld({ script, config: 'max_tool_rounds = 8' });
    await expect(world.send()).rejects.toThrow('limit of 8 tool rounds');
    expect(lastRequest(world)).not.toContain('You are repeating');
  });
});

test("the first message gives git's status and the toolchain, and runs none of the repository's programs", async () => {
  const files = { 'package.json': '{"dependencies":{"x":"1"}}', 'a.js': '1', '.gitattributes': '* filter=x' };
  const world = await createWorld({ files: { ...files, '.venv/pyvenv.cfg': '' } });
  world.initGit();
  world.sh('git config filter.x.clean "touch ../ran; cat" && git config core.fsmonitor "touch ../ran"');
  world.write('a.js', '2');
  world.write('x\n<b>', '');
  await world.send();
  const { text } = world.model.requests[0].steps.find((step) => step.text.includes('<workspace'));
  expect(text).toContain('Uncommitted at the start: M a.js, ?? "x\\n\\u003cb>".');
  expect(text).toMatch(/On PATH: node.*The virtual environment .venv is not active. There is no node_modules yet./);
  expect(world.exists('../ran')).toBe(false);
});

describeWith('bubblewrap', 'the first message', () => {
  test.each([
    ['on', /The home is hidden.*Allowed hosts: example.test./, 'is off'],
    ['off', /The sandbox is off: commands have the network/, 'hidden'],
  ])('tells the truth with the sandbox %s', async (sandbox, truth, untruth) => {
    const world = await createWorld({ config: 'sandbox { allow_hosts = ["example.test"] }' });
    await world.send('go', { sandbox });
    expect(lastRequest(world)).toMatch(truth);
    expect(JSON.stringify(world.model.requests[0].steps)).not.toContain(untruth);
  });
});

test("git's status is taken afresh for the first message, unless the host said that it was coming", async () => {
  const world = await createWorld({ files: { a: '1' } });
  world.initGit();
  const [plain, expecting] = [await world.session(), await world.session()];
  await plain.gitStatus();
  world.write('a', '2');
  await expecting.expectPrompt();
  for (const session of [plain, expecting]) {
    await session.send('go');
    expect(lastRequest(world)).toContain('Uncommitted at the start: M a.');
  }
});
