import { A3sError } from '../../base/errors.ts';
import { CheckedAnswer } from './answer.ts';
import { callsIn, textIn, textPart } from '../../protocol/content.ts';
import type { AssistantMessage, Message, ModelRequest } from '../../protocol/messages.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';
import { sideCall } from '../model-call.ts';
import type { RunContext } from '../state.ts';

/** `strict` and `json` are the provider's own, `tool` is a forced call, and `prompt` only asks. */
export type ObjectMode = 'strict' | 'json' | 'tool' | 'prompt';

export interface ObjectRequest {
  /** A JSON Schema. */
  schema: Record<string, unknown>;
  prompt: string;
  schemaName?: string;
  system?: string;
  mode?: ObjectMode | 'auto';
  maxRepairAttempts?: number;
}

export interface GeneratedObject {
  object: unknown;
  /** The mode that gave the answer. */
  mode: ObjectMode;
  repairs: number;
}

/** What is tried next when a server refuses a mode. */
const FALLBACKS: Partial<Record<ObjectMode, ObjectMode>> = { strict: 'tool', json: 'prompt', tool: 'prompt' };

/** Asks the model, without tools or history, for JSON that fits a schema. What does not fit goes back to it. */
export async function askForObject(
  context: RunContext,
  { schema, prompt, schemaName: name = 'result', system, mode: wanted = 'auto', maxRepairAttempts = 2 }: ObjectRequest,
  signal: AbortSignal,
): Promise<GeneratedObject> {
  const { state, limits, client } = context;
  const answer = new CheckedAnswer(schema);
  const messages: Message[] = [];
  const base = {
    system: [system ?? [], answer.instruction].flat().join('\n\n'),
    messages,
    effort: state.effort,
    thinkingBudget: limits.thinkingBudget,
    room: Math.floor(client.window / 4),
  };
  const isUsable = (each: ObjectMode) =>
    // Providers take only an object at the top.
    each === 'prompt' || (schema.type === 'object' && (each !== 'tool' || client.model.toolCall !== false));
  let mode = wanted === 'auto' ? 'tool' : wanted;

  const ask = async (): Promise<AssistantMessage> => {
    while (!isUsable(mode)) mode = FALLBACKS[mode] ?? 'prompt';
    const tools = mode === 'tool' ? [{ name, description: 'Give the answer.', parameters: schema }] : [];
    const format: ModelRequest['format'] = mode === 'prompt' ? undefined : { mode, name, schema };
    return sideCall(context, { ...base, tools, format }, signal).catch((error) => {
      const next = error instanceof ModelFailure && error.kind === 'rejected' && FALLBACKS[mode];
      if (!next) throw error;
      mode = next;
      return ask();
    });
  };

  for (let [text, repairs] = [prompt, 0]; ; repairs++) {
    messages.push({ role: 'user', content: [textPart(state.secrets.redact(text).toWellFormed())] });
    const reply = await ask();
    const call = callsIn(reply).find(({ malformed }) => !malformed);
    const said = call ? JSON.stringify(call.args) : textIn(reply);
    const problems = answer.check(said);
    if (!problems) return { object: state.secrets.redactAll(answer.value), mode, repairs };
    if (repairs >= maxRepairAttempts)
      throw new A3sError('MODEL_FAILED', `The answer does not fit the schema: ${problems}`);
    messages.push({ ...reply, content: [textPart(said.trim() || '(nothing)')] });
    text = `That reply does not fit the schema: ${problems}\nReply again with only the JSON.`;
  }
}
