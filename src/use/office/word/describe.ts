// What a read says of a paragraph's runs, besides their text.
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Details } from '../text/context.ts';
import { attributeOf, closest, isOn, settingOf } from '../text/elements.ts';
import { targetOf } from '../text/links.ts';
import { codeOf, Field, type Piece } from '../text/pieces.ts';
import { abridged, chartsIn, scopeTexts, textsWhere } from '../text/spans.ts';
import { type Styles, styleOf } from './styles.ts';

/** A citation's code can run to pages. */
const MAX_CODE = 100;

const address = (url: string | undefined, anchor: string | undefined): string =>
  (url ?? '') + (anchor ? `#${anchor}` : '');

/** A check box or a drop-down list of an old form keeps its value beside its code. */
function formValue({ markup }: Field): string | undefined {
  const data = markup[0]?.child('ffData');
  const [box, list] = [data?.child('checkBox'), data?.child('ddList')];
  if (box) return isOn(box.child('checked') ?? box.child('default')) ? '☒' : '☐';
  return attributeOf(list?.children('listEntry')[Number(settingOf(list, 'result') ?? 0)], 'val');
}

function linksAndFields(parts: Package, pieces: Piece[]): Details {
  const links: object[] = [];
  const fields: object[] = [];
  const ruby: object[] = [];
  for (const [scope, text] of scopeTexts(pieces)) {
    const code = codeOf(scope);
    if (code?.startsWith('HYPERLINK')) {
      const [, quoted, bare] = /^HYPERLINK\s+(?:\\[hmn]\s+)*(?:"([^"]*)"|([^\s\\]\S*))/.exec(code) ?? [];
      links.push({ text, to: address(quoted ?? bare, /\\l\s+"([^"]*)"/.exec(code)?.[1]) });
    } else if (scope instanceof Field)
      fields.push({ text: formValue(scope) ?? text, code: abridged(code ?? '', MAX_CODE) });
    else if (code) fields.push({ text, code: abridged(code, MAX_CODE) });
    else if (scope.local === 'hyperlink')
      links.push({ text, to: address(targetOf(parts, scope), attributeOf(scope, 'anchor')) });
    else if (scope.local === 'ruby')
      ruby.push({
        text,
        reading: scope
          .child('rt')
          ?.all('t')
          .map((each) => each.text)
          .join(''),
      });
  }
  for (const { kind, element } of pieces) {
    const link = kind === 'object' && element.all('hlinkClick', ['Fallback', 'txbxContent'])[0];
    if (link) links.push({ of: 'picture', to: targetOf(parts, link) });
  }
  return { links, fields, ruby };
}

export function describeRuns(parts: Package, styles: Styles, paragraph: Element, pieces: Piece[]): Details {
  const inherited = styles.properties(styleOf(paragraph), 'rPr');
  const property = ({ look }: Piece, name: string): Element | undefined =>
    look?.child(name) ??
    [...styles.properties(settingOf(look, 'rStyle'), 'rPr'), ...inherited]
      .find((each) => each.child(name))
      ?.child(name);
  const shifted = (direction: string): string[] =>
    textsWhere(pieces, (piece) => attributeOf(property(piece, 'vertAlign'), 'val') === direction);
  const own = (local: string, name: string): string[] =>
    paragraph.all(local, ['txbxContent', 'Fallback']).flatMap((each) => attributeOf(each, name) ?? []);
  return {
    ...linksAndFields(parts, pieces),
    struck: textsWhere(pieces, (piece) => isOn(property(piece, 'strike')) || isOn(property(piece, 'dstrike'))),
    hidden: textsWhere(pieces, (piece) => isOn(property(piece, 'vanish'))),
    highlighted: textsWhere(pieces, (piece) => (settingOf(piece.look, 'highlight') ?? 'none') !== 'none'),
    superscript: shifted('superscript'),
    subscript: shifted('subscript'),
    placeholder: textsWhere(pieces, ({ element }) =>
      isOn(closest(element, 'sdt')?.child('sdtPr')?.child('showingPlcHdr')),
    ),
    charts: pieces.flatMap(({ kind, element }) => (kind === 'object' ? chartsIn(parts, element) : [])),
    comments: own('commentReference', 'id').map(Number),
    // Word names its own bookmarks with an underscore.
    bookmarks: own('bookmarkStart', 'name').filter((name) => !name.startsWith('_')),
    sectionEnd: paragraph.child('pPr')?.child('sectPr') !== undefined,
  };
}
