import { describe, expect, test } from 'vitest';
import { checkConfig } from '../../src/runtime/index.ts';
import { VimPrompt } from '../../src/tui/app/vim-prompt.ts';
import { draftOf, EMPTY_DRAFT, fullText, insert, typeInto } from '../../src/tui/prompt/draft.ts';
import { never, open, prompts } from '../support/chat.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { createWorld, KEY } from '../support/world.js';

const shows = (terminal, row) => terminal.until(() => terminal.cursorRow() === row);
const hides = (terminal, text) => terminal.until(() => !terminal.text().includes(text));
/** Each pair is the keys, and the prompt's row after them. */
async function play(terminal, steps) {
  for (const [keys, row] of steps) {
    terminal.type(keys);
    await shows(terminal, row);
  }
}
const [UNDO, REDO, ESC] = ['\x1f', '\x1b_', '\x1b[27u'];

test('? alone lists the keys, until more is typed, and is never sent', async () => {
  const { terminal, world } = await open({ script: ['END'] }, [], { rows: 30 });
  for (const close of [` why${ctrl('u')}`, ESC, KEYS.enter]) {
    terminal.type('?');
    await terminal.sees(/Ctrl\+T, PgUp .*Ctrl\+C twice/s);
    terminal.type(close);
    await hides(terminal, 'Ctrl+C twice');
  }
  await terminal.enter('really?');
  await terminal.sees('END');
  expect(prompts(world)).toEqual(['really?']);
});

test.each([{}, { TMUX: 'yes' }])('undo and redo take a word, a kill or a paste at a time, with %o', async (env) => {
  const { terminal, world } = await open({ script: ['END'], env });
  const pasted = 'line\n'.repeat(20);
  await play(terminal, [
    ...[...'a bc'].map((letter, n) => [letter, `› ${'a bc'.slice(0, n + 1)}`.trimEnd()]),
    [UNDO, '› a'],
    ['\x1b[95;3u', '› a bc'],
    [`\x1b[200~${pasted}\x1b[201~`, '› a bc[Pasted #1: 20 lines]'],
    [ctrl('u'), '›'],
    [UNDO, '› a bc[Pasted #1: 20 lines]'],
    ['\x1b[45:95;6u', '› a bc'],
    [REDO, '› a bc[Pasted #1: 20 lines]'],
  ]);
  terminal.type(KEYS.enter);
  await terminal.sees('END');
  expect(world.model.requests[0].steps.at(-1).text).toContain(`a bc${pasted.trim()}`);
  await play(terminal, [[`${UNDO}x`, '› x']]);
});

describe('keys in the config', () => {
  test('replace an action’s own, and show in the list', async () => {
    const config = 'keys {\n submit = "Alt+Enter"\n newline = "enter"\n transcript = ["ctrl+e"]\n steer = []\n}';
    const { terminal, world } = await open({ script: ['END'], config }, [], { rows: 30 });
    terminal.type('?');
    await terminal.sees(/Alt\+Enter +send.*Ctrl\+E +the whole transcript/s);
    expect(terminal.text()).not.toContain('Ctrl+S');
    await play(terminal, [[`${ctrl('u')}one${ctrl('t')}${ctrl('s')}!`, '› one!']]);
    terminal.type(KEYS.enter);
    await shows(terminal, '');
    await play(terminal, [['two', '  two']]);
    terminal.type('\x1b\r');
    await terminal.sees('END');
    expect(prompts(world)).toEqual(['one!\ntwo']);
    terminal.type(ctrl('e'));
    await terminal.sees(/^Transcript/);
    terminal.type(ctrl('e'));
    await terminal.sees('% context');
  });

  test.each([
    ['transcrpt = "ctrl+e"', 'Did you mean transcript?'],
    ['undo = "u"', 'must be a key such as'],
    ['undo = "ctrl+c"', 'must be a key such as'],
    ['undo = "ctrl+x"\nredo = ["ctrl+x"]', 'gives ctrl+x to undo and redo'],
    ['newline = "enter"', 'leaves no key that sends'],
  ])('%s is refused', (line, message) => {
    expect(JSON.stringify(checkConfig('config.acl', `keys {\n${line}\n}`, {}))).toContain(message);
  });
});

