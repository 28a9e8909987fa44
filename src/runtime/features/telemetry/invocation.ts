import {
  type Attributes,
  type Context,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { EventEnvelopeV1, EventPayloads } from '../../protocol/events.ts';
import type { Message } from '../../protocol/messages.ts';
import type { Spending } from '../../protocol/spending.ts';
import type { Model } from '../../providers/models/resolve.ts';
import { type Content, finishReasonOf, modelAttributes, serverAttributes, usageAttributes } from './attributes.ts';

export interface Recorder {
  tracer: Tracer;
  sessionId: string;
  /** Absent unless the user has asked for content. All text goes through it. */
  content?: Content;
}

/** How things stood when an event was emitted. */
export interface Moment {
  at: number;
  model: Model;
  latest: Message | undefined;
}

interface Failure {
  code: string;
  message?: string;
}

/** The spans of one agent's work on one prompt, for a run and for a subagent alike. */
export class Invocation {
  readonly span: Span;
  readonly #recorder: Recorder;
  /** By `chat`, `summary`, `check` or `tool:` and the call's id. */
  readonly #open = new Map<string, Span>();
  readonly #callers = new Map<string, string>();
  /** When the request went out, until the first chunk of its reply. */
  #askedAt: number | undefined;
  #lastAt: number;

  constructor(recorder: Recorder, agent: string, parent: Context, { at, model }: Moment) {
    this.#recorder = recorder;
    this.#lastAt = at;
    const attributes = { ...modelAttributes(model), 'gen_ai.agent.name': agent };
    this.span = this.#start('invoke_agent', agent, attributes, parent);
  }

  /** The place for a span that a tool call causes, or else the agent itself. */
  within(toolId?: string): Context {
    return trace.setSpan(ROOT_CONTEXT, this.#open.get(`tool:${toolId}`) ?? this.span);
  }

  follow({ type, payload }: EventEnvelopeV1, { at, model, latest }: Moment): void {
    const { content, tracer } = this.#recorder;
    this.#lastAt = at;
    switch (type) {
      case 'agent_start':
        return void this.span.setAttributes({ ...modelAttributes(model), ...content?.prompt(payload.prompt) });
      case 'turn_start':
        this.#askedAt = at;
        return this.#startCall('chat', model);
      case 'model_retry':
        return void this.#open.get('chat')?.addEvent('a3s.retry', { 'a3s.retry.attempt': payload.attempt }, at);
      case 'text_delta':
      case 'reasoning_delta':
        return this.#noteChunk();
      case 'turn_end': {
        const reply = latest?.role === 'assistant' ? latest : undefined;
        const replied = reply && {
          'gen_ai.response.finish_reasons': [finishReasonOf(reply)],
          ...content?.reply(reply),
        };
        return this.#end('chat', { ...usageAttributes(payload), ...replied });
      }
      case 'context_compacting':
        return this.#startCall('summary', model);
      case 'context_compacted':
        return this.#end('summary', { 'a3s.cost.usd': payload.cost });
      case 'side_usage':
        this.#startCall('side', model);
        return this.#end('side', usageAttributes(payload));
      case 'tool_start':
        if (payload.parent_id) this.#callers.set(payload.id, payload.parent_id);
        return this.#noteChunk();
      case 'tool_execution_start':
        return this.#startTool(payload);
      case 'tool_end':
        return this.#endTool(payload);
      case 'check_start': {
        const options = { startTime: at, attributes: content?.command(payload.command) };
        return void this.#open.set('check', tracer.startSpan('check', options, this.within()));
      }
      case 'check_end': {
        const failure = payload.exit_code === 0 ? undefined : { code: 'failed' };
        return this.#end('check', { 'process.exit.code': payload.exit_code ?? undefined }, failure);
      }
    }
  }

  /** A run without a prompt has no last event, and ends at the latest that it had. */
  end({ at, failure, spent, text }: { at?: number; failure?: Failure; spent?: Spending; text?: string } = {}): void {
    this.#lastAt = at ?? this.#lastAt;
    for (const key of this.#open.keys()) this.#end(key, {}, failure ?? { code: 'interrupted' });
    const answer = text === undefined ? undefined : this.#recorder.content?.answer(text);
    this.#finish(this.span, { ...(spent && usageAttributes(spent)), ...answer }, failure);
  }

  /** A retry belongs to the span that is open. */
  #startCall(purpose: 'chat' | 'summary' | 'side', model: Model): void {
    // A summary that failed has no event of its own.
    if (purpose === 'chat') this.#end('summary', {}, { code: 'failed' });
    if (this.#open.has(purpose)) return;
    const attributes = { ...modelAttributes(model), ...serverAttributes(model), 'a3s.call.purpose': purpose };
    this.#open.set(purpose, this.#start('chat', model.id, attributes, this.within()));
  }

  #noteChunk(): void {
    if (this.#askedAt === undefined) return;
    this.#open.get('chat')?.setAttribute('gen_ai.response.time_to_first_chunk', (this.#lastAt - this.#askedAt) / 1000);
    this.#askedAt = undefined;
  }

  #startTool({ id, name }: { id: string; name: string }): void {
    if (this.#open.has(`tool:${id}`)) return;
    const attributes = { 'gen_ai.tool.name': name, 'gen_ai.tool.call.id': id, 'gen_ai.tool.type': 'function' };
    this.#open.set(`tool:${id}`, this.#start('execute_tool', name, attributes, this.within(this.#callers.get(id))));
  }

  #endTool(result: EventPayloads['tool_end']): void {
    const { id, error_kind, exit_code, metadata } = result;
    // A call that was refused never began.
    this.#startTool(result);
    this.#callers.delete(id);
    const attributes = { 'process.exit.code': metadata.exitCode, ...this.#recorder.content?.call(result) };
    this.#end(`tool:${id}`, attributes, exit_code === 0 ? undefined : { code: error_kind ?? 'failed' });
  }

  #start(operation: string, subject: string, own: Attributes, parent: Context): Span {
    const { tracer, sessionId } = this.#recorder;
    const attributes = { 'gen_ai.operation.name': operation, 'gen_ai.conversation.id': sessionId, ...own };
    const kind = operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
    return tracer.startSpan(`${operation} ${subject}`, { kind, attributes, startTime: this.#lastAt }, parent);
  }

  #end(key: string, attributes: Attributes, failure?: Failure): void {
    const span = this.#open.get(key);
    this.#open.delete(key);
    if (span) this.#finish(span, attributes, failure);
  }

  /** A server's error can quote the prompt, so it counts as content. */
  #finish(span: Span, attributes: Attributes, failure?: Failure): void {
    span.setAttributes({ ...attributes, 'error.type': failure?.code });
    const message = failure?.message && this.#recorder.content?.text(failure.message);
    if (failure) span.setStatus({ code: SpanStatusCode.ERROR, message });
    span.end(this.#lastAt);
  }
}
