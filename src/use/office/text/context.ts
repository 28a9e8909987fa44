import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Piece } from './pieces.ts';

export type Details = Record<string, unknown>;

/** Word's tracked changes, as an edit needs them. */
export interface Tracker {
  /** Whether a change to this element must be recorded: tracking is on, or it is someone else's insertion. */
  records(element: Element): boolean;
  /** Marks new runs, paragraphs, rows or tables as inserted. */
  markInserted(element: Element): void;
  markDeleted(element: Element): void;
  /** Records the properties as they are now, before they are changed. */
  markFormatted(properties: Element): void;
  /** Whether this paragraph or row is a tracked insertion, so that one added after it lies inside that. */
  isInserted(element: Element): boolean;
  /** Gives the tracked changes in copied markup ids of their own. */
  renumber(markup: string): string;
}

/** What reading and editing text needs of the document or presentation around it. */
export interface Context {
  parts: Package;
  tracker?: Tracker;
  /** What the caller should know of a batch. */
  notes: Set<string>;
  /** What a read says of an element besides its text. `undefined` leaves the element out. */
  describe(element: Element, pieces: Piece[]): Details | undefined;
  /** The number that is printed for a footnote's or endnote's mark. */
  noteNumber?(reference: Element): string;
  /** Removes an element for good, with whatever only it used. */
  discard(element: Element): void;
}
