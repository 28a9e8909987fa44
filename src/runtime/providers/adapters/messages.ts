import type {
  Base64ImageSource,
  ContentBlockParam,
  MessageCreateParamsStreaming,
  MessageParam,
  RawMessageStreamEvent,
  RedactedThinkingBlockParam,
  ThinkingBlockParam,
} from '@anthropic-ai/sdk/resources/messages';
import { usageOf } from '../../protocol/content.ts';
import { apiEffort } from '../../protocol/effort.ts';
import type { Message, ModelRequest, Part, Reasoning, ToolCall } from '../../protocol/messages.ts';
import { factsOf } from '../models/facts.ts';
import type { Model } from '../models/resolve.ts';
import { stopFor } from '../reply/ending.ts';
import type { Reply } from '../reply/reply.ts';
import { type Adapter, CACHED, outputCap, type Refusals } from './adapter.ts';

/** Anthropic Messages. */

type RawThinking = Pick<ThinkingBlockParam, 'type' | 'signature'> | RedactedThinkingBlockParam;

const DEFAULT_OUTPUT_CAP = 32_000;
const MODEST_OUTPUT_CAP = 4096;
const MIN_THINKING_BUDGET = 1024;

export const messages: Adapter = {
  path: 'messages',

  encode(request, model, refused): MessageCreateParamsStreaming {
    const fallback = refused.has('large_cap') ? MODEST_OUTPUT_CAP : DEFAULT_OUTPUT_CAP;
    const cap = outputCap(request, model, !refused.has('own_cap')) ?? Math.min(fallback, request.room);
    const { mode, name = '', schema = {} } = request.format ?? {};
    // A forced call cannot follow thinking.
    const thinks = factsOf(model).reasoning && !refused.has('thinking') && mode !== 'tool';
    const thought: Partial<MessageCreateParamsStreaming> = (thinks && thinking(request, model, refused, cap)) || {};
    return {
      model: model.id,
      stream: true,
      max_tokens: cap,
      ...thought,
      // Later versions of the API have none, but the one that a3s names does.
      ...(request.temperature !== undefined && { temperature: request.temperature }),
      ...(mode === 'tool' && { tool_choice: { type: 'tool', name } }),
      ...(mode === 'strict' && {
        output_config: { ...thought.output_config, format: { type: 'json_schema', schema } },
      }),
      tools: request.tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: 'object' },
      })),
      system: request.system ? [{ type: 'text', text: request.system, ...CACHED }] : undefined,
      messages: withCacheMarks(encodeMessages(request.messages)),
    };
  },

  decoder,

  fallbacks(complaint, request, refused) {
    if (/display/.test(complaint)) return ['summary'];
    if (/effort/.test(complaint)) return [`effort:${apiEffort(request.effort, refused) ?? 'low'}`];
    if (/adaptive|budget_tokens|thinking.type|support thinking/.test(complaint)) return ['thinking_form', 'thinking'];
    return /max_tokens/.test(complaint) ? ['own_cap', 'large_cap'] : [];
  },
};

function thinking(request: ModelRequest, model: Model, refused: Refusals, cap: number) {
  const adaptive = factsOf(model).adaptive ?? false;
  if (adaptive !== refused.has('thinking_form')) {
    const effort = apiEffort(request.effort, refused);
    // Newer models show no thinking unless asked, and so are silent between calls.
    const display = refused.has('summary') ? undefined : 'summarized';
    return { thinking: { type: 'adaptive', display }, output_config: effort && { effort } } as const;
  }
  const budget = Math.min(Math.max(request.thinkingBudget, MIN_THINKING_BUDGET), Math.floor(cap * 0.75));
  return budget >= MIN_THINKING_BUDGET && ({ thinking: { type: 'enabled', budget_tokens: budget } } as const);
}

function encodePart(part: Part) {
  if (part.type === 'text') return { type: 'text', text: part.text } as const;
  const media_type = part.mediaType as Base64ImageSource['media_type'];
  return { type: 'image', source: { type: 'base64', media_type, data: part.data } } as const;
}

