import { invalid, officeError } from '../core/errors.ts';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { AUTHOR, now } from '../text/author.ts';
import type { Context, Details } from '../text/context.ts';
import { attributeOf, closest, isTrue, within } from '../text/elements.ts';
import { linesOf } from '../text/paragraph.ts';
import { joined, type Piece, piecesIn, piecesOf } from '../text/pieces.ts';
import { cutText, isolate, placeAfter, removePiece, runsFor } from '../text/runs.ts';
import { abridged } from '../text/spans.ts';
import { ensurePart, partOfType, prefixed } from './parts.ts';

const MICROSOFT = 'http://schemas.microsoft.com/office';
const RANGES = ['commentRangeStart', 'commentRangeEnd'];
const ANCHORS = [...RANGES, 'commentReference'];

const idOf = (element: Element | undefined): string | undefined => attributeOf(element, 'id');
/** Replies and the resolved flag are kept in another part, under the id of a comment's last paragraph. */
const keyOf = (comment: Element): string | undefined => attributeOf(comment.all('p').at(-1), 'paraId');

export class Comments {
  readonly #context: Context;
  readonly #parts: Package;
  readonly #stories: () => Element[];
  readonly #newId: () => number;
  #quotes: Map<string | undefined, string> | undefined;

  constructor(context: Context, stories: () => Element[], newId: () => number) {
    this.#context = context;
    this.#parts = context.parts;
    this.#stories = stories;
    this.#newId = newId;
  }

  get #all(): Element[] {
    return partOfType(this.#parts, 'comments')?.children('comment') ?? [];
  }

  #stateOf(comment: Element): Element | undefined {
    const key = keyOf(comment);
    const states = key ? partOfType(this.#parts, 'commentsExtended')?.children() : undefined;
    return states?.find((each) => attributeOf(each, 'paraId') === key);
  }

  #parentOf(comment: Element): Element | undefined {
    const key = attributeOf(this.#stateOf(comment), 'paraIdParent');
    return key ? this.#all.find((each) => keyOf(each) === key) : undefined;
  }

