import type {
  ChatCompletionChunk,
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import { callsIn, textIn, textPart, usageOf } from '../../protocol/content.ts';
import { apiEffort } from '../../protocol/effort.ts';
import type { AssistantMessage, Message, Part, Reasoning, TokenLogprob, ToolCall } from '../../protocol/messages.ts';
import { factsOf } from '../models/facts.ts';
import type { Quirk } from '../models/quirks.ts';
import { isBrokenEnding, stopFor } from '../reply/ending.ts';
import { ROLE_ORDER, serverFailure } from '../reply/failure.ts';
import type { Reply } from '../reply/reply.ts';
import {
  type Adapter,
  CACHED,
  dataUrl,
  effortFor,
  outputCap,
  outputTokens,
  type Refusals,
  type ReplyFormat,
} from './adapter.ts';

/** OpenAI Chat Completions, and the ways in which "compatible" servers differ from it. */

/** Mistral sends a list of these in place of a string. */
type ContentPart = { type: string; text?: string; thinking?: string | ContentPart[] };

type Delta = Omit<ChatCompletionChunk.Choice.Delta, 'content'> & {
  content?: string | ContentPart[] | null;
  reasoning_content?: string;
  reasoning?: string;
  reasoning_details?: Detail[];
};
type CallDelta = ChatCompletionChunk.Choice.Delta.ToolCall & { extra_content?: unknown };
type Counts = ChatCompletionChunk['usage'] & {
  cached_tokens?: number;
  prompt_cache_hit_tokens?: number;
  cost?: unknown;
};
export interface Chunk {
  usage?: Counts;
  choices?: {
    delta?: Delta;
    logprobs?: { content?: { top_logprobs?: TokenLogprob[] }[] | null } | null;
    finish_reason?: string | null;
    native_finish_reason?: string | null;
    usage?: Counts;
    error?: unknown;
  }[];
}

/** OpenRouter's signed form of reasoning. */
interface Detail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

interface RawReasoning {
  /** The field that the reasoning came in. */
  field: string;
  details: Detail[];
}

const FOREIGN_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

export const chat: Adapter = {
  path: 'chat/completions',

  encode(request, model, refused): ChatCompletionCreateParamsStreaming {
    const { schema, reasoning, thinking, needsCap, cacheMarks } = factsOf(model);
    const isOpenAi = model.provider === 'openai' || (schema === 'openai' && reasoning);
    const capField = isOpenAi !== refused.has('cap_field') ? 'max_completion_tokens' : 'max_tokens';
    const effort = effortFor(request, model, refused);
    let messages = encodeMessages(request.messages, refused);
    if (request.system) messages.unshift({ role: 'system', content: request.system });
    if (refused.has('user_after_tool')) messages = messages.flatMap(withReplyToResults);
    if (cacheMarks && !refused.has('cache_marks')) addCacheMarks(messages);
    return {
      model: model.id,
      stream: true,
      stream_options: refused.has('stream_options') ? undefined : { include_usage: true },
      [capField]: outputCap(request, model, needsCap && !refused.has('own_cap')),
      ...(effort && (refused.has('flat_effort') ? { reasoning: { effort } } : { reasoning_effort: effort })),
      ...(reasoning && !refused.has('thinking') && thinking),
      prompt_cache_key: isOpenAi && !refused.has('prompt_cache_key') ? request.sessionId : undefined,
      tools: request.tools.length > 0 ? request.tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
      temperature: request.temperature,
      ...(request.topLogprobs && { [capField]: 1, logprobs: true, top_logprobs: request.topLogprobs }),
      ...(request.format && formatOf(request.format)),
      messages,
    };
  },

  decoder,

  fallbacks(complaint, request, refused) {
    const marks: [RegExp, Quirk][] = [
      [/max_completion_tokens/, 'cap_field'],
      [/max_tokens/, 'own_cap'],
      [/stream_options/, 'stream_options'],
      [/prompt_cache_key/, 'prompt_cache_key'],
      [/cache_control|content.{0,40}\bstring/, 'cache_marks'],
      [/reasoning.?effort/i, `effort:${apiEffort(request.effort, refused) ?? 'low'}`],
      [/reasoning(_content)?\b.*(unsupported|not permitted)|extra_forbidden.*reasoning/i, 'reasoning_replay'],
      [/reasoning_content/, 'missing_reasoning'],
      [/(enable|clear)_thinking|['"`]thinking['"`]/, 'thinking'],
      [/thought_signature/, 'missing_signature'],
      [/tool.call.id.*(length of 9|length 9)/i, 'long_ids'],
      [ROLE_ORDER, 'user_after_tool'],
    ];
    return marks.filter(([pattern]) => pattern.test(complaint)).map(([, mark]) => mark);
  },
};

function formatOf({ mode, name, schema }: ReplyFormat): Partial<ChatCompletionCreateParamsStreaming> {
  if (mode === 'tool') return { tool_choice: { type: 'function', function: { name } } };
  if (mode === 'json') return { response_format: { type: 'json_object' } };
  return { response_format: { type: 'json_schema', json_schema: { name, schema, strict: true } } };
}

function encodeMessages(messages: readonly Message[], refused: Refusals): ChatCompletionMessageParam[] {
  // Mistral takes only ids of nine letters and digits.
  const numbers = new Map<string, string>();
  const idOf = (id: string): string => {
    if (refused.has('long_ids') && !numbers.has(id)) numbers.set(id, String(numbers.size).padStart(9, 'c'));
    return numbers.get(id) ?? id;
  };

  // A tool message cannot hold an image, so images follow the whole run of results.
  const images: Part[] = [];
  const encoded: ChatCompletionMessageParam[] = [];
  messages.forEach((message, n) => {
    if (message.role === 'user') encoded.push(encodeUser(message.content));
    else if (message.role === 'assistant') encoded.push(encodeAssistant(message, refused, idOf));
    else {
      encoded.push({ role: 'tool', tool_call_id: idOf(message.callId), content: textIn(message) });
      for (const part of message.content) if (part.type === 'image') images.push(part);
      if (images.length > 0 && messages[n + 1]?.role !== 'tool')
        encoded.push(encodeUser([textPart('The images from the tool results above:'), ...images.splice(0)]));
    }
  });
  return encoded;
}

/** Mistral's templates want the model to speak between a tool's result and the user. */
function withReplyToResults(message: ChatCompletionMessageParam, n: number, all: ChatCompletionMessageParam[]) {
  const isAfterResult = message.role === 'user' && all[n - 1]?.role === 'tool';
  return isAfterResult ? [{ role: 'assistant', content: 'I have the results.' } as const, message] : [message];
}

/** Marks the system prompt, this request's end and the last one's, as for Messages. */
function addCacheMarks(messages: ChatCompletionMessageParam[]): void {
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  for (const message of new Set([messages[0], messages[lastReply - 1], messages.at(-1)])) {
    if (!message?.content) continue;
    const parts = partsOf(message.content).map((part) => ({ ...part }));
    Object.assign(parts.findLast(({ type }) => type === 'text') ?? {}, CACHED);
    Object.assign(message, { content: parts });
  }
}

function encodeUser(content: Part[]): ChatCompletionMessageParam {
  if (content.every((part) => part.type === 'text')) return { role: 'user', content: textIn({ content }) };
  const encodePart = (part: Part): ChatCompletionContentPart =>
    part.type === 'text' ? part : { type: 'image_url', image_url: { url: dataUrl(part) } };
  return { role: 'user', content: content.map(encodePart) };
}

function encodeAssistant(
  message: AssistantMessage,
  refused: Refusals,
  idOf: (id: string) => string,
): ChatCompletionMessageParam {
  const calls = callsIn(message);
  const replays = !refused.has('reasoning_replay');
  const reasoning = replays ? message.content.find((part) => part.type === 'reasoning') : undefined;
  const raw = reasoning?.raw as RawReasoning | undefined;
  const text = textIn(message);
  const asParts = (thought = '') => [
    { type: 'thinking', thinking: [textPart(thought)] },
    ...(text ? [textPart(text)] : []),
  ];
  const encodeCall = (call: ToolCall, n: number) => ({
    id: idOf(call.id),
    type: 'function' as const,
    function: { name: call.name, arguments: JSON.stringify(call.args) },
    extra_content: call.raw ?? (refused.has('missing_signature') && n === 0 ? FOREIGN_SIGNATURE : undefined),
  });
  return {
    role: 'assistant',
    content: text,
    ...(replays && refused.has('missing_reasoning') && { reasoning_content: '' }),
    ...(raw?.field && { [raw.field]: raw.field === 'content' ? asParts(reasoning?.text) : reasoning?.text }),
    ...(raw?.details?.length && !message.rebased && { reasoning_details: raw.details }),
    tool_calls: calls.length > 0 ? calls.map(encodeCall) : undefined,
  };
}

function decoder(reply: Reply): (chunk: Chunk) => void {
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

  const addReasoning = (field: string, text = '', details: Detail[] = []) => {
    reasoning ??= reply.startReasoning({ field, details: [] } satisfies RawReasoning);
    reply.addReasoning(reasoning, text);
    for (const detail of details) addDetail((reasoning.raw as RawReasoning).details, detail);
  };

  return ({ choices, usage: counts }) => {
    const [choice] = choices ?? [];
    if (choice?.error) throw serverFailure(undefined, JSON.stringify(choice));
    const usage = counts ?? choice?.usage;
    if (usage) {
      const { prompt_tokens, completion_tokens, total_tokens, prompt_tokens_details: details } = usage;
      reply.usage = usageOf(
        prompt_tokens ?? 0,
        outputTokens(prompt_tokens, completion_tokens, total_tokens),
        details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens ?? 0,
        details?.cache_write_tokens ?? 0,
      );
      if (typeof usage.cost === 'number' && usage.cost > 0) reply.billed = usage.cost;
    }
    reply.logprobs ??= choice?.logprobs?.content?.[0]?.top_logprobs;
    const delta = choice?.delta ?? {};
    const field = delta.reasoning_content ? 'reasoning_content' : 'reasoning';
    if (delta[field] || delta.reasoning_details?.length)
      addReasoning(field, delta[field] ?? '', delta.reasoning_details ?? []);
    for (const part of partsOf(delta.content || delta.refusal)) {
      if (part.type !== 'thinking') reply.addText(part.text ?? '');
      else for (const { text } of partsOf(part.thinking)) addReasoning('content', text);
    }
    for (const call of delta.tool_calls ?? []) onCall(call);
    // OpenRouter may call an ending `stop` that the model's own server called a fault.
    const native = choice?.native_finish_reason ?? '';
    if (choice?.finish_reason) reply.stop = stopFor(isBrokenEnding(native) ? native : choice.finish_reason);
  };
}

const partsOf = (content: Delta['content']): ContentPart[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : [content ?? []].flat();

/** A signature covers a whole block, so its streamed pieces are joined. */
function addDetail(details: Detail[], piece: Detail): void {
  const last = details.at(-1);
  const key = piece.type === 'reasoning.summary' ? 'summary' : 'text';
  const continues = last && last.type === piece.type && last.index === piece.index && !last.signature;
  if (!continues || piece.type === 'reasoning.encrypted') details.push({ ...piece });
  else {
    const given = Object.entries(piece).filter(([, value]) => value);
    Object.assign(last, Object.fromEntries(given), { [key]: (last[key] ?? '') + (piece[key] ?? '') });
  }
}
