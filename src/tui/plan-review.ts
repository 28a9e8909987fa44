import type { Mode } from '../runtime/index.ts';
import type { Chat } from './chat.ts';
import { draftOf } from './prompt/draft.ts';

/** How a turn in plan mode ends. Esc leaves the question, and stays in plan mode. */
export function reviewPlan(chat: Chat): void {
  const send = (text: string) => chat.turns.add(draftOf(text), 'queue');
  const approveInto = (mode: Mode) => () => {
    chat.setMode(mode);
    send('The plan is approved. Carry it out.');
  };
  const abandon = () => {
    chat.setMode('default');
    chat.view = { ...chat.view, plan: undefined };
    chat.note('The plan is abandoned.');
    return chat.work(() => chat.session.tell('The user abandoned that plan. Do not carry it out.'));
  };
  chat.offer(
    'Carry out this plan?',
    [
      { label: 'Approve', detail: 'start on it, in default mode', run: approveInto('default') },
      {
        label: 'Revise',
        detail: 'say what to change',
        wantsText: true,
        run: (text) => (text.trim() ? send(text) : reviewPlan(chat)),
      },
      { label: 'Abandon', detail: 'drop it, and leave plan mode', run: abandon },
      { label: 'Approve into accept', detail: 'ask only at the edge of the sandbox', run: approveInto('accept') },
      { label: 'Approve into auto', detail: 'never ask, and stay in the sandbox', run: approveInto('auto') },
    ],
    { unasked: true },
  );
  // A prompt that was being typed as the question came up is the answer to it.
  const question = chat.offered;
  const unsubscribe = chat.session.subscribe(({ type }) => {
    if (type !== 'agent_start') return;
    unsubscribe();
    if (chat.offered === question) chat.offered = undefined;
  });
  chat.surface.notify('a3s has a plan to approve');
}
