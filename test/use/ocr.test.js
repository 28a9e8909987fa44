import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { restoreDashes } from '../../src/use/ocr/engine/dashes.ts';
import { joinFragments } from '../../src/use/ocr/engine/fragments.ts';
import { boxAround, cornersOf } from '../../src/use/ocr/engine/geometry.ts';
import { findModel } from '../../src/use/ocr/engine/model.ts';
import { readingOrder } from '../../src/use/ocr/engine/order.ts';
import { outlinesIn } from '../../src/use/ocr/engine/outlines.ts';
import { choosePages, readSource } from '../../src/use/ocr/engine/source.ts';
import { spaced } from '../../src/use/ocr/engine/spaces.ts';
import { startMirror, useWorld } from '../support/use.js';

const NOTE = join(import.meta.dirname, '../fixtures/ocr/note.png');

function folderWith(files) {
  const { folder } = useWorld();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

test('before the install, doctor and extract say what is missing, and only the install asks', async () => {
  const world = useWorld({ A3S_NO_AUTO_INSTALL: '1' });
  const { code, json } = await world.run(['use', 'ocr', 'doctor', '--json']);
  expect([code, json.data]).toMatchObject([0, { readiness: 'missing', model: null, sendsSourceOffDevice: false }]);
  const { tools, call } = await world.serve('ocr');
  expect(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])).toEqual([
    ['ocr_doctor', true],
    ['ocr_install', false],
    ['ocr_extract', true],
  ]);
  expect((await call('ocr_extract', { path: NOTE })).error.code).toBe('use.ocr.runtime_missing');
  expect((await call('ocr_install')).error.code).toBe('use.ocr.auto_install_disabled');
});

test('a dry run lists each file for a mirror under a name of its own', async () => {
  const { run } = useWorld();
  const { downloads } = (await run(['install', 'use/ocr', '--dry-run', '--json'])).json.data.components[0];
  expect(new Set(downloads.map(({ name }) => name)).size).toBe(downloads.length);
  expect(downloads).toContainEqual({
    name: 'PP-OCRv6_small_rec.onnx',
    url: expect.stringMatching(/^https:\/\/huggingface.co\/PaddlePaddle\/.*\/[\da-f]{40}\/inference.onnx$/),
    checksum: expect.stringMatching(/^sha256:[\da-f]{64}$/),
  });
  const { stdout } = await run(['install', 'use/ocr', '--dry-run']);
  for (const { name, url } of downloads) expect(stdout).toContain(`${name}  ${url}`);
});

test('a download that is not the pinned one installs nothing', async () => {
  const mirror = await startMirror({ 'PP-OCRv6_tiny_det.onnx': 'something else' });
  const { call } = await useWorld({ A3S_USE_MIRROR: mirror.url }).serve('ocr');
  expect((await call('ocr_install')).error.code).toBe('use.install.checksum_mismatch');
  expect((await call('ocr_doctor')).data.readiness).toBe('missing');
});

test.each([
  ['hello', 'is not an image'],
  ['', 'is empty'],
  ['BM\x46\0\0\0\0\0\0\0', 'is a BMP image'],
  ['\0\0\0\x18ftypheic', 'is a HEIC image'],
  ['<?xml version="1.0"?>\n<svg/>', 'is an SVG drawing'],
])('%j named a.png %s', async (content, problem) => {
  await expect(readSource(join(folderWith({ 'a.png': content }), 'a.png'))).rejects.toMatchObject({
    code: 'use.ocr.source_unreadable',
    message: expect.stringContaining(problem),
  });
});

test('a missing file, a folder and a file past 32 MiB are refused', async () => {
  const folder = folderWith({ 'big.png': readFileSync(NOTE) });
  truncateSync(join(folder, 'big.png'), 32 * 2 ** 20 + 1);
  const codes = ['none.png', '.', 'big.png'].map((name) => readSource(join(folder, name)).catch(({ code }) => code));
  expect(await Promise.all(codes)).toEqual(
    ['unreadable', 'unreadable', 'too_large'].map((end) => `use.ocr.source_${end}`),
  );
});

const modelIn = async (folder) => {
  const model = await findModel(folder);
  return { ...model, dictionary: await model.recognition[0].dictionary() };
};

