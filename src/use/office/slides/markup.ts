import { type Package, RELATIONS, SCHEMAS } from '../package/package.ts';

const A = `xmlns:a="${SCHEMAS}/drawingml/2006/main"`;
export const NAMESPACES = `${A} xmlns:p="${SCHEMAS}/presentationml/2006/main" xmlns:r="${RELATIONS}"`;

/** Of each level of a list, in EMU. */
export const INDENT = 342900;

export type Box = [x: number, y: number, width: number, height: number];
export const titleBox = (width: number, height: number): Box => [
  width * 0.06,
  height * 0.05,
  width * 0.88,
  height * 0.16,
];
export const bodyBox = (width: number, height: number): Box => [
  width * 0.06,
  height * 0.24,
  width * 0.88,
  height * 0.68,
];

function position(box: Box): string {
  const [x, y, width, height] = box.map(Math.round);
  return `<a:off x="${x}" y="${y}"/><a:ext cx="${width}" cy="${height}"/>`;
}

/** A shape that takes its place from a layout's `placeholder`, or from `box`. */
export function textShape(id: number, placeholder: string | undefined, box?: Box): string {
  const place = box ? `<a:xfrm>${position(box)}</a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom>` : '';
  const role = placeholder === undefined ? '' : `<p:ph${placeholder}/>`;
  return `<p:sp><p:nvSpPr><p:cNvPr id="${id}" name="Text ${id}"/><p:cNvSpPr${role ? '' : ' txBox="1"'}/><p:nvPr>${role}</p:nvPr></p:nvSpPr><p:spPr>${place}</p:spPr><p:txBody><a:bodyPr/><a:p/></p:txBody></p:sp>`;
}

export function tableShape(id: number, rows: number, columns: number, [x, y, width]: Box): string {
  const height = 370840;
  const line = '<a:solidFill><a:schemeClr val="tx1"/></a:solidFill>';
  const borders = [...'LRTB'].map((side) => `<a:ln${side} w="6350">${line}</a:ln${side}>`).join('');
  const cell = `<a:tc><a:txBody><a:bodyPr/><a:p/></a:txBody><a:tcPr>${borders}</a:tcPr></a:tc>`;
  const grid = `<a:gridCol w="${Math.round(width / columns)}"/>`.repeat(columns);
  const table = `<a:tbl><a:tblPr/><a:tblGrid>${grid}</a:tblGrid>${`<a:tr h="${height}">${cell.repeat(columns)}</a:tr>`.repeat(rows)}</a:tbl>`;
  const graphic = `<a:graphic><a:graphicData uri="${SCHEMAS}/drawingml/2006/table">${table}</a:graphicData></a:graphic>`;
  return frameShape(id, 'Table', [x, y, width, height * rows], graphic);
}

export const frameShape = (id: number, name: string, box: Box, graphic: string): string =>
  `<p:graphicFrame ${NAMESPACES}><p:nvGraphicFramePr><p:cNvPr id="${id}" name="${name} ${id}"/><p:cNvGraphicFramePr/><p:nvPr/></p:nvGraphicFramePr><p:xfrm>${position(box)}</p:xfrm>${graphic}</p:graphicFrame>`;

export const page = (kind: string, shapes: string, rest = ''): string =>
  `<p:${kind} ${NAMESPACES}><p:cSld><p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>${shapes}</p:spTree></p:cSld>${rest}</p:${kind}>`;

const ACCENTS = {
  accent1: '4472C4',
  accent2: 'ED7D31',
  accent3: 'A5A5A5',
  accent4: 'FFC000',
  accent5: '5B9BD5',
  accent6: '70AD47',
  hlink: '0563C1',
  folHlink: '954F72',
};

export const COLOR_MAP = `<p:clrMap bg1="lt1" tx1="dk1" bg2="lt2" tx2="dk2" ${Object.keys(ACCENTS)
  .map((name) => `${name}="${name}"`)
  .join(' ')}/>`;

export function theme(): string {
  const colors = Object.entries({ dk1: '000000', lt1: 'FFFFFF', dk2: '44546A', lt2: 'E7E6E6', ...ACCENTS })
    .map(([name, color]) => `<a:${name}><a:srgbClr val="${color}"/></a:${name}>`)
    .join('');
  const font = '<a:latin typeface="Calibri"/><a:ea typeface=""/><a:cs typeface=""/>';
  const fill = '<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>';
  const formats = Object.entries({
    fill,
    ln: `<a:ln>${fill}</a:ln>`,
    effect: '<a:effectStyle><a:effectLst/></a:effectStyle>',
    bgFill: fill,
  })
    .map(([name, style]) => `<a:${name}StyleLst>${style.repeat(3)}</a:${name}StyleLst>`)
    .join('');
  return `<a:theme ${A} name="Plain"><a:themeElements><a:clrScheme name="Plain">${colors}</a:clrScheme><a:fontScheme name="Plain"><a:majorFont>${font}</a:majorFont><a:minorFont>${font}</a:minorFont></a:fontScheme><a:fmtScheme name="Plain">${formats}</a:fmtScheme></a:themeElements></a:theme>`;
}

export function createPresentation(parts: Package, contentType: string): void {
  const size = [12192000, 6858000] as const;
  const shapes =
    textShape(2, ' type="title"', titleBox(...size)) + textShape(3, ' type="body" idx="1"', bodyBox(...size));
  const font = (points: number): string =>
    `<a:defRPr sz="${points}00"><a:solidFill><a:schemeClr val="tx1"/></a:solidFill><a:latin typeface="+mn-lt"/></a:defRPr>`;
  const levels = [24, 20, 18, 16, 16].map(
    (points, at) =>
      `<a:lvl${at + 1}pPr marL="${INDENT * (at + 1)}" indent="-${INDENT}"><a:buChar char="•"/>${font(points)}</a:lvl${at + 1}pPr>`,
  );
  const rules = `${COLOR_MAP}<p:sldLayoutIdLst><p:sldLayoutId id="2147483649" r:id="rId1"/></p:sldLayoutIdLst><p:txStyles><p:titleStyle><a:lvl1pPr>${font(40)}</a:lvl1pPr></p:titleStyle><p:bodyStyle>${levels.join('')}</p:bodyStyle></p:txStyles>`;
  const root = `<p:presentation ${NAMESPACES}><p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="rId1"/></p:sldMasterIdLst><p:sldSz cx="${size[0]}" cy="${size[1]}"/><p:notesSz cx="6858000" cy="9144000"/></p:presentation>`;
  const add = (from: string, type: string, xml: string): string =>
    parts.add(from, type, `ppt/${type}s/${type}#.xml`, `presentationml.${type}`, xml).part;
  const main = parts.add('', 'officeDocument', 'ppt/presentation.xml', contentType, root).part;
  const master = add(main, 'slideMaster', page('sldMaster', shapes, rules));
  parts.relate(add(master, 'slideLayout', page('sldLayout', shapes)), 'slideMaster', master);
  parts.relate(main, 'theme', parts.add(master, 'theme', 'ppt/theme/theme1.xml', 'theme', theme()).part);
}
