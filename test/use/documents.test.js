import { describe, expect, test } from 'vitest';
import { applyBatch } from '../../src/use/office/batch.ts';
import { blankEntries } from '../../src/use/office/formats.ts';
import { problemsIn } from '../../src/use/office/inspect.ts';
import { Package } from '../../src/use/office/package/package.ts';
import { documentOf, field, fieldMark, itemsOf, PIXEL, run, tracked, xmlOf } from '../support/documents.js';

const edited = (entries, ...operations) => applyBatch(entries, operations, [PIXEL]).entries;
const values = (entries, node) => itemsOf(entries, node).map(({ value }) => value);
const set = (node, value) => ({ op: 'set', node, value });
const replace = (find, text) => ({ op: 'replace', find, with: text });
const p = (...content) => `<w:p>${content.join('')}</w:p>`;
const TRACK = { op: 'track_changes', on: true };
const math = (text) => `<m:r><m:t>${text}</m:t></m:r>`;
const NOTE = '<w:r><w:footnoteReference w:id="5"/></w:r>';
const FOOTNOTES = {
  footnotes: `<w:footnote w:type="separator" w:id="0"><w:p/></w:footnote><w:footnote w:id="5">${p(run('Source'))}</w:footnote>`,
};
const commented = () =>
  documentOf(
    p(
      run('a '),
      '<w:commentRangeStart w:id="3"/>',
      run('claim'),
      '<w:commentRangeEnd w:id="3"/><w:r><w:commentReference w:id="3"/></w:r>',
    ),
    { comments: `<w:comment w:id="3" w:author="Ann">${p(run('Why?'))}</w:comment>` },
  );

