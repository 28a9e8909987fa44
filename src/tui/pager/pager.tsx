import { setImmediate as yieldToKeys } from 'node:timers/promises';
import { Box } from 'ink';
import type { ReactElement } from 'react';
import { A3sError } from '../../runtime/index.ts';
import { clip, truncate, widthOf } from '../../text/measure.ts';
import { oneLine, outputLines, plain } from '../../text/sanitize.ts';
import { patternFor } from '../../text/search.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { Prompt } from '../components/Prompt.tsx';
import { Row, Rows } from '../components/Rows.tsx';
import { type Draft, EMPTY_DRAFT, fullText, typeInto } from '../prompt/draft.ts';
import { actionOf } from '../prompt/keymap.ts';
import { type Page, type Size, screenSize } from '../screen/frame.ts';
import type { Keystroke } from '../screen/keys.ts';
import { stopUntilResumed } from '../screen/terminal-integration.ts';
import type { Entry } from '../transcript/record.ts';
import { Folds, isFoldable } from './folds.ts';
import { findLine } from './search.ts';
import { Sections, sourceOf, titleOf } from './sections.ts';
import { type Place, Viewport } from './viewport.ts';

const START: Place = { entry: 0, line: 0, row: 0 };
const SEARCH_SLICE_MS = 4;
const NAME = 'Transcript';
const KEYS = 'Esc close · / search · o reads · y copy · [ ] prompts · g G ends · Y copy all';

/** Ctrl+T: the whole transcript, live. */
export class Pager implements Page {
  readonly #chat: Chat;
  readonly #folds = new Folds();
  #sections: Sections | undefined;
  #height = 1;
  /** Absent at the end, where the view follows what comes. */
  #top: Place | undefined;
  /** The last hit or jump, until the user scrolls. */
  #focus: Place | undefined;
  #typing: Draft | undefined;
  #query = '';
  #message = '';
  /** Present during a long search: the keys that wait for its end. */
  #held: Keystroke[] | undefined;

  constructor(chat: Chat) {
    this.#chat = chat;
  }

