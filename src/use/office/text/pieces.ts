// Word and PowerPoint both cut a paragraph into runs, wherever formatting, spelling or history changes.
import type { Element } from '../package/xml.ts';
import { attributeOf } from './elements.ts';

/** Word spreads a field over runs: a beginning, its code, a separator, its result and an end. */
export class Field {
  code = '';
  inCode = true;
  readonly start: number;
  /** Unknown if it goes on in a later paragraph. */
  end: number | undefined;
  /** All of it but its result. */
  readonly markup: Element[] = [];

  constructor(start: number) {
    this.start = start;
  }
}

export interface Piece {
  /** An object is shown as a mark. Structure, such as a field's code, is not seen at all. */
  kind: 'text' | 'object' | 'deleted' | 'structure';
  element: Element;
  /** Empty unless it is of the kind `text`. */
  text: string;
  /** In the paragraph's text. */
  start: number;
  /** Its run's formatting. */
  look: Element | undefined;
  /** The links and fields that are open just after it. Text that is added beside one must not grow into it. */
  scopes: (Element | Field)[];
  /** The tracked insertion that holds it. */
  insertion: Element | undefined;
}

const CHARACTERS: Record<string, string> = { tab: '\t', ptab: '\t', br: '\n', cr: '\n', noBreakHyphen: '\u2011' };
export const NOTES = ['footnoteReference', 'endnoteReference'];
export const EQUATIONS = ['oMath', 'oMathPara', 'm'];
const GRAPHICS = ['drawing', 'pict', 'object', 'AlternateContent', 'contentPart'];
const OBJECTS = [...NOTES, ...EQUATIONS, ...GRAPHICS, 'sym', 'pgNum'];
const BETWEEN_RUNS = [...EQUATIONS, 'br', 'contentPart', 'commentRangeStart', 'commentRangeEnd'];
const SKIPPED = ['pPr', 'rPr', 'endParaRPr', 'sdtPr', 'sdtEndPr', 'rubyPr', 'rt', 'Fallback'];

export const isObject = ({ local }: Element): boolean => OBJECTS.includes(local) || local === 'br';

const isScope = (element: Element): boolean =>
  ['hyperlink', 'fldSimple', 'fld', 'ruby'].includes(element.local) ||
  (element.local === 'r' && element.child('rPr')?.child('hlinkClick') !== undefined) ||
  (element.local === 'sdt' && !!element.child('sdtPr')?.children('checkbox', 'dropDownList', 'date').length);

export function charactersOf(element: Element): string {
  if (element.local === 't' || element.local === 'delText') return element.text;
  if (element.local === 'br' && /^(page|column)$/.test(attributeOf(element, 'type') ?? '')) return '';
  // Word stores an emoji as a symbol, with the character itself as the fallback.
  if (element.child('Choice')?.child('symEx')) return element.child('Fallback')?.child('t')?.text ?? '';
  return CHARACTERS[element.local] ?? '';
}

export function piecesOf(paragraph: Element): Piece[] {
  const pieces: Piece[] = [];
  const fields: Field[] = [];
  let start = 0;

  /** Whether the element belongs to a field's code. */
  function followFields(element: Element): boolean {
    const type = element.local === 'fldChar' ? attributeOf(element, 'fldCharType') : undefined;
    if (type === 'begin') fields.push(new Field(start));
    const field = fields.at(-1);
    if (!field || !(type || fields.some(({ inCode }) => inCode))) return false;
    field.markup.push(element);
    if (type === 'separate') field.inCode = false;
    else if (type === 'end') (fields.pop() as Field).end = start;
    else if (!type && field.inCode) field.code += element.text;
    return true;
  }

  function visit(parent: Element, scopes: Element[], insertion: Element | undefined, isDeleted: boolean): void {
    const isRun = parent.local === 'r' || parent.local === 'fld';
    for (const element of parent.children()) {
      const { local } = element;
      if (SKIPPED.includes(local)) continue;
      if (isRun ? local === 'ruby' : !BETWEEN_RUNS.includes(local)) {
        const inserted = local === 'ins' || local === 'moveTo' ? element : insertion;
        const deleted = isDeleted || local === 'del' || local === 'moveFrom';
        visit(element, isScope(element) ? [...scopes, element] : scopes, inserted, deleted);
        continue;
      }
      const isUnseen = isDeleted || followFields(element);
      const text = isUnseen ? '' : charactersOf(element);
      const kind = isDeleted ? 'deleted' : text ? 'text' : !isUnseen && isObject(element) ? 'object' : 'structure';
      const look = (isRun ? parent : element).child('rPr');
      pieces.push({ kind, element, text, start, look, scopes: [...scopes, ...fields], insertion });
      start += text.length;
    }
  }

  visit(paragraph, [], undefined, false);
  return pieces;
}

export const codeOf = (scope: Element | Field): string | undefined =>
  (scope instanceof Field ? scope.code : attributeOf(scope, 'instr'))?.trim();

export const joined = (pieces: Piece[]): string => pieces.map(({ text }) => text).join('');
export const textOf = (paragraph: Element): string => joined(piecesOf(paragraph));
export const endOf = ({ start, text }: Piece): number => start + text.length;
export const shareScopes = (a: Piece, b: Piece): boolean =>
  a.scopes.length === b.scopes.length && a.scopes.every((scope, at) => scope === b.scopes[at]);

/** The index of the first piece that ends after `offset`, or the number of pieces. */
export function indexAt(pieces: Piece[], offset: number): number {
  let [low, high] = [0, pieces.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(pieces[middle] as Piece) > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** From the piece that holds the first character of a range to the one that holds its last. */
export const piecesIn = (pieces: Piece[], start: number, end: number): Piece[] =>
  pieces.slice(indexAt(pieces, start), indexAt(pieces, end - 1) + 1);
