import { posix } from 'node:path';
import { corrupt } from '../core/errors.ts';
import { type Element, escapeXml, parseXml } from './xml.ts';
import { type Entry, pack, unpack } from './zip.ts';

export const SCHEMAS = 'http://schemas.openxmlformats.org';
export const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const TYPES = '[Content_Types].xml';
const RELATIONS_TYPE =
  '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>';

export interface Relation {
  id: string;
  /** The last word of the relationship's type, such as `worksheet`. */
  type: string;
  part: string;
  element: Element;
}

const keyOf = (name: string): string => name.toLowerCase();
const relationsPart = (part: string): string =>
  posix.join(posix.dirname(part), '_rels', `${posix.basename(part)}.rels`);
const isExternal = (link: Element): boolean => link.get('TargetMode') === 'External';
const relationId = (element: Element): string | undefined => element.get('\\w+:id');

/** A working copy of a document's parts. The entries that it was made from never change, so dropping it undoes all. */
export class Package {
  readonly #entries: Map<string, Entry>;
  readonly #trees = new Map<string, Element>();
  readonly #names = new WeakMap<Element, string>();
  readonly #links = new Map<string, Map<string, Relation>>();

  constructor(entries: Entry[]) {
    this.#entries = new Map(entries.map((entry) => [keyOf(entry.name), entry]));
    if (this.#entries.size < entries.length) throw corrupt('two of its parts have the same name');
  }

  static empty(): Package {
    const parts = new Package([]);
    const xml = '<Default Extension="xml" ContentType="application/xml"/>';
    parts.put(TYPES, `<Types xmlns="${SCHEMAS}/package/2006/content-types">${RELATIONS_TYPE}${xml}</Types>`);
    return parts;
  }

  get names(): string[] {
    return [...this.#entries.values()].map(({ name }) => name).filter((name) => !name.endsWith('/'));
  }

  get main(): string {
    const [main] = this.related('', 'officeDocument');
    if (!main) throw corrupt('it is a zip file, but holds no Office document');
    return main.part;
  }

  /** `word`, `xl` or `ppt`, as a rule. */
  get folder(): string {
    return posix.dirname(this.main);
  }

  has(name: string): boolean {
    return this.#entries.has(keyOf(name));
  }

  bytes(name: string): Buffer {
    const entry = this.#entries.get(keyOf(name));
    if (!entry) throw corrupt(`its part ${name} is missing`);
    return unpack(entry);
  }

  text(name: string): string {
    const bytes = this.bytes(name);
    const encoding = { 255: 'utf-16le', 254: 'utf-16be' }[bytes[0] as 255];
    try {
      const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
      return encoding ? text.replace(/(?<=^<\?xml[^>]*)utf-16/i, 'UTF-8') : text;
    } catch {
      throw corrupt(`${name} is not Unicode text`);
    }
  }

  xml(name: string): Element {
    const root = this.#trees.get(keyOf(name)) ?? parseXml(this.text(name));
    this.#trees.set(keyOf(name), root);
    this.#names.set(root, name);
    return root;
  }

  /** The part that an element lies in. */
  partOf(element: Element): string {
    return this.#names.get(element) ?? this.partOf(element.parent as Element);
  }

  /** Links from a part to others in the package; `''` is the package itself. */
  related(from: string, type?: string): Relation[] {
    return this.#relations(from).filter(
      (relation) => !isExternal(relation.element) && (!type || relation.type === type),
    );
  }

  /** A part's link by its id. One that leads out of the package has its address as its `part`. */
  link(from: string, id: string): Relation | undefined {
    if (!this.#links.get(from)?.get(id)?.element.parent)
      this.#links.set(from, new Map(this.#relations(from).map((relation) => [relation.id, relation])));
    return this.#links.get(from)?.get(id);
  }

  #relations(from: string): Relation[] {
    const links = this.has(relationsPart(from)) ? this.xml(relationsPart(from)).children() : [];
    return links.map((element) => {
      const address = element.get('Target') ?? '';
      const target = isExternal(element) ? address : posix.resolve('/', posix.dirname(from), address).slice(1);
      const part = isExternal(element) || this.has(target) ? target : target.replaceAll('%20', ' ');
      return { id: element.get('Id') ?? '', type: posix.basename(element.get('Type') ?? ''), part, element };
    });
  }

  /** The link that an element's `r:id` names. */
  follow(from: string, element: Element): Relation {
    const relation = this.link(from, relationId(element) ?? '');
    if (!relation) throw corrupt(`${from} refers to a part that is missing`);
    return relation;
  }

  relate(from: string, type: string, to: string): string {
    const name = relationsPart(from);
    if (!this.has(name)) this.put(name, `<Relationships xmlns="${SCHEMAS}/package/2006/relationships"/>`);
    // Some writers list each file of links, and give its extension no type.
    if (!this.contentType(name)) this.xml(TYPES).insert(RELATIONS_TYPE.replace('<', `<${this.xml(TYPES).prefix}`));
    const root = this.xml(name);
    const taken = new Set(root.children().map((each) => each.get('Id')));
    const id = firstFree('rId#', (each) => taken.has(each));
    const target = escapeXml(posix.relative(posix.dirname(`/${from}`), `/${to}`));
    const full = type.includes('/') ? type : `${RELATIONS}/${type}`;
    root.insert(`<${root.prefix}Relationship Id="${id}" Type="${full}" Target="${target}"/>`);
    return id;
  }

  /** Adds a part and links it. A `#` in its name becomes the first free number. */
  add(
    from: string,
    type: string,
    pattern: string,
    contentType: string,
    content: string | Buffer,
  ): { id: string; part: string } {
    const part = firstFree(posix.normalize(pattern), (name) => pattern.includes('#') && this.has(name));
    this.put(part, content);
    const types = this.xml(TYPES);
    const full = contentType.includes('/')
      ? contentType
      : `application/vnd.openxmlformats-officedocument.${contentType}+xml`;
    this.#override(part)?.remove();
    types.insert(`<${types.prefix}Override PartName="/${escapeXml(part)}" ContentType="${full}"/>`);
    return { id: this.relate(from, type, part), part };
  }

  /** Sets a part's content: XML without its declaration, or bytes. */
  put(name: string, content: string | Buffer): void {
    const bytes = typeof content === 'string' ? Buffer.from(DECLARATION + content) : content;
    this.#entries.set(keyOf(name), pack(name, bytes));
    this.#trees.delete(keyOf(name));
  }

  contentType(part: string): string | undefined {
    const suffix = keyOf(part.slice(part.lastIndexOf('.') + 1));
    const defaults = this.xml(TYPES).children('Default');
    return (this.#override(part) ?? defaults.find((each) => keyOf(each.get('Extension') ?? '') === suffix))?.get(
      'ContentType',
    );
  }

  setContentType(part: string, type: string): void {
    this.#override(part)?.set('ContentType', type);
  }

  /** Cuts a link, and drops the parts that only it led to. */
  unlink({ element }: Relation): void {
    const before = this.#reachable();
    element.remove();
    const after = this.#reachable();
    for (const part of before)
      for (const name of after.has(part) ? [] : [part, relationsPart(part)]) {
        this.#entries.delete(keyOf(name));
        this.#override(name)?.remove();
      }
  }

  /** Every part: those that were changed are packed again, and the others are the very entries that came in. */
  entries(): Entry[] {
    return [...this.#entries].map(([key, entry]) => {
      const root = this.#trees.get(key);
      return root?.changed ? pack(entry.name, Buffer.from((root.parent as Element).outer)) : entry;
    });
  }

  #reachable(): Set<string> {
    const parts = new Set(['']);
    for (const from of parts) for (const { part } of this.related(from)) parts.add(keyOf(part));
    return parts;
  }

  #override(part: string): Element | undefined {
    const overrides = this.xml(TYPES).children('Override');
    return overrides.find((each) => keyOf(each.get('PartName') ?? '') === keyOf(`/${part}`));
  }
}

function firstFree(pattern: string, isTaken: (name: string) => boolean): string {
  for (let number = 1; ; number++) {
    const name = pattern.replace('#', String(number));
    if (!isTaken(name)) return name;
  }
}

/** One more than the highest `attribute` among `elements`. */
export const nextId = (elements: Element[], attribute: string, floor = 0): number =>
  elements.reduce((highest, each) => Math.max(highest, Number(each.get(attribute)) || 0), floor) + 1;
