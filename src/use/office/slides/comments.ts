// PowerPoint has two forms of comments: the standard's, and threads, which it has written since 2021.
import { randomUUID } from 'node:crypto';
import { nextId, type Package } from '../package/package.ts';
import { type Element, escapeXml } from '../package/xml.ts';
import { AUTHOR, now } from '../text/author.ts';
import type { Details } from '../text/context.ts';
import { linesOf } from '../text/paragraph.ts';
import { textOf } from '../text/pieces.ts';
import { NAMESPACES } from './markup.ts';

const rootsOf = (parts: Package, from: string, ...types: string[]): Element[] =>
  parts.related(from).flatMap(({ type, part }) => (types.includes(type) && parts.has(part) ? parts.xml(part) : []));

export const commentsOn = (parts: Package, slide: string): Element[] =>
  rootsOf(parts, slide, 'comments').flatMap((root) => root.all(['cm', 'reply']));

export function describeComment(parts: Package, comment: Element): Details {
  const authors = rootsOf(parts, parts.main, 'commentAuthors', 'authors').flatMap((root) => root.children());
  return {
    value: comment.child('text')?.text ?? comment.child('txBody')?.children('p').map(textOf).join('\n') ?? null,
    author: authors.find((author) => author.get('id') === comment.get('authorId'))?.get('name'),
    date: (comment.get('dt') ?? comment.get('created'))?.slice(0, 10),
    reply: comment.local === 'reply' || comment.all('parentCm').length > 0,
    resolved: comment.get('status') === 'resolved',
  };
}

const guid = (): string => `{${randomUUID().toUpperCase()}}`;
const MICROSOFT = 'http://schemas.microsoft.com/office';
const THREADS = `xmlns:p188="${MICROSOFT}/powerpoint/2018/8/main"`;

function addThreaded(
  parts: Package,
  slide: string,
  slideId: number,
  authors: Element,
  text: string,
  to: Element | undefined,
): void {
  const author =
    authors.children().find((each) => each.get('name') === AUTHOR) ??
    authors.insert(
      `<${authors.prefix}author id="${guid()}" name="${AUTHOR}" initials="${AUTHOR}" userId="${AUTHOR}" providerId="None"/>`,
    );
  const lines = linesOf(text).map((line) => `<a:p><a:r><a:t>${escapeXml(line)}</a:t></a:r></a:p>`);
  const body = `<p188:txBody><a:bodyPr/>${lines.join('')}</p188:txBody>`;
  const attributes = `${THREADS} ${NAMESPACES} id="${guid()}" authorId="${escapeXml(author.get('id') ?? '')}" created="${now()}"`;
  if (to?.child('txBody')) {
    to.ensure('replyLst', ['txBody']).insert(`<p188:reply ${attributes}>${body}</p188:reply>`);
    return;
  }
  let list = rootsOf(parts, slide, 'comments').find((root) => root.attributes.includes('/2018/8/'));
  const root = parts.xml(slide);
  if (!list) {
    const [type, name] = [`${MICROSOFT}/2018/10/relationships/comments`, `${parts.folder}/comments/modernComment#.xml`];
    const { id, part } = parts.add(
      slide,
      type,
      name,
      'application/vnd.ms-powerpoint.comments+xml',
      `<p188:cmLst ${THREADS}/>`,
    );
    const link = `<p188:commentRel ${THREADS} ${NAMESPACES} r:id="${id}"/>`;
    root
      .ensure('extLst')
      .insert(`<${root.prefix}ext uri="{6950BFC3-D8DA-4A85-94F7-54DA5524770B}">${link}</${root.prefix}ext>`);
    list = parts.xml(part);
  }
  const marker = `<pc:docMk/><pc:sldMk cId="${Number(root.all('creationId').at(-1)?.get('val') ?? 0)}" sldId="${slideId}"/>`;
  const place = `<pc:sldMkLst xmlns:pc="${MICROSOFT}/powerpoint/2013/main/command">${marker}</pc:sldMkLst>`;
  list.insert(`<p188:cm ${attributes}>${place}${body}</p188:cm>`);
}

/** A presentation keeps to one form of comments. `to` is the thread to reply in, where there are threads. */
export function addComment(parts: Package, slide: string, slideId: number, text: string, to?: Element): void {
  const [threadAuthors] = rootsOf(parts, parts.main, 'authors');
  if (threadAuthors) return addThreaded(parts, slide, slideId, threadAuthors, text, to);
  const ensure = (from: string, type: string, name: string, root: string): Element =>
    rootsOf(parts, from, type)[0] ??
    parts.xml(
      parts.add(from, type, `${parts.folder}/${name}.xml`, `presentationml.${type}`, `<p:${root} ${NAMESPACES}/>`).part,
    );
  const authors = ensure(parts.main, 'commentAuthors', 'commentAuthors', 'cmAuthorLst');
  const id = nextId(authors.children(), 'id', -1);
  const author =
    authors.children().find((each) => each.get('name') === AUTHOR) ??
    authors.insert(
      `<${authors.prefix}cmAuthor id="${id}" name="${AUTHOR}" initials="${AUTHOR}" lastIdx="0" clrIdx="${id}"/>`,
    );
  const index = nextId([author], 'lastIdx');
  author.set('lastIdx', index);
  const list = ensure(slide, 'comments', 'comments/comment#', 'cmLst');
  const { prefix: p } = list;
  const content = `<${p}pos x="10" y="${10 + 150 * list.children().length}"/><${p}text>${escapeXml(text)}</${p}text>`;
  list.insert(`<${p}cm authorId="${Number(author.get('id'))}" dt="${now()}" idx="${index}">${content}</${p}cm>`);
}
