// What documents and presentations share: nodes such as /body/tbl[1]/tr[2]/tc[1]/p[1], and edits to them.
import type { Editor, Item, Value } from '../core/editor.ts';
import { invalid, notFound } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import { blankLike, emphasize, setLines, setText, substituteIn, textOf } from './paragraph.ts';

export interface Place {
  node: string;
  element: Element;
}

const STEPS: Record<string, string> = { p: 'p', tbl: 'tbl', tr: 'tr', tc: 'tc', txbxContent: 'box' };
const SHAPES = ['sp', 'pic', 'graphicFrame'];
const LOCALS = [...Object.keys(STEPS), ...SHAPES];

/** `Fallback` repeats a text box for old programs: it is edited with the rest, but not shown. */
function placesIn({ node, element }: Place): Place[] {
  const counts: Record<string, number> = {};
  const isWord = !node.startsWith('/slide');
  const locals = isWord ? Object.keys(STEPS) : LOCALS;
  return element.all(locals, [...locals, 'Fallback']).map((child) => {
    const step = STEPS[child.local] ?? 'shape';
    counts[step] = (counts[step] ?? 0) + 1;
    return { node: `${node}/${step}[${counts[step]}]`, element: child };
  });
}

const paragraphsIn = (element: Element): Element[] => [
  ...(element.local === 'p' ? [element] : []),
  ...element.all('p'),
];
const textBodyOf = (element: Element): Element => element.child('txBody') ?? element;

export class TextTree {
  readonly #roots: () => Place[];

  constructor(roots: () => Place[]) {
    this.#roots = roots;
  }

  find(node: string): Element {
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

  #under(node: string): Place[] {
    return node === '/' ? this.#roots() : [{ node, element: this.find(node) }];
  }

  *#items(places: Place[]): Iterable<Item> {
    for (const place of places) {
      const { node, element } = place;
      const style = element.child('pPr')?.child('pStyle')?.get('\\w+:val');
      const inside = placesIn(place);
      if (element.local === 'p') yield { node, value: textOf(element), ...(style && { style }) };
      else if (inside.length === 0 && SHAPES.includes(element.local))
        yield { node, value: null, name: element.all('cNvPr')[0]?.get('name') };
      yield* this.#items(inside);
    }
  }

  read: Editor['read'] = (node) => this.#items(this.#under(node));

  substitute: Editor['substitute'] = (node, substitution) => {
    for (const { element } of this.#under(node))
      for (const paragraph of paragraphsIn(element)) substituteIn(paragraph, substitution);
  };

  operations = {
    set: ({ node, value }) => {
      const element = this.find(node);
      if (element.local === 'p') return setText(element, String(value ?? ''));
      if (!['tc', 'sp', 'txbxContent'].includes(element.local) || !textBodyOf(element).child('p'))
        throw invalid(`${node} holds no text of its own.`, 'Name a paragraph, a table cell or a text shape.');
      setLines(textBodyOf(element), String(value ?? ''));
    },
    format: ({ node, bold, italic, numberFormat }) => {
      if (numberFormat) throw invalid('Only the cells of a workbook have a number format.');
      for (const paragraph of paragraphsIn(this.find(node))) emphasize(paragraph, { b: bold, i: italic });
    },
    add_rows: ({ node, rows }) => {
      const element = this.find(node);
      let last = element.local === 'tr' ? element : element.all('tr', ['tr']).at(-1);
      if (!last || !['tr', 'tbl', 'graphicFrame'].includes(element.local))
        throw invalid(`${node} is not a table or a row.`);
      const blank = blankRow(last);
      for (const values of rows) {
        last = last.after(blank);
        fillRow(last, values);
      }
    },
    remove: ({ node }) => {
      const element = this.find(node);
      const parent = element.parent as Element;
      if (!['p', 'tbl', 'tr', ...SHAPES].includes(element.local))
        throw invalid(`${node} cannot be removed.`, 'Set its value to null instead.');
      const isOnly = parent.children(element.local).length === 1;
      if (element.local === 'tr' && isOnly) throw invalid(`${node} is the only row.`, 'Remove the table instead.');
      // A cell must end in a paragraph, and a section break lives in one.
      const isNeeded = isOnly || (parent.local === 'tc' && parent.children().at(-2)?.local === 'tbl' && !element.next);
      if (element.local === 'p' && (isNeeded || element.child('pPr')?.child('sectPr'))) setText(element, '');
      else element.remove();
    },
  } satisfies Editor['operations'];
}

function blankRow(row: Element): string {
  const cells = row.all('tc', ['tc']).map((cell) => {
    const properties = cell.child('tcPr')?.outer.replace(/<\w+:vMerge\b[^>]*\/>/, '') ?? '';
    const textBody = textBodyOf(cell);
    const paragraph = blankLike(textBody.need('p'));
    const drawn = `<${textBody.name}><${textBody.prefix}bodyPr/>${paragraph}</${textBody.name}>${properties}`;
    const attributes = cell.attributes.replace(/\s(rowSpan|vMerge)="\w*"/g, '');
    return `<${cell.name}${attributes}>${textBody === cell ? properties + paragraph : drawn}</${cell.name}>`;
  });
  const height = row.get('h') ? ` h="${Number(row.get('h'))}"` : '';
  return `<${row.name}${height}>${cells.join('')}</${row.name}>`;
}

function fillRow(row: Element, values: Value[]): void {
  const cells = row.children('tc');
  if (values.length > cells.length)
    throw invalid(`A row has ${values.length} values, but the table has ${cells.length} columns.`);
  for (const [index, cell] of cells.entries()) setLines(textBodyOf(cell), String(values[index] ?? ''));
}

export function fillTable(table: Element, rows: Value[][]): void {
  for (const [index, row] of table.all('tr').entries()) fillRow(row, rows[index] ?? []);
}

export const widthOf = (rows: Value[][]): number => rows.reduce((width, row) => Math.max(width, row.length), 0);
