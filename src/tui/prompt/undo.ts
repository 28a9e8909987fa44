import type { Keystroke } from '../screen/keys.ts';
import { type Draft, EMPTY_DRAFT } from './draft.ts';

const MAX_STEPS = 200;

/** Undo and redo for the prompt. It is shown each state of the draft, so it takes back any change, whatever made it. */
export class DraftUndo {
  #current = EMPTY_DRAFT;
  #undos: Draft[] = [];
  #redos: Draft[] = [];
  /** What the last key did, if more of the same belongs to its step. */
  #run: 'typing' | 'erasing' | undefined;

  /** A word with the space before it is one step, and so is a run of backspaces. */
  record(draft: Draft, key?: Keystroke): void {
    if (draft === this.#current) return;
    const isChanged = draft.text !== this.#current.text;
    const run = key?.text && !key.pasted ? 'typing' : key?.name === 'backspace' ? 'erasing' : undefined;
    if (isChanged && (!run || run !== this.#run || /^\s/.test(key?.text ?? '')))
      this.#undos = [...this.#undos.slice(1 - MAX_STEPS), this.#current];
    if (isChanged) this.#redos = [];
    [this.#current, this.#run] = [draft, isChanged ? run : undefined];
  }

  undo(): Draft {
    return this.#travel(this.#undos, this.#redos);
  }

  redo(): Draft {
    return this.#travel(this.#redos, this.#undos);
  }

  #travel(from: Draft[], to: Draft[]): Draft {
    const draft = from.pop();
    if (draft) {
      to.push(this.#current);
      [this.#current, this.#run] = [{ ...draft, killed: this.#current.killed }, undefined];
    }
    return this.#current;
  }
}
