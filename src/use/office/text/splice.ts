// Applies edits to a paragraph's runs. Only text is touched: links, fields and objects stay where they are.
import type { Element } from '../package/xml.ts';
import type { Context } from './context.ts';
import type { TextEdit } from './difference.ts';
import { closest, isDrawn, rename } from './elements.ts';
import { codeOf, endOf, Field, indexAt, NOTES, type Piece, piecesIn, shareScopes } from './pieces.ts';
import { cutText, isolate, lookLike, placeAfter, removePiece, runsFor, writeText } from './runs.ts';

/** These belong to what comes before them, or open their paragraph. */
const TRAILING = ['commentRangeEnd', 'commentReference', 'footnoteRef', 'endnoteRef', 'annotationRef'];

const isRecorded = ({ tracker }: Context, element: Element): boolean => tracker?.records(element) ?? false;
const fitsInPlace = ({ element }: Piece, text: string): boolean =>
  element.local === 't' && !(isDrawn(element) ? /\n/ : /[\t\n]/).test(text);
const isRaised = ({ look }: Piece): boolean => !!look?.child('vertAlign') || !!Number(look?.get('baseline'));

function writeInPlace(context: Context, { element, start }: Piece, from: number, to: number, text: string): void {
  const written = element.text.slice(0, Math.max(from - start, 0)) + text + element.text.slice(to - start);
  if (written) writeText(element, written);
  else removePiece(context, element);
}

/** Office would otherwise put back the text of a slide's field, or of a content control that is bound to data. */
function unbind(paragraph: Element, piece: Piece | undefined): void {
  if (piece?.element.parent?.local === 'fld') {
    const run = rename(piece.element.parent, 'r', '');
    run.child('pPr')?.remove();
    piece.element = run.need('t');
  }
  const properties = closest(piece?.element ?? paragraph, 'sdt')?.child('sdtPr');
  if (properties?.child('showingPlcHdr')) piece?.look?.child('rStyle')?.remove();
  for (const each of properties?.children('dataBinding', 'showingPlcHdr') ?? []) each.remove();
}

export function deleteElement(context: Context, element: Element): void {
  if (isRecorded(context, element)) context.tracker?.markDeleted(isolate(context, element));
  else removePiece(context, element);
}

function replace(context: Context, paragraph: Element, pieces: Piece[], { start, end, text }: TextEdit): void {
  const covered = piecesIn(pieces, start, end);
  const touched = covered.filter(({ kind }) => kind === 'text');
  for (const piece of touched) unbind(paragraph, piece);
  const first = touched[0] as Piece;
  const code = text && first.scopes.map(codeOf).findLast(Boolean)?.split(/\s/)[0];
  if (code && !/^(HYPERLINK|FORMTEXT)$/.test(code))
    context.notes.add(`The text of a ${code} field was changed. Word rewrites it when it updates that field.`);
  const isTracked = touched.some(({ element }) => isRecorded(context, element));
  const isInPlace = !isTracked && fitsInPlace(first, text);
  if (text && !isInPlace) {
    const beyond = covered.findIndex((piece) => piece.kind === 'object' || !shareScopes(piece, first));
    const last = covered.slice(0, beyond < 0 ? undefined : beyond).findLast(({ kind }) => kind === 'text') as Piece;
    cutText(last.element, end - last.start);
    const run = placeAfter(context, last, last.scopes, runsFor(paragraph, text, lookLike(first.look)));
    if (isTracked || first.insertion) context.tracker?.markInserted(run);
  }
  for (const piece of start < end ? touched.toReversed() : [])
    if (piece.element.local === 't' && !isRecorded(context, piece.element))
      writeInPlace(context, piece, start, end, piece === first && isInPlace ? text : '');
    else {
      cutText(piece.element, end - piece.start);
      deleteElement(context, cutText(piece.element, start - piece.start));
    }
  if (start === end && isInPlace) writeInPlace(context, first, start, end, text);
  // A field without its result would bring that back at its next update.
  for (const field of new Set(touched.flatMap(({ scopes }) => scopes)))
    if (field instanceof Field && field.start >= start && (field.end ?? Infinity) <= end)
      if (!text || !first.scopes.includes(field))
        for (const element of field.markup) {
          deleteElement(context, element);
          for (const piece of pieces) if (piece.element === element) piece.kind = 'deleted';
        }
}

