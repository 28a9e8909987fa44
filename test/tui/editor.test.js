import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { A3S, createWorld } from '../support/world.js';

const ESC = KEYS.escape;
const WIDE = { cols: 120 };
const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const numbered = (count) => Array.from({ length: count }, (_, n) => `line ${n + 1}\n`).join('');

async function open(path, { prepare, terminal: size, ...options } = {}) {
  const world = await createWorld(options);
  prepare?.(world);
  const terminal = await editorIn(world, path, size);
  return { world, terminal };
}

async function editorIn(world, path, size) {
  const terminal = world.terminal(['code'], size);
  await terminal.enter(`/ide ${path}`.trim());
  await terminal.sees(/NORMAL|FILES/);
  return terminal;
}

/** Types a line after `:` or `/`. */
async function run(terminal, line) {
  terminal.type(line);
  await terminal.until(() => terminal.cursorRow().trim() === line);
  terminal.type(KEYS.enter);
  await terminal.until(() => terminal.cursorRow().trim() !== line);
}

async function save(terminal, keys) {
  terminal.type(keys + ctrl('s'));
  await terminal.sees('Saved');
}

/** A message may be folded anywhere. */
const says = (terminal, words) =>
  terminal.until(() => terminal.text().replace(/\s/g, '').includes(words.replace(/\s/g, '')));

function cellsWhere(terminal, isWanted) {
  const { active } = terminal.screen.buffer;
  const cells = (y) => Array.from({ length: terminal.screen.cols }, (_, x) => active.getLine(y).getCell(x));
  const textOf = (y) => cells(y).reduce((text, cell) => text + (isWanted(cell) ? cell.getChars() : ''), '');
  return Array.from({ length: terminal.screen.rows }, (_, y) => textOf(y).trim()).filter(Boolean);
}
const marked = (terminal) => cellsWhere(terminal, (cell) => cell.isInverse());

function copies(world, shelf) {
  const folder = join(world.home, '.a3s/state/editor', shelf);
  return readdirSync(folder).map((name) => join(folder, name));
}

describe('opening', () => {
  test.each([
    ['my notes.txt', 'my notes.txt', '1:1 of'],
    ['"my notes.txt":7', 'my notes.txt', '7:1 of'],
    ['my\\ notes.txt:3:4', 'my notes.txt', '3:4 of'],
    ['~/own.txt', '~/own.txt', '1:1 of 2'],
  ])('/ide %s', async (path, title, place) => {
    const { terminal } = await open(path, { files: { 'my notes.txt': numbered(9), '../home/own.txt': numbered(2) } });
    await terminal.sees(place);
    expect(terminal.lines()[0]).toContain(title);
  });

  test('a new file is made, with its folders, only when it is saved', async () => {
    const { world, terminal } = await open('a/b/new.txt');
    expect(world.exists('a')).toBe(false);
    terminal.type(`ihello${ESC}`);
    await run(terminal, ':wq');
    await terminal.sees('% context');
    expect(world.read('a/b/new.txt')).toBe('hello\n');
    expect(terminal.screen.buffer.active.type).toBe('normal');
  });

  test('what cannot be edited is refused with its cause, from the chat and from the tree', async () => {
    const world = await createWorld({ files: { 'a.txt': 'kept\n', 'b.bin': Buffer.of(1, 0, 2), huge: '' } });
    truncateSync(world.path('huge'), 40 << 20);
    world.sh('mkfifo pipe && ln -s loop loop');
    const terminal = world.terminal();
    const causes = { 'b.bin': 'is a binary file', huge: 'is 40.0 MiB', pipe: 'is a pipe', loop: 'cannot be read' };
    for (const [name, cause] of Object.entries(causes)) {
      await terminal.enter(`/ide ${name}`);
      await terminal.sees(`${name} ${cause}`);
      terminal.type(ctrl('u'));
    }
    await terminal.enter('/ide');
    await terminal.sees('FILES');
    terminal.type(KEYS.enter);
    await terminal.sees('NORMAL');
    terminal.type(`x\tj${KEYS.enter}`);
    await says(terminal, 'b.bin is a binary file. Open it with');
    await save(terminal, '\t');
    expect(world.read('a.txt')).toBe('ept\n');
  });
});

