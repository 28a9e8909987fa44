// A DOM rewrites the markup that it reads, and takes many seconds over a large sheet. This tree keeps
// markup as it was written, and leaves the rows of a sheet unparsed until someone looks inside.
import { corrupt, invalid, tooLarge } from '../core/errors.ts';

const MARKUP =
  /<([^\s<>/!?]+)((?:\s+[^\s<>=/]+\s*=\s*(?:"[^"<]*"|'[^'<]*'))*\s*)(\/?)>|<\/([^\s<>]+)\s*>|<!--.*?-->|<\?.*?\?>|<!\[CDATA\[.*?\]\]>|[^<]+/sy;
const MAX_DEPTH = 500;
const MAX_ELEMENTS = 3_000_000;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
/** What XML 1.0 has no way to hold. */
export const UNWRITABLE = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

export function escapeXml(text: string): string {
  const bad = text.match(UNWRITABLE)?.[0];
  if (bad) throw invalid(`The text holds ${JSON.stringify(bad)}, which a document cannot store.`, 'Leave it out.');
  return text.replace(/[&<>"\r]/g, (character) => NAMED[character] ?? '&#13;');
}
const NAMED = Object.fromEntries(Object.entries(ENTITIES).map(([name, character]) => [character, `&${name};`]));

export function unescapeXml(text: string): string {
  if (!text.includes('&')) return text;
  return text.replace(/&(?:#(x[\da-fA-F]+|\d+)|(amp|lt|gt|quot|apos));/g, (whole, code, name) => {
    if (name) return ENTITIES[name] ?? whole;
    return Number(`0${code}`) > 0x10ffff ? whole : String.fromCodePoint(Number(`0${code}`));
  });
}

const patterns = new Map<string, RegExp>();
function attributePattern(name: string): RegExp {
  const pattern = patterns.get(name) ?? new RegExp(`\\s${name}\\s*=\\s*(?:"([^"]*)"|'([^']*)')`);
  patterns.set(name, pattern);
  return pattern;
}

export function attributeIn(attributes: string, name: string): string | undefined {
  const match = attributePattern(name).exec(attributes);
  return match ? unescapeXml(match[1] ?? match[2] ?? '') : undefined;
}

/** A boolean attribute or text. */
export const isOn = (value?: string): boolean => value === '1' || value === 'true';

type Content = Element | string;

/** Elements are found by local name, since writers choose their own prefixes. */
export class Element {
  readonly name: string;
  readonly local: string;
  attributes: string;
  parent: Element | undefined;
  changed = false;
  /** Markup until it is parsed. */
  #content: Content[] | string;

  constructor(name: string, attributes: string, content: Content[] | string, parent?: Element) {
    this.name = name;
    this.local = name.slice(name.indexOf(':') + 1);
    this.attributes = attributes;
    this.#content = content;
    this.parent = parent;
  }

  get prefix(): string {
    return this.name.slice(0, -this.local.length);
  }

  get content(): Content[] {
    if (typeof this.#content === 'string') this.#content = parse(this.#content, this);
    return this.#content;
  }

  get inner(): string {
    if (typeof this.#content === 'string') return this.#content;
    return this.#content.map((each) => (typeof each === 'string' ? each : each.outer)).join('');
  }

  set inner(markup: string) {
    this.#content = markup;
    this.touch();
  }

  get outer(): string {
    const { name, attributes, inner } = this;
    if (!name) return inner;
    return inner ? `<${name}${attributes}>${inner}</${name}>` : `<${name}${attributes}/>`;
  }

  get text(): string {
    if (typeof this.#content === 'string' && !/[<\r]/.test(this.#content)) return unescapeXml(this.#content);
    const textOf = (each: Content): string => {
      if (typeof each !== 'string') return each.text;
      if (each.startsWith('<![')) return each.slice(9, -3);
      return each.startsWith('<') ? '' : unescapeXml(each.replaceAll('\r\n', '\n'));
    };
    return this.content.map(textOf).join('');
  }

  set text(text: string) {
    this.inner = escapeXml(text);
  }

  /** A copy to look into, which spares the tree from holding what was parsed. */
  copy(): Element {
    return new Element(this.name, this.attributes, this.inner);
  }

  get(name: string): string | undefined {
    return attributeIn(this.attributes, name);
  }

  set(name: string, value: string | number | undefined): void {
    if (this.get(name) === value?.toString()) return;
    const written = value === undefined ? '' : ` ${name}="${escapeXml(String(value))}"`;
    const pattern = attributePattern(name);
    if (pattern.test(this.attributes)) this.attributes = this.attributes.replace(pattern, () => written);
    else this.attributes += written;
    this.touch();
  }

  children(...locals: string[]): Element[] {
    return this.content.filter(
      (each): each is Element => typeof each !== 'string' && (locals.length === 0 || locals.includes(each.local)),
    );
  }

  child(local: string): Element | undefined {
    return this.content.find((each): each is Element => typeof each !== 'string' && each.local === local);
  }

  need(local: string): Element {
    const child = this.child(local);
    if (!child) throw corrupt(`<${this.name}> has no <${local}>`);
    return child;
  }

  /** The child, made if missing and put before the first of `successors`, as the schema's order demands. */
  ensure(local: string, successors: string[] = []): Element {
    const next = successors.length > 0 ? this.children(...successors)[0] : undefined;
    return this.child(local) ?? this.insert(`<${this.prefix}${local}/>`, next);
  }

  /** Descendants in document order, without looking inside those named in `skipped`. */
  all(locals: string | string[], skipped: string[] = [], found: Element[] = []): Element[] {
    for (const child of this.children()) {
      if (typeof locals === 'string' ? locals === child.local : locals.includes(child.local)) found.push(child);
      if (!skipped.includes(child.local)) child.all(locals, skipped, found);
    }
    return found;
  }

  get next(): Element | undefined {
    const siblings = this.parent?.children() ?? [];
    return siblings[siblings.indexOf(this) + 1];
  }

  /** Adds markup before a child, or at the end. Gives its first element. */
  insert(markup: string, before?: Element): Element {
    const added = parse(markup, this);
    this.content.splice(before ? this.content.indexOf(before) : this.content.length, 0, ...added);
    this.touch();
    return added[0] as Element;
  }

  /** Adds markup beside this element. */
  after(markup: string): Element {
    return (this.parent as Element).insert(markup, this.next);
  }

  remove(): void {
    this.touch();
    this.parent?.content.splice(this.parent.content.indexOf(this), 1);
    this.parent = undefined;
  }

  /** Removes many children at once. */
  removeAll(children: Set<Element>): void {
    if (children.size === 0) return;
    this.#content = this.content.filter((each) => typeof each === 'string' || !children.has(each));
    this.touch();
  }

  touch(): void {
    this.changed = true;
    this.parent?.touch();
  }
}

function parse(markup: string, top: Element): Content[] {
  const content: Content[] = [];
  const open = [{ element: top, content }];
  let count = 0;
  for (let at = 0; at < markup.length; ) {
    MARKUP.lastIndex = at;
    const match = MARKUP.exec(markup);
    const current = open.at(-1);
    if (!match || !current || (match[4] && (open.length === 1 || match[4] !== current.element.name)))
      throw corrupt(`its XML is malformed at ${JSON.stringify(markup.slice(at, at + 40))}`);
    at = MARKUP.lastIndex;
    const name = match[1];
    if (match[4]) open.pop();
    else if (!name) current.content.push(match[0]);
    else {
      if (++count > MAX_ELEMENTS || open.length > MAX_DEPTH) throw tooLarge('its XML is too long or too deep');
      const parent = current.element;
      const isLazy = !match[3] && (parent.local === 'sheetData' || parent.local === 'sst');
      const end = isLazy ? markup.indexOf(`</${name}>`, at) : -1;
      const inside = end < 0 ? [] : markup.slice(at, end);
      const element = new Element(name, match[2] ?? '', inside, parent);
      current.content.push(element);
      if (typeof inside === 'string') at = end + name.length + 3;
      else if (!match[3]) open.push({ element, content: inside });
    }
  }
  if (open.length > 1) throw corrupt(`its XML ends inside <${open.at(-1)?.element.name}>`);
  return content;
}

/** Gives the root element, whose parent holds the whole text. A DOCTYPE is malformed, so no entity ever expands. */
export function parseXml(markup: string): Element {
  const [root] = new Element('', '', markup).children();
  if (!root) throw corrupt('one of its XML parts is empty');
  return root;
}
