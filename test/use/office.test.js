import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { PNG } from 'pngjs';
import { describe, expect, test } from 'vitest';
import { confirmSave, revisionOf } from '../../src/use/office/files.ts';
import { RecoveryCopies } from '../../src/use/office/recovery.ts';
import { changedParts, documentParts, links, officeClient, partsOf, workbookParts, zipOf } from '../support/office.js';
import { useWorld } from '../support/use.js';

async function office(files = {}, env = {}) {
  const world = useWorld(env);
  const at = (name) => join(world.folder, name);
  for (const [name, content] of Object.entries(files))
    writeFileSync(at(name), Buffer.isBuffer(content) ? content : zipOf(content));
  const { call, tools } = await world.serve('office');
  return { ...world, ...officeClient(call), at, call, tools };
}
const set = (node, value) => ({ op: 'set', node, value });
const number = (name, value) => `<c r="${name}"><v>${value}</v></c>`;
const formula = (name, text, value, more = '') => `<c r="${name}"><f${more}>${text}</f><v>${value}</v></c>`;
const rows = (...cells) => cells.map((each, at) => `<row r="${at + 1}">${each}</row>`).join('');
const ONE_CELL = workbookParts({ S: rows(number('A1', 1)) });

test('only the five reading tools run unasked', async () => {
  const { tools } = await office();
  const names = (readOnly) =>
    tools
      .filter((tool) => tool.annotations.readOnlyHint === readOnly)
      .map(({ name }) => name.slice(7))
      .sort()
      .join(' ');
  expect(names(true)).toBe('get list query raw_xml validate');
  expect(names(false)).toBe('apply_batch close create install_compat merge_template open save view');
});

