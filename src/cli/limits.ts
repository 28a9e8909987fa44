import { A3sError, type SessionOptions } from '../runtime/index.ts';

export interface LimitFlags {
  maxTurns?: string;
  maxCost?: string;
}

/** `--max-turns` and `--max-cost`, as the options of a session. */
export function limitsOf({ maxTurns, maxCost }: LimitFlags): SessionOptions {
  if (maxTurns !== undefined && !/^[1-9]\d{0,8}$/.test(maxTurns))
    throw new A3sError('INVALID_ARGUMENT', `--max-turns needs a whole number above 0, not "${maxTurns}".`);
  if (maxCost !== undefined && !(/^[\d.]+$/.test(maxCost) && Number(maxCost) > 0))
    throw new A3sError('INVALID_ARGUMENT', `--max-cost needs US dollars above 0, such as 0.50, not "${maxCost}".`);
  return {
    ...(maxTurns && { maxToolRounds: Number(maxTurns) }),
    ...(maxCost && { budgetGuard: costGuard(Number(maxCost)) }),
  };
}

/** The runtime's advice names its own settings, which the flags outrank. */
export function withLimitAdvice(error: unknown, { maxTurns }: LimitFlags, sessionId: string): unknown {
  const { code, message } = A3sError.from(error);
  const isOurs =
    code === 'BUDGET_EXHAUSTED' || (code === 'LIMIT_REACHED' && message.includes(` ${maxTurns} tool rounds`));
  return isOurs ? new A3sError(code, message, `Go on with \`a3s exec -r ${sessionId} PROMPT\`.`) : error;
}

/** A call's cost is known only afterwards, so the last one may pass the limit. An unknown price fails closed. */
function costGuard(limit: number): SessionOptions['budgetGuard'] {
  let consumed = 0;
  let unpriced: string | undefined;
  return {
    recordAfterLlm({ model, cost }) {
      if (cost === undefined) unpriced = model;
      else consumed += cost;
    },
    checkBeforeLlm() {
      if (!unpriced && consumed < limit) return { decision: 'allow' };
      const reason = unpriced
        ? `--max-cost cannot be kept, as ${unpriced} has no known price. Give the model a cost block in the config.`
        : `$${Number(consumed.toPrecision(4))} is spent, and --max-cost is $${limit}.`;
      return { decision: 'deny', resource: 'cost', reason, consumed, limit };
    },
  };
}