describe('the tree', () => {
  test('it sorts, opens folders, previews 400 lines and follows the disk', async () => {
    const files = { 'src/f10.ts': 'ten\n', 'src/f2.ts': numbered(500), 'README.md': '# Hi\n' };
    const { world, terminal } = await open('', { files });
    terminal.type('lj');
    await terminal.sees('first 400 lines');
    const names = terminal.lines().map((line) => line.split('│')[0].trimEnd());
    expect(names.slice(2, 6)).toEqual([' ▾ ■ src', '     ◆ f2.ts', '     ◆ f10.ts', '   ¶ README.md']);
    terminal.type(ctrl('d').repeat(60));
    await terminal.sees('line 400');
    expect(terminal.text()).not.toContain('line 401');
    world.write('src/f3.ts', '');
    await terminal.sees('f3.ts');
    terminal.type(KEYS.left + KEYS.left);
    await terminal.sees('▸ ■ src');
    terminal.type('q');
    await terminal.sees('% context');
  });

  test('git marks show on files, on their folders and in the title, and a save renews them', async () => {
    const prepare = (world) => {
      world.initGit();
      world.write('fresh/new.txt', '');
    };
    const { terminal } = await open('src/a.txt', { files: { 'src/a.txt': 'one\n' }, prepare, terminal: WIDE });
    await terminal.sees(/fresh +\?/);
    expect(terminal.text()).not.toMatch(/a\.txt +M/);
    await save(terminal, 'x');
    for (const mark of [/■ src +•/, /¶ a\.txt +M/, 'src/a.txt M']) await terminal.sees(mark);
  });

  test('at 40 columns there is one pane, and any resize keeps the cursor on its character', async () => {
    const { terminal } = await open('a.txt', { files: { 'a.txt': `${'你好 '.repeat(30)}X\n`, 'other.txt': '' } });
    terminal.type('$');
    const underCursor = () => {
      const { active } = terminal.screen.buffer;
      return active.getLine(active.cursorY).getCell(active.cursorX)?.getChars();
    };
    for (const size of [
      [160, 50],
      [10, 3],
      [40, 12],
    ]) {
      terminal.resize(...size);
      if (size[0] === 10) await terminal.sees('Window to…');
      else await terminal.until(() => underCursor() === 'X' && terminal.lines()[size[1] - 2].includes('NORMAL'));
    }
    expect(terminal.text()).not.toContain('other.txt');
    terminal.type('\t');
    await terminal.sees('other.txt');
    expect(terminal.text()).not.toContain('你好');
  });
});

describe('editing', () => {
  test('fast typing, Esc with a key on its heels, and a paste in normal mode', async () => {
    const { world, terminal } = await open('a.txt', { files: { 'a.txt': 'one two\n' } });
    terminal.type(`cw你好${ESC}A!${ESC}0${paste(':q!\r\ndd ')}`);
    await terminal.sees('dd 你好');
    terminal.type(`A?${ESC}:w`);
    await terminal.until(() => terminal.cursorRow() === ' :w');
    terminal.type(KEYS.enter);
    await terminal.sees('Saved');
    expect(world.read('a.txt')).toBe(':q!\ndd 你好 two!?\n');
  });

  test('hits, the selection and the mode show without colour', async () => {
    const files = { 'a.js': 'const a = 1;\nlet Needle;\nneedle(a.b);\n' };
    const { terminal } = await open('a.js', { files, env: { NO_COLOR: '1' } });
    await run(terminal, '/needle');
    await terminal.sees('2:5 of');
    expect(marked(terminal)).toEqual(['Needle', 'needle', 'NORMAL']);
    terminal.type('nVk');
    await terminal.sees('VISUAL');
    await terminal.sees('2:1 of');
    expect(marked(terminal)).toEqual(['let Needle;', 'needle(a.b);', 'VISUAL']);
    terminal.type(ESC);
    await run(terminal, '?a.c');
    await terminal.sees('Not found: a.c');
    expect(cellsWhere(terminal, (cell) => !cell.isFgDefault())).toEqual([]);
  });

  test('code is coloured, far down a long file too', async () => {
    const { terminal } = await open('a.mjs', { files: { 'a.mjs': `${'f();\n'.repeat(50_000)}let a = "end";\n` } });
    await run(terminal, ':50001');
    await terminal.until(() => cellsWhere(terminal, (cell) => cell.getFgColor() === 2).includes('"end"'));
    terminal.type('\x1b[5~');
    await terminal.sees('49983:1 of 50001');
  });

  test('a line of 5 MB is edited at its end', async () => {
    const line = '{"键":"value"},'.repeat(320_000);
    const { world, terminal } = await open('a.json', { files: { 'a.json': line } });
    await save(terminal, `AEND${ESC}`);
    expect(terminal.cursorRow()).toMatch(/D$/);
    expect(world.read('a.json') === `${line}END`).toBe(true);
  });

  test('control characters in a file and in its name stay text', async () => {
    const hostile = 'a\x1b]0;TITLE\x07b\x9b2J\u202ec';
    const { terminal } = await open('', { files: { [hostile]: `${hostile}\rd\n` } });
    terminal.type(KEYS.enter);
    await terminal.sees('NORMAL');
    await terminal.sees('a^[]0;TITLE^Gb<9b>2J<202e>c^Md');
    for (const sequence of ['\x1b]0;TITLE', '\x9b', '\u202e']) expect(terminal.raw).not.toContain(sequence);
  });
});

