// What a read says of slides, shapes and their paragraphs.
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Context, Details } from '../text/context.ts';
import { closest, isTrue } from '../text/elements.ts';
import { removeWithLinks, targetOf } from '../text/links.ts';
import { graphicOf } from '../text/objects.ts';
import type { Piece } from '../text/pieces.ts';
import { chartsIn, spansOf, textsWhere } from '../text/spans.ts';
import { describeComment } from './comments.ts';
import { labelsIn } from './lists.ts';
import { roleOf } from './placeholders.ts';

const propertiesOf = (shape: Element): Element | undefined => shape.children()[0]?.child('cNvPr');

/** PowerPoint calls a file damaged if an animation or a connector names a shape that is gone. */
function forgetShape(shapes: Element, id: string | undefined): void {
  for (const end of shapes.all(['stCxn', 'endCxn'])) if (end.get('id') === id) end.remove();
  const slide = closest(shapes, 'sld');
  for (const target of slide?.all(['spTgt', 'bldP', 'bldGraphic', 'bldDgm', 'bldOleChart'], ['cSld']) ?? []) {
    if (target.get('spid') !== id) continue;
    let step = target.local === 'spTgt' ? closest(target, 'par', 'seq', 'video', 'audio') : target;
    while (step?.parent?.children().length === 1) step = closest(step.parent, 'par', 'seq', 'bldLst', 'timing');
    step?.remove();
  }
}

/** `slides` gives the slides' parts, in order. */
export function slideContext(parts: Package, slides: () => string[]): Context {
  const labels = new Map<Element, ReturnType<typeof labelsIn>>();

  function addressOf(link: Element | undefined): string | undefined {
    const target = targetOf(parts, link);
    const index = target && parts.has(target) ? slides().indexOf(target) : -1;
    return index >= 0 ? `/slide[${index + 1}]` : (target ?? link?.get('action'));
  }

  function describeParagraph(paragraph: Element, pieces: Piece[]): Details {
    const body = paragraph.parent as Element;
    if (!labels.has(body)) labels.set(body, labelsIn(parts, body));
    const shift = ({ look }: Piece): number => Number.parseFloat(look?.get('baseline') ?? '0');
    return {
      ...labels.get(body)?.get(paragraph),
      links: spansOf(pieces, ({ look }) => addressOf(look?.child('hlinkClick'))).map(({ key, text }) => ({
        text,
        to: key,
      })),
      fields: paragraph.children('fld').map((field) => ({ text: field.child('t')?.text, code: field.get('type') })),
      struck: textsWhere(pieces, ({ look }) => (look?.get('strike') ?? 'noStrike') !== 'noStrike'),
      superscript: textsWhere(pieces, (piece) => shift(piece) > 0),
      subscript: textsWhere(pieces, (piece) => shift(piece) < 0),
    };
  }

  function describeShape(shape: Element): Details {
    const properties = propertiesOf(shape);
    const { type, label } = graphicOf(parts, shape);
    const hasText = shape.child('txBody') !== undefined || shape.all('tbl').length > 0;
    const nameAt = (end: string): string | undefined => {
      const id = shape.all(end)[0]?.get('id');
      return (
        id &&
        closest(shape, 'spTree')
          ?.all('cNvPr')
          .find((each) => each.get('id') === id)
          ?.get('name')
      );
    };
    return {
      ...(!hasText && { value: null, name: properties?.get('name') }),
      ...(type !== 'shape' && { type }),
      [type === 'diagram' || type === 'object' ? 'content' : 'alt']: label,
      role: roleOf(shape)?.replace(/^(obj|body)$/, ''),
      link: !['video', 'audio'].includes(type) && addressOf(properties?.child('hlinkClick')),
      hidden: isTrue(properties?.get('hidden')),
      charts: chartsIn(parts, shape),
      ...(shape.local === 'cxnSp' && { from: nameAt('stCxn'), to: nameAt('endCxn') }),
    };
  }

  return {
    parts,
    notes: new Set(),
    describe(element, pieces) {
      if (element.local === 'p') return describeParagraph(element, pieces);
      if (element.local === 'cm' || element.local === 'reply') return describeComment(parts, element);
      if (element.local === 'spTree')
        return { hiddenSlide: /^(0|false)$/.test(closest(element, 'sld')?.get('show') ?? '') };
      // A page of notes opens with a picture of its slide.
      if (roleOf(element) === 'sldImg') return undefined;
      return propertiesOf(element) ? describeShape(element) : {};
    },
    discard(element) {
      const shapes = closest(element, 'spTree');
      if (shapes)
        for (const each of element.all('cNvPr', ['Fallback']))
          if (each.get('id') !== '0') forgetShape(shapes, each.get('id'));
      removeWithLinks(parts, element);
    },
  };
}
