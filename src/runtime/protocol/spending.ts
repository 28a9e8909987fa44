import { usageOf } from './content.ts';
import type { Usage } from './messages.ts';

export interface Spending {
  usage: Usage;
  /** US dollars; absent until a call with a known price. */
  cost?: number;
}

export const NOTHING_SPENT: Spending = { usage: usageOf() };

export function addSpending(a: Spending, b: Spending): Spending {
  const sum = (key: keyof Usage) => a.usage[key] + b.usage[key];
  return {
    usage: usageOf(sum('prompt_tokens'), sum('completion_tokens'), sum('cache_read_tokens'), sum('cache_write_tokens')),
    cost: b.cost === undefined ? a.cost : (a.cost ?? 0) + b.cost,
  };
}
