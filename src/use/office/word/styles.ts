import { invalid } from '../core/errors.ts';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { attributeOf, settingOf } from '../text/elements.ts';
import { partOfType } from './parts.ts';

const nameOf = (style: Element): string => settingOf(style, 'name') ?? '';
export const styleOf = (paragraph: Element): string | undefined => settingOf(paragraph.child('pPr'), 'pStyle');

export class Styles {
  readonly #parts: Package;
  #byId: Map<string | undefined, Element> | undefined;

  constructor(parts: Package) {
    this.#parts = parts;
  }

  get #all(): Map<string | undefined, Element> {
    const styles = (): Element[] => partOfType(this.#parts, 'styles')?.children('style') ?? [];
    this.#byId ??= new Map(styles().map((style) => [attributeOf(style, 'styleId'), style]));
    return this.#byId;
  }

  get #ofParagraphs(): Element[] {
    return [...this.#all.values()].filter((style) => attributeOf(style, 'type') === 'paragraph');
  }

  get names(): string[] {
    return this.#ofParagraphs.map(nameOf);
  }

  /** Ids differ between languages, so the name that users see works too. */
  find(wanted: string): string | undefined {
    const plain = (name = ''): string => name.replaceAll(' ', '').toLowerCase();
    const isWanted = (style: Element): boolean =>
      [attributeOf(style, 'styleId'), nameOf(style)].some((name) => plain(name) === plain(wanted));
    return attributeOf(this.#ofParagraphs.find(isWanted), 'styleId');
  }

  need(wanted: string): string {
    const id = this.find(wanted);
    if (!id) throw invalid(`The document has no style "${wanted}".`, `It has: ${this.names.join(', ')}.`);
    return id;
  }

  isHeading(paragraph: Element): boolean {
    return this.properties(styleOf(paragraph), 'pPr').some((each) => each.child('outlineLvl'));
  }

  /** The paragraph or run properties of a style, and of those that it is based on, nearest first. */
  properties(id: string | undefined, kind: 'pPr' | 'rPr'): Element[] {
    const chain = new Set<Element>();
    for (let style = id && this.#all.get(id); style && !chain.has(style); ) {
      chain.add(style);
      const base = settingOf(style, 'basedOn');
      style = base && this.#all.get(base);
    }
    return [...chain].flatMap((style) => style.child(kind) ?? []);
  }
}
