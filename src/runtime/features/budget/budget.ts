import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import type { Answer } from '../../base/async/awaitable.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { estimateTokens, tokensIn } from '../../protocol/content.ts';
import type { Emit } from '../../protocol/events.ts';
import type { Usage } from '../../protocol/messages.ts';

const DEFAULT_TIMEOUT_MS = 5000;

export interface BudgetDecision {
  /** `soft` raises `budget_threshold_hit` and goes on. */
  decision: 'allow' | 'soft' | 'deny';
  resource?: string;
  reason?: string;
  consumed?: number;
  limit?: number;
}

interface Spender {
  sessionId: string;
  /** Present in a subagent. */
  agent?: string;
}

export interface LlmCheck extends Spender {
  model: string;
  estimatedTokens: Integer;
}

export interface LlmRecord extends Spender {
  model: string;
  usage: Usage;
  /** US dollars, where the price is known. */
  cost?: number;
}

export interface ToolCheck extends Spender {
  toolName: string;
}

/** Asked about every model call and tool call of a session. No answer allows; a throw or a timeout denies. */
export interface BudgetGuard {
  checkBeforeLlm?(check: LlmCheck): Answer<BudgetDecision>;
  recordAfterLlm?(record: LlmRecord): unknown;
  checkBeforeTool?(check: ToolCheck): Answer<BudgetDecision>;
  timeoutMs?: Integer;
}

/** Holds every run to the guard, which the host may change at any time. */
export const budget = (guardNow: () => BudgetGuard | undefined): Extension => ({
  hook: (services) => budgetHook(guardNow, services),
});

function budgetHook(
  guardNow: () => BudgetGuard | undefined,
  { run, task, log, emit, secrets, client }: Pick<RunServices, 'run' | 'task' | 'log' | 'emit' | 'secrets' | 'client'>,
): LoopHook {
  const spender: Spender = { sessionId: log.sessionId, agent: task?.agent };
  let denial: unknown;
  return {
    async aroundModelCall({ system, tools, messages }, call, signal) {
      const guard = guardNow();
      if (!guard) return call();
      const about = { ...spender, model: client.model.ref };
      const estimatedTokens = tokensIn(system + JSON.stringify(tools)) + estimateTokens(messages);
      await consult(guard, 'llm_tokens', () => guard.checkBeforeLlm?.({ ...about, estimatedTokens }), emit, signal);
      const reply = await call();
      const record = () => guard.recordAfterLlm?.({ ...about, usage: { ...reply.usage }, cost: reply.cost });
      // The reply is paid for, so it is kept whatever becomes of the record.
      await withTimeout(guard.timeoutMs ?? DEFAULT_TIMEOUT_MS, record).catch((error) => {
        const message = `The budget guard could not record a call: ${A3sError.from(error).message}`;
        emit('notice', { level: 'warning', message: secrets.redact(message) });
      });
      return reply;
    },
    /** A call that is denied gets its result like any other, and the run ends after that round. */
    async beforeRunning({ name }) {
      const guard = guardNow();
      if (!guard?.checkBeforeTool) return;
      const check = () => guard.checkBeforeTool?.({ ...spender, toolName: name.toLowerCase() });
      await consult(guard, 'tool_calls', check, emit, run.signal).catch((error) => {
        denial ??= error;
        throw error;
      });
    },
    afterRound() {
      if (denial) throw denial;
    },
  };
}

async function consult(
  guard: BudgetGuard,
  about: string,
  check: () => Answer<BudgetDecision>,
  emit: Emit,
  signal: AbortSignal,
) {
  const answer = await withTimeout(guard.timeoutMs ?? DEFAULT_TIMEOUT_MS, check, signal).catch(
    (error): BudgetDecision => ({ decision: 'deny', reason: `The guard failed: ${A3sError.from(error).message}` }),
  );
  signal.throwIfAborted();
  const { decision, resource = about, reason, consumed, limit } = answer ?? { decision: 'allow' };
  if (decision === 'allow') return;
  emit('budget_threshold_hit', { resource, kind: decision === 'soft' ? 'soft' : 'hard', consumed, limit });
  if (decision === 'soft') return;
  const why = decision === 'deny' ? (reason ?? '') : 'The guard gave no decision of allow, soft or deny.';
  throw new A3sError('BUDGET_EXHAUSTED', `Budget exhausted (${resource}). ${why}`.trim(), 'The session stays open.');
}
