import type { Element } from '../package/xml.ts';

/** An attribute under any prefix. */
export const attributeOf = (element: Element | undefined, name: string): string | undefined =>
  element?.get(`\\w+:${name}`);
export const settingOf = (element: Element | undefined, child: string): string | undefined =>
  attributeOf(element?.child(child), 'val');
export const isOn = (flag: Element | undefined): boolean =>
  flag !== undefined && !['0', 'false', 'off'].includes(attributeOf(flag, 'val') ?? '');
export const isTrue = (value: string | undefined): boolean => value === '1' || value === 'true';

/** The name for one of Word's attributes, which needs a prefix even in a part whose elements have none. */
export function qualified(element: Element, attribute: string): string {
  if (element.prefix) return element.prefix + attribute;
  if (element.parent?.name) return qualified(element.parent, attribute);
  element.set('xmlns:w', element.get('xmlns'));
  return `w:${attribute}`;
}

/** The element itself or its nearest ancestor with one of these names. */
export function closest(element: Element | undefined, ...locals: string[]): Element | undefined {
  return !element || locals.includes(element.local) ? element : closest(element.parent, ...locals);
}

/** The element itself and its descendants with one of these names, without the copies kept for old programs. */
export const within = (element: Element, ...locals: string[]): Element[] =>
  element.all(locals, ['Fallback'], locals.includes(element.local) ? [element] : []);

/** The paragraphs of slides, charts and diagrams are DrawingML. */
export const isDrawn = (element: Element): boolean => closest(element, 'txBody', 'rich', 'pt') !== undefined;

export function previous(element: Element): Element | undefined {
  const siblings = element.parent?.children() ?? [];
  return siblings[siblings.indexOf(element) - 1];
}

/** The child, made if missing and put straight after the last of `predecessors`, as the schema's order demands. */
export function ensureAfter(parent: Element, local: string, predecessors: string[] = []): Element {
  const next = parent.children().find((child) => !predecessors.includes(child.local));
  return parent.child(local) ?? parent.insert(`<${parent.prefix}${local}/>`, next);
}

export function move(elements: Element[], parent: Element, before?: Element): void {
  for (const element of elements) {
    element.remove();
    parent.content.splice(before ? parent.content.indexOf(before) : parent.content.length, 0, element);
    element.parent = parent;
  }
  parent.touch();
}

export function unwrap(element: Element): void {
  move(element.children(), element.parent as Element, element);
  element.remove();
}

export function rename(element: Element, local: string, attributes = element.attributes): Element {
  const name = element.prefix + local;
  const renamed = element.after(`<${name}${attributes}>${element.inner}</${name}>`);
  element.remove();
  return renamed;
}