  render(size: Size): ReactElement {
    const { columns } = size;
    const rows = this.#viewport(size).rows(this.#top);
    const query = this.#typing ? fullText(this.#typing) : this.#query;
    const hits = query ? patternFor(query, 'g') : undefined;
    const body = rows.map(({ text, entry, line }) => {
      const isCurrent = entry === this.#focus?.entry && line === this.#focus.line;
      const mark = (hit: string) => style.marked(isCurrent ? style.caution(hit) : hit);
      return hits && plain(text).search(hits) >= 0 ? plain(text).replace(hits, mark) : text;
    });
    return (
      <>
        <Row>{this.#heading(columns)}</Row>
        <Box flexDirection="column" height={this.#height}>
          <Rows rows={body} />
        </Box>
        {this.#footer(columns)}
      </>
    );
  }

  press(key: Keystroke): void {
    if (this.#held && !['escape', 'ctrl+c'].includes(key.name)) return void this.#held.push(key);
    [this.#message, this.#held] = ['', undefined];
    if (this.#typing) return this.#searchKey(key, this.#typing);
    if (key.text === undefined) return this.#act(key.name);
    const [first, ...rest] = key.pasted ? [] : key.text;
    if (first) this.#act(first);
    if (rest.length > 0 && this.#chat.page === this) this.press({ name: 'text', text: rest.join('') });
  }

  get #entries(): Entry[] {
    return this.#chat.record.entries;
  }

  /** The entry that `y` copies. */
  get #current(): number {
    return Math.min((this.#focus ?? this.#top)?.entry ?? Infinity, this.#entries.length - 1);
  }

  #viewport({ columns, rows }: Size = screenSize()): Viewport {
    const { highlighter, surface } = this.#chat;
    if (this.#sections?.width !== columns)
      this.#sections = new Sections(columns, this.#folds, highlighter, () => surface.redraws.soon());
    this.#height = Math.max(1, rows - 2);
    return new Viewport(this.#entries, this.#sections, this.#height);
  }

  #act(name: string): void {
    const chat = this.#chat;
    const viewport = this.#viewport();
    const page = Math.max(1, this.#height - 1);
    const goTo = (top: Place | undefined, by = 0) => {
      [this.#top, this.#focus] = [viewport.scroll(top, by), undefined];
    };
    const bindings: [keys: string, action: () => unknown][] = [
      ['escape q ctrl+t ctrl+c', () => chat.show(undefined)],
      ['up k ctrl+p', () => goTo(this.#top, -1)],
      ['down j ctrl+n enter', () => goTo(this.#top, 1)],
      ['pageup b ctrl+b', () => goTo(this.#top, -page)],
      ['pagedown space ctrl+f', () => goTo(this.#top, page)],
      ['ctrl+u', () => goTo(this.#top, -page >> 1)],
      ['ctrl+d', () => goTo(this.#top, page >> 1)],
      ['home g', () => goTo(START)],
      ['end shift+end G', () => goTo(undefined)],
      ['[', () => this.#jump(-1, ({ kind }) => kind === 'prompt')],
      [']', () => this.#jump(1, ({ kind }) => kind === 'prompt')],
      ['left shift+tab', () => this.#jump(-1, () => true)],
      ['right tab', () => this.#jump(1, () => true)],
      ['/ ?', () => (this.#typing = EMPTY_DRAFT)],
      ['o ctrl+o', () => this.#toggleReads()],
      ['n', () => this.#find(-1)],
      ['N', () => this.#find(1)],
      ['y', () => this.#copy(this.#entries.slice(this.#current, this.#current + 1))],
      ['Y', () => this.#copy(this.#entries)],
      ['ctrl+z', () => chat.surface.suspend(stopUntilResumed)],
    ];
    const action = bindings.find(([keys]) => keys.split(' ').includes(name === ' ' ? 'space' : name))?.[1];
    if (action) action();
    else if (actionOf(chat.config, name) === 'transcript') chat.show(undefined);
  }

  #toggleReads(): void {
    this.#folds.toggleAll();
    // A place inside a read may be gone.
    const kept = (place?: Place) =>
      place && isFoldable(this.#entries[place.entry]) ? { ...START, entry: place.entry } : place;
    [this.#top, this.#focus] = [kept(this.#top), kept(this.#focus)];
  }

  #searchKey(key: Keystroke, typing: Draft): void {
    const isDone = ['enter', 'escape', 'ctrl+c'].includes(key.name);
    this.#typing = isDone ? undefined : typeInto(typing, key);
    if (!isDone) return;
    [this.#query, this.#focus] = [key.name === 'enter' ? fullText(typing) : '', undefined];
    this.#find(-1);
  }

  /** A search starts from the bottom of the screen and goes up, as the newest is what one looks for first. */
  async #find(direction: -1 | 1): Promise<void> {
    const bottom = this.#viewport().rows(this.#top).at(-1);
    if (!this.#query || !bottom || !this.#sections) return;
    const from = this.#focus ?? { ...bottom, line: bottom.line + 1 };
    const search = findLine(this.#entries, this.#sections, this.#query, from, direction);
    const held: Keystroke[] = [];
    let step = search.next();
    for (let pauseAt = Date.now() + SEARCH_SLICE_MS; !step.done; step = search.next()) {
      if (Date.now() < pauseAt) continue;
      [this.#message, this.#held] = [style.quiet('Searching…'), held];
      await yieldToKeys();
      if (this.#held !== held) return;
      pauseAt = Date.now() + SEARCH_SLICE_MS;
    }
    const hit = step.value;
    if (hit) this.#folds.open(this.#entries[hit.entry]);
    if (hit) [this.#top, this.#focus] = [this.#viewport().scroll(hit, -this.#height >> 1), hit];
    this.#message = hit ? style.quiet('n older · N newer · Esc close') : `Nothing matches ${oneLine(this.#query)}`;
    this.#held = undefined;
    for (const key of held) if (this.#chat.page === this) this.press(key);
    this.#chat.redraw();
  }

  #jump(direction: -1 | 1, isWanted: (entry: Entry) => boolean): void {
    const entries = this.#entries;
    let entry = this.#current + direction;
    while (entries[entry] && !isWanted(entries[entry] as Entry)) entry += direction;
    if (!entries[entry]) return;
    this.#focus = { ...START, entry };
    this.#top = this.#viewport().scroll(this.#focus, 0);
  }

  async #copy(entries: Entry[]): Promise<void> {
    const { copyText } = await import('../screen/clipboard.ts');
    const text = outputLines(entries.map((entry) => sourceOf(entry).trimEnd()).join('\n\n')).join('\n');
    this.#message = await copyText(text, this.#chat.session).catch((error) =>
      oneLine(A3sError.from(error).explanation),
    );
    this.#chat.redraw();
  }

  #heading(width: number): string {
    const entry = this.#entries[this.#current];
    const place = ` ${this.#current + 1}/${this.#entries.length}${this.#chat.isBusy && !this.#top ? ' live' : ''}`;
    const available = width - place.length - NAME.length;
    const title = truncate(entry ? ` · ${titleOf(entry)} ` : ' ', available);
    return style.strong(NAME) + style.quiet(title + '─'.repeat(Math.max(0, available - widthOf(title))) + place);
  }

  #footer(width: number): ReactElement {
    if (this.#typing) return <Prompt draft={this.#typing} width={width} mark={style.accent('/')} />;
    const waiting = this.#chat.dialog?.options.unasked && style.caution('a3s is waiting for you. Esc goes back.');
    return <Row>{clip(this.#message || waiting || style.quiet(KEYS), width)}</Row>;
  }
}
