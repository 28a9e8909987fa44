import { posix } from 'node:path';
import type { Editor } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import { type Package, SCHEMAS } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { blankLike, linesOf, setText } from '../text/paragraph.ts';
import { fillTable, type Place, TextTree, widthOf } from '../text/tree.ts';

const W = `xmlns:w="${SCHEMAS}/wordprocessingml/2006/main"`;
const STORIES = ['header', 'footer', 'footnotes', 'endnotes', 'comments'];

export function createDocument(parts: Package, contentType: string): void {
  const page = '<w:pgSz w:w="11906" w:h="16838"/>';
  const body = `<w:document ${W}><w:body><w:sectPr>${page}</w:sectPr></w:body></w:document>`;
  const { part } = parts.add('', 'officeDocument', 'word/document.xml', contentType, body);
  const heading = (id: string, name: string, size: number, outline = ''): string =>
    `<w:style w:type="paragraph" w:styleId="${id}"><w:name w:val="${name}"/><w:basedOn w:val="Normal"/><w:qFormat/><w:pPr><w:keepNext/><w:spacing w:before="240"/>${outline}</w:pPr><w:rPr><w:b/><w:sz w:val="${size}"/></w:rPr></w:style>`;
  const styles = [
    '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:pPr><w:spacing w:after="120"/></w:pPr><w:rPr><w:rFonts w:ascii="Calibri" w:hAnsi="Calibri"/><w:sz w:val="22"/></w:rPr></w:style>',
    heading('Title', 'Title', 48),
    ...[32, 28, 24].map((size, at) =>
      heading(`Heading${at + 1}`, `heading ${at + 1}`, size, `<w:outlineLvl w:val="${at}"/>`),
    ),
  ];
  parts.add(
    part,
    'styles',
    'word/styles.xml',
    'wordprocessingml.styles',
    `<w:styles ${W}>${styles.join('')}</w:styles>`,
  );
}

export function editDocument(parts: Package): Editor {
  const body = parts.xml(parts.main).need('body');
  const stories = (): Place[] => [
    { node: '/body', element: body },
    ...parts
      .related(parts.main)
      .filter(({ type }) => STORIES.includes(type))
      .map(({ part }) => ({ node: `/${posix.basename(part, '.xml')}`, element: parts.xml(part) })),
  ];
  const tree = new TextTree(stories);
  const styles = (): Element[] =>
    parts
      .related(parts.main, 'styles')
      .flatMap(({ part }) => parts.xml(part).children('style'))
      .filter((style) => style.get('\\w+:type') === 'paragraph');
  const nameOf = (style: Element): string => style.child('name')?.get('\\w+:val') ?? '';

  /** Ids differ between languages, so the name that users see works too. */
  function styleId(wanted: string): string | undefined {
    const same = (name = ''): boolean =>
      name.replaceAll(' ', '').toLowerCase() === wanted.replaceAll(' ', '').toLowerCase();
    const style = styles().find((each) => same(each.get('\\w+:styleId')) || same(nameOf(each)));
    if (!style) throw invalid(`The document has no style "${wanted}".`, `It has: ${styles().map(nameOf).join(', ')}.`);
    return style.get('\\w+:styleId');
  }

  function place(markup: string, after: string | undefined): Element {
    const own = markup.replace(/(?<=<\/?| )w:/g, body.prefix);
    if (!after || after === '/body') return body.insert(own, body.child('sectPr'));
    const anchor = tree.find(after);
    if (anchor.local !== 'p' && anchor.local !== 'tbl') throw invalid(`${after} is not a paragraph or a table.`);
    return anchor.after(own);
  }

  return {
    read: tree.read,
    substitute: tree.substitute,
    outline: () => ({
      nodes: stories().map(({ node }) => node),
      paragraphs: body.all('p', ['p', 'tbl']).length,
      tables: body.all('tbl', ['p', 'tbl']).length,
      styles: styles().map(nameOf),
    }),
    operations: {
      ...tree.operations,
      add_paragraph({ after, text, style }) {
        const anchor = after && !style ? tree.find(after) : undefined;
        const blank = anchor?.local === 'p' ? blankLike(anchor) : '<w:p/>';
        let last: Element | undefined;
        for (const line of linesOf(text)) {
          last = last ? last.after(blankLike(last)) : place(blank, after);
          if (style) last.ensure('pPr').ensure('pStyle').set(`${last.prefix}val`, styleId(style));
          setText(last, line);
        }
      },
      add_table({ after, rows }) {
        const width = widthOf(rows);
        const sides = ['top', 'left', 'bottom', 'right', 'insideH', 'insideV'];
        const borders = sides.map((side) => `<w:${side} w:val="single" w:sz="4" w:color="auto"/>`).join('');
        const properties = `<w:tblPr><w:tblW w:w="5000" w:type="pct"/><w:tblBorders>${borders}</w:tblBorders></w:tblPr>`;
        const grid = `<w:tblGrid>${`<w:gridCol w:w="${Math.floor(9000 / width)}"/>`.repeat(width)}</w:tblGrid>`;
        const row = `<w:tr>${'<w:tc><w:p/></w:tc>'.repeat(width)}</w:tr>`;
        const table = place(`<w:tbl>${properties}${grid}${row.repeat(rows.length)}</w:tbl>`, after);
        fillTable(table, rows);
        // Word joins tables that touch, and a cell must end in a paragraph.
        const paragraph = `<${body.prefix}p/>`;
        const siblings = table.parent?.children() ?? [];
        if (siblings[siblings.indexOf(table) - 1]?.local === 'tbl') table.parent?.insert(paragraph, table);
        if (!table.next || table.next.local === 'tbl') table.after(paragraph);
      },
    },
  };
}