describe('saving', () => {
  test('it keeps encoding, mark, mixed line ends, a missing last one, mode and link', async () => {
    const bytes = (text) => iconv.encode(`\ufeff${text}`, 'UTF-16BE');
    const prepare = (world) => {
      chmodSync(world.path('real'), 0o751);
      symlinkSync('real', world.path('link'));
    };
    const { world, terminal } = await open('link', { files: { real: bytes('一\r\nb\nc\r\nd') }, prepare });
    await terminal.sees('UTF-16BE BOM · LF+CRLF');
    await save(terminal, `jrBjo新${ESC}`);
    expect(world.read('real', null)).toEqual(bytes('一\r\nB\nc\r\n新\r\nd'));
    expect(statSync(world.path('real')).mode & 0o777).toBe(0o751);
    expect(lstatSync(world.path('link')).isSymbolicLink()).toBe(true);
  });

  test('a character that the encoding lacks is pointed at', async () => {
    const bytes = (text) => Buffer.from(text, 'latin1');
    const { world, terminal } = await open('a.txt', { files: { 'a.txt': bytes('café\nb\n') } });
    terminal.type(`jA你!${ESC}gg${ctrl('s')}`);
    await says(terminal, 'Line 2: This file is read as Windows-1252, which cannot hold "你"');
    expect(terminal.cursorRow()).toMatch(/! +2 │ b你!/);
    await save(terminal, 'x');
    expect(world.read('a.txt', null)).toEqual(bytes('café\nb!\n'));
  });

  test('a read-only file is refused, and the text can go elsewhere', async () => {
    const prepare = (world) => chmodSync(world.path('a.txt'), 0o444);
    const { world, terminal } = await open('a.txt', { files: { 'a.txt': 'one\n' }, prepare });
    terminal.type(`x${ctrl('s')}`);
    await terminal.sees('a.txt is read-only');
    await run(terminal, ':w b.txt');
    await terminal.sees('Wrote a copy');
    expect([world.read('a.txt'), world.read('b.txt')]).toEqual(['one\n', 'ne\n']);
  });
});

describeWith('bubblewrap', 'on a full disk', (bwrap) => {
  test('the file stays whole and the text stays open', async () => {
    const world = await createWorld({ files: { 'a.txt': numbered(5000), 'small/.keep': '' } });
    const small = ['--die-with-parent', '--dev-bind', '/', '/', '--size', '65536', '--tmpfs', world.path('small')];
    const command = [bwrap, ...small, 'sh', '-c', 'cp a.txt small && exec "$@"', '-', process.execPath, A3S];
    const terminal = await editorIn(world, 'small/a.txt', { command });
    terminal.type(`x${ctrl('s')}`);
    await says(terminal, 'small/a.txt was not saved: the disk is full');
    await run(terminal, ':w mine.txt');
    await run(terminal, ':e!');
    await terminal.sees('Loaded from disk');
    await run(terminal, ':w theirs.txt');
    await terminal.sees('Wrote a copy to theirs.txt');
    expect([world.read('mine.txt'), world.read('theirs.txt')]).toEqual([numbered(5000).slice(1), numbered(5000)]);
  });
});

