// A cell's note is text in one part and a box in a VML part. A thread of newer Excel has a third, and a note as well.
import { invalid } from '../core/errors.ts';
import { RELATIONS } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { AUTHOR } from '../text/author.ts';
import { AFTER_DRAWING } from './drawings.ts';
import type { Book, Place } from './model/book.ts';
import { cellName } from './model/references.ts';
import { isDeleted, movedFormula, movedIndex, movedRange, type Shift } from './model/shift.ts';
import { stringMarkup, stringOf } from './model/strings.ts';
import { NAMESPACE } from './model/styles.ts';

const VML_TYPE = 'application/vnd.openxmlformats-officedocument.vmlDrawing';
const SHAPE = /<(\w+:)shape\s.*?<\/\1shape>/gs;
const SHAPES_PER_BLOCK = 1024;
const VML_PREFIXES = [
  'v="urn:schemas-microsoft-com:vml"',
  'o="urn:schemas-microsoft-com:office:office"',
  'x="urn:schemas-microsoft-com:office:excel"',
]
  .map((each) => `xmlns:${each}`)
  .join(' ');
const BOX_TYPE = `<v:shapetype ${VML_PREFIXES} id="_x0000_t202" coordsize="21600,21600" o:spt="202" path="m,l,21600r21600,l21600,xe"><v:stroke joinstyle="miter"/><v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>`;

export interface Comment {
  author?: string;
  text: string;
}

const entriesOf = (book: Book, tab: Element, type: 'comments' | 'threadedComment'): Element[] =>
  book.partsOf(tab, type).flatMap((part) => book.parts.xml(part).all(type === 'comments' ? 'comment' : type));
const allEntries = (book: Book, tab: Element): Element[] => [
  ...entriesOf(book, tab, 'comments'),
  ...entriesOf(book, tab, 'threadedComment'),
];

/** By cell name. */
export function commentsOf(book: Book, tab: Element): Map<string, Comment[]> {
  const { parts } = book;
  const comments = new Map<string, Comment[]>();
  const people = parts.related(parts.main, 'person').flatMap(({ part }) => parts.xml(part).children());
  for (const entry of entriesOf(book, tab, 'threadedComment')) {
    const author = people.find((each) => each.get('id') === entry.get('personId'))?.get('displayName');
    const cell = entry.get('ref') ?? '';
    comments.set(cell, [...(comments.get(cell) ?? []), { author, text: entry.child('text')?.text ?? '' }]);
  }
  for (const entry of entriesOf(book, tab, 'comments')) {
    const author = entry.parent?.parent?.child('authors')?.children()[Number(entry.get('authorId'))]?.text || undefined;
    const cell = entry.get('ref') ?? '';
    if (!comments.has(cell)) comments.set(cell, [{ author, text: stringOf(entry.child('text') ?? entry) }]);
  }
  return comments;
}

function boxesPart(book: Book, tab: Element): string | undefined {
  const link = book.sheet(tab).root.child('legacyDrawing');
  return link && book.parts.follow(book.partOf(tab), link).part;
}

/** Excel's VML is not always well-formed XML, nor Unicode, so it is edited as bytes. */
function editBoxes({ parts }: Book, part: string | undefined, edit: (vml: string) => string): void {
  if (!part) return;
  const old = parts.bytes(part).toString('latin1');
  const edited = edit(old);
  if (edited !== old) parts.put(part, Buffer.from(edited, 'latin1'));
}

/** From 1, or `NaN` for a shape that is no note. */
const indexIn = (shape: string, tag: string): number => Number(new RegExp(`:${tag}>\\s*(\\d+)`).exec(shape)?.[1]) + 1;

