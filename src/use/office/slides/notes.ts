import { nextId, type Package, RELATIONS } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { COLOR_MAP, page, textShape, theme } from './markup.ts';
import { placeholder, roleOf, shapesOf } from './placeholders.ts';

const [PICTURE, TEXT] = [' type="sldImg" idx="2"', ' type="body" idx="1"'];
const withoutText = (shape: string): string => shape.replace(/<p:txBody>.*<\/p:txBody>/, '');

function notesMaster(parts: Package): string {
  const { main, folder } = parts;
  const [existing] = parts.related(main, 'notesMaster');
  if (existing) return existing.part;
  const shapes =
    withoutText(textShape(2, PICTURE, [685800, 1143000, 5486400, 3086100])) +
    textShape(3, TEXT, [685800, 4400550, 5486400, 3600450]);
  const name = `${folder}/notesMasters/notesMaster#.xml`;
  const { id, part } = parts.add(
    main,
    'notesMaster',
    name,
    'presentationml.notesMaster',
    page('notesMaster', shapes, COLOR_MAP),
  );
  parts.add(part, 'theme', `${folder}/theme/theme#.xml`, 'theme', theme());
  const root = parts.xml(main);
  const list = root.ensure('notesMasterIdLst', ['handoutMasterIdLst', 'sldIdLst', 'sldSz', 'notesSz']);
  list.inner = `<${root.prefix}notesMasterId xmlns:r="${RELATIONS}" r:id="${id}"/>`;
  return part;
}

/** The shape that holds a slide's notes, made if it has none. */
export function notesShape(parts: Package, slide: string): Element {
  let part = parts.related(slide, 'notesSlide')[0]?.part;
  if (!part) {
    const markup = page('notes', withoutText(textShape(2, ' type="sldImg"')));
    part = parts.add(
      slide,
      'notesSlide',
      `${parts.folder}/notesSlides/notesSlide#.xml`,
      'presentationml.notesSlide',
      markup,
    ).part;
    parts.relate(part, 'notesMaster', notesMaster(parts));
    parts.relate(part, 'slide', slide);
  }
  const shapes = shapesOf(parts, part);
  if (!placeholder(shapes, ['body']))
    shapes.insert(textShape(nextId(shapes.all('cNvPr'), 'id'), TEXT), shapes.child('extLst'));
  return shapes.all('sp').find((shape) => roleOf(shape) === 'body') as Element;
}
