import { callsIn, replaceImages, textIn, textPart } from '../protocol/content.ts';
import type { AssistantMessage, Message, ToolCall } from '../protocol/messages.ts';
import { factsOf } from './models/facts.ts';
import type { Model } from './models/resolve.ts';

const VALID_NAME = /^[\w-]{1,64}$/;

/**
 * Makes history acceptable to `model`, whoever wrote it and however it ended: every call has one
 * result right after it, nothing is empty, and no other model's reasoning is left.
 */
export function normalizeHistory(history: readonly Message[], model: Model): Message[] {
  const seesImages = factsOf(model).images;
  const fitted: Message[] = [];
  let unanswered: ToolCall[] = [];
  const closeCalls = () => {
    for (const { id, name } of unanswered.splice(0)) {
      fitted.push({
        role: 'tool',
        callId: id,
        name,
        content: [textPart('No result was recorded.')],
        error: 'interrupted',
      });
    }
  };

  for (const original of history) {
    const message = seesImages
      ? original
      : replaceImages(original, '[An image is left out: this model reads only text.]');
    if (message.role === 'tool') {
      const index = unanswered.findIndex((call) => call.id === message.callId);
      if (index >= 0 && unanswered.splice(index, 1)) fitted.push(message);
      continue;
    }
    closeCalls();
    const last = fitted.at(-1);
    if (message.role === 'assistant') {
      const reply = normalizeReply(message, model);
      unanswered = callsIn(reply);
      if (unanswered.length > 0 || textIn(reply).trim()) fitted.push(reply);
    } else if (last?.role === 'user') {
      // Many chat templates insist that roles alternate.
      fitted[fitted.length - 1] = { role: 'user', content: [...last.content, ...message.content] };
    } else fitted.push(message);
  }
  closeCalls();
  return fitted;
}

function normalizeReply(message: AssistantMessage, model: Model): AssistantMessage {
  const own = message.model === model.ref;
  if (own && callsIn(message).every((call) => VALID_NAME.test(call.name))) return message;
  const content = message.content
    .filter((part) => own || part.type !== 'reasoning')
    .map((part) => (own ? part : { ...part, raw: undefined }))
    .map((part) =>
      part.type === 'tool_call' && !VALID_NAME.test(part.name) ? { ...part, name: 'unknown_tool' } : part,
    );
  return { ...message, content };
}
