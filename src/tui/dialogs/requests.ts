import type { ConfirmationRequest, GrantScope, Question, Session } from '../../runtime/kit.ts';
import type { Chat } from '../chat.ts';
import { type Choice, Dialog } from './dialog.ts';

/** What a running turn asks of the user. */

/** `stop` ends the turn, which also withdraws the request. */
export function approvalDialog(request: ConfirmationRequest, chat: Chat): Dialog {
  const { session } = chat;
  const { tool_id, tool_name, diffs, reason, grants, task } = request;
  const answer = (approved: boolean) => (text: string) =>
    session.confirmToolUse(tool_id, approved, text.trim() || undefined);
  const acceptEdits = () => {
    chat.turns.accept();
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
    [task ? `The subagent ${task.agent} asks:` : [], question, reason ?? []].flat().join(' '),
    [
      { label: 'Yes', shortcut: 'y', pick: answer(true) },
      ...(session.settings.mode === 'default' ? [forSession] : []),
      ...(grants?.length ? [remember('session', 's'), remember('project', 'p')] : []),
      { label: 'No', shortcut: 'n', pick: answer(false) },
      { label: 'No, and say what to do instead', wantsText: true, pick: answer(false) },
    ],
    () => chat.interrupt(),
    { unasked: true },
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
  return new Dialog(question, choices, stop, { unasked: true });
}
