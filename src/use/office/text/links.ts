import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { attributeOf } from './elements.ts';

/** Where a relationship that an element names leads: an address, or a part of the package. */
export function targetOf(parts: Package, element: Element | undefined, attribute = 'id'): string | undefined {
  const id = attributeOf(element, attribute);
  return element && id ? parts.link(parts.partOf(element), id)?.part : undefined;
}

/** The XML part that an element names, unless it is missing. */
export function linkedXml(parts: Package, element: Element | undefined, attribute = 'id'): Element | undefined {
  const part = targetOf(parts, element, attribute);
  return part && parts.has(part) ? parts.xml(part) : undefined;
}

/** Removes an element, and the pictures, charts and addresses that only it used. */
export function removeWithLinks(parts: Package, element: Element): void {
  const part = parts.partOf(element);
  const ids = [...element.outer.matchAll(/\s\w+:(?:id|embed|link|dm|lo|qs|cs)=["']([^"'\d][^"']*)/g)];
  element.remove();
  const rest = ids.length > 0 ? parts.xml(part).outer : '';
  for (const [, id = ''] of ids) {
    const link = parts.link(part, id);
    if (link && !rest.includes(`"${id}"`) && !rest.includes(`'${id}'`)) parts.unlink(link);
  }
}
