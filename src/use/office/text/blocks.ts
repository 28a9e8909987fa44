// The paragraphs of a cell, shape or text box, taken together.
import { diffArrays } from 'diff';
import { invalid } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import type { Context } from './context.ts';
import { closest, previous, within } from './elements.ts';
import { isCovered, textBodyOf } from './grid.ts';
import { MARK } from './objects.ts';
import { blankLike, linesOf, recordAdded, setText } from './paragraph.ts';
import { piecesOf, textOf } from './pieces.ts';
import { deleteElement } from './splice.ts';

export function refuseCovered(element: Element, text: string): void {
  const cell = closest(element, 'tc');
  if (text && cell && isCovered(cell))
    throw invalid(
      'That cell is covered by a merged cell, so its text would not show.',
      'Use the first cell of the merge.',
    );
}

/** Marks a paragraph, row or table as deleted, if its removal must be recorded. */
export function markIfTracked({ tracker }: Context, element: Element): boolean {
  const isTracked = !!tracker && [element, ...within(element, 'r')].some((each) => tracker.records(each));
  if (isTracked) tracker.markDeleted(element);
  return isTracked;
}

/** A cell must end in a paragraph, tables that touch are joined, and a section break lives in a paragraph. */
export function isNeeded(paragraph: Element): boolean {
  const isLast = !['p', 'sdt', 'tbl'].includes(paragraph.next?.local ?? '') && paragraph.parent?.local === 'tc';
  const followsTable = previous(paragraph)?.local === 'tbl';
  return (
    paragraph.parent?.children('p', 'sdt').length === 1 ||
    (followsTable && (isLast || paragraph.next?.local === 'tbl')) ||
    paragraph.child('pPr')?.child('sectPr') !== undefined
  );
}

export function removeParagraph(context: Context, paragraph: Element): void {
  if (!isNeeded(paragraph)) {
    if (!markIfTracked(context, paragraph)) context.discard(paragraph);
    return;
  }
  for (const { kind, element } of piecesOf(paragraph)) if (kind === 'object') deleteElement(context, element);
  setText(context, paragraph, '');
}

const isDeleted = (paragraph: Element): boolean =>
  !!paragraph.child('pPr')?.child('rPr')?.children('del', 'moveFrom').length && !textOf(paragraph);

/** Gives a cell or shape one paragraph for each line. A line that is there already keeps its paragraph. */
export function setLines(context: Context, holder: Element, text: string): void {
  refuseCovered(holder, text);
  const body = textBodyOf(holder);
  const all = body.all('p', ['p', 'tbl']);
  const live = all.filter((paragraph) => !isDeleted(paragraph));
  const old = live.length > 0 ? live : [all[0] ?? body.need('p')];
  const lines = linesOf(text);
  let last: Element | undefined;
  let [from, to] = [0, 0];

  /** Rewrites the next `removed` paragraphs as the next `added` lines. */
  function rewrite(removed: number, added: number): void {
    for (let at = 0; at < added; at++) {
      const model = last ?? (old[0] as Element);
      const isNew = at >= removed;
      last = isNew ? (model.parent as Element).insert(blankLike(model), last ? last.next : model) : old[from + at];
      setText(context, last as Element, lines[to + at] as string);
      if (isNew) recordAdded(context, last as Element, model);
    }
    for (const extra of old.slice(from + added, from + removed))
      if (piecesOf(extra).some(({ kind }) => kind === 'object')) setText(context, extra, '');
      else removeParagraph(context, extra);
    from += removed;
    to += added;
  }

  const plain = lines.map((line) => line.replace(MARK, ''));
  let [removed, added] = [0, 0];
  for (const change of diffArrays(old.map(textOf), plain))
    if (change.removed) removed += change.count;
    else if (change.added) added += change.count;
    else {
      rewrite(removed, added);
      rewrite(change.count, change.count);
      [removed, added] = [0, 0];
    }
  rewrite(removed, added);
}
