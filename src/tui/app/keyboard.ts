import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_KEYS, type KeyAction } from '../../runtime/config/index.ts';
import { MODES, type Mode } from '../../runtime/index.ts';
import type { Chat } from '../chat.ts';
import { editDraft, editPaste, editQueued, searchHistory } from '../commands/prompt.ts';
import { detachOrListTasks, isRunningCommand } from '../commands/tasks.ts';
import type { Dialog } from '../dialogs/dialog.ts';
import { edit, fullText, insert, pasteAt } from '../prompt/draft.ts';
import type { PromptHistory } from '../prompt/history.ts';
import { actionOf } from '../prompt/keymap.ts';
import { moveRow, promptWidth } from '../prompt/layout.ts';
import { DraftUndo } from '../prompt/undo.ts';
import { type Page, screenSize } from '../screen/frame.ts';
import type { Keystroke } from '../screen/keys.ts';
import { stopUntilResumed } from '../screen/terminal-integration.ts';
import type { Delivery } from '../turns.ts';
import { attachDropped, attachFromClipboard, droppedImages } from './attachments.ts';
import { Menu } from './menu.ts';
import type { VimPrompt } from './vim-prompt.ts';

const DOUBLE_PRESS_MS = 600;
/** Keys that come closer together than this are part of one piece of typing. */
const TYPING_PAUSE_MS = 800;
const LETTER_WAIT_MS = 500;
/** How long keys wait for a command to open its list or page. */
const COMMAND_WAIT_MS = 1000;

/** What each key does in the chat. */
export class Keyboard {
  /** The last key was Ctrl+C, and another will quit. */
  aboutToQuit = false;
  readonly menu: Menu;
  readonly #chat: Chat;
  readonly #history: PromptHistory;
  /** Keys typed ahead while an earlier one is still at work. They belong to whatever it opens. */
  #held: Keystroke[] | undefined;
  /** Present while a command may still be filling the list that it opened. */
  #filling: Promise<unknown> | undefined;
  #undo = new DraftUndo();
  #vim: VimPrompt | undefined;
  #typedAt = 0;
  /** The last key was part of a dialog's search or line of text. */
  #wasWriting = false;
  #escapedAt = 0;
  #focused: Dialog | undefined;
  /** The unasked dialog that the user has turned to. */
  #engaged: Dialog | undefined;
  #letter: { dialog: Dialog; key: Keystroke; timer: NodeJS.Timeout } | undefined;
  /** The dialog for which the page has stepped aside. */
  #visited: Dialog | undefined;

  constructor(chat: Chat, history: PromptHistory) {
    this.#chat = chat;
    this.#history = history;
    this.menu = new Menu(chat);
  }

  /** The page that has the screen and the keys. */
  get page(): Page | undefined {
    const { page, dialog } = this.#chat;
    return dialog && dialog === this.#visited ? undefined : page;
  }

  /** The prompt is a lone `?`, and the keys are listed under it. */
  get isListingKeys(): boolean {
    return !this.#chat.dialog && /^[?？]$/.test(this.#chat.draft.text);
  }

  /** A fault in what one key does must not end the chat, and take the draft and the queue with it. */
  press(key: Keystroke): void {
    try {
      this.#route(key);
    } catch (error) {
      this.#chat.attempt(() => Promise.reject(error));
    }
  }

