import { posix } from 'node:path';
import { invalid } from '../core/errors.ts';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Context, Details } from '../text/context.ts';
import { attributeOf, closest, within } from '../text/elements.ts';
import { removeWithLinks, targetOf } from '../text/links.ts';
import { NOTES, type Piece } from '../text/pieces.ts';
import type { Place } from '../text/tree.ts';
import { describeChanges } from './changes.ts';
import { Comments } from './comments.ts';
import { describeRuns } from './describe.ts';
import { Lists } from './lists.ts';
import { partOfType } from './parts.ts';
import { Styles, styleOf } from './styles.ts';
import { WordTracker } from './tracker.ts';

const STORIES = ['header', 'footer', 'footnotes', 'endnotes', 'comments'];

const noteKey = (element: Element): string => `${element.local.replace('Reference', '')} ${attributeOf(element, 'id')}`;

/** The beginnings of fields, less their ends. */
function openFieldsIn(story: Element): number {
  const types = story.all('fldChar', ['Fallback', 'del', 'moveFrom']).map((each) => attributeOf(each, 'fldCharType'));
  return types.filter((type) => type === 'begin').length - types.filter((type) => type === 'end').length;
}

/** A Word document around its text: its stories, styles, lists, notes, comments and tracked changes. */
export class WordContext implements Context {
  readonly parts: Package;
  readonly notes = new Set<string>();
  readonly body: Element;
  readonly styles: Styles;
  readonly lists: Lists;
  readonly tracker: WordTracker;
  readonly comments: Comments;
  readonly #labels = new Map<Element, ReturnType<Lists['labels']>>();
  #noteNumbers: Map<string, number> | undefined;
  readonly #openFields: number;

  constructor(parts: Package) {
    const stories = (): Element[] => this.stories.map(({ element }) => element);
    this.parts = parts;
    this.body = parts.xml(parts.main).need('body');
    this.#openFields = openFieldsIn(this.body);
    this.styles = new Styles(parts);
    this.lists = new Lists(parts, this.styles);
    this.tracker = new WordTracker(parts, stories, (element) => this.discard(element));
    this.comments = new Comments(this, stories, () => this.tracker.newId());
  }

  get stories(): Place[] {
    const { parts } = this;
    const others = parts.related(parts.main).filter(({ type }) => STORIES.includes(type));
    return [
      { node: '/body', element: this.body },
      ...others.map(({ part }) => ({ node: `/${posix.basename(part, '.xml')}`, element: parts.xml(part) })),
    ];
  }

  /** Notes count in the order of their marks. They keep their numbers through a batch, as they were read. */
  get #numbers(): Map<string, number> {
    this.#noteNumbers ??= new Map(
      NOTES.flatMap((local) => within(this.body, local).map((mark, index) => [noteKey(mark), index + 1] as const)),
    );
    return this.#noteNumbers;
  }

  noteNumber = (element: Element): string => String(this.#numbers.get(noteKey(element)) ?? 'unused');

  describe(element: Element, pieces: Piece[]): Details | undefined {
    if (element.local === 'altChunk') return { imported: targetOf(this.parts, element) };
    if (element.local === 'txbxContent') return { deleted: closest(element, 'del', 'moveFrom') !== undefined };
    const changes = describeChanges(this, element, pieces);
    if (element.local !== 'p') return { changes, trackChanges: element === this.body && this.tracker.isOn };
    const holder = closest(element, 'footnote', 'endnote', 'comment');
    // The rule above the notes is stored as a note of another type.
    if ((attributeOf(holder, 'type') ?? 'normal') !== 'normal') return undefined;
    const story = closest(element, 'body', 'hdr', 'ftr', 'footnotes', 'endnotes', 'comments') ?? this.body;
    if (!this.#labels.has(story)) this.#labels.set(story, this.lists.labels(story));
    return {
      ...(holder && this.#describeHolder(holder, element)),
      style: styleOf(element),
      ...this.#labels.get(story)?.get(element),
      ...describeRuns(this.parts, this.styles, element, pieces),
      changes,
    };
  }

  #describeHolder(holder: Element, paragraph: Element): Details {
    if (holder.local !== 'comment') return { [holder.local]: this.#numbers.get(noteKey(holder)) ?? 'unused' };
    return holder.child('p') === paragraph
      ? this.comments.describe(holder)
      : { comment: Number(attributeOf(holder, 'id')) };
  }

  discard(element: Element): void {
    const marks = within(element, ...NOTES, 'commentReference');
    const notes = marks.filter((mark) => this.#numbers.has(noteKey(mark)));
    removeWithLinks(this.parts, element);
    for (const mark of marks) if (mark.local === 'commentReference') this.comments.removeFor(mark);
    for (const mark of notes) {
      const note = partOfType(this.parts, mark.local.replace('Reference', 's'))
        ?.children()
        .find((each) => noteKey(each) === noteKey(mark));
      // A moved mark is there twice until the move is settled.
      if (note && !within(this.body, mark.local).some((each) => noteKey(each) === noteKey(mark))) this.discard(note);
    }
  }

  refuseBrokenFields(): void {
    if (![0, this.#openFields].includes(openFieldsIn(this.body)))
      throw invalid(
        'The edit would leave half of a field that spans paragraphs, such as a table of contents.',
        'Remove all of its paragraphs in one batch, or keep its first and last.',
      );
  }
}