test('other weights are found flat or as PaddleOCR exports them, and named for what they are', async () => {
  const flat = folderWith({ 'det.onnx': 'a', 'rec.onnx': 'b', '._rec.onnx': '', 'dict.txt': '\ufeff\u3000\r\n港\r\n' });
  expect(await modelIn(flat)).toMatchObject({
    name: 'custom-ca978112 + custom-3e23e816',
    provider: 'pp-ocr',
    dictionary: ['\u3000', '港'],
  });
  const exported = folderWith({
    'PP-OCRv6_small_det/inference.onnx': 'a',
    'PP-OCRv6_small_rec/inference.onnx': 'b',
    'PP-OCRv6_small_rec/inference.yml': "PostProcess:\n  character_dict:\n  - '0'\n  - y\n  - 港\n",
  });
  expect(await modelIn(exported)).toMatchObject({
    name: 'PP-OCRv6_small',
    provider: 'pp-ocr-v6',
    dictionary: ['0', 'y', '港'],
  });
  await expect(findModel(folderWith({ 'det.onnx': '' }))).rejects.toThrow('has no recognition model');
});

const line = (name, x, row, width) => ({ name, x, y: row * 28, width, height: 24 });
const namesOf = (boxes) => readingOrder(boxes).map((row) => row.map(({ name }) => name).join(' '));

test('columns are read to their ends, whether or not their lines are level', () => {
  const shape = [fc.integer({ min: 2, max: 3 }), fc.integer({ min: 3, max: 30 }), fc.integer({ min: 0, max: 9 })];
  fc.assert(
    fc.property(...shape, (columns, rows, drop) => {
      const body = Array.from({ length: columns * rows }, (_, n) => {
        const column = Math.floor(n / rows);
        return line(String(n), column * 450, 2 + (n % rows) + (column * drop) / 10, 400 - (n % 3) * 20);
      });
      const page = [line('title', 300, 0, 300), ...body, line('foot', 0, rows + 5, 1300)];
      expect(namesOf(page.toReversed())).toEqual(page.map(({ name }) => name));
    }),
  );
});

test('a table is read by rows', () => {
  const cells = [0, 1, 2].flatMap((row) => [line(`item${row}`, 0, row, 400), line(`price${row}`, 600, row, 70)]);
  expect(namesOf(cells)).toEqual(['item0 price0', 'item1 price1', 'item2 price2']);
});

test('ordering loses and repeats no box', () => {
  const [place, length] = [fc.nat(900), fc.integer({ min: 1, max: 400 })];
  fc.assert(
    fc.property(
      fc.array(fc.record({ x: place, y: place, width: length, height: fc.integer({ min: 1, max: 60 }) })),
      (boxes) => {
        expect(
          readingOrder(boxes)
            .flat()
            .map((box) => boxes.indexOf(box))
            .sort((a, b) => a - b),
        ).toEqual([...boxes.keys()]);
      },
    ),
  );
});

test('a space that the network dropped is restored from the paper, but not between Chinese characters', () => {
  const read = (text) => [...text].map((character, index) => ({ character, x: index * 20, confidence: 1, space: 0.1 }));
  const gaps = [2, 12, 2, 2].map((width, index) => ({ middle: 10 + index * 20, width }));
  expect([spaced(read('tosea'), gaps), spaced(read('渡轮九点开'), gaps)]).toEqual(['to sea', '渡轮九点开']);
});

test('a list of pages is understood or refused', () => {
  expect(choosePages('a', 9, ' 8-20, 1,3 - 4,3')).toEqual([1, 3, 4, 8, 9]);
  for (const bad of ['', '0', '3-1', 'x', '1,,2'])
    expect(() => choosePages('a', 9, bad)).toThrow('not a list of pages');
  expect(() => choosePages('a', 9, '10')).toThrow('has 9 pages');
  expect(() => choosePages('a', 21)).toThrow('20 are read at a time');
  fc.assert(
    fc.property(fc.uniqueArray(fc.integer({ min: 1, max: 20 }), { minLength: 1 }), (pages) => {
      expect(choosePages('a', 20, pages.join())).toEqual(pages.toSorted((a, b) => a - b));
    }),
  );
});

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