  #route(key: Keystroke): void {
    if (!this.#held && this.#filling && key.name === 'enter') this.#finishFirst(() => this.#filling);
    if (this.#held && key.name !== 'ctrl+c') return void this.#held.push(key);
    if (this.#releaseLetter(key)) return;
    const chat = this.#chat;
    const { page } = this;
    const { dialog } = chat;
    if (page && dialog && key.name === 'ctrl+g') {
      this.#visited = this.#engaged = dialog;
      return;
    }
    if (page && key.typed) return key.typed.forEach(this.press, this);
    if (page) return page.press(key);
    if (key.halfOf && !dialog && actionOf(chat.config, key.halfOf))
      return key.name === 'escape' ? undefined : this.#route({ name: key.halfOf });
    const quits = this.aboutToQuit && key.name === 'ctrl+c';
    this.aboutToQuit = key.name === 'ctrl+c';
    if (quits) return chat.quit();
    // A dialog keeps the keys that move in it and answer it.
    const action = !dialog || /^(ctrl|alt)\+/.test(key.name) ? actionOf(chat.config, key.name) : undefined;
    if (action === 'suspend') return this.#finishFirst(() => chat.surface.suspend(stopUntilResumed));
    if (action === 'clearScreen') return chat.surface.clear();
    if (action === 'transcript') return this.#openTranscript(key);

    const listener = this.#listener(key);
    this.#typedAt = Date.now();
    this.#focused = listener;
    this.#wasWriting = key.text !== undefined && Boolean(listener?.search ?? listener?.draft);
    if (listener?.options.unasked && !listener.draft && listener.isShortcut(key.text ?? ''))
      return this.#holdLetter(listener, key);
    if (listener) return listener.press(this.aboutToQuit ? { name: 'escape' } : key);
    // What a command or an editor did to the draft is a step of its own.
    this.#undo.record(chat.draft);
    if (!this.#vimKey(key)) {
      if (key.text !== undefined) this.#type(key.text, key.pasted);
      else if (!this.#menuKey(key)) this.#promptKey(key.name);
    }
    this.#undo.record(chat.draft, key);
    this.menu.update();
    if (this.#vim?.isInserting === false) chat.badges.set('vim', `NORMAL ${this.#vim.pending}`.trim());
    else chat.badges.delete('vim');
  }

  /** Gives false for a key that vim has no use for. */
  #vimKey(key: Keystroke): boolean {
    const chat = this.#chat;
    if (!chat.config.settings.vimMode) this.#vim = undefined;
    else if (!this.#vim && /^(escape|alt\+.)$/.test(key.name)) {
      // Until the first Esc, vim's insert mode is the ordinary prompt.
      this.#finishFirst(async () => {
        this.#vim = new (await import('./vim-prompt.ts')).VimPrompt();
        this.#held?.unshift(key);
      });
      return true;
    }
    const vim = this.#vim;
    if (!vim) return false;
    const keys = actionOf(chat.config, key.name) ? [key] : vim.split(key);
    if (keys.length > 1) {
      for (const each of keys) this.press(each);
      return true;
    }
    const { draft } = chat;
    const command = vim.isInserting || vim.pending || key.pasted ? '' : (key.text ?? '');
    if (!draft.text && /^[/!?@]$/.test(command)) vim.reset();
    else if (command === 'j' || command === 'k') {
      this.#step(command === 'k' ? -1 : 1);
      return true;
    }
    const edited = vim.press(draft, key);
    if (!edited) return false;
    chat.draft = edited;
    if (!vim.isInserting) this.menu.dismiss();
    // With nothing to edit, Esc also stops the turn.
    return key.name !== 'escape' || draft.text !== '';
  }

  /** The dialog that gets a key. One that came up unasked gets none that belongs to what the user is writing. */
  #listener({ name, text, pasted }: Keystroke): Dialog | undefined {
    const { dialog, offered } = this.#chat;
    if (!dialog?.options.unasked || this.aboutToQuit) return dialog;
    if (name === 'up' || name === 'down') this.#engaged = dialog;
    const covered = offered !== dialog && !offered?.options.unasked ? offered : undefined;
    const writing = offered !== dialog && (offered?.search ?? offered?.draft)?.text ? offered : covered;
    const isRecent = Date.now() - this.#typedAt < TYPING_PAUSE_MS;
    if (dialog !== this.#engaged) {
      if (writing && isRecent && this.#focused !== dialog) return writing;
      if (name === 'escape') return dialog;
      if ((writing?.search ?? writing?.draft)?.text) return writing;
      // Words that were meant for a dialog that has gone are no answer.
      if (this.#chat.draft.text || (this.#wasWriting && isRecent)) return undefined;
    }
    // Text that picks no answer starts a prompt.
    const startsPrompt = text !== undefined && !dialog.draft && (pasted || dialog.indexFor(text) < 0);
    this.#engaged = startsPrompt ? undefined : dialog;
    return this.#engaged;
  }

  /** The keys go to the prompt, though a question is open. */
  get isWritingPastDialog(): boolean {
    const { dialog, draft } = this.#chat;
    return Boolean(dialog?.options.unasked && dialog !== this.#engaged && draft.text);
  }

  /** `y` may be the start of "you should", so a letter answers only if no other follows it. */
  #holdLetter(dialog: Dialog, key: Keystroke): void {
    const timer = setTimeout(() => this.#chat.attempt(() => this.#releaseLetter()), LETTER_WAIT_MS).unref();
    this.#letter = { dialog, key, timer };
  }

  /** Gives whether `next` is used up, as the Enter after an answer is. */
  #releaseLetter(next?: Keystroke): boolean {
    if (!this.#letter) return false;
    const { dialog, key, timer } = this.#letter;
    this.#letter = undefined;
    clearTimeout(timer);
    if (next?.text !== undefined) {
      this.#engaged = undefined;
      this.#type(key.text ?? '');
    } else if (dialog === this.#chat.dialog && !/^(escape|backspace|ctrl\+c)$/.test(next?.name ?? ''))
      dialog.press(key);
    return next?.name === 'enter';
  }

  #finishFirst(job: () => unknown): void {
    const held: Keystroke[] = [];
    this.#held = held;
    this.#chat.attempt(job).then(() => {
      this.#held = undefined;
      for (const key of held) this.press(key);
    });
  }

  #openTranscript(key: Keystroke): void {
    const chat = this.#chat;
    if (chat.page) return;
    this.#finishFirst(async () => chat.show(new (await import('../pager/pager.tsx')).Pager(chat)));
    if (key.name === 'pageup') this.press(key);
  }

