import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findModel } from '../../src/use/ocr/engine/model.ts';
import { readingOrder } from '../../src/use/ocr/engine/order.ts';
import { readSource } from '../../src/use/ocr/engine/source.ts';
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

test('a download that is not the pinned one installs nothing', async () => {
  const mirror = await startMirror({ 'onnxruntime-node-1.23.2.tgz': 'something else' });
  const { call } = await useWorld({ A3S_USE_MIRROR: mirror.url }).serve('ocr');
  expect((await call('ocr_install')).error.code).toBe('use.install.checksum_mismatch');
  expect((await call('ocr_doctor')).data.readiness).toBe('missing');
});

test.each([
  ['hello', 'is not an image'],
  ['', 'is empty'],
  ['%PDF-1.7', 'is a PDF'],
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

test('other weights are found flat or as PaddleOCR exports them, and named for what they are', async () => {
  const flat = folderWith({ 'det.onnx': 'a', 'rec.onnx': 'b', '._rec.onnx': '', 'dict.txt': '\ufeff\u3000\r\n港\r\n' });
  expect(await findModel(flat)).toMatchObject({
    name: 'custom-ca978112 + custom-3e23e816',
    provider: 'pp-ocr',
    dictionary: ['\u3000', '港'],
  });
  const exported = folderWith({
    'PP-OCRv6_small_det/inference.onnx': 'a',
    'PP-OCRv6_small_rec/inference.onnx': 'b',
    'PP-OCRv6_small_rec/inference.yml': "PostProcess:\n  character_dict:\n  - '0'\n  - y\n  - 港\n",
  });
  expect(await findModel(exported)).toMatchObject({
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