describe('workbooks', () => {
  test('an edit renews the results that depend on it, and every other part keeps its bytes', async () => {
    const parts = workbookParts(
      {
        In: rows(
          number('A1', 1) +
            formula('B1', 'C1+1', 3) +
            formula('C1', 'A1*2', 2) +
            formula('D1', 'LOG10(10)&amp;"A1"', 1),
        ),
        'Far away': rows(formula('A1', 'SUM(in!B:B)', 3) + formula('B1', 'Rate', 1)),
        Apart: rows(formula('A1', 'In!D1', 1)),
      },
      { names: '<definedName name="Rate">In!$A$1</definedName>', extra: { vbaProject: ['vbaProject.bin', 'macro'] } },
    );
    const { edit, values, at, ok, refusal } = await office({ 'a.XLSM': parts });
    await edit('a.XLSM', set('/In/A1', 5));
    expect(await values('a.XLSM')).toEqual([5, 11, 10, 1, 11, 5, 1]);
    expect((await ok('query', { path: 'a.XLSM', text: 'rate' })).items).toEqual([
      { node: '/Far away/B1', value: 5, formula: '=Rate' },
    ]);
    const after = partsOf(at('a.XLSM'));
    expect(changedParts(parts, after)).toEqual([
      'xl/workbook.xml',
      'xl/worksheets/sheet1.xml',
      'xl/worksheets/sheet2.xml',
    ]);
    expect(after['xl/workbook.xml']).toContain('</definedNames><calcPr fullCalcOnLoad="1"/>');
    expect(await refusal('save', { path: 'a.XLSM', as: 'b.xlsx' })).toBe('format_unsupported');
  });

  test('the cells that shared a formula or a string keep theirs', async () => {
    const shared = (name) => `<c r="${name}"><f t="shared" si="0"/><v>2</v></c>`;
    const text = (name) => `<c r="${name}" t="s"><v>0</v></c>`;
    const parts = workbookParts(
      {
        S: rows(
          text('A1') + formula('B1', 'C1+$C$9', 2, ' t="shared" ref="B1:B3" si="0"'),
          text('A2') + shared('B2'),
          shared('B3'),
        ),
      },
      {
        strings: ['<r><rPr><b/></rPr><t>Hel</t></r><r><t>lo you</t></r><rPh><t>x</t></rPh>'],
        extra: { calcChain: ['calcChain.xml', '<calcChain/>'] },
      },
    );
    const { edit, ok, at } = await office({ 'a.xlsx': parts });
    await edit('a.xlsx', set('/S/B1', 7), { op: 'replace', node: '/S/A1', find: 'Hello', with: 'Bye' });
    const { items } = await ok('get', { path: 'a.xlsx' });
    expect(items.map((item) => item.formula ?? item.value)).toEqual([
      'Bye you',
      7,
      'Hello you',
      '=C2+$C$9',
      '=C3+$C$9',
    ]);
    const after = partsOf(at('a.xlsx'));
    expect(after['xl/worksheets/sheet1.xml']).toContain('<rPr><b/></rPr><t xml:space="preserve">Bye<');
    expect(JSON.stringify(after)).not.toContain('calcChain');
  });

  test('prefixes, single quotes, missing positions, a BOM and UTF-16 are read', async () => {
    const sheet =
      "<x:worksheet xmlns:x='m'>\r\n<x:sheetData><x:row><x:c><x:v>1</x:v></x:c><x:c t='str'><x:f>A1</x:f><x:v>1</x:v></x:c></x:row></x:sheetData></x:worksheet>";
    const parts = {
      ...ONE_CELL,
      'xl/worksheets/sheet1.xml': Buffer.from(`\ufeff${sheet}`, 'utf16le'),
      'xl/workbook.xml': `\ufeff${ONE_CELL['xl/workbook.xml']}`,
    };
    const { edit, values } = await office({ 'a.xlsx': parts });
    await edit('a.xlsx', set('/s/a1', 2), set('/S/C1', '好'));
    expect(await values('a.xlsx')).toEqual([2, 2, '好']);
  });

  test('references follow a renamed sheet, and a sheet in use is not removed', async () => {
    const parts = workbookParts({ Old: rows(number('A1', 1)), Sum: rows(formula('A1', 'Old!A1&amp;"Old!A1"', 1)) });
    const { edit, ok, refusal } = await office({ 'a.xlsx': parts });
    await edit('a.xlsx', { op: 'rename_sheet', node: '/Old', name: "Bob's 表" }, { op: 'add_sheet', name: 'New' });
    expect((await ok('get', { path: 'a.xlsx', node: '/Sum' })).items[0].formula).toBe(`='Bob''s 表'!A1&"Old!A1"`);
    expect(await refusal('apply_batch', { path: 'a.xlsx', operations: [{ op: 'remove', node: "/Bob's 表" }] })).toBe(
      'operation_invalid',
    );
    await edit('a.xlsx', { op: 'remove', node: '/Sum' }, { op: 'remove', node: "/Bob's 表" });
    expect((await ok('list', { path: 'a.xlsx' })).outline.sheets).toEqual([{ node: '/New', rows: 0 }]);
    expect(await ok('validate', { path: 'a.xlsx' })).toEqual({ valid: true, problems: [] });
  });

  test('a batch with one edit that would damage the workbook changes nothing', async () => {
    const parts = {
      ...workbookParts(
        { S: rows(formula('A1', 'F1:F2', 1, ' t="array" ref="A1:A2"'), number('A2', 1)) },
        { tail: '<mergeCells><mergeCell ref="C1:D1"/></mergeCells>' },
      ),
      'xl/worksheets/_rels/sheet1.xml.rels': links(['table', '../tables/table1.xml']),
      'xl/tables/table1.xml': '<table displayName="T" ref="H1:H5"/>',
    };
    const { refusal, at } = await office({ 'a.xlsx': parts });
    const before = readFileSync(at('a.xlsx'));
    const attempt = (operation) => refusal('apply_batch', { path: 'a.xlsx', operations: [set('/S/B9', 1), operation] });
    const formulas = ['SUM(A1', 'SUM(1;2)', '"a', '1+', ''].map((text) => ({
      op: 'set_formula',
      node: '/S/B1',
      formula: text,
    }));
    for (const operation of [
      set('/S/A2', 1),
      set('/S/D1', 1),
      set('/S/H1', 'x'),
      set('/S', 1),
      set('/S/B1', 'x'.repeat(40_000)),
      { op: 'add_sheet', name: 's' },
      { op: 'add_sheet', name: 'a/b' },
      { op: 'add_slide', title: '' },
      ...formulas,
    ])
      expect(await attempt(operation), JSON.stringify(operation).slice(0, 80)).toBe('operation_invalid');
    for (const node of ['/T/A1', '/S/A0', '/S/XFE1']) expect(await attempt(set(node, 1))).toBe('node_not_found');
    expect(readFileSync(at('a.xlsx'))).toEqual(before);
  });

  test('a date widens its own column, unless that width was chosen', async () => {
    const part = 'xl/worksheets/sheet1.xml';
    const [shared, chosen] = ['width="9" style="0"', '<col min="6" max="6" width="5" customWidth="1"/>'];
    const sheet = ONE_CELL[part].replace('<sheetData>', `<cols><col min="2" max="4" ${shared}/>${chosen}</cols>$&`);
    const { edit, at } = await office({ 'a.xlsx': { ...ONE_CELL, [part]: sheet } });
    await edit(
      'a.xlsx',
      ...['C1', 'E1:F1'].map((cells) => ({ op: 'set_date', node: `/S/${cells}`, date: '2024-02-29' })),
    );
    expect(String(partsOf(at('a.xlsx'))[part]).match(/<col .*?>/g)).toEqual([
      `<col min="2" max="2" ${shared}/>`,
      '<col min="3" max="3" width="12" style="0"/>',
      `<col min="4" max="4" ${shared}/>`,
      '<col min="5" max="5" width="12"/>',
      chosen,
    ]);
  });

  test('an Excel table takes in the rows added below it', async () => {
    const parts = {
      ...workbookParts({ S: rows(number('A1', 1), number('A2', 2) + formula('C2', 'SUM(T[x])', 2)) }),
      'xl/worksheets/_rels/sheet1.xml.rels': links(['table', '../tables/table1.xml']),
      'xl/tables/table1.xml':
        '<table displayName="T" ref="A1:A2"><autoFilter ref="A1:A2"/><tableColumns><tableColumn name="x"/></tableColumns></table>',
    };
    const { edit, values, at } = await office({ 'a.xlsx': parts });
    await edit('a.xlsx', { op: 'add_rows', node: '/S', rows: [[3]] });
    expect(partsOf(at('a.xlsx'))['xl/tables/table1.xml']).toBe(parts['xl/tables/table1.xml'].replaceAll('A2', 'A3'));
    expect(await values('a.xlsx', '/S/2:3')).toEqual([2, 5, 3]);
  });

  test('a CSV file becomes a workbook, takes a row and a picture, and is exported', async () => {
    const logo = PNG.sync.write(new PNG({ width: 2, height: 2 }));
    const { ok, at, refusal } = await office({ 'a.csv': Buffer.from('id;n\n007;1,5\n'), 'logo.png': logo });
    await ok('create', { path: 'a.xlsx', from: 'a.csv' });
    const operations = [
      { op: 'set_formula', node: '/Sheet1/C1', formula: '=SUM(B:B)' },
      { op: 'insert_rows', node: '/Sheet1/A2', rows: [['008', 2]] },
      { op: 'add_picture', node: '/Sheet1/E1' },
    ];
    expect(await refusal('apply_batch', { path: 'a.xlsx', operations })).toBe('operation_invalid');
    await ok('apply_batch', { path: 'a.xlsx', operations, images: ['logo.png'] });
    await ok('save', { path: 'a.xlsx', as: 'b.csv' });
    expect(readFileSync(at('b.csv'), 'utf8')).toBe('\ufeffid,n,3.5\r\n008,2,\r\n007,1.5,\r\n');
    expect(await refusal('create', { path: 'a.csv', from: 'a.xlsx' })).toBe('file_exists');
  });

  test('a long sheet comes in pages that join up', async () => {
    const { ok } = await office();
    const numbers = Array.from({ length: 2000 }, (_, at) => at);
    await ok('create', {
      path: 'a.xlsx',
      operations: [{ op: 'add_rows', node: '/Sheet1', rows: numbers.map((each) => [each]) }],
    });
    const pages = [await ok('get', { path: 'a.xlsx' })];
    while (pages.at(-1).next) pages.push(await ok('get', { path: 'a.xlsx', offset: pages.at(-1).next }));
    expect(pages.length).toBeGreaterThan(1);
    expect(pages.flatMap(({ items }) => items.map(({ value }) => value))).toEqual(numbers);
  });
});

