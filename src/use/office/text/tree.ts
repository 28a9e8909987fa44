// What documents and presentations share: nodes such as /body/tbl[1]/tr[2]/tc[1]/p[1], and edits to them.
import { columnsIn } from '../core/blocks.ts';
import type { Editor, Item } from '../core/editor.ts';
import { invalid, notFound } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import { markIfTracked, refuseCovered, removeParagraph, setLines } from './blocks.ts';
import type { Context, Details } from './context.ts';
import { closest, within } from './elements.ts';
import { substituteInGraphics } from './graphics.ts';
import { columnOf, rowsOf, textBodyOf } from './grid.ts';
import { shownOf } from './objects.ts';
import { emphasize, setText, substituteIn } from './paragraph.ts';
import { piecesOf } from './pieces.ts';
import { combined } from './spans.ts';
import { deleteElement } from './splice.ts';
import { addRows, describeCell, insertColumn, removeColumn, removeRow } from './tables.ts';

export interface Place {
  node: string;
  element: Element;
}

const SHARED = { p: 'p', tbl: 'tbl', tr: 'tr', tc: 'tc' };
const WORD_STEPS: Record<string, string> = { ...SHARED, txbxContent: 'box', altChunk: 'import' };
const SLIDE_STEPS: Record<string, string> = {
  ...SHARED,
  sp: 'shape',
  pic: 'shape',
  graphicFrame: 'shape',
  cxnSp: 'connector',
};

/** `Fallback` repeats a text box for old programs, and is not shown. */
function placesIn({ node, element }: Place): Place[] {
  const counts: Record<string, number> = {};
  const steps = node.startsWith('/slide') ? SLIDE_STEPS : WORD_STEPS;
  const locals = Object.keys(steps);
  return element.all(locals, [...locals, 'Fallback']).map((child) => {
    const step = steps[child.local] as string;
    counts[step] = (counts[step] ?? 0) + 1;
    return { node: `${node}/${step}[${counts[step]}]`, element: child };
  });
}

/** Copies edited text into the fallbacks, so that old programs show the same. */
function updateFallbacks(element: Element): void {
  if (!element.changed) return;
  for (const child of element.children()) updateFallbacks(child);
  if (element.local !== 'AlternateContent') return;
  const bodiesIn = (name: string): Element[] =>
    element.child(name)?.all(['txbxContent', 'txBody'], ['txbxContent']) ?? [];
  const [bodies, copies] = [bodiesIn('Choice'), bodiesIn('Fallback')];
  for (const [index, body] of bodies.length === copies.length ? bodies.entries() : []) {
    const copy = copies[index] as Element;
    // A slide's equation has a picture of its shape as the fallback.
    if (body.changed && !body.all('m')[0]?.prefix.startsWith('a')) copy.inner = body.inner;
  }
}

export class TextTree {
  readonly #context: Context;
  readonly #roots: () => Place[];

  constructor(context: Context, roots: () => Place[]) {
    this.#context = context;
    this.#roots = roots;
  }

