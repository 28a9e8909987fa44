import { A3sError, type Session } from '../../runtime/index.ts';
import { MOVED } from '../../text/hand-over.ts';
import { wrap } from '../../text/measure.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { draftOf } from '../prompt/draft.ts';
import { promptOf } from '../prompt/parse-draft.ts';

const PANEL = 'background';

const refusal = (message: string, suggestion?: string) => new A3sError('INVALID_ARGUMENT', message, suggestion);

/** `/background [prompt]`: quits, and has a process with no terminal go on with the turn, or run the prompt. */
export async function background(chat: Chat, argument: string): Promise<void> {
  const { session, turns } = chat;
  if (chat.config.settings.storageBackend === 'memory')
    throw refusal('A background session must be saved, and storage_backend is "memory".');
  const tasks = await session.extension('tasks');
  if (tasks.running.length > 0)
    throw refusal('Subagents are at work, and cannot be moved.', 'Wait for them, or see /tasks.');
  if (!chat.isBusy) {
    if (!argument) throw refusal('No turn is running.', 'Type /background during one, or /background PROMPT.');
    chat.host.background = { session, prompt: promptOf(draftOf(argument), chat) };
    return chat.quit();
  }
  const hasWaitingPrompts = () => turns.queue.length + turns.steering.length > 0;
  if (argument) throw refusal('A turn is running.', '/background alone moves that.');
  if (hasWaitingPrompts()) throw refusal('Prompts are waiting for this turn, and would stay behind.', 'See /queue.');
  if (!turns.isResumable)
    throw refusal("Only a prompt's turn can be moved, and not a goal, a loop, attempts or a command.");
  if (chat.panels.has(PANEL)) return;

  const note = 'Moving to the background once this step is done.';
  chat.panels.set(PANEL, (width) => wrap(note, width).map((row) => style.quiet(row)));
  chat.redraw();
  const isPaused = await pause(chat, () => tasks.running.length === 0 && !hasWaitingPrompts());
  chat.panels.delete(PANEL);
  if (!isPaused) return chat.note('The turn has ended, so nothing was moved to the background.');
  chat.host.background = { session };
  chat.quit();
}

/** Interrupts the run where no call is under way, so that none is cut off. Gives false if it ends first. */
function pause({ session, view }: Chat, canLeave: () => boolean): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (outcome: boolean | Promise<boolean>) => {
      unsubscribe();
      resolve(outcome);
    };
    const interrupt = () => canLeave() && end(session.cancel(MOVED.toBackground));
    const unsubscribe = session.subscribe(({ type }) => {
      if (type === 'turn_start') interrupt();
      else if (type === 'agent_end' || type === 'error') end(false);
    });
    if (!session.runControlSnapshot()) end(false);
    else if (view.turn > 0 && awaitsModel(session)) interrupt();
  });
}

function awaitsModel(session: Session): boolean {
  const messages = session.history();
  const at = messages.findLastIndex(({ role }) => role === 'assistant');
  const calls = messages[at]?.content.filter(({ type }) => type === 'tool_call').length ?? 0;
  return messages.length - at - 1 >= Math.max(calls, 1);
}
