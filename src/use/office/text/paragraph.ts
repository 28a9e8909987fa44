import type { Substitution } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import type { Context } from './context.ts';
import { differences, type TextEdit } from './difference.ts';
import { editsIn } from './edits.ts';
import { ensureAfter, isDrawn, qualified } from './elements.ts';
import { MARK, shownOf } from './objects.ts';
import { joined, type Piece, piecesOf } from './pieces.ts';
import { lookLike } from './runs.ts';
import { deleteElement, splice } from './splice.ts';

export const linesOf = (text: string): string[] => text.split(/\r\n?|\n/);
const withNewlines = (value: unknown): string => linesOf(String(value ?? '')).join('\n');

function refuseNewMarks(old: string, text: string): void {
  const mark = text.match(MARK)?.find((each) => !old.includes(each));
  if (mark)
    throw invalid(
      `${mark} is a mark for something that is not text, and cannot be added, changed or moved by writing it.`,
      'Keep each mark as it was read, in the same order. To delete one, replace it with "".',
    );
}

/** Changes only the words that differ. An object stays, whether or not `value` repeats its mark. */
export function setText(context: Context, paragraph: Element, value: string): void {
  const pieces = piecesOf(paragraph);
  const whole = joined(pieces);
  const edits: TextEdit[][] = [];
  let rest = withNewlines(value);
  let after = -1;
  function rewriteUpTo(before: number, text: string): void {
    refuseNewMarks(whole, text);
    const found = differences(pieces, whole, pieces[after]?.start ?? 0, pieces[before]?.start ?? whole.length, text);
    edits.push(found.map((edit) => ({ ...edit, bounds: [after, before] })));
    after = before;
  }
  for (const [index, piece] of pieces.entries()) {
    const mark = piece.kind === 'object' && shownOf(context, piece);
    const at = mark ? rest.indexOf(mark) : -1;
    if (mark && at < 0)
      context.notes.add('Marks that the new text left out were kept. To delete one, replace it with "".');
    if (!mark || at < 0) continue;
    rewriteUpTo(index, rest.slice(0, at));
    rest = rest.slice(at + mark.length);
  }
  rewriteUpTo(pieces.length, rest);
  splice(context, paragraph, pieces, edits.flat());
}

/** Replaces text that was found together with marks. An object whose mark is not written again is deleted. */
function substituteMarks(context: Context, paragraph: Element, pieces: Piece[], substitution: Substitution): void {
  const texts = pieces.map((piece) => shownOf(context, piece));
  const shown = texts.join('');
  const edits = editsIn(shown, substitution);
  if (edits.length === 0) return;
  let to = 0;
  for (const [index, text] of texts.entries()) {
    const from = to;
    to += text.length;
    const { kind, element } = pieces[index] as Piece;
    const edit = kind === 'object' && text && edits.find(({ start, end }) => start <= from && to <= end);
    if (edit && !String(edit.value).includes(text)) deleteElement(context, element);
  }
  const splicedIn = (text: string, { start, end, value }: (typeof edits)[number]): string =>
    text.slice(0, start) + value + text.slice(end);
  setText(context, paragraph, edits.reduceRight(splicedIn, shown));
}

export function substituteIn(context: Context, paragraph: Element, substitution: Substitution): void {
  const pieces = piecesOf(paragraph);
  if (substitution.pattern.source.match(MARK)) return substituteMarks(context, paragraph, pieces, substitution);
  const whole = joined(pieces);
  const edits = editsIn(whole, substitution).flatMap(({ start, end, value }) => {
    const text = withNewlines(value);
    refuseNewMarks(whole, text);
    return substitution.isPlaceholder ? { start, end, text } : differences(pieces, whole, start, end, text);
  });
  splice(context, paragraph, pieces, edits);
}

/** An empty paragraph that looks like most of this one, without its ids, links, history or section break. */
export function blankLike(paragraph: Element): string {
  const { name, prefix } = paragraph;
  const properties = paragraph.child('pPr')?.copy();
  const [longest] = piecesOf(paragraph)
    .filter(({ kind }) => kind === 'text')
    .sort((a, b) => a.scopes.length - b.scopes.length || b.text.length - a.text.length);
  const own = properties?.child('rPr') ?? paragraph.child('endParaRPr');
  const look = longest ? lookLike(longest.look, { plain: longest.scopes.length > 0 }) : lookLike(own);
  if (isDrawn(paragraph))
    return `<${name}>${properties?.outer ?? ''}${look.replace(/(?<=<\/?(?:\w+:)?)rPr\b/g, 'endParaRPr')}</${name}>`;
  for (const each of properties?.all(['rPr', 'sectPr', 'pPrChange', 'ins', 'numberingChange']) ?? []) each.remove();
  const inner = (properties?.inner ?? '') + look;
  return `<${name}>${inner && `<${prefix}pPr>${inner}</${prefix}pPr>`}</${name}>`;
}

/** Records a new paragraph, row or table, if tracking is on or it lies inside a tracked insertion. */
export function recordAdded({ tracker }: Context, element: Element, anchor?: Element): void {
  if (tracker && (tracker.records(element) || (anchor && tracker.isInserted(anchor)))) tracker.markInserted(element);
}

export function addParagraph(context: Context, after: Element, text: string): Element {
  const paragraph = after.after(blankLike(after));
  setText(context, paragraph, text);
  recordAdded(context, paragraph, after);
  return paragraph;
}

/** In the schema's order. Word has a bold and an italic of their own for Hebrew, Arabic, Indic scripts and Thai. */
const EMPHASES = ['rStyle', 'rFonts', 'b', 'bCs', 'i', 'iCs'];
const COMPLEX_SCRIPT = /[\u0590-\u0eff\ufb1d-\ufdff]/;

export function emphasize(context: Context, paragraph: Element, flags: Record<'b' | 'i', boolean | undefined>): void {
  const texts = piecesOf(paragraph).filter(({ kind, element }) => kind === 'text' && element.parent !== paragraph);
  for (const run of new Set(texts.map(({ element }) => element.parent as Element)))
    for (const [flag, on] of Object.entries(flags)) {
      if (on === undefined) continue;
      const properties = ensureAfter(run, 'rPr');
      if (context.tracker?.records(run)) context.tracker.markFormatted(properties);
      if (isDrawn(run)) properties.set(flag, Number(on));
      else
        for (const name of COMPLEX_SCRIPT.test(run.text) ? [flag, `${flag}Cs`] : [flag])
          ensureAfter(properties, name, EMPHASES.slice(0, EMPHASES.indexOf(name))).set(
            qualified(run, 'val'),
            Number(on),
          );
    }
}
