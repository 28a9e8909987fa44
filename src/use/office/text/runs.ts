// Cutting, adding and removing runs. What lies before a cut keeps its elements, so edits go from right to left.
import { type Element, escapeXml } from '../package/xml.ts';
import type { Context } from './context.ts';
import { closest, isDrawn, move } from './elements.ts';
import type { Piece } from './pieces.ts';

const REVISIONS = ['ins', 'del', 'moveTo', 'moveFrom'];
const contentOf = (parent: Element): Element[] => parent.children().filter(({ local }) => local !== 'rPr');

export function writeText(element: Element, text: string): void {
  element.text = text;
  if (!isDrawn(element) && /^\s|\s$|\s\s/.test(text)) element.set('xml:space', 'preserve');
}

/** Cuts a text element in two, and gives the part from `offset` on. */
export function cutText(element: Element, offset: number): Element {
  const { text, name } = element;
  if (offset <= 0 || element.local !== 't' || offset >= text.length) return element;
  const rest = element.after(`<${name}/>`);
  writeText(element, text.slice(0, offset));
  writeText(rest, text.slice(offset));
  return rest;
}

/** Moves `first` and what follows it into a copy of their parent. */
function splitBefore({ tracker }: Context, first: Element | undefined): void {
  const parent = first?.parent;
  if (!first || !parent) return;
  const content = contentOf(parent);
  if (content.indexOf(first) < 1) return;
  const copy = `<${parent.name}${parent.attributes}>${parent.child('rPr')?.outer ?? ''}</${parent.name}>`;
  move(content.slice(content.indexOf(first)), parent.after(tracker?.renumber(copy) ?? copy));
}

/** Gives a run that holds only this element, or the element itself if it is in no run. */
export function isolate(context: Context, element: Element): Element {
  if (element.parent?.local !== 'r') return element;
  splitBefore(context, element.next);
  splitBefore(context, element);
  return element.parent;
}

/** Adds markup after an element: outside its run, any tracked change, and any link or field but those in `scopes`. */
export function placeAfter(context: Context, piece: Piece, scopes: Piece['scopes'], markup: string): Element {
  const isLeft = (element: Element): boolean => piece.scopes.includes(element) && !scopes.includes(element);
  let top = piece.element;
  for (let each = top.parent; each && each.local !== 'p'; each = each.parent) {
    if (each.local !== 'r' && scopes.includes(each)) break;
    if (each.local === 'r' || REVISIONS.includes(each.local) || isLeft(each)) top = each;
  }
  for (let each = piece.element; each !== top; each = each.parent as Element)
    if (['r', ...REVISIONS].includes(each.parent?.local ?? '')) splitBefore(context, each.next);
  return top.after(markup);
}

/** Removes an element, and the run, link or tracked change that it leaves empty. */
export function removePiece(context: Context, element: Element): void {
  let top = element;
  const holders = ['r', 'fld', 'hyperlink', 'fldSimple', ...REVISIONS];
  while (top.parent && holders.includes(top.parent.local) && contentOf(top.parent).length === 1) top = top.parent;
  const ruby = closest(top, 'rubyBase')?.children().length === 1 && top.local === 'r' && closest(top, 'ruby');
  if (ruby) removePiece(context, ruby);
  else context.discard(top);
}

/** Formatting for new text, copied from old text, without its history. */
export function lookLike(properties: Element | undefined, { plain = false } = {}): string {
  if (!properties) return '';
  const copy = properties.copy();
  const ofLinks = ['rStyle', 'color', 'u', 'vertAlign', 'hlinkClick', 'hlinkMouseOver'];
  for (const child of copy.children(...REVISIONS, 'rPrChange', ...(plain ? ofLinks : []))) child.remove();
  if (plain) copy.set('baseline', undefined);
  return `<${copy.prefix}rPr${copy.attributes}>${copy.inner}</${copy.prefix}rPr>`;
}

export function runsFor(paragraph: Element, text: string, look: string): string {
  const { prefix } = paragraph;
  const run = (content: string): string => `<${prefix}r>${look}${content}</${prefix}r>`;
  if (isDrawn(paragraph))
    return text
      .split('\n')
      .map((line) => line && run(`<${prefix}t>${escapeXml(line)}</${prefix}t>`))
      .join(`<${prefix}br>${look}</${prefix}br>`);
  const markup = (part: string): string =>
    part === '\t' || part === '\n'
      ? `<${prefix}${part === '\t' ? 'tab' : 'br'}/>`
      : `<${prefix}t xml:space="preserve">${escapeXml(part)}</${prefix}t>`;
  return run(
    text
      .split(/([\t\n])/)
      .filter(Boolean)
      .map(markup)
      .join(''),
  );
}
