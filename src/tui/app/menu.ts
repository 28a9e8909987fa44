import type { Chat } from '../chat.ts';
import { type Draft, replace } from '../prompt/draft.ts';
import type { FileFinder } from '../prompt/file-finder.ts';
import { mentionOf } from '../prompt/parse-draft.ts';
import { screenSize } from '../screen/frame.ts';
import { commandsMatching } from '../slash-command.ts';

const COLUMNS_FOR_ARGUMENTS = 60;

export interface MenuItem {
  label: string;
  detail?: string;
  /** What takes the place of the word being typed. */
  text: string;
}

/** The list under the prompt: commands after a leading `/`, files after an `@`. */
export class Menu {
  selected = 0;
  readonly #chat: Chat;
  #word: { kind: '/' | '@'; from: number; query: string } | undefined;
  /** The text for which the list was closed. */
  #dismissed: string | undefined;
  #finder: FileFinder | undefined;
  #opening: Promise<void> | undefined;

  constructor(chat: Chat) {
    this.#chat = chat;
  }

  get kind(): '/' | '@' | undefined {
    return this.#word?.kind;
  }

  get items(): MenuItem[] {
    if (this.#word?.kind === '@') {
      const textOf = (path: string) => (/^\S*\/$/.test(path) ? mentionOf(path) : `${mentionOf(path)} `);
      return this.#finder?.results.map((path) => ({ label: path, text: textOf(path) })) ?? [];
    }
    return (this.#word ? commandsMatching(this.#chat, this.#word.query) : []).map(
      ({ name, argument, description, idleOnly }) => ({
        label: argument && screenSize().columns >= COLUMNS_FOR_ARGUMENTS ? `/${name} ${argument}` : `/${name}`,
        detail: idleOnly && this.#chat.isBusy ? `(after this turn) ${description}` : description,
        text: `/${name} `,
      }),
    );
  }

  /** The list may still change, and Enter must not pick from a stale one. */
  get isSearching(): boolean {
    return this.kind === '@' && !this.#finder?.isSettled;
  }

  async settled(): Promise<void> {
    await this.#opening;
    await this.#finder?.settled;
  }

  /** Call after anything that may have changed the draft. */
  update(): void {
    const { draft } = this.#chat;
    if (draft.text !== this.#dismissed) this.#dismissed = undefined;
    const [earlier, word] = [this.#word, this.#dismissed === undefined ? wordAt(draft) : undefined];
    if (word?.kind === earlier?.kind && word?.query === earlier?.query && word?.from === earlier?.from) return;
    [this.#word, this.selected] = [word, 0];
    if (word?.kind !== '@') {
      this.#finder?.close();
      this.#finder = this.#opening = undefined;
    } else if (this.#finder) this.#finder.find(word.query);
    else this.#opening ??= this.#open();
  }

  move(by: number): void {
    const { length } = this.items;
    this.selected = (this.selected + by + length) % length;
  }

  accept(): void {
    const [chat, item] = [this.#chat, this.items[this.selected]];
    if (item && this.#word) chat.draft = replace(chat.draft, this.#word.from, chat.draft.cursor, item.text);
  }

  dismiss(): void {
    this.#dismissed = this.#chat.draft.text;
  }

  async #open(): Promise<void> {
    const { FileFinder } = await import('../prompt/file-finder.ts');
    if (this.#word?.kind !== '@' || this.#finder) return;
    this.#finder = new FileFinder(this.#chat.session, () => this.#chat.redraw());
    this.#finder.find(this.#word.query);
  }
}

function wordAt({ text, cursor }: Draft): { kind: '/' | '@'; from: number; query: string } | undefined {
  if (/^\/[\w:-]*$/.test(text) && cursor === text.length) return { kind: '/', from: 0, query: text.slice(1) };
  const query = /(?<![\w@/.-])@([^\s"@]*)$/.exec(text.slice(Math.max(0, cursor - 256), cursor))?.[1];
  return query === undefined || text.startsWith('!')
    ? undefined
    : { kind: '@', from: cursor - query.length - 1, query };
}