  #anchorsOf(comment: Element): Element[] {
    return this.#stories().flatMap((story) => within(story, ...ANCHORS).filter((each) => idOf(each) === idOf(comment)));
  }

  /** The text that each comment is about. */
  #findQuotes(): Map<string | undefined, string> {
    const quotes = new Map<string | undefined, string>();
    const open = new Set<string | undefined>();
    const pass = ({ element, text }: Pick<Piece, 'element' | 'text'>): void => {
      if (element.local === 'commentRangeStart') open.add(idOf(element));
      if (element.local === 'commentRangeEnd') open.delete(idOf(element));
      for (const id of open) quotes.set(id, (quotes.get(id) ?? '') + text);
    };
    for (const element of this.#stories().flatMap((story) => within(story, 'p', ...RANGES)))
      if (element.local === 'p') for (const piece of [...piecesOf(element), { element, text: '\n' }]) pass(piece);
      else if (!closest(element, 'p')) pass({ element, text: '' });
    return quotes;
  }

  describe(comment: Element): Details {
    this.#quotes ??= this.#findQuotes();
    const parent = this.#parentOf(comment);
    return {
      comment: Number(idOf(comment)),
      author: attributeOf(comment, 'author'),
      date: attributeOf(comment, 'date')?.slice(0, 10),
      ...(parent
        ? { replyTo: Number(idOf(parent)) }
        : { on: abridged(this.#quotes.get(idOf(comment))?.trim() ?? '', 200) }),
      resolved: isTrue(attributeOf(this.#stateOf(comment), 'done')),
    };
  }

  #create(text: string): { comment: Element; anchor(local: string, beside: Element): string } {
    const comments = ensurePart(this.#parts, 'comments');
    const id = this.#newId();
    const opening = `<w:comment w:id="${id}" w:author="${AUTHOR}" w:date="${now()}" w:initials="${AUTHOR}"/>`;
    const comment = comments.insert(prefixed(comments, opening));
    for (const [index, line] of linesOf(text).entries()) {
      const paragraph = comment.insert(
        prefixed(comments, `<w:p>${index === 0 ? '<w:r><w:annotationRef/></w:r>' : ''}</w:p>`),
      );
      if (line) paragraph.insert(runsFor(paragraph, line, ''));
    }
    const anchor = (local: string, beside: Element): string => {
      const markup = `<w:${local} w:id="${id}"/>`;
      return prefixed(beside, local === 'commentReference' ? `<w:r>${markup}</w:r>` : markup);
    };
    return { comment, anchor };
  }

  /** Comments on all of an element, or on the first place in it that has the text `find`. */
  add(element: Element, text: string, find: string | undefined): void {
    if (closest(element, 'hdr', 'ftr', 'txbxContent', 'comments'))
      throw invalid(
        'Word takes no comment in a header, a footer or a text box, and none without a place.',
        'Name a paragraph of the body.',
      );
    const paragraphs = within(element, 'p').filter((each) => !closest(each, 'txbxContent'));
    const first = find ? paragraphs.find((each) => joined(piecesOf(each)).includes(find)) : paragraphs[0];
    if (!first)
      throw officeError(
        'node_not_found',
        `${JSON.stringify(find ?? 'Text')} is not there.`,
        'office_query finds text.',
      );
    const { anchor } = this.#create(text);
    const opening = anchor('commentRangeStart', first);
    const closing = anchor('commentRangeEnd', first) + anchor('commentReference', first);
    if (!find) {
      first.insert(
        opening,
        first.children().find(({ local }) => local !== 'pPr'),
      );
      paragraphs.at(-1)?.insert(closing);
      return;
    }
    const pieces = piecesOf(first);
    const start = joined(pieces).indexOf(find);
    const covered = piecesIn(pieces, start, start + find.length);
    const [head, tail] = [covered[0], covered.at(-1)] as [Piece, Piece];
    cutText(tail.element, start + find.length - tail.start);
    placeAfter(this.#context, tail, tail.scopes, closing);
    const run = isolate(this.#context, cutText(head.element, start - head.start));
    run.parent?.insert(opening, run);
  }

  #ensureState(comment: Element): Element {
    const existing = this.#stateOf(comment);
    if (existing) return existing;
    const paragraph = comment.all('p').at(-1) ?? comment.insert(`<${comment.prefix}p/>`);
    const root = comment.parent as Element;
    if (!keyOf(comment)) {
      root.set('xmlns:w14', `${MICROSOFT}/word/2010/wordml`);
      paragraph.set('w14:paraId', (0x3a350000 + (this.#newId() % 2 ** 24)).toString(16).toUpperCase());
    }
    if (!partOfType(this.#parts, 'commentsExtended')) {
      const [type, name] = [
        `${MICROSOFT}/2011/relationships/commentsExtended`,
        `${this.#parts.folder}/commentsExtended.xml`,
      ];
      const markup = `<w15:commentsEx xmlns:w15="${MICROSOFT}/word/2012/wordml"/>`;
      this.#parts.add(this.#parts.main, type, name, 'wordprocessingml.commentsExtended', markup);
    }
    const states = partOfType(this.#parts, 'commentsExtended') as Element;
    const state = states.insert(`<${states.prefix}commentEx/>`);
    state.set(`${states.prefix}paraId`, keyOf(comment));
    return state;
  }

  reply(to: Element, text: string): void {
    const parent = this.#parentOf(to) ?? to;
    const last = this.#all.findLast((each) => this.#parentOf(each) === parent) ?? parent;
    const anchors = this.#anchorsOf(last);
    if (anchors.length === 0)
      throw invalid('That comment has no place in the text.', 'Comment on a paragraph instead.');
    const { comment, anchor } = this.#create(text);
    for (const each of anchors) (each.parent?.local === 'r' ? each.parent : each).after(anchor(each.local, each));
    this.#ensureState(parent);
    const state = this.#ensureState(comment);
    state.set(`${state.prefix}paraIdParent`, keyOf(parent));
  }

  /** Removes a comment with its replies and its marks in the text. */
  remove(comment: Element): void {
    if (!comment.parent) return;
    for (const reply of this.#all.filter((each) => this.#parentOf(each) === comment)) this.remove(reply);
    const anchors = this.#anchorsOf(comment);
    this.#stateOf(comment)?.remove();
    this.#context.discard(comment);
    for (const anchor of anchors) removePiece(this.#context, anchor);
  }

  removeFor(reference: Element): void {
    const comment = this.#all.find((each) => idOf(each) === idOf(reference));
    if (comment) this.remove(comment);
  }
}
