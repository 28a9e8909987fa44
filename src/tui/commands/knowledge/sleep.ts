import { plural } from '../../../runtime/base/strings.ts';
import type { Chat } from '../../chat.ts';
import { waitFor } from './shared.ts';

export async function sleep(chat: Chat, focus: string): Promise<void> {
  const { session } = chat;
  const knowledge = await session.extension('knowledge');
  const midnight = new Date().setHours(0, 0, 0, 0);
  const today = await waitFor(chat, "Reading today's sessions", (await knowledge.sessions()).since(midnight));
  if (today.length === 0) return chat.note('Nothing was said in this folder today.');

  const distil = async () => {
    const { saved, refused, unread } = await knowledge.distil(session, today, focus);
    const lines = saved.map(({ content, tags }) => `• ${content} (${tags[0]})`);
    const heading = saved.length > 0 ? `Remembered ${saved.length}; /memory forgets any.` : 'Nothing new to remember.';
    chat.note([heading, ...lines].join('\n'));
    for (const reason of refused) chat.note(`One was dropped. ${reason}`, 'warning');
    if (unread > 0) chat.note(`The model had no room for the first ${plural(unread, 'exchange')}.`, 'warning');
  };
  const sessions = plural(new Set(today.map(({ sessionId }) => sessionId)).size, 'session');
  chat.offer(
    `Distil today's ${sessions} into memories?`,
    [
      { label: 'Yes', detail: `one call to ${session.settings.model}`, run: () => chat.turns.whenIdle(distil) },
      { label: 'No', run() {} },
    ],
    { footer: 'Prompts and replies are sent, without secrets.' },
  );
}
