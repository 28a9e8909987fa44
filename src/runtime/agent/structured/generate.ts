import type { Integer } from '../../base/integer.ts';
import { callsIn, textPart } from '../../protocol/content.ts';
import type { AssistantMessage, GeneratedObject, Message, ModelRequest, ObjectMode } from '../../protocol/messages.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';
import type { RunServices } from '../services.ts';
import { CheckedAnswer } from './answer.ts';

export interface ObjectRequest {
  /** A JSON Schema. */
  schema: Record<string, unknown>;
  prompt: string;
  schemaName?: string;
  system?: string;
  mode?: ObjectMode | 'auto';
  maxRepairAttempts?: Integer;
}

/** What is tried next when a server refuses a mode. */
const FALLBACKS: Partial<Record<ObjectMode, ObjectMode>> = { strict: 'tool', json: 'prompt', tool: 'prompt' };

/** Asks the model, without tools or history, for JSON that fits a schema. What does not fit goes back to it. */
export async function askForObject(
  {
    secrets,
    effort,
    limits,
    client,
    sideCall,
  }: Pick<RunServices, 'secrets' | 'effort' | 'limits' | 'client' | 'sideCall'>,
  {
    schema,
    prompt,
    schemaName: name = 'result',
    system,
    mode: wanted = 'auto',
    maxRepairAttempts: maxRepairs,
  }: ObjectRequest,
  signal: AbortSignal,
): Promise<GeneratedObject> {
  const answer = new CheckedAnswer(schema, { maxRepairs, failure: 'The answer does not fit the schema' });
  const base = {
    system: [system ?? [], answer.instruction].flat().join('\n\n'),
    effort,
    thinkingBudget: limits.thinkingBudget,
    room: Math.floor(client.window / 4),
  };
  const isUsable = (each: ObjectMode) =>
    // Providers take only an object at the top.
    each === 'prompt' || (schema.type === 'object' && (each !== 'tool' || client.model.toolCall !== false));
  let mode = wanted === 'auto' ? 'tool' : wanted;

  const ask = async (messages: Message[]): Promise<AssistantMessage> => {
    while (!isUsable(mode)) mode = FALLBACKS[mode] ?? 'prompt';
    const tools = mode === 'tool' ? [{ name, description: 'Give the answer.', parameters: schema }] : [];
    const format: ModelRequest['format'] = mode === 'prompt' ? undefined : { mode, name, schema };
    return sideCall({ ...base, messages, tools, format }, signal).catch((error) => {
      const next = error instanceof ModelFailure && error.kind === 'rejected' && FALLBACKS[mode];
      if (!next) throw error;
      mode = next;
      return ask(messages);
    });
  };

  const object = await answer.sideQuery(secrets, async (messages) => {
    const reply = await ask(messages);
    const call = callsIn(reply).find(({ malformed }) => !malformed);
    return call ? { ...reply, content: [textPart(JSON.stringify(call.args))] } : reply;
  })(prompt);
  return { object, mode, repairs: answer.repairs };
}
