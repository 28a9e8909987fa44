import { tryParseObject } from '../../base/json.ts';
import { usageOf } from '../../protocol/content.ts';
import type { AssistantMessage, Reasoning, StopReason, ToolCall, ToolSpec, Usage } from '../../protocol/messages.ts';
import { isTooDeep } from '../../protocol/nesting.ts';
import { callsEnding, MarkupFilter } from './markup.ts';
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
  /** Dollars, where the server says what it charged. */
  billed: number | undefined;
  logprobs: AssistantMessage['logprobs'];

  readonly #content: AssistantMessage['content'] = [];
  readonly #openArguments = new Map<ToolCall, StreamedJson>();
  readonly #ids = new Set<string>();
  readonly #listener: ReplyListener;
  readonly #isUsed: (id: string) => boolean;
  readonly #tools: readonly ToolSpec[];
  readonly #markup: MarkupFilter;

  constructor(listener: ReplyListener, isUsed: (id: string) => boolean, tools: readonly ToolSpec[] = []) {
    this.#listener = listener;
    this.#isUsed = isUsed;
    this.#tools = tools;
    this.#markup = new MarkupFilter(
      { text: (delta) => this.#addProse(delta), reasoning: (delta) => this.#addThought(delta) },
      tools,
    );
  }

  /** Starts a text block of its own, for APIs that must get blocks back one by one. */
  startText(raw?: unknown): void {
    this.#markup.flush();
    this.#content.push({ type: 'text', text: '', raw });
  }

  addText(delta: string): void {
    if (delta) this.#markup.add(delta);
  }

  #addThought(delta: string): void {
    if (!delta) return;
    const last = this.#content.at(-1);
    this.addReasoning(last?.type === 'reasoning' && !last.raw ? last : this.startReasoning(), delta);
  }

  #addProse(delta: string): void {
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
    this.#markup.flush();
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

  /** A reply with no call in its own field may have left one at the end of its text, or of its thinking. */
  #takeCallsFromText(): void {
    const canCall = this.#ids.size === 0 && this.stop !== 'refusal';
    const calls = this.#markup.finish(canCall);
    const last = this.#content.findLast((part) => part.type !== 'text' || part.text.trim());
    if (canCall && calls.length === 0 && last?.type === 'reasoning' && this.stop !== 'length')
      calls.push(...callsEnding(last.text, this.#tools));
    for (const { name, json } of calls) this.addArguments(this.startCall(undefined, name), json);
  }

  /** Some templates open the thought themselves, so that the text has only the tag that closes it. */
  #splitUnopenedThought(): void {
    const [first] = this.#content;
    const end = first?.type === 'text' ? /^<\/think>\n\s*/m.exec(first.text) : null;
    if (first?.type !== 'text' || !end) return;
    const thought = first.text.slice(0, end.index);
    if (thought.includes('<think>') || thought.split('```').length % 2 === 0) return;
    first.text = first.text.slice(end.index + end[0].length);
    this.#content.unshift({ type: 'reasoning', text: thought });
  }

  finish(model: string): AssistantMessage {
    this.#takeCallsFromText();
    this.#splitUnopenedThought();
    for (const call of this.#openArguments.keys()) this.endCall(call);
    const content = this.#content.filter((part) => part.type !== 'text' || part.text);
    const { stop = 'end', usage, billed: cost, logprobs } = this;
    return { role: 'assistant', model, content, stop, usage, cost, ...(logprobs && { logprobs }) };
  }
}
