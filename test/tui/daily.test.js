import { expect, test } from 'vitest';
import { mentionsIn } from '../../src/tui/prompt/mentions.ts';
import { held, open, write } from '../support/chat.js';
import { bash } from '../support/goals.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { createWorld } from '../support/world.js';

test('Ctrl+B sends a command to the background, where the footer counts it and /ps stops it', async () => {
  const { terminal } = await open({ script: [bash('echo serving-$((1+1)); sleep 600'), 'Went on.'] }, [
    '--mode',
    'auto',
  ]);
  await terminal.enter('go');
  await terminal.sees('serving-2');
  terminal.type(ctrl('b'));
  await terminal.sees(/Went on\..*1 running \(\/ps\)/s);
  await terminal.idle();
  await terminal.enter('/ps');
  await terminal.sees(/Background commands.*sleep 600.*serving-2/s);
  terminal.type('1');
  await terminal.sees('Stop it');
  terminal.type('2');
  await terminal.sees('Background command ended');
  await terminal.until(() => !terminal.text().includes('1 running'));
  terminal.type(ctrl('b'));
  await terminal.sees('No subagent has run');
});

test.each([
  ['4', 'accept'],
  ['5', 'auto'],
])('answer %s approves a plan into %s', async (key, mode) => {
  const { world, terminal } = await open({ script: ['1. Write a.txt', write('a.txt')] }, ['--mode', 'plan']);
  await terminal.enter('plan it');
  await terminal.sees('Approve into auto');
  terminal.type(key);
  await terminal.sees(new RegExp(`Done\\..*${mode} ·`, 's'));
  expect(world.read('a.txt')).toBe('new\n');
});

test('/btw, /diff and /rename work during a turn; /usage and /resume then show the title', async () => {
  const last = held('Finished.');
  const script = [write('a.txt', 'fresh\n'), last.reply, 'It is **a.txt**.'];
  const { world, terminal } = await open({ script }, ['--mode', 'auto']);
  await terminal.enter('make a heron');
  await terminal.until(() => world.model.requests.length === 2);
  for (const [line, outcome] of [
    ['/btw which file?', /btw: which file\?\n│ It is a\.txt\./],
    ['/diff', /Not part of the conversation.*fresh/s],
    ['/rename Birds', 'now called “Birds”'],
  ]) {
    await terminal.enter(line);
    await terminal.sees(outcome);
  }
  last.release();
  await terminal.sees('Finished.');
  await terminal.idle();
  for (const [line, outcome] of [
    ['/usage', /today .*By model.*test\/m .*side calls.*By session\n +Birds /s],
    ['/clear', 'New session.'],
  ]) {
    await terminal.enter(line);
    await terminal.sees(outcome);
    await terminal.idle();
  }
  await terminal.enter('/resume');
  await terminal.sees(/› Birds +now/);
  terminal.type(`heron${KEYS.enter}`);
  await terminal.sees('Resumed session');
});

test('/help lists the groups, and explains one', async () => {
  const { terminal } = await open();
  await terminal.enter('/help');
  await terminal.sees(/sessions +\/clear \/resume.*Keys/s);
  await terminal.enter('/help changes');
  await terminal.sees(/\/diff +show this session's changes\n/);
});

test('a mistyped @path is said, and a range is attached', async () => {
  const { world, terminal } = await open({ files: { 'main.py': 'line-a\nline-b\nline-c\n' } });
  await terminal.enter('see @mian.py and @main.py#L2-2 now');
  await terminal.sees(/@mian\.py is not attached.*@main\.py\?.*Done\./s);
  expect(world.model.requests[0].raw.match(/line-[a-c]\b/g)).toEqual(['line-b']);
});

test.each([
  ['@src/main.py:62-70, then', ['src/main.py:62-70'], 0],
  ['看@src/main.py#L1-10这里', ['src/main.py#L1-10'], 0],
  ['@"a b.txt":1-2', ['a b.txt:1-2'], 0],
  ['@src/Main.py:3.', [], 1],
  ['@scr/main.py @src/nothing @"no such" @文档.md', [], 4],
  ['@types/node @alice @Override @pytest.fixture @app.get("/") me@a.com', [], 0],
])('mentions in %s', async (text, files, warnings) => {
  const world = await createWorld({ files: { 'src/main.py': '', 'a b.txt': '' } });
  const found = mentionsIn(text, world.workspace, world.home);
  expect([found.files, found.warnings.length]).toEqual([files, warnings]);
});
