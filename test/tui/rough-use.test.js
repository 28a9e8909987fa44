import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { held, never, open, prompts, write } from '../support/chat.js';
import { call } from '../support/model.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { A3S, createWorld } from '../support/world.js';

const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const count = (text, part) => text.split(part).length - 1;
const hasTmux = spawnSync('tmux', ['-V']).status === 0;

test('an approval that opens over a list takes none of its keys, and the list comes back', async () => {
  const gate = held(write('a'));
  const { world, terminal } = await open({ script: [gate.reply, never] });
  await terminal.enter('say yak');
  await terminal.sees('Esc stops');
  terminal.type(ctrl('r'));
  await terminal.sees('Earlier prompts');
  const typing = setInterval(() => terminal.type(ctrl('e')), 50);
  onTestFinished(() => clearInterval(typing));
  await sleep(100);
  gate.release();
  await terminal.sees('Make this change?');
  terminal.type('y');
  clearInterval(typing);
  await sleep(1200);
  expect(world.model.requests).toHaveLength(1);
  terminal.type(`${KEYS.down}n`);
  await terminal.sees(/Earlier prompts\n\/ y /);
});

test('a paste answers no approval', async () => {
  const { world, terminal } = await open({ script: [write('a')] });
  await terminal.enter('go');
  await terminal.sees('Make this change?');
  terminal.type(`${paste('y')}${KEYS.down}n`);
  await terminal.sees('Done.');
  expect(world.exists('a')).toBe(false);
  expect(terminal.text()).toContain('Not run. You declined.\n');
});

test('an approval is answered from an editor with unsaved work, which is still there afterwards', async () => {
  const gate = held(write('a'));
  const { world, terminal } = await open({ script: [gate.reply], files: { 'b.txt': 'old\n' } });
  await terminal.enter('go');
  await terminal.enter('/ide b.txt');
  await terminal.sees('NORMAL');
  terminal.type('imine ');
  gate.release();
  await terminal.sees('^G');
  terminal.type(ctrl('g'));
  await terminal.sees(/\+ new.*Make this change\?/s);
  terminal.type(`${ctrl('t')}y`);
  await terminal.sees(/mine old.*INSERT/s);
  await terminal.until(() => world.model.requests.length === 2);
  terminal.type(ctrl('s'));
  await terminal.sees('Saved');
  expect(['a', 'b.txt'].map((name) => readFileSync(join(world.workspace, name), 'utf8'))).toEqual([
    'new\n',
    'mine old\n',
  ]);
});

test('keys typed ahead of a command go to what it opens', async () => {
  const { world, terminal } = await open({ files: { 'b.txt': 'old\n' } });
  terminal.type(`/ide b.txt\r${KEYS.left}ifast ${KEYS.left}${ctrl('s')}`);
  await terminal.sees('Saved');
  expect(readFileSync(join(world.workspace, 'b.txt'), 'utf8')).toBe('fast old\n');
});

test('a prompt that is finished under the question about a plan withdraws the question', async () => {
  const gate = held('The plan.');
  const { terminal } = await open({ script: [gate.reply, never] }, ['--mode', 'plan']);
  await terminal.enter('go');
  const typing = setInterval(() => terminal.type('x'), 50);
  onTestFinished(() => clearInterval(typing));
  await terminal.sees('xx');
  gate.release();
  await terminal.sees('Carry out this plan?');
  clearInterval(typing);
  terminal.type(KEYS.enter);
  await terminal.sees('Esc stops');
  expect(terminal.text()).not.toContain('Carry out this plan?');
});

test('a list that starts work during a turn does not make the turn look finished', async () => {
  const { terminal } = await open({ script: [write('a'), 'Wrote.', never] }, ['--mode', 'auto']);
  await terminal.enter('one');
  await terminal.sees('Wrote.');
  await terminal.idle();
  terminal.type(`/undo\r${KEYS.left}two\r`);
  await terminal.sees(/› two.*Undo this\?/s);
  terminal.type(KEYS.enter);
  await terminal.until(() => !terminal.text().includes('Undo this?'));
  terminal.type('three');
  await terminal.sees('Enter queues');
});