describe('documents and slides', () => {
  const run = (text, look = '') => `<w:r>${look}<w:t xml:space="preserve">${text}</w:t></w:r>`;

  test('a template is filled across runs, once, keeping formatting and tracked deletions', async () => {
    const deleted = '<w:del><w:r><w:delText>gone</w:delText></w:r></w:del>';
    const body = `<w:p>${run('Dear {{na', '<w:rPr><w:b/></w:rPr>')}<w:proofErr/>${deleted}${run('me}}, {{ 金额 }}')}</w:p>`;
    const { ok, values, refusal, at } = await office({ 't.dotx': documentParts(body) });
    expect(await refusal('merge_template', { template: 't.dotx', path: 'a.docx', values: { name: 'x' } })).toBe(
      'operation_invalid',
    );
    expect(existsSync(at('a.docx'))).toBe(false);
    const result = await ok('merge_template', {
      template: 't.dotx',
      path: 'a.docx',
      values: { name: '<$&{{金额}}>', 金额: 5, spare: 1 },
    });
    expect(result.unused).toEqual(['spare']);
    expect(await values('a.docx')).toEqual(['Dear <$&{{金额}}>, 5']);
    expect(partsOf(at('a.docx'))['word/document.xml']).toContain(
      `${run('Dear &lt;$&amp;{{金额}}&gt;', '<w:rPr><w:b/></w:rPr>')}<w:proofErr/>${deleted}`,
    );
  });

  test('tables grow, shrink and take lines', async () => {
    const { ok, edit, values } = await office();
    await ok('create', {
      path: 'a.docx',
      operations: [
        {
          op: 'add_table',
          rows: [
            ['a', 'b'],
            [1, null],
          ],
        },
      ],
    });
    await edit(
      'a.docx',
      { op: 'add_rows', node: '/body/tbl[1]/tr[1]', rows: [['c']] },
      set('/body/tbl[1]/tr[3]/tc[2]', 'x\r\ny'),
      { op: 'remove', node: '/body/tbl[1]/tr[1]' },
    );
    expect(await values('a.docx', '/body/tbl[1]')).toEqual(['c', '', '1', 'x', 'y']);
  });

  test('slides are added, moved and removed with their parts', async () => {
    const { ok, edit, values, at } = await office();
    await ok('create', { path: 'a.pptx', operations: ['A', 'B', 'C'].map((title) => ({ op: 'add_slide', title })) });
    await edit('a.pptx', { op: 'move_slide', node: '/slide[3]', to: 1 }, { op: 'remove', node: '/slide[2]' });
    expect(await values('a.pptx')).toEqual(['C', 'B']);
    expect(JSON.stringify(partsOf(at('a.pptx')))).not.toContain('slide1.xml');
  });
});

