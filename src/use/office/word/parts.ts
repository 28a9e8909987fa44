import type { Package } from '../package/package.ts';
import { type Element, escapeXml } from '../package/xml.ts';
import { qualified } from '../text/elements.ts';

export function partOfType(parts: Package, type: string): Element | undefined {
  const link = parts.related(parts.main, type).find(({ part }) => parts.has(part));
  return link && parts.xml(link.part);
}

/** The document's settings, numbering or comments, made if it has none. */
export function ensurePart(parts: Package, type: string): Element {
  const existing = partOfType(parts, type);
  if (existing) return existing;
  const main = parts.xml(parts.main);
  const namespace = main.get(main.prefix ? `xmlns:${main.prefix.slice(0, -1)}` : 'xmlns');
  const markup = `<w:${type} xmlns:w="${escapeXml(namespace ?? '')}"/>`;
  return parts.xml(parts.add(parts.main, type, `${parts.folder}/${type}.xml`, `wordprocessingml.${type}`, markup).part);
}

/** Markup that is written with `w:`, under the prefix that this element's part uses. It must hold no one's text. */
export const prefixed = (element: Element, markup: string): string =>
  markup.replace(/(?<=<\/?)w:/g, element.prefix).replace(/(?<= )w:/g, () => qualified(element, ''));
