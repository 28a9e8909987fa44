import { unlessAborted } from '../base/async/deferred.ts';
import { budgeted } from '../features/embed/budget.ts';
import type { AssistantMessage, ModelRequest } from '../protocol/messages.ts';
import type { CallOptions } from '../providers/client.ts';
import { Run } from './run.ts';
import type { RunContext } from './state.ts';

/** Calls the run's model under the session's limits, with retries made visible. */
export function callModel(
  context: RunContext,
  request: Omit<ModelRequest, 'sessionId'>,
  begin: CallOptions['begin'] = () => ({}),
  onRetry?: () => void,
): Promise<AssistantMessage> {
  const { state, run, client, limits, extensions } = context;
  const call = () =>
    client.call(
      { ...request, temperature: state.options.temperature, sessionId: state.log.sessionId },
      {
        signal: run.signal,
        maxRetries: limits.maxRetries,
        silenceMs: limits.llmApiTimeoutMs,
        begin,
        isUsedId: (id) => state.log.history.callIds.has(id),
        onRetry(retry) {
          onRetry?.();
          state.emit('model_retry', { ...retry, reason: state.secrets.redact(retry.reason) });
        },
        onRateLimit: (wait_ms) =>
          extensions.hooks.notify('on_rate_limit', { model: client.model.ref, wait_ms }, context),
        warn: (message) => state.emit('notice', { level: 'warning', message }),
      },
    );
  return budgeted(context, request, call);
}

/** A call that is no turn of the conversation. `signal` stops it, and only its cost is logged. */
export async function sideCall(
  context: RunContext,
  request: Omit<ModelRequest, 'sessionId'>,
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
