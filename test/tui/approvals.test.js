import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { held, open, write } from '../support/chat.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { KEYS } from '../support/terminal.js';
import { createWorld } from '../support/world.js';

/** Longer than any pause that the chat takes for the end of typing. */
const PAUSE_MS = 1000;

test('Shift+Tab goes through the modes', async () => {
  const { terminal } = await open();
  for (const mode of ['plan', 'accept', 'auto', 'default']) {
    terminal.type(KEYS.shiftTab);
    await terminal.sees(new RegExp(`${mode} ·[^\\n]*$`));
  }
});

describeWith('bubblewrap', 'an approval of a command', () => {
  test('has three answers, says where it runs, and prints it once; /permissions removes the second', async () => {
    const bash = (command) => ({ calls: [call('bash', { command })] });
    const { world, terminal } = await open({ script: [bash('git init -q'), bash('git init')] });
    await terminal.enter('go');
    await terminal.sees(
      /in the sandbox\..*\n│ › 1\. Yes.*\n│ {3}2\. Yes, and don't ask again for `git init`.*\n│ {3}3\. No/,
    );
    terminal.type('2');
    await terminal.sees('Done.');
    await terminal.idle();
    expect(terminal.text().match(/git init -q/g)).toHaveLength(1);
    await terminal.enter('/permissions');
    await terminal.sees('2. project: prefix(git init)');
    terminal.type('2');
    await terminal.sees('Removed');
    expect(world.read('.a3s/permissions.acl')).not.toContain('prefix(');
  });
});

test('typing never trusts a project, whatever its pace', async () => {
  const world = await createWorld({ files: { '.a3s/config.acl': 'permissions { allow = ["bash"] }' } });
  const terminal = world.terminal();
  terminal.type('y');
  await terminal.sees('Trust this project?');
  for (const keys of ['ou should fix ', '2', '\t', KEYS.enter]) {
    await sleep(keys === '2' ? PAUSE_MS : 50);
    terminal.type(keys);
  }
  await sleep(100);
  expect(terminal.text()).toContain('› 1. No');
  terminal.type(KEYS.up + KEYS.enter);
  await terminal.sees('is not trusted');
});

test('a sentence goes on past an approval that opens in a pause, and an arrow turns to the approval', async () => {
  const gate = held(write('a'));
  const { world, terminal } = await open({ script: [gate.reply] });
  await terminal.enter('go');
  terminal.type('and then ');
  await terminal.sees('› and then');
  gate.release();
  await terminal.sees('Make this change?');
  await sleep(PAUSE_MS);
  terminal.type('1');
  await terminal.sees(/› and then 1\n.*↑ ↓ to answer/);
  expect(world.exists('a')).toBe(false);
  terminal.type(`${KEYS.down}1`);
  await terminal.sees(/Done\..*› and then 1/s);
  expect(world.exists('a')).toBe(true);
});

test('a sentence that starts at an open approval does not answer it', async () => {
  const { world, terminal } = await open({ script: [write('a')] });
  await terminal.enter('go');
  await terminal.sees('Make this change?');
  // The paste parts the letters, as the time between two keys would.
  terminal.type('y\x1b[200~o\x1b[201~u may');
  await terminal.sees('› you may');
  expect(world.exists('a')).toBe(false);
});
