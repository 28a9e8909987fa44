import * as z from 'zod/mini';
import { clip } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { bytesFor, textIn, textPart } from '../../protocol/content.ts';
import type { Memories } from './memories.ts';
import type { MemoryItem } from './memory-item.ts';
import type { Exchange } from './past-sessions.ts';
import { DATA_NOTICE, quoted } from './quote.ts';

const MAX_DISTILLED = 20;
const MIN_IMPORTANCE = 0.7;
const MIN_CONFIDENCE = 0.75;
const TRANSCRIPT_SHARE = 0.5;
const REPLY_SHARE = 0.2;
const MIN_EXCHANGE_BYTES = 600;
const KNOWN_SHOWN = 40;

const SYSTEM = `You pick what is worth remembering from conversations between a user and a coding agent.
Keep only what will still help in a later session, each as one or two sentences that stand alone, in the user's language. Leave out secrets, guesses, passing states and what is already remembered.
Reply with only JSON: {"memories":[{"kind":"experience"|"preference"|"knowledge","content":"…","source":<number of the exchange>,"importance":0-1,"confidence":0-1}]}
experience is how to do something here, preference is what the user wants, and knowledge is a fact about the project. An empty list is fine.`;

const proposal = z.object({
  kind: z.catch(z.enum(['experience', 'preference', 'knowledge']), 'knowledge'),
  content: z.string(),
  source: z.catch(z.number(), 0),
  importance: z.catch(z.number(), 1),
  confidence: z.catch(z.number(), 1),
});

export type DistilServices = Pick<RunServices, 'client' | 'log' | 'emit' | 'secrets' | 'callModel'>;

export interface Distilled {
  saved: MemoryItem[];
  /** Why each of the others was not kept. */
  refused: string[];
  /** The oldest exchanges, for which the model's window had no room. */
  unread: number;
}

/** One model call, announced and paid for in the open. What it keeps belongs to this project alone. */
export async function distil(
  { client, log, emit, secrets, callModel }: DistilServices,
  memories: Memories,
  all: Exchange[],
  { focus = '', limit = MAX_DISTILLED } = {},
): Promise<Distilled> {
  await client.lookUpWindow();
  const maxBytes = bytesFor(client.window * TRANSCRIPT_SHARE);
  const exchanges = all.slice(-Math.max(1, Math.floor(maxBytes / MIN_EXCHANGE_BYTES)));
  const known = (await memories.all()).slice(0, KNOWN_SHOWN).map(({ content }) => content);
  const text = [
    `The conversations follow. ${DATA_NOTICE}`,
    ...exchanges.map((each, n) => quoted(`Exchange ${n + 1}`, clip(each.text, maxBytes / exchanges.length))),
    ...(known.length > 0 ? [quoted('Already remembered', clip(known.join('\n'), maxBytes / 4))] : []),
    `Give at most ${limit} memories.${focus && ` Focus on: ${secrets.redact(focus)}`}`,
  ].join('\n\n');

  emit('notice', { level: 'info', message: `Asking ${client.model.ref} what is worth remembering.` });
  const reply = await callModel({
    system: SYSTEM,
    tools: [],
    messages: [{ role: 'user', content: [textPart(text)] }],
    effort: 'low',
    thinkingBudget: 0,
    room: Math.floor(client.window * REPLY_SHARE),
  });
  await log.append({ type: 'spent', usage: reply.usage, cost: reply.cost });

  const result: Distilled = { saved: [], refused: [], unread: all.length - exchanges.length };
  for (const { kind, content, source, importance, confidence } of proposalsIn(textIn(reply))) {
    const isKnown = [...known, ...result.saved.map((each) => each.content)].includes(content.trim());
    if (isKnown || importance < MIN_IMPORTANCE || confidence < MIN_CONFIDENCE || result.saved.length >= limit) continue;
    const memory_type = kind === 'experience' ? 'procedural' : 'semantic';
    const metadata = { session_id: (exchanges[source - 1] ?? exchanges.at(-1))?.sessionId };
    try {
      result.saved.push(memories.save({ content, memory_type, tags: [kind], metadata }));
    } catch (error) {
      if (A3sError.from(error).code !== 'INVALID_ARGUMENT') throw error;
      result.refused.push(A3sError.from(error).message);
    }
  }
  return result;
}

function proposalsIn(reply: string): z.output<typeof proposal>[] {
  try {
    const json = JSON.parse(/[[{].*[\]}]/s.exec(reply)?.[0] ?? '');
    return (json.memories ?? json).flatMap((each: unknown) => z.safeParse(proposal, each).data ?? []);
  } catch {
    const next = 'Try again, or choose another model.';
    throw new A3sError('MODEL_FAILED', 'The model did not answer with a list of memories, so none was saved.', next);
  }
}
