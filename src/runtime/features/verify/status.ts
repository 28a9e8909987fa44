import type { ReportStatus, Verification } from '../../protocol/events.ts';
import type { Assessment } from './assessment.ts';
import { NOT_FOUND, type Outcome } from './evidence.ts';

const MAX_NAMED = 3;

/** All that is known of the files as they are now. */
interface Known extends Assessment {
  areRequired: boolean;
  /** Those of the reports on these very files. */
  reportOutcomes: (ReportStatus | undefined)[];
  /** Why no check can speak for the files, if none can. */
  unknowable?: string;
  /** Why a3s did not run a check, by its command. */
  skipped: ReadonlyMap<string, string>;
  /** By the verifier. */
  isRejected: boolean;
  mayRemoveTests: boolean;
}

export const listed = (items: string[]): string =>
  items.slice(0, MAX_NAMED).join(', ') + (items.length > MAX_NAMED ? ` and ${items.length - MAX_NAMED} more` : '');

/** A failure outweighs all else. Otherwise the work is verified only if no doubt is left. */
export function statusFrom(known: Known): Pick<Verification, 'status' | 'reason' | 'only_prose'> {
  const { outcomes, reportOutcomes, tests, areRequired } = known;
  const failed = outcomes.filter(({ result }) => result.status === 'failed');
  if (reportOutcomes.includes('failed')) return { status: 'failed' };
  const doubt = doubtIn(known);
  if (doubt && known.isOnlyProse && !areRequired && !known.unknowable && !known.isRejected)
    return { status: 'unverified', reason: 'Only prose changed, so no check was needed.', only_prose: true };
  if (failed.length > 0) {
    const excuses = areRequired ? [] : failed.flatMap((outcome) => known.excuseFor(outcome) ?? []);
    const hints = new Set(failed.flatMap(({ run }) => run?.hint ?? []));
    return { status: 'failed', reason: [...excuses, ...hints].join(' ') || undefined };
  }

  if (tests.removed.length === 0) return { status: doubt ? 'unverified' : 'verified', reason: doubt };
  const removal = `${listed(tests.removed)}.`;
  if (!known.mayRemoveTests)
    return { status: 'unverified', reason: `Existing tests no longer run: ${removal} ${doubt ?? ''}`.trim() };
  return doubt
    ? { status: 'unverified', reason: doubt }
    : { status: 'waived', reason: `The checks passed, and you accepted that ${removal}` };
}

function doubtIn(known: Known): string | undefined {
  const { unknowable, redefined, hasOwnChecks, reportOutcomes, areRequired, isRejected } = known;
  if (unknowable) return unknowable;
  // A report stands in for checks that did not run, unless they are required.
  const isAttested = reportOutcomes.includes('passed') && !areRequired;
  if (hasOwnChecks && !isAttested) return 'This turn wrote its own checks; they count from the next.';
  if (redefined.length > 0 && !hasOwnChecks) return `The checks' own definition changed: ${listed(redefined)}.`;
  return (
    (isAttested ? undefined : gapInChecks(known)) ??
    (isRejected ? 'The verifier did not accept the change.' : undefined)
  );
}

function gapInChecks({ outcomes, uncovered, skipped }: Known): string | undefined {
  if (uncovered.length > 0) return `No check covers ${listed(uncovered)}. Name one in verify.commands.`;
  if (outcomes.length === 0) return 'The project has no checks. Name some in verify.commands.';
  const open = outcomes.find(({ result }) => result.status !== 'passed');
  return open && [gapIn(open), skipped.get(open.check.command) ?? []].flat().join(' ');
}

function gapIn({ result: { command, status, exit_code }, run }: Outcome): string {
  if (status === 'stale') return 'Files changed after the checks ran.';
  if (status === 'partial') return `Only part of \`${command}\` ran.`;
  if (run?.isBlocked) return `\`${command}\` could not finish in the sandbox. ${run.hint}`;
  if (exit_code === NOT_FOUND) return `\`${command}\` needs a program that is not installed.`;
  return `\`${command}\` ${run ? 'did not finish' : 'did not run'}.`;
}
