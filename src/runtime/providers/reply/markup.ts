import type { ToolSpec } from '../../protocol/messages.ts';
import { CALL_OPENERS, parseCalls, type TextCall } from './text-calls.ts';

const THINKING_TAGS = [
  ['<think>', '</think>'],
  ['<thinking>', '</thinking>'],
  ['<thought>', '</thought>'],
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
  ['<|channel|>analysis<|message|>', '<|end|>'],
] as const;
const END_TOKENS = [
  '<|im_end|>',
  '<|eot_id|>',
  '<|eom_id|>',
  '<|endoftext|>',
  '<end_of_turn>',
  '<|return|>',
  '<|call|>',
];
/** The headers of gpt-oss's messages. */
const FINAL_HEADERS = ['<|start|>assistant<|channel|>final<|message|>', '<|channel|>final<|message|>'];
const CALL_HEADERS = ['<|start|>assistant', '<|channel|>commentary'];
const CALL_HEADER = /^<\|[^{]{0,80}?to=functions\.([\w.-]+)[^{]{0,80}?<\|message\|>/;

const MARKERS = [...CALL_OPENERS, ...CALL_HEADERS, ...END_TOKENS];
const OPENINGS = [...THINKING_TAGS.map(([open]) => open), ...FINAL_HEADERS];
/** A reply that is nothing but JSON may be a call. */
const BARE_CALL = /^(```(json)?\s*)?\[?\s*\{\s*"(name|type|function|id|arguments)"/;
const MAYBE_BARE_CALL = /^(`{1,3}[json]{0,4})?[\s[{]{0,20}("\w{0,9})?$/;
const MAX_UNDECIDED = 256;

interface Sink {
  text(delta: string): void;
  reasoning(delta: string): void;
}

/** Passes streamed text on, less the thinking, calls and end tokens that belong in fields of their own. */
export class MarkupFilter {
  readonly #sink: Sink;
  readonly #tools: readonly ToolSpec[];
  #state: 'start' | 'thinking' | 'text' | 'holding' = 'start';
  #closingTag = '';
  #pending = '';
  #shown = '';
  #hasMarkup = false;

  constructor(sink: Sink, tools: readonly ToolSpec[]) {
    this.#sink = sink;
    this.#tools = tools;
  }

  add(delta: string): void {
    this.#pending += delta;
    for (let before: string | undefined; before !== this.#state; ) {
      before = this.#state;
      if (before === 'start') this.#readStart();
      else if (before === 'thinking') this.#readThinking();
      else if (before === 'text') this.#readText();
    }
  }

  /** Gives up what is held back, as something other than text follows it. */
  flush(): void {
    if (this.#state === 'thinking') this.#sink.reasoning(this.#take());
    else this.#show(this.#take());
    if (this.#state !== 'start') this.#state = 'text';
  }

  /** The calls that the text ends in. All else that was held back is passed on. */
  finish(canCall: boolean): TextCall[] {
    const held = this.#state === 'thinking' ? '' : withoutEndTokens(this.#take());
    // Markup in code or in a quotation is only being shown, so a call is looked for after it.
    const start = !held ? -1 : firstUnquoted(this.#shown + held, this.#shown.length) - this.#shown.length;
    const isBare = !this.#shown.trim() && BARE_CALL.test(held.trimStart());
    const isOffered = ({ name }: TextCall) => this.#tools.some((tool) => tool.name === name);
    const markup = isBare ? held : start < 0 ? '' : held.slice(start).replace(CALL_HEADER, '<function=$1>');
    const found = canCall && this.#tools.length > 0 ? parseCalls(markup, this.#tools) : [];
    const calls = isBare && !found.every(isOffered) ? [] : found;
    this.#show(calls.length === 0 ? held : isBare ? '' : held.slice(0, start));
    this.flush();
    return calls;
  }

  #readStart(): void {
    for (;;) {
      const text = this.#pending.trimStart();
      if (this.#hasMarkup) this.#pending = text;
      const opening = OPENINGS.find((each) => text.startsWith(each));
      if (!opening) {
        const mayGoOn = MAYBE_BARE_CALL.test(text) || OPENINGS.some((each) => each.startsWith(text));
        if (BARE_CALL.test(text) && this.#tools.length > 0) this.#state = 'holding';
        else if (!mayGoOn || this.#pending.length > MAX_UNDECIDED) this.#state = 'text';
        return;
      }
      this.#hasMarkup = true;
      this.#pending = text.slice(opening.length);
      this.#closingTag = THINKING_TAGS.find(([open]) => open === opening)?.[1] ?? '';
      if (this.#closingTag) break;
    }
    this.#state = 'thinking';
  }

  #readThinking(): void {
    const { at, isWhole } = findMarker(this.#pending, [this.#closingTag]);
    this.#sink.reasoning(this.#take(at));
    if (!isWhole) return;
    this.#take(this.#closingTag.length);
    this.#state = 'start';
  }

  #readText(): void {
    const { at, isWhole } = findMarker(this.#pending, MARKERS);
    this.#show(this.#take(at));
    if (isWhole) this.#state = 'holding';
  }

  #take(length = this.#pending.length): string {
    const taken = this.#pending.slice(0, length);
    this.#pending = this.#pending.slice(length);
    return taken;
  }

  #show(text: string): void {
    this.#shown += text;
    this.#sink.text(text);
  }
}

/** The calls that a model's thinking ends in, when it never closed the thought. */
export function callsEnding(thinking: string, tools: readonly ToolSpec[]): TextCall[] {
  const start = tools.length > 0 ? firstUnquoted(thinking, 0) : -1;
  return start < 0 ? [] : parseCalls(thinking.slice(start), tools);
}

/** The first of `markers`, or the start of one that the text breaks off in; else the end of the text. */
function findMarker(text: string, markers: string[]): { at: number; isWhole: boolean } {
  for (const { index: at } of text.matchAll(/[<[◁]/g)) {
    const ahead = text.slice(at, at + 32);
    const isWhole = markers.some((marker) => ahead.startsWith(marker));
    if (isWhole || markers.some((marker) => marker.startsWith(ahead))) return { at, isWhole };
  }
  return { at: text.length, isWhole: false };
}

/** Where a call's markup first opens, at or after `from`, outside Markdown's code and quotations; else -1. */
function firstUnquoted(text: string, from: number): number {
  const openers = [...CALL_OPENERS, ...CALL_HEADERS];
  let fence = '';
  for (const { 0: line, index } of text.matchAll(/.+/g)) {
    const mark = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    if (mark?.startsWith(fence)) fence = fence ? '' : mark;
    if (fence || /^( {4}|\t|\s*>)/.test(line)) continue;
    const prose = line.replace(/`[^`]*(`|$)/g, (code) => ' '.repeat(code.length));
    const { at, isWhole } = findMarker(prose, openers);
    if (isWhole && index + at >= from) return index + at;
  }
  return -1;
}

function withoutEndTokens(text: string): string {
  const trimmed = text.trimEnd();
  const token = END_TOKENS.find((each) => trimmed.endsWith(each));
  return token ? trimmed.slice(0, -token.length) : text;
}
