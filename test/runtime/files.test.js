import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { png } from '../support/images.js';
import { call } from '../support/model.js';
import { A3S, createWorld, runCalls } from '../support/world.js';

const edit = (old_string, new_string, extra) => call('edit', { file_path: 'f', old_string, new_string, ...extra });
const write = (content, file_path = 'f') => call('write', { file_path, content });
const read = (extra) => call('read', { file_path: 'f', ...extra });
const patch = (body) => call('apply_patch', { patch: `*** Begin Patch\n${body}\n*** End Patch` });
const latin1 = (text) => Buffer.from(text, 'latin1');
const gbk = (text) => iconv.encode(text, 'gbk');
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const stray = (text) => Buffer.concat([Buffer.from(text), Buffer.of(0xff)]);

test.each([
  ['Latin-1', latin1('n=1\n#caf\xe9\n'), edit('n=1', 'n=2'), latin1('n=2\n#caf\xe9\n')],
  ['new Latin-1 text', latin1('caf\xe9s\n'), edit('cafés', 'thé'), latin1('th\xe9\n')],
  ['GBK', gbk('n=1\n# 你好，世界\n'), edit('n=1\n# 你好', 'n=2\n# 再见'), gbk('n=2\n# 再见，世界\n')],
  ...[
    ['shift_jis', '設定を読み込みます', '保存しました'],
    ['euc-jp', 'これは日本語の設定です', '保存しました'],
    ['big5', '讀取這個檔案的設定', '已經儲存'],
    ['euc-kr', '설정을 읽습니다', '저장했습니다'],
    ['cp1251', 'Читаем настройки из файла', 'Сохранено'],
  ].map(([name, old, added]) => {
    const file = (text) => iconv.encode(`${'int n = total(items);\n'.repeat(50)}// ${old}\n${text}\n`, name);
    return [`${name} in mostly ASCII code`, file('END'), edit('END', `// ${added}`), file(`// ${added}`)];
  }),
  ['ASCII, where the encoding is in doubt', latin1('n=1\ncaf\xe9\n'), edit('n=1', 'n=2'), latin1('n=2\ncaf\xe9\n')],
  ['UTF-16', utf16('a\r\nb\r\n'), edit('a\nb', 'a\né\nb'), utf16('a\r\né\r\nb\r\n')],
  ['UTF-8 with a stray byte', stray('héllo wörld\n'), edit('wörld', '世界'), stray('héllo 世界\n')],
  ['replacement patterns', 'x OLD y', edit('OLD', "$& $$ $'"), "x $& $$ $' y"],
  ['trailing spaces', '你好，世界  \nb  \nc  \nd  \n', edit('b\nc', 'B\nC'), '你好，世界  \nB  \nC  \nd  \n'],
  ['a BOM and mixed line ends', '\ufeffa\r\nb\nc\r\nd', edit('c', 'C'), '\ufeffa\r\nb\nC\r\nd'],
  ['lines across mixed ends', 'a\r\nb\nc\r\nd', edit('a\nb\nc\nd', 'A\nb\nc\nx\nd'), 'A\r\nb\nc\r\nx\r\nd'],
  ['a line split in a CRLF file', 'a b\r\nc\r\n', edit('a b', 'a\nb'), 'a\r\nb\r\nc\r\n'],
  ['a deleted CRLF line', 'a\r\nb\r\nc\r\n', edit('b\n', ''), 'a\r\nc\r\n'],
  [
    'tabs given as spaces',
    'if a:\n\tb()\n\tc()\n',
    edit('    b()\n    c()', '    if z:\n        b()\n    c()'),
    'if a:\n\tif z:\n\t\tb()\n\tc()\n',
  ],
  ['indentation left out', '  {\n    a\n  }\n', edit('{\n  a\n}', '{\n  a\n  b\n}'), '  {\n    a\n    b\n  }\n'],
  ['typographic quotes', 'say “hi”\nx\n', edit('say "hi"\nx', 'say "hi"\ny'), 'say “hi”\ny\n'],
  ['replace_all', 'aaa a', edit('aa', 'b', { replace_all: true }), 'ba a'],
  ['a whole write', '\ufeffa\r\nb\r\n', write('a\nc\n'), '\ufeffa\r\nc\r\n'],
  ['a whole GBK write', gbk('你好，世界\n'), write('再见\n'), gbk('再见\n')],
  [
    'a patch',
    latin1('a\xe9\r\nb\r\nc'),
    patch('*** Update File: f\n@@\n b\n-c\n+C\n+D'),
    latin1('a\xe9\r\nb\r\nC\r\nD'),
  ],
  [
    'a patch under an anchor',
    'f():\n x\ng():\n x\n',
    patch('*** Update File: f\n@@ g():\n- x\n+ y'),
    'f():\n x\ng():\n y\n',
  ],
  ['a patch that appends', 'a\n', patch('*** Update File: f\n@@\n+b'), 'a\nb\n'],
])('only the bytes asked for change: %s', async (_, before, change, after) => {
  const { world } = await runCalls([change], { files: { f: before } });
  expect(world.read('f', 'latin1')).toBe(Buffer.from(after).toString('latin1'));
});