test('columns that flow round a picture are read to their ends, and then its caption and the footer', () => {
  const isNarrow = (n) => n >= 4 && n < 22;
  const page = [
    ...times(26, (n) => line(`left${n}`, 0, n, isNarrow(n) ? 250 : 480)),
    ...times(26, (n) => line(`right${n}`, isNarrow(n) ? 750 : 520, n, isNarrow(n) ? 250 : 480)),
    ...times(3, (n) => line(`caption${n}`, 400, 17 + n, 200)),
    line('footer', 0, 27, 300),
  ];
  expect(namesOf(page.toReversed())).toEqual(page.map(({ name }) => name));
});

test('short lines above and below two columns do not join them', () => {
  const page = [
    line('intro', 0, 0, 1000),
    line('end of intro', 0, 1, 518),
    ...times(8, (n) => line(`left${n}`, 0, 2 + n, 480)),
    ...times(8, (n) => line(`right${n}`, n === 4 ? 516 : 520, 2 + n, 480)),
    line('heading', 0, 11, 200),
    line('rest', 0, 12, 1000),
  ];
  expect(namesOf(page)).toEqual(page.map(({ name }) => name));
});

test('outlines that overlap along a line are read as one, so that no letter is read twice', () => {
  const boxes = [
    line('el p', 0, 0, 100),
    line('perro', 90, 0, 100),
    line('cell', 230, 0, 50),
    line('next', 0, 0.7, 99),
  ];
  const widths = joinFragments(boxes.map(cornersOf)).map((quad) => boxAround(quad).width);
  expect(widths.sort((a, b) => a - b)).toEqual([50, 99, 190]);
});

test('an outline follows the slope of its line', () => {
  const odds = Uint8Array.from(
    times(400 * 100, (n) => (Math.abs(Math.floor(n / 400) - 20 - (n % 400) / 10) < 5 ? 255 : 0)),
  );
  const [[start, end], ...others] = outlinesIn(odds, 400);
  expect(others).toEqual([]);
  expect((end.y - start.y) / (end.x - start.x)).toBeCloseTo(0.1, 2);
});

test('the short cells of a table that lies askew take the slope of their rows', () => {
  const isText = (x, y) => x % 100 < 40 && (y - Math.floor(x / 100) * 3 + 40) % 40 < 10 && y > 20 && y < 140;
  const odds = Uint8Array.from(times(500 * 160, (n) => (isText(n % 500, Math.floor(n / 500)) ? 255 : 0)));
  const slopes = outlinesIn(odds, 500).map(([start, end]) => ((end.y - start.y) / (end.x - start.x)).toFixed(2));
  expect(new Set(slopes)).toEqual(new Set(['0.03']));
});

test("a typewriter's wide comma does not split a number", () => {
  const glyphs = [...'a4,7'].map((character, n) => ({
    character,
    x: n * 50,
    confidence: 1,
    space: n === 1 ? 0.9 : 0.02,
  }));
  const gaps = [40, 4, 15].map((width, n) => ({ middle: 25 + n * 50, width }));
  const letters = times(6, (n) => ({ character: '0', x: 200 + n * 50, confidence: 1, space: 0 }));
  expect(spaced([...glyphs, ...letters], gaps)).toBe('a 4,7000000');
});

test.each([
  ['after a number', '12', [362], '12-', 0],
  ['a space after it', '12', [372], '12 -', 0],
  ['before it', '12', [290], '-12', 0],
  ['that was read already', '12-', [362], '12-', 0],
  ['alone in a cell', '12', [180], '12', 1],
  ['in a leader', '12', [260, 275, 290], '12', 0],
])('a dash %s', (_, text, dashes, expected, cells) => {
  const row = [
    { ...line('', 0, 0, 100), text: 'Rent' },
    { ...line('', 296, 0, 68), text },
  ];
  const isLetter = (x, y) => y > 4 && y < 20 && ((x > 4 && x < 96) || (x > 300 && x < 360));
  const isDash = (x, y) => y > 12 && y < 14 && dashes.some((start) => x > start && x < start + 8);
  for (const [ink, paper] of [
    [0, 255],
    [230, 30],
  ]) {
    const copy = structuredClone(row);
    const alone = restoreDashes(copy, copy, (x, y) => (isLetter(x, y) || isDash(x, y) ? ink : paper));
    expect([copy[1].text, alone.length]).toEqual([expected, cells]);
  }
});
