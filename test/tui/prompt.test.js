import { chmodSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { held, never, open, prompts } from '../support/chat.js';
import { png } from '../support/images.js';
import { call, failure } from '../support/model.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { KEY, uniqueSleep, until } from '../support/world.js';

const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const shows = (terminal, row) => terminal.until(() => terminal.cursorRow() === row);

describe('the / menu', () => {
  test('filters, moves, completes with Tab and runs with Enter', async () => {
    const { terminal } = await open();
    terminal.type('/do');
    await terminal.sees(/› \/undo .*\n {4}\/redo [^\n]*$/);
    terminal.type(`${KEYS.down}\t`);
    await shows(terminal, '› /redo');
    terminal.type(`${ctrl('u')}/sta`);
    await terminal.sees('› /status');
    terminal.type(KEYS.enter);
    await terminal.sees('system prompt');
  });

  test('marks what has to wait for the turn, and such a command stays in the prompt', async () => {
    const { terminal } = await open({ script: [never] });
    await terminal.enter('go');
    await terminal.sees('Working');
    terminal.type('/compact');
    await terminal.sees('(after this turn)');
    terminal.type(KEYS.enter);
    await terminal.sees('/compact has to wait');
    await shows(terminal, '› /compact');
  });

  test('a command that fails keeps the draft, and names the nearest', async () => {
    const { terminal } = await open();
    await terminal.enter('/statsu');
    await terminal.sees('Did you mean /status?');
    terminal.type(ctrl('u'));
    await terminal.enter('/theme neon');
    await terminal.sees('There is no theme "neon"');
    await shows(terminal, '› /theme neon');
  });
});

describe('@', () => {
  const files = {
    'src/parser/tokenizer.ts': 'TOKENIZER',
    'src/main.ts': 'MAIN',
    '文档/my notes.md': 'NOTES',
    'build/tokenizer.js': '',
    '.gitignore': 'build',
    '.env': 'SECRET=hunter2',
  };

  test('picks by a few letters, skips ignored files, and sends the content', async () => {
    const { world, terminal } = await open({ files });
    terminal.type('see @tknz');
    await terminal.sees(/› src\/parser\/tokenizer.ts$/);
    terminal.type(KEYS.enter);
    await shows(terminal, '› see @src/parser/tokenizer.ts');
    // Typed ahead of the search.
    terminal.type('and @文notes\t');
    await shows(terminal, '› see @src/parser/tokenizer.ts and @"文档/my notes.md"');
    terminal.type('，看看@src/main.ts，好吗 me@host.example @nothing');
    await terminal.sees('No file matches');
    terminal.type(KEYS.enter);
    await terminal.sees(/Read src\/parser\/tokenizer.ts.*Done\./s);
    expect(world.model.requests[0].raw.match(/TOKENIZER|NOTES|MAIN|attached/g).join(' ')).toBe(
      'attached TOKENIZER attached NOTES attached MAIN',
    );
  });

  test('a folder is listed, a rule still holds, and an attached file can be replaced unread', async () => {
    const script = [{ calls: [call('write', { file_path: 'src/main.ts', content: 'new' })] }];
    const config = 'permissions { deny = ["read(.env)"] }';
    const { world, terminal } = await open({ files, script, config }, ['--mode', 'auto']);
    await terminal.enter('@src/parser/ @.env @src/main.ts go');
    await terminal.sees('Done.');
    expect(world.model.requests[0].raw).toContain('src/parser/tokenizer.ts');
    expect(world.model.requests[0].raw).not.toContain('hunter2');
    expect(world.read('src/main.ts')).toBe('new');
  });

  test('a prompt that is handed back takes its files with it', async () => {
    const { world, terminal } = await open({ files, script: [failure(401, 'wrong key')] });
    await terminal.enter('@src/main.ts go');
    await terminal.sees('wrong key');
    await shows(terminal, '› @src/main.ts go');
    terminal.type(KEYS.enter);
    await terminal.sees('Done.');
    expect(world.model.requests[1].raw.match(/MAIN/g)).toHaveLength(1);
  });
});

describe('!', () => {
  test("runs without the model, which reads it later; !! stays private; undo leaves the user's change", async () => {
    const { world, terminal } = await open({ env: { OPENAI_API_KEY: KEY } }, ['--mode', 'auto']);
    await terminal.enter('!echo "OUT$((1+1))$OPENAI_API_KEY" | tee mine ../outside; exit 3');
    await terminal.sees('\nOUT2\n[Exit code 3.]');
    await terminal.idle();
    await terminal.enter('!!echo PRIVATE$((2+2))');
    await terminal.sees('PRIVATE4');
    await terminal.idle();
    expect([world.model.requests.length, world.exists('../outside')]).toEqual([0, true]);
    await terminal.enter('![alt](a.png) is Markdown');
    await terminal.sees('Done.');
    expect(world.model.requests[0].raw.match(/OUT2|PRIVATE/g)).toEqual(['OUT2']);
    await terminal.idle();
    await terminal.enter('/undo');
    await terminal.sees('There is nothing to undo.');
    await terminal.enter('/exit');
    await terminal.exited;
    await world.terminal(['resume']).sees(/\$ echo.*\nOUT2\n.*Markdown.*auto ·/s);
  });

  test('Esc ends it', async () => {
    const sleep = uniqueSleep();
    const { terminal } = await open();
    await terminal.enter(`!${sleep.command}`);
    await until(sleep.isRunning);
    terminal.type(KEYS.escape);
    await terminal.sees('Interrupted by the user');
    expect(sleep.isRunning()).toBe(false);
  });
});

describe('images', () => {
  const files = { '截图 one.png': png(4, 4), 'fake.png': 'text' };

  test.each([
    ['bare', (path) => path],
    ['quoted', (path) => `'${path}' `],
    ['escaped', (path) => `${path.replace(' ', '\\ ')} `],
    ['as a URL', (path) => `${pathToFileURL(path)}\n`],
  ])('a dragged file, %s, is attached', async (_, spell) => {
    const { world, terminal } = await open({ files });
    terminal.type(`${paste(spell(world.path('截图 one.png')))}what?\r`);
    await terminal.sees(/› \[Image #1\] what\?\n {2}with 1 image.*Done\./s);
    expect(world.model.requests[0].raw).toContain(png(4, 4).toString('base64'));
  });

  test('an erased one is not sent, and what is no image stays text', async () => {
    const { world, terminal } = await open({ files });
    terminal.type(paste(world.path('截图 one.png')));
    await shows(terminal, '› [Image #1]');
    terminal.type(`${KEYS.backspace}${KEYS.backspace}${paste(world.path('fake.png'))}${ctrl('v')}`);
    await terminal.sees(/is not a PNG.*no clipboard to read/s);
    terminal.type(KEYS.enter);
    await terminal.sees('Done.');
    expect(prompts(world)).toEqual([world.path('fake.png')]);
    expect(world.model.requests[0].raw).not.toContain('image_url');
  });
});

test('Ctrl+R searches earlier prompts, and Esc keeps the draft', async () => {
  const { terminal } = await open();
  for (const text of ['fix the parser', '修复 the lexer', 'write docs']) {
    await terminal.enter(text);
    await terminal.sees(new RegExp(`${text}\n\nDone`));
    await terminal.idle();
  }
  terminal.type(`the${ctrl('r')}`);
  await terminal.sees(/1\/2\n› 修复 the lexer\n {2}fix the parser/);
  terminal.type(KEYS.escape);
  await shows(terminal, '› the');
  terminal.type(`${ctrl('r')}${ctrl('r')}\r`);
  await shows(terminal, '› fix the parser');
});

describe('editing', () => {
  const long = Array.from({ length: 30 }, (_, n) => `pasted ${n}`).join('\n');

  test('a collapsed paste opens in the editor, and is sent as edited', async () => {
    const { world, terminal } = await open();
    terminal.type(`see ${paste(long)}`);
    await terminal.sees('Tab opens the paste');
    terminal.type('\t');
    await terminal.sees('pasted 5');
    terminal.type(`EDITED ${ctrl('s')}`);
    await shows(terminal, '› see [Pasted #2: 30 lines]');
    terminal.type(KEYS.enter);
    await terminal.sees('Done.');
    expect(prompts(world)).toEqual([`see EDITED ${long}`]);
  });

  test('$EDITOR gets the terminal and the whole draft, and no model key', async () => {
    const script = '#!/bin/sh\necho "editing [$OPENAI_API_KEY]"; read word; sed -i "s/draft/$word/" "$2"\n';
    const prepare = (world) => {
      world.write('../my editor', script);
      chmodSync(world.path('../my editor'), 0o755);
      world.env.EDITOR = `'${world.path('../my editor')}' --wait`;
    };
    const { terminal } = await open({ prepare, env: { OPENAI_API_KEY: KEY } });
    terminal.type(`a draft${ctrl('g')}`);
    await terminal.sees('editing []');
    terminal.type('草稿\r');
    await shows(terminal, '› a 草稿');
    terminal.type('!');
    await shows(terminal, '› a 草稿!');
  });

  test('an editor that is missing leaves the draft', async () => {
    const { terminal } = await open({ env: { VISUAL: 'no-such-editor' } });
    terminal.type(`a draft${ctrl('g')}`);
    await terminal.sees('The editor no-such-editor was not found.');
    await shows(terminal, '› a draft');
  });
});

describe('during a turn', () => {
  test('Ctrl+S steers it, and Enter waits for its end', async () => {
    const gate = held({ calls: [call('glob', { pattern: '*' })] });
    const { world, terminal } = await open({ script: [gate.reply, 'First.', 'Second.'] });
    await terminal.enter('go');
    await until(() => world.model.requests.length === 1);
    await terminal.enter('later');
    terminal.type(`now${ctrl('s')}`);
    await terminal.sees('steering: now\nqueued: later');
    gate.release();
    await terminal.sees(/› now\n\nFirst\.\n\nTook .*\n\n› later\n\nSecond\./);
    expect(prompts(world)).toEqual(['go', 'now', 'later']);
  });

  test('the queue can be edited, reordered and thinned', async () => {
    const gate = held('First.');
    const { world, terminal } = await open({ script: [gate.reply] });
    for (const text of ['go', 'one', 'two', 'three']) await terminal.enter(text);
    await terminal.sees('queued: three');
    terminal.type(KEYS.up);
    await shows(terminal, '› three');
    terminal.type('!\r');
    await terminal.sees('queued: three!');
    for (const [keys, outcome] of [
      ['33', 'queued: three!\nqueued: one'],
      ['24', 'queued: three!\nqueued: two'],
    ]) {
      await terminal.enter('/queue');
      await terminal.sees('Queued prompts');
      terminal.type(keys[0]);
      await terminal.sees('Move to the front');
      terminal.type(keys[1]);
      await terminal.sees(outcome);
    }
    gate.release();
    await until(() => world.model.requests.length === 3);
    expect(prompts(world)).toEqual(['go', 'three!', 'two']);
  });

  test('Esc hands back what was steered or queued, and a command does not swallow the rest', async () => {
    const { world, terminal } = await open({ script: [never] });
    await terminal.enter('go');
    await until(() => world.model.requests.length === 1);
    await terminal.enter('!touch ran');
    await terminal.enter('a prompt');
    await terminal.sees('queued: a prompt');
    terminal.type(KEYS.escape);
    await terminal.sees('›  !touch ran\n  a prompt');
    terminal.type(KEYS.enter);
    await terminal.sees('Done.');
    expect(world.exists('ran')).toBe(false);
  });
});

test('a draft outlives a hang-up', async () => {
  const { world, terminal } = await open();
  terminal.type('half a thought');
  await terminal.sees('half a thought');
  process.kill(terminal.pid, 'SIGHUP');
  await terminal.exited;
  const next = world.terminal();
  await next.sees('% context');
  next.type(KEYS.up);
  await next.sees('half a thought');
});
