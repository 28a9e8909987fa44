import type { Editor } from '../core/editor.ts';
import { corrupt, invalid, notFound } from '../core/errors.ts';
import { nextId, type Package, RELATIONS } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { blankLike, linesOf, setLines, setText, textOf } from '../text/paragraph.ts';
import { fillTable, type Place, TextTree, widthOf } from '../text/tree.ts';
import { bodyBox, page, tableShape, textShape, titleBox } from './markup.ts';

const SLIDE = /^\/slide\[(\d+)\]$/;
const TITLES = ['title', 'ctrTitle'];
const BODIES = ['body', 'obj'];

const placeholder = (root: Element, types: string[]): Element | undefined =>
  root.all('ph').find((each) => types.includes(each.get('type') ?? 'obj'));

export function editPresentation(parts: Package): Editor {
  const { main } = parts;
  const root = parts.xml(main);
  const size = [
    Number(root.child('sldSz')?.get('cx') ?? 9144000),
    Number(root.child('sldSz')?.get('cy') ?? 6858000),
  ] as const;
  const listed = (): Element[] => root.child('sldIdLst')?.children() ?? [];
  const partOf = (slide: Element): string => parts.follow(main, slide).part;
  const shapesOf = (part: string): Element => parts.xml(part).need('cSld').need('spTree');
  const tree = new TextTree(() =>
    listed().flatMap((slide, index): Place[] => {
      const node = `/slide[${index + 1}]`;
      const part = partOf(slide);
      const notes = parts
        .related(part, 'notesSlide')
        .map((each) => ({ node: `${node}/notes`, element: shapesOf(each.part) }));
      return [{ node, element: shapesOf(part) }, ...notes];
    }),
  );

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
        const shapes = shapesOf(partOf(slide)).all('sp');
        const title = shapes.find((shape) => placeholder(shape, TITLES)) ?? shapes[0];
        return { node: `/slide[${index + 1}]`, title: title?.all('p').map(textOf).join(' ') };
      }),
    }),
    operations: {
      ...tree.operations,
      add_slide({ title, body }) {
        const from = layout();
        const shape = (id: number, types: string[], box: typeof titleBox): string => {
          const role = placeholder(parts.xml(from), types)?.attributes.replace(/\shasCustomPrompt="\w*"/, '');
          return textShape(id, role, role === undefined ? box(...size) : undefined);
        };
        const xml = page('sld', shape(2, TITLES, titleBox) + (body ? shape(3, BODIES, bodyBox) : ''));
        const { id, part } = parts.add(main, 'slide', 'ppt/slides/slide#.xml', 'presentationml.slide', xml);
        parts.relate(part, 'slideLayout', from);
        for (const [index, holder] of shapesOf(part).all('txBody').entries())
          setLines(holder, [title, body][index] ?? '');
        const attributes = `xmlns:r="${RELATIONS}" id="${nextId(listed(), 'id', 255)}" r:id="${id}"`;
        joinSection(root.ensure('sldIdLst', ['sldSz', 'notesSz']).insert(`<${root.prefix}sldId ${attributes}/>`));
      },
      move_slide({ node, to }) {
        const slide = slideAt(node);
        slideAt(`/slide[${to}]`);
        slide.remove();
        joinSection(root.need('sldIdLst').insert(slide.outer, listed()[to - 1]));
      },
      add_paragraph({ after, text, style }) {
        const anchor = after ? tree.find(after) : undefined;
        let last = anchor?.local === 'p' ? anchor : anchor?.child('txBody')?.children('p').at(-1);
        if (!last || style)
          throw invalid('On a slide, a paragraph goes `after` a paragraph or a text shape, and has no style.');
        for (const line of linesOf(text)) {
          last = last.after(blankLike(last));
          setText(last, line);
        }
      },
      add_table({ after, rows }) {
        const shapes = shapesOf(partOf(slideAt(after ?? `/slide[${listed().length}]`)));
        const markup = tableShape(nextId(shapes.all('cNvPr'), 'id'), rows.length, widthOf(rows), bodyBox(...size));
        fillTable(shapes.insert(markup, shapes.child('extLst')), rows);
      },
      remove(operation) {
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
