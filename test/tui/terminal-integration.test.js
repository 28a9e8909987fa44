import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { held, open, write } from '../support/chat.js';
import { chunk, events } from '../support/model.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { A3S, createWorld } from '../support/world.js';

test('an approval rings the bell, and the title follows the work and is given back', async () => {
  const world = await createWorld({ script: [write('a')] });
  const terminal = world.terminal();
  const heard = [];
  terminal.screen.onBell(() => heard.push('bell'));
  terminal.screen.onTitleChange((title) => heard.push(title));
  await terminal.enter('go');
  await terminal.sees('Make this change?');
  terminal.type('y');
  await terminal.sees('Done.');
  await terminal.idle();
  await terminal.enter('/exit');
  await terminal.exited;
  expect(heard.filter((each) => !each.startsWith('…'))).toEqual([
    'a3s · work',
    'bell',
    '? a3s · work · go',
    'a3s · work · go',
    '',
  ]);
});

test.each([
  [
    'a terminal that shows notifications gets one',
    { env: { TERM_PROGRAM: 'WezTerm' } },
    ['\x1b]9;a3s needs an approval'],
  ],
  ['notify = "off" is silent', { config: 'notify = "off"' }, []],
])('%s', async (_, options, wanted) => {
  const { terminal } = await open({ script: [write('a')], ...options });
  await terminal.enter('go');
  await terminal.sees('Make this change?');
  const calls = ['\x07', '\x1b]9;a3s needs an approval'];
  expect(calls.filter((each) => terminal.raw.includes(each))).toEqual(wanted);
});

test('Ctrl+Z gives the shell its terminal, and fg brings the draft back', async () => {
  const world = await createWorld({ env: { PS1: 'shell> ' } });
  const terminal = world.terminal([], { command: ['bash', '--norc', '-i'] });
  terminal.type(`'${process.execPath}' '${A3S}'\r`);
  await terminal.sees('% context');
  terminal.type(`a draft${ctrl('z')}`);
  await terminal.sees(/Stopped.*shell>\s*$/s);
  expect(terminal.text()).not.toContain('% context');
  terminal.resize(50, 20);
  terminal.type('echo $((6*7)); fg\r');
  await terminal.sees(/\n42\n.*› a draft/s);
  terminal.type('x'.repeat(45));
  await terminal.until(() => terminal.cursorRow() === '  xx');
  terminal.type(KEYS.enter);
  await terminal.sees('Done.');
});

test('narrowing the window leaves one prompt, and every line once', async () => {
  const gate = held();
  const [done, unfinished] = ['done '.repeat(20).trim(), 'open '.repeat(20).trim()];
  const script = [
    events(chunk({ content: `${done}\n${unfinished}` }), gate.wait, chunk({ content: '\nEND' }, 'stop'), '[DONE]'),
  ];
  // The emulator is the one in VS Code.
  const { terminal } = await open({ script, env: { TERM_PROGRAM: 'vscode' } }, [], { cols: 120, rows: 30 });
  await terminal.enter('go');
  await terminal.sees(unfinished);
  for (const columns of [70, 40, 100]) {
    terminal.resize(columns, 30);
    terminal.type(`${columns}`);
    await terminal.until(() => terminal.cursorRow().endsWith(`${columns}`));
  }
  gate.release();
  await terminal.sees('END');
  await terminal.idle();
  const count = (word) => terminal.text().split(word).length - 1;
  expect(['› go', 'done', 'open', 'Working', '% context', '› 70'].map(count)).toEqual([1, 20, 20, 0, 1, 1]);
});

test('at 40 columns nothing of a3s’s own is folded by the terminal', async () => {
  const { terminal } = await open({ script: [write('a')] }, [], { cols: 40, rows: 16 });
  const folded = () => {
    const buffer = terminal.screen.buffer.active;
    return Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y)).filter((line) => line.isWrapped);
  };
  for (const [line, outcome, key] of [
    ['/help', 'Ctrl+C twice', ''],
    ['/status', 'cost ', ''],
    ['/theme', 'function owed', KEYS.enter],
    ['go', 'Make this change?', ''],
  ]) {
    await terminal.enter(line);
    await terminal.sees(outcome);
    expect(folded().map((row) => row.translateToString())).toEqual([]);
    terminal.type(key);
  }
});

test('NO_COLOR sends no colour', async () => {
  const { terminal } = await open({ script: [write('a'), '```js\nconst a = 1;\n```'], env: { NO_COLOR: '1' } });
  await terminal.enter('go');
  await terminal.sees('› 1. Yes');
  terminal.type('y');
  await terminal.sees('const a');
  terminal.type(ctrl('t'));
  await terminal.sees('Transcript');
  expect(terminal.raw).not.toMatch(/\[(\d+;)*(3\d|4\d|9\d)[;m]/);
});

test('a screen reader is sent each line once, and nothing that ticks', async () => {
  const gate = held();
  const script = [events(chunk({ content: 'One\nHal' }), gate.wait, chunk({ content: 'f\n' }, 'stop'), '[DONE]')];
  const { terminal } = await open({ script, env: { INK_SCREEN_READER: 'true' } });
  terminal.type('go\r');
  await terminal.sees(/One\nWorking\. Esc stops\./);
  await sleep(100);
  const before = terminal.raw;
  await sleep(600);
  expect(terminal.raw).toBe(before);
  gate.release();
  await terminal.sees(/› go\n\nOne\nHalf\s+Took .*\s+›\s+default/);
  expect(terminal.raw.match(/One|Hal/g)).toEqual(['One', 'Hal']);
});

test('an idle chat draws nothing, nor does an idle pager', async () => {
  const { terminal } = await open();
  await terminal.enter('go');
  await terminal.sees('Done.');
  await terminal.idle();
  for (const keys of ['', ctrl('t')]) {
    terminal.type(keys);
    await terminal.sees(keys ? 'Transcript' : 'Done.');
    const before = terminal.raw;
    await sleep(700);
    expect(terminal.raw).toBe(before);
  }
});

test('Ctrl+L moves the screen into the scrollback, and keeps the draft', async () => {
  const { terminal } = await open();
  await terminal.enter('go');
  await terminal.sees('Done.');
  await terminal.idle();
  terminal.type(`draft${ctrl('l')}`);
  await terminal.until(() => terminal.screen.buffer.active.cursorY <= 2 && terminal.cursorRow() === '› draft');
  expect(terminal.text().match(/Done\.|% context/g)).toEqual(['Done.', '% context']);
});

test('a signal leaves the pager and restores the first screen', async () => {
  const { terminal } = await open();
  terminal.type(ctrl('t'));
  await terminal.sees('Transcript');
  process.kill(terminal.pid, 'SIGTERM');
  expect(await terminal.exited).toBe(143);
  expect([terminal.screen.buffer.active.type, terminal.screen.modes.wraparoundMode]).toEqual(['normal', true]);
});
