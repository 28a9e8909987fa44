import { widest } from '../core/blocks.ts';
import type { Editor } from '../core/editor.ts';
import { corrupt, invalid, notFound } from '../core/errors.ts';
import { addPicture, pictureMarkup } from '../drawing/picture.ts';
import { scaled } from '../drawing/size.ts';
import { addEmbeddedChart } from '../excel/embedded-chart.ts';
import { nextId, type Package, RELATIONS } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { setLines } from '../text/blocks.ts';
import { closest, within } from '../text/elements.ts';
import { rowsOf } from '../text/grid.ts';
import { addParagraph, linesOf } from '../text/paragraph.ts';
import { textOf } from '../text/pieces.ts';
import { fillRow } from '../text/tables.ts';
import { type Place, TextTree } from '../text/tree.ts';
import { addComment, commentsOn } from './comments.ts';
import { slideContext } from './context.ts';
import { setList } from './lists.ts';
import { type Box, bodyBox, frameShape, page, tableShape, textShape, titleBox } from './markup.ts';
import { notesShape } from './notes.ts';
import { BODIES, inheritedTexts, placeholder, shapesOf, TITLES } from './placeholders.ts';
import { takeSpace } from './space.ts';

const SLIDE = /^\/slide\[(\d+)\]$/;
const NOTES = /^(\/slide\[\d+\])\/notes$/;

