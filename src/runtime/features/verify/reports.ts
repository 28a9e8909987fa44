import type { Answer } from '../../base/async/awaitable.ts';
import type { Integer } from '../../base/integer.ts';
import type { CheckResult, ReportCheck, ReportStatus, VerificationReport } from '../../protocol/events.ts';

export const SCHEMA = 'a3s.verification_report.v1';

export interface VerifyCommand {
  /** Without one, the command. */
  id?: string;
  kind?: string;
  description?: string;
  command: string;
  /** It is, unless this says false. */
  required?: boolean;
  timeoutMs?: Integer;
}

export interface AttestationRequest {
  session_id: string;
  effect_digest: string;
  changed_files: string[];
  checks: CheckResult[];
}

/** Asked when a run that changed files is about to end. It may give a report of checks that ran elsewhere. */
export type CompletionAttestor = (request: AttestationRequest, signal: AbortSignal) => Answer<VerificationReport>;

/** What a report's checks come to, whatever it says of itself. */
export function statusOf(checks: ReportCheck[]): ReportStatus {
  if (checks.some(({ required, status }) => required && status === 'failed')) return 'failed';
  if (checks.every(({ status }) => status === 'skipped'))
    return checks.some((each) => each.required) ? 'needs_review' : 'skipped';
  return checks.every(({ status }) => status === 'passed') ? 'passed' : 'needs_review';
}

/** Whether a report proves or disproves the work. One with no required check does neither. */
export function outcomeOf({ status, checks }: VerificationReport): 'passed' | 'failed' | undefined {
  const required = checks.filter((check) => check.required);
  if (status === 'failed' || statusOf(required) === 'failed') return 'failed';
  return status !== 'skipped' && statusOf(required) === 'passed' ? 'passed' : undefined;
}