test('↑, ↓ and Ctrl+R lose no draft', async () => {
  const { terminal } = await open();
  await terminal.enter('earlier');
  await terminal.sees('Done.');
  terminal.type(`${KEYS.up}${ctrl('u')}fresh${KEYS.down}!`);
  await terminal.until(() => terminal.cursorRow() === '› fresh!');
  terminal.type(`${KEYS.up}${KEYS.down}\nmore${ctrl('r')}`);
  await terminal.sees('Earlier prompts');
  terminal.type(KEYS.enter);
  await terminal.until(() => terminal.cursorRow() === '› earlier');
  terminal.type(ctrl('y'));
  await terminal.sees('earlierfresh!\n  more');
});

test('↑ and ↓ move through the rows of a folded line', async () => {
  const { world, terminal } = await open({}, [], { cols: 40 });
  terminal.type(`${'汉'.repeat(45)}${KEYS.up}${KEYS.up}a${KEYS.down}b\r`);
  await terminal.sees('Done.');
  expect(prompts(world)).toEqual([`${'汉'.repeat(7)}a${'汉'.repeat(18)}b${'汉'.repeat(20)}`]);
});

test('a file URL that cannot be decoded is pasted as text', async () => {
  const { terminal } = await open();
  terminal.type(paste('file:///caf%e9.png'));
  await terminal.sees('› file:///caf%e9.png');
});

test("a completed file's name does not command the terminal", async () => {
  const { terminal } = await open({ files: { 'odd\x1b[41m.txt': '' } });
  terminal.type('@odd\t');
  await terminal.sees(/› @odd.*\.txt/);
  expect(terminal.raw).not.toContain('\x1b[41m');
});

test('text that the terminal draws wider than expected leaves no stale rows', async () => {
  const { terminal } = await open({}, [], { cols: 40 });
  terminal.type(`start ${'👨‍👩‍👧‍👦'.repeat(15)}`);
  await terminal.sees('start');
  for (const letter of 'abc') {
    terminal.type(letter);
    await sleep(30);
  }
  terminal.type(`${ctrl('u')}end`);
  await terminal.sees('› end');
  expect(terminal.text()).not.toContain('start');
});

test('Ctrl+C in $EDITOR ends the editor, and keeps the chat and the draft', async () => {
  const { terminal } = await open({ env: { EDITOR: 'echo editing; sleep 30; :' } });
  terminal.type(`a draft${ctrl('g')}`);
  await terminal.sees('editing');
  terminal.type(ctrl('c'));
  await terminal.sees(/ended with.*› a draft/s);
});

test.each([
  [80, 5],
  [20, 2],
  [4, 1],
])('a window of %i by %i with a dialog open keeps the scrollback', async (columns, rows) => {
  const { terminal } = await open({ script: ['Remember me.', write('a')] });
  await terminal.enter('one');
  await terminal.sees('Remember me.');
  await terminal.idle();
  await terminal.enter('two');
  await terminal.sees('Make this change?');
  terminal.resize(columns, rows);
  for (const key of [KEYS.down, ctrl('t'), 'q', KEYS.up]) {
    await sleep(100);
    terminal.type(key);
  }
  await sleep(100);
  if (rows === 5) expect(terminal.lines().slice(-rows).join('\n')).toMatch(/Make this change\?\n› 1\. Yes/);
  const before = terminal.raw.length;
  terminal.resize(80, 24);
  await terminal.until(() => terminal.raw.includes('3. No', before));
  terminal.type('y');
  await terminal.sees('Done.');
  expect(count(terminal.text(), 'Remember me.')).toBe(1);
});

test.skipIf(!hasTmux)('in tmux, a prompt at the top of the screen leaves no copies in the history', async () => {
  const world = await createWorld();
  const socket = join(world.home, 'tmux');
  const tmux = (...args) => execFileSync('tmux', ['-S', socket, ...args], { encoding: 'utf8' });
  const command = ['tmux', '-u', '-S', socket, '-f', '/dev/null', 'new', `'${process.execPath}' '${A3S}'`];
  const terminal = world.terminal([], { command });
  await terminal.sees('% context');
  onTestFinished(() => void spawnSync('tmux', ['-S', socket, 'kill-server']));
  terminal.type(ctrl('l'));
  await terminal.until(() => !terminal.text().includes('/help'));
  await terminal.enter('hello');
  await terminal.sees('Done.');
  const all = tmux('capture-pane', '-p', '-S', '-');
  expect([count(all, '› hello'), count(all, '% context')]).toEqual([1, 1]);
  await terminal.enter('/exit');
  await terminal.exited;
});