describe('a read of a document shows', () => {
  test('equations, notes, links, fields and formatting that changes the meaning', () => {
    const fraction = `<m:f><m:num>${math('a')}</m:num><m:den><m:sSup><m:e>${math('b')}</m:e><m:sup>${math('10')}</m:sup></m:sSup></m:den></m:f>`;
    const body = [
      p(`<m:oMathPara><m:oMath>${fraction}</m:oMath></m:oMathPara>`),
      p(`<w:hyperlink r:id="site">${run('Site')}</w:hyperlink>`, NOTE, field('HYPERLINK \\l "top"', run('up'))),
      p(run('old', '<w:strike/>'), run('10', '<w:strike w:val="0"/>'), run('6', '<w:vertAlign w:val="superscript"/>')),
      p(
        field(' PAGE ', run('2')),
        run('secret', '<w:rStyle w:val="Hid"/>'),
        '<w:r><w:sym w:font="Symbol" w:char="F06D"/><w:br w:type="page"/></w:r>',
      ),
    ];
    const styles = '<w:style w:styleId="Hid"><w:rPr><w:vanish/></w:rPr></w:style>';
    expect(itemsOf(documentOf(body.join(''), { ...FOOTNOTES, styles }))).toEqual([
      { node: '/body/p[1]', value: '⟦equation \\frac{a}{b^{10}}⟧' },
      {
        node: '/body/p[2]',
        value: 'Site⟦footnote 1⟧up',
        links: [
          { text: 'Site', to: 'https://example.com/a%20b' },
          { text: 'up', to: '#top' },
        ],
      },
      { node: '/body/p[3]', value: 'old106', struck: ['old'], superscript: ['6'] },
      {
        node: '/body/p[4]',
        value: '2secret⟦symbol μ⟧⟦page break⟧',
        fields: [{ text: '2', code: 'PAGE' }],
        hidden: ['secret'],
      },
      { node: '/footnotes/p[2]', value: 'Source', footnote: 1 },
    ]);
  });

  test('list numbers, with levels, restarts and styles', () => {
    const level = (at, format, text) =>
      `<w:lvl w:ilvl="${at}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
    const numbering = `<w:abstractNum w:abstractNumId="0">${level(0, 'upperRoman', '%1.')}${level(1, 'lowerLetter', '%1(%2)')}</w:abstractNum>
      <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
      <w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>`;
    const member = (id, at) => `<w:pPr><w:numPr><w:ilvl w:val="${at}"/><w:numId w:val="${id}"/></w:numPr></w:pPr>`;
    const body = [
      member(1, 0),
      member(1, 1),
      member(1, 1),
      '<w:pPr><w:pStyle w:val="S"/></w:pPr>',
      member(1, 1),
      member(2, 0),
      member(2, 0),
      member(0, 0),
    ];
    const entries = documentOf(body.map((each) => p(each)).join(''), {
      numbering,
      styles: `<w:style w:styleId="S">${member(1, 0)}</w:style>`,
    });
    expect(itemsOf(entries).map(({ list }) => list)).toEqual([
      'I.',
      'I(a)',
      'I(b)',
      'II.',
      'II(a)',
      'IX.',
      'X.',
      undefined,
    ]);
  });

  test("a ticked box that is a bullet, and a chart's dates", () => {
    const numbering = `<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/><w:lvlText w:val="☒"/></w:lvl></w:abstractNum>
      <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>`;
    const days = '<c:numRef><c:formatCode>m/d/yy</c:formatCode><c:pt idx="0"><c:v>45351</c:v></c:pt></c:numRef>';
    const chart = `<c:lineChart><c:ser><c:cat>${days}</c:cat></c:ser></c:lineChart>`;
    const body = p(
      '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:drawing><c:chart r:id="rId1"/></w:drawing></w:r>',
    );
    expect(itemsOf(documentOf(body, { chart, numbering }))).toMatchObject([
      { list: '☒', charts: [{ series: [{ categories: ['2024-02-29'] }] }] },
    ]);
  });

  test('tracked changes and comments, with their authors', () => {
    const entries = documentOf(
      p(run('Pay '), tracked('del', '<w:r><w:delText>5</w:delText></w:r>', 1), tracked('ins', run('6'), 2)),
    );
    expect(itemsOf(entries)[0].changes).toEqual([
      { id: 1, type: 'deleted', author: 'Ann', text: '5', after: 'Pay ' },
      { id: 2, type: 'inserted', author: 'Ann', text: '6' },
    ]);
    expect(itemsOf(commented())).toEqual([
      { node: '/body/p[1]', value: 'a claim', comments: [3] },
      { node: '/comments/p[1]', value: 'Why?', comment: 3, author: 'Ann', on: 'claim' },
    ]);
  });
});

describe('an edit of a document', () => {
  test('adds no text to a link or a field that it only touches', () => {
    const entries = documentOf(
      p(`<w:hyperlink r:id="site">${run('Site', '<w:u w:val="single"/>')}</w:hyperlink>`) + p(field('PAGE', run('2'))),
    );
    const after = edited(entries, set('/body/p[1]', 'The Site now'), set('/body/p[2]', 'Page 2 of 3'));
    expect(itemsOf(after)).toMatchObject([
      { links: [{ text: 'Site' }] },
      { value: 'Page 2 of 3', fields: [{ text: '2' }] },
    ]);
    expect(xmlOf(after).match(/<w:u /g)).toHaveLength(1);
    expect(xmlOf(edited(after, set('/body/p[1]', 'The now'), set('/body/p[2]', 'Page of 3')))).not.toMatch(
      /hyperlink|fldChar/,
    );
  });

  test('deletes an object only when its mark is replaced, and never writes a mark as text', () => {
    const entries = documentOf(p(run('Fact'), NOTE, run('.')), FOOTNOTES);
    expect(values(edited(entries, replace('Fact⟦footnote 1⟧', 'Truth⟦footnote 1⟧')))).toEqual([
      'Truth⟦footnote 1⟧.',
      'Source',
    ]);
    expect(values(edited(entries, replace('⟦footnote 1⟧', '')))).toEqual(['Fact.']);
    expect(() => edited(entries, set('/body/p[1]', 'Fact⟦footnote 2⟧.'))).toThrow(/is a mark/);
    expect(() => edited(entries, replace('footnote', 'x'))).toThrow(/is not in/);
  });

  test('keeps each line of a cell in its own paragraph', () => {
    const link = `<w:hyperlink w:anchor="a">${run('two')}</w:hyperlink>`;
    const entries = documentOf(`<w:tbl><w:tr><w:tc>${p(run('one'))}${p(link)}</w:tc></w:tr></w:tbl>`);
    const items = itemsOf(edited(entries, set('/body/tbl[1]/tr[1]/tc[1]', 'zero\none\ntwo')));
    expect(items.map(({ value, links }) => [value, links?.length])).toEqual([
      ['zero', undefined],
      ['one', undefined],
      ['two', 1],
    ]);
  });

  test("reaches a text box's fallback, and frees a bound control that Word would refill", () => {
    const box = `<w:txbxContent>${p(run('old'))}</w:txbxContent>`;
    const drawing = `<w:r><mc:AlternateContent><mc:Choice>${box}</mc:Choice><mc:Fallback>${box}</mc:Fallback></mc:AlternateContent></w:r>`;
    const control = `<w:sdt><w:sdtPr><w:dataBinding w:xpath="/a"/></w:sdtPr><w:sdtContent>${run('old')}</w:sdtContent></w:sdt>`;
    const after = edited(
      documentOf(p(drawing) + p(control)),
      set('/body/p[1]/box[1]', 'new'),
      set('/body/p[2]', 'new'),
    );
    expect(xmlOf(after)).not.toMatch(/old|dataBinding/);
    expect(values(edited(after, { op: 'remove', node: '/body/p[1]/box[1]' }))).toEqual(['', 'new']);
  });

  test('reaches diagrams and chart titles, and says what it left as it was', () => {
    const rows = [
      ['', 'Acme'],
      ['Q1', 3],
    ];
    const chart = { op: 'add_chart', node: '/body', type: 'bar', title: 'Acme sales', rows };
    const diagram = '<w:r><w:drawing><dgm:relIds r:dm="rId1"/></w:drawing></w:r>';
    const diagramData = '<dgm:pt><dgm:t><a:p><a:r><a:t>Acme</a:t></a:r></a:p></dgm:t></dgm:pt>';
    const before = edited(documentOf(p(field('REF a', run('Acme')), diagram), { diagramData }), chart);
    const { entries, notes } = applyBatch(before, [replace('Acme', 'Zeta'), set('/body/p[1]', 'Zeta!')]);
    expect(itemsOf(entries)).toMatchObject([{ value: 'Zeta⟦diagram Zeta⟧!' }, { charts: [{ title: 'Zeta sales' }] }]);
    expect(notes.join()).toMatch(/REF field.*chart's data.*left out were kept/);
    expect(() => edited(before, TRACK, replace('Acme', 'Zeta'))).toThrow(/no change can be tracked/);
  });

  test('ticks and clears a check box, and not only its sign', () => {
    const box = '<w14:checkbox><w14:checked w14:val="0"/><w14:checkedState w14:val="2611"/></w14:checkbox>';
    const control = `<w:sdt><w:sdtPr>${box}</w:sdtPr><w:sdtContent>${run('☐')}</w:sdtContent></w:sdt>`;
    const ticked = edited(documentOf(p(control, run(' I agree'))), replace('☐', '☑'));
    expect(xmlOf(ticked)).toContain('<w14:checked w14:val="1"/>');
    expect(xmlOf(edited(ticked, set('/body/p[1]', '☐ I agree')))).toContain('<w14:checked w14:val="0"/>');
  });

  test('makes Arabic bold, for which Word has another flag', () => {
    expect(xmlOf(edited(documentOf(p(run('سلام'))), { op: 'format', node: '/body', bold: true }))).toContain(
      '<w:bCs w:val="1"/>',
    );
  });

  test('never leaves half of a field that spans paragraphs', () => {
    const entries = documentOf(
      p(fieldMark('begin'), fieldMark('separate'), run('a')) + p(fieldMark('end')) + p(run('b')),
    );
    const remove = { op: 'remove', node: '/body/p[1]' };
    expect(() => edited(entries, remove)).toThrow(/half of a field/);
    expect(() => edited(entries, TRACK, remove)).toThrow(/half of a field/);
    expect(values(edited(entries, remove, remove))).toEqual(['b']);
  });
});

describe('tracked changes', () => {
  const history = (entries) =>
    itemsOf(entries).flatMap(({ changes = [] }) =>
      changes.map(({ author, type, text }) => `${author} ${type} ${text}`),
    );

  test("an edit inside someone's insertion, or with tracking on, is a3s's own", () => {
    const theirs = edited(documentOf(p(tracked('ins', run('pay ten now')))), replace('ten', 'six'));
    expect(history(theirs)).toEqual([
      'Ann inserted pay ten',
      'a3s deleted ten',
      'a3s inserted six',
      'Ann inserted  now',
    ]);
    expect(new Set(xmlOf(theirs).match(/w:id="\d+"/g)).size).toBe(4);
    expect(values(edited(theirs, { op: 'reject_changes', author: 'a3s' }))).toEqual(['pay ten now']);
    const on = documentOf(p(run('pay ten')), { settings: '<w:trackRevisions/>' });
    expect(history(edited(on, replace('ten', 'six'), replace('six', 'two')))).toEqual([
      'a3s deleted ten',
      'a3s inserted two',
    ]);
  });

  test('every operation can be rejected, or accepted to give what it gives untracked', () => {
    const entries = edited(
      blankEntries('a.docx'),
      { op: 'add_paragraph', text: 'one\ntwo\nthree' },
      { op: 'add_table', rows: [['a'], ['b']] },
    );
    const operations = [
      { op: 'remove', node: '/body/tbl[1]/tr[2]' },
      { op: 'insert_rows', node: '/body/tbl[1]/tr[1]', rows: [['c']] },
      set('/body/tbl[1]/tr[2]/tc[1]', 'a\nmore'),
      { op: 'format', node: '/body/p[3]', bold: true },
      { op: 'set_list', node: '/body/p[3]', list: 'number' },
      { op: 'add_paragraph', after: '/body/p[3]', text: 'four' },
      { op: 'add_picture', node: '/body/p[3]' },
      { op: 'remove', node: '/body/p[2]' },
      { op: 'add_table', after: '/body/p[1]', rows: [['new']] },
    ];
    const after = edited(entries, TRACK, ...operations, { ...TRACK, on: false });
    const rejected = edited(after, { op: 'reject_changes' });
    expect(itemsOf(rejected)).toEqual(itemsOf(entries));
    expect(xmlOf(rejected) + new Package(rejected).names).not.toMatch(/<w:b |image/);
    expect(itemsOf(edited(after, { op: 'accept_changes' }))).toEqual(itemsOf(edited(entries, ...operations)));
  });

  test('are written as Word needs them in a part whose elements have no prefix', () => {
    const parts = new Package(documentOf(''));
    parts.put(parts.main, '<document xmlns="urn:word"><body><p><r><t>ten</t></r></p></body></document>');
    const after = edited(parts.entries(), TRACK, replace('ten', 'six'), {
      op: 'set_list',
      node: '/body',
      list: 'number',
    });
    expect(xmlOf(after)).toContain('<document xmlns="urn:word" xmlns:w="urn:word">');
    expect(itemsOf(after)).toMatchObject([{ list: '1.', changes: Array(3).fill({ author: 'a3s' }) }]);
  });

  test('a deleted paragraph mark joins two paragraphs, and one change is picked by its id', () => {
    const entries = documentOf(
      p(`<w:pPr><w:rPr>${tracked('del', '', 1)}</w:rPr></w:pPr>`, run('a')) + p(tracked('ins', run('b'), 2)),
    );
    const after = edited(entries, { op: 'accept_changes', id: 1 });
    expect([values(after), history(after)]).toEqual([['ab'], ['Ann inserted b']]);
    expect(() => edited(after, { op: 'accept_changes', id: 1 })).toThrow(/No such tracked change/);
  });
});

test('comments are added, answered and removed', () => {
  const after = edited(
    commented(),
    { op: 'add_paragraph', after: '/comments/p[1]', text: 'Because' },
    { op: 'add_comment', node: '/body/p[1]', find: 'lai', text: 'Typo?' },
  );
  const [why, because, typo] = itemsOf(after, '/comments');
  expect([why, because, typo]).toMatchObject([
    { value: 'Why?', author: 'Ann', on: 'claim' },
    { value: 'Because', author: 'a3s', replyTo: 3 },
    { value: 'Typo?', author: 'a3s', on: 'lai' },
  ]);
  expect(itemsOf(edited(after, { op: 'remove', node: why.node }))).toMatchObject([
    { value: 'a claim', comments: [typo.comment] },
    { value: 'Typo?' },
  ]);
});

describe.each([
  ['a.docx', [], '/body', '/body/tbl[1]'],
  ['a.pptx', [{ op: 'add_slide', title: 'T', body: 'text' }], '/slide[1]', '/slide[1]/shape[3]'],
])('%s', (name, start, holder, table) => {
  const blank = edited(blankEntries(name), ...start);
  const isWord = name.endsWith('docx');

  test('takes lists', () => {
    const after = isWord ? '/body' : '/slide[1]/shape[2]';
    const add = (text, list, level) => ({ op: 'add_paragraph', after, text, list, level });
    const entries = edited(
      blank,
      add('a\nb', 'number'),
      add('c', 'bullet', 2),
      add('d', 'number', 1),
      add('e', 'none'),
      add('f', 'number'),
    );
    expect(
      itemsOf(entries)
        .slice(-6)
        .map(({ list }) => list),
    ).toEqual(['1.', '2.', isWord ? '◦' : '•', '3.', undefined, '1.']);
  });

  test('takes pictures and charts, and shows them', () => {
    const rows = [
      ['', 'Sales'],
      ['Q1', 3],
      ['Q2', 4],
    ];
    const entries = edited(
      blank,
      { op: 'add_picture', node: holder, alt: 'Logo' },
      { op: 'add_chart', node: holder, type: 'pie', rows },
    );
    expect(itemsOf(entries).slice(-2)).toMatchObject([
      isWord ? { value: '⟦picture Logo⟧' } : { type: 'picture', alt: 'Logo' },
      { charts: [{ type: 'pie', series: [{ name: 'Sales', categories: ['Q1', 'Q2'], values: [3, 4] }] }] },
    ]);
    expect(problemsIn(new Package(entries))).toEqual([]);
    const removed = edited(entries, { op: 'remove', node: itemsOf(entries).at(-1).node });
    expect(new Package(removed).names.join()).not.toMatch(/chart|xlsx/);
  });

  test('takes and loses rows and columns, around merged cells', () => {
    const parts = new Package(
      edited(blank, {
        op: 'add_table',
        rows: [
          ['a', 'b'],
          [null, 'c'],
        ],
      }),
    );
    const [top, , below] = parts.xml(isWord ? parts.main : 'ppt/slides/slide1.xml').all('tc');
    if (isWord) {
      top.insert('<w:tcPr><w:vMerge w:val="restart"/></w:tcPr>', top.child('p'));
      below.insert('<w:tcPr><w:vMerge/></w:tcPr>', below.child('p'));
    } else {
      top.set('rowSpan', 2);
      below.set('vMerge', 1);
    }
    const cells = (entries) =>
      itemsOf(entries, table)
        .map(({ value, merged }) => (merged ? '^' : value))
        .join('');
    expect(() => edited(parts.entries(), set(`${table}/tr[2]/tc[1]`, 'x'))).toThrow(/covered by a merged cell/);
    const grown = edited(
      parts.entries(),
      { op: 'insert_rows', node: `${table}/tr[2]`, rows: [[null, 'r']] },
      { op: 'insert_columns', node: `${table}/tr[1]/tc[2]`, columns: [[1, 2, 3]] },
    );
    expect(cells(grown)).toBe('a1b^2r^3c');
    expect(
      cells(
        edited(
          grown,
          { op: 'delete_rows', node: `${table}/tr[1]` },
          { op: 'delete_columns', node: `${table}/tr[1]/tc[3]` },
        ),
      ),
    ).toBe('a2^3');
  });
});

describe('slides', () => {
  const deck = edited(blankEntries('a.pptx'), { op: 'add_slide', title: 'T' }, { op: 'add_slide', title: 'U' });

  test('get notes and comments, which go with their slide', () => {
    const after = edited(deck, set('/slide[1]/notes', 'Say\nthis'), {
      op: 'add_comment',
      node: '/slide[1]',
      text: 'Check',
    });
    expect(itemsOf(after, '/slide[1]')).toMatchObject([
      { value: 'T', role: 'title' },
      { value: 'Say' },
      { value: 'this' },
      { node: '/slide[1]/comment[1]', value: 'Check', author: 'a3s' },
    ]);
    expect(problemsIn(new Package(after))).toEqual([]);
    expect(values(edited(after, { op: 'remove', node: '/slide[1]' }))).toEqual(['U']);
  });

  test("show their layout's own text, which replace reaches, unlike its prompts", () => {
    expect(itemsOf(blankEntries('a.pptx'))).toEqual([]);
    const parts = new Package(deck);
    const layout = parts.xml('ppt/slideLayouts/slideLayout1.xml');
    for (const paragraph of layout.all('p')) paragraph.inner = '<a:r><a:t>Acme</a:t></a:r>';
    layout.all('ph')[1].remove();
    const after = edited(parts.entries(), replace('Acme', 'Zeta'));
    expect(itemsOf(after).slice(2)).toEqual([{ node: '/slideLayout1/shape[2]/p[1]', value: 'Zeta' }]);
    expect(xmlOf(after, 'ppt/slideLayouts/slideLayout1.xml')).toContain('Acme');
  });

  test('lose the animation of a shape that is removed', () => {
    const parts = new Package(deck);
    const effect = (id) => `<p:par><p:cTn><p:spTgt spid="${id}"/></p:cTn></p:par>`;
    parts.xml('ppt/slides/slide1.xml').insert(`<p:timing><p:tnLst>${effect(2)}${effect(9)}</p:tnLst></p:timing>`);
    const after = edited(parts.entries(), { op: 'remove', node: '/slide[1]/shape[1]' });
    expect(xmlOf(after, 'ppt/slides/slide1.xml')).toContain(`<p:tnLst>${effect(9)}</p:tnLst>`);
  });

  test('keep to threaded comments where they have those', () => {
    const parts = new Package(deck);
    parts.add(parts.main, 'authors', 'ppt/authors.xml', 'application/xml', '<p188:authorLst/>');
    const comment = (node, text) => ({ op: 'add_comment', node, text });
    const after = edited(parts.entries(), comment('/slide[2]', 'Why?'), comment('/slide[2]/comment[1]', 'Because'));
    expect(itemsOf(after, '/slide[2]').slice(1)).toMatchObject([
      { value: 'Why?' },
      { value: 'Because', author: 'a3s', reply: true },
    ]);
  });

  test('keep their links and equations through an edit', () => {
    const parts = new Package(deck);
    const id = parts.relate('ppt/slides/slide1.xml', 'slide', 'ppt/slides/slide2.xml');
    const slide = parts.xml('ppt/slides/slide1.xml');
    slide.set('show', 0);
    slide.all('p')[0].inner =
      `<a:r><a:t>See </a:t></a:r><a:r><a:rPr><a:hlinkClick r:id="${id}"/></a:rPr><a:t>next</a:t></a:r><a14:m><m:oMath>${math('x')}</m:oMath></a14:m>`;
    expect(itemsOf(edited(parts.entries(), set('/slide[1]/shape[1]', 'Read next one⟦equation x⟧')))[0]).toMatchObject({
      value: 'Read next one⟦equation x⟧',
      links: [{ text: 'next', to: '/slide[2]' }],
      hiddenSlide: true,
    });
  });
});
