import { describe, expect, test } from 'vitest';
import { held, never, open, prompts, write } from '../support/chat.js';
import { call, chunk, events, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { A3S, createWorld, uniqueSleep, until } from '../support/world.js';

describe('the transcript', () => {
  test.each([
    ['prose', (lines) => lines.join('\n')],
    ['code', (lines) => `\`\`\`js\n${lines.join('\n')}\n\`\`\``],
    ['a table', (lines) => `| h |\n| - |\n${lines.map((line) => `| ${line} |`).join('\n')}`],
  ])('200 streamed lines of %s are in the scrollback once, with no clear', async (_, shape) => {
    const lines = Array.from({ length: 200 }, (_, n) => `line number ${n}`);
    const { terminal } = await open({ script: [{ text: `${shape(lines)}\n\nEND`, delay: 2 }] });
    await terminal.enter('go');
    await terminal.sees('END');
    await terminal.idle();
    await expect
      .poll(() => terminal.lines().filter((line) => line.includes('line n')), { timeout: 15_000 })
      .toEqual(lines);
    for (const clear of ['\x1b[2J', '\x1b[3J']) expect(terminal.raw).not.toContain(clear);
  });

  test('code is coloured, and copies as it was written', async () => {
    const command = `curl ${'--header "a: b" '.repeat(12)}end`;
    const { terminal } = await open({
      script: [`1. Run:\n   \`\`\`sh\n   ${command}\n     indented\n   \`\`\`\nOr \`${command}\`.\nEND`],
    });
    await terminal.enter('go');
    await terminal.until(() => terminal.raw.includes('\x1b[32m"a: b"'));
    await terminal.until(() => terminal.lines().includes(`Or ${command}.`));
    expect(terminal.lines()).toEqual(expect.arrayContaining([command, '  indented', `Or ${command}.`]));
  });

  test('control sequences from a model or a tool never reach the terminal', async () => {
    const hostile = 'a\x1b]0;TITLE\x07b\x1b[2Jc\x1b]52;c;QQ==\x1b\\d\x9b3Je';
    const script = [
      {
        text: hostile,
        calls: [
          call('bash', { command: 'cat f' }),
          call('read', { file_path: hostile }),
          call('write', { file_path: 'g', content: hostile }),
        ],
      },
      'END',
    ];
    const { terminal } = await open({ script, files: { f: hostile } }, ['--mode', 'auto', '--sandbox', 'off']);
    await terminal.enter('go');
    await terminal.sees('END');
    expect(terminal.lines()).toEqual(expect.arrayContaining(['abcde', '  abcde']));
    for (const sequence of ['\x1b]0', '\x1b]52', '\x1b[2J', '\x9b', '\x07'])
      expect(terminal.raw).not.toContain(sequence);
  });

  test('a reply that breaks off is taken back, and the retry leaves no line', async () => {
    const gate = held();
    const { terminal } = await open({
      script: [events(chunk({ content: 'One\nTwo\nHalf' }), gate.wait), 'One\nTwo\nWhole'],
    });
    await terminal.enter('go');
    await terminal.sees('Half');
    gate.release();
    await terminal.sees('Whole');
    await terminal.idle();
    expect(terminal.text()).toMatch(/› go\n\nOne\nTwo\nWhole\n/);
  });

  test('the status line shows mode, model, context use and cost', async () => {
    const modelConfig = 'limit { context = 100000 } cost { input = 10 }';
    const { terminal } = await open({ modelConfig, script: [{ text: 'Hi.', usage: { input: 24_990 } }] });
    terminal.type(KEYS.shiftTab);
    await terminal.enter('go');
    await terminal.sees('plan · test/m · high effort · 25% context used · $0.2499');
    expect(terminal.lines()).toContain('Hi.');
  });

  test('a small window, and a resize in mid-stream, lose no line', async () => {
    const lines = Array.from({ length: 60 }, (_, n) => `row ${n}.`);
    const { terminal } = await open({ script: [{ text: `${lines.join('\n')}\nEND`, delay: 15 }] }, [], {
      cols: 60,
      rows: 8,
    });
    await terminal.enter('go');
    await terminal.sees('row 10.');
    terminal.resize(100, 20);
    await terminal.sees('END');
    await terminal.idle();
    expect(terminal.lines().filter((line) => line.startsWith('row'))).toEqual(lines);
  });
});

describe('the prompt', () => {
  test('text from an input method is kept whole, with the real cursor after it', async () => {
    const { terminal } = await open();
    const cursorAt = (x, row) =>
      terminal.until(() => terminal.screen.buffer.active.cursorX === x && terminal.cursorRow() === row);
    terminal.type('你好');
    await cursorAt(6, '› 你好');
    terminal.type(KEYS.left);
    await cursorAt(4, '› 你好');
    terminal.type(`👩‍👩‍👧${KEYS.backspace}${KEYS.backspace}`);
    await cursorAt(2, '› 好');
    expect(terminal.raw.lastIndexOf('\x1b[?25h')).toBeGreaterThanOrEqual(terminal.raw.lastIndexOf('\x1b[?25l'));
  });

  test('a paste of 5,000 lines, split across reads, is sent whole and only on Enter', async () => {
    const { world, terminal } = await open();
    const lines = Array.from({ length: 5000 }, (_, n) => `pasted 行 ${n}`);
    for (const piece of `\x1b[200~${lines.join('\r')}\x1b[201~`.match(/.{1,9000}/gs)) {
      terminal.type(piece);
      await new Promise((resolve) => setTimeout(resolve, 30));
    }
    await terminal.sees('[Pasted #1: 5000 lines]');
    expect(world.model.requests).toEqual([]);
    terminal.type(KEYS.enter);
    await terminal.sees('Done.');
    expect(prompts(world)).toEqual([lines.join('\n')]);
  });

  test('takes several lines and readline keys, in plain and in kitty encoding', async () => {
    const { world, terminal } = await open();
    const [shiftEnter, kittyCtrlA] = ['\x1b[13;2u', '\x1b[97;5u'];
    terminal.type(`junk${ctrl('u')}one wrong${ctrl('w')}two${ctrl('j')}four${kittyCtrlA}three${shiftEnter}`);
    await terminal.sees('  four');
    terminal.type(KEYS.enter);
    await terminal.sees('Done.');
    expect(prompts(world)).toEqual(['one two\nthree\nfour']);
  });

  test('remembers earlier prompts, also in a later run', async () => {
    const { world, terminal } = await open();
    await terminal.enter('remember me');
    await terminal.sees('Done.');
    const later = world.terminal();
    await later.sees('% context');
    later.type(`draft${KEYS.up}`);
    await later.until(() => later.cursorRow() === '› remember me');
    later.type(KEYS.down);
    await later.until(() => later.cursorRow() === '› draft');
    expect(world.sessionFiles()).toHaveLength(1);
  });

  test('works during a turn: Enter queues, and Ctrl+O goes first', async () => {
    const { world, terminal } = await open({ script: [never, 'Second.', 'Third.'] });
    await terminal.enter('one');
    await until(() => world.model.requests.length > 0);
    await terminal.enter('later');
    await terminal.sees('queued: later');
    terminal.type(`urgent${ctrl('o')}`);
    await terminal.sees('Third.');
    expect(prompts(world)).toEqual(['one', 'urgent', 'later']);
  });

  test('is handed back after a wrong key, and is not sent twice', async () => {
    const { world, terminal } = await open({ script: [failure(401, 'Invalid key'), 'Welcome.'] });
    await terminal.enter('my careful words');
    await terminal.sees('Check the api_key');
    await terminal.until(() => terminal.cursorRow() === '› my careful words');
    terminal.type(KEYS.enter);
    await terminal.sees('Welcome.');
    expect(world.model.requests[1].raw.match(/my careful words/g)).toHaveLength(1);
  });
});

describe('dialogs', () => {
  test('an approval shows the whole coloured diff, and offers accepting edits', async () => {
    const long = Array.from({ length: 100 }, (_, n) => `added ${n}\n`).join('');
    const { world, terminal } = await open({ files: { a: 'old\n' }, script: [write('a', long), write('b'), 'END'] });
    await terminal.enter('go');
    await terminal.sees('Make this change?');
    expect([terminal.text().match(/\+ added/g).length, world.read('a')]).toEqual([100, 'old\n']);
    expect(terminal.raw).toContain('\x1b[31m-\x1b[39m old');
    terminal.type('2');
    await terminal.sees(/END.*accept ·/s);
    expect([world.read('a'), world.read('b'), terminal.raw.includes('\x1b[2J')]).toEqual([long, 'new\n', false]);
  });

  test('a refusal can say what to do instead', async () => {
    const { world, terminal } = await open({ script: [write('a'), 'END'] });
    await terminal.enter('go');
    await terminal.sees('Make this change?');
    terminal.type('3');
    await terminal.until(() => terminal.cursorRow() === '›');
    await terminal.enter('name it b');
    await terminal.sees('END');
    expect([world.exists('a'), world.results()[0]]).toEqual([false, expect.stringContaining('name it b')]);
  });

  test('keys meant for the prompt do not answer an approval that opens under them', async () => {
    const gate = held(write('a'));
    const { world, terminal } = await open({ script: [gate.reply] });
    await terminal.enter('go');
    await terminal.sees('Esc stops');
    const typing = setInterval(() => terminal.type('y'), 20);
    await terminal.sees('› yy');
    gate.release();
    await terminal.sees('Make this change?');
    await new Promise((resolve) => setTimeout(resolve, 200));
    clearInterval(typing);
    terminal.type(KEYS.escape);
    await terminal.sees('Interrupted.');
    expect(world.exists('a')).toBe(false);
  });

  test("the model's question is answered from a list", async () => {
    const { world, terminal } = await open({
      script: [{ calls: [call('ask_user', { question: 'Which one?', options: ['Red', 'Blue'] })] }, 'END'],
    });
    await terminal.enter('go');
    await terminal.sees('2. Blue');
    terminal.type(KEYS.down + KEYS.enter);
    await terminal.sees('END');
    expect(world.results()).toEqual(['Blue']);
  });

  test("a project's config is shown, and trusted once", async () => {
    const world = await createWorld({ files: { '.a3s/config.acl': 'default_model = "test/theirs"' } });
    for (const [answer, model] of [
      [KEYS.enter, 'test/m · high effort'],
      [`2${KEYS.enter}`, 'test/theirs · high effort'],
    ]) {
      const terminal = world.terminal();
      await terminal.sees(/use the model: test\/theirs.*2\. Yes/s);
      terminal.type(answer);
      await terminal.sees(model);
      await terminal.enter('/exit');
      expect(await terminal.exited).toBe(0);
    }
    expect((await world.exec('go')).stderr).toBe('');
  });
});

describeWith('bubblewrap', 'a running command', () => {
  test('shows its output live, and Esc ends it', async () => {
    const sleep = uniqueSleep();
    const { terminal } = await open({
      script: [{ calls: [call('bash', { command: `echo $((6 * 7)); ${sleep.command}` })] }],
    });
    await terminal.enter('/auto');
    await terminal.sees('auto ·');
    await terminal.enter('go');
    await terminal.sees(/ 42\n/);
    await until(sleep.isRunning);
    terminal.type(KEYS.escape);
    await terminal.sees('Interrupted.');
    expect(sleep.isRunning()).toBe(false);
  });
});

describe('commands', () => {
  test('/help lists them, and a mistyped one keeps the draft', async () => {
    const { world, terminal } = await open();
    await terminal.enter('/help');
    await terminal.sees(/\/compact.*Shift\+Tab/s);
    await terminal.enter('/hlep');
    await terminal.sees('There is no command /hlep');
    await terminal.until(() => terminal.cursorRow() === '› /hlep');
    expect(world.model.requests).toEqual([]);
  });

  test('/compact replaces the history, and /clear starts a new session', async () => {
    const { world, terminal } = await open({ script: ['REPLY', 'SUMMARY', 'Second.', 'Third.'] });
    for (const [line, outcome] of [
      ['first', 'REPLY'],
      ['/compact', 'Compacted'],
      ['two', 'Second.'],
      ['/clear', 'New session.'],
      ['three', 'Third.'],
    ]) {
      await terminal.enter(line);
      await terminal.sees(outcome);
      await terminal.idle();
    }
    expect(world.model.requests.slice(2).map(({ raw }) => raw.match(/REPLY|SUMMARY/g))).toEqual([['SUMMARY'], null]);
    expect(world.sessionFiles()).toHaveLength(2);
  });

  test('resume restores the transcript, model, effort, mode and theme', async () => {
    const { world, terminal } = await open({ script: ['```js\nconst kept = 1;\n```'] });
    await terminal.enter('hello');
    await terminal.sees('const kept');
    await terminal.idle();
    for (const [line, outcome] of [
      ['/model test/other', 'test/other · high effort'],
      ['/effort low', 'other · low effort'],
      ['/theme dracula', 'with dracula'],
      ['/auto', 'auto ·'],
    ]) {
      await terminal.enter(line);
      await terminal.sees(outcome);
    }
    await terminal.enter('/exit');
    await terminal.exited;
    const resumed = world.terminal(/a3s (code resume \S+)/.exec(terminal.text())[1].split(' '));
    await resumed.sees(/› hello\n\nconst kept = 1;.*auto · test\/other · low effort/s);
    const draculaPink = '\x1b[38;2;255;121;198mconst';
    await resumed.until(() => resumed.raw.includes(draculaPink));
    expect(terminal.raw).not.toContain(draculaPink);
  });
});

test.each([
  ['Ctrl+C twice', 0, (terminal) => terminal.type(ctrl('c') + ctrl('c'))],
  ['SIGTERM', 143, (_, pid) => process.kill(pid, 'SIGTERM')],
  ['an uncaught error', 1, (_, pid) => process.kill(pid, 'SIGUSR2')],
])('after %s the terminal is as it was', async (_, code, quit) => {
  const world = await createWorld({
    script: [never],
    files: {
      'fault.cjs':
        "process.on('SIGUSR2', () => { throw new Error('boom'); }); require('fs').writeFileSync('pid', String(process.pid));",
    },
  });
  const wrapper = 'before=$(stty -g); "$@"; echo "exit $?"; [ "$before" = "$(stty -g)" ] && echo restored';
  const terminal = world.terminal([], {
    command: ['sh', '-c', wrapper, 'sh', process.execPath, '-r', './fault.cjs', A3S],
  });
  terminal.screen.parser.registerCsiHandler({ prefix: '?', final: 'u' }, () => terminal.type('\x1b[?0u') ?? true);
  await terminal.enter('go');
  await until(() => world.model.requests.length > 0);
  quit(terminal, Number(world.read('pid')));
  await terminal.sees(new RegExp(`a3s code resume .*exit ${code}\nrestored`, 's'));
  const last = (sequence) => terminal.raw.lastIndexOf(sequence);
  for (const [on, off] of [
    ['\x1b[?2004h', '\x1b[?2004l'],
    ['\x1b[>5u', '\x1b[<u'],
  ])
    expect(last(off)).toBeGreaterThan(last(on));
  expect(last('\x1b[?25h')).toBeGreaterThanOrEqual(last('\x1b[?25l'));
  expect(terminal.text()).not.toMatch(/% context|\n\s+at /);
});