test.each([
  [
    'text on which the plausible encodings differ',
    latin1('caf\xe9\n'),
    edit('café', 'caffè'),
    /may be \S+ or \S+, which differ on "è"/,
  ],
  ['an ambiguous match', 'x\ny\nx\n', edit('x', 'z'), /2 places \(from line 1, 3\)/],
  ['an overlapping match', 'aaa', edit('aa', 'b'), /2 places/],
  ['an ambiguous loose match', 'b \nc\nb\t\nc\n', edit('b\nc', 'z'), /2 places/],
  [
    'a miss',
    'one\nconst total = sum(items);\n',
    edit('const total = sum(item);', 'z'),
    /nearest text is:\n2\tconst total/,
  ],
  ['text that the encoding cannot hold', latin1('caf\xe9\n'), edit('caf', '世'), /cannot hold "世"/],
  ['a binary file', 'a\0b', edit('a', 'c'), /binary/],
  ['an ambiguous hunk', 'x\nx\n', patch('*** Update File: f\n@@\n-x\n+y'), /both line 1 and line 2/],
  [
    'a patch whose second file fails',
    'x\n',
    patch('*** Update File: f\n-x\n+y\n*** Update File: g\n-a\n+b'),
    /g does not exist/,
  ],
  [
    'a patch that cannot be written whole',
    'x\n',
    patch('*** Update File: f\n-x\n+y\n*** Add File: f/g\n+b'),
    /EEXIST|ENOTDIR/,
  ],
  [
    'a patch without its end',
    'x\n',
    call('apply_patch', { patch: '*** Begin Patch\n*** Update File: f\n-x' }),
    /must end with/,
  ],
])('%s is refused, and nothing changes', async (_, before, change, message) => {
  const { world, results } = await runCalls([change], { files: { f: before } });
  expect(results[0]).toMatch(message);
  expect(world.read('f', 'latin1')).toBe(Buffer.from(before).toString('latin1'));
});

test('two edits of one file in one reply both land', async () => {
  const { world } = await runCalls([edit('one', '1'), edit('three', '3')], { files: { f: 'one two three' } });
  expect(world.read('f')).toBe('1 two 3');
});

test('an edit keeps the executable bit and writes through a link', async () => {
  const prepare = (world) => {
    chmodSync(world.path('real'), 0o775);
    symlinkSync('real', world.path('f'));
  };
  const { world } = await runCalls([edit('a', 'b')], { files: { real: 'a' }, prepare });
  expect([
    world.read('real'),
    statSync(world.path('real')).mode & 0o777,
    lstatSync(world.path('f')).isSymbolicLink(),
  ]).toEqual(['b', 0o775, true]);
});

