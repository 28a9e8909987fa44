import type {
  Response,
  ResponseCreateParamsStreaming,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import { textIn, usageOf } from '../../protocol/content.ts';
import { apiEffort } from '../../protocol/effort.ts';
import type { AssistantMessage, Message, Part, Reasoning, ToolCall } from '../../protocol/messages.ts';
import { stopFor } from '../reply/ending.ts';
import { serverFailure } from '../reply/failure.ts';
import type { Reply } from '../reply/reply.ts';
import { type Adapter, dataUrl, effortFor, outputCap, outputTokens, type ReplyFormat } from './adapter.ts';

/** OpenAI Responses. Nothing is stored at the server, so reasoning travels encrypted and is sent back whole. */

interface RawItem {
  id?: string;
  phase?: 'commentary' | 'final_answer' | null;
}

export const responses: Adapter = {
  path: 'responses',

  encode(request, model, refused): ResponseCreateParamsStreaming {
    const effort = effortFor(request, model, refused);
    return {
      model: model.id,
      stream: true,
      store: false,
      include: refused.has('include') ? undefined : ['reasoning.encrypted_content'],
      reasoning: effort && { effort, summary: refused.has('summary') ? undefined : 'auto' },
      max_output_tokens: outputCap(request, model),
      prompt_cache_key: request.sessionId,
      temperature: request.temperature,
      ...(request.format && formatOf(request.format)),
      instructions: request.system || undefined,
      tools: request.tools.map((tool) => ({ type: 'function', ...tool, strict: false })),
      input: request.messages.flatMap(encodeMessage),
    };
  },

  decoder,

  fallbacks(complaint, request, refused) {
    if (/reasoning.summar/i.test(complaint)) return ['summary'];
    if (/encrypted.content is not supported/i.test(complaint)) return ['include'];
    const effort = apiEffort(request.effort, refused);
    return effort && new RegExp(`reasoning.?effort|'${effort}'`, 'i').test(complaint) ? [`effort:${effort}`] : [];
  },
};

function formatOf({ mode, name, schema }: ReplyFormat): Partial<ResponseCreateParamsStreaming> {
  if (mode === 'tool') return { tool_choice: { type: 'function', name } };
  return {
    text: { format: mode === 'json' ? { type: 'json_object' } : { type: 'json_schema', name, schema, strict: true } },
  };
}

const encodePart = (part: Part) =>
  part.type === 'text'
    ? ({ type: 'input_text', text: part.text } as const)
    : ({ type: 'input_image', image_url: dataUrl(part), detail: 'auto' } as const);

function encodeMessage(message: Message): ResponseInputItem[] {
  if (message.role === 'assistant') return encodeAssistant(message);
  if (message.role === 'user') return [{ type: 'message', role: 'user', content: message.content.map(encodePart) }];
  const isText = message.content.every((part) => part.type === 'text');
  const output = isText ? textIn(message) : message.content.map(encodePart);
  return [{ type: 'function_call_output', call_id: message.callId, output }];
}

function encodeAssistant({ content }: AssistantMessage): ResponseInputItem[] {
  // The server wants a reasoning item together with the item after it, or neither's id.
  const lastOutput = content.findLastIndex((part) => part.type !== 'reasoning');
  let paired = false;
  return content.slice(0, lastOutput + 1).flatMap((part): ResponseInputItem[] => {
    if (part.type === 'reasoning') {
      const item = part.raw as ResponseReasoningItem | undefined;
      if (!item?.encrypted_content && !item?.content?.length) return [];
      paired = true;
      return [item];
    }
    const raw = part.raw as RawItem | undefined;
    const id = paired ? raw?.id : undefined;
    if (part.type === 'tool_call') {
      return [{ type: 'function_call', id, call_id: part.id, name: part.name, arguments: JSON.stringify(part.args) }];
    }
    const text = { type: 'output_text', text: part.text, annotations: [] };
    return [{ type: 'message', id, role: 'assistant', phase: raw?.phase, content: [text] } as ResponseInputItem];
  });
}

function decoder(reply: Reply): (event: ResponseStreamEvent) => void {
  const calls = new Map<string | undefined, ToolCall>();
  let lastCall: ToolCall | undefined;
  let reasoning: Reasoning | undefined;
  let streamedText = false;

  const open = (item: ResponseOutputItem) => {
    if (item.type === 'reasoning') reasoning = reply.startReasoning();
    if (item.type === 'message') reply.startText({ id: item.id, phase: item.phase } satisfies RawItem);
    if (item.type !== 'function_call') return;
    lastCall = reply.startCall(item.call_id, item.name);
    lastCall.raw = { id: item.id } satisfies RawItem;
    calls.set(item.id, lastCall).set(item.call_id, lastCall);
  };

  const close = (item: ResponseOutputItem) => {
    if (item.type === 'reasoning') {
      (reasoning ?? reply.startReasoning()).raw = { ...item, status: undefined };
      reasoning = undefined;
    } else if (item.type === 'function_call') {
      if (!calls.has(item.call_id)) open(item);
      reply.endCall(calls.get(item.call_id) as ToolCall, item.arguments);
      calls.delete(item.call_id);
    } else if (item.type === 'message') {
      if (!streamedText) for (const part of item.content) reply.addText('text' in part ? part.text : part.refusal);
      streamedText = false;
    }
  };

  const end = ({ usage, status, error, incomplete_details: cut }: Response) => {
    if (error) throw serverFailure(undefined, JSON.stringify({ error }));
    const cache = usage?.input_tokens_details;
    const output = outputTokens(usage?.input_tokens, usage?.output_tokens, usage?.total_tokens);
    reply.usage = usageOf(usage?.input_tokens, output, cache?.cached_tokens, cache?.cache_write_tokens);
    reply.stop = stopFor(cut?.reason ?? (status === 'incomplete' ? 'length' : (status ?? 'completed')));
    reply.ended = true;
  };

  return (event) => {
    switch (event.type) {
      case 'response.output_item.added':
        return open(event.item);
      case 'response.output_item.done':
        return close(event.item);
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        streamedText = true;
        return reply.addText(event.delta);
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        reasoning ??= reply.startReasoning();
        return reply.addReasoning(reasoning, event.delta);
      case 'response.function_call_arguments.delta': {
        const call = calls.get(event.item_id) ?? lastCall;
        return call && reply.addArguments(call, event.delta);
      }
      case 'response.completed':
        return end(event.response);
      case 'response.incomplete':
        return end({ ...event.response, status: 'incomplete' });
      case 'response.failed':
        throw serverFailure(undefined, JSON.stringify({ error: event.response.error }));
    }
  };
}
