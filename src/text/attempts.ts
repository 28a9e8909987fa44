import { plural } from '../runtime/base/strings.ts';
import type { AttemptResult, AttemptsEstimate, EventPayloads } from '../runtime/index.ts';
import { dollars, withCommas } from './numbers.ts';

type Progress = Omit<EventPayloads['attempt_progress'], 'status'>;

export const sizeOf = ({ files, added, removed }: Progress): string => `${plural(files, 'file')} +${added} -${removed}`;

export const spentBy = ({ tokens, cost }: Pick<Progress, 'tokens' | 'cost'>): string =>
  cost === undefined ? `${withCommas(tokens)} tokens` : dollars(cost);

export const estimateLine = (count: number, estimate: AttemptsEstimate): string =>
  `${plural(count, 'attempt')} will cost about ${spentBy(estimate)}, if each takes ${estimate.rounds} rounds.`;

export function attemptFacts(attempt: AttemptResult): string {
  const { verification, error, files, passedTests, failedTests } = attempt;
  const tried = passedTests.length + failedTests.length;
  return [
    error ? `stopped: ${error}` : files === 0 ? 'unchanged' : verification.status,
    tried > 0 ? `passes the tests of ${passedTests.length} of ${tried}` : [],
    sizeOf(attempt),
    spentBy(attempt),
    attempt.model,
  ]
    .flat()
    .join(' · ');
}