describe('saving', () => {
  test('keeps the mode and a link, and overwrites neither a read-only file nor another one', async () => {
    const { edit, values, at, refusal } = await office({ 'a.xlsx': ONE_CELL });
    chmodSync(at('a.xlsx'), 0o640);
    symlinkSync('a.xlsx', at('link.xlsx'));
    await edit('link.xlsx', set('/S/A1', 2));
    expect([statSync(at('a.xlsx')).mode & 0o777, lstatSync(at('link.xlsx')).isSymbolicLink()]).toEqual([0o640, true]);
    chmodSync(at('a.xlsx'), 0o444);
    expect(await refusal('apply_batch', { path: 'a.xlsx', operations: [set('/S/A1', 3)] })).toBe('save_failed');
    expect(await refusal('create', { path: 'a.xlsx' })).toBe('file_exists');
    expect(await values('a.xlsx')).toEqual([2]);
  });

  test("someone else's change is never overwritten, and unsaved edits are not lost", async () => {
    const { ok, values, at, refusal } = await office({ 'a.xlsx': ONE_CELL });
    const theirs = (value) => writeFileSync(at('a.xlsx'), zipOf(workbookParts({ S: rows(number('A1', value)) })));
    const batch = { path: 'a.xlsx', operations: [set('/S/B1', 2)] };
    await values('a.xlsx');
    theirs(8);
    expect(await refusal('apply_batch', batch)).toBe('save_conflict');
    await values('a.xlsx');
    await ok('apply_batch', { ...batch, save: false });
    theirs(9);
    expect(await refusal('save', { path: 'a.xlsx' })).toBe('save_conflict');
    expect(await refusal('close', { path: 'a.xlsx' })).toBe('unsaved_changes');
    await ok('save', { path: 'a.xlsx', as: 'mine.xlsx' });
    expect([await values('a.xlsx'), await values('mine.xlsx')]).toEqual([[9], [8, 2]]);
  });

  test('unsaved edits are kept in a copy that a later process names, until they are saved', async () => {
    const { ok, values } = await office({ 'a.xlsx': ONE_CELL });
    const { path, recoveryCopy } = await ok('apply_batch', {
      path: 'a.xlsx',
      operations: [set('/S/B1', 2)],
      save: false,
    });
    expect(await values(recoveryCopy)).toEqual([1, 2]);
    expect(new RecoveryCopies(join(recoveryCopy, '../..')).left(path)).toEqual([recoveryCopy]);
    await ok('save', { path: 'a.xlsx' });
    expect(existsSync(recoveryCopy)).toBe(false);
  });

  test('its outcome is what the disk shows, and unknown if that is neither version', () => {
    const path = join(useWorld().folder, 'a.xlsx');
    writeFileSync(path, 'found');
    const [found, failure] = [revisionOf(Buffer.from('found')), new Error('EIO')];
    expect(confirmSave(path, 'old', found, failure)).toBe(found);
    expect(() => confirmSave(path, found, 'new', failure)).toThrow(
      expect.objectContaining({ code: 'use.office.save_failed' }),
    );
    expect(() => confirmSave(path, 'old', 'new', failure)).toThrow(
      expect.objectContaining({
        code: 'use.office.outcome_unknown',
        details: { path, before: 'old', intended: 'new', found, failure: 'EIO' },
      }),
    );
  });
});

