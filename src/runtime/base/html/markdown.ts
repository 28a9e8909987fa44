import { oneLine } from '../strings.ts';
import type { Attributes, HtmlHandler } from './handler.ts';

const names = (list: string) => new Set(list.split(' '));
const UNSEEN = names('script style template svg iframe object canvas select textarea button title');
const BOILERPLATE = names('nav footer dialog noscript navigation banner contentinfo search complementary');
/** A code block's line numbers, and the sign that links to a heading. */
const NOISE = /(^| )(linenos?|headerlink|mw-editsection)( |$)/;
const BLOCKS = names(
  'p div section article main header footer nav aside form ul ol li dl dt dd table caption blockquote pre ' +
    'figure figcaption details summary address fieldset dialog noscript hr h1 h2 h3 h4 h5 h6',
);

const MAX_CHARACTERS = 5 * 1024 * 1024;
/** Elements and runs of text. It bounds the time and memory that a page of tiny tags can take. */
const MAX_NODES = 250_000;
const MAX_LINK_LENGTH = 2000;
const MAX_INDENT = 24;
/** A row longer than this belongs to a table that lays out the page. */
const MAX_ROW_LENGTH = 1000;
const MAX_SPAN = 100;

export const REGIONS = { boilerplate: 0, body: 1, main: 2 };

export interface Style {
  /** No marks inside a line. */
  plain?: boolean;
  /** Links with their addresses. */
  links?: boolean;
}

interface Table {
  rows: number;
  cells: number;
  /** By column, the first row that an earlier cell's `rowspan` leaves free. */
  freeFrom: number[];
  /** It has rows and columns, and does not merely lay out the page. */
  isData: boolean;
  isLayout?: boolean;
}

/** A paragraph, heading, list item, code block or table row. */
export interface Block {
  index: number;
  text: string;
  /** What parts it from the block before. */
  gap: string;
  region: number;
  kind?: 'heading' | 'code' | 'formula';
  table?: Table;
}

/** Is shown what is visible of a page, and to which block each run of text goes. */
export interface BlockObserver extends Omit<HtmlHandler, 'text'> {
  text(text: string, block: number): void;
}

/** What an element passes on to those inside it. */
interface Scope {
  region: number;
  indent: string;
  isUnseen?: boolean;
  isTitle?: boolean;
  isVerbatim?: boolean;
  isInCell?: boolean;
  isInLink?: boolean;
  isInHeading?: boolean;
  list?: { next?: number };
  table?: Table;
}

/** Turns a stream of tags and text into blocks of Markdown. */
export class MarkdownWriter implements HtmlHandler {
  readonly #style: Style;
  readonly #observer?: BlockObserver;
  readonly #outer: { scope: Scope; onClose?: () => void }[] = [];
  readonly #blocks: Block[] = [];
  #scope: Scope = { region: REGIONS.body, indent: '' };
  #base: URL;
  #title = '';
  #heading = '';
  #parts: string[] = [];
  #lineLength = 0;
  #size = 0;
  #nodes = 0;
  /** What the next block starts with: a bullet, or a heading's marks. */
  #marker: string | undefined;
  #gap = '\n\n';
  #kind: Block['kind'];

  constructor(base: URL, style: Style, observer?: BlockObserver) {
    this.#base = base;
    this.#style = style;
    this.#observer = observer;
  }

  get isFull(): boolean {
    return this.#size > MAX_CHARACTERS || this.#nodes > MAX_NODES;
  }

