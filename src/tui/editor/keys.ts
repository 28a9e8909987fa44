import { type Draft, EMPTY_DRAFT, fullText, typeInto } from '../prompt/draft.ts';
import type { Keystroke } from '../screen/keys.ts';
import type { Document } from './document.ts';
import type { Editor } from './editor.tsx';
import { runEx } from './ex.ts';
import { pathOf } from './files/tree.ts';
import type { Project } from './project.ts';
import { nextOffset } from './text/cells.ts';
import { Search } from './text/search.ts';

const NAMED = /^(ctrl\+|shift\+|[a-z]{2})/;
const typed = (text: string): Keystroke => ({ name: 'text', text });

/** Sends each key to the command line, the tree or the text, in the order in which they were typed. */
export class Keys {
  /** What is being typed after `:`, `/` or `?`. */
  line: { prefix: string; draft: Draft } | undefined;
  readonly #editor: Editor;
  readonly #queue: Keystroke[] = [];
  #isWaiting = false;

  constructor(editor: Editor) {
    this.#editor = editor;
  }

  /** The search whose hits are marked. */
  get search(): Search | undefined {
    const { line } = this;
    if (line && line.prefix !== ':' && line.draft.text) return new Search(fullText(line.draft), 1);
    return this.#editor.showsHits ? this.#editor.context.registers.search : undefined;
  }

  press(key: Keystroke): void {
    this.#editor.message = undefined;
    // Esc and the key after it, when they arrive together, look like Alt.
    if (key.name.includes('alt+') && key.name !== 'alt+backspace') {
      const name = key.name.replace('alt+', '');
      this.#queue.push({ name: 'escape' }, NAMED.test(name) ? { name } : typed(name));
    } else this.#queue.push(key);
    this.#drain();
  }

  /** Runs `job` unless a key's work is under way. Keys wait for it, so the text cannot change under it. */
  between(job: () => Promise<unknown>): void {
    if (!this.#isWaiting) this.#waitFor(job());
  }

  #drain(): void {
    const editor = this.#editor;
    const { chat } = editor.context;
    while (!this.#isWaiting && chat.page === editor) {
      const key = this.#next();
      if (!key) return;
      chat.redraw();
      try {
        const work = this.#route(key);
        if (work instanceof Promise) this.#waitFor(work.finally(() => chat.redraw()));
      } catch (error) {
        editor.complain(error);
      }
    }
  }

  async #waitFor(work: Promise<unknown>): Promise<void> {
    this.#isWaiting = true;
    await work.catch((error) => this.#editor.complain(error));
    this.#isWaiting = false;
    this.#drain();
  }

  /** Fast typing arrives as one text, in which each character may be a command. */
  #next(): Keystroke | undefined {
    const key = this.#queue.shift();
    const { document, isInTree } = this.#editor;
    if (!key?.text || key.pasted || this.line || (!isInTree && document?.vim.mode === 'insert')) return key;
    const end = nextOffset(key.text, 0);
    if (end < key.text.length) this.#queue.unshift(typed(key.text.slice(end)));
    return typed(key.text.slice(0, end));
  }

  #route(key: Keystroke): unknown {
    const editor = this.#editor;
    const { project, document } = editor;
    if (key.name === 'ctrl+s') return editor.save(false);
    if (this.line) return this.#lineKey(this.line, key);
    if (project && editor.isInTree) return this.#treeKey(project, key);
    return document && this.#textKey(document, key);
  }

  #lineKey(line: { prefix: string; draft: Draft }, key: Keystroke): unknown {
    const editor = this.#editor;
    const { registers } = editor.context;
    const text = fullText(line.draft);
    const isOver = /^(enter|ctrl\+j|escape|ctrl\+c)$/.test(key.name) || (key.name === 'backspace' && !text);
    if (!isOver) {
      line.draft = typeInto(line.draft, key.text === undefined ? key : typed(key.text.replace(/[\r\n].*/s, '')));
      return;
    }
    this.line = undefined;
    if (key.name !== 'enter' && key.name !== 'ctrl+j') return;
    if (line.prefix === ':') return runEx(editor, text);
    const wanted = text || registers.search?.text;
    if (!wanted) return;
    registers.search = new Search(wanted, line.prefix === '/' ? 1 : -1);
    editor.showsHits = true;
    return editor.document?.press(typed('n'));
  }

  #textKey(document: Document, key: Keystroke): unknown {
    const editor = this.#editor;
    const { mode, pending } = document.vim;
    const name = key.pasted ? '' : (key.text ?? key.name);
    const isAtRest = mode === 'normal' && !pending;
    if (key.name === 'ctrl+c') return isAtRest ? editor.quit(false) : document.press({ name: 'escape' });
    if (mode === 'insert') return document.press(key);
    if (pending === 'Z' && (name === 'Z' || name === 'Q')) {
      document.press({ name: 'escape' });
      return runEx(editor, name === 'Z' ? 'x' : 'q!');
    }
    if ((name === ':' && !pending) || (/^[/?]$/.test(name) && /^\d*[dcy]?$/.test(pending))) {
      this.line = { prefix: name, draft: EMPTY_DRAFT };
      return;
    }
    if (isAtRest && name === 'tab') editor.isInTree = editor.project !== undefined;
    if (isAtRest && /^(escape|n|N)$/.test(name)) editor.showsHits = name !== 'escape';
    return document.press(key);
  }

  #treeKey({ tree, preview }: Project, key: Keystroke): unknown {
    const editor = this.#editor;
    const { selected } = tree;
    if (key.pasted) return editor.say('Open a file to paste into.');
    const name = key.text ?? key.name;
    const open = () => selected && editor.visit({ path: pathOf(selected) });
    switch (name) {
      case 'j':
      case 'down':
        return tree.move(1);
      case 'k':
      case 'up':
        return tree.move(-1);
      case 'pagedown':
      case 'pageup':
        return tree.page(name === 'pageup' ? -1 : 1);
      case 'g':
      case 'home':
        return tree.move(-Infinity);
      case 'G':
      case 'end':
        return tree.move(Infinity);
      case 'ctrl+d':
      case 'ctrl+u':
        return preview?.document?.press(key);
      case 'enter':
        return selected?.children ? tree.close(selected) : open();
      case 'l':
      case 'right':
        return selected?.children ? tree.move(Math.min(1, selected.children.length)) : open();
      case 'h':
      case 'left':
        return selected?.children ? tree.close(selected) : tree.toParent();
      case 'tab':
        editor.isInTree = !editor.document;
        return editor.isInTree && !selected?.isFolder && open();
      case ':':
        this.line = { prefix: name, draft: EMPTY_DRAFT };
        return;
      case 'q':
      case 'escape':
      case 'ctrl+c':
        return editor.quit(false);
      default:
        return;
    }
  }
}