  #type(text: string, pasted?: boolean): void {
    const chat = this.#chat;
    const images = (pasted || text.length > 1) && !/^[!/]/.test(chat.draft.text) && droppedImages(text);
    if (images) return this.#finishFirst(() => attachDropped(chat, images, text));
    // Some terminals paste an image as nothing at all.
    if (pasted && !text) return this.#finishFirst(() => attachFromClipboard(chat));
    chat.draft = insert(chat.draft, text);
    if (pasted) this.menu.dismiss();
  }

  /** Gives false for a key that the list under the prompt has no use for. */
  #menuKey(key: Keystroke): boolean {
    const { menu } = this;
    const isEnterTaken = key.name === 'enter' && actionOf(this.#chat.config, 'enter') !== 'submit';
    const name = isEnterTaken ? 'tab' : key.name;
    if ((name === 'enter' || name === 'tab') && menu.isSearching && menu.selected === 0) {
      this.#finishFirst(() => menu.settled());
      this.press(key);
    } else if (name === 'escape' && menu.kind) menu.dismiss();
    else if (menu.items.length === 0) return false;
    else if (name === 'up' || name === 'ctrl+p') menu.move(-1);
    else if (name === 'down' || name === 'ctrl+n') menu.move(1);
    else if (name === 'tab' || name === 'enter') {
      const before = this.#chat.draft.text;
      menu.accept();
      // Enter also runs a command, and sends a prompt whose last word needed no completing.
      return name === 'tab' || (menu.kind === '@' && this.#chat.draft.text.trimEnd() !== before);
    } else return false;
    return true;
  }

  /** Gives false if there is nothing for `action` to do now, and its key is left to edit. */
  #act(action: KeyAction | undefined): boolean {
    const chat = this.#chat;
    const { draft } = chat;
    if (action === 'submit') this.#submit('queue');
    else if (action === 'steer') this.#submit('steer');
    else if (action === 'sendNow') this.#submit('interrupt');
    else if (action === 'newline') chat.draft = insert(draft, '\n');
    else if (action === 'undo' || action === 'redo') chat.draft = this.#undo[action]();
    else if (action === 'cycleMode')
      chat.setMode(MODES[(MODES.indexOf(chat.session.settings.mode) + 1) % MODES.length] as Mode);
    else if (action === 'externalEditor') this.#finishFirst(() => editDraft(chat));
    else if (action === 'pasteImage') this.#finishFirst(() => attachFromClipboard(chat));
    else if (action === 'searchHistory') searchHistory(chat, this.#history);
    else if (action === 'background' && (isRunningCommand(chat) || !draft.text))
      this.#finishFirst(() => detachOrListTasks(chat));
    else return false;
    return true;
  }

  #promptKey(name: string): void {
    const chat = this.#chat;
    const { draft, isBusy } = chat;
    const action = actionOf(chat.config, name);
    if (this.isListingKeys && (name === 'escape' || action === 'submit')) {
      chat.draft = { ...draft, text: '', cursor: 0 };
      return;
    }
    if (this.#act(action) || DEFAULT_KEYS.newline.includes(name)) return;
    switch (name) {
      case 'escape': {
        if (!isBusy && chat.onIdleEscape) return chat.onIdleEscape();
        const isDouble = Date.now() - this.#escapedAt < DOUBLE_PRESS_MS;
        this.#escapedAt = isBusy || isDouble ? 0 : Date.now();
        chat.changes.isOpen &&= isBusy;
        chat.onEscape?.();
        return isDouble && !isBusy && !draft.text ? void chat.runCommand('rewind') : chat.interrupt();
      }
      case 'ctrl+c':
        if (isBusy) return chat.interrupt();
        chat.draft = edit(draft, 'ctrl+u');
        return;
      case 'tab':
        return pasteAt(draft) ? this.#finishFirst(() => editPaste(chat)) : undefined;
      case 'up':
      case 'ctrl+p':
        return this.#step(-1);
      case 'down':
      case 'ctrl+n':
        return this.#step(1);
      default:
        if (name === 'ctrl+d' && !draft.text && !isBusy) return chat.quit();
        chat.draft = edit(draft, name);
    }
  }

  #step(direction: -1 | 1): void {
    const chat = this.#chat;
    const queued = direction < 0 && !chat.draft.text && chat.turns.queue.at(-1);
    if (queued) editQueued(chat, queued);
    else
      chat.draft =
        moveRow(chat.draft, direction, promptWidth(screenSize().columns)) ?? this.#history.step(chat.draft, direction);
    this.menu.dismiss();
  }

  #submit(delivery: Delivery): void {
    const chat = this.#chat;
    const { draft } = chat;
    // For terminals that cannot tell Shift+Enter from Enter.
    if (draft.text[draft.cursor - 1] === '\\') {
      chat.draft = insert(edit(draft, 'backspace'), '\n');
      return;
    }
    const text = fullText(draft);
    if (!text.trim()) return;
    const wasBusy = chat.isBusy;
    const submitted = chat.submit(delivery);
    this.#undo = new DraftUndo();
    this.#vim?.reset();
    // Keys typed ahead of `/ide` are not a prompt, and a prompt typed ahead of `/model x` is for that model.
    if (text.startsWith('/') && !chat.dialog && chat.isBusy === wasBusy) this.#awaitCommand(submitted);
    this.#remember(text);
  }

  /** Keys wait until the command ends or opens a list. Enter waits on for the list to fill, so that it picks from all of it. */
  #awaitCommand(command: Promise<void>): void {
    const done = Promise.race([command, sleep(COMMAND_WAIT_MS, undefined, { ref: false })]).finally(() => {
      this.#filling = undefined;
    });
    this.#filling = done;
    this.#finishFirst(() => Promise.race([done, new Promise<void>((resolve) => (this.#chat.onOffer = resolve))]));
  }

  /** Puts what was never sent into the history, where ↑ finds it in the next chat. */
  keepUnsent(): void {
    const { turns, draft } = this.#chat;
    const texts = [...turns.steering, ...turns.queue]
      .map((waiting) => waiting.draft)
      .concat(draft)
      .map(fullText);
    for (const text of texts) if (text.trim()) this.#remember(text, true);
  }

  #remember(text: string, isOnlyCopy = false): void {
    // What follows /login is a token, even if it is refused.
    this.#history.add((text.startsWith('/') ? text.trimEnd() : text).replace(/^(\s*\/login)\s.*/is, '$1'), isOnlyCopy);
  }
}
