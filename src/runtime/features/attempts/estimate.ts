import type { SessionStatus } from '../../agent/context/breakdown.ts';
import type { Integer } from '../../base/integer.ts';
import { usageOf } from '../../protocol/content.ts';
import { costOf } from '../../providers/models/price.ts';
import type { Model } from '../../providers/models/resolve.ts';

export interface AttemptsEstimate {
  /** Of all attempts together. */
  tokens: Integer;
  /** US dollars, where every model's price is known. */
  cost?: number;
  /** How many model calls it takes each attempt to make. */
  rounds: Integer;
}

/** A guess at an ordinary task. Each round reads the last from the cache, and adds a reply and its results. */
const TASK = { rounds: 12, replyTokens: 400, resultTokens: 1200 };

export async function estimateAttempts(models: Model[], { usedTokens }: SessionStatus): Promise<AttemptsEstimate> {
  const { rounds, replyTokens, resultTokens } = TASK;
  const growth = replyTokens + resultTokens;
  const calls = Array.from({ length: rounds }, (_, n) => usedTokens + n * growth).map((sent, n) =>
    usageOf(sent, replyTokens, n > 0 ? sent - growth : 0),
  );
  const costs = await Promise.all(models.flatMap((model) => calls.map((usage) => costOf(model, usage))));
  return {
    tokens: models.length * calls.reduce((total, { total_tokens }) => total + total_tokens, 0),
    cost: costs.includes(undefined) ? undefined : costs.reduce<number>((total, cost = 0) => total + cost, 0),
    rounds,
  };
}
