import { A3sError, type CommitOptions } from '../../runtime/index.ts';
import { committedNote, commitWarnings, NOTHING_TO_COMMIT } from '../../text/changes.ts';
import type { Chat } from '../chat.ts';
import { printDiffs } from './history.ts';

const MAX_ROWS = 12;
const CANCEL = { label: 'Cancel', run() {} };

/** `/commit [message]`. */
export const commit = (chat: Chat, message: string): Promise<void> => confirm(chat, { message: message || undefined });

const confirm = (chat: Chat, options: CommitOptions): Promise<void> =>
  chat.work(async () => {
    const plan = await chat.session.commit({ ...options, dryRun: true });
    const { diffs, conflicts, hooks, message } = plan;
    if (conflicts.length === 0) await printDiffs(chat, diffs, MAX_ROWS);
    for (const warning of commitWarnings(plan)) chat.note(warning, 'warning');
    if (conflicts.length > 0) {
      const [paths, whole] = [diffs, conflicts].map((files) => files.map(({ path }) => path));
      return chat.offer("The session's changes cannot be told from yours there", [
        CANCEL,
        ...(diffs.length > 0
          ? [{ label: 'Leave those files out', run: () => confirm(chat, { ...options, paths }) }]
          : []),
        { label: 'Commit those files whole, with your changes', run: () => confirm(chat, { ...options, whole }) },
      ]);
    }
    if (diffs.length === 0) return chat.note(NOTHING_TO_COMMIT);
    chat.note(`Message: ${message}`);
    const label = hooks.length > 0 ? `Commit, and run ${hooks.join(', ')}` : 'Commit';
    chat.offer('Commit this?', [
      { label, run: () => run(chat, { ...options, message }) },
      {
        label: 'Commit with another message',
        wantsText: true,
        textHint: 'the message',
        run: (text) => run(chat, { ...options, message: text || message }),
      },
      CANCEL,
    ]);
  });

const run = (chat: Chat, options: CommitOptions): Promise<void> =>
  chat.work(async () => {
    try {
      const result = await chat.session.commit(options);
      for (const warning of commitWarnings({ ...result, leftOut: [] })) chat.note(warning, 'warning');
      chat.note(
        result.commits.length > 0 ? `${committedNote(result)}. /undo takes this back.` : 'Nothing was committed.',
      );
    } catch (error) {
      if (!(error instanceof A3sError) || !/^(HOOK_DENIED|SANDBOX_UNAVAILABLE)$/.test(error.code)) throw error;
      chat.note(error.message, 'warning');
      chat.offer("That failed in the sandbox. Run git's hooks and filters outside it, with all your rights?", [
        { label: 'No', run() {} },
        {
          label: 'Yes, though they may run code that the agent changed',
          run: () => run(chat, { ...options, unsandboxed: true }),
        },
      ]);
    }
  });
