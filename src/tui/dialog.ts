import type { ConfirmationRequest, GrantScope, Question, Session } from '../runtime/index.ts';
import { type Draft, EMPTY_DRAFT, edit, fullText, insert } from './prompt/draft.ts';
import type { Keystroke } from './prompt/keys.ts';

export interface Choice {
  label: string;
  /** A letter that picks it at once, beside its number. */
  shortcut?: string;
  /** It takes a line of text first. */
  wantsText?: boolean;
  pick(text: string): void;
}

/** A question with numbered answers, which has the keyboard while it is open. */
export class Dialog {
  readonly title: string;
  readonly choices: Choice[];
  selected: number;
  /** Present while the selected choice is taking its text. */
  draft: Draft | undefined;
  readonly #cancel: () => void;

  constructor(title: string, choices: Choice[], cancel: () => void, selected = 0) {
    this.title = title;
    this.choices = choices;
    this.selected = Math.max(0, selected);
    this.#cancel = cancel;
    if (choices.length === 1 && choices[0]?.wantsText) this.draft = EMPTY_DRAFT;
  }

  press({ name, text }: Keystroke): void {
    const count = this.choices.length;
    if (this.draft) {
      if (name === 'enter') this.choices[this.selected]?.pick(fullText(this.draft));
      else if (name !== 'escape') this.draft = text === undefined ? edit(this.draft, name) : insert(this.draft, text);
      else if (count > 1) this.draft = undefined;
      else this.#cancel();
    } else if (name === 'escape') this.#cancel();
    else if (name === 'up' || name === 'ctrl+p') this.selected = (this.selected + count - 1) % count;
    else if (name === 'down' || name === 'ctrl+n' || name === 'tab') this.selected = (this.selected + 1) % count;
    else if (name === 'enter') this.#choose(this.selected);
    else if (text)
      this.#choose(
        this.choices.findIndex(({ shortcut }, n) => text.toLowerCase() === shortcut || text === String(n + 1)),
      );
  }

  #choose(index: number): void {
    const choice = this.choices[index];
    if (!choice) return;
    this.selected = index;
    if (choice.wantsText) this.draft = EMPTY_DRAFT;
    else choice.pick('');
  }
}

/** `stop` ends the turn, which also withdraws the request. */
export function approvalDialog(request: ConfirmationRequest, session: Session, stop: () => void): Dialog {
  const { tool_id, tool_name, diffs, reason, grants } = request;
  const answer = (approved: boolean) => (text: string) =>
    session.confirmToolUse(tool_id, approved, text.trim() || undefined);
  const acceptEdits = () => {
    session.acceptEdits();
    session.confirmToolUse(tool_id, true);
  };
  const remember = (scope: GrantScope, shortcut: string): Choice => ({
    label: `Yes, and for this ${scope} allow ${grants?.join(', ')}`,
    shortcut,
    pick: () => session.confirmToolUse(tool_id, true, undefined, scope),
  });
  const question = diffs ? 'Make this change?' : tool_name === 'bash' ? 'Run this command?' : 'Allow this?';
  const forSession = {
    label: 'Yes, and accept edits and sandboxed commands for this session',
    shortcut: 'a',
    pick: acceptEdits,
  };
  return new Dialog(
    reason ? `${question} ${reason}` : question,
    [
      { label: 'Yes', shortcut: 'y', pick: answer(true) },
      ...(session.settings.mode === 'default' ? [forSession] : []),
      ...(grants?.length ? [remember('session', 's'), remember('project', 'p')] : []),
      { label: 'No', shortcut: 'n', pick: answer(false) },
      { label: 'No, and say what to do instead', wantsText: true, pick: answer(false) },
    ],
    stop,
  );
}

export function questionDialog(
  { question_id, question, options, allow_free_text }: Question,
  session: Session,
  stop: () => void,
): Dialog {
  const answer = (text: string) => session.answerQuestion(question_id, text);
  const choices: Choice[] = options.map((label) => ({ label, pick: () => answer(label) }));
  if (allow_free_text) choices.push({ label: 'Type an answer', wantsText: true, pick: answer });
  return new Dialog(question, choices, stop);
}