export function editPresentation(parts: Package): Editor {
  const { main } = parts;
  const root = parts.xml(main);
  const size = [
    Number(root.child('sldSz')?.get('cx') ?? 9144000),
    Number(root.child('sldSz')?.get('cy') ?? 6858000),
  ] as const;
  const listed = (): Element[] => root.child('sldIdLst')?.children() ?? [];
  const partOf = (slide: Element): string => parts.follow(main, slide).part;
  const context = slideContext(parts, () => listed().map(partOf));
  const slides = (): Place[] =>
    listed().flatMap((slide, index): Place[] => {
      const node = `/slide[${index + 1}]`;
      const part = partOf(slide);
      return [
        { node, element: shapesOf(parts, part) },
        ...parts
          .related(part, 'notesSlide')
          .map((each) => ({ node: `${node}/notes`, element: shapesOf(parts, each.part) })),
        ...commentsOn(parts, part).map((element, at) => ({ node: `${node}/comment[${at + 1}]`, element })),
      ];
    });
  let inherited: Place[] | undefined;
  const tree = new TextTree(context, () => {
    inherited ??= inheritedTexts(parts, listed().map(partOf));
    return [...slides(), ...inherited];
  });

  /** What a node names. The notes of a slide are their text, which is made if missing. */
  function textAt(node: string): Element {
    const slide = NOTES.exec(node)?.[1];
    return slide ? notesShape(parts, partOf(slideAt(slide))) : tree.find(node);
  }

  function comment(node: string, text: string): void {
    const thread = closest(tree.find(node), 'cm');
    const slide = slideAt(node.slice(0, node.indexOf(']') + 1));
    addComment(parts, partOf(slide), Number(slide.get('id')), text, thread);
  }

  /** Adds a shape where the slide has room for it. */
  function addShape(node: string, make: (part: string, id: number, box: Box) => string): Element {
    const part = partOf(slideAt(node));
    const shapes = shapesOf(parts, part);
    const free = takeSpace(parts, part, bodyBox(...size));
    if (!free) context.notes.add(`${node} is full, so the new shape lies over others. A new slide would have room.`);
    const markup = make(part, nextId(shapes.all('cNvPr'), 'id'), free ?? bodyBox(...size));
    return shapes.insert(markup, shapes.child('extLst'));
  }

  function slideAt(node: string): Element {
    const slide = listed()[Number(SLIDE.exec(node)?.[1]) - 1];
    if (!slide) throw notFound(node, `Name one of the ${listed().length} slides, such as /slide[1].`);
    return slide;
  }

  /** Sections list slides by id, and must agree with the order of the slides. */
  const inSection = (slide: Element | undefined): Element | undefined =>
    root
      .child('extLst')
      ?.all('sldId')
      .find((each) => each.get('id') === slide?.get('id'));
  function joinSection(slide: Element): void {
    inSection(slide)?.remove();
    const before = inSection(listed()[listed().indexOf(slide) - 1]);
    const list = before?.parent ?? root.child('extLst')?.all('sldIdLst')[0];
    list?.insert(`<${list.prefix}sldId id="${Number(slide.get('id'))}"/>`, before ? before.next : list.children()[0]);
  }

  /** A layout with a title and one body, from the last slide's master if there is one. */
  function layout(): string {
    const last = listed().at(-1);
    const current = last ? parts.related(partOf(last), 'slideLayout') : [];
    const [master] = parts.related(current[0]?.part ?? main, 'slideMaster');
    const all = [...current, ...(master ? parts.related(master.part, 'slideLayout') : [])].map(({ part }) => part);
    const fitting = all.filter((part) => [TITLES, BODIES].every((types) => placeholder(parts.xml(part), types)));
    const chosen =
      fitting.find((part) => ['obj', 'tx'].includes(parts.xml(part).get('type') ?? '')) ?? fitting[0] ?? all[0];
    if (!chosen) throw corrupt('it has no slide layout');
    return chosen;
  }

  return {
    read: tree.read,
    substitute: tree.substitute,
    outline: () => ({
      slides: listed().map((slide, index) => {
        const shapes = shapesOf(parts, partOf(slide)).all('sp');
        const title = shapes.find((shape) => placeholder(shape, TITLES)) ?? shapes[0];
        return { node: `/slide[${index + 1}]`, title: title?.all('p').map(textOf).join(' ') };
      }),
    }),
    notes: () => [...context.notes],
    finish: () => tree.finish(),
    operations: {
      ...tree.operations,
      set(operation) {
        if (!NOTES.test(operation.node)) return tree.operations.set(operation);
        setLines(context, textAt(operation.node), String(operation.value ?? ''));
      },
      add_slide({ title, body }) {
        const from = layout();
        const shape = (id: number, types: string[], box: typeof titleBox): string => {
          const role = placeholder(parts.xml(from), types)?.attributes.replace(/\shasCustomPrompt="\w*"/, '');
          return textShape(id, role, role === undefined ? box(...size) : undefined);
        };
        const xml = page('sld', shape(2, TITLES, titleBox) + (body ? shape(3, BODIES, bodyBox) : ''));
        const { id, part } = parts.add(main, 'slide', 'ppt/slides/slide#.xml', 'presentationml.slide', xml);
        parts.relate(part, 'slideLayout', from);
        for (const [index, holder] of shapesOf(parts, part).all('txBody').entries())
          setLines(context, holder, [title, body][index] ?? '');
        const attributes = `xmlns:r="${RELATIONS}" id="${nextId(listed(), 'id', 255)}" r:id="${id}"`;
        joinSection(root.ensure('sldIdLst', ['sldSz', 'notesSz']).insert(`<${root.prefix}sldId ${attributes}/>`));
      },
      move_slide({ node, to }) {
        const slide = slideAt(node);
        slideAt(`/slide[${to}]`);
        slide.remove();
        joinSection(root.need('sldIdLst').insert(slide.outer, listed()[to - 1]));
      },
      add_paragraph({ after, text, style, list, level }) {
        const anchor = after ? textAt(after) : undefined;
        if (after && closest(anchor, 'cm')) return comment(after, text);
        let last = anchor?.local === 'p' ? anchor : anchor?.child('txBody')?.children('p').at(-1);
        if (!last || style)
          throw invalid('On a slide, a paragraph goes `after` a paragraph or a text shape, and has no style.');
        const blank =
          last !== anchor && last.parent?.children('p').length === 1 && !last.all(['t', 'm'])[0] ? last : undefined;
        for (const line of linesOf(text)) {
          last = addParagraph(context, last, line);
          if (list || level) setList(parts, last, list, level);
        }
        blank?.remove();
      },
      set_list({ node, list, level }) {
        for (const paragraph of within(textAt(node), 'p')) setList(parts, paragraph, list, level);
      },
      add_table({ after = `/slide[${listed().length}]`, rows }) {
        const table = addShape(after, (_, id, box) => tableShape(id, rows.length, widest(rows), box));
        for (const [index, row] of rowsOf(table).entries()) fillRow(context, row, rows[index] ?? []);
      },
      add_picture(operation, images) {
        addShape(operation.node, (part, id, [x, y, width, height]) => {
          const natural = addPicture(parts, part, images, operation);
          const picture = scaled(
            natural,
            operation.width ? 1 : Math.min(width / natural.width, height / natural.height, 1),
          );
          const left = Math.max(Math.round(x + (width - picture.width) / 2), 0);
          return pictureMarkup('p', id, picture, { x: left, y: Math.round(y) });
        });
      },
      add_chart(operation) {
        addShape(operation.node, (part, id, box) =>
          frameShape(id, 'Chart', box, addEmbeddedChart(parts, part, operation)),
        );
      },
      add_comment({ node, text, find }) {
        if (find)
          throw invalid('A comment is about a whole slide.', 'Leave out `find`, and quote the words in `text`.');
        comment(node, text);
      },
      remove(operation) {
        if (NOTES.test(operation.node)) return setLines(context, textAt(operation.node), '');
        if (/\/comment\[\d+\]$/.test(operation.node)) return tree.find(operation.node).remove();
        if (!SLIDE.test(operation.node)) return tree.operations.remove(operation);
        const slide = slideAt(operation.node);
        const link = parts.follow(main, slide);
        inSection(slide)?.remove();
        for (const shown of root.child('custShowLst')?.all('sld') ?? [])
          if (partOf(shown) === link.part) shown.remove();
        slide.remove();
        parts.unlink(link);
        if (parts.has(link.part))
          throw invalid(`Another part of the presentation links to ${operation.node}.`, 'Remove that link first.');
      },
    },
  };
}
