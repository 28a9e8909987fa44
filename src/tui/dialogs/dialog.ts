import { type Draft, draftOf, EMPTY_DRAFT, fullText, typeInto } from '../prompt/draft.ts';
import type { Keystroke } from '../screen/keys.ts';

const PAGE_ROWS = 8;

/** For a question of trust. */
export const DELIBERATE: DialogOptions = { deliberate: true, footer: 'Choose with ↑ and ↓, then press Enter.' };

export interface Choice {
  label: string;
  /** Shown quietly beside the label, and searched with it. */
  detail?: string;
  /** Searched, and not shown. */
  keywords?: string;
  /** ← and → move between groups. */
  group?: string;
  /** A letter that picks it at once, and without its line of text. */
  shortcut?: string;
  /** It takes a line of text first. */
  wantsText?: boolean;
  /** What that line is for, where the label does not say. */
  textHint?: string;
  pick(text: string): void;
}

export interface DialogOptions {
  selected?: number;
  /** The user did not open it, so it may come up under their fingers. */
  unasked?: boolean;
  /** No typing can answer it: a number or a shortcut only selects, and after any other text only an arrow does. */
  deliberate?: boolean;
  /** Typing narrows the list, in place of picking by number. */
  searchable?: boolean;
  /** What the search, or the only choice's line of text, starts as. */
  text?: string;
  /** The line of text is drawn as dots. */
  secret?: boolean;
  /** A quiet line below the list. */
  footer?: string;
  /** Rows to show below the list, for the selected choice. */
  preview?(choice: Choice, width: number): string[];
}

/** A question with a list of answers, which has the keyboard while it is open. */
export class Dialog {
  readonly title: string;
  readonly options: DialogOptions;
  /** The choices that match the search. */
  shown: Choice[] = [];
  selected: number;
  search: Draft | undefined;
  /** Present while the selected choice is taking its text. */
  draft: Draft | undefined;
  readonly #cancel: () => void;
  #choices: Choice[];
  /** The characters that were typed at a deliberate dialog since the last arrow. */
  #typed = '';

  constructor(title: string, choices: Choice[], cancel: () => void, options: DialogOptions = {}) {
    this.title = title;
    this.options = options;
    this.selected = Math.max(0, options.selected ?? 0);
    this.#choices = choices;
    this.#cancel = cancel;
    if (options.searchable) this.search = draftOf(options.text ?? '');
    else if (choices.length === 1 && choices[0]?.wantsText) this.draft = draftOf(options.text ?? '');
    this.#filter();
  }

  /** For a list that fills in while it is open. The selection stays on the same label. */
  setChoices(choices: Choice[]): void {
    const label = this.shown[this.selected]?.label;
    this.#choices = choices;
    this.#filter();
    // Labels need not be unique, so one that has kept its place is the same.
    if (this.shown[this.selected]?.label === label) return;
    this.selected = Math.max(
      0,
      this.shown.findIndex((choice) => choice.label === label),
    );
  }

  press(key: Keystroke): void {
    const { name, text } = key;
    if (this.draft) {
      if (name === 'enter') this.shown[this.selected]?.pick(fullText(this.draft));
      else if (name !== 'escape') this.draft = typeInto(this.draft, key);
      else if (this.#choices.length > 1) this.draft = undefined;
      else this.#cancel();
      return;
    }
    if (this.options.deliberate) return this.#pressDeliberately(key);
    const target = this.#target(name);
    if (target !== undefined) this.selected = target;
    else if (name === 'escape') this.#cancel();
    else if (name === 'enter') this.#choose(this.selected);
    else if (this.search) {
      const before = this.search.text;
      this.search = typeInto(this.search, key);
      if (this.search.text === before) return;
      this.selected = 0;
      this.#filter();
    } else if (text && !key.pasted) {
      const index = this.indexFor(text);
      if (this.isShortcut(text)) this.shown[index]?.pick('');
      else this.#choose(index);
    }
  }

  /** The first choice is the safe one. ↑ does not go round from it, as ↑ and Enter also repeat a prompt. */
  #pressDeliberately({ name, text, pasted }: Keystroke): void {
    if (name === 'escape') this.#cancel();
    else if (name === 'up' || name === 'down') {
      this.#typed = '';
      this.selected =
        name === 'up' ? Math.max(0, this.selected - 1) : Math.min(this.shown.length - 1, this.selected + 1);
    } else if (text !== undefined) {
      this.#typed = `${this.#typed}${pasted ? ' ' : ''}${text}`.slice(0, 2);
      this.selected = Math.max(0, this.indexFor(this.#typed));
    } else if (name === 'enter' && (!this.#typed || this.indexFor(this.#typed) >= 0)) this.#choose(this.selected);
  }

  isShortcut(text: string): boolean {
    return this.shown.some(({ shortcut }) => shortcut === text.toLowerCase());
  }

  /** The choice that a number or a shortcut picks, or -1. */
  indexFor(text: string): number {
    return this.shown.findIndex(({ shortcut }, n) => text.toLowerCase() === shortcut || text === `${n + 1}`);
  }

  /** Which of several choices the line of text is for. */
  get caption(): string | undefined {
    const choice = this.#choices.length > 1 ? this.shown[this.selected] : undefined;
    return choice && [choice.label, choice.textHint ?? choice.detail].filter(Boolean).join(': ');
  }

  get groups(): string[] {
    return [...new Set(this.shown.flatMap(({ group }) => group ?? []))];
  }

  /** Where a key moves the selection, if it does. */
  #target(name: string): number | undefined {
    const { selected, shown } = this;
    const count = Math.max(1, shown.length);
    if (name === 'up' || name === 'ctrl+p') return (selected + count - 1) % count;
    if (['down', 'ctrl+n', 'tab', 'ctrl+r'].includes(name)) return (selected + 1) % count;
    if (name === 'pageup') return Math.max(0, selected - PAGE_ROWS);
    if (name === 'pagedown') return Math.min(count - 1, selected + PAGE_ROWS);
    const groups = name === 'left' || name === 'right' ? this.groups : [];
    if (groups.length < 2) return undefined;
    const next = groups.indexOf(shown[selected]?.group ?? '') + (name === 'left' ? -1 : 1);
    return shown.findIndex(({ group }) => group === groups.at(next % groups.length));
  }

  #filter(): void {
    const words = this.search?.text.toLowerCase().split(/\s+/).filter(Boolean) ?? [];
    const matches = ({ label, detail = '', keywords = '' }: Choice) => {
      const text = `${label} ${detail} ${keywords}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    this.shown = words.length > 0 ? this.#choices.filter(matches) : this.#choices;
  }

  #choose(index: number): void {
    const choice = this.shown[index];
    if (!choice) return;
    this.selected = index;
    if (choice.wantsText) this.draft = EMPTY_DRAFT;
    else choice.pick('');
  }
}
