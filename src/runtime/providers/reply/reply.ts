import { tryParseObject } from '../../base/json.ts';
import { usageOf } from '../../protocol/content.ts';
import type { AssistantMessage, Reasoning, StopReason, ToolCall, Usage } from '../../protocol/messages.ts';
import { isTooDeep } from '../../protocol/nesting.ts';
import { StreamedJson } from './streamed-json.ts';

export interface ReplyListener {
  text?(delta: string): void;
  reasoning?(delta: string): void;
  callStarted?(call: ToolCall): void;
  callInput?(call: ToolCall, delta: string): void;
  /** The call's arguments are complete, though the reply may go on. */
  callReady?(call: ToolCall): void;
}

/** Collects one streamed reply. Adapters feed it, so that all of them treat ids and arguments alike. */
export class Reply {
  usage: Usage = usageOf();
  /** Set by the adapter once the server has said that the reply is whole. */
  stop: StopReason | undefined;
  /** Set by the adapter when nothing more can follow. */
  ended = false;

  readonly #content: AssistantMessage['content'] = [];
  readonly #openArguments = new Map<ToolCall, StreamedJson>();
  readonly #ids = new Set<string>();
  readonly #listener: ReplyListener;
  readonly #isUsed: (id: string) => boolean;

  constructor(listener: ReplyListener, isUsed: (id: string) => boolean) {
    this.#listener = listener;
    this.#isUsed = isUsed;
  }

  /** Starts a text block of its own, for APIs that must get blocks back one by one. */
  startText(raw?: unknown): void {
    this.#content.push({ type: 'text', text: '', raw });
  }

  addText(delta: string): void {
    if (!delta) return;
    const last = this.#content.at(-1);
    if (last?.type === 'text') last.text += delta;
    else this.#content.push({ type: 'text', text: delta });
    this.#listener.text?.(delta);
  }

  startReasoning(raw?: unknown): Reasoning {
    const block: Reasoning = { type: 'reasoning', text: '', raw };
    this.#content.push(block);
    return block;
  }

  addReasoning(block: Reasoning, delta: string): void {
    block.text += delta;
    if (delta) this.#listener.reasoning?.(delta);
  }

  /** Counted, not random, so that a replay gives the same log. */
  #freeId(n = this.#ids.size): string {
    while (this.#ids.has(`call_a3s_${n}`) || this.#isUsed(`call_a3s_${n}`)) n++;
    return `call_a3s_${n}`;
  }

  /** Keeps the server's id if it is new in this session and fit for every provider; else makes one up. */
  startCall(serverId: string | undefined, name: string): ToolCall {
    const usable = serverId && /^[\w-]{1,40}$/.test(serverId) && !this.#ids.has(serverId) && !this.#isUsed(serverId);
    const id = usable ? serverId : this.#freeId();
    const call: ToolCall = { type: 'tool_call', id, name, args: {} };
    this.#ids.add(id);
    this.#content.push(call);
    this.#openArguments.set(call, new StreamedJson());
    this.#listener.callStarted?.(call);
    return call;
  }

  addArguments(call: ToolCall, delta: string): void {
    const json = this.#openArguments.get(call);
    if (!json || !delta) return;
    json.add(delta);
    this.#listener.callInput?.(call, delta);
  }

  /** Ends the call if its arguments already form an object, for APIs that have no end-of-call event. */
  endCallIfWhole(call: ToolCall): void {
    const json = this.#openArguments.get(call);
    if (json?.isClosed && tryParseObject(json.text)) this.endCall(call);
  }

  isOpen(call: ToolCall): boolean {
    return this.#openArguments.has(call);
  }

  /** `whole` is for servers that give the arguments in one piece and stream none. */
  endCall(call: ToolCall, whole = ''): void {
    const streamed = this.#openArguments.get(call)?.text;
    if (streamed === undefined) return;
    this.#openArguments.delete(call);
    const args = tryParseObject((streamed || whole).trim() || '{}');
    if (!args) call.malformed = true;
    else if (isTooDeep(args)) call.malformed = 'too_deep';
    else call.args = args;
    this.#listener.callReady?.(call);
  }

  finish(model: string): AssistantMessage {
    for (const call of this.#openArguments.keys()) this.endCall(call);
    const content = this.#content.filter((part) => part.type !== 'text' || part.text);
    return { role: 'assistant', model, content, stop: this.stop ?? 'end', usage: this.usage };
  }
}
