import { PNG } from 'pngjs';
import { describe, expect, test } from 'vitest';
import { applyBatch, mergeTemplate } from '../../src/use/office/batch.ts';
import { workbookFromCsv } from '../../src/use/office/csv/read.ts';
import { csvOf } from '../../src/use/office/csv/write.ts';
import { blankEntries, kindOf } from '../../src/use/office/formats.ts';
import { problemsIn } from '../../src/use/office/inspect.ts';
import { Package } from '../../src/use/office/package/package.ts';
import { readZip } from '../../src/use/office/package/zip.ts';
import { links, workbookParts, zipOf } from '../support/office.js';

const IMAGE = PNG.sync.write(new PNG({ width: 4, height: 2 }));

function view(entries, notes = []) {
  const read = (node = '/') => [...kindOf(new Package(entries)).edit(new Package(entries)).read(node)];
  return {
    entries,
    notes,
    read,
    values: (node) => read(node).map(({ value }) => value),
    formulas: (node) => read(node).flatMap(({ formula }) => formula ?? []),
    xml: (part = 'worksheets/sheet1.xml') => new Package(entries).text(`xl/${part}`),
    edit(...operations) {
      const edited = applyBatch(entries, operations, [IMAGE]);
      expect(problemsIn(new Package(edited.entries))).toEqual([]);
      return view(edited.entries, edited.notes);
    },
  };
}
const opened = (parts) => view(readZip(zipOf(parts)));
const cells = (node, rows) => ({ op: 'set_cells', node, rows });
const formula = (node, text) => ({ op: 'set_formula', node, formula: text });
const book = (...rows) =>
  view(blankEntries('a.xlsx')).edit({ op: 'rename_sheet', node: '/Sheet1', name: 'S' }, cells('/S/A1', rows));

