import { callsIn, textIn } from '../../protocol/content.ts';
import type { Message } from '../../protocol/messages.ts';
import { type Adapter, effortFor, outputCap } from './adapter.ts';
import { chat } from './chat.ts';

/** Ollama's own chat API, which unlike its Chat Completions can set the window. */

interface Event {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: object } }[];
  };
  logprobs?: object[];
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

export const ollama = (window: number | undefined): Adapter => ({
  path: 'api/chat',

  encode(request, model, refused) {
    const { system, messages, tools, format, temperature } = request;
    const effort = refused.has('thinking') ? undefined : effortFor(request, model, refused);
    return {
      model: model.id,
      think: effort === 'xhigh' || effort === 'max' ? 'high' : effort,
      // Too long a prompt is then an error, which compaction answers.
      truncate: false,
      options: { num_ctx: window, num_predict: outputCap(request, model) ?? request.room, temperature },
      ...(request.topLogprobs && { logprobs: true, top_logprobs: request.topLogprobs }),
      // Ollama cannot force a call, but it can hold the text to a schema.
      format: format?.mode === 'json' ? 'json' : format?.schema,
      tools: (format ? [] : tools).map((tool) => ({ type: 'function', function: tool })),
      messages: [...(system ? [{ role: 'system', content: system }] : []), ...messages.map(encodeMessage)],
    };
  },

  decoder(reply) {
    const decode = chat.decoder(reply) as (chunk: object) => void;
    let index = 0;
    return ({ message, logprobs, done, done_reason = 'stop', prompt_eval_count, eval_count }: Event) => {
      const tool_calls = message?.tool_calls?.map((call) => ({ ...call, index: index++ }));
      const delta = { content: message?.content, reasoning: message?.thinking, tool_calls };
      const usage = done && { prompt_tokens: prompt_eval_count, completion_tokens: eval_count };
      decode({
        choices: [{ delta, logprobs: { content: logprobs }, finish_reason: done && done_reason }],
        usage: usage || undefined,
      });
      reply.ended = done === true;
    };
  },

  fallbacks: (complaint) => (/think/.test(complaint) ? ['thinking'] : []),
});

function encodeMessage(message: Message) {
  const common = { role: message.role, content: textIn(message) };
  if (message.role === 'assistant') {
    return {
      ...common,
      thinking: message.content.find((part) => part.type === 'reasoning')?.text,
      tool_calls: callsIn(message).map(({ id, name, args }) => ({ id, function: { name, arguments: args } })),
    };
  }
  const images = message.content.flatMap((part) => (part.type === 'image' ? part.data : []));
  return {
    ...common,
    images,
    ...(message.role === 'tool' && { tool_name: message.name, tool_call_id: message.callId }),
  };
}
