import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyBatch } from '../../src/use/office/batch.ts';
import { workbookFromCsv } from '../../src/use/office/csv/read.ts';
import { csvOf } from '../../src/use/office/csv/write.ts';
import { shifted } from '../../src/use/office/excel/model/references.ts';
import { blankEntries, kindOf } from '../../src/use/office/formats.ts';
import { problemsIn } from '../../src/use/office/inspect.ts';
import { Package } from '../../src/use/office/package/package.ts';
import { readZip, writeZip } from '../../src/use/office/package/zip.ts';
import { documentParts, zipOf } from '../support/office.js';

const options = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 150) };
const check = (...args) => fc.assert(fc.property(...args), options);
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), minLength: 1 });
const MARKUP = ['<', '>', '&amp;', '"', "'", ']]>', '=', '$&', ' ', '\t', '\n', '中', '😀', '_x0041_', '_x0041', '1'];

function valuesIn(entries) {
  const parts = new Package(readZip(writeZip(entries)));
  return [...kindOf(parts).edit(parts).read('/')].map(({ value }) => value);
}

test('any text comes back from a cell as that text', () =>
  check(textOf(...MARKUP, '\0', '\r', '\ud800', '\uffff'), (value) => {
    expect(valuesIn(applyBatch(blankEntries('a.xlsx'), [{ op: 'set', node: '/Sheet1/B2', value }]).entries)).toEqual([
      value,
    ]);
  }));

test('any text comes back from a paragraph and a slide', () =>
  check(textOf(...MARKUP), (text) => {
    const replace = { op: 'replace', find: 'b', with: text };
    for (const [path, add] of [
      ['a.docx', { op: 'add_paragraph', text: 'abc' }],
      ['a.pptx', { op: 'add_slide', title: 'abc' }],
    ])
      expect(valuesIn(applyBatch(blankEntries(path), [add, replace]).entries)).toEqual([`a${text}c`]);
  }));

test('replacing does not depend on where runs are cut', () =>
  check(fc.array(textOf('a', 'b')), textOf('a', 'b'), fc.constantFrom('', 'ab', 'X'), (pieces, wanted, text) => {
    const find = wanted.slice(0, 3);
    const runs = [...pieces, ...find];
    const entries = readZip(
      zipOf(documentParts(`<w:p>${runs.map((each) => `<w:r><w:t>${each}</w:t></w:r>`).join('')}</w:p>`)),
    );
    expect(valuesIn(applyBatch(entries, [{ op: 'replace', find, with: text }]).entries)).toEqual([
      runs.join('').replaceAll(find, text),
    ]);
  }));

test('a damaged file gives a typed error or a list of problems, and nothing else', () => {
  const good = writeZip(blankEntries('a.xlsx'));
  check(fc.array(fc.tuple(fc.nat(good.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 }), (changes) => {
    const bytes = Buffer.from(good);
    for (const [at, byte] of changes) bytes[at] = byte;
    try {
      if (problemsIn(new Package(readZip(bytes))).length === 0) expect(valuesIn(readZip(bytes))).toEqual([]);
    } catch (error) {
      expect(error.code).toMatch(/^use\.office\.document_/);
    }
  });
});

test.each([
  ['A1+$A1+A$1+$A$1', 'B2+$A2+B$1+$A$1'],
  [`LOG10(Z9)&"A1"&'Q1 A1'!A1:B2&Q1!A1`, `LOG10(AA10)&"A1"&'Q1 A1'!B2:C3&Q1!B2`],
  ['SUM(A:A,1:1,T1[[#This Row],[Q1]],表1!A1,1E5,TAX2024X)', 'SUM(B:B,2:2,T1[[#This Row],[Q1]],表1!B2,1E5,TAX2024X)'],
  ['IF(XFD1<>"",-{1;2}%,)', 'IF(#REF!<>"",-{1;2}%,)'],
])('%s moves to %s', (formula, moved) => expect(shifted(formula, 1, 1)).toBe(moved));

test('a formula is refused, or is stored in a form that is accepted again unchanged', () => {
  const pieces = ['SUM(', 'SORT(', 'LET(x,1,', 'x', 'A1', 'B1:B2', 'Sheet1!', '"a"', '{1;2}', '1', ...'+-*&,()) @#%'];
  const blank = blankEntries('a.xlsx');
  function stored(formula) {
    const parts = new Package(applyBatch(blank, [{ op: 'set_formula', node: '/Sheet1/D1', formula }]).entries);
    return parts.xml('xl/worksheets/sheet1.xml').all('f')[0].text;
  }
  check(fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 }), (chosen) => {
    let first;
    try {
      first = stored(chosen.join(''));
    } catch (error) {
      return void expect(error.code).toBe('use.office.operation_invalid');
    }
    expect(stored(first)).toBe(first);
  });
});

test('any texts come back from a CSV file', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(...[0, 1].map(() => textOf(...'a,;"|\t\n 中'))), { minLength: 1 }),
      async (pairs) => {
        const rows = [['x', 'y'], ...pairs];
        const { entries } = applyBatch(blankEntries('a.xlsx'), [{ op: 'set_cells', node: '/Sheet1/A1', rows }]);
        const read = await workbookFromCsv(csvOf(entries, ',').bytes, blankEntries('a.xlsx'));
        expect(valuesIn(read.entries)).toEqual(rows.flat());
      },
    ),
    options,
  ));
