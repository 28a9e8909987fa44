import { type Context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import manifest from '../../../../package.json' with { type: 'json' };
import type { SessionServices } from '../../agent/services.ts';
import { swallow } from '../../base/logger.ts';
import type { EventEnvelopeV1 } from '../../protocol/events.ts';
import { Content } from './attributes.ts';
import { Exporter } from './exporter.ts';
import { Invocation, type Moment, type Recorder } from './invocation.ts';

const BATCH = { maxExportBatchSize: 128, maxQueueSize: 2048, scheduledDelayMillis: 2000, exportTimeoutMillis: 60_000 };
/** Each can be the first event of a run. Research and flows are runs without a prompt. */
const OPENERS = ['agent_start', 'error', 'tool_start', 'subagent_start', 'side_usage', 'context_compacting'];

/** A session's traces: one for each run. It touches none of OpenTelemetry's globals, which are the host's. */
export class Tracing {
  readonly #exporter: Exporter;
  readonly #processor: BatchSpanProcessor;
  readonly #recorder: Recorder;
  readonly #parent: Context;
  readonly #subagents = new Map<string, Invocation>();
  #run: { id: string | undefined; invocation: Invocation } | undefined;

  constructor(session: Pick<SessionServices, 'config' | 'log' | 'emit' | 'secrets'>) {
    const { serviceName = 'a3s', captureContent, traceparent, attributes } = session.config.settings.telemetry ?? {};
    const service = { ...attributes, 'service.name': serviceName, 'service.version': manifest.version };
    this.#exporter = new Exporter(session);
    this.#processor = new BatchSpanProcessor(this.#exporter, BATCH);
    const provider = new BasicTracerProvider({
      resource: resourceFromAttributes(service),
      spanProcessors: [this.#processor],
    });
    this.#recorder = {
      tracer: provider.getTracer('a3s', manifest.version),
      sessionId: session.log.sessionId,
      content: captureContent ? new Content(session.secrets) : undefined,
    };
    this.#parent = contextOf(traceparent);
  }

  follow(event: EventEnvelopeV1, moment: Moment): void {
    const { type, payload, metadata } = event;
    // A background subagent outlives the run that started it.
    if (type === 'subagent_progress') {
      if (payload.event) this.#subagents.get(payload.task_id)?.follow(payload.event as EventEnvelopeV1, moment);
      return;
    }
    if (type === 'subagent_end') {
      const { success, output, ...spent } = payload;
      const failure = success ? undefined : { code: 'subagent_failed', message: output };
      this.#subagents.get(payload.task_id)?.end({ at: moment.at, failure, spent, text: success ? output : undefined });
      this.#subagents.delete(payload.task_id);
      return;
    }
    // The subagent's own spans have told of those calls.
    if (type === 'side_usage' && payload.subagent) return;

    if (OPENERS.includes(type) && (!this.#run || this.#run.id !== metadata.run_id)) {
      this.#run?.invocation.end();
      const invocation = new Invocation(this.#recorder, 'a3s', this.#parent, moment);
      invocation.span.setAttributes({ 'a3s.run.id': metadata.run_id });
      this.#run = { id: metadata.run_id, invocation };
    }
    if (!this.#run || this.#run.id !== metadata.run_id) return;
    const { invocation } = this.#run;

    if (type === 'subagent_start') {
      const subagent = new Invocation(this.#recorder, payload.agent, invocation.within(payload.tool_id), moment);
      subagent.span.setAttribute('a3s.task.id', payload.task_id);
      this.#subagents.set(payload.task_id, subagent);
    } else if (type === 'agent_end' || type === 'error') {
      invocation.span.setAttributes({ 'a3s.verification.status': payload.verification_summary?.status });
      const { at } = moment;
      invocation.end(type === 'error' ? { at, failure: payload } : { at, spent: payload, text: payload.text });
      this.#run = undefined;
      this.#processor.forceFlush().catch(swallow('flush the traces'));
    } else invocation.follow(event, moment);
  }

  async close(): Promise<void> {
    for (const each of [...this.#subagents.values(), this.#run?.invocation]) each?.end();
    // The exporter has reported any failure.
    await Promise.allSettled([this.#processor.forceFlush(), this.#exporter.shutdown()]);
  }
}

/** The config has checked its form: https://www.w3.org/TR/trace-context/#traceparent-header */
function contextOf(traceparent: string | undefined): Context {
  const [, traceId, spanId, flags] = traceparent?.split('-') ?? [];
  if (!traceId || !spanId) return ROOT_CONTEXT;
  return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags: Number(`0x${flags}`), isRemote: true });
}