test('a bad document gives its typed error, and is left as it is', async () => {
  const good = zipOf(documentParts(`<w:p>${' '.repeat(2 ** 22)}</w:p>`));
  const claiming = (size) => {
    const bytes = Buffer.from(good);
    bytes.writeUInt32LE(size, bytes.lastIndexOf('PK\x01\x02') + 24);
    return bytes;
  };
  const compound = (name) => Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.from(name, 'utf16le')]);
  const cases = {
    'empty.docx': [Buffer.alloc(0), 'document_corrupt'],
    'cut.docx': [good.subarray(0, 900), 'document_corrupt'],
    'zip.docx': [zipOf({ 'a.txt': 'a' }), 'document_corrupt'],
    'unclosed.docx': [zipOf(documentParts('<w:p>')), 'document_corrupt'],
    'entities.docx': [
      zipOf({ ...documentParts(''), 'word/document.xml': '<!DOCTYPE a [<!ENTITY b "c">]><a/>' }),
      'document_corrupt',
    ],
    'deep.docx': [zipOf(documentParts('<w:p>'.repeat(9000))), 'document_too_large'],
    'bomb.docx': [claiming(2 ** 31), 'document_too_large'],
    'lying-bomb.docx': [claiming(100), 'document_corrupt'],
    'secret.docx': [compound('EncryptedPackage'), 'document_encrypted'],
    'old.doc': [compound('WordDocument'), 'format_unsupported'],
  };
  const { refusal, at } = await office(
    Object.fromEntries(Object.entries(cases).map(([name, [bytes]]) => [name, bytes])),
  );
  for (const [path, [bytes, code]] of Object.entries(cases)) {
    expect(await refusal('apply_batch', { path, operations: [{ op: 'add_paragraph', text: 'x' }] }), path).toBe(code);
    expect(readFileSync(at(path)).equals(bytes)).toBe(true);
  }
  truncateSync(at('empty.docx'), 2 ** 29);
  expect(await refusal('get', { path: 'empty.docx' })).toBe('document_too_large');
  expect(await refusal('get', { path: 'absent.docx' })).toBe('document_unreadable');
});

test.skipIf(process.platform === 'darwin')('without LibreOffice, only conversion is missing', async () => {
  const { refusal, run } = await office({ 'a.xlsx': ONE_CELL }, { PATH: '/nowhere' });
  expect(await refusal('view', { path: 'a.xlsx', pdf: 'a.pdf' })).toBe('compat_missing');
  expect(await refusal('install_compat', {})).toBe('compat_missing');
  expect((await run(['use', 'office', 'doctor', '--json'])).json.data).toMatchObject({
    readiness: 'ready',
    compat: { readiness: 'missing' },
  });
});
