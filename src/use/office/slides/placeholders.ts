// A placeholder takes its place and its look from the slide's layout, and that from the master.
import { posix } from 'node:path';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Place } from '../text/tree.ts';

export const TITLES = ['title', 'ctrTitle'];
export const BODIES = ['body', 'obj'];

export const shapesOf = (parts: Package, part: string): Element => parts.xml(part).need('cSld').need('spTree');
const typeOf = (placeholder: Element): string => placeholder.get('type') ?? 'obj';
const placeholderOf = (shape: Element | undefined): Element | undefined =>
  shape?.children()[0]?.child('nvPr')?.child('ph');

export function roleOf(shape: Element | undefined): string | undefined {
  const own = placeholderOf(shape);
  return own && typeOf(own);
}

export const placeholder = (root: Element, types: string[]): Element | undefined =>
  root.all('ph').find((each) => types.includes(typeOf(each)));

/** The shape, those that it inherits from, and its master. */
export function lineageOf(parts: Package, shape: Element): { shapes: Element[]; master?: Element } {
  const own = placeholderOf(shape);
  const [layout] = own ? parts.related(parts.partOf(shape), 'slideLayout') : [];
  if (!own || !layout || !parts.has(layout.part)) return { shapes: [shape] };
  const [link] = parts.related(layout.part, 'slideMaster');
  const master = link && parts.xml(link.part);
  const kin = TITLES.includes(typeOf(own))
    ? TITLES
    : ['dt', 'ftr', 'sldNum'].includes(typeOf(own))
      ? [typeOf(own)]
      : BODIES;
  const inLayout = parts
    .xml(layout.part)
    .all('ph')
    .find((each) => (each.get('idx') ?? '0') === (own.get('idx') ?? '0'));
  const inherited = [inLayout, master && placeholder(master, kin)].flatMap(
    (each) => each?.parent?.parent?.parent ?? [],
  );
  return { shapes: [shape, ...inherited], master };
}

/** The text that slides show from their layouts and masters. A placeholder's text there is only a prompt. */
export function inheritedTexts(parts: Package, slides: string[]): Place[] {
  const linked = (from: string[], type: string): string[] =>
    [...new Set(from.flatMap((each) => parts.related(each, type).map(({ part }) => part)))].filter((part) =>
      parts.has(part),
    );
  const layouts = linked(slides, 'slideLayout');
  return [...layouts, ...linked(layouts, 'slideMaster')].flatMap((part) =>
    shapesOf(parts, part)
      .all('sp', ['Fallback'])
      .map((element, at) => ({ node: `/${posix.basename(part, '.xml')}/shape[${at + 1}]`, element }))
      .filter(({ element }) => !roleOf(element) && element.all('t').some(({ text }) => text.trim())),
  );
}
