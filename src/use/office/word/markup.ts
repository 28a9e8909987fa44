import { type Package, SCHEMAS } from '../package/package.ts';
import { escapeXml } from '../package/xml.ts';

const W = `xmlns:w="${SCHEMAS}/wordprocessingml/2006/main"`;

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

export function tableMarkup(rows: number, columns: number): string {
  const sides = ['top', 'left', 'bottom', 'right', 'insideH', 'insideV'];
  const borders = sides.map((side) => `<w:${side} w:val="single" w:sz="4" w:color="auto"/>`).join('');
  const properties = `<w:tblPr><w:tblW w:w="5000" w:type="pct"/><w:tblBorders>${borders}</w:tblBorders></w:tblPr>`;
  const grid = `<w:tblGrid>${`<w:gridCol w:w="${Math.floor(9000 / columns)}"/>`.repeat(columns)}</w:tblGrid>`;
  return `<w:tbl>${properties}${grid}${`<w:tr>${'<w:tc><w:p/></w:tc>'.repeat(columns)}</w:tr>`.repeat(rows)}</w:tbl>`;
}

export interface Inline {
  graphic: string;
  width: number;
  height: number;
  alt?: string;
}

/** What goes into a `<w:drawing>` that sits in the line, as a character does. */
export const inlineMarkup = (id: number, { graphic, width, height, alt = '' }: Inline): string =>
  `<wp:inline xmlns:wp="${SCHEMAS}/drawingml/2006/wordprocessingDrawing"><wp:extent cx="${width}" cy="${height}"/><wp:docPr id="${id}" name="Drawing ${id}" descr="${escapeXml(alt)}"/>${graphic}</wp:inline>`;

export const pictureGraphic = (picture: string): string =>
  `<a:graphic xmlns:a="${SCHEMAS}/drawingml/2006/main"><a:graphicData xmlns:pic="${SCHEMAS}/drawingml/2006/picture" uri="${SCHEMAS}/drawingml/2006/picture">${picture}</a:graphicData></a:graphic>`;