describe('nothing is lost', () => {
  test('a clean text follows the disk; a changed one is saved only by force, which keeps a copy', async () => {
    const { world, terminal } = await open('a.txt', { files: { 'a.txt': 'first\n' } });
    world.write('a.txt', 'second\n');
    await terminal.sees('second');
    terminal.type(`A mine${ESC}`);
    await terminal.sees('modified');
    world.write('a.txt', 'theirs\n');
    terminal.type(ctrl('s'));
    await says(terminal, 'changed on disk, so it was not saved');
    await run(terminal, ':e!');
    await terminal.sees('│ theirs');
    terminal.type('u');
    await terminal.sees('second mine');
    world.write('a.txt', 'theirs again\n');
    await terminal.sees('has changed on disk');
    await run(terminal, ':w!');
    await terminal.sees('Saved');
    const [copy] = copies(world, 'replaced');
    await says(terminal, copy.replace(world.home, '~'));
    expect([world.read('a.txt'), world.read(copy)]).toEqual(['second mine\n', 'theirs again\n']);
  });

  test('Ctrl+C, another file and :q! there all leave unsaved work alone', async () => {
    const { world, terminal } = await open('a.txt', { files: { 'a.txt': 'aaa\n', 'b.txt': 'bbb\n' }, terminal: WIDE });
    terminal.type(`iA${ctrl('c').repeat(4)}`);
    await terminal.sees('a.txt has unsaved changes');
    await run(terminal, ':e b.txt');
    terminal.type('x');
    await terminal.sees(/a\.txt +●[\s\S]*b\.txt +●/);
    await run(terminal, ':q!');
    await terminal.sees('Aaaa');
    await run(terminal, ':x');
    await terminal.sees('% context');
    expect([world.read('a.txt'), world.read('b.txt')]).toEqual(['Aaaa\n', 'bbb\n']);
  });

  test.each(['SIGTERM', 'SIGHUP'])('after %s unsaved work is kept in private, and offered back', async (signal) => {
    const { world, terminal } = await open('a.txt', { files: { 'a.txt': 'one\r\n' } });
    terminal.type('A 二');
    await terminal.sees('one 二');
    process.kill(terminal.pid, signal);
    await terminal.exited;
    const [copy] = copies(world, 'unsaved');
    await says(terminal, copy);
    expect([readFileSync(copy, 'utf8'), statSync(copy).mode & 0o777]).toEqual(['one 二\r\n', 0o600]);

    world.write('a.txt', 'newer\r\n');
    const again = await editorIn(world, 'a.txt');
    await again.sees(':recover');
    await run(again, ':recover');
    await save(again, '');
    expect(world.read('a.txt')).toBe('one 二\r\n');
    expect(copies(world, 'unsaved')).toEqual([]);
    expect(copies(world, 'replaced').map((path) => world.read(path))).toEqual(['newer\r\n']);
  });
});

test('it opens during a turn, and says when an approval waits', async () => {
  let release;
  const gate = new Promise((resolve) => (release = resolve));
  const write = { calls: [call('write', { file_path: 'b.txt', content: 'new\n' })] };
  const world = await createWorld({ files: { 'a.txt': 'one\n' }, script: [() => gate.then(() => write), 'Done'] });
  const terminal = world.terminal();
  await terminal.enter('go');
  await terminal.sees('Esc stops');
  await terminal.enter('/ide a.txt');
  await terminal.sees('NORMAL');
  release();
  await terminal.sees('waiting for your approval');
  terminal.type('yy');
  await run(terminal, ':q');
  await terminal.sees('b.txt');
  expect(world.exists('b.txt')).toBe(false);
});
