import { A3sError } from '../base/errors.ts';
import { isObject } from '../base/validate.ts';
import { textPart, usageOf } from '../protocol/content.ts';
import type { Message, Part } from '../protocol/messages.ts';

/** A message from `history()`, or a plain one. */
export type GivenMessage = Message | { role: 'user' | 'assistant'; content: string | Part[] };

/** The text fields that each kind of part needs. */
const PARTS = new Map([
  ['text', ['text']],
  ['reasoning', ['text']],
  ['image', ['mediaType', 'data']],
  ['tool_call', ['id', 'name']],
]);

const isPart = (part: unknown): boolean =>
  isObject(part) &&
  Boolean(PARTS.get(part.type as string)?.every((field) => typeof part[field] === 'string')) &&
  (part.type !== 'tool_call' || isObject(part.args));

export function messagesOf(history: GivenMessage[]): Message[] {
  return history.map((given, n) => {
    const content = typeof given?.content === 'string' ? [textPart(given.content)] : given?.content;
    const hasRole = given?.role === 'tool' ? typeof given.callId === 'string' : /^(user|assistant)$/.test(given?.role);
    if (!hasRole || !Array.isArray(content) || !content.every(isPart)) {
      const next = 'Give { role: "user" or "assistant", content: text }, or a message from history().';
      throw new A3sError('INVALID_ARGUMENT', `history[${n}] is not a message.`, next);
    }
    const filled = given.role === 'assistant' && { model: '', stop: 'end', usage: usageOf() };
    return { ...filled, ...given, content } as Message;
  });
}
