import { mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { pdfOf } from '../support/pages.js';
import { createWorld, runCalls } from '../support/world.js';

const read = (file_path, rest) => call('read', { file_path, ...rest });
const edit = (file_path, old_string, new_string, rest) => call('edit', { file_path, old_string, new_string, ...rest });
const matching = (patterns) => patterns.map((each) => (each instanceof RegExp ? expect.stringMatching(each) : each));

test('a path that is nearly right gets the nearest real name, but never a withheld one', async () => {
  const names = ['src/utils/parse-args.ts', 'lib/deep/Config.py', 'docs/résumé 1.md', 'private/plans.md', 'id_rsa'];
  const cases = [
    [
      read('src/util/parseArgs.ts'),
      /^src\/util\/parseArgs.ts does not exist.\nDid you mean src\/utils\/parse-args.ts\?$/,
    ],
    [read('src/utils/parse-args.js'), /mean src\/utils\/parse-args.ts\?/],
    [read('src/utils/parse-args.ts:12:3'), /mean src\/utils\/parse-args.ts\?/],
    [read('config.py'), /mean lib\/deep\/Config.py\?/],
    [read('docs/résumé\u202f1.md'.normalize('NFD')), /mean docs\/résumé 1.md\?/],
    [edit('lib/Config.py', 'a', 'b'), /mean lib\/deep\/Config.py\?/],
    [call('grep', { pattern: 'a', path: 'src/util' }), /mean src\/utils\?/],
    [call('glob', { pattern: '*', path: 'doc' }), /mean docs\?/],
    [call('glob', { pattern: '**/config.py' }), 'No files match. Did you mean lib/deep/Config.py?'],
    [read('plans.md'), 'plans.md does not exist.\nUse glob to find it.'],
    [read('privat/plan.md'), 'privat/plan.md does not exist.\nUse glob to find it.'],
    [read('nothing-like-it'), /Use glob/],
  ];
  const { results } = await runCalls(
    cases.map(([each]) => each),
    {
      files: Object.fromEntries(names.map((name) => [name, 'a'])),
      config: 'permissions { deny = ["read(private/**)"] }',
    },
  );
  expect(results).toEqual(matching(cases.map(([, result]) => result)));
});

test('a grep pattern with an open bracket is searched as plain text', async () => {
  const { results } = await runCalls([call('grep', { pattern: 'run(a' })], { files: { 'a.js': 'run(a, b)\n' } });
  expect(results).toEqual([
    'a.js:1:run(a, b)\n\n[The pattern is not a regex (unclosed group), so it was taken as plain text.]',
  ]);
});

test('a typo on the way to the workspace gets a suggestion, but a real folder of that name stays closed', async () => {
  const world = await createWorld({ files: { 'src/a.txt': 'a' } });
  const [typo, real] = ['x', 'y'].map((end) => join(world.home, basename(world.workspace) + end, 'src/a.txt'));
  mkdirSync(dirname(real), { recursive: true });
  world.model.script.push({ calls: [read(typo), read(real)] });
  await world.run(['exec', '--mode', 'auto', 'go']);
  expect(world.results()).toEqual(
    matching([`${typo} does not exist.\nDid you mean src/a.txt?`, /outside the workspace/]),
  );
});

test('a symlink is read and edited as its target, and stays a symlink', async () => {
  const calls = [read('link'), edit('link', 'old', 'new'), read('dir'), read('dangling'), read('loop')];
  const { world, results } = await runCalls([...calls, call('glob', { pattern: 'link' })], {
    files: { 'real/a.txt': 'old\n' },
    prepare: ({ sh }) => sh('ln -s real/a.txt link; ln -s real dir; ln -s gone dangling; ln -s loop loop'),
  });
  expect(results).toEqual(
    matching(['1\told', /^Updated real\/a.txt/, /\na.txt$/, /symlink to gone, which does not/, /link/i, /mean link\?/]),
  );
  expect(world.sh('readlink link; cat link')).toBe('real/a.txt\nnew\n');
});

test('a folder gives a listing, a page at a time and without withheld names', async () => {
  const { results } = await runCalls([read('d'), read('d', { offset: 2, limit: 1 })], {
    files: { 'd/b': '', 'd/a': '', 'd/z/x': '', 'd/denied': '' },
    config: 'permissions { deny = ["read(d/denied)"] }',
  });
  expect(results).toEqual([
    '[d is a folder of 3 items.]\nz/\na\nb',
    '[d is a folder of 3 items.]\na\n[Read on with offset=3.]',
  ]);
});

test('a PDF is read by page', async () => {
  const paper = pdfOf('BT /F 12 Tf 10 700 Td (Hello paper) Tj ET');
  const twoPages = paper
    .toString('latin1')
    .replace('[3 0 R]/Count 1', '[3 0 R 7 0 R]/Count 2')
    .replace('trailer', '7 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]>>\nendobj\ntrailer');
  const { results } = await runCalls(
    [
      read('a.pdf'),
      read('a.pdf', { pages: 2 }),
      read('a.pdf', { pages: '3-4' }),
      read('scan.pdf'),
      read('bad.pdf'),
      read('t', { pages: '1' }),
    ],
    { files: { 'a.pdf': twoPages, 'scan.pdf': pdfOf(''), 'bad.pdf': '%PDF-1.4 torn', t: 'text' } },
  );
  expect(results).toEqual(
    matching([
      '1\t[Page 1 of 2]\n2\tHello paper\n3\t[Page 2 of 2]\n4\t[No text.]',
      '1\t[Page 2 of 2]\n2\t[No text.]',
      'a.pdf has 2 pages.',
      /may be a scan/,
      /^bad.pdf could not be read/,
      /not a PDF/,
    ]),
  );
});

const notebook = (source) => ({
  cells: [
    { cell_type: 'markdown', metadata: { source: 'a book' }, source: '# Título' },
    { cell_type: 'code', metadata: {}, outputs: [], source: [] },
    {
      cell_type: 'code',
      outputs: [
        { output_type: 'stream', text: ['print("a")\n'] },
        { output_type: 'display_data', data: { 'image/png': 'A'.repeat(9000), 'text/plain': ['<Figure>'] } },
        { output_type: 'error', ename: 'KeyError', evalue: 'x', traceback: ['\x1b[31mKeyError\x1b[0m: x'] },
      ],
      source,
    },
  ],
  metadata: { scale: 1.5 },
});

test.each([
  ['as Jupyter saves it', (value) => `${JSON.stringify(value, null, 1).replace('1.5', '1.0')}\n`],
  ['on one line', (value) => JSON.stringify(value).replace('í', '\\u00ed')],
  ['with a BOM and CRLF', (value) => `\uFEFF${JSON.stringify(value, null, '\t').replaceAll('\n', '\r\n')}`],
])('a notebook %s is shown by cell, and an edit of that changes only the source', async (_, save) => {
  const calls = [
    read('n.ipynb'),
    edit('n.ipynb', '[Cell 3: code]\nif x:', '[Cell 3: code]\nif y:'),
    call('write', { file_path: 'n.ipynb', content: '[Cell 1: code]\nx' }),
    edit('n.ipynb', 'if x:\n    print("a")', 'if x:\n    y = "\\n"\n    print("a")'),
    edit('n.ipynb', 'print("a")', 'print("b")'),
  ];
  const { world, results } = await runCalls(calls, {
    files: { 'n.ipynb': save(notebook(['if x:\n', '    print("a")'])) },
  });
  expect(results[0].replace(/^\d+\t/gm, '')).toContain(
    '[Cell 1: markdown]\n# Título\n[Cell 2: code]\n\n[Cell 3: code]\nif x:\n    print("a")\n[Output]\nprint("a")\n<Figure>\n[image/png]\nKeyError: x\n',
  );
  expect(results.slice(1)).toEqual(matching([/within one cell's source/, /must be JSON/, /^Updated/, /^Updated/]));
  expect(world.read('n.ipynb')).toBe(save(notebook(['if x:\n', '    y = "\\n"\n', '    print("b")'])));
});
