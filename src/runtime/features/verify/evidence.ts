import type { CheckResult } from '../../protocol/events.ts';
import type { Fingerprint } from './effects.ts';
import type { Invocation, Step } from './toolchains/toolchain.ts';

export const NOT_FOUND = 127;

/** A run of a check, or of what may be a step of one. */
export interface Evidence {
  /** As it was written. */
  text: string;
  /** Absent if `text` was a whole command, and its exit status the run's. */
  invocation?: Invocation;
  /** `null` if it timed out. */
  exitCode: number | null;
  output: string;
  /** How the sandbox got in the way of a run that failed. */
  hint?: string;
  /** Nothing else seems to have failed. */
  isBlocked?: boolean;
  /** The files that it ran on. Absent if they changed under it. */
  on: Fingerprint | undefined;
  /** It ran on the files as they were before the agent's change. */
  isBaseline: boolean;
}

/** A check as far as evidence goes. */
export interface Checkable {
  command: string;
  script?: string;
  steps: Step[];
}

export interface Outcome {
  /** The one that `result` is about. */
  check: Checkable;
  result: CheckResult;
  /** The run that decided it. */
  run?: Evidence;
}

const PRECEDENCE: CheckResult['status'][] = ['failed', 'passed', 'partial', 'stale', 'not_run'];

export const runsOf = ({ command, steps }: Checkable, all: Evidence[]): Evidence[] =>
  all.filter(({ text, invocation }) => (invocation ? steps.some((step) => step(invocation)) : text === command.trim()));

/** The latest run that failed a whole step, or passed the last step after the others. */
function decisiveIn(runs: Evidence[], { steps }: Checkable): Evidence | undefined {
  let decisive: Evidence | undefined;
  let passed = 0;
  for (const run of runs) {
    const { invocation, exitCode } = run;
    const isWhole = (step: Step | undefined) => invocation && step?.(invocation) === 'whole';
    const step = isWhole(steps[passed]) ? passed : steps.findIndex(isWhole);
    if (!invocation) decisive = run;
    else if (step < 0 || step > passed) continue;
    else if (exitCode !== 0 || step === steps.length - 1) decisive = run;
    if (invocation && exitCode === 0) passed = Math.max(passed, step + 1);
  }
  return decisive;
}

function outcomeOf(check: Checkable, all: Evidence[], files: string, isRequired: boolean): Outcome {
  const runs = runsOf(check, all);
  const current = runs.filter(({ on }) => on?.files === files);
  const outcome = (status: CheckResult['status'], run?: Evidence): Outcome => {
    const isSpelledOtherwise = run && ![check.command.trim(), check.script].includes(run.text);
    const ran = status === 'partial' || (isSpelledOtherwise && check.steps.length === 1) ? run?.text : undefined;
    return { check, run, result: { command: check.command, status, exit_code: run?.exitCode ?? null, ran } };
  };

  const decisive = decisiveIn(current, check);
  // A missing program, a lack of time or the sandbox's refusal says nothing of the work, unless the check is required.
  const isInconclusive =
    !isRequired && (decisive?.exitCode === NOT_FOUND || decisive?.exitCode === null || decisive?.isBlocked);
  if (decisive) return outcome(isInconclusive ? 'not_run' : decisive.exitCode === 0 ? 'passed' : 'failed', decisive);
  if (current.length > 0) return outcome('partial', current.at(-1));
  const sinceChange = runs.filter(({ isBaseline }) => !isBaseline);
  const earlier = decisiveIn(sinceChange, check);
  return earlier && earlier.exitCode !== NOT_FOUND ? outcome('stale', earlier) : outcome('not_run');
}

/** What is known of checks of which any one will do, on the files with this fingerprint. */
export function bestOutcome(alternatives: Checkable[], all: Evidence[], files: string, isRequired: boolean): Outcome {
  const rank = ({ result }: Outcome) => PRECEDENCE.indexOf(result.status);
  return alternatives
    .map((check) => outcomeOf(check, all, files, isRequired))
    .reduce((best, next) => (rank(next) < rank(best) ? next : best));
}
