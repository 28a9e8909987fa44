import { oneLine } from '../strings.ts';
import type { Attributes, HtmlHandler } from './handler.ts';
import { escapeTex, type MathElement, mathmlToTex } from './mathml.ts';

/** What is drawn beside a formula's source, by Wikipedia, KaTeX and MathJax 2. */
const DRAWING = /\b(katex-html|MathJax_Preview|MathJax-Element-\d+-Frame)\b/;
/** MathML that is hidden from the eye, for screen readers. */
const ASSISTIVE = /\b(mwe-math-mathml|katex-mathml)/;
/** A picture of a formula, with its TeX as the alternative text. */
const PICTURE = /(^| )(mwe-math-fallback-image\S*|latex|tex|math)( |$)/;
/** Beyond this it is an element that was never closed, and the rest of the page is not a formula. */
const MAX_PARTS = 20_000;

/** Passes a page on with each formula as a `math` element that holds `$TeX$`, or `$$TeX$$` for a displayed one. */
export class FormulaFilter implements HtmlHandler {
  readonly #next: HtmlHandler;
  /** The open elements of the formula that is being read. */
  #open: (MathElement & { raw: string })[] = [];
  #parts = 0;
  #source = '';
  /** A formula has been given, and no text since. A picture of it may follow. */
  #isJustWritten = false;

  constructor(next: HtmlHandler) {
    this.#next = next;
  }

  get isFull(): boolean {
    return this.#next.isFull || this.#parts > MAX_PARTS;
  }

  open(name: string, attributes: Attributes): void {
    const { class: classes = '', id = '', type = '', alt } = attributes;
    if (this.#open.length > 0 || name === 'math' || (name === 'script' && type.startsWith('math/tex'))) {
      this.#parts++;
      this.#open.push({ name, attributes, children: [], raw: '' });
    } else if (name === 'img' && alt && PICTURE.test(classes)) {
      if (!this.#isJustWritten || !classes.includes('fallback')) this.#write(alt, classes.includes('display'));
      this.#next.open(name, {});
    } else if (DRAWING.test(classes) || DRAWING.test(id)) this.#next.open(name, { hidden: '' });
    else this.#next.open(name, ASSISTIVE.test(classes) ? {} : attributes);
  }

  text(text: string): void {
    const element = this.#open.at(-1);
    if (element) element.raw += text;
    else {
      this.#isJustWritten &&= !text.trim();
      this.#next.text(text);
    }
  }

  close(name: string): void {
    const element = this.#open.pop();
    if (!element) return void this.#next.close(name);
    const { attributes, children, raw } = element;
    if (name === 'script' || (name === 'annotation' && /tex$/i.test(attributes.encoding ?? ''))) this.#source = raw;
    if (raw.trim()) children.push(escapeTex(raw));
    const tex = mathmlToTex(element);
    const parent = this.#open.at(-1);
    if (parent) return void parent.children.push(tex);
    const isDisplayed = attributes.display === 'block' || /mode=display/.test(attributes.type ?? '');
    this.#write(this.#source || attributes.alttext || tex, isDisplayed);
    this.#source = '';
    this.#parts = 0;
  }

  #write(source: string, isDisplayed: boolean): void {
    // On one line, a comment would swallow the rest.
    const line = oneLine(source.replace(/(?<!\\)%.*\n/g, ''));
    const tex = (/^\{\\(?:display|text)style (.*)\}$/.exec(line) ?? /^\$\$?([^$]*)\$\$?$/.exec(line))?.[1] ?? line;
    if (!tex) return;
    const mark = isDisplayed ? '$$' : '$';
    this.#next.open('math', {});
    this.#next.text(mark + tex.trim() + mark);
    this.#next.close('math');
    this.#isJustWritten = true;
  }
}
