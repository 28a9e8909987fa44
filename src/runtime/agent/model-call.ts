import { unlessAborted } from '../base/async/deferred.ts';
import type { AssistantMessage } from '../protocol/messages.ts';
import type { CallOptions } from '../providers/client.ts';
import { Run } from './run.ts';
import type { RunRequest } from './services.ts';
import type { RunContext } from './state.ts';

const HOUR_MS = 3_600_000;

/** Calls the run's model under the session's limits, with retries made visible. */
export function callModel(
  context: RunContext,
  request: RunRequest,
  begin: CallOptions['begin'] = () => ({}),
  onRetry?: () => void,
): Promise<AssistantMessage> {
  const { state, run, client, limits, hooks } = context;
  const call = () =>
    client.call(
      { ...request, temperature: state.options.temperature, sessionId: state.log.sessionId },
      {
        signal: run.signal,
        maxRetries: limits.maxRetries,
        silenceMs: limits.llmApiTimeoutMs,
        // A person sees a countdown, and can end it.
        maxWaitMs: state.interactions.takesQuestions ? 24 * HOUR_MS : HOUR_MS,
        begin,
        isUsedId: (id) => state.log.history.callIds.has(id),
        onRetry(retry) {
          onRetry?.();
          state.emit('model_retry', { ...retry, reason: state.secrets.redact(retry.reason) });
        },
        onFallback({ ref }, cause) {
          onRetry?.();
          const reason = state.secrets.redact(cause);
          state.emit('model_changed', { model: ref, effort: state.effort, reason });
          state.emit('notice', {
            level: 'warning',
            message: `Switching to ${ref} for the rest of this prompt. ${reason}`,
          });
        },
        onRateLimit(waitMs) {
          for (const hook of hooks) hook.onRateLimit?.(waitMs, run.signal);
        },
        warn: (message) => state.emit('notice', { level: 'warning', message: state.secrets.redact(message) }),
      },
    );
  return hooks.reduceRight((next, hook) => () => hook.aroundModelCall?.(request, next, run.signal) ?? next(), call)();
}

export async function sideCall(
  context: RunContext,
  request: RunRequest,
  signal: AbortSignal,
): Promise<AssistantMessage> {
  signal.throwIfAborted();
  const run = new Run();
  const reply = await unlessAborted(signal, callModel({ ...context, run }, request)).catch((error) => {
    run.interrupt();
    throw error;
  });
  await context.state.log.append({ type: 'spent', usage: reply.usage, cost: reply.cost });
  return reply;
}
