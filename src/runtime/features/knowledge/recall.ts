import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionLog } from '../../agent/log/log.ts';
import { textIn, textPart } from '../../protocol/content.ts';
import type { Memories } from './memories.ts';
import { DATA_NOTICE, quoted } from './quote.ts';

/** How long a prompt waits for an index that is being built in the background. */
const INDEX_WAIT_MS = 20;

/** Appends the memories that bear on a prompt, but for those that the model can still read further up. */
export async function recall(log: SessionLog, memories: Memories, prompt: string, isUrgent: boolean) {
  const refreshed = memories.refresh();
  await (isUrgent ? Promise.race([refreshed, sleep(INDEX_WAIT_MS)]) : refreshed);
  const relevant = await memories.relevantTo(prompt);
  if (relevant.length === 0) return [];

  const { messages } = log.history;
  const visible = messages.filter((each) =>
    each.role === 'tool' ? each.name === 'search_knowledge' : each.role === 'user' && each.origin,
  );
  const texts = visible.map(textIn);
  const isSavedHere = (content: string) =>
    messages.some(({ content: parts }) =>
      parts.some((part) => part.type === 'tool_call' && part.name === 'remember' && part.args.fact === content),
    );
  const fresh = relevant.filter(
    ({ id, content }) => !isSavedHere(content) && !texts.some((text) => text.includes(`\nMemory ${id}\n`)),
  );
  if (fresh.length === 0) return [];
  const text = [
    `a3s recalled this from earlier sessions; the user did not write it here. ${DATA_NOTICE}`,
    ...fresh.map(({ id, content }) => quoted(`Memory ${id}`, content)),
  ].join('\n\n');
  const recalled = fresh.map(({ id, content }) => ({ memory_id: id, content }));
  await log.append({
    type: 'message',
    message: { role: 'user', origin: 'host', content: [textPart(text)] },
    recalled,
  });
  return recalled;
}
