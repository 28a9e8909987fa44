import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Keyboard } from '../../src/tui/app/keyboard.ts';
import { Chat } from '../../src/tui/chat.ts';
import { Redraws } from '../../src/tui/screen/redraws.ts';
import { never, open, prompts } from '../support/chat.js';
import { KEYS } from '../support/terminal.js';
import { A3S, createWorld } from '../support/world.js';

/** Each of Ink's frames starts with it. */
const SYNCHRONIZED = '\x1b[?2026h';

/** Starts a chat once `keys` wait in its terminal. */
function typeAhead(world, keys) {
  const terminal = world.terminal([], { command: ['sh', '-c', 'read go; exec "$@"', 'sh', process.execPath, A3S] });
  terminal.type(`\n${keys}`);
  return terminal;
}

test('text that is typed at launch shows before Ink has loaded, and stays in the prompt', async () => {
  const world = await createWorld({ script: ['Done.'] });
  const terminal = typeAhead(world, 'fix 缓存');
  await terminal.until(() => terminal.raw.includes(SYNCHRONIZED));
  expect(terminal.raw.split(SYNCHRONIZED)[0]).toContain('›\x1b[39m fix 缓存');
  await terminal.enter(' now');
  await terminal.sees('Done.');
  expect(prompts(world)).toEqual(['fix 缓存 now']);
  expect(terminal.text().match(/› fix/g)).toHaveLength(1);
});

test('other keys that are typed at launch wait, and keep their order', async () => {
  const terminal = typeAhead(await createWorld(), `ac${KEYS.left}b`);
  await terminal.sees('% context');
  terminal.type('+');
  await terminal.until(() => terminal.cursorRow() === '› ab+c');
});

test('a key or an answer that comes in pieces is put together', async () => {
  const { terminal } = await open();
  for (const piece of ['a\x1b[574', '00u\x1b]11;rgb:ffff/', 'ffff/ffff\x07b']) {
    terminal.type(piece);
    await sleep(30);
  }
  await terminal.until(() => terminal.cursorRow() === '› a1b');
});

test('typing searches a list while its command is still filling it', async () => {
  const world = await createWorld();
  async function run(chat) {
    await nextTurn();
    chat.offer('Pick', [{ label: 'one' }], { searchable: true });
    await never();
  }
  const chat = new Chat(
    { agent: await world.agent(), first: { session: await world.session(), warnings: [] } },
    { redraws: new Redraws({ frame() {} }) },
    { commands: [{ name: 'pick', description: 'pick', run }] },
  );
  const keyboard = new Keyboard(chat, { add() {} });
  for (const key of [{ name: 'text', text: '/pick' }, { name: 'enter' }, { name: 'text', text: 'on' }])
    keyboard.press(key);
  while (!chat.dialog) await nextTurn();
  await nextTurn();
  expect(chat.dialog.search.text).toBe('on');
});

test('an echo leaves streamed text to its frame, and a long draft gets fewer frames', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const calls = [];
  let draft = '';
  const redraws = new Redraws({ frame: () => calls.push('frame'), echo: () => calls.push('echo'), draft: () => draft });
  redraws.soon();
  redraws.atOnce();
  await vi.advanceTimersByTimeAsync(100);
  expect(calls.splice(0)).toEqual(['echo', 'frame']);
  draft = 'x'.repeat(5000);
  for (let n = 0; n < 12; n++) {
    redraws.soon();
    await vi.advanceTimersByTimeAsync(100);
  }
  expect(calls).toHaveLength(3);
});

test('under NO_COLOR an error has a mark', async () => {
  const { terminal } = await open({ env: { NO_COLOR: '1' } });
  await terminal.enter('/resume nothing');
  await terminal.sees(/^✗ There is no saved session/m);
});
