import { A3sError, type AttemptsOptions, type AttemptsResult, type Prompt, type Session } from '../runtime/index.ts';
import { attemptFacts, estimateLine } from '../text/attempts.ts';
import type { Flags } from './flags.ts';
import type { Report } from './report.ts';

export interface AttemptFlags {
  attempts?: string;
  attemptModel?: string[];
}

/** What this very command allows is asked for, so the attempts get it. */
function optionsOf({ attempts = '', attemptModel, allow = [], allowHost = [] }: Flags & AttemptFlags): AttemptsOptions {
  if (!/^([1-9]|1[0-6])$/.test(attempts))
    throw new A3sError('INVALID_ARGUMENT', `--attempts needs a whole number from 1 to 16, not "${attempts}".`);
  const models = attemptModel?.flatMap((each) => each.split(','));
  return { count: Number(attempts), models, allow: [...allow, ...allowHost.map((host) => `host(${host})`)] };
}

/** `exec --attempts`. It throws unless one was applied. */
export async function runAttempts(session: Session, prompt: Prompt, flags: Flags & AttemptFlags, report: Report) {
  const options = optionsOf(flags);
  report.progress(estimateLine(options.count, await session.estimateAttempts(options)));
  session.subscribe(({ type, payload }) => {
    if (type === 'attempt_progress' && payload.status !== 'thinking')
      report.progress(`  ${payload.number}: ${payload.status}`);
  });
  const { attempts, applied, text, cost }: AttemptsResult = await session.attempts(prompt, options);
  for (const each of attempts) {
    const fate = each.name === applied ? 'applied' : each.path ? `kept as ${each.name}` : 'removed';
    report.progress(`Attempt ${each.number}, ${fate}: ${attemptFacts(each)}`);
  }
  if (applied) return { attempts, applied };
  Object.assign(report.details, { attempts, cost });
  throw new A3sError(
    'NOT_VERIFIED',
    text,
    'Read one with `a3s worktree diff NAME`, and take it with `a3s worktree apply NAME`.',
  );
}