/** The index of the piece that new text follows, between the texts at `left` and `right`; -1 is the very start. */
function gapFor(pieces: Piece[], left: number, right: number, { text, bounds }: TextEdit): number {
  const [from, to] = [Math.max(left, bounds?.[0] ?? -1), Math.min(right, bounds?.[1] ?? right)];
  const gaps = Array.from({ length: to - from }, (_, at) => from + at).filter(
    (at) => at < 0 || closest(pieces[at]?.element, 'p'),
  );
  const followsWord = /\S$/.test(pieces[left]?.text ?? '');
  const precedes = ({ kind, element: { local } }: Piece): boolean =>
    TRAILING.includes(local) ||
    (kind === 'object' && (NOTES.includes(local) ? followsWord : local !== 'br' && /^[\s.,;:!?)]/.test(text)));
  const earliest = gaps.findLast((at) => at > from && precedes(pieces[at] as Piece)) ?? from;
  const depthOf = (at: number): number => pieces[at]?.scopes.filter((scope) => scope instanceof Field).length ?? 0;
  const least = Math.min(...gaps.map(depthOf));
  const outside = gaps.filter((at) => depthOf(at) === least);
  return outside.find((at) => at >= earliest) ?? outside.at(-1) ?? from;
}

/** Adds text between two pieces. It looks like its neighbours, but joins a link only if both are in it. */
function insert(context: Context, paragraph: Element, pieces: Piece[], edit: TextEdit): void {
  const { start, text } = edit;
  const [left, right] = [start > 0 ? indexAt(pieces, start - 1) : -1, indexAt(pieces, start)];
  const neighbours = [pieces[left], pieces[right]].filter((piece) => piece !== undefined);
  const scopes =
    neighbours.length === 2 ? (pieces[left]?.scopes.filter((each) => pieces[right]?.scopes.includes(each)) ?? []) : [];
  const model = neighbours.find(
    (piece) => piece.scopes.length === scopes.length && !(isRaised(piece) && /\s/.test(text)),
  );
  const isTracked =
    isRecorded(context, paragraph) || (neighbours.length > 0 && neighbours.every(({ insertion }) => insertion));
  const anchor = pieces[gapFor(pieces, left, right, edit)];
  if (anchor?.kind === 'text') cutText(anchor.element, start - anchor.start);
  if (anchor && anchor === model && fitsInPlace(anchor, text))
    if (!isRecorded(context, anchor.element) && isTracked === !!anchor.insertion) {
      unbind(paragraph, anchor);
      return writeInPlace(context, anchor, start, start, text);
    }
  const own = paragraph.child('pPr')?.child('rPr') ?? paragraph.child('endParaRPr');
  const look = neighbours[0] ? lookLike((model ?? neighbours[0]).look, { plain: !model }) : lookLike(own);
  const markup = runsFor(paragraph, text, look);
  const run = anchor
    ? placeAfter(context, anchor, scopes, markup)
    : paragraph.insert(
        markup,
        paragraph.children().find(({ local }) => local !== 'pPr'),
      );
  unbind(run, undefined);
  if (isTracked) context.tracker?.markInserted(run);
}

/** `edits` are in order, and do not overlap. */
export function splice(context: Context, paragraph: Element, pieces: Piece[], edits: TextEdit[]): void {
  const merged: TextEdit[] = [];
  for (const edit of edits) {
    const last = merged.at(-1);
    const piece = last && pieces[indexAt(pieces, last.start)];
    if (last && last.start === edit.end && !edit.bounds) last.text += edit.text;
    // One write serves all the edits inside a piece.
    else if (piece && piece.start < last.start && edit.end < endOf(piece) && !isRecorded(context, piece.element)) {
      last.text += piece.text.slice(last.end - piece.start, edit.start - piece.start) + edit.text;
      last.end = edit.end;
    } else if (edit.text || edit.start < edit.end) merged.push({ ...edit });
  }
  for (const edit of merged.toReversed()) {
    const piece = pieces[indexAt(pieces, edit.start)];
    const isInside = piece && piece.start < edit.start && edit.start < endOf(piece);
    (edit.start < edit.end || isInside ? replace : insert)(context, paragraph, pieces, edit);
  }
}
