import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { extractText } from 'unpdf';
import { expect, test } from 'vitest';
import { changedParts, officeClient, partsOf } from '../support/office.js';
import { describeWith } from '../support/programs.js';
import { startMirror, useWorld } from '../support/use.js';

describeWith('libreoffice', 'Office, against LibreOffice', (soffice) => {
  async function office() {
    const world = useWorld();
    const at = (name) => join(world.folder, name);
    cpSync(join(import.meta.dirname, '../fixtures/office'), world.folder, { recursive: true });
    const client = officeClient((await world.serve('office')).call);
    /** What LibreOffice prints for a file. */
    async function printed(path) {
      expect((await client.ok('validate', { path })).problems).toEqual([]);
      await client.ok('view', { path, pdf: `${path}.pdf` });
      const { text } = await extractText(new Uint8Array(readFileSync(at(`${path}.pdf`))));
      return text.join(' ').replace(/\s+/g, ' ');
    }
    const convert = (name, to) =>
      promisify(execFile)(soffice, ['--headless', '--convert-to', to, name], { cwd: world.folder, env: world.env });
    return { ...world, ...client, at, printed, convert };
  }

  test('`install` tries it on each kind of document', async () => {
    expect(await useWorld().run(['install', 'use/office', '--json'])).toMatchObject({ code: 0, json: { ok: true } });
  });

  test('it gives the results that a3s cannot, and a chart of its own is untouched', async () => {
    const { ok, edit, values, at } = await office();
    await ok('create', { path: 'a.xlsx', from: 'sales.fods' });
    expect(await values('a.xlsx', '/Total')).toEqual([30, 60]);
    const before = partsOf(at('a.xlsx'));
    await edit('a.xlsx', { op: 'set', node: '/Sales/B1', value: 100 }, { op: 'set', node: '/Sales/A1', value: '=1+1' });
    expect(changedParts(before, partsOf(at('a.xlsx')))).toEqual([
      'xl/workbook.xml',
      'xl/worksheets/sheet1.xml',
      'xl/worksheets/sheet2.xml',
    ]);
    await edit('a.xlsx', { op: 'rename_sheet', node: '/Sales', name: '销售 1' });
    expect(partsOf(at('a.xlsx'))['xl/charts/chart1.xml']).toContain("'销售 1'!$B$1:$B$2");
    expect(await values('a.xlsx', '/Total')).toEqual([120, 240]);

    const formula = (node, text) => ({ op: 'set_formula', node: `/Total/${node}`, formula: text });
    await edit('a.xlsx', formula('A5', '=DEC2HEX(A1)'), formula('A6', '=IFERROR(_xlfn.FUTURE(1),0)'));
    expect(await values('a.xlsx', '/Total/5:6')).toEqual([null, null]);
    const stale = partsOf(at('a.xlsx'));
    await ok('apply_batch', { path: 'a.xlsx', operations: [], recalculate: true });
    expect(await values('a.xlsx', '/Total/5:6')).toEqual(['78', null]);
    expect(changedParts(stale, partsOf(at('a.xlsx')))).toEqual(['xl/worksheets/sheet2.xml']);
  });

  test('an old Word file is converted, edited across runs, and printed', async () => {
    const { ok, edit, values, convert, printed } = await office();
    await convert('letter.fodt', 'doc');
    await ok('create', { path: 'a.docx', from: 'letter.doc' });
    await edit(
      'a.docx',
      { op: 'replace', find: 'Acme Ltd', with: 'B & <Q>' },
      { op: 'add_rows', node: '/body/tbl[1]', rows: [['Tea', 3]] },
    );
    expect(await values('a.docx', '/body')).toEqual([
      'Dear B & <Q>, 你好',
      'Item',
      'Price',
      'Tea',
      '3',
      'Regards',
      'Box of B & <Q>',
    ]);
    const text = await printed('a.docx');
    expect(text).toMatch(/^B & <Q> Dear B & <Q>,.*Item Price Tea 3/);
    expect(text).not.toContain('Acme');
  });

  test('a presentation of its own takes new slides', async () => {
    const { ok, edit, printed } = await office();
    await ok('create', { path: 'a.pptx', from: 'talk.fodp' });
    await edit(
      'a.pptx',
      { op: 'replace', find: '2026', with: '2027' },
      { op: 'remove', node: '/slide[2]' },
      { op: 'add_slide', title: 'First', body: 'one' },
      { op: 'move_slide', node: '/slide[2]', to: 1 },
    );
    expect(await printed('a.pptx')).toMatch(/^First .*one Plan for 2027$/);
  });

  test('it opens what a3s makes from nothing', async () => {
    const { ok, printed } = await office();
    const table = { op: 'add_table', rows: [['a', 1]] };
    await ok('create', {
      path: 'a.docx',
      operations: [
        { op: 'add_paragraph', text: 'Report', style: 'Heading 1' },
        table,
        { op: 'format', node: '/body/tbl[1]', bold: true },
      ],
    });
    expect(await printed('a.docx')).toBe('Report a 1');
    await ok('create', {
      path: 'a.pptx',
      operations: [
        { op: 'add_slide', title: 'Hi' },
        table,
        { op: 'add_rows', node: '/slide[1]/shape[2]', rows: [['b', 2]] },
      ],
    });
    expect(await printed('a.pptx')).toBe('Hi a 1 b 2');
    const operations = [
      { op: 'set_cells', node: '/Sheet1/A1', rows: [[1], [2]] },
      { op: 'set_formula', node: '/Sheet1/B1:B2', formula: '=A1/4' },
      { op: 'format', node: '/Sheet1/B1:B2', numberFormat: '0%', bold: true },
      { op: 'set_formula', node: '/Sheet1/A3', formula: 'TEXTJOIN("+",TRUE,A1:A2)' },
      { op: 'set_date', node: '/Sheet1/A4', date: '2024-02-29' },
    ];
    await ok('create', { path: 'a.xlsx', operations });
    expect(await printed('a.xlsx')).toBe('1 25% 2 50% 1+2 2024-02-29');
    expect((await ok('get', { path: 'a.xlsx', node: '/Sheet1/A4' })).items[0].date).toBe('2024-02-29');
  });

  test('it keeps the lists, comments, tracked changes and notes that a3s adds', async () => {
    const { ok, edit, convert } = await office();
    /** What a file holds once LibreOffice has saved it in its own format. */
    async function resaved(path, format) {
      await convert(path, format);
      await ok('create', { path: `again-${path}`, from: path.replace(/\w+$/, format) });
      return (await ok('get', { path: `again-${path}` })).items;
    }
    await ok('create', {
      path: 'a.docx',
      operations: [{ op: 'add_paragraph', text: 'Sign\nPay ten', list: 'number' }],
    });
    await edit(
      'a.docx',
      { op: 'track_changes', on: true },
      { op: 'replace', find: 'ten', with: 'six' },
      { op: 'add_comment', node: '/body/p[1]', find: 'Sign', text: 'Who?' },
    );
    const changes = [
      { type: 'deleted', text: 'ten', author: 'a3s' },
      { type: 'inserted', text: 'six', author: 'a3s' },
    ];
    expect(await resaved('a.docx', 'odt')).toMatchObject([
      { list: '1.' },
      { list: '2.', changes },
      { value: 'Who?', on: 'Sign' },
    ]);
    const operations = [
      { op: 'add_slide', title: 'Hi' },
      { op: 'set', node: '/slide[1]/notes', value: 'Smile' },
      { op: 'add_comment', node: '/slide[1]', text: 'Shorter' },
    ];
    await ok('create', { path: 'a.pptx', operations });
    expect((await resaved('a.pptx', 'odp')).map(({ value }) => value)).toEqual(
      expect.arrayContaining(['Smile', 'Shorter']),
    );
  });

  test('a conversion loads no link, and leaves no profile behind', async () => {
    const { ok, at, folder, refusal } = await office();
    const server = await startMirror({});
    const image = `<draw:frame svg:width="1cm" svg:height="1cm"><draw:image xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="${server.url}/a.png"/></draw:frame>`;
    writeFileSync(at('linked.fodt'), readFileSync(at('letter.fodt'), 'utf8').replace('Regards', image));
    await ok('view', { path: 'linked.fodt', pdf: 'a.pdf' });
    writeFileSync(at('page.doc'), `<html><link rel="stylesheet" href="${server.url}/a.css"></html>`);
    expect(await refusal('view', { path: 'page.doc', pdf: 'b.pdf' })).toBe('format_unsupported');
    expect(server.requests).toEqual([]);
    expect(await refusal('create', { path: 'a.xlsx', from: 'letter.fodt' })).toBe('conversion_failed');
    expect(readdirSync(at('data/use/office'))).toEqual([]);
    expect(readdirSync(folder)).not.toContain('.config');
  });
});