test("the sandbox's hint tells the user what they can do, and the model what it can", async () => {
  const script = [{ calls: [call('bash', { command: 'touch /usr/a3s-probe' })] }];
  const { world, terminal } = await open({ script }, ['--mode', 'auto']);
  await terminal.enter('go');
  await terminal.sees('Done.');
  expect(terminal.text()).toContain('--add-dir /usr');
  expect(terminal.text()).not.toMatch(/the\s+user|unsandboxed/i);
  expect(JSON.stringify(world.model.requests[1].steps)).toContain('The user can allow it with --add-dir /usr');
});

test('a rejection that nothing handles is shown, and the chat goes on', async () => {
  const world = await createWorld();
  const preload = join(world.home, 'stray.cjs');
  writeFileSync(preload, "process.on('SIGUSR2', () => Promise.reject(new Error('A stray fault')));");
  const terminal = world.terminal([], { command: [process.execPath, '-r', preload, A3S] });
  await terminal.sees('% context');
  terminal.type('a draft');
  process.kill(terminal.pid, 'SIGUSR2');
  await terminal.sees('A stray fault');
  terminal.type(KEYS.enter);
  await terminal.sees('Done.');
  expect(prompts(world)).toEqual(['a draft']);
});

test('a window that is made shorter keeps the status line, and every line above the prompt', async () => {
  const lines = Array.from({ length: 30 }, (_, n) => `line ${n}`).join('\n');
  const { terminal } = await open({ script: [lines] });
  await terminal.enter('go');
  await terminal.sees('line 29');
  await terminal.idle();
  terminal.resize(80, 20);
  await sleep(200);
  terminal.type(KEYS.shiftTab);
  await terminal.sees('plan ·');
  await terminal.enter('/status');
  await terminal.sees(/tokens.*% context used$/s);
  expect(terminal.text()).toContain(`${lines}\n\n`);
  expect(count(terminal.text(), '% context')).toBe(1);
});

test('a key that is drawn before a3s hears that the window is shorter erases no line', async () => {
  const lines = Array.from({ length: 30 }, (_, n) => `line ${n}`).join('\n');
  const { terminal } = await open({ script: [lines] });
  await terminal.enter('go');
  await terminal.sees('line 29');
  await terminal.idle();
  terminal.type('/');
  await terminal.sees('› /help');
  terminal.screen.resize(80, 14);
  terminal.type(KEYS.down);
  await terminal.sees('› /model');
  terminal.type(ctrl('u'));
  await terminal.idle();
  expect(terminal.text()).toContain(`${lines}\n\n`);
});

test('nor does one in a list that is searched', async () => {
  const lines = Array.from({ length: 30 }, (_, n) => `line ${n}`).join('\n');
  const { terminal } = await open({ script: [lines] });
  await terminal.enter('go');
  await terminal.sees('line 29');
  await terminal.idle();
  terminal.type(ctrl('r'));
  await terminal.sees(/type to search.*% context/s);
  terminal.screen.resize(80, 14);
  terminal.type('z');
  await terminal.sees('Nothing matches');
  terminal.type(KEYS.escape);
  await terminal.until(() => terminal.cursorRow() === '›');
  expect(terminal.text()).toContain(`${lines}\n\n`);
  expect(terminal.text()).not.toContain('Earlier prompts');
});

test('in tmux, which joins Esc to the key after it, Esc stops the turn and the key is typed', async () => {
  const { terminal } = await open({ script: [never], env: { TMUX: 'set' } });
  await terminal.enter('go');
  await terminal.sees('Esc stops');
  terminal.type(`${KEYS.escape}No way${KEYS.escape}bx`);
  await terminal.sees('› No xway');
  await terminal.idle();
});

test('at 40 columns an approval shows all that each answer would allow', async () => {
  const { terminal } = await open({ script: [write('a')] }, [], { cols: 40 });
  await terminal.enter('go');
  await terminal.sees('Make this change?');
  expect(terminal.text().replace(/[\s│]+/g, ' ')).toMatch(
    /don't ask again for edits or sandboxed commands \(accept mode\)/,
  );
});

test('keys typed while a huge folder is being listed wait for the list', async () => {
  const prepare = (world) => world.sh('mkdir big && cd big && seq -f "f%g" 30000 | xargs touch');
  const { terminal } = await open({ prepare });
  terminal.type(`/ide big\r${KEYS.down}${KEYS.down}`);
  await terminal.sees(' 3/30001');
});
