import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Journal } from '../../src/runtime/features/flows/journal.ts';
import { never, write } from '../support/chat.js';
import { call, failure } from '../support/model.js';
import { UNPREPARED } from '../support/subagents.js';
import { createWorld, KEY, scratchFolder, uniqueSleep, until } from '../support/world.js';

const script = (body) => `async function run(ctx, inputs) { ${body} }`;
const promptOf = ({ steps }) => steps.at(-1).text.split('\n\n').at(-1);

async function start(options, sessionOptions) {
  const world = await createWorld(options);
  const session = await world.session(sessionOptions);
  const tool = async (name, args) => {
    const { content, error } = await session.governedTool(name, args);
    return { text: content[0].text, error };
  };
  const runs = (name) => (body, rest) => tool(name, { source: script(body), ...rest });
  return { world, session, tool, program: runs('program'), flow: runs('flow') };
}

describe('program', () => {
  test('reads exact text, changes files in order, and has no other way out', async () => {
    const { world, program } = await start({ files: { 'a.txt': '一\r\ntwo', 'b.txt': 'b' } });
    const { text } = await program(
      `const text = await ctx.readFile('a.txt');
       await ctx.tool('write', { file_path: 'a.txt', content: text + inputs.end });
       await Promise.all([1, 2, 3].map((n) => ctx.bash('echo ' + n + ' >> order')));
       return [text, await ctx.glob('*.txt'), typeof process, typeof require, typeof fetch, typeof ctx.agent];`,
      { inputs: { end: '!' } },
    );
    expect(JSON.parse(text)).toEqual(['一\r\ntwo', ['a.txt', 'b.txt'], ...Array(4).fill('undefined')]);
    expect([world.read('a.txt'), world.read('order')]).toEqual(['一\r\ntwo!', '1\n2\n3\n']);
  });

  test.each([
    ['for (;;);', /time limit of 500 ms/, 500],
    ['for (;;) await 0;', /time limit/, 500],
    ['for (;;) console.log("x".repeat(999));', /time limit/, 500],
    ['/(a+)+$/.test("a".repeat(99) + "b");', /time limit/, 500],
    ['const all = []; for (;;) all.push("x".repeat(1e6) + all.length);', /64 MiB/],
    ['const all = []; for (;;) all.push({ n: all.length });', /64 MiB/],
    ['const f = () => f() + 1; f();', /stack overflow/],
    ['JSON.parse("[".repeat(1e6));', /stack/],
    ['for (;;) ctx.ls();', /limit of 20 calls/],
    ['return "x".repeat(1e6);', /over its limit of 65536/],
    ['await new Promise(() => {});', /nothing can settle/],
    ['\nlet let;', /SyntaxError.*script:2/s],
    ['\n\nnull.x;', /TypeError.*script:3/s],
    ['await ctx.tool(7);', /invalid call/],
  ])('%s gives a bounded error, and the session goes on', async (body, message, timeoutMs) => {
    const { program } = await start();
    const { text, error } = await program(body, { limits: { timeoutMs } });
    expect(text).toMatch(message);
    expect(error).toBeDefined();
    expect(text.length).toBeLessThan(50_000);
    expect((await program('return 1 + 1')).text).toBe('2');
  });

  test("waiting for approval is not the script's time", async () => {
    const { world, session, program } = await start({}, { mode: 'default', confirmationPolicy: { enabled: true } });
    session.subscribe(({ type, payload }) => {
      if (type === 'confirmation_required') setTimeout(() => session.confirmToolUse(payload.tool_id, true), 4500);
    });
    const body = `return (await ctx.tool('write', { file_path: 'a', content: 'x' })).ok`;
    expect((await program(body, { limits: { timeoutMs: 4000 } })).text).toBe('true');
    expect(world.read('a')).toBe('x');
  });

  test('leaves no command behind, and what it changed can be undone', async () => {
    const [background, foreground] = [uniqueSleep(), uniqueSleep()];
    const { world, session, program } = await start();
    const result = program(`await ctx.bash('touch made');
      await ctx.bash('${background.command}', { background: true }); await ctx.bash('${foreground.command}');`);
    await until(() => background.isRunning() && foreground.isRunning());
    await session.interrupt();
    expect(await result).toEqual({ error: 'interrupted', text: expect.stringContaining('bash touch made') });
    expect([background.isRunning(), foreground.isRunning()]).toEqual([false, false]);
    await session.undo();
    expect(world.exists('made')).toBe(false);
  });

  test('keeps to allowed_tools, and does not nest', async () => {
    const { program } = await start();
    const body = `return [(await ctx.tool('bash', { command: 'true' })).error, (await ctx.tool('Program', {})).error]`;
    expect((await program(body, { allowed_tools: ['program'] })).text).toBe('["denied","invalid_call"]');
  });
});

