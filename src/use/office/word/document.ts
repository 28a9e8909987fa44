import { widest } from '../core/blocks.ts';
import type { Editor, ListKind, OperationOf } from '../core/editor.ts';
import { invalid, officeError } from '../core/errors.ts';
import { CHART_SIZE } from '../drawing/chart.ts';
import { addPicture, pictureMarkup } from '../drawing/picture.ts';
import { scaled } from '../drawing/size.ts';
import { addEmbeddedChart } from '../excel/embedded-chart.ts';
import { nextId, type Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { refuseCovered } from '../text/blocks.ts';
import { attributeOf, closest, ensureAfter, previous, qualified, within } from '../text/elements.ts';
import { rowsOf } from '../text/grid.ts';
import { addParagraph, blankLike, linesOf, recordAdded, setText } from '../text/paragraph.ts';
import { piecesOf } from '../text/pieces.ts';
import { fillRow } from '../text/tables.ts';
import { TextTree } from '../text/tree.ts';
import { changesIn, resolveChanges } from './changes.ts';
import { updateCheckBoxes } from './check-boxes.ts';
import { WordContext } from './context.ts';
import { type Inline, inlineMarkup, pictureGraphic, tableMarkup } from './markup.ts';
import { prefixed } from './parts.ts';

const EMU_PER_TWIP = 635;

export function editDocument(parts: Package): Editor {
  const context = new WordContext(parts);
  const { body, styles, tracker, comments } = context;
  const tree = new TextTree(context, () => context.stories);

  /** Adds a block after a paragraph or table, or at the end of a cell, text box, header or the body. */
  function place(markup: string, anchor: Element): Element {
    refuseCovered(anchor, markup);
    if (anchor.local === 'p' || anchor.local === 'tbl') return anchor.after(prefixed(anchor, markup));
    if (!['body', 'hdr', 'ftr', 'tc', 'txbxContent'].includes(anchor.local))
      throw invalid('Nothing can be added there.', 'Name a paragraph or a table to add after.');
    return anchor.insert(prefixed(anchor, markup), anchor.child('sectPr'));
  }

  function setList(paragraph: Element, kind: ListKind, level: number | undefined): void {
    if (tracker.records(paragraph)) tracker.markFormatted(ensureAfter(paragraph, 'pPr'));
    context.lists.set(paragraph, kind, level);
  }

  /** The width that a new drawing has room for, in EMU. */
  function roomAt(anchor: Element): number {
    const twips = (element: Element | undefined, name: string): number => Number(attributeOf(element, name)) || 0;
    const cell = closest(anchor, 'tc')?.child('tcPr')?.child('tcW');
    const [page, margins] = ['pgSz', 'pgMar'].map((local) => body.child('sectPr')?.child(local));
    const text = twips(page, 'w') - twips(margins, 'left') - twips(margins, 'right');
    return ((attributeOf(cell, 'type') === 'dxa' && twips(cell, 'w')) || Math.max(text, 0) || Infinity) * EMU_PER_TWIP;
  }

  /** A drawing fills an empty cell, and elsewhere gets a paragraph of its own. */
  function addDrawing(
    node: string,
    make: (part: string, id: number, scaleFor: (width: number) => number) => Inline,
  ): void {
    const anchor = tree.find(node === '/' ? '/body' : node);
    const [only, ...others] = anchor.local === 'tc' ? anchor.children('p') : [];
    const isEmpty = only && others.length === 0 && piecesOf(only).length === 0;
    refuseCovered(anchor, node);
    const paragraph = isEmpty ? only : place('<w:p/>', anchor);
    const id = nextId(
      context.stories.flatMap(({ element }) => element.all(['docPr', 'cNvPr'])),
      'id',
    );
    const inline = make(parts.partOf(anchor), id, (width) => Math.min(roomAt(anchor) / width, 1));
    const run = paragraph.insert(prefixed(paragraph, '<w:r><w:drawing/></w:r>'));
    run.need('drawing').insert(inlineMarkup(id, inline));
    recordAdded(context, isEmpty ? run : paragraph, anchor);
  }

  function resolve({ op, node = '/', id, author }: OperationOf<'accept_changes' | 'reject_changes'>): void {
    const isChosen = (change: Element): boolean =>
      (id === undefined || Number(attributeOf(change, 'id')) === id) &&
      (author === undefined || attributeOf(change, 'author') === author);
    const counts = tree
      .under(node)
      .map(({ element }) => resolveChanges(context, element, op === 'accept_changes', isChosen));
    if (!counts.some(Boolean))
      throw officeError(
        'node_not_found',
        `No such tracked change is in ${node}.`,
        'office_get lists them as `changes`.',
      );
  }

  return {
    read: tree.read,
    substitute: tree.substitute,
    outline: () => ({
      nodes: context.stories.map(({ node }) => node),
      paragraphs: body.all('p', ['p', 'tbl']).length,
      tables: body.all('tbl', ['p', 'tbl']).length,
      trackChanges: tracker.isOn,
      changes: context.stories.flatMap(({ element }) => changesIn(element)).length,
      styles: styles.names,
    }),
    notes: () => [...context.notes],
    finish() {
      context.refuseBrokenFields();
      for (const { element } of context.stories) updateCheckBoxes(element);
      tree.finish();
    },
    operations: {
      ...tree.operations,
      add_paragraph({ after = '/body', text, style, list, level }) {
        const anchor = tree.find(after);
        const comment = closest(anchor, 'comment');
        if (comment) return comments.reply(comment, text);
        if (anchor.local === 'comments') throw invalid('A comment needs a place in the text.', 'Use add_comment.');
        const [first = '', ...rest] = linesOf(text);
        const isHeading = styles.isHeading(anchor);
        let last = place(anchor.local === 'p' && !style && !(list && isHeading) ? blankLike(anchor) : '<w:p/>', anchor);
        if (style) ensureAfter(last, 'pPr').ensure('pStyle').set(qualified(last, 'val'), styles.need(style));
        if (list || level) context.lists.set(last, list ?? context.lists.kindOf(last), level);
        setText(context, last, first);
        recordAdded(context, last, anchor);
        for (const line of rest) last = addParagraph(context, last, line);
      },
      set_list({ node, list, level }) {
        for (const paragraph of within(tree.find(node), 'p')) setList(paragraph, list, level);
      },
      add_table({ after = '/body', rows }) {
        const anchor = tree.find(after);
        const table = place(tableMarkup(rows.length, widest(rows)), anchor);
        for (const [index, row] of rowsOf(table).entries()) fillRow(context, row, rows[index] ?? []);
        // Word joins tables that touch, and a cell must end in a paragraph.
        const added = [table];
        const paragraph = `<${table.prefix}p/>`;
        if (previous(table)?.local === 'tbl') added.push((table.parent as Element).insert(paragraph, table));
        if (!table.next || table.next.local === 'tbl') added.push(table.after(paragraph));
        for (const each of added) recordAdded(context, each, anchor);
      },
      add_picture: (operation, images) =>
        addDrawing(operation.node, (part, id, scaleFor) => {
          const picture = addPicture(parts, part, images, operation);
          const sized = scaled(picture, operation.width ? 1 : scaleFor(picture.width));
          return { ...sized, graphic: pictureGraphic(pictureMarkup('pic', id, sized)) };
        }),
      add_chart: (operation) =>
        addDrawing(operation.node, (part, _, scaleFor) => ({
          ...scaled(CHART_SIZE, scaleFor(CHART_SIZE.width)),
          graphic: addEmbeddedChart(parts, part, operation),
        })),
      add_comment({ node, text, find }) {
        const element = tree.find(node);
        const comment = closest(element, 'comment');
        if (comment) comments.reply(comment, text);
        else comments.add(element, text, find);
      },
      remove(operation) {
        const element = tree.find(operation.node);
        if (element.parent?.local === 'comment' && element.parent.child('p') === element)
          comments.remove(element.parent);
        else tree.operations.remove(operation);
      },
      track_changes({ on }) {
        tracker.isOn = on;
      },
      accept_changes: resolve,
      reject_changes: resolve,
    },
  };
}
