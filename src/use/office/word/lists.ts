// A paragraph names its list and level, and its number is counted from the paragraphs before it.
import type { ListKind } from '../core/editor.ts';
import { nextId, type Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { attributeOf, ensureAfter, isOn, previous, settingOf, within } from '../text/elements.ts';
import { bulletSign, numeral } from '../text/numerals.ts';
import { ensurePart, partOfType, prefixed } from './parts.ts';
import { type Styles, styleOf } from './styles.ts';

const LEVELS = 9;
const BEFORE_NUMBERING = ['pStyle', 'keepNext', 'keepLines', 'pageBreakBefore', 'framePr', 'widowControl'];

interface List {
  /** Lists with one definition count on from each other. */
  definition: Element;
  levels: (Element | undefined)[];
  /** Where this list starts a level anew. */
  restarts: (string | undefined)[];
}

const atLevel = (holder: Element, local: string, level: number): Element | undefined =>
  holder.children(local).find((each) => Number(attributeOf(each, 'ilvl')) === level);
const formatOf = (level: Element | undefined): string | undefined =>
  attributeOf(level?.child('numFmt') ?? level?.all('numFmt').at(-1), 'val');

export class Lists {
  readonly #parts: Package;
  readonly #styles: Styles;
  readonly #lists = new Map<string, List | undefined>();

  constructor(parts: Package, styles: Styles) {
    this.#parts = parts;
    this.#styles = styles;
  }

  #list(id: string): List | undefined {
    if (this.#lists.has(id)) return this.#lists.get(id);
    this.#lists.set(id, undefined);
    const find = (local: string, key: string | undefined): Element | undefined =>
      partOfType(this.#parts, 'numbering')
        ?.children(local)
        .find((each) => attributeOf(each, `${local}Id`) === key);
    const instance = find('num', id);
    const own = find('abstractNum', settingOf(instance, 'abstractNumId'));
    if (!instance || !own) return undefined;
    const linked = settingOf(
      this.#styles.properties(settingOf(own, 'numStyleLink'), 'pPr')[0]?.child('numPr'),
      'numId',
    );
    const definition = (linked && this.#list(linked)?.definition) || own;
    const overrides = Array.from({ length: LEVELS }, (_, level) => atLevel(instance, 'lvlOverride', level));
    const levels = overrides.map((override, level) => override?.child('lvl') ?? atLevel(definition, 'lvl', level));
    this.#lists.set(id, { definition, levels, restarts: overrides.map((each) => settingOf(each, 'startOverride')) });
    return this.#lists.get(id);
  }

  #membership(paragraph: Element): { id: string; list: List; level: number } | undefined {
    const style = styleOf(paragraph);
    const settings = [paragraph.child('pPr'), ...this.#styles.properties(style, 'pPr')].map((each) =>
      each?.child('numPr'),
    );
    const setting = (name: string): string | undefined => settings.map((each) => settingOf(each, name)).find(Boolean);
    const id = setting('numId');
    const list = id && id !== '0' ? this.#list(id) : undefined;
    if (!id || !list) return undefined;
    const ofStyle = style ? list.levels.findIndex((level) => settingOf(level, 'pStyle') === style) : -1;
    return { id, list, level: Number(setting('ilvl') ?? Math.max(ofStyle, 0)) };
  }

  /** The number or bullet of each list item in a story, and its level from 1. */
  labels(story: Element): Map<Element, { list: string; level?: number }> {
    const labels = new Map<Element, { list: string; level?: number }>();
    const counters = new Map<Element, (number | undefined)[]>();
    const started = new Set<string>();
    for (const paragraph of within(story, 'p')) {
      const member = this.#membership(paragraph);
      const format = member?.list.levels[member.level];
      if (!member || !format || paragraph.child('pPr')?.child('rPr')?.children('del', 'moveFrom').length) continue;
      const { id, level, list } = member;
      const counts = counters.get(list.definition) ?? [];
      counters.set(list.definition, counts);
      const startOf = (at: number): number => Number(list.restarts[at] ?? settingOf(list.levels[at], 'start') ?? 0);
      if (list.restarts[level] && !started.has(`${id} ${level}`)) counts[level] = undefined;
      // An item implies those above it, so they have started too.
      for (let at = 0; at <= level; at++) if (at === level || counts[at] === undefined) started.add(`${id} ${at}`);
      for (let at = 0; at < LEVELS; at++)
        if (at < level) counts[at] ??= startOf(at);
        else if (at === level) counts[at] = (counts[at] ?? startOf(at) - 1) + 1;
        else if (level < Number(settingOf(list.levels[at], 'lvlRestart') ?? at)) counts[at] = undefined;
      const written = (_: string, digit: string): string => {
        const at = Number(digit) - 1;
        return numeral(counts[at] ?? startOf(at), isOn(format.child('isLgl')) ? 'decimal' : formatOf(list.levels[at]));
      };
      const pattern = settingOf(format, 'lvlText') ?? '';
      const label =
        formatOf(format) === 'bullet' ? pattern.trim() && bulletSign(pattern) : pattern.replace(/%([1-9])/g, written);
      labels.set(paragraph, { list: label, level: level > 0 ? level + 1 : undefined });
    }
    return labels;
  }

  #define(kind: ListKind): string {
    const numbering = ensurePart(this.#parts, 'numbering');
    const levels = Array.from({ length: LEVELS }, (_, level) => {
      const format = kind === 'bullet' ? 'bullet' : ['decimal', 'lowerLetter', 'lowerRoman'][level % 3];
      const text = kind === 'bullet' ? '•◦▪'[level % 3] : `%${level + 1}.`;
      return `<w:lvl w:ilvl="${level}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/><w:lvlJc w:val="left"/><w:pPr><w:ind w:left="${720 * (level + 1)}" w:hanging="360"/></w:pPr></w:lvl>`;
    });
    const [definition, id] = ['abstractNum', 'num'].map((local) =>
      nextId(numbering.children(local), `\\w+:${local}Id`),
    );
    const add = (markup: string, ...successors: string[]): Element =>
      numbering.insert(prefixed(numbering, markup), numbering.children(...successors, 'numIdMacAtCleanup')[0]);
    add(
      `<w:abstractNum w:abstractNumId="${definition}"><w:multiLevelType w:val="hybridMultilevel"/>${levels.join('')}</w:abstractNum>`,
      'num',
    );
    add(`<w:num w:numId="${id}"><w:abstractNumId w:val="${definition}"/></w:num>`);
    return String(id);
  }

  /** The list of this kind that a paragraph is in, or that goes on from the items just above it. */
  #continued(paragraph: Element | undefined, kind: ListKind, level: number): string | undefined {
    for (let each = paragraph; each; each = previous(each)) {
      if (each.local.startsWith('bookmark')) continue;
      const member = each.local === 'p' ? this.#membership(each) : undefined;
      if (each !== paragraph && (!member || this.#styles.isHeading(each))) return undefined;
      if (each !== paragraph && member && member.level > level) continue;
      const format = formatOf(member?.list.levels[level]);
      if (format && format !== 'none' && (format === 'bullet') === (kind === 'bullet')) return member?.id;
      if (each !== paragraph && member?.level === 0) return undefined;
    }
    return undefined;
  }

  kindOf(paragraph: Element): ListKind {
    const member = this.#membership(paragraph);
    return member && formatOf(member.list.levels[member.level]) !== 'bullet' ? 'number' : 'bullet';
  }

  /** `level` counts from 1. Without it, an item keeps its own. */
  set(paragraph: Element, kind: ListKind, level: number | undefined): void {
    const depth = level ? level - 1 : (this.#membership(paragraph)?.level ?? 0);
    const id = kind === 'none' ? '0' : (this.#continued(paragraph, kind, depth) ?? this.#define(kind));
    const properties = ensureAfter(paragraph, 'pPr');
    const isSame = this.#membership(paragraph)?.id === id && this.#membership(paragraph)?.level === depth;
    if (isSame || (kind === 'none' && !this.#membership(paragraph))) return;
    // The paragraph's own indent would hide that of its level.
    properties.child('ind')?.remove();
    const numbering = ensureAfter(properties, 'numPr', BEFORE_NUMBERING);
    numbering.inner = prefixed(paragraph, `<w:ilvl w:val="${depth}"/><w:numId w:val="${id}"/>`);
  }
}
