import { describe, expect, test } from 'vitest';
import { clipboardOf, held, open, prompts, write } from '../support/chat.js';
import { call } from '../support/model.js';
import { KEYS } from '../support/terminal.js';

describe('plan mode', () => {
  async function planned(...later) {
    const opened = await open({ script: ['1. Write a.txt', ...later] }, ['--mode', 'plan']);
    await opened.terminal.enter('plan it');
    await opened.terminal.sees(/Carry out this plan\?\n› 1\. Approve.*Revise.*Abandon/s);
    return opened;
  }

  test('Approve starts a turn in default mode, which still asks', async () => {
    const { world, terminal } = await planned(write('a.txt'));
    terminal.type(KEYS.enter);
    await terminal.sees(/Make this change\?.*default ·/s);
    expect(world.model.requests[1].raw).toMatch(/Mode: default.*The plan is approved/);
  });

  test('Revise stays in plan mode, and asks again', async () => {
    const { world, terminal } = await planned('1. Write b.txt');
    terminal.type('2');
    await terminal.until(() => terminal.cursorRow() === '›');
    terminal.type('use b\r');
    await terminal.sees(/Write b\.txt\n\nTook [^\n]*\n\nCarry out this plan\?.*plan ·/s);
    expect(prompts(world)).toEqual(['plan it', 'use b']);
  });

  test('Abandon leaves plan mode, and the model is told with the next prompt', async () => {
    const { world, terminal } = await planned();
    terminal.type('3');
    await terminal.sees(/The plan is abandoned.*default ·/s);
    await terminal.idle();
    expect(world.model.requests).toHaveLength(1);
    await terminal.enter('next');
    await terminal.sees('Done.');
    expect(world.model.requests[1].raw).toContain('abandoned that plan');
  });
});

test('the plan panel follows the steps, and the transcript has the list once', async () => {
  const update = (...states) => ({
    calls: [call('update_plan', { plan: states.map((status, n) => ({ step: `step ${n}`, status })) })],
  });
  const gate = held('END');
  const script = [update('in_progress', 'pending'), update('completed', 'in_progress'), gate.reply];
  const { terminal } = await open({ script });
  await terminal.enter('go');
  await terminal.sees(/Esc stops\n\nPlan 1 of 2 done\n {2}✓ step 0\n {2}→ step 1\n/);
  gate.release();
  await terminal.sees('Plan 1 of 2 done · next: step 1');
  expect(terminal.text().match(/step 0/g)).toHaveLength(1);
});

describe('the panel of changed files', () => {
  test('has edits and what commands changed, with their git state, and follows an undo', async () => {
    const command = 'echo x >> kept; git add kept; rm gone';
    const script = [write('新/new.txt'), { calls: [call('bash', { command })] }];
    const prepare = (world) => world.initGit() + world.sh('git branch -m trunk; echo mine > theirs');
    const { terminal } = await open({ script, prepare, files: { kept: '', gone: '' } }, ['--mode', 'auto']);
    await terminal.enter('go');
    await terminal.sees('3 files changed  D gone  M kept  A 新/new.txt');
    await terminal.idle();
    await terminal.enter('/files');
    await terminal.sees(
      '3 files changed · on trunk · 1 other not committed\n  D gone not staged\n  M kept staged\n  A 新/new.txt untracked',
    );
    await terminal.enter('/undo');
    await terminal.sees('Undo this?');
    terminal.type(KEYS.enter);
    await terminal.sees('0 files changed');
  });

  test('drops the folders where they would hide the names', async () => {
    const folder = 'src/main/java/com/example/project/of/some/depth/and/length';
    const { terminal } = await open({ script: [write(`${folder}/A.java`), write(`${folder}/B.java`)] }, [
      '--mode',
      'auto',
    ]);
    await terminal.enter('go');
    await terminal.sees('2 files changed  A …/A.java  A …/B.java');
  });

  test("starts no program that a repository's config names", async () => {
    const prepare = (world) => {
      world.initGit();
      world.sh('git config filter.a=b.clean "touch ../ran; cat"; git config filter.a=b.required true');
      world.sh('git config core.fsmonitor "touch ../ran"; echo new > f');
    };
    const { world, terminal } = await open({ prepare, files: { f: 'old\n', '.gitattributes': 'f filter=a=b' } });
    await terminal.enter('/files');
    await terminal.sees('1 other not committed');
    expect(world.exists('../ran')).toBe(false);
    world.sh('git -c core.fsmonitor= status');
    expect(world.exists('../ran')).toBe(true);
  });
});

test('/status adds up context, tokens, cache hits and cost', async () => {
  const usage = { input: 8000, output: 500, cached: 6000 };
  const { terminal } = await open({
    script: [{ text: 'Hi.', usage }],
    modelConfig: 'limit = { context = 100000 }  cost = { input = 10, output = 20, cache_read = 1 }',
    files: { 'AGENTS.md': 'Be brief.' },
  });
  await terminal.enter('go');
  await terminal.sees('Hi.');
  await terminal.enter('/status');
  await terminal.sees(
    /8,500 of 100,000 tokens \(9%\).*8,000 in, 500 out, over 1 call\n.*6,000 read \(75% of input\).*\$0\.0360\n/s,
  );
  const parts = [...terminal.text().matchAll(/^ {2}[a-z ]+?([\d,]+) ━/gm)].map(([, count]) =>
    Number(count.replace(',', '')),
  );
  expect(Math.abs(parts.reduce((sum, count) => sum + count) - 8500)).toBeLessThan(parts.length);
});

test('/copy takes the last reply as it was written, or one of its code blocks', async () => {
  const reply = '**Run**:\n\n1. this\n   ```sh\n   make 测试\n   ```';
  const { terminal } = await open({ script: [reply] });
  const copied = clipboardOf(terminal);
  await terminal.enter('go');
  await terminal.sees('make 测试');
  for (const key of ['1', '2']) {
    await terminal.enter('/copy');
    await terminal.sees(/1\. The whole reply.*% context used$/s);
    terminal.type(key);
    await terminal.until(() => copied.length === Number(key));
  }
  expect(copied).toEqual([reply, 'make 测试']);
});

test('/theme previews each theme, and Esc changes nothing', async () => {
  const { terminal } = await open({ script: ['```js\nconst kept = 1;\n```'] });
  await terminal.enter('/theme');
  await terminal.sees('function owed');
  terminal.type(KEYS.up);
  await terminal.until(() => terminal.raw.includes('\x1b[38;2;215;58;73mfunction'));
  terminal.type(KEYS.escape);
  await terminal.until(() => terminal.cursorRow() === '›');
  await terminal.enter('go');
  await terminal.until(() => /\[35mconst.\[39m .*kept/.test(terminal.raw));
});

test('/init has the model write AGENTS.md', async () => {
  const { world, terminal } = await open({ script: [write('AGENTS.md', '# Notes\n')] }, ['--mode', 'auto']);
  await terminal.enter('/init in Chinese');
  await terminal.sees('Done.');
  expect(prompts(world)[0]).toMatch(/^Write AGENTS\.md.*in Chinese$/s);
  expect(world.read('AGENTS.md')).toBe('# Notes\n');
});
