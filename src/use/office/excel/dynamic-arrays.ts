import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { NAMESPACE } from './model/styles.ts';

const TYPE =
  'metadataType name="XLDAPR" minSupportedVersion="120000" copy="1" pasteAll="1" pasteValues="1" merge="1" splitFirst="1" rowColShift="1" clearFormats="1" clearComments="1" assign="1" coerce="1" cellMeta="1"';
const PROPERTIES =
  '<xda:dynamicArrayProperties xmlns:xda="http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray" fDynamic="1" fCollapsed="0"/>';

/** The place of the first child that `matches`, from 0. `markup` is added if there is none. */
function indexOrAdd(list: Element, matches: (child: Element) => boolean, markup: string): number {
  if (!list.children().some(matches)) {
    list.insert(markup);
    list.set('count', list.children().length);
  }
  return list.children().findIndex(matches);
}

/** The `cm` of a cell whose array formula spills. Without it, Excel shows a fixed one in braces. */
export function dynamicArrayMark(parts: Package): number {
  const root = parts.xml(
    parts.related(parts.main, 'sheetMetadata')[0]?.part ??
      parts.add(
        parts.main,
        'sheetMetadata',
        'xl/metadata.xml',
        'spreadsheetml.sheetMetadata',
        `<metadata ${NAMESPACE}/>`,
      ).part,
  );
  const p = root.prefix;
  const isOurs = (each: Element) => each.get('name') === 'XLDAPR';
  const type = indexOrAdd(root.ensure('metadataTypes'), isOurs, `<${p}${TYPE}/>`) + 1;
  const blocks =
    root.children('futureMetadata').find(isOurs) ??
    root.insert(`<${p}futureMetadata name="XLDAPR"/>`, root.children('cellMetadata', 'valueMetadata', 'extLst')[0]);
  const block = indexOrAdd(
    blocks,
    ({ inner }) => inner.includes('fCollapsed="0"'),
    `<${p}bk><${p}extLst><${p}ext uri="{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}">${PROPERTIES}</${p}ext></${p}extLst></${p}bk>`,
  );
  const isRecord = (each: Element) =>
    each.child('rc')?.get('t') === `${type}` && each.child('rc')?.get('v') === `${block}`;
  return (
    1 +
    indexOrAdd(
      root.ensure('cellMetadata', ['valueMetadata', 'extLst']),
      isRecord,
      `<${p}bk><${p}rc t="${type}" v="${block}"/></${p}bk>`,
    )
  );
}