function encodeBlocks(message: Message): ContentBlockParam[] {
  if (message.role === 'user') return message.content.map(encodePart);
  if (message.role === 'tool') {
    const is_error = message.error ? true : undefined;
    return [{ type: 'tool_result', tool_use_id: message.callId, content: message.content.map(encodePart), is_error }];
  }
  return message.content.flatMap((part): ContentBlockParam[] => {
    if (part.type === 'text') return part.text.trim() ? [encodePart(part)] : [];
    if (part.type === 'tool_call') return [{ type: 'tool_use', id: part.id, name: part.name, input: part.args }];
    // Thinking is bound to all that came before it, so after a rewrite it must be left out.
    const raw = part.raw as RawThinking | undefined;
    if (!raw || message.rebased) return [];
    return [raw.type === 'thinking' ? { ...raw, thinking: part.text } : raw];
  });
}

function encodeMessages(history: readonly Message[]): { role: 'user' | 'assistant'; content: ContentBlockParam[] }[] {
  const encoded: ReturnType<typeof encodeMessages> = [];
  for (const message of history) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const last = encoded.at(-1);
    if (last?.role === role) last.content.push(...encodeBlocks(message));
    else encoded.push({ role, content: encodeBlocks(message) });
  }
  return encoded;
}

/** Marks this request's end, and the last one's: the cache looks only a few blocks back from a mark. */
function withCacheMarks(encoded: ReturnType<typeof encodeMessages>): MessageParam[] {
  for (const { content } of encoded.filter(({ role }) => role === 'user').slice(-2)) {
    Object.assign(content.at(-1) ?? {}, CACHED);
  }
  return encoded;
}

function decoder(reply: Reply): (event: RawMessageStreamEvent) => void {
  const blocks = new Map<number, ToolCall | Reasoning>();
  let initialInput: string | undefined;
  const tokens = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };

  const count = (usage: Partial<Record<keyof typeof tokens, number | null>> | undefined) => {
    for (const key of Object.keys(tokens) as (keyof typeof tokens)[]) tokens[key] = usage?.[key] ?? tokens[key];
    const read = tokens.cache_read_input_tokens;
    const written = tokens.cache_creation_input_tokens;
    reply.usage = usageOf(tokens.input_tokens + read + written, tokens.output_tokens, read, written);
  };

  return (event) => {
    const block = 'index' in event ? blocks.get(event.index) : undefined;
    switch (event.type) {
      case 'message_start':
        return count(event.message.usage);
      case 'content_block_start': {
        const start = event.content_block;
        if (start.type === 'tool_use') {
          blocks.set(event.index, reply.startCall(start.id, start.name));
          initialInput = JSON.stringify(start.input);
        } else if (start.type === 'redacted_thinking') reply.startReasoning(start);
        else if (start.type === 'thinking') {
          const reasoning = reply.startReasoning({ type: 'thinking', signature: start.signature ?? '' });
          blocks.set(event.index, reasoning);
          reply.addReasoning(reasoning, start.thinking ?? '');
        } else if (start.type === 'text') {
          reply.startText();
          reply.addText(start.text);
        }
        return;
      }
      case 'content_block_delta': {
        const { delta } = event;
        if (delta.type === 'text_delta') reply.addText(delta.text);
        else if (block?.type === 'tool_call' && delta.type === 'input_json_delta') {
          reply.addArguments(block, delta.partial_json);
        } else if (block?.type === 'reasoning') {
          if (delta.type === 'thinking_delta') reply.addReasoning(block, delta.thinking);
          if (delta.type === 'signature_delta') (block.raw as ThinkingBlockParam).signature += delta.signature;
        }
        return;
      }
      case 'content_block_stop':
        return block?.type === 'tool_call' ? reply.endCall(block, initialInput) : undefined;
      case 'message_delta':
        if (event.delta.stop_reason) reply.stop = stopFor(event.delta.stop_reason);
        return count(event.usage);
      case 'message_stop':
        reply.ended = true;
        return;
    }
  };
}