test('batch passes outputs on, and fails only if all calls do', async () => {
  const { world, tool } = await start();
  const save = (file_path, $ref) => ({ tool: 'write', step: 2, args: { file_path, content: { $ref } } });
  const bad = { tool: 'read', id: 'bad', args: { file_path: 'none' } };
  const hello = { tool: 'bash', id: 'hi', args: { command: 'printf hi' } };
  const mixed = await tool('batch', { invocations: [save('a', 'hi.output'), save('b', 'bad.output'), hello, bad] });
  expect([mixed.error, world.read('a'), world.exists('b')]).toEqual([undefined, 'hi', false]);
  expect((await tool('batch', { invocations: [bad] })).error).toBe('failed');
  expect((await tool('batch', { invocations: [hello, save('c', 'no.output')] })).error).toBe('invalid_call');
});

describe('the tools that are not offered', () => {
  const diff = '@@ -1,2 +1,2 @@\n one\n-two\n+2\n';

  test('work', async () => {
    const files = { 'a.txt': 'one\r\ntwo\r\n', 'z/b.txt': 'One' };
    const { world, tool } = await start({ files, script: ['{"n":"x"}', '{"n":1}'] });
    world.initGit();
    expect((await tool('ls', {})).text).toBe('.git/\nz/\na.txt');
    await tool('patch', { file_path: 'a.txt', diff });
    expect(world.read('a.txt')).toBe('one\r\n2\r\n');
    expect((await tool('patch', { file_path: 'a.txt', diff })).text).toMatch(/does not match/);
    expect((await tool('git', { command: 'status' })).text).toContain('M a.txt');
    await tool('git', { command: 'branch', name: "it's;x" });
    expect(world.sh('git branch')).toContain("it's;x");
    expect((await tool('git', { command: 'diff', base: '--output=x' })).error).toBe('invalid_call');
    expect((await tool('search', { mode: 'grep', query: 'One' })).text).toBe('z/b.txt:1:One');
    expect((await tool('search', { mode: 'glob', query: '**/*.txt', limit: 1 })).text).toMatch(/^a.txt\n.*cursor=1/);
    const schema = { type: 'object', properties: { n: { type: 'number' } } };
    expect((await tool('generate_object', { schema, prompt: 'n' })).text).toBe('{"object":{"n":1}}');
  });

  test("are no way round another tool's rules", async () => {
    const config = 'permissions { deny = ["grep", "edit(a.txt)", "bash(git log:*)", "read(hidden)", "task"] }';
    const { tool, program, flow } = await start({ config, files: { 'a.txt': 'one\ntwo\n', 'hidden/x': 'x' } });
    for (const [name, args] of [
      ['search', { mode: 'grep', query: 'one' }],
      ['patch', { file_path: 'a.txt', diff }],
      ['git', { command: 'log' }],
      ['ls', { path: 'hidden' }],
    ])
      expect((await tool(name, args)).error, name).toBe('denied');
    expect((await tool('ls', {})).text).toBe('a.txt');
    expect((await program(`return ctx.readFile('hidden/x')`)).text).toMatch(/denies this/);
    expect((await flow(`return ctx.agent('x')`)).text).toMatch(/denies this/);
  });
});

