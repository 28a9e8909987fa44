import type {
  ChatCompletionChunk,
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import { callsIn, textIn, textPart, usageOf } from '../../protocol/content.ts';
import { apiEffort } from '../../protocol/effort.ts';
import type { AssistantMessage, Message, Part, Reasoning, StopReason, ToolCall } from '../../protocol/messages.ts';
import type { Model } from '../models/resolve.ts';
import type { Reply } from '../reply/reply.ts';
import { type Adapter, dataUrl, isReasoningModel, outputCap, type Refusals, type ReplyFormat } from './adapter.ts';

/** OpenAI Chat Completions, and the ways in which "compatible" servers differ from it. */

type Delta = ChatCompletionChunk.Choice.Delta & {
  reasoning_content?: string;
  reasoning?: string;
  reasoning_details?: unknown[];
};
type CallDelta = ChatCompletionChunk.Choice.Delta.ToolCall & { extra_content?: unknown };

/** The field that the reasoning came in, and OpenRouter's signed form of it. */
interface RawReasoning {
  field: string;
  details: unknown[];
}

const STOPS: Record<string, StopReason> = { length: 'length', content_filter: 'refusal' };
const FOREIGN_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

export const chat: Adapter = {
  path: 'chat/completions',

  encode(request, model, refused): ChatCompletionCreateParamsStreaming {
    const isOpenAi = model.provider === 'openai' || /^(o\d|gpt-[5-9])/.test(model.id);
    const capField = isOpenAi !== refused.has('cap_field') ? 'max_completion_tokens' : 'max_tokens';
    return {
      model: model.id,
      stream: true,
      stream_options: refused.has('stream_options') ? undefined : { include_usage: true },
      [capField]: outputCap(request, model),
      reasoning_effort: isReasoningModel(model) ? apiEffort(request.effort, refused) : undefined,
      prompt_cache_key: isOpenAi && !refused.has('prompt_cache_key') ? request.sessionId : undefined,
      tools: request.tools.length > 0 ? request.tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
      temperature: request.temperature,
      ...(request.format && formatOf(request.format)),
      messages: [
        ...(request.system ? [{ role: 'system', content: request.system } as const] : []),
        ...encodeMessages(request.messages, model, refused),
      ],
    };
  },

  decoder,

  fallbacks(complaint, request, refused) {
    const marks: [RegExp, string][] = [
      [/max_completion_tokens/, 'cap_field'],
      [/stream_options/, 'stream_options'],
      [/prompt_cache_key/, 'prompt_cache_key'],
      [/reasoning.effort/i, `effort:${apiEffort(request.effort, refused) ?? 'low'}`],
      [/reasoning_content/, 'missing_reasoning'],
      [/thought_signature/, 'missing_signature'],
      [/tool.call.id.*length of 9/i, 'long_ids'],
    ];
    return marks.filter(([pattern]) => pattern.test(complaint)).map(([, mark]) => mark);
  },
};

function formatOf({ mode, name, schema }: ReplyFormat): Partial<ChatCompletionCreateParamsStreaming> {
  if (mode === 'tool') return { tool_choice: { type: 'function', function: { name } } };
  if (mode === 'json') return { response_format: { type: 'json_object' } };
  return { response_format: { type: 'json_schema', json_schema: { name, schema, strict: true } } };
}

function encodeMessages(messages: readonly Message[], model: Model, refused: Refusals): ChatCompletionMessageParam[] {
  // Mistral takes only ids of nine letters and digits.
  const numbers = new Map<string, string>();
  const idOf = (id: string): string => {
    if (refused.has('long_ids') && !numbers.has(id)) numbers.set(id, String(numbers.size).padStart(9, 'c'));
    return numbers.get(id) ?? id;
  };

  // A tool message cannot hold an image, so images follow the whole run of results.
  let images: Part[] = [];
  return messages.flatMap((message, n): ChatCompletionMessageParam[] => {
    if (message.role === 'user') return [encodeUser(message.content)];
    if (message.role === 'assistant') return [encodeAssistant(message, model, refused, idOf)];
    const result = { role: 'tool', tool_call_id: idOf(message.callId), content: textIn(message) } as const;
    images.push(...message.content.filter((part) => part.type === 'image'));
    if (images.length === 0 || messages[n + 1]?.role === 'tool') return [result];
    const attached = encodeUser([textPart('The images from the tool results above:'), ...images]);
    images = [];
    return [result, attached];
  });
}

function encodeUser(content: Part[]): ChatCompletionMessageParam {
  if (content.every((part) => part.type === 'text')) return { role: 'user', content: textIn({ content }) };
  const encodePart = (part: Part): ChatCompletionContentPart =>
    part.type === 'text' ? part : { type: 'image_url', image_url: { url: dataUrl(part) } };
  return { role: 'user', content: content.map(encodePart) };
}

function encodeAssistant(
  message: AssistantMessage,
  model: Model,
  refused: Refusals,
  idOf: (id: string) => string,
): ChatCompletionMessageParam {
  const calls = callsIn(message);
  const reasoning = message.content.find((part) => part.type === 'reasoning');
  const raw = reasoning?.raw as RawReasoning | undefined;
  const needsSignature = refused.has('missing_signature') || /gemini-[3-9]/i.test(model.id);
  const encodeCall = (call: ToolCall, n: number) => ({
    id: idOf(call.id),
    type: 'function' as const,
    function: { name: call.name, arguments: JSON.stringify(call.args) },
    extra_content: call.raw ?? (needsSignature && n === 0 ? FOREIGN_SIGNATURE : undefined),
  });
  return {
    role: 'assistant',
    content: textIn(message),
    ...(refused.has('missing_reasoning') && { reasoning_content: '' }),
    ...(raw && { [raw.field]: reasoning?.text }),
    ...(raw?.details.length && !message.rebased && { reasoning_details: raw.details }),
    tool_calls: calls.length > 0 ? calls.map(encodeCall) : undefined,
  };
}

function decoder(reply: Reply): (chunk: ChatCompletionChunk) => void {
  const open = new Map<number, { serverId?: string; call: ToolCall }>();
  let reasoning: Reasoning | undefined;

  const onCall = ({ index = 0, id, function: fn, extra_content }: CallDelta) => {
    let slot = open.get(index);
    // Some servers give every call index 0: a new id, or a name after a finished call, starts the next one.
    if (
      !slot ||
      (id && slot.serverId && id !== slot.serverId) ||
      (fn?.name && fn.arguments && !reply.isOpen(slot.call))
    ) {
      slot = { serverId: id, call: reply.startCall(id, fn?.name ?? '') };
      open.set(index, slot);
    }
    const { call } = slot;
    call.name ||= fn?.name ?? '';
    if (extra_content) call.raw = extra_content;
    const delta = typeof fn?.arguments === 'string' ? fn.arguments : JSON.stringify(fn?.arguments ?? undefined);
    reply.addArguments(call, delta);
    if (call.name && delta?.trimEnd().endsWith('}')) reply.endCallIfWhole(call);
  };

  return ({ choices, usage }) => {
    if (usage) {
      const { prompt_tokens, completion_tokens, prompt_tokens_details: details } = usage;
      reply.usage = usageOf(
        prompt_tokens ?? 0,
        completion_tokens ?? 0,
        details?.cached_tokens ?? 0,
        details?.cache_write_tokens ?? 0,
      );
    }
    const [choice] = choices ?? [];
    const delta: Delta = choice?.delta ?? {};
    const field = delta.reasoning_content ? 'reasoning_content' : 'reasoning';
    if (delta[field] || delta.reasoning_details?.length) {
      reasoning ??= reply.startReasoning({ field, details: [] } satisfies RawReasoning);
      reply.addReasoning(reasoning, delta[field] ?? '');
      (reasoning.raw as RawReasoning).details.push(...(delta.reasoning_details ?? []));
    }
    reply.addText(delta.content || delta.refusal || '');
    for (const call of delta.tool_calls ?? []) onCall(call);
    if (choice?.finish_reason) reply.stop = STOPS[choice.finish_reason] ?? 'end';
  };
}
