import { A3sError } from '../../runtime/index.ts';
import { truncate } from '../../text/measure.ts';
import { plain } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { type Draft, edit, fullText, insert, joinDrafts, pasteAt, replace } from '../prompt/draft.ts';
import type { PromptHistory } from '../prompt/history.ts';
import type { Waiting } from '../turns.ts';

/** Ways to work on a prompt that need more than the input line. */

const PREVIEW_ROWS = 5;

/** Puts an edited draft in the place of the original. A turn that failed meanwhile has put its prompts in front of that. */
function putBack(chat: Chat, original: Draft, edited: Draft): void {
  const { text } = chat.draft;
  chat.draft = joinDrafts([
    { ...chat.draft, text: text.slice(0, text.length - original.text.length).trimEnd() },
    edited,
  ]);
  chat.redraw();
}

/** Returns as soon as the built-in editor is open. */
async function editInside(chat: Chat, title: string, text: string, keep: (text: string) => void): Promise<void> {
  const { editText } = await import('../editor/index.ts');
  editText(chat, title, text).then((edited) => edited !== undefined && keep(edited));
}

export async function editPaste(chat: Chat): Promise<void> {
  const { draft } = chat;
  const { text = '', from = 0, to = 0 } = pasteAt(draft) ?? {};
  await editInside(chat, 'Pasted text', text, (edited) =>
    putBack(chat, draft, insert(replace(draft, from, to, ''), edited)),
  );
}

export async function editDraft(chat: Chat): Promise<void> {
  const { draft } = chat;
  const text = fullText(draft);
  const keep = (edited: string) =>
    edited === text || putBack(chat, draft, insert(replace(draft, 0, Infinity, ''), edited));
  const edited = await (await import('../prompt/external-editor.ts')).editOutside(chat, text);
  if (edited === undefined) await editInside(chat, 'Prompt', text, keep);
  else keep(edited);
}

export function searchHistory(chat: Chat, history: PromptHistory): void {
  // Ctrl+Y brings back what was in the prompt.
  const recall = (text: string) => (chat.draft = insert(edit(chat.draft, 'ctrl+u'), text));
  const offers = history.all().map((text) => ({ label: text, run: () => recall(text) }));
  if (offers.length === 0) return chat.note('There are no earlier prompts in this workspace.');
  chat.offer('Earlier prompts', offers, {
    searchable: true,
    text: chat.draft.text.includes('\n') ? '' : chat.draft.text,
    preview({ label }, width) {
      const lines = plain(label).split('\n');
      return lines.length > 1
        ? lines.slice(0, PREVIEW_ROWS).map((line) => style.quiet(truncate(`  ${line}`, width)))
        : [];
    },
  });
}

export function editQueued(chat: Chat, waiting: Waiting): void {
  if (chat.turns.withdraw(waiting)) chat.draft = joinDrafts([waiting.draft, chat.draft]);
}

export function manageQueue(chat: Chat): void {
  const { turns } = chat;
  if (turns.queue.length === 0) return chat.note('Nothing is queued. During a turn, Enter queues a prompt.');
  const chooseAction = (waiting: Waiting) => {
    const action = (label: string, act: () => unknown) => ({
      label,
      run() {
        if (!turns.withdraw(waiting)) throw new A3sError('INVALID_ARGUMENT', 'That prompt has left the queue.');
        act();
      },
    });
    chat.offer(truncate(waiting.draft.text, 200), [
      action('Edit', () => (chat.draft = joinDrafts([waiting.draft, chat.draft]))),
      action('Steer the running turn with it', () => turns.add(waiting.draft, 'steer')),
      action('Move to the front', () => turns.queue.unshift(waiting)),
      action('Remove', () => {}),
    ]);
  };
  const offers = turns.queue.map((each) => ({
    label: each.draft.text,
    detail: each.mode,
    run: () => chooseAction(each),
  }));
  chat.offer('Queued prompts', offers);
}
