import type { Attributes } from '@opentelemetry/api';
import { clip } from '../../agent/output/truncate.ts';
import type { Secrets } from '../../config/secrets.ts';
import { callsIn } from '../../protocol/content.ts';
import type { EventPayloads } from '../../protocol/events.ts';
import type { AssistantMessage } from '../../protocol/messages.ts';
import type { Spending } from '../../protocol/spending.ts';
import type { Model } from '../../providers/models/resolve.ts';

/** a3s's facts under the names of OpenTelemetry's GenAI conventions. */

const MAX_TEXT_BYTES = 16 * 1024;
const PROVIDERS = new Map([
  ['claude', 'anthropic'],
  ['google', 'gcp.gemini'],
  ['gemini', 'gcp.gemini'],
  ['xai', 'x_ai'],
]);

export const modelAttributes = ({ provider, id }: Model): Attributes => ({
  'gen_ai.provider.name': PROVIDERS.get(provider) ?? provider,
  'gen_ai.request.model': id,
});

export function serverAttributes({ baseUrl, custom }: Model): Attributes {
  if (custom || !URL.canParse(baseUrl)) return {};
  const { hostname, port, protocol } = new URL(baseUrl);
  return {
    'gen_ai.request.stream': true,
    'server.address': hostname,
    'server.port': Number(port) || (protocol === 'https:' ? 443 : 80),
  };
}

export const usageAttributes = ({ usage, cost }: Spending): Attributes => ({
  'gen_ai.usage.input_tokens': usage.prompt_tokens,
  'gen_ai.usage.output_tokens': usage.completion_tokens,
  'gen_ai.usage.cache_read.input_tokens': usage.cache_read_tokens,
  'gen_ai.usage.cache_creation.input_tokens': usage.cache_write_tokens,
  'a3s.cost.usd': cost,
});

export function finishReasonOf(reply: AssistantMessage): string {
  if (reply.stop !== 'end') return reply.stop;
  return callsIn(reply).length > 0 ? 'tool_call' : 'stop';
}

/** The attributes that hold what was said. Each text is bounded, and has no key in it. */
export class Content {
  readonly #secrets: Secrets;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  text(text: string): string {
    return clip(this.#secrets.redact(text), MAX_TEXT_BYTES);
  }

  prompt(content: string): Attributes {
    return { 'gen_ai.input.messages': this.#json([{ role: 'user', parts: [{ type: 'text', content }] }]) };
  }

  answer(content: string): Attributes {
    return this.#output([{ type: 'text', content }], 'stop');
  }

  reply(reply: AssistantMessage): Attributes {
    const parts = reply.content.map((part) =>
      part.type === 'tool_call'
        ? { type: part.type, id: part.id, name: part.name, arguments: part.args }
        : { type: part.type, content: part.text },
    );
    return this.#output(parts, finishReasonOf(reply));
  }

  call({ args, output }: EventPayloads['tool_end']): Attributes {
    return { 'gen_ai.tool.call.arguments': this.#json(args), 'gen_ai.tool.call.result': this.text(output) };
  }

  command(command: string): Attributes {
    return { 'a3s.check.command': this.text(command) };
  }

  #output(parts: object[], finish_reason: string): Attributes {
    return { 'gen_ai.output.messages': this.#json([{ role: 'assistant', parts, finish_reason }]) };
  }

  #json(value: unknown): string {
    return JSON.stringify(value, (_, item) => (typeof item === 'string' ? this.text(item) : item));
  }
}