function addBox(book: Book, { tab, row, column }: Place): void {
  const { parts } = book;
  const { root } = book.sheet(tab);
  // Each sheet's shapes take their ids from blocks of its own.
  const idsIn = (vml: string) => [...vml.matchAll(/_x0000_s(\d+)/g)].map(([, id]) => Number(id));
  const highest = (ids: number[]) => ids.reduce((a, b) => Math.max(a, b), 0);
  let block = 0;
  if (!root.child('legacyDrawing')) {
    const used = parts.names
      .filter((name) => name.endsWith('.vml'))
      .flatMap((name) => idsIn(parts.bytes(name).toString('latin1')));
    block = Math.floor(highest(used) / SHAPES_PER_BLOCK) + 1;
    const vml = `<xml ${VML_PREFIXES}><o:shapelayout v:ext="edit"><o:idmap v:ext="edit" data="${block}"/></o:shapelayout></xml>`;
    const { id } = parts.add(book.partOf(tab), 'vmlDrawing', 'xl/drawings/vmlDrawing#.vml', VML_TYPE, Buffer.from(vml));
    root.insert(
      `<${root.prefix}legacyDrawing xmlns:r="${RELATIONS}" r:id="${id}"/>`,
      root.children(...AFTER_DRAWING)[0],
    );
  }
  editBoxes(book, boxesPart(book, tab), (vml) => {
    const id = Math.max(highest(idsIn(vml)), (block || 1) * SHAPES_PER_BLOCK) + 1;
    const anchor = [column, 15, Math.max(0, row - 2), 10, column + 3, 15, row + 3, 4].join(', ');
    const box =
      `<v:shape ${VML_PREFIXES} id="_x0000_s${id}" type="#_x0000_t202" style="position:absolute;width:144pt;height:72pt;visibility:hidden" fillcolor="#ffffe1" o:insetmode="auto">` +
      `<v:fill color2="#ffffe1"/><v:textbox/><x:ClientData ObjectType="Note"><x:MoveWithCells/><x:SizeWithCells/><x:Anchor>${anchor}</x:Anchor>` +
      `<x:AutoFill>False</x:AutoFill><x:Row>${row - 1}</x:Row><x:Column>${column - 1}</x:Column></x:ClientData></v:shape>`;
    return vml.replace(/<\/xml>\s*$/, `${vml.includes('id="_x0000_t202"') ? '' : BOX_TYPE}${box}</xml>`);
  });
}

export function addComment(book: Book, place: Place, text: string): void {
  const { parts } = book;
  const cell = cellName(place.row, place.column);
  if (allEntries(book, place.tab).some((entry) => entry.get('ref') === cell))
    throw invalid(
      `${cell} already has a comment, and a cell holds only one.`,
      `To replace it, first remove ${cell}/comment.`,
    );
  const blank = `<comments ${NAMESPACE}><authors/><commentList/></comments>`;
  const root = parts.xml(
    book.partsOf(place.tab, 'comments')[0] ??
      parts.add(book.partOf(place.tab), 'comments', 'xl/comments#.xml', 'spreadsheetml.comments', blank).part,
  );
  const { prefix } = root;
  const authors = root.ensure('authors', ['commentList']);
  const own =
    authors.children().find((each) => each.text === AUTHOR) ??
    authors.insert(`<${prefix}author>${AUTHOR}</${prefix}author>`);
  const attributes = `ref="${cell}" authorId="${authors.children().indexOf(own)}"`;
  root
    .ensure('commentList', ['extLst'])
    .insert(
      `<${prefix}comment ${attributes}><${prefix}text>${stringMarkup(prefix, text)}</${prefix}text></${prefix}comment>`,
    );
  addBox(book, place);
}

/** Says whether there was one. */
export function removeComment(book: Book, { tab, row, column }: Place): boolean {
  const entries = allEntries(book, tab).filter((entry) => entry.get('ref') === cellName(row, column));
  for (const entry of entries) entry.remove();
  editBoxes(book, boxesPart(book, tab), (vml) =>
    vml.replace(SHAPE, (shape) => (indexIn(shape, 'Row') === row && indexIn(shape, 'Column') === column ? '' : shape)),
  );
  return entries.length > 0;
}

export function moveComments(book: Book, tab: Element, shift: Shift): void {
  for (const entry of allEntries(book, tab)) {
    const moved = movedRange(entry.get('ref') ?? '', shift);
    if (moved) entry.set('ref', moved);
    else entry.remove();
  }
  const tag = shift.axis === 'row' ? 'Row' : 'Column';
  const first = shift.axis === 'row' ? 2 : 0;
  function movedShape(shape: string): string {
    const index = indexIn(shape, tag);
    if (isDeleted(index, shift)) return '';
    return shape
      .replace(new RegExp(`(?<=<\\w+:${tag}>\\s*)\\d+`), String(movedIndex(index, shift) - 1))
      .replace(/(?<=<\w+:Fmla\w+>)[^<]+/g, (formula) => movedFormula(formula, shift.sheet, shift))
      .replace(/(?<=<\w+:Anchor>)[^<]+/, (anchor) => {
        const numbers = anchor.split(',').map(Number);
        const own = index || (numbers[first] ?? 0) + 1;
        const distance = movedIndex(own, shift) - own;
        return distance
          ? numbers.map((each, at) => (at % 4 === first ? Math.max(0, each + distance) : each)).join(', ')
          : anchor;
      });
  }
  editBoxes(book, boxesPart(book, tab), (vml) => vml.replace(SHAPE, movedShape));
}