describe('formulas', () => {
  const data = book([2, 10, 'pear'], [3, 100, 'Apple']).edit(
    { op: 'add_sheet', name: 'My Notes' },
    cells('/My Notes/A1', [[7]]),
  );

  test.each([
    ['=SUM(A1:A2*B1:B2)', 320],
    ['{=SUM(A1:A2*B1:B2)}', 320],
    ['=My Notes!A1&"My Notes!"', '7My Notes!'],
    ["=SUM('S:My Notes'!A1)", 9],
    ['=AVERAGE(IF(A1:A2>2,B1:B2))', 100],
    ['=SUMPRODUCT(--ISNUMBER(SEARCH("p*r",C1:C2)))', 1],
    ['=SUM(COUNTIF(A1:A2,A1:A2))', 2],
    ['=SUMIFS(B:B,A:A,">2",C:C,"a*")', 100],
    ['=XLOOKUP(1,(A1:A2=3)*1,B1:B2)', 100],
    ['=INDEX(B1:B2,MATCH("APPLE",C1:C2,0))', 100],
    ['=VLOOKUP(2.5,A1:C2,3)', 'pear'],
    ['=TEXTJOIN("+",,SORT(C1:C2))', 'Apple+pear'],
    ['=LET(x,A1,twice,LAMBDA(n,n*2),twice(x)+x)', 6],
    ['=SUM(BYROW(A1:B2,MAX))', 110],
    ['=SUM(A1:INDEX(B1:B2,2))+SUM((A1,B2))+SUM(A:A 2:2)', 220],
    ['=@A1:A2', 2],
    ['=SUM(@A1:A2*B1:B2)+@INDEX(A1:A2,2)', 223],
    ['=ROUND(1.005,2)', 1.01],
    ['=-2^2&" "&0.1+0.2', '4 0.3'],
    ['=TEXT(EOMONTH(DATE(2024,1,31),1),"yyyy-mm-dd")', '2024-02-29'],
    ['=ROUND(PMT(0.05/12,360,200000),2)', -1073.64],
    ['=IFERROR(1/0,"no")', 'no'],
    ['=A1/0', '#DIV/0!'],
    ['=TEXTAFTER("a-b","+",1,0,2)', '#VALUE!'],
    ['=0.5-0.4-0.1', 0],
    ['=(0.5-0.4-0.1)', 0.5 - 0.4 - 0.1],
    ['=SUM(0.1,0.2,-0.3)=0', true],
    ['=MOD(-7,3)&MOD(7,-3)&MOD(-6,3)', '2-20'],
    ['=" 5 "+1', 6],
    ['=TEXTAFTER("a-b","-",1,0,0,1/0)', 'b'],
  ])('%s gives %s', (text, value) => expect(data.edit(formula('/S/E1', text)).values('/S/E1')).toEqual([value]));

  test.each([
    ['=sum(A1:A2)', '<f>SUM(A1:A2)</f>'],
    ['=SUMPRODUCT(A1:A2*B1:B2)', '<f>SUMPRODUCT(A1:A2*B1:B2)</f>'],
    ['=SUM(A1:A2*B1:B2)', ' cm="1"><f t="array" ref="E1">SUM('],
    ['{=SUM(A1:A2*B1:B2)}', '<c r="E1"><f t="array" ref="E1">SUM('],
    ['=FILTER(A1:A2,B1:B2>0)', 'ref="E1:E2">_xlfn._xlws.FILTER('],
    ['=NORM.S.INV(0.5)', '<f>_xlfn.NORM.S.INV(0.5)</f>'],
    ['=LET(x,1,x+1)', '>_xlfn.LET(_xlpm.x,1,_xlpm.x+1)<'],
    ['=SUM(A1#)', '>SUM(_xlfn.ANCHORARRAY(A1))<'],
    ['=My Notes!A1', "<f>'My Notes'!A1</f>"],
  ])('%s is stored as %s', (text, stored) => expect(data.edit(formula('/S/E1', text)).xml()).toContain(stored));

  test.each([
    ['=SUMME(A1)', 'no function SUMME'],
    ['=ROUND(1)', 'at least 2'],
    ['=SUMIFS(A:A,B:B,1,C:C)', 'in pairs'],
    ['=Nowhere!A1', 'no sheet Nowhere'],
    ['=IF(A1=pear,1,2)', 'nothing is named pear'],
    ['=[Other.xlsx]S!A1', 'not linked'],
    ['=A1,5:5', 'comma'],
    ['=A1 != 2', 'not a formula'],
  ])('%s is refused', (text, reason) => expect(() => data.edit(formula('/S/E1', text))).toThrow(reason));

  test('a spill grows, shrinks and is blocked, and what reads it follows', () => {
    const three = book([3]).edit(formula('/S/B1', '=SEQUENCE(A1)'), formula('/S/C1', '=SUM(B1#)+B3'));
    expect(three.read('/S/B2')).toEqual([{ node: '/S/B2', value: 2, spill: 'B1:B3' }]);
    expect(three.values()).toEqual([3, 1, 9, 2, 3]);
    const two = three.edit(cells('/S/A1', [[2]]));
    expect(two.values()).toEqual([2, 1, 3, 2]);
    expect(two.edit({ op: 'insert_rows', node: '/S/A2', rows: [[null]] }).values('/S/B:B')).toEqual([1, 2]);
    const blocked = two.edit(cells('/S/B4', [['mine']]), cells('/S/A1', [[5]]));
    expect(blocked.notes[0]).toMatch(/B1 is stale: #SPILL!.* B4 is in the way/);
    expect(blocked.values('/S/B:C')).toEqual([null, null, null, 'mine']);
  });

  test('what cannot be calculated is never guessed, even under IFERROR', () => {
    const edited = book([1]).edit(
      formula('/S/B1', '=IFERROR(BESSELJ(A1,1),0)'),
      formula('/S/C1', '=IFERROR(B1,0)'),
      formula('/S/D1', '=D1+1'),
    );
    expect(edited.read('/S/B1:D1').map(({ value, stale, reason }) => [value, stale, reason])).toEqual([
      [null, true, 'a3s does not calculate BESSELJ'],
      [null, true, 'a3s does not calculate BESSELJ'],
      [null, true, 'it is part of a circular reference'],
    ]);
  });

  test.each([
    '" 2024-01-10 "+1',
    'VALUE("5"&UNICHAR(160))',
    'AND("1",1)',
    'MODE(1,"1",2)',
    'SUMPRODUCT(C1,A1)',
    'MROUND(,5)',
    'SEARCH("~d","My dear")',
    'ROW(INDIRECT("05:05"))',
    'SUM(OFFSET(A1,0,0,2,0.9))',
    'TEXTAFTER("del","deli")',
  ])('%s, where Excel has rules of its own, is stale', (text) =>
    expect(data.edit(formula('/S/E1', `=IFERROR(${text},0)`)).read('/S/E1')).toMatchObject([
      { value: null, stale: true },
    ]),
  );

  test('a long chain is calculated from either end', () =>
    expect(book([1]).edit(formula('/S/B1:B3000', '=B2+1')).values('/S/B1')).toEqual([3000]));

  test('a read calculates what was saved without a result, or with a stand-in 0', () => {
    const row = (result) => `<row r="1"><c r="A1"><f>SUM(B1:B2*2)+1</f>${result}</c><c r="B1"><v>4</v></c></row>`;
    expect(opened(workbookParts({ S: row('<v/>') })).values('/S/A1')).toEqual([9]);
    const parts = workbookParts({ S: row('<v>0</v>') });
    parts['xl/workbook.xml'] = parts['xl/workbook.xml'].replace(
      '</sheets>',
      '$&<calcPr calcId="124519" fullCalcOnLoad="1"/>',
    );
    expect(opened(parts).values('/S/A1')).toEqual([9]);
  });

  test('writing what a cell holds already changes nothing', () =>
    expect(data.edit(cells('/S/A1', [[2, 10, 'pear', null]])).entries).toEqual(data.entries));
});

describe('rows and columns', () => {
  const tail = [
    '<autoFilter ref="A1:C4"><filterColumn colId="2"/></autoFilter><mergeCells count="1"><mergeCell ref="A7:B7"/></mergeCells>',
    '<conditionalFormatting sqref="B2:B4"><cfRule type="expression"><formula>B2&gt;$B$4</formula></cfRule></conditionalFormatting>',
    '<dataValidations count="1"><dataValidation type="list" sqref="C3"><formula1>$A$2:$A$4</formula1></dataValidation></dataValidations>',
    '<hyperlinks><hyperlink ref="A4" location="S!B4"/></hyperlinks>',
  ].join('');
  const sales = opened(
    workbookParts({ S: '' }, { tail, names: '<definedName name="Sold">S!$B$2:$B$4</definedName>' }),
  ).edit(
    cells('/S/A1', [
      ['Item', 'Sold'],
      ['a', 1],
      ['b', 2],
      ['c', 4],
    ]),
    formula('/S/B5', '=SUM(B2:B4)'),
    { op: 'add_sheet', name: 'T' },
    formula('/T/A1', '=SUM(Sold)+S!$B$3&B3'),
    { op: 'add_chart', node: '/S/E6', type: 'column', title: 'Sales', data: '/S/A1:B4' },
    { op: 'add_picture', node: '/S/E20', alt: 'Logo' },
    { op: 'add_comment', node: '/S/B4', text: 'Check <this>' },
  );
  const object = (workbook, kind) => workbook.read(`/S/${kind}[1]`)[0];

  test('all that refers to cells follows inserted rows', () => {
    const edited = sales.edit({
      op: 'insert_rows',
      node: '/S/A3',
      rows: [
        ['x', 10],
        ['y', 20],
      ],
    });
    expect(edited.formulas()).toEqual(['=SUM(B2:B6)', '=SUM(Sold)+S!$B$5&B3']);
    expect([...edited.values('/S/B7'), ...edited.values('/T')]).toEqual([37, '39']);
    expect(edited.read('/S/6:6')).toEqual([
      { node: '/S/A6', value: 'c', link: '#S!B6' },
      { node: '/S/B6', value: 4, comments: [{ author: 'a3s', text: 'Check <this>' }] },
    ]);
    expect(edited.xml('drawings/vmlDrawing1.vml')).toContain('<x:Row>5</x:Row>');
    expect(object(edited, 'chart')).toMatchObject({
      value: 'Sales',
      at: 'E8',
      series: [{ name: 'Sold', range: "'S'!$B$2:$B$6", categories: [...'axybc'], values: [1, 10, 20, 2, 4] }],
    });
    expect(object(edited, 'picture')).toMatchObject({ at: 'E22', alt: 'Logo' });
    expect(object(edited, 'validation')).toMatchObject({ value: 'C5', formulas: ['=$A$2:$A$6'] });
    expect(object(edited, 'conditionalFormat')).toMatchObject({ value: 'B2:B6', formulas: ['=B2>$B$6'] });
    expect(edited.xml()).toMatch(/autoFilter ref="A1:C6".*mergeCell ref="A9:B9"/);
    expect(edited.edit({ op: 'delete_rows', node: '/S/3:4' }).read()).toEqual(sales.read());
  });

  test('and inserted columns', () => {
    const edited = sales.edit({ op: 'insert_columns', node: '/S/B1', columns: [['Size', 'L']] });
    expect(edited.values('/S/1:2')).toEqual(['Item', 'Size', 'Sold', 'a', 'L', 1]);
    expect(edited.formulas()).toEqual(['=SUM(C2:C4)', '=SUM(Sold)+S!$C$3&B3']);
    expect(edited.xml()).toContain('<autoFilter ref="A1:D4"><filterColumn colId="3"/>');
    expect(edited.edit({ op: 'delete_columns', node: '/S/B:B' }).read()).toEqual(sales.read());
  });

  test('a deletion shrinks ranges, takes what lay there, and names the formulas that it broke', () => {
    const edited = sales.edit({ op: 'delete_rows', node: '/S/2:3' });
    expect(edited.formulas()).toEqual(['=SUM(B2:B2)', '=SUM(Sold)+S!#REF!&B3']);
    expect(edited.notes).toEqual(['/T/A1 gives #REF!']);
    expect(object(edited, 'conditionalFormat').formulas).toEqual(['=B2>$B$2']);
    expect(edited.xml()).not.toContain('dataValidation');
    expect(sales.edit({ op: 'delete_columns', node: '/S/B1' }).xml()).not.toContain('mergeCell');
  });

  test('a lookup that counts columns is named when one is inserted', () => {
    const lookup = sales.edit(formula('/T/B1', '=VLOOKUP("a",S!A2:B4,2,FALSE)'));
    expect(lookup.edit({ op: 'insert_columns', node: '/S/B1', columns: [[null]] }).notes[0]).toContain('/T/B1');
  });

  test('a formula that takes its own row of a range is calculated again when only the range moves', () => {
    const own = sales.edit(formula('/T/B3', '=@Sold'));
    expect(own.edit({ op: 'insert_rows', node: '/S/A1', rows: [[null]] }).values('/T/B3')).toEqual([1]);
  });

  test('what depends on a formula that knows its position is calculated again', () => {
    const numbered = book(['n'], ['a'], ['b']).edit(formula('/S/B2:B3', '=ROW()-1'), formula('/S/C2:C3', '="INV-"&B2'));
    expect(numbered.edit({ op: 'delete_rows', node: '/S/2:2' }).values('/S/2:2')).toEqual(['b', 1, 'INV-1']);
    const blank = { op: 'insert_rows', node: '/S/A3', rows: [[null]] };
    expect(numbered.edit(blank).values('/S/4:4')).toEqual(['b', 3, 'INV-3']);
  });

  describe('ranges that end before what was added are named', () => {
    const named = (workbook) => workbook.notes.map((note) => note.replace(/^These end just before .*?: /, ''));
    const insert = (node) => ({ op: 'insert_rows', node, rows: [['d', 8]] });

    test('in totals, names and charts', () =>
      expect(named(sales.edit(insert('/S/A5')))).toEqual(['/S/B6 (=SUM(B2:B4)).', 'the name Sold, /S/chart[1].']));

    test('on other sheets, after add_rows, but not in a running total', () => {
      const summed = book([1], [2]).edit(
        formula('/S/B1:B2', '=SUM(A$1:A1)'),
        { op: 'add_sheet', name: 'T' },
        formula('/T/A1', '=SUM(S!A1:A2)'),
      );
      expect(named(summed.edit({ op: 'add_rows', node: '/S', rows: [[4]] }))).toEqual(['/T/A1 (=SUM(S!A1:A2)).']);
    });

    test('beside a new column', () => {
      const summed = book([1, 2]).edit(formula('/S/C1', '=SUM(A1:B1)'));
      expect(named(summed.edit({ op: 'insert_columns', node: '/S/C1', columns: [[4]] }))).toEqual([
        '/S/D1 (=SUM(A1:B1)).',
      ]);
    });

    test('as they are when the batch ends', () => {
      const summed = book([0, 1], [0, 2]).edit(formula('/S/B3', '=SUM(B1:B2)'));
      expect(named(summed.edit(insert('/S/A3'), formula('/S/B4', '=SUM(B1:B3)')))).toEqual([]);
      expect(named(summed.edit(insert('/S/A3'), insert('/S/A1')))).toEqual(['/S/B5 (=SUM(B2:B3)).']);
    });
  });

  test("shared formulas move, and another workbook's cells do not", () => {
    const rows = ['<f t="shared" ref="B1:B2" si="0">A1+[1]S!A2</f>', '<f t="shared" si="0"/>'];
    const S = rows.map((f, at) => `<row r="${at + 1}"><c r="B${at + 1}">${f}<v>5</v></c></row>`).join('');
    const edited = opened(workbookParts({ S })).edit({ op: 'insert_rows', node: '/S/A2', rows: [[null]] });
    expect([edited.formulas(), edited.values()]).toEqual([
      ['=A1+[1]S!A2', '=A3+[1]S!A3'],
      [5, 5],
    ]);
  });

  test('an array formula is not cut, and no cell is pushed off the sheet', () => {
    const insert = { op: 'insert_rows', node: '/S/A2', rows: [[null]] };
    expect(() => book([1]).edit(formula('/S/B1:B2', '{=A1:A2}'), insert)).toThrow('cut the array formula');
    expect(() => book([1]).edit(cells('/S/A1048576', [[1]]), insert)).toThrow('off the sheet');
  });

  test('rows are appended below a merged cell', () => {
    const merged = opened(workbookParts({ S: '' }, { tail: '<mergeCells><mergeCell ref="A1:A3"/></mergeCells>' }));
    expect(merged.edit(cells('/S/A1', [['x']]), { op: 'add_rows', node: '/S', rows: [['y']] }).read()).toEqual([
      { node: '/S/A1', value: 'x', merged: 'A1:A3' },
      { node: '/S/A4', value: 'y' },
    ]);
  });

  test('charts, pictures and comments are removed with their parts', () => {
    const nodes = ['/S/chart[1]', '/S/picture[1]', '/S/B4/comment'];
    const edited = sales.edit(...nodes.map((node) => ({ op: 'remove', node })));
    expect(JSON.stringify([edited.read(), edited.entries.map(({ name }) => name)])).not.toMatch(/chart|image|Check/);
  });
});

describe('sheets', () => {
  const sheet = (name, value) => [{ op: 'add_sheet', name }, cells(`/${name}/A1`, [[value]])];
  const year = book([0]).edit(...sheet('Jan', 1), ...sheet('Feb', 2), ...sheet('Mar', 4));

  test('a sum across sheets loses the one that is removed', () => {
    const summed = year.edit(formula('/S/A1', '=SUM(Jan:Mar!A1)'), formula('/S/B1', '=A1*10'));
    expect(summed.edit({ op: 'remove', node: '/Feb' }).values('/S')).toEqual([5, 50]);
  });

  test('INDIRECT loses its result when its sheet is renamed', () => {
    const indirect = year.edit(formula('/S/A1', '=INDIRECT("Feb!A1")'));
    expect(indirect.edit({ op: 'rename_sheet', node: '/Feb', name: 'F' }).notes).toEqual([
      '/S/A1 is stale: there is no sheet Feb',
    ]);
  });

  test("a reference to deleted cells keeps its sheet's name, and does not keep the sheet", () => {
    const broken = year.edit(
      { op: 'rename_sheet', node: '/Feb', name: 'Q1 2024' },
      formula('/S/A2', "='Q1 2024'!A1"),
      { op: 'delete_rows', node: '/Q1 2024/1:1' },
      { op: 'insert_rows', node: '/S/A1', rows: [[null]] },
    );
    expect(broken.formulas()).toEqual(["='Q1 2024'!#REF!"]);
    expect(broken.edit({ op: 'rename_sheet', node: '/Q1 2024', name: 'Q' }).formulas()).toEqual(["='Q'!#REF!"]);
    expect(broken.edit({ op: 'remove', node: '/Q1 2024' }).formulas()).toEqual(['=#REF!']);
  });
});

test('replace and a template name the formulas and charts that still hold the text', () => {
  const workbook = book(['{{who}}', 'Sold'], ['Acme', 5]).edit(formula('/S/C1', '=SUMIF(A:A,"Acme",B:B)'), {
    op: 'add_chart',
    node: '/S/E1',
    type: 'bar',
    title: 'For {{who}}',
    data: '/S/A1:B2',
  });
  expect(workbook.edit({ op: 'replace', find: 'Acme', with: 'Zeta' }).notes).toEqual([
    'The text is also in the formula of /S/C1, and was not changed there.',
  ]);
  expect(mergeTemplate(workbook.entries, { who: 'Ann' }).notes).toEqual([
    'The text is also in /S/chart[1], and was not changed there.',
  ]);
});

describe('tables', () => {
  const priced = book(['Item', 'Net price', 'Gross'], ['a', 1], ['b', 2]).edit(
    { op: 'format_as_table', node: '/S/A1:C3', name: 'Prices' },
    formula('/S/C2:C3', '=[@[Net price]]*2'),
    { op: 'add_sheet', name: 'T' },
    formula('/T/A1', '=SUM(Prices[Gross])'),
  );
  const table = (workbook) => workbook.read('/S/table[1]')[0];

  test('a calculated column is filled in added and inserted rows', () => {
    const edited = priced.edit(
      { op: 'add_rows', node: '/S', rows: [['c', 3]] },
      { op: 'insert_rows', node: '/S/A2', rows: [['z', 10]] },
    );
    expect(edited.values('/S/C:C')).toEqual(['Gross', 20, 2, 4, 6]);
    expect(edited.formulas('/S/C5')).toEqual(['=Prices[[#This Row],[Net price]]*2']);
    expect([table(edited).range, ...edited.values('/T')]).toEqual(['A1:C5', 32]);
  });

  test('a sheet is not removed while a formula uses its table', () => {
    const remove = { op: 'remove', node: '/S' };
    expect(() => priced.edit(remove)).toThrow('still use the table Prices');
    expect(priced.edit(cells('/T/A1', [['Prices']]), remove).values()).toEqual(['Prices']);
  });

  test('added rows go above the totals', () => {
    const text = (name, value) => `<c r="${name}" t="str"><v>${value}</v></c>`;
    const S = `<row r="1">${text('A1', 'x')}</row><row r="2"><c r="A2"><v>1</v></c></row><row r="3"><c r="A3"><f>SUBTOTAL(109,N[x])</f><v>1</v></c></row>`;
    const edited = opened({
      ...workbookParts({ S }),
      'xl/worksheets/_rels/sheet1.xml.rels': links(['table', '../tables/table1.xml']),
      'xl/tables/table1.xml':
        '<table displayName="N" ref="A1:A3" totalsRowCount="1"><autoFilter ref="A1:A2"/><tableColumns><tableColumn name="x"/></tableColumns></table>',
    }).edit({ op: 'add_rows', node: '/S/table[1]', rows: [[5]] });
    expect(edited.values('/S/A:A')).toEqual(['x', 1, 5, 6]);
    expect(edited.xml('tables/table1.xml')).toContain('ref="A1:A4" totalsRowCount="1"><autoFilter ref="A1:A3"/>');
  });

  test('columns join and leave it', () => {
    const wider = priced.edit({ op: 'insert_columns', node: '/S/B1', rows: [['Size', null]] });
    expect(table(wider)).toMatchObject({ range: 'A1:E3', columns: ['Item', 'Size', 'Column1', 'Net price', 'Gross'] });
    const narrower = priced.edit({ op: 'delete_columns', node: '/S/C:C' });
    expect([table(narrower).columns, narrower.formulas()]).toEqual([['Item', 'Net price'], ['=SUM(#REF!)']]);
    expect(() => priced.edit({ op: 'delete_rows', node: '/S/1:1' })).toThrow('needs its headings');
    expect(priced.edit({ op: 'delete_rows', node: '/S/1:3' }).xml()).not.toContain('tablePart');
  });
});

test('a read marks hidden cells, links, units and struck text', () => {
  const parts = workbookParts(
    {
      S: '<row r="1" hidden="1"><c r="A1"><v>1</v></c></row><row r="2"><c r="A2" t="s"><v>0</v></c><c r="B2"><v>2</v></c></row>',
    },
    {
      strings: ['<r><rPr><strike/></rPr><t>old</t></r>'],
      tail: '<hyperlinks><hyperlink ref="C2" r:id="rId1"/></hyperlinks>',
    },
  );
  const sheet = 'xl/worksheets/sheet1.xml';
  parts[sheet] = parts[sheet].replace('<sheetData>', '<cols><col min="2" max="2" hidden="1"/></cols>$&');
  parts['xl/worksheets/_rels/sheet1.xml.rels'] = links(['hyperlink', 'https://example.com/" TargetMode="External']);
  expect(opened(parts).edit({ op: 'format', node: '/S/B2', numberFormat: '0%' }).read()).toEqual([
    { node: '/S/A1', value: 1, hidden: true },
    { node: '/S/A2', value: 'old', strikethrough: true },
    { node: '/S/B2', value: 2, hidden: true, numberFormat: '0%' },
    { node: '/S/C2', value: null, link: 'https://example.com/' },
  ]);
});

describe('CSV', () => {
  async function imported(content) {
    const { entries, notes } = await workbookFromCsv(Buffer.from(content), blankEntries('a.xlsx'));
    return view(entries, notes);
  }

  test.each([
    ['commas', 'name,price\n"Müller, A",1234.5\n'],
    ['a BOM and CRLF', '\ufeffname,price\r\n"Müller, A","1,234.50"\r\n\r\n'],
    ['semicolons and decimal commas', 'name;price\nMüller, A;1.234,50 €'],
    ['spaces after commas', 'name, price\n"Müller, A", "1,234.5"'],
    ['a sep line', 'sep=|\r\nname|price\r\nMüller, A|1234.5'],
    ['UTF-16 with tabs', Buffer.from('\ufeffname\tprice\r\nMüller, A\t1234,5\r\n', 'utf16le')],
    ['Windows-1252', Buffer.from('name;price\rMüller, A;1234,5\r', 'latin1')],
  ])('is read with %s', async (_, content) =>
    expect((await imported(content)).values()).toEqual(['name', 'price', 'Müller, A', 1234.5]),
  );

  test('a stray quote does not change the delimiter', async () =>
    expect((await imported('a;b\n5" disk;1,5\nc;2,5\nd;3,5')).values('/Sheet1/2:2')).toEqual(['5" disk', 1.5]));

  test('text stays text, in and out', async () => {
    const texts = ['007', '=cmd|calc', '4111111111111111', '01/02/2024', '1E5', '+4420', 'TRUE', 'a\nb'];
    const workbook = await imported(`${texts.map((each) => `"${each}"`).join()},1.10\n120,-2`);
    expect(workbook.values()).toEqual([...texts, 1.1, '120', -2]);
    expect(workbook.formulas()).toEqual([]);
    const { bytes, notes } = csvOf(workbook.entries, ',');
    expect(String(bytes)).toBe(
      `\ufeff007,'=cmd|calc,4111111111111111,01/02/2024,1E5,+4420,TRUE,"a\nb",1.10\r\n120,-2,,,,,,,\r\n`,
    );
    expect(notes).toHaveLength(1);
  });

  test('a number that could be read two ways stays text, and is named', async () => {
    const { values, notes } = await imported('a;b\n1.234;5');
    expect([values(), notes]).toEqual([['a', 'b', '1.234', 5], [expect.stringContaining('Column A')]]);
  });

  test("an account's negative amounts are numbers, and text among numbers is named", async () => {
    const { values, notes } = await imported('n\n(2.50)\n3.00-\nabout 4');
    expect([values(), notes]).toEqual([['n', -2.5, -3, 'about 4'], [expect.stringContaining('A4')]]);
  });

  test('a sheet is written with its results and dates, or not at all', () => {
    const workbook = book([0.1]).edit(formula('/S/B1', '=A1+0.2'), {
      op: 'set_date',
      node: '/S/C1',
      date: '2024-02-29',
    });
    expect(String(csvOf(workbook.entries, ',').bytes)).toBe('\ufeff0.1,0.3,2024-02-29\r\n');
    expect(() => csvOf(workbook.edit(formula('/S/B1', '=B1')).entries, ',')).toThrow('B1 has no result');
    const two = workbook.edit({ op: 'add_sheet', name: 'T' }, cells('/T/A1', [[1]]));
    expect(() => csvOf(two.entries, ',')).toThrow('one sheet');
    expect(String(csvOf(two.entries, ',', 'T').bytes)).toBe('\ufeff1\r\n');
  });
});
