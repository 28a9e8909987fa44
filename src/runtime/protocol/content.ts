import { firstLine } from '../base/strings.ts';
import type { AssistantMessage, Message, TextPart, ToolCall, Usage } from './messages.ts';

const BYTES_PER_TOKEN = 4;
const IMAGE_TOKENS = 1600;

export const textPart = (text: string): TextPart => ({ type: 'text', text });

export function textIn({ role, content }: Pick<Message, 'content'> & { role?: string }): string {
  // Every request asks this of every message, so it makes no array.
  let text: string | undefined;
  const separator = role === 'assistant' ? '' : '\n\n';
  for (const part of content)
    if (part.type === 'text') text = text === undefined ? part.text : text + separator + part.text;
  return text ?? '';
}

export function callsIn(message: AssistantMessage): ToolCall[] {
  return message.content.filter((part) => part.type === 'tool_call');
}

export function usageOf(prompt = 0, completion = 0, cacheRead = 0, cacheWrite = 0): Usage {
  return {
    prompt_tokens: prompt,
    completion_tokens: completion,
    total_tokens: prompt + completion,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
  };
}

export const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
export const bytesFor = (tokens: number): number => Math.floor(tokens * BYTES_PER_TOKEN);

const estimates = new WeakMap<Message, number>();

export function estimateTokens(messages: readonly Message[]): number {
  let total = 0;
  for (const message of messages) {
    let tokens = estimates.get(message);
    if (tokens === undefined) {
      tokens = 4;
      for (const part of message.content) {
        if (part.type === 'image') tokens += IMAGE_TOKENS;
        else tokens += tokensIn(part.type === 'tool_call' ? part.name + JSON.stringify(part.args) : part.text);
      }
      estimates.set(message, tokens);
    }
    total += tokens;
  }
  return total;
}

export function replaceImages<T extends Message>(message: T, note: string): T {
  if (!message.content.some((part) => part.type === 'image')) return message;
  return { ...message, content: message.content.map((part) => (part.type === 'image' ? textPart(note) : part)) };
}

/** A call in one short line: its name and its first text argument. */
export const callLabel = (name: string, args: Record<string, unknown>): string =>
  firstLine(`${name} ${Object.values(args).find((value) => typeof value === 'string') ?? ''}`, 120);
