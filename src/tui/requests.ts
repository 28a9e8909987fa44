import type { ConfirmationRequest, Question } from '../runtime/index.ts';
import { approvalQuestion, lastingAnswer } from '../text/approval.ts';
import type { Chat } from './chat.ts';
import { type Choice, Dialog } from './dialogs/dialog.ts';

/** What a running turn asks of the user. */

/** Esc ends the turn, which also withdraws the request. */
export function approvalDialog(request: ConfirmationRequest, chat: Chat): Dialog {
  const { session } = chat;
  const { tool_id, task } = request;
  const choices: Choice[] = [{ label: 'Yes', shortcut: 'y', pick: () => session.confirmToolUse(tool_id, true) }];
  const lasting = lastingAnswer(request, session.settings.mode);
  if (lasting)
    choices.push({
      label: lasting.label,
      pick() {
        if (lasting.accepts) chat.turns.accept();
        session.confirmToolUse(tool_id, true, undefined, lasting.saves ? 'project' : undefined);
      },
    });
  choices.push({
    label: 'No',
    shortcut: 'n',
    wantsText: true,
    textHint: 'say why or what to do instead, or just press Enter',
    pick: (text) => session.confirmToolUse(tool_id, false, text.trim() || undefined),
  });
  const title = `${task ? `The subagent ${task.agent} asks: ` : ''}${approvalQuestion(request)}`;
  return new Dialog(title, choices, () => chat.interrupt(), { unasked: true });
}

export function questionDialog({ question_id, question, options, allow_free_text }: Question, chat: Chat): Dialog {
  const { session } = chat;
  const answer = (text: string) => session.answerQuestion(question_id, text);
  const choices: Choice[] = options.map((label) => ({ label, pick: () => answer(label) }));
  if (allow_free_text) choices.push({ label: 'Type an answer', wantsText: true, pick: answer });
  return new Dialog(question, choices, () => chat.interrupt(), { unasked: true });
}