test('a patch that fails midway leaves neither files nor folders', async () => {
  const { world, results } = await runCalls([patch('*** Add File: new/deep/a\n+hi\n*** Add File: new/deep/a/b\n+ho')]);
  expect([results[0], world.exists('new')]).toEqual([expect.stringMatching(/EEXIST|already exists/), false]);
});

test('a patch adds, moves and deletes', async () => {
  const body = '*** Add File: new/a\n+hi\n*** Update File: b\n*** Move to: c\n-x\n+y\n*** Delete File: d';
  const { world } = await runCalls([patch(body)], { files: { b: 'x\r\n', d: 'gone' } });
  expect([world.read('new/a'), world.read('c'), world.exists('b'), world.exists('d')]).toEqual([
    'hi\n',
    'y\r\n',
    false,
    false,
  ]);
});

test('GPT models are offered apply_patch, and others edit', async () => {
  const offered = async (id) => {
    const world = await createWorld({ id });
    await world.send();
    return world.model.requests[0].body.tools
      .map((tool) => tool.function.name)
      .filter((name) => /edit|patch/.test(name));
  };
  expect([await offered('gpt-5.5'), await offered('qwen3')]).toEqual([['apply_patch'], ['edit']]);
});

test('a write that the disk cuts short leaves the file as it was', async () => {
  const before = `start\n${'x'.repeat(300_000)}\n`;
  const world = await createWorld({ files: { f: before }, script: [{ calls: [edit('start', 'begin')] }] });
  const command = ['bash', '-c', 'trap "" XFSZ; ulimit -f 200; exec "$@"', 'bash', process.execPath, A3S];
  await world.run(['code', 'exec', '--mode', 'auto', 'go'], { command });
  expect(world.results()[0]).toContain('EFBIG');
  expect(world.read('f')).toBe(before);
  expect(readdirSync(world.workspace).sort()).toEqual(['.a3s', 'f']);
});

describe('when the user saves after the model has read', () => {
  async function afterSave(content, ...calls) {
    const save = () => {
      world.write('f', content);
      return { calls };
    };
    const world = await createWorld({ files: { f: 'a\nb\n' }, script: [{ calls: [read()] }, save] });
    await world.send();
    return world;
  }

  test('a write is refused', async () => {
    const world = await afterSave('a\nb\nmine\n', write('new'));
    expect([world.read('f'), world.results()[1]]).toEqual([
      'a\nb\nmine\n',
      expect.stringContaining('changed since you read it'),
    ]);
  });

  test('an edit keeps their change, and is no licence for a write', async () => {
    expect((await afterSave('a\nb\nmine\n', edit('a', 'A'), write('new'))).read('f')).toBe('A\nb\nmine\n');
  });

  test('the same content is no change', async () => {
    expect((await afterSave('a\nb\n', edit('a', 'A'), write('new'))).read('f')).toBe('new');
  });

  test('a save while the approval is open is kept', async () => {
    const world = await createWorld({ files: { f: 'a' }, script: [{ calls: [edit('a', 'b')] }] });
    const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
    session.subscribe(({ type, payload }) => {
      if (type !== 'confirmation_required') return;
      world.write('f', 'a mine');
      session.confirmToolUse(payload.tool_id, true);
    });
    await session.send('go');
    expect([world.read('f'), world.results()[0]]).toEqual([
      'a mine',
      expect.stringContaining('changed by someone else'),
    ]);
  });
});

