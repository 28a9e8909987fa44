// Lists, accepts and rejects tracked changes.
import type { Element } from '../package/xml.ts';
import { isNeeded } from '../text/blocks.ts';
import type { Context } from '../text/context.ts';
import { attributeOf, closest, move, rename, unwrap, within } from '../text/elements.ts';
import { texOf } from '../text/equation.ts';
import { rowsOf } from '../text/grid.ts';
import { markOf } from '../text/objects.ts';
import { charactersOf, isObject, type Piece } from '../text/pieces.ts';
import { removePiece } from '../text/runs.ts';
import { removeRow } from '../text/tables.ts';

const TYPES: Record<string, string> = {
  ins: 'inserted',
  del: 'deleted',
  moveTo: 'moved here',
  moveFrom: 'moved away',
  cellIns: 'inserted',
  cellDel: 'deleted',
  cellMerge: 'merged',
  ...Object.fromEntries(
    ['rPr', 'pPr', 'sectPr', 'tblPr', 'tblPrEx', 'tblGrid', 'trPr', 'tcPr', 'numbering'].map((name) => [
      `${name}Change`,
      'formatted',
    ]),
  ),
};
const LOCALS = Object.keys(TYPES);
const ADDITIONS = ['ins', 'moveTo', 'cellIns'];
const MOVE_RANGES = ['moveFromRangeStart', 'moveFromRangeEnd', 'moveToRangeStart', 'moveToRangeEnd'];
const LIVE_FORMS: Record<string, string> = { delText: 't', delInstrText: 'instrText' };
const SUBJECTS: Record<string, string> = {
  pPr: 'paragraph',
  trPr: 'row',
  tcPr: 'cell',
  sectPr: 'section',
  tblPr: 'table',
};

/** The formatting that a change replaced may hold changes too, which are only history. */
export const changesIn = (element: Element, skipped: string[] = []): Element[] =>
  element.all(LOCALS, ['Fallback', 'rPrChange', 'pPrChange', 'trPrChange', 'tcPrChange', ...skipped]);

/** What a change is to, if not to runs. */
function subjectOf(change: Element): string | undefined {
  const { local, parent } = change.parent as Element;
  if (local === 'numPr') return 'numbering';
  return local === 'rPr' && parent?.local === 'pPr' ? 'paragraph mark' : SUBJECTS[local];
}

function textIn(context: Context, element: Element): string {
  if (isObject(element) && !charactersOf(element)) return markOf(context, element);
  if (element.local === 'rPr') return '';
  return (
    charactersOf(element) ||
    element
      .children()
      .map((child) => textIn(context, child))
      .join('')
  );
}

/** The changes to a paragraph, or to the properties of a section, table, row or cell. */
export function describeChanges(context: Context, element: Element, pieces: Piece[]): object[] {
  const changes = changesIn(element, ['p', 'tbl', 'tr', 'tc', 'txbxContent']);
  if (changes.length === 0) return [];
  const whole = pieces.map(({ text }) => text).join('');
  const starts = new Map(pieces.map(({ element, start }) => [closest(element, 'del', 'moveFrom'), start]));
  return changes.map((change) => {
    const of = subjectOf(change);
    const holder = change.local === 'rPrChange' ? (change.parent?.parent as Element) : change;
    const start = starts.get(change);
    return {
      id: Number(attributeOf(change, 'id')),
      type: TYPES[change.local],
      author: attributeOf(change, 'author'),
      ...(of
        ? { of }
        : { text: closest(change, 'oMath') ? holder.children().map(texOf).join('') : textIn(context, holder) }),
      ...(start !== undefined && { after: whole.slice(Math.max(start - 20, 0), start).toWellFormed() }),
    };
  });
}

/** Without its mark, a paragraph runs on into the next. */
function removeParagraphMark(context: Context, paragraph: Element): void {
  const content = paragraph.children().filter(({ local }) => local !== 'pPr');
  let { next } = paragraph;
  while (next && /^bookmark|Range(Start|End)$/.test(next.local)) next = next.next;
  if (next?.local === 'p')
    move(
      content,
      next,
      next.children().find(({ local }) => local !== 'pPr'),
    );
  else if (within(paragraph, 'r', 'oMath').length > 0 || isNeeded(paragraph)) return;
  context.discard(paragraph);
}

function restoreFormatting(change: Element): void {
  const properties = change.parent as Element;
  const [leading, trailing] = [
    ['headerReference', 'footerReference'],
    ['rPr', 'sectPr', 'cellIns', 'cellDel', 'cellMerge'],
  ];
  (properties.local === 'rPr' ? leading : trailing).push('ins', 'del', 'moveFrom', 'moveTo');
  const isKept = ({ local }: Element): boolean => leading.includes(local) || trailing.includes(local);
  const old =
    change
      .children()[0]
      ?.children()
      .filter((each) => !isKept(each)) ?? [];
  for (const each of properties.children()) if (!isKept(each)) each.remove();
  move(old, properties, properties.children(...trailing)[0]);
}

function resolve(context: Context, change: Element, accept: boolean): void {
  const subject = subjectOf(change);
  if (TYPES[change.local] === 'formatted' && !accept && change.local !== 'numberingChange')
    return restoreFormatting(change);
  if (TYPES[change.local] === 'formatted' || change.local === 'cellMerge') return change.remove();
  const stays = ADDITIONS.includes(change.local) === accept;
  if (stays) {
    if (!ADDITIONS.includes(change.local))
      for (const text of change.all(Object.keys(LIVE_FORMS), ['del'])) rename(text, LIVE_FORMS[text.local] as string);
    return unwrap(change);
  }
  const owner = closest(change, 'numPr', 'p', 'tc', 'tr') as Element;
  // A fraction or the like says in its properties that it was inserted or deleted.
  if (change.parent?.local === 'ctrlPr' && change.parent.parent?.local.endsWith('Pr'))
    return context.discard(change.parent.parent.parent as Element);
  if (!subject) {
    const equation = closest(change, 'oMath');
    removePiece(context, change.parent?.local === 'r' ? change.parent : change);
    if (equation?.parent && within(equation, 't').length === 0)
      context.discard(
        equation.parent.local === 'oMathPara' && equation.parent.children('oMath').length === 1
          ? equation.parent
          : equation,
      );
    return;
  }
  change.remove();
  const table = closest(owner, 'tbl') as Element;
  if (owner.local === 'p') removeParagraphMark(context, owner);
  else if (owner.local !== 'tr') context.discard(owner);
  else if (rowsOf(table).length > 1) removeRow(context, owner);
  else context.discard(table);
}

/** Accepts or rejects the changes that `isChosen` picks, and gives their number. */
export function resolveChanges(
  context: Context,
  holder: Element,
  accept: boolean,
  isChosen: (change: Element) => boolean,
): number {
  const chosen = changesIn(holder).filter(isChosen);
  const rootOf = (element: Element): Element => (element.parent ? rootOf(element.parent) : element);
  const root = rootOf(holder);
  // A paragraph is joined to the next only once its own text is settled.
  const isLate = (change: Element): boolean => subjectOf(change) === 'paragraph mark' && change.local !== 'rPrChange';
  for (const change of [...chosen.filter((each) => !isLate(each)), ...chosen.filter(isLate)])
    if (rootOf(change) === root) resolve(context, change, accept);
  if (within(root, 'moveFrom', 'moveTo').length === 0) for (const range of root.all(MOVE_RANGES)) range.remove();
  return chosen.length;
}