describe('vim_mode', () => {
  /** `⎋` is Esc. */
  function typed(keys, draft = EMPTY_DRAFT) {
    const vim = new VimPrompt();
    for (const text of keys) {
      const key = text === '⎋' ? { name: 'escape' } : { name: 'text', text };
      draft = vim.press(draft, key) ?? typeInto(draft, key);
    }
    return draft;
  }

  test.each([
    ['one two three⎋bbcwTWO⎋', 'one TWO three'],
    ['a b c⎋0cwX⎋w.', 'X X c'],
    ['one two⎋0dwu', 'one two'],
    ['one⎋otwo⎋kddp', 'two\none'],
    ['one⎋o⎋', 'one\n'],
    ['⎋3iab⎋', 'ababab'],
    ['👍🏽é⎋0x', 'é'],
    ['ab⎋Vuuux', ''],
  ])('%s gives %j', (keys, text) => expect(typed(keys).text).toBe(text));

  test('a paste is one character', () => {
    const pasted = 'line\n'.repeat(20);
    expect(fullText(typed('⎋x0P', insert(draftOf('see '), pasted)))).toBe(`${pasted}see `);
  });

  test('in the chat, Enter sends, k recalls, and Esc still stops a turn', async () => {
    const { terminal, world } = await open({ script: [never], config: 'vim_mode = true' });
    await play(terminal, [[`fix the bug${ESC}bcwtypo${ESC}`, '› fix the typo']]);
    await terminal.sees('NORMAL');
    terminal.type(KEYS.enter);
    await terminal.until(() => world.model.requests.length > 0);
    expect(prompts(world)).toEqual(['fix the typo']);
    await hides(terminal, 'NORMAL');
    await terminal.sees('Esc stops');
    terminal.type(ESC);
    await hides(terminal, 'Esc stops');
    await play(terminal, [
      ['ddk', '› fix the typo'],
      ['0dw', '› the typo'],
      ['dd/sta', '› /sta'],
    ]);
  });
});

describe('status_line', () => {
  const statusLine = (command) => `status_line = ${JSON.stringify(command)}`;

  test('is told the state, runs again when that changes, and its output stays text', async () => {
    const files = {
      'status.cjs': `const { mode, model } = JSON.parse(require('fs').readFileSync(0));
        console.log('\\x1b]2;TITLE\\x07\\x1b[2J\\x1b[31m[' + mode + ' ' + model.id + ']');`,
    };
    const { terminal } = await open({ files, config: statusLine(`"${process.execPath}" status.cjs`) });
    await terminal.sees(/% context.*\n {2}\[default test\/m\]$/);
    terminal.type(KEYS.shiftTab);
    await terminal.sees('[plan test/m]');
    expect(terminal.raw).not.toContain('TITLE');
    expect(terminal.raw).not.toContain('\x1b[2J');
  });

  test('gets no model key', async () => {
    const config = statusLine('echo "key: [$OPENAI_API_KEY]"');
    const { terminal } = await open({ config, env: { OPENAI_API_KEY: KEY } });
    await terminal.sees('key: []');
  });

  test.each([
    ['sleep 100', 'status_line did not end within 3 s'],
    ['yes', 'status_line printed more than 64 KiB'],
    ['echo broken >&2; exit 3', 'status_line ended with 3: broken'],
  ])('%s is reported, and holds no key back', async (command, message) => {
    const { terminal } = await open({ config: statusLine(command) });
    await play(terminal, [['hi', '› hi']]);
    await terminal.sees(message);
  });

  test('a project’s runs only once it is trusted', async () => {
    const world = await createWorld({ files: { '.a3s/config.acl': statusLine('echo RAN$((1 + 1)) | tee ran') } });
    const terminal = world.terminal();
    await terminal.sees('fill the status line by running: echo RAN');
    await terminal.sees('Trust this project?');
    terminal.type(KEYS.down + KEYS.up + KEYS.enter);
    await terminal.enter('/status');
    await terminal.sees('system prompt');
    expect(terminal.text()).not.toContain('RAN2');
    expect(() => world.read('ran')).toThrow();
    await world.terminal(['--trust']).sees('RAN2');
  });
});
