// Records a3s's own edits as tracked changes.

import { invalid } from '../core/errors.ts';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import { AUTHOR, now } from '../text/author.ts';
import type { Tracker } from '../text/context.ts';
import { attributeOf, closest, ensureAfter, isOn, move, rename } from '../text/elements.ts';
import { ensurePart, partOfType, prefixed } from './parts.ts';

const BEFORE_TRACKING =
  `writeProtection view zoom removePersonalInformation removeDateAndTime doNotDisplayPageBoundaries
  displayBackgroundShape printPostScriptOverText printFractionalCharacterWidth printFormsData embedTrueTypeFonts
  embedSystemFonts saveSubsetFonts saveFormsData mirrorMargins alignBordersAndEdges bordersDoNotSurroundHeader
  bordersDoNotSurroundFooter gutterAtTop hideSpellingErrors hideGrammaticalErrors activeWritingStyle proofState
  formsDesign attachedTemplate linkStyles stylePaneFormatFilter stylePaneSortMethod documentType mailMerge
  revisionView`.split(/\s+/);
const DELETED_FORMS: Record<string, string> = { t: 'delText', instrText: 'delInstrText' };

const isOwn = (change: Element | undefined): boolean => attributeOf(change, 'author') === AUTHOR;

/** Where a paragraph or row says that it was inserted or deleted. */
const marksOf = (block: Element | undefined): Element | undefined =>
  block?.local === 'tr' ? block.child('trPr') : block?.child('pPr')?.child('rPr');
const insertionOf = (block: Element | undefined): Element | undefined => marksOf(block)?.children('ins', 'moveTo')[0];

export class WordTracker implements Tracker {
  readonly #parts: Package;
  readonly #stories: () => Element[];
  readonly #discard: (element: Element) => void;
  #isOn: boolean | undefined;
  #nextId: number | undefined;

  constructor(parts: Package, stories: () => Element[], discard: (element: Element) => void) {
    this.#parts = parts;
    this.#stories = stories;
    this.#discard = discard;
  }

  get isOn(): boolean {
    this.#isOn ??= isOn(partOfType(this.#parts, 'settings')?.child('trackRevisions'));
    return this.#isOn;
  }

  set isOn(on: boolean) {
    if (on === this.isOn) return;
    const settings = ensurePart(this.#parts, 'settings');
    const lock = settings.child('documentProtection');
    if (
      !on &&
      attributeOf(lock, 'edit') === 'trackedChanges' &&
      /^(1|true|on)$/.test(attributeOf(lock, 'enforcement') ?? '')
    )
      throw invalid('Tracking is locked on in this document.', 'Its owner can unlock it in Word.');
    settings.child('trackRevisions')?.remove();
    if (on) ensureAfter(settings, 'trackRevisions', BEFORE_TRACKING);
    this.#isOn = on;
  }

  /** Bookmarks, comments and tracked changes share their ids. */
  newId(): number {
    const highest = (story: Element): number =>
      [...story.outer.matchAll(/:id=["'](\d{1,9})["']/g)].reduce((most, [, id]) => Math.max(most, Number(id)), 0);
    this.#nextId ??= Math.max(...this.#stories().map(highest)) + 1;
    return this.#nextId++;
  }

  #change(beside: Element, local: string): string {
    return prefixed(beside, `<w:${local} w:id="${this.newId()}" w:author="${AUTHOR}" w:date="${now()}"/>`);
  }

  records(element: Element): boolean {
    const holder = closest(element, 'ins', 'moveTo', 'txbxContent');
    if (holder && holder.local !== 'txbxContent') return !isOwn(holder);
    return this.isOn || insertionOf(closest(element, 'tr')) !== undefined;
  }

  isInserted(block: Element): boolean {
    return insertionOf(block) !== undefined;
  }

  renumber(markup: string): string {
    return markup.replace(/(?<=<(?:\w+:)?(?:ins|del|moveTo|moveFrom|rPrChange)\b[^>]*:id=["'])\d+/g, () =>
      String(this.newId()),
    );
  }

  /** Runs and equations, without those inside them. */
  #runsIn(element: Element): Element[] {
    const locals = ['r', 'oMath', 'oMathPara'];
    return locals.includes(element.local) ? [element] : element.all(locals, [...locals, 'del', 'moveFrom']);
  }

  #wrap(run: Element, local: 'ins' | 'del'): void {
    const { next } = run;
    if (next?.local === local && isOwn(next)) move([run], next, next.children()[0]);
    else move([run], run.after(this.#change(closest(run, 'p') ?? run, local)));
  }

  #markBlock(block: Element, local: 'ins' | 'del'): void {
    const marks =
      block.local === 'tr'
        ? ensureAfter(block, 'trPr', ['tblPrEx'])
        : ensureAfter(block, 'pPr').ensure('rPr', ['sectPr', 'pPrChange']);
    const before =
      block.local === 'tr' ? marks.child('trPrChange') : marks.children().find((each) => each.local !== 'ins');
    if (!marks.child(local)) marks.insert(this.#change(block, local), before);
  }

  #blocksIn(element: Element): Element[] {
    return element.local === 'r'
      ? []
      : element.all(['p', 'tr'], ['p'], ['p', 'tr'].includes(element.local) ? [element] : []);
  }

  markInserted(element: Element): void {
    for (const run of this.#runsIn(element).toReversed()) if (run.parent?.local !== 'ins') this.#wrap(run, 'ins');
    for (const block of this.#blocksIn(element)) this.#markBlock(block, 'ins');
  }

  markDeleted(element: Element): void {
    const runs = this.#runsIn(element);
    const blocks = this.#blocksIn(element);
    // What a3s inserted itself leaves no trace.
    const isAllOwn =
      runs.every((run) => isOwn(closest(run, 'ins'))) && blocks.every((block) => isOwn(insertionOf(block)));
    if (isAllOwn && element.all('del').length === 0) return this.#discard(element);
    for (const run of runs.toReversed()) {
      for (const text of run.local === 'r' ? run.children('t', 'instrText') : [])
        rename(text, DELETED_FORMS[text.local] as string);
      this.#wrap(run, 'del');
    }
    for (const block of blocks) this.#markBlock(block, 'del');
  }

  markFormatted(properties: Element): void {
    const local = `${properties.local}Change`;
    if (properties.child(local)) return;
    const old = properties.children().filter((each) => each.local !== 'rPr' && each.local !== 'sectPr');
    const inner = `<${properties.name}>${old.map(({ outer }) => outer).join('')}</${properties.name}>`;
    properties.insert(this.#change(properties, local)).insert(inner);
  }
}