  open(name: string, attributes: Attributes): void {
    this.#nodes++;
    const scope = this.#scope;
    const isSeen = !scope.isUnseen && !isHidden(name, attributes, scope);
    if (isSeen && BLOCKS.has(name)) this.#break();
    if (isSeen) this.#observer?.open(name, attributes);
    const isTitle = name === 'title' && !scope.isUnseen && !this.#title;
    const region = regionOf(name, attributes, scope.region);
    // Spelled out, because a spread here is several times slower.
    const { indent, isVerbatim, isInCell, isInLink, isInHeading, list, table } = scope;
    this.#scope = {
      region,
      indent,
      isUnseen: !isSeen,
      isTitle,
      isVerbatim,
      isInCell,
      isInLink,
      isInHeading,
      list,
      table,
    };
    this.#outer.push({ scope, onClose: isSeen ? this.#begin(name, attributes, scope) : undefined });
  }

  text(text: string): void {
    this.#nodes++;
    if (this.#scope.isTitle) this.#title += text;
    if (this.#scope.isUnseen) return;
    this.#observer?.text(text, this.#blocks.length);
    this.#add(this.#scope.isInCell && !this.#scope.isVerbatim ? text.replaceAll('|', '\\|') : text);
  }

  close(name: string): void {
    const outer = this.#outer.pop();
    outer?.onClose?.();
    if (!this.#scope.isUnseen && BLOCKS.has(name)) this.#break();
    if (!this.#scope.isUnseen) this.#observer?.close(name);
    this.#scope = outer?.scope ?? this.#scope;
  }

  finish(): { title: string; blocks: Block[] } {
    this.#flush();
    return { title: oneLine(this.#title) || this.#heading, blocks: this.#blocks };
  }

  /** Starts an element, and gives what ends it. */
  #begin(name: string, attributes: Attributes, outer: Scope): (() => void) | undefined {
    const scope = this.#scope;
    if (name === 'br') this.#lineBreak();
    if (scope.isVerbatim) return undefined;
    if (/^h[1-6]$/.test(name) && !scope.isInCell) {
      scope.isInHeading = true;
      this.#marker = `${scope.indent}${'#'.repeat(Number(name[1]))} `;
      return () => {
        if (name === 'h1') this.#heading ||= oneLine(this.#parts.join(''));
        this.#kind = 'heading';
        this.#endMarked();
      };
    }
    switch (name) {
      case 'base':
        this.#base = this.#resolve(attributes.href) ?? this.#base;
        break;
      case 'img':
        if (attributes.alt?.trim()) this.#add(` ${attributes.alt} `);
        break;
      case 'math':
        this.#kind = 'formula';
        break;
      case 'a': {
        if (!this.#style.links) break;
        const target = scope.isInLink || attributes.href?.startsWith('#') ? undefined : this.#resolve(attributes.href);
        scope.isInLink = true;
        return target && this.#wrap('[', `](${target.href.replaceAll('(', '%28').replaceAll(')', '%29')})`);
      }
      case 'code':
        return this.#wrap('`', '`');
      case 'sup':
        return this.#wrap('^', '');
      case 'sub':
        return this.#wrap('_', '');
      case 'del':
      case 's':
        return this.#wrap('~~', '~~');
      case 'blockquote':
        scope.indent = `${scope.indent}> `.slice(0, MAX_INDENT);
        break;
      case 'pre':
        this.#flush();
        scope.isVerbatim = true;
        return () => this.#flush();
      case 'ul':
      case 'ol':
        scope.list = { next: name === 'ol' ? Number.parseInt(attributes.start ?? '', 10) || 1 : undefined };
        return () => {
          this.#break();
          if (!outer.list) this.#gap = '\n\n';
        };
      case 'li':
        return scope.isInCell ? undefined : this.#beginItem(scope);
      case 'table':
        if (outer.table) markAsLayout(outer.table);
        scope.table = { rows: 0, cells: 0, freeFrom: [], isData: false, isLayout: attributes.role === 'presentation' };
        return () => {
          this.#gap = '\n\n';
        };
      case 'tr':
        this.#flush();
        return () => this.#endRow(scope);
      case 'td':
      case 'th':
        scope.isInCell = true;
        return scope.table && this.#beginCell(scope.table, attributes);
    }
    return undefined;
  }

  /** Markdown has no merged cells, so empty ones keep the others in their columns. */
  #beginCell(table: Table, { colspan, rowspan }: Attributes): () => void {
    const spanOf = (given = '') => Math.min(Number.parseInt(given, 10) || 1, MAX_SPAN);
    const startCell = () => this.#add(table.cells++ > 0 ? ' | ' : '| ');
    const occupy = () => {
      table.freeFrom[table.cells] = table.rows + spanOf(rowspan);
      startCell();
    };
    while ((table.freeFrom[table.cells] ?? 0) > table.rows) startCell();
    occupy();
    return () => {
      for (let more = spanOf(colspan) - 1; more > 0 && !this.isFull; more--) occupy();
    };
  }

  #beginItem(scope: Scope): () => void {
    const bullet = scope.list?.next === undefined ? '- ' : `${scope.list.next++}. `;
    this.#marker = scope.indent + bullet;
    scope.indent = (scope.indent + ' '.repeat(bullet.length)).slice(0, MAX_INDENT);
    return () => {
      this.#endMarked();
      this.#gap = '\n';
    };
  }

  #endMarked(): void {
    this.#flush();
    this.#marker = undefined;
    this.#kind = undefined;
  }

  #endRow({ table }: Scope): void {
    if (!table) return;
    this.#add(' |');
    if (this.#flush() && table.rows++ === 0) {
      this.#gap = '\n';
      this.#push(`${this.#scope.indent}|${' --- |'.repeat(Math.min(table.cells, MAX_ROW_LENGTH))}`);
    }
    table.isData ||= !table.isLayout && table.rows > 1 && table.cells > 1;
    table.cells = 0;
    if (table.rows > 0) this.#gap = '\n';
  }

  /** Puts marks round an element's text, if it has some and stays within one block. */
  #wrap(before: string, after: string): (() => void) | undefined {
    if (this.#style.plain) return undefined;
    const parts = this.#parts;
    const start = this.#parts.length;
    return () => {
      if (parts !== this.#parts || parts.length - start > 50) return;
      const inner = parts.slice(start).join('');
      const words = inner.length > MAX_LINK_LENGTH ? '' : inner.trim();
      if (!words) return;
      parts.splice(
        start,
        Infinity,
        inner.replace(words, () => before + words + after),
      );
      this.#size += before.length + after.length;
    };
  }

  #resolve(href: string | undefined): URL | undefined {
    if (!href || href.length > MAX_LINK_LENGTH || this.isFull) return undefined;
    const url = URL.canParse(href, this.#base.href) ? new URL(href, this.#base) : undefined;
    return url?.protocol.startsWith('http') && url.href.length <= MAX_LINK_LENGTH ? url : undefined;
  }

  #add(text: string): void {
    if (this.isFull) return;
    const part = this.#scope.isVerbatim ? text : text.replace(/\s{2,}|[^\S ]/g, ' ');
    if (part === ' ' && this.#parts.length === 0 && !this.#scope.isVerbatim) return;
    this.#parts.push(part);
    this.#lineLength += part.length;
    this.#size += part.length;
  }

  #lineBreak(): void {
    if (this.#scope.isVerbatim) this.#add('\n');
    else if (this.#break()) this.#gap = '\n';
  }

  #break(): boolean {
    const { isInCell, isVerbatim } = this.#scope;
    if (!isVerbatim && !(isInCell && this.#lineLength < MAX_ROW_LENGTH)) return this.#flush();
    if (!isVerbatim) this.#add(' ');
    else if (!this.#parts.at(-1)?.endsWith('\n')) this.#add('\n');
    return false;
  }

  /** Ends the block that is being written, and tells whether it had any text. */
  #flush(): boolean {
    if (this.#parts.length === 0) return false;
    const text = this.#parts.join('');
    this.#parts = [];
    this.#lineLength = 0;
    if (!/[^\s|]/.test(text)) return false;
    const { isVerbatim, indent } = this.#scope;
    if (isVerbatim) this.#kind = 'code';
    this.#push(isVerbatim ? fenced(text) : (this.#marker ?? indent) + text.replace(/ {2,}/g, ' ').trim());
    this.#size += indent.length;
    this.#marker = undefined;
    return true;
  }

  #push(text: string): void {
    const { region, table } = this.#scope;
    this.#blocks.push({ index: this.#blocks.length, text, gap: this.#gap, region, kind: this.#kind, table });
    this.#kind = undefined;
    this.#gap = '\n\n';
  }
}

function markAsLayout(table: Table): void {
  table.isLayout = true;
  table.isData = false;
}

function fenced(code: string): string {
  const fence = code.includes('```') ? '~~~~' : '```';
  return `${fence}\n${code.replaceAll('\r\n', '\n').replace(/^\n+/, '').trimEnd()}\n${fence}`;
}

function isHidden(name: string, attributes: Attributes, outer: Scope): boolean {
  const { hidden, role, style = '', class: classes = '', 'aria-hidden': ariaHidden } = attributes;
  if (name === 'template' && attributes.shadowrootmode) return false;
  // The other tabs of a manual hold the same example in other languages.
  if (role === 'tabpanel') return false;
  // Some pages hide themselves whole until a script has run.
  if (name === 'html' || name === 'body') return false;
  const isMarked = (hidden !== undefined && hidden !== 'until-found') || ariaHidden === 'true';
  // An accordion has each of its headings, such as a question, in a button.
  const isUnseen = UNSEEN.has(name) && !(name === 'button' && outer.isInHeading && attributes['aria-expanded']);
  return isUnseen || isMarked || NOISE.test(classes) || /display:\s*none|visibility:\s*hidden/i.test(style);
}

function regionOf(name: string, { role = '' }: Attributes, outer: number): number {
  if (name === 'main' || role === 'main') return REGIONS.main;
  // Inside the main part, a footer or an aside holds the article's own notes.
  if (outer === REGIONS.main && name === 'footer') return outer;
  const isBoilerplate = BOILERPLATE.has(name) || BOILERPLATE.has(role) || (name === 'aside' && outer !== REGIONS.main);
  return isBoilerplate ? REGIONS.boilerplate : outer;
}
