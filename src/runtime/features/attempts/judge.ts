import { getOrInsert } from '../../base/collections.ts';
import { swallow } from '../../base/logger.ts';
import { stateOf } from '../../workspace/file-state.ts';
import { sameVersion } from '../../workspace/merge.ts';
import { isTestFile } from '../verify/project/file-kinds.ts';
import type { Verify } from '../verify/verify.ts';
import type { Attempt } from './attempt.ts';

const testsOf = ({ changes }: Attempt) => changes.filter(({ path, after }) => after && isTestFile(path));

/** The checks that passed on its files, which is how its tests are run. */
const checksOf = ({ result }: Attempt) =>
  result.verification.checks.filter(({ status }) => status === 'passed').map(({ command }) => command);

const hasNoFailure = (attempt: Attempt) =>
  attempt.services && attempt.changes.length > 0 && attempt.result.verification.status !== 'failed';

/** Runs each attempt's new and changed tests on the others. Tests that their own author fails are no evidence. */
export async function crossTest(attempts: Attempt[], verify: Verify): Promise<void> {
  const candidates = attempts.filter(hasNoFailure);
  const authors = candidates.filter((each) => testsOf(each).length > 0 && checksOf(each).length > 0);
  await Promise.all(
    candidates.map(async (attempt) => {
      const known = new Map<string, Promise<boolean | undefined>>();
      for (const author of authors) {
        const key = JSON.stringify([
          checksOf(author),
          testsOf(author).map(({ path, after }) => [path, stateOf(after)]),
        ]);
        const passed = await getOrInsert(known, key, () =>
          passes(attempt, author, verify).catch(swallow("run another attempt's tests")),
        );
        if (passed !== undefined) attempt.result[passed ? 'passedTests' : 'failedTests'].push(author.result.number);
      }
    }),
  );
}

async function passes(attempt: Attempt, author: Attempt, verify: Verify): Promise<boolean | undefined> {
  const { worktree, services, changes } = attempt;
  const tests = testsOf(author);
  const hasThem = tests.every((test) =>
    changes.some(({ path, after }) => path === test.path && sameVersion(after, test.after)),
  );
  if (hasThem && checksOf(author).every((command) => checksOf(attempt).includes(command))) return true;
  if (!worktree || !services || services.run.signal.aborted) return undefined;
  attempt.report(`running the tests of attempt ${author.result.number}`);
  return worktree
    .withFiles(tests, async () => {
      for (const command of checksOf(author))
        if ((await verify.runCheck(services, command, verify.timeoutFor(services.run))).exitCode !== 0) return false;
      return true;
    })
    .finally(() => attempt.report(attempt.outcome));
}

const OUTCOMES = ['verified', 'waived', 'unverified', 'failed', 'stopped', 'unchanged'];

/** Best first: by its own checks, then by the attempts' tests, then by the smaller diff. */
export function rank(attempts: Attempt[]): Attempt[] {
  const size = ({ result }: Attempt) => result.added + result.removed;
  return attempts.toSorted(
    (a, b) =>
      OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome) ||
      b.result.passedTests.length - a.result.passedTests.length ||
      size(a) - size(b) ||
      a.result.files - b.result.files,
  );
}
