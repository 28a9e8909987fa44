import type { ListKind } from '../core/editor.ts';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { closest, ensureAfter } from '../text/elements.ts';
import { bulletSign, numeral } from '../text/numerals.ts';
import { INDENT } from './markup.ts';
import { BODIES, lineageOf, roleOf } from './placeholders.ts';

const BULLETS = ['buNone', 'buChar', 'buBlip', 'buAutoNum'];
const FORMATS: Record<string, string> = {
  arabic: 'decimal',
  alphaLc: 'lowerLetter',
  alphaUc: 'upperLetter',
  romanLc: 'lowerRoman',
  romanUc: 'upperRoman',
  circleNumDb: 'decimalEnclosedCircle',
};
const PUNCTUATION: Record<string, string> = { Period: '#.', ParenR: '#)', ParenBoth: '(#)' };

const depthOf = (paragraph: Element): number => Number(paragraph.child('pPr')?.get('lvl') ?? 0);

/** The list styles that hold for a text body, nearest first. */
function stylesOf(parts: Package, body: Element): (Element | undefined)[] {
  const shape = closest(body, 'sp');
  const { shapes, master } = shape ? lineageOf(parts, shape) : { shapes: [] };
  const isBody = [...BODIES, 'subTitle'].includes(roleOf(shape) ?? '');
  return [
    ...shapes.map((each) => each.child('txBody')?.child('lstStyle')),
    isBody ? master?.child('txStyles')?.child('bodyStyle') : undefined,
  ];
}

const bulletOf = (paragraph: Element, styles: (Element | undefined)[]): Element | undefined =>
  [paragraph.child('pPr'), ...styles.map((style) => style?.child(`lvl${depthOf(paragraph) + 1}pPr`))]
    .flatMap((properties) => properties?.children(...BULLETS) ?? [])
    .at(0);

/** The number or bullet of each paragraph of a text body that has one, and its level from 1. */
export function labelsIn(parts: Package, body: Element): Map<Element, { list?: string; level?: number }> {
  const styles = stylesOf(parts, body);
  const counts: ({ scheme: string; number: number } | undefined)[] = [];
  const labelOf = (paragraph: Element): string | undefined => {
    const [depth, bullet] = [depthOf(paragraph), bulletOf(paragraph, styles)];
    if (!paragraph.text.trim()) return undefined;
    const before = counts.splice(depth)[0];
    if (bullet?.local !== 'buAutoNum')
      return bullet && bullet.local !== 'buNone' ? bulletSign(bullet.get('char') ?? '') : undefined;
    const [type = '', start = '1'] = [bullet.get('type'), bullet.get('startAt')];
    const number = before?.scheme === type + start ? before.number + 1 : Number(start);
    counts[depth] = { scheme: type + start, number };
    const [, format = type, ending = ''] = /^(.*?)(Period|ParenR|ParenBoth|Plain)$/.exec(type) ?? [];
    return (PUNCTUATION[ending] ?? '#').replace('#', numeral(number, FORMATS[format] ?? format));
  };
  return new Map(
    body
      .children('p')
      .map((each) => [each, { list: labelOf(each), level: depthOf(each) ? depthOf(each) + 1 : undefined }]),
  );
}

export function setList(
  parts: Package,
  paragraph: Element,
  kind: ListKind | undefined,
  level: number | undefined,
): void {
  const properties = ensureAfter(paragraph, 'pPr');
  const own = properties.children(...BULLETS)[0];
  const styles = stylesOf(parts, paragraph.parent as Element);
  const kindOf = (bullet: Element | undefined): ListKind =>
    !bullet || bullet.local === 'buNone' ? 'none' : bullet.local === 'buAutoNum' ? 'number' : 'bullet';
  const wanted = kind ?? (own && kindOf(own));
  if (level) properties.set('lvl', level > 1 ? level - 1 : undefined);
  if (!wanted) return;
  if (kindOf(own) !== wanted) own?.remove();
  const isInherited = !own?.parent && kindOf(bulletOf(paragraph, styles)) === wanted;
  const isListed = wanted !== 'none';
  properties.set('marL', isInherited ? undefined : INDENT * (depthOf(paragraph) + Number(isListed)));
  properties.set('indent', isInherited ? undefined : isListed ? -INDENT : 0);
  if (isInherited || own?.parent) return;
  const markup = { none: 'buNone', bullet: 'buChar char="•"', number: 'buAutoNum type="arabicPeriod"' }[wanted];
  properties.insert(`<${properties.prefix}${markup}/>`, properties.children('tabLst', 'defRPr', 'extLst')[0]);
}
