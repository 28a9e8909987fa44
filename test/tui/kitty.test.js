import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { never, open } from '../support/chat.js';
import { ctrl } from '../support/terminal.js';

const shows = (terminal, row) => terminal.until(() => terminal.cursorRow() === row);
/** The key that types `letter`, and is `base` on a US layout. */
const key = (letter, base, modifiers) => `\x1b[${letter.codePointAt(0)}::${base.codePointAt(0)};${modifiers}u`;
const [ALT, CTRL, SUPER, CAPS_LOCK] = [3, 5, 9, 64];

test('shortcuts work on a Cyrillic layout, and Dvorak keeps its own letters', async () => {
  const { terminal } = await open({ script: [never] });
  terminal.type(`один два${key('и', 'b', ALT)}+${key('ф', 'a', CTRL + CAPS_LOCK)}>${key('e', 'd', CTRL)}<`);
  await shows(terminal, '› >один +два<');
  terminal.type('\r');
  await terminal.sees('Esc stops');
  terminal.type(key('с', 'c', CTRL));
  await terminal.sees('Ctrl+C again');
  terminal.type(key('с', 'c', CTRL));
  expect(await terminal.exited).toBe(0);
});

test('the keypad types, Cmd+letter does not, and Ctrl+[ is Esc', async () => {
  const { terminal } = await open({ script: [never] });
  terminal.type(`\x1b[57400;129u\x1b[57413u${key('k', 'k', SUPER)}\x1b[57408u`);
  await shows(terminal, '› 1+9');
  terminal.type('\x1b[57414u');
  await terminal.sees('Esc stops');
  terminal.type('\x1b[91;5u');
  await terminal.until(() => !terminal.text().includes('Esc stops'));
});

test('a late answer turns the protocol on, and a page leaves no flags on the other screen', async () => {
  const { terminal } = await open();
  await terminal.until(() => terminal.raw.includes('\x1b[?u'));
  await sleep(400);
  terminal.type('\x1b[?0u');
  await terminal.until(() => terminal.raw.includes('\x1b[>5u'));
  terminal.type(ctrl('t'));
  await terminal.sees(/^Transcript/);
  terminal.type('q');
  await terminal.sees('% context');
  const switches = terminal.raw.split('\x1b[').flatMap((each) => /^(>5u|<u|\?1049[hl])/.exec(each)?.[0] ?? []);
  expect(switches).toEqual(['>5u', '<u', '?1049h', '>5u', '<u', '?1049l', '>5u']);
});