describe('flow', () => {
  test('is offered only at ultracode, and program costs under 900 bytes', async () => {
    const world = await createWorld();
    for (const effort of ['max', 'ultracode']) await world.send('go', { effort, ...UNPREPARED });
    const [below, top] = world.model.requests.map(({ body }) => body.tools);
    const ours = (tools) => tools.filter((each) => /^(program|batch|flow|ls|git|search)$/.test(each.function.name));
    expect(ours(top).map((each) => each.function.name)).toEqual(['program', 'flow']);
    expect(ours(below)).toHaveLength(1);
    expect(JSON.stringify(ours(below)).length).toBeLessThan(900);
  });

  test('retries only the step that ended it, with the same clock and dice; other inputs start anew', async () => {
    let isDown = true;
    const answer = (request) =>
      isDown && promptOf(request) === '2 B' ? failure(400, 'down') : promptOf(request).toUpperCase();
    const { world, flow } = await start({ script: answer });
    const body = `await ctx.agent('at ' + Date.now() + Math.random() + new Date().getTime());
      return ctx.pipeline(['a', 'b'], (item) => ctx.agent(item), (last) => ctx.agent('2 ' + last));`;
    expect((await flow(body)).error).toBe('failed');
    isDown = false;
    const asked = async (...args) => {
      const before = world.model.requests.length;
      expect((await flow(...args)).text).toContain('["2 A","2 B"]');
      return world.model.requests.length - before;
    };
    expect(await asked(body, { inputs: { other: 1 } })).toBe(5);
    expect(await asked(`${body} `)).toBe(5);
    expect(await asked(body)).toBe(1);
    expect(await asked(body)).toBe(5);
    expect(readdirSync(join(world.home, '.a3s/state/flows'))).toEqual(['leases']);
  });

  test('gives equal calls of parallel branches their own results again', async () => {
    let n = 0;
    const answer = async (request) => {
      if (promptOf(request) === 'slow') await until(() => n > 0);
      if (promptOf(request) === 'last') return n++ === 2 ? failure(400, 'down') : 'ok';
      return promptOf(request) === 'count' ? `${++n}` : 'ok';
    };
    const { flow } = await start({ script: answer });
    const body = `const all = await ctx.pipeline(['slow', 'fast'], (item) => ctx.agent(item), () => ctx.agent('count'));
      await ctx.agent('last'); return all;`;
    expect((await flow(body)).error).toBe('failed');
    expect((await flow(body)).text).toMatch(/4 from an earlier run.*\["2","1"\]/s);
  });

  test('a check that the script turned into an error runs again', async () => {
    const { world, flow } = await start();
    const body = `if (!(await ctx.tool('bash', { command: 'test -e fixed' })).ok) throw new Error('red'); return 'green'`;
    expect((await flow(body)).text).toMatch(/^Error: red/);
    world.write('fixed', '');
    expect((await flow(body)).text).toContain('green');
  });

  test('an agent that was cut off after a change is not run again unasked', async () => {
    const { world, session, flow } = await start({ script: [write('a'), never] });
    const first = flow(`return ctx.agent('change')`);
    await until(() => world.model.requests.length === 2);
    await session.interrupt();
    await first;
    expect((await flow(`return ctx.agent('change')`)).text).toMatch(/may have changed something: general: change/);
    expect(world.model.requests).toHaveLength(2);
  });

  test('gives checked data, and keeps keys out of its journal', async () => {
    const { world, flow } = await start({ script: () => '{"n":3}', files: { a: KEY } });
    const body = `await ctx.read('a'); await ctx.readFile('a').catch(() => {}); throw (await ctx.agent('n', { schema: { type: 'object' } })).n`;
    expect((await flow(body)).text).toMatch(/^3/);
    const journal = world.sh('cat ~/.a3s/state/flows/*.jsonl');
    expect(journal).toContain('a3s.flow-journal.v1');
    expect(journal).not.toContain(KEY);
  });

  test('a synthesis continuation starts no child by any route', async () => {
    const task = { agent: 'explore', prompt: 'again' };
    const routes = [
      call('flow', { source: script(`return ctx.agent('again')`) }),
      call('program', { source: script(`return ctx.tool('task', ${JSON.stringify(task)})`) }),
      call('batch', { invocations: [{ tool: 'task', args: task }] }),
    ];
    let hasWaited = false;
    const answer = async ({ raw, steps, results }) => {
      if (raw.includes('You are a subagent')) return until(() => hasWaited).then(() => 'found');
      if (results.length === 0) return { calls: [call('task', { ...task, prompt: 'first', background: true })] };
      if (steps.at(-1).text.includes('Background tasks have ended')) return { calls: routes };
      hasWaited = true;
      return 'Done.';
    };
    const world = await createWorld({ script: answer });
    await world.send('go', { effort: 'ultracode', ...UNPREPARED });
    expect(world.results().slice(1)).toEqual(Array(3).fill(expect.stringContaining('only for your final answer')));
    expect(world.payloads('subagent_start')).toHaveLength(1);
  });
});

test('a journal that is cut off anywhere keeps its whole entries, and takes more', () => {
  const folder = scratchFolder();
  const path = join(folder, 'j.jsonl');
  const finish = (journal, key, output) => journal.append({ type: 'finished', key, outcome: { output }, at: 1 });
  const cutAnywhere = fc.property(fc.array(fc.string({ unit: 'binary' }), { minLength: 1 }), fc.nat(), (texts, cut) => {
    const first = new Journal(folder, 'j', true);
    for (const [n, text] of texts.entries()) finish(first, `${n}`, text);
    first.close(false);
    const bytes = readFileSync(path);
    const header = bytes.indexOf('\n') + 1;
    const kept = bytes.subarray(0, header + (cut % (bytes.length - header)));
    writeFileSync(path, kept);
    const second = new Journal(folder, 'j', false);
    finish(second, 'last', 'more');
    second.close(false);
    const third = new Journal(folder, 'j', false);
    third.close(true);
    const whole = kept.filter((byte) => byte === 10).length - 1;
    expect([...third.finished.values()].map(({ outcome }) => outcome.output)).toEqual([
      ...texts.slice(0, whole),
      'more',
    ]);
  });
  fc.assert(cutAnywhere, { numRuns: 25 });
});
