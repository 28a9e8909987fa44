import { describe, expect, test } from 'vitest';
import { clipboardOf, held, open, write } from '../support/chat.js';
import { call, chunk, events } from '../support/model.js';
import { ctrl, KEYS } from '../support/terminal.js';

const UNSANDBOXED = ['--mode', 'auto', '--sandbox', 'off'];

async function openPager(terminal) {
  terminal.type(ctrl('t'));
  await terminal.sees(/^Transcript/);
}

describe('Ctrl+T', () => {
  test('shows what the scrollback leaves out, and closing it leaves the scrollback as it was', async () => {
    const plan = [{ step: 'count', status: 'in_progress' }];
    const script = [
      events(chunk({ reasoning_content: 'PONDERING' }), chunk({ content: 'Hello.' }, 'stop'), '[DONE]'),
      { calls: [call('update_plan', { plan }), call('bash', { command: 'seq 101 120' })] },
      'END',
    ];
    const { terminal } = await open({ script }, UNSANDBOXED, { rows: 60 });
    await terminal.enter('first');
    await terminal.sees('Hello.');
    await terminal.idle();
    await terminal.enter('second');
    await terminal.sees('END');
    await terminal.idle();
    const before = terminal.text();
    expect(before).not.toMatch(/PONDERING|^ *102/m);

    await openPager(terminal);
    await terminal.sees(/first.*Reasoning\nPONDERING.*→ count.*requested → started → done after .*\n101\n102\n.*END/s);
    terminal.type(KEYS.escape);
    await terminal.until(() => terminal.text() === before);
    expect(terminal.cursorRow()).toBe('›');
  });

  test('folds reads until o or a search opens them, and shows commands and failures whole', async () => {
    const reads = ['a.txt', 'b.txt', 'gone.txt'].map((file_path) => call('read', { file_path }));
    const script = [{ calls: [...reads, call('bash', { command: 'seq 101 120' })] }, 'END'];
    const files = { 'a.txt': 'APPLE\n', 'b.txt': 'BANANA\n' };
    const { terminal } = await open({ script, files }, UNSANDBOXED, { rows: 70 });
    await terminal.enter('go');
    await terminal.sees('END');
    await openPager(terminal);
    await terminal.sees(/101\n102\n.*120/s);
    expect(terminal.text().match(/o unfolds reads/g)).toHaveLength(2);
    expect(terminal.text()).not.toMatch(/APPLE|BANANA/);
    terminal.type('o');
    await terminal.sees(/APPLE.*BANANA/s);
    terminal.type('o');
    await terminal.until(() => !/APPLE|BANANA/.test(terminal.text()));
    terminal.type('/banan\r');
    await terminal.sees('BANANA');
    expect(terminal.text()).not.toContain('APPLE');
  });

  test('finds and shows calls that are old enough to have left memory', async () => {
    const echo = (n) => call('bash', { command: `echo 第$((${n} + 1000))行` });
    const round = (first) => ({ calls: Array.from({ length: 30 }, (_, n) => echo(first + n)) });
    const script = [...Array.from({ length: 8 }, (_, n) => round(30 * n)), 'END'];
    const { terminal } = await open({ script }, UNSANDBOXED);
    await terminal.enter('go');
    await terminal.sees('END');
    await openPager(terminal);
    for (const n of [107, 7, 207]) {
      terminal.type(`/第${n + 1000}行\r`);
      await terminal.sees(new RegExp(`\\(\\(${n} \\+ 1000.*\n.*done after.*\n第${n + 1000}行`));
    }
  });

  test('follows a streaming reply and its unfinished line, and what was finished meanwhile is printed once', async () => {
    const [first, second] = [held(), held()];
    const lines = Array.from({ length: 60 }, (_, n) => `row ${n}`);
    const stream = [
      chunk({ content: 'Start\nhal' }),
      first.wait,
      chunk({ content: `f\n${lines.join('\n')}\n**tail** so` }),
    ];
    const { terminal } = await open({
      script: [events(...stream, second.wait, chunk({ content: ' far' }, 'stop'), '[DONE]')],
    });
    await terminal.enter('go');
    await terminal.sees('hal');
    await openPager(terminal);
    await terminal.sees(/live.*Start\nhal\n/s);
    first.release();
    await terminal.sees(/row 59\ntail so\n/);
    terminal.resize(50, 15);
    second.release();
    await terminal.sees('tail so far');
    terminal.type('q');
    await terminal.idle();
    expect(terminal.lines().filter((line) => /^(row|Start|hal|tail)/.test(line))).toEqual([
      'Start',
      'half',
      ...lines,
      'tail so far',
    ]);
  });

  test('scrolls, searches and copies all 100,000 lines of an output, also after a resume', async () => {
    const script = [{ calls: [call('bash', { command: 'seq -f "行 %g." 100000' })] }, 'END'];
    const { world, terminal: earlier } = await open({ script }, UNSANDBOXED);
    await earlier.enter('go');
    await earlier.sees('END');
    expect(world.results()[0]).not.toContain('行 54321.');
    await earlier.idle();
    await earlier.enter('/exit');
    await earlier.exited;

    const terminal = world.terminal(['resume']);
    const copied = clipboardOf(terminal);
    await terminal.sees('% context');
    terminal.type('\x1b[5~');
    await terminal.until(() => /^Transcript.*行 99970\./s.test(terminal.text()) && !terminal.text().includes('END'));
    for (const [keys, wanted] of [
      ['/行 54321.\r', '行 54320.\n行 54321.\n行 54322.'],
      ['/行 5432\r', '行 54329.'],
      ['n'.repeat(10), '行 5432.\n'],
      ['/nowhere\r', 'Nothing matches nowhere'],
      ['g', /go\n.*行 1\.\n/s],
      ['G', 'END'],
    ]) {
      terminal.type(keys);
      await terminal.sees(wanted);
    }
    terminal.type('y');
    await terminal.until(() => copied.length === 1);
    terminal.type('Y');
    await terminal.sees('too long to copy');
    expect(copied).toEqual(['END']);
  });

  test('finds a phrase across Markdown marks and across a wrapped line', async () => {
    const script = [`${'word '.repeat(14)}needle **in** haystack\n${'filler\n'.repeat(60)}END`];
    const { terminal } = await open({ script });
    await terminal.enter('go');
    await terminal.sees('END');
    await openPager(terminal);
    terminal.type('/needle in haystack\r');
    await terminal.sees(/needle in\nhaystack.*n older/s);
  });

  test('says when an approval waits, takes no answer for it, and then shows it in the life cycle', async () => {
    const gate = held(write('a.txt'));
    const { world, terminal } = await open({ script: [gate.reply, 'END'] });
    await terminal.enter('go');
    await openPager(terminal);
    gate.release();
    await terminal.sees(/requested → asked.*\+ new.*a3s is waiting for you/s);
    terminal.type('1q');
    await terminal.sees('Make this change?');
    expect(world.exists('a.txt')).toBe(false);
    terminal.type('y');
    await terminal.sees('END');
    await openPager(terminal);
    await terminal.sees('requested → asked → approved → started → done');
  });

  test('a reply that broke off is not in it, and output cannot command the terminal', async () => {
    const script = [events(chunk({ content: 'Half' })), { calls: [call('bash', { command: 'cat f' })] }, 'END'];
    const { terminal } = await open({ script, files: { f: 'a\x1b]0;TITLE\x07b\x1b[2Jc' } }, UNSANDBOXED);
    await terminal.enter('go');
    await terminal.sees('END');
    await openPager(terminal);
    await terminal.sees('\nabc\n');
    expect(terminal.text()).not.toContain('Half');
    expect(terminal.raw).not.toContain('TITLE');
  });
});
