import type { LoopHook } from '../../agent/loop.ts';
import type { RunContext } from '../../agent/state.ts';
import type { Answer } from '../../base/async/awaitable.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import { estimateTokens, tokensIn } from '../../protocol/content.ts';
import type { AssistantMessage, ModelRequest, Usage } from '../../protocol/messages.ts';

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
  estimatedTokens: number;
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
  timeoutMs?: number;
}

const spenderOf = ({ state, task }: RunContext): Spender => ({ sessionId: state.log.sessionId, agent: task?.agent });

/** Makes a model call under the session's guard. */
export async function budgeted(
  context: RunContext,
  { system, tools, messages }: Pick<ModelRequest, 'system' | 'tools' | 'messages'>,
  call: () => Promise<AssistantMessage>,
): Promise<AssistantMessage> {
  const { state, client } = context;
  const guard = state.additions.budgetGuard;
  if (!guard) return call();
  const about = { ...spenderOf(context), model: client.model.ref };
  const estimatedTokens = tokensIn(system + JSON.stringify(tools)) + estimateTokens(messages);
  await consult(context, guard, 'llm_tokens', () => guard.checkBeforeLlm?.({ ...about, estimatedTokens }));
  const reply = await call();
  const record = () => guard.recordAfterLlm?.({ ...about, usage: { ...reply.usage }, cost: reply.cost });
  // The reply is paid for, so it is kept whatever becomes of the record.
  await withTimeout(guard.timeoutMs ?? DEFAULT_TIMEOUT_MS, record).catch((error) => {
    const message = `The budget guard could not record a call: ${A3sError.from(error).message}`;
    state.emit('notice', { level: 'warning', message: state.secrets.redact(message) });
  });
  return reply;
}

/** A call that is denied gets its result like any other, and the run ends after that round. */
export function toolBudget(context: RunContext): LoopHook {
  let denial: unknown;
  return {
    async beforeRunning({ name }) {
      const guard = context.state.additions.budgetGuard;
      if (!guard?.checkBeforeTool) return;
      const check = () => guard.checkBeforeTool?.({ ...spenderOf(context), toolName: name.toLowerCase() });
      await consult(context, guard, 'tool_calls', check).catch((error) => {
        denial ??= error;
        throw error;
      });
    },
    afterRound() {
      if (denial) throw denial;
    },
  };
}

async function consult(context: RunContext, guard: BudgetGuard, about: string, check: () => Answer<BudgetDecision>) {
  const { state, run } = context;
  const answer = await withTimeout(guard.timeoutMs ?? DEFAULT_TIMEOUT_MS, check, run.signal).catch(
    (error): BudgetDecision => ({ decision: 'deny', reason: `The guard failed: ${A3sError.from(error).message}` }),
  );
  run.signal.throwIfAborted();
  const { decision, resource = about, reason, consumed, limit } = answer ?? { decision: 'allow' };
  if (decision === 'allow') return;
  state.emit('budget_threshold_hit', { resource, kind: decision === 'soft' ? 'soft' : 'hard', consumed, limit });
  if (decision === 'soft') return;
  const why = decision === 'deny' ? (reason ?? '') : 'The guard gave no decision of allow, soft or deny.';
  throw new A3sError('BUDGET_EXHAUSTED', `Budget exhausted (${resource}). ${why}`.trim(), 'The session stays open.');
}
