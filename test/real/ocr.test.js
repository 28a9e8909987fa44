// The real provider, installed by the real command, with real weights in A3S_OCR_MODEL_DIR.
import { cpSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { digestOf } from '../../src/runtime/base/fs/bytes.ts';
import { installProvider } from '../../src/use/install/provider.ts';
import { findModel } from '../../src/use/ocr/engine/model.ts';
import { RUNTIME, withWeights } from '../../src/use/ocr/provider.ts';
import { call } from '../support/model.js';
import { addV4Weights, addV6Weights, pack } from '../support/ocr-install.js';
import { accuracy, scannedPdf } from '../support/ocr-pages.js';
import { describeWith } from '../support/programs.js';
import { childRequests, family, task } from '../support/subagents.js';
import { startMirror, useWorld } from '../support/use.js';
import { createWorld } from '../support/world.js';

const fixture = (name) => join(import.meta.dirname, '../fixtures/ocr', name);
const textOf = (name) => readFileSync(fixture(`${name}.txt`), 'utf8').trim();
const base = mkdtempSync(join(tmpdir(), 'a3s-ocr-'));
afterAll(() => rmSync(base, { recursive: true, force: true }));
const provider = join(base, 'data/use/ocr/provider');

const models = join(base, 'models');
const env = { A3S_DATA_HOME: join(base, 'data'), A3S_OCR_MODEL_DIR: models };
let packages;

async function install(rapidocr) {
  addV6Weights(models, rapidocr);
  const specs = RUNTIME.downloads.map(({ npm, version }) => `${npm}@${version}`);
  const tarballs = await pack(specs, base);
  // The mirror holds just what the dry run lists.
  const { downloads } = (await useWorld(env).run(['install', 'use/ocr', '--dry-run', '--json'])).json.data
    .components[0];
  packages = Object.fromEntries(downloads.map(({ name }, n) => [name, readFileSync(tarballs[n])]));
  const { run } = useWorld({ ...env, A3S_USE_MIRROR: (await startMirror(packages)).url });
  expect(await run(['install', 'use/ocr', '--yes', '--json'])).toMatchObject({ code: 0, json: { ok: true } });
}

describeWith('rapidocr', 'OCR', (rapidocr) => {
  let installed;
  async function ocrWorld() {
    installed ??= install(rapidocr);
    await installed;
    const world = useWorld({ ...env, A3S_OFFLINE: '1' });
    const sharp = createRequire(join(realpathSync(provider), 'index.js'))('sharp');
    const server = await world.serve('ocr');
    const extract = async (image, pages) => {
      writeFileSync(join(world.folder, '扫描 1.PNG'), Buffer.isBuffer(image) ? image : await image.toBuffer());
      return server.call('ocr_extract', { path: '扫描 1.PNG', pages });
    };
    return { ...world, sharp, extract, note: () => sharp(fixture('note.png')) };
  }

  test('once installed, it reads a title, two columns and a table in order', { timeout: 300_000 }, async () => {
    const { run } = await ocrWorld();
    const about = { provider: 'pp-ocr-v6', engine: 'onnx-runtime', model: 'PP-OCRv6_small' };
    expect((await run(['use', 'ocr', 'doctor', '--json'])).json.data).toMatchObject({ readiness: 'ready', ...about });
    const { data } = (await run(['use', 'ocr', 'extract', fixture('columns.png'), '--json'])).json;
    expect(data).toMatchObject({ ...about, source: { mediaType: 'image/png' }, pages: [{ width: 1040, height: 500 }] });
    expect(accuracy(data.text, textOf('columns')), data.text).toBeGreaterThanOrEqual(0.98);
    const [{ text, confidence, polygon, boundingBox }] = data.blocks;
    expect([text, confidence > 0.9, polygon.length]).toEqual(['Harbour News', true, 4]);
    expect(Math.abs(boundingBox.x + boundingBox.width / 2 - 520)).toBeLessThan(10);
  });

  test('it reads an image however it was saved', async () => {
    const { sharp, extract, note } = await ocrWorld();
    const ink = await note().negate().toColourspace('b-w').png().toBuffer();
    const onNothing = (background) =>
      sharp({ create: { width: 420, height: 130, channels: 3, background } })
        .joinChannel(ink)
        .png();
    const images = {
      'JPEG with EXIF rotation': note().rotate(270).withMetadata({ orientation: 6 }).jpeg(),
      'CMYK JPEG': note().toColourspace('cmyk').jpeg(),
      'black on nothing': onNothing('black'),
      'white on nothing': onNothing('white'),
      '16-bit grey': note().toColourspace('grey16').png(),
      sideways: note().rotate(90).webp(),
      'upside down': note().rotate(180).gif(),
      askew: note().rotate(4, { background: 'white' }).tiff(),
    };
    for (const [name, image] of Object.entries(images)) {
      const { data, text } = await extract(image);
      expect.soft(data?.text.replace(',', '，'), `${name}: ${text}`).toBe(textOf('note'));
      if (name.includes('EXIF')) expect(data.pages).toEqual([{ page: 1, width: 420, height: 130 }]);
    }
    const snippet = await extract(note().extract({ left: 30, top: 28, width: 303, height: 29 }));
    expect(snippet.data.text).toBe('The ferry leaves at nine');
  });

  test('boxes of a large scan are in its own pixels, and each page of a TIFF is read', async () => {
    const { sharp, extract, note } = await ocrWorld();
    const margins = { top: 5000, left: 3000, bottom: 1500, right: 320, background: 'white' };
    const { data } = await extract(note().resize(1680).extend(margins).jpeg());
    const { x, y } = data.blocks[0].boundingBox;
    expect(accuracy(data.text, textOf('note'))).toBeGreaterThan(0.95);
    expect(Math.hypot(x - 3110, y - 5100)).toBeLessThan(50);

    const blank = await note().linear(0, 255).toBuffer();
    const pages = await extract(sharp([blank, fixture('note.png')], { join: { animated: true } }).tiff());
    expect(pages.data.blocks.map(({ page }) => page)).toEqual([2, 2]);
  });

  test('a damaged or oversized image gets its typed error, and the next one is read', async () => {
    const { extract, note } = await ocrWorld();
    for (const format of ['png', 'jpeg', 'tiff', 'webp']) {
      const whole = await note().toFormat(format).toBuffer();
      expect((await extract(whole.subarray(0, whole.length >> 1))).error?.code, format).toBe(
        'use.ocr.source_unreadable',
      );
    }
    expect((await extract(note().resize(30_001, 1, { fit: 'fill' }))).error.code).toBe('use.ocr.source_too_large');
    expect((await extract(note().resize(1, 1))).data).toMatchObject({ text: '', blocks: [] });
  });

  test('accents, and the signs of a statement, are read as printed', async () => {
    const { run } = await ocrWorld();
    expect((await run(['use', 'ocr', 'extract', fixture('statement.png')])).stdout.trim()).toBe(textOf('statement'));
  });

  test('the chosen pages of a scanned PDF are read, with boxes in points', async () => {
    const { run, folder, extract, note } = await ocrWorld();
    const scan = { jpeg: await note().toColourspace('srgb').jpeg().toBuffer(), width: 420, height: 130 };
    const pdf = scannedPdf(Array.from({ length: 21 }, (_, n) => ({ ...scan, rotate: n === 20 ? 90 : 0 })));
    writeFileSync(join(folder, 'scan.pdf'), Buffer.concat([Buffer.from('\ufeff'), pdf]));
    const { data } = (await run(['use', 'ocr', 'extract', 'scan.pdf', '--pages', '2,21-', '--json'])).json;
    expect(data).toMatchObject({ pageCount: 21, source: { mediaType: 'application/pdf' } });
    expect(data.pages).toEqual([
      { page: 2, width: 210, height: 65 },
      { page: 21, width: 65, height: 210 },
    ]);
    expect(data.text.replaceAll(',', '，')).toBe(`${textOf('note')}\n\n${textOf('note')}`);
    expect(Math.abs(data.blocks[0].boundingBox.x - 14)).toBeLessThan(5);

    expect((await extract(pdf, '3')).text).toContain('(1 of 21 pages)');
    expect((await extract(pdf)).error.code).toBe('use.ocr.source_too_large');
    expect((await extract(pdf.subarray(0, 40))).error.code).toBe('use.ocr.source_unreadable');
  });

  test('weights come from the hub at their revision, and their dictionary is unpacked', async () => {
    await ocrWorld();
    const yml = "PostProcess:\n  character_dict:\n  - '#'\n  - é\n";
    const weights = [
      { name: 'a_det', revision: 'r1', files: { onnx: digestOf('network') } },
      { name: 'a_rec', revision: 'r2', files: { onnx: digestOf('network'), yml: digestOf(yml) } },
    ];
    const { url, requests } = await startMirror({ ...packages, 'inference.onnx': 'network', 'inference.yml': yml });
    const host = { dataDir: join(useWorld().folder, 'use/ocr'), env: { HF_ENDPOINT: url, npm_config_registry: url } };
    const { path } = await installProvider(host, withWeights(weights), {
      signal: new AbortController().signal,
      progress() {},
    });
    expect(requests).toContain('/PaddlePaddle/a_rec_onnx/resolve/r2/inference.yml');
    expect(await (await findModel(join(path, 'models'))).recognition[0].dictionary()).toEqual(['#', 'é']);
  });

  test('an install of provider 1.0.0 still reads images, and says that a PDF needs the new one', async () => {
    await ocrWorld();
    const { run, folder } = useWorld();
    const old = join(folder, 'data/use/ocr/provider');
    cpSync(realpathSync(provider), old, { recursive: true, filter: (path) => !path.includes('@hyzyla') });
    await addV4Weights(old, base);
    writeFileSync(join(old, '.receipt.json'), '{"schemaVersion":1,"version":"1.0.0","sizes":{}}');
    const ocr = async (...args) => (await run(['use', 'ocr', ...args, '--json'])).json;
    expect((await ocr('doctor')).data).toMatchObject({
      readiness: 'ready',
      version: '1.0.0',
      model: 'PP-OCRv4_mobile',
    });
    expect(accuracy((await ocr('extract', fixture('columns.png'))).data.text, textOf('columns'))).toBeGreaterThan(0.98);
    writeFileSync(join(folder, 'a.pdf'), '%PDF-1.7');
    expect((await ocr('extract', 'a.pdf')).error.code).toBe('use.ocr.runtime_missing');
  });

  test('a larger network reads what a smaller one doubts, and a folder that does not work is an error', async () => {
    const { run, folder } = await ocrWorld();
    const own = await addV4Weights(folder, base);
    cpSync(join(models, 'PP-OCRv6_small_rec'), join(own, 'PP-OCRv6_small_rec'), { recursive: true });
    const ocr = async (...args) => (await run(['use', 'ocr', ...args, '--json'], { A3S_OCR_MODEL_DIR: own })).json;
    // PP-OCRv4 has no ã or ç.
    expect((await ocr('extract', fixture('statement.png'))).data).toMatchObject({
      model: 'PP-OCRv4_mobile + PP-OCRv6_small',
      text: expect.stringContaining('Conceição'),
    });

    writeFileSync(join(own, 'PP-OCRv6_small_rec/inference.yml'), 'PostProcess:\n  character_dict: [a, b]\n');
    expect((await ocr('doctor')).data).toMatchObject({
      readiness: 'broken',
      message: expect.stringContaining('lists 2'),
    });
    writeFileSync(
      join(
        own,
        readdirSync(own).find((name) => name.includes('_det_')),
      ),
      'not a model',
    );
    expect((await ocr('extract', fixture('note.png'))).error.code).toBe('use.ocr.model_invalid');
    const unset = await run(['use', 'ocr', 'doctor', '--json'], { A3S_OCR_MODEL_DIR: '' });
    expect(unset.json.data).toMatchObject({
      readiness: 'missing',
      message: expect.stringContaining('without weights'),
    });
  });

  test('the use agent reads a scan in the workspace without asking', async () => {
    await ocrWorld();
    const job = [{ calls: [call('mcp__use_ocr__ocr_extract', { path: 'note.png' })] }, 'read'];
    const world = await createWorld({
      script: family([{ calls: [task('use', 'job')] }, 'done'], { job }),
      files: { 'note.png': readFileSync(fixture('note.png')) },
      env,
    });
    await world.send();
    expect(childRequests(world).at(-1).results[0]).toContain('Read by PP-OCRv6_small:\nThe ferry leaves at nine\n渡轮');
  });
});
