import { UseError } from '../errors.ts';
import type { Item } from './core/editor.ts';
import { kindOf } from './formats.ts';
import type { Package } from './package/package.ts';

export const PAGE_CHARACTERS = 24_000;

/** As many items as fit one answer. `next` is the offset of the rest. */
export function pageOf(
  items: Iterable<Item>,
  offset = 0,
  keep = (_item: Item) => true,
): { items: Item[]; next?: number } {
  const page: Item[] = [];
  let index = 0;
  let size = 0;
  for (const item of items) {
    if (!keep(item) || index++ < offset) continue;
    size += JSON.stringify(item).length;
    if (size > PAGE_CHARACTERS && page.length > 0) return { items: page, next: index - 1 };
    page.push(item);
  }
  return { items: page };
}

/** Checks every checksum, link and piece of XML, but not the XML schemas. */
export function problemsIn(parts: Package): string[] {
  const problems = new Set<string>();
  const check = (name: string, test: () => void): void => {
    try {
      test();
    } catch (error) {
      if (!(error instanceof UseError)) throw error;
      problems.add(`${name}: ${error.message}`);
    }
  };
  for (const name of ['', ...parts.names])
    check(name || '/', () => {
      if (/\.(xml|rels)$/i.test(name)) {
        const root = parts.xml(name);
        for (const lazy of (root.local === 'sst' ? root : root.child('sheetData'))?.children() ?? [])
          lazy.copy().children();
      } else if (name) parts.bytes(name);
      if (name && !name.startsWith('[') && !parts.contentType(name)) problems.add(`${name} has no content type.`);
      for (const { part, element } of parts.related(name))
        if (!parts.has(part) && !element.get('Target')?.startsWith('#'))
          problems.add(`${name || '/'} links to ${part}, which is missing.`);
    });
  check('/', () => kindOf(parts).edit(parts).outline());
  return [...problems].slice(0, 50);
}