describe('read', () => {
  const lines = (count) => Array.from({ length: count }, (_, n) => `line ${n + 1}\n`).join('');

  test.each([
    [
      'a range',
      lines(5),
      { offset: 2, limit: 2 },
      '2\tline 2\n3\tline 3\n[The file has 5 lines. Read on with offset=4.]',
    ],
    ['a BOM and CRLF', '\ufeffa\r\nb\r\n', {}, '1\ta\n2\tb'],
    ['GBK', gbk('你好，世界'), {}, '1\t你好，世界\n[Read as GBK; edits keep its bytes.]'],
    ['an empty file', '', {}, '[The file is empty.]'],
    ['past the end', 'a\n', { offset: 9 }, '[Nothing at that offset: the file has 1 line.]'],
    ['a binary file', 'a\0b', {}, 'f is a binary file of 3 bytes.\nInspect it with a shell command.'],
    [
      'a long line',
      `${'x'.repeat(2000)}tail`,
      {},
      `1\t${'x'.repeat(2000)} [line cut; read on with offset=1, limit=1, column=2000]`,
    ],
    ['the rest of a long line', `${'x'.repeat(2000)}tail`, { limit: 1, column: 2000 }, '1\ttail'],
  ])('%s', async (_, f, range, expected) => {
    expect((await runCalls([read(range)], { files: { f } })).results).toEqual([expected]);
  });

  test('a huge file comes a window at a time', async () => {
    const { results } = await runCalls([read(), read({ offset: 1_500_000 })], { files: { f: lines(1_500_000) } });
    expect(results[0]).toMatch(
      /^1\tline 1\n.*\n2000\tline 2000\n\[The file has \d+ bytes. Read on with offset=2001.\]$/s,
    );
    expect(results[1]).toBe('1500000\tline 1500000');
  });

  test('images are judged by their bytes', async () => {
    const files = { 'wide.png': png(9000, 1), 'a.png': 'just text', 'cut.png': png(1, 1).subarray(0, 14) };
    const { world, results } = await runCalls(
      Object.keys(files).map((file_path) => read({ file_path })),
      { files },
    );
    expect(results).toEqual([expect.stringContaining('9000x1 px'), '1\tjust text', expect.stringContaining('damaged')]);
    expect(world.model.requests[1].raw).not.toContain('base64');
  });

  test('a named pipe is refused, not waited on', async () => {
    const { results } = await runCalls([read(), write('x')], {
      prepare: (world) => execFileSync('mkfifo', [world.path('f')]),
    });
    expect(results).toEqual([
      expect.stringContaining('not a regular file'),
      expect.stringContaining('not a regular file'),
    ]);
  });
});

test('grep and glob skip ignored files, and bound their results', async () => {
  const files = {
    '.gitignore': 'dist\n',
    'dist/a.ts': 'needle',
    'src/a.ts': 'x\r\nNeedle\r\n',
    'src/b.md': 'needle',
    '.hidden/c.ts': '--flag',
    many: 'hit\n'.repeat(999),
  };
  const { results } = await runCalls(
    [
      call('grep', { pattern: 'needle$', ignore_case: true }),
      call('grep', { pattern: 'eedle', path: 'src', include: '*.ts', files_only: true }),
      call('grep', { pattern: '--flag' }),
      call('glob', { pattern: '**/*.ts' }),
      call('glob', { pattern: '*.md', path: 'src' }),
      call('grep', { pattern: 'absent' }),
      call('grep', { pattern: '(' }),
      call('grep', { pattern: 'hit' }),
    ],
    { files },
  );
  expect(results.slice(0, 6)).toEqual([
    'src/a.ts:2:Needle\nsrc/b.md:1:needle',
    'src/a.ts',
    '.hidden/c.ts:1:--flag',
    '.hidden/c.ts\nsrc/a.ts',
    'src/b.md',
    'No matches.',
  ]);
  expect(results[6]).toContain('not a regex (unclosed group), and as plain text it matches nothing');
  expect(results[7]).toMatch(/many:300:hit\n\[Stopped after 300 lines/);
});

test('an edit keeps extended attributes, and says that it broke a hard link', async () => {
  const xattr = (call) => `python3 -c "import os; print(os.${call})"`;
  const prepare = (world) => world.sh(`ln f ../outside && ${xattr("setxattr('f', 'user.origin', b'mine')")}`);
  const { world, results } = await runCalls([edit('a', 'b')], { files: { f: 'a' }, prepare });
  expect(results[0]).toContain('Its other hard links keep the old content.');
  expect([world.read('f'), world.read('../outside')]).toEqual(['b', 'a']);
  expect(world.sh(xattr("getxattr('f', 'user.origin')"))).toBe("b'mine'\n");
});
