import type { Integer } from '../../base/integer.ts';
import { fields, flag, listOf, number, text } from '../../base/validate.ts';

export const MAX_ATTEMPTS = 16;

export interface AttemptsOptions {
  /** Up to 16. */
  count: Integer;
  /** `provider/id`s, which the attempts take in turn. By default, the session's. */
  models?: string[];
  /** `false` leaves the pick to the host, which calls `applyWorktree`. */
  apply?: boolean;
  /** Rules for what attempts otherwise lack, as all would share it: `host(localhost:5432)`, or an MCP tool's name. */
  allow?: string[];
}

const count = number(
  `a whole number from 1 to ${MAX_ATTEMPTS}`,
  (n) => Number.isInteger(n) && n >= 1 && n <= MAX_ATTEMPTS,
);

export const checkAttemptsOptions = fields({ count, models: listOf(text), apply: flag, allow: listOf(text) }, [
  'count',
]);
