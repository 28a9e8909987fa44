import { oneLine } from '../strings.ts';
export type Attributes = Record<string, string | undefined>;

const names = (list: string) => new Set(list.split(' '));
const UNSEEN = names('script style template svg iframe object canvas select textarea button title annotation');
const BOILERPLATE = names('nav footer dialog noscript navigation banner contentinfo search complementary');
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
/** With less text than this, a part of the page is not taken to be all that matters. */
const MIN_CONTENT = 200;

const REGIONS = { boilerplate: 0, body: 1, main: 2 };

/** What an element passes on to those inside it. */
interface Scope {
  region: number;
  indent: string;
  isUnseen?: boolean;
  isTitle?: boolean;
  isVerbatim?: boolean;
  isInCell?: boolean;
  isInLink?: boolean;
  list?: { next?: number };
  table?: { rows: number; cells: number };
}

/** Turns a stream of tags and text into Markdown, leaving out the page's boilerplate. */
export class MarkdownWriter {
  readonly #isPlain: boolean;
  readonly #outer: { scope: Scope; onClose?: () => void }[] = [];
  readonly #blocks: { text: string; region: number; gap: string }[] = [];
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

  /** `isPlain` leaves out links and other marks inside a line. */
  constructor(base: URL, isPlain: boolean) {
    this.#base = base;
    this.#isPlain = isPlain;
  }

  get isFull(): boolean {
    return this.#size > MAX_CHARACTERS || this.#nodes > MAX_NODES;
  }

  open(name: string, attributes: Attributes): void {
    this.#nodes++;
    const scope = this.#scope;
    const isSeen = !scope.isUnseen && !isHidden(name, attributes);
    if (isSeen && BLOCKS.has(name)) this.#break();
    const isTitle = name === 'title' && !scope.isUnseen && !this.#title;
    const region = regionOf(name, attributes, scope.region);
    // Spelled out, because a spread here is several times slower.
    const { indent, isVerbatim, isInCell, isInLink, list, table } = scope;
    this.#scope = { region, indent, isUnseen: !isSeen, isTitle, isVerbatim, isInCell, isInLink, list, table };
    this.#outer.push({ scope, onClose: isSeen ? this.#begin(name, attributes, scope) : undefined });
  }

  text(text: string): void {
    this.#nodes++;
    if (this.#scope.isTitle) this.#title += text;
    else if (!this.#scope.isUnseen) this.#add(text);
  }

  close(name: string): void {
    const outer = this.#outer.pop();
    outer?.onClose?.();
    if (!this.#scope.isUnseen && BLOCKS.has(name)) this.#break();
    this.#scope = outer?.scope ?? this.#scope;
  }

  finish(): { title: string; text: string; truncated: boolean } {
    this.#flush();
    const from = (least: number) => this.#blocks.filter(({ region }) => region >= least);
    const main = from(REGIONS.main);
    const body = from(REGIONS.body);
    const isEnough = main.reduce((sum, { text }) => sum + text.length, 0) >= MIN_CONTENT;
    const blocks = isEnough ? main : body.length > 0 ? body : this.#blocks;
    return {
      title: oneLine(this.#title) || this.#heading,
      text: blocks.map(({ gap, text }, index) => (index > 0 ? gap + text : text)).join(''),
      truncated: this.isFull,
    };
  }

  /** Starts an element, and gives what ends it. */
  #begin(name: string, attributes: Attributes, outer: Scope): (() => void) | undefined {
    const scope = this.#scope;
    if (name === 'br') this.#lineBreak();
    if (scope.isVerbatim) return undefined;
    if (/^h[1-6]$/.test(name) && !scope.isInCell) {
      this.#marker = `${scope.indent}${'#'.repeat(Number(name[1]))} `;
      return () => {
        if (name === 'h1') this.#heading ||= oneLine(this.#parts.join(''));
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
      case 'a': {
        const target = scope.isInLink || attributes.href?.startsWith('#') ? undefined : this.#resolve(attributes.href);
        scope.isInLink = true;
        return target && this.#wrap('[', `](${target.href.replaceAll('(', '%28').replaceAll(')', '%29')})`);
      }
      case 'code':
        return this.#wrap('`', '`');
      case 'sup':
        return this.#wrap('^', '');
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
        scope.table = { rows: 0, cells: 0 };
        return () => {
          this.#gap = '\n\n';
        };
      case 'tr':
        this.#flush();
        return () => this.#endRow(scope);
      case 'td':
      case 'th':
        if (scope.table) this.#add(scope.table.cells++ > 0 ? ' | ' : '| ');
        scope.isInCell = true;
    }
    return undefined;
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
  }

  #endRow({ table }: Scope): void {
    if (!table) return;
    this.#add(' |');
    if (this.#flush() && table.rows++ === 0) {
      this.#gap = '\n';
      this.#push(`${this.#scope.indent}|${' --- |'.repeat(Math.min(table.cells, MAX_ROW_LENGTH))}`);
    }
    table.cells = 0;
    if (table.rows > 0) this.#gap = '\n';
  }

  /** Puts marks round an element's text, if it has some and stays within one block. */
  #wrap(before: string, after: string): (() => void) | undefined {
    if (this.#isPlain) return undefined;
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
    this.#push(isVerbatim ? fenced(text) : (this.#marker ?? indent) + text.replace(/ {2,}/g, ' ').trim());
    this.#size += indent.length;
    this.#marker = undefined;
    return true;
  }

  #push(text: string): void {
    this.#blocks.push({ text, region: this.#scope.region, gap: this.#gap });
    this.#gap = '\n\n';
  }
}

function fenced(code: string): string {
  const fence = code.includes('```') ? '~~~~' : '```';
  return `${fence}\n${code.replaceAll('\r\n', '\n').replace(/^\n+/, '').trimEnd()}\n${fence}`;
}

function isHidden(name: string, { hidden, style = '', 'aria-hidden': ariaHidden }: Attributes): boolean {
  // Some pages hide themselves whole until a script has run.
  if (name === 'html' || name === 'body') return false;
  const isMarked = (hidden !== undefined && hidden !== 'until-found') || ariaHidden === 'true';
  return UNSEEN.has(name) || isMarked || /display:\s*none|visibility:\s*hidden/i.test(style);
}

function regionOf(name: string, { role = '' }: Attributes, outer: number): number {
  if (name === 'main' || role === 'main') return REGIONS.main;
  // Inside the main part, a footer or an aside holds the article's own notes.
  if (outer === REGIONS.main && name === 'footer') return outer;
  const isBoilerplate = BOILERPLATE.has(name) || BOILERPLATE.has(role) || (name === 'aside' && outer !== REGIONS.main);
  return isBoilerplate ? REGIONS.boilerplate : outer;
}