  find(written: string): Element {
    // A shape has one table, so that step may be left out.
    const node = written.replace(/(?<=\/shape\[\d+\])(?=\/tr\[)/, '/tbl[1]');
    const leadsThere = (place: Place): boolean => `${node}/`.startsWith(`${place.node}/`);
    let places = this.#roots();
    for (let place = places.findLast(leadsThere); place; place = places.find(leadsThere)) {
      if (place.node === node) return place.element;
      places = placesIn(place);
    }
    throw notFound(
      node,
      places.length > 0 ? `The nodes there go from ${places[0]?.node} to ${places.at(-1)?.node}.` : undefined,
    );
  }

  /** The node, with the notes and comments of a slide. */
  under(node: string): Place[] {
    const roots = this.#roots().filter((place) => node === '/' || `${place.node}/`.startsWith(`${node}/`));
    return roots.length > 0 || node === '/' ? roots : [{ node, element: this.find(node) }];
  }

  /** What is said of a shape, row or cell goes with the first paragraph in it. */
  *#items(places: Place[], inherited: Details = {}): Iterable<Item> {
    for (const [index, place] of places.entries()) {
      const { node, element } = place;
      const pieces = element.local === 'p' ? piecesOf(element) : [];
      const own = this.#context.describe(element, pieces);
      if (!own) continue;
      const details = combined(index === 0 ? inherited : {}, element.local === 'tc' ? describeCell(element) : {}, own);
      const inside = placesIn(place);
      if (element.local === 'p') {
        yield { node, value: pieces.map((piece) => shownOf(this.#context, piece)).join(''), ...details };
        yield* this.#items(inside);
      } else if (inside.length > 0 && !('value' in details)) yield* this.#items(inside, details);
      else if (Object.keys(details).length > 0) yield { node, value: null, ...details };
    }
  }

  read: Editor['read'] = (node) => this.#items(this.under(node));

  substitute: Editor['substitute'] = (node, substitution) => {
    for (const { element } of this.under(node)) {
      for (const paragraph of within(element, 'p').toReversed()) substituteIn(this.#context, paragraph, substitution);
      substituteInGraphics(this.#context, element, substitution);
    }
  };

  finish(): void {
    for (const { element } of this.#roots()) updateFallbacks(element);
  }

  /** The table that a node is or lies in, and its row and cell if it is in one. */
  #inTable(node: string): { table: Element; row?: Element; cell?: Element } {
    const element = this.find(node);
    const nearest = element.local === 'graphicFrame' ? element.all('tbl')[0] : closest(element, 'tc', 'tr', 'tbl');
    const table = closest(nearest, 'tbl');
    if (!table || rowsOf(table).length === 0) throw invalid(`${node} is not a table, a row or a cell.`);
    return {
      table,
      row: nearest === table ? undefined : closest(nearest, 'tr'),
      cell: nearest?.local === 'tc' ? nearest : undefined,
    };
  }

  #removeRow(node: string, row: Element): void {
    if (rowsOf(closest(row, 'tbl') as Element).length === 1)
      throw invalid(`${node} is the only row.`, 'Remove the table instead.');
    if (!markIfTracked(this.#context, row)) removeRow(this.#context, row);
  }

  operations = {
    set: ({ node, value }) => {
      const element = this.find(node);
      const text = String(value ?? '');
      refuseCovered(element, text);
      if (element.local === 'p') return setText(this.#context, element, text);
      if (!['tc', 'sp', 'txbxContent'].includes(element.local) || !textBodyOf(element).all('p')[0])
        throw invalid(`${node} holds no text of its own.`, 'Name a paragraph, a table cell or a text shape.');
      setLines(this.#context, element, text);
    },
    format: ({ node, bold, italic, numberFormat }) => {
      if (numberFormat) throw invalid('Only the cells of a workbook have a number format.');
      for (const paragraph of within(this.find(node), 'p')) emphasize(this.#context, paragraph, { b: bold, i: italic });
    },
    add_rows: ({ node, rows }) => {
      const { table, row } = this.#inTable(node);
      addRows(this.#context, row ?? (rowsOf(table).at(-1) as Element), 'below', rows);
    },
    insert_rows: ({ node, rows }) => {
      const { table, row } = this.#inTable(node);
      addRows(this.#context, row ?? (rowsOf(table)[0] as Element), 'above', rows);
    },
    insert_columns: (operation) => {
      const columns = columnsIn(operation);
      const { table, cell } = this.#inTable(operation.node);
      const first = cell ? columnOf(cell) : table.need('tblGrid').children('gridCol').length;
      for (const [at, values] of columns.entries()) insertColumn(this.#context, table, first + at, values);
    },
    delete_rows: ({ node }) => {
      const { row } = this.#inTable(node);
      if (!row) throw invalid(`${node} is not a row or a cell.`);
      this.#removeRow(node, row);
    },
    delete_columns: ({ node }) => {
      const { table, cell } = this.#inTable(node);
      if (!cell) throw invalid(`${node} is not a cell.`, 'Name any cell of the column.');
      removeColumn(this.#context, table, columnOf(cell));
    },
    remove: ({ node }) => {
      const element = this.find(node);
      if (element.local === 'p') return removeParagraph(this.#context, element);
      if (element.local === 'tr') return this.#removeRow(node, element);
      if (!['tbl', 'altChunk', 'txbxContent', 'sp', 'pic', 'graphicFrame', 'cxnSp'].includes(element.local))
        throw invalid(`${node} cannot be removed.`, 'Set its value to null instead.');
      if (element.local === 'txbxContent') return removeBox(this.#context, element);
      // A shape goes with its fallback.
      const whole = element.parent?.local === 'Choice' ? (element.parent.parent as Element) : element;
      if (!markIfTracked(this.#context, whole)) this.#context.discard(whole);
    },
  } satisfies Editor['operations'];
}

function removeBox(context: Context, box: Element): void {
  const drawing = closest(box, 'r')
    ?.children()
    .find((child) => within(child, 'txbxContent').includes(box));
  if (!drawing || drawing.all(['wgp', 'wpc', 'group'], ['txbxContent']).length > 0)
    throw invalid('That text box is part of a larger drawing.', 'Set its value to null instead.');
  deleteElement(context, drawing);
}
