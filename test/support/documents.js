import { kindOf } from '../../src/use/office/formats.ts';
import { Package } from '../../src/use/office/package/package.ts';
import { readZip, writeZip } from '../../src/use/office/package/zip.ts';
import { documentParts, links, zipOf } from './office.js';

const SCHEMAS = 'http://schemas.openxmlformats.org';
const NAMESPACES = Object.entries({
  w: 'wordprocessingml/2006/main',
  m: 'officeDocument/2006/math',
  r: 'officeDocument/2006/relationships',
  a: 'drawingml/2006/main',
  mc: 'markup-compatibility/2006',
})
  .map(([prefix, path]) => `xmlns:${prefix}="${SCHEMAS}/${path}"`)
  .join(' ');

export const run = (text, look = '') =>
  `<w:r>${look && `<w:rPr>${look}</w:rPr>`}<w:t xml:space="preserve">${text}</w:t></w:r>`;
export const tracked = (kind, content = '', id = 7) => `<w:${kind} w:id="${id}" w:author="Ann">${content}</w:${kind}>`;
export const fieldMark = (type) => `<w:r><w:fldChar w:fldCharType="${type}"/></w:r>`;
export const field = (code, result) =>
  `${fieldMark('begin')}<w:r><w:instrText>${code}</w:instrText></w:r>${fieldMark('separate')}${result}${fieldMark('end')}`;

/** A document's entries. `others` gives the content of parts such as `numbering`. The link `site` leads to the web. */
export function documentOf(body, others = {}) {
  const site = `<Relationship Id="site" Type="${SCHEMAS}/officeDocument/2006/relationships/hyperlink" Target="https://example.com/a%20b" TargetMode="External"/>`;
  const own = links(...Object.keys(others).map((type) => [type, `${type}.xml`]));
  return readZip(
    zipOf({
      ...documentParts(''),
      'word/document.xml': `<w:document ${NAMESPACES}><w:body>${body}</w:body></w:document>`,
      'word/_rels/document.xml.rels': own.replace('</', `${site}</`),
      ...Object.fromEntries(
        Object.entries(others).map(([type, content]) => [
          `word/${type}.xml`,
          `<w:${type} ${NAMESPACES}>${content}</w:${type}>`,
        ]),
      ),
    }),
  );
}

/** What a read gives, after a save. */
export function itemsOf(entries, node = '/') {
  const parts = new Package(readZip(writeZip(entries)));
  return [...kindOf(parts).edit(parts).read(node)];
}

export const xmlOf = (entries, part = 'word/document.xml') => new Package(entries).text(part);

export const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);
