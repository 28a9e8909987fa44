import type { ConfirmationRequest, Mode, Question } from '../runtime/index.ts';
import { approvalQuestion, lastingAnswer } from '../text/approval.ts';
import type { Chat } from './chat.ts';
import { type Choice, Dialog } from './dialogs/dialog.ts';

/** What a running turn asks of the user. */

export const approvalTitle = (request: ConfirmationRequest): string =>
  `${request.task ? `The subagent ${request.task.agent} asks: ` : ''}${approvalQuestion(request)}`;

type ApprovalAnswer = Omit<Choice, 'pick'> & { value: { approved: boolean; lasting?: boolean } };

export function approvalAnswers(request: ConfirmationRequest, mode: Mode): ApprovalAnswer[] {
  const lasting = lastingAnswer(request, mode);
  return [
    { label: 'Yes', shortcut: 'y', value: { approved: true } },
    ...(lasting ? [{ label: lasting.label, value: { approved: true, lasting: true } }] : []),
    {
      label: 'No',
      shortcut: 'n',
      wantsText: true,
      textHint: 'say why or what to do instead, or just press Enter',
      value: { approved: false },
    },
  ];
}

/** Esc ends the turn, which also withdraws the request. */
export function approvalDialog(request: ConfirmationRequest, chat: Chat): Dialog {
  const { session } = chat;
  const { mode } = session.settings;
  const choices = approvalAnswers(request, mode).map(({ value: { approved, lasting }, ...choice }) => ({
    ...choice,
    pick(text: string) {
      const { accepts, saves } = (lasting && lastingAnswer(request, mode)) || {};
      if (accepts) chat.turns.accept();
      session.confirmToolUse(request.tool_id, approved, text.trim() || undefined, saves ? 'project' : undefined);
    },
  }));
  return new Dialog(approvalTitle(request), choices, () => chat.interrupt(), { unasked: true });
}

export function questionDialog({ question_id, question, options, allow_free_text }: Question, chat: Chat): Dialog {
  const { session } = chat;
  const answer = (text: string) => session.answerQuestion(question_id, text);
  const choices: Choice[] = options.map((label) => ({ label, pick: () => answer(label) }));
  if (allow_free_text) choices.push({ label: 'Type an answer', wantsText: true, pick: answer });
  return new Dialog(question, choices, () => chat.interrupt(), { unasked: true });
}
