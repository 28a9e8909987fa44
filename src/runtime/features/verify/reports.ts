import type { Extension, LoopHook } from '../../agent/extension.ts';
import { clip } from '../../agent/output/truncate.ts';
import type { RunContext } from '../../agent/state.ts';
import type { Answer } from '../../base/async/awaitable.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import type {
  CheckResult,
  ReportCheck,
  ReportStatus,
  Verification,
  VerificationReport,
} from '../../protocol/events.ts';
import { announceChecks } from './announce.ts';
import { CHECK_TIMEOUT_MS, runCheck } from './check.ts';
import type { Completion } from './completion.ts';

const SCHEMA = 'a3s.verification_report.v1';
const MAX_KEPT = 200;
const OUTPUT_BYTES = 4000;

export interface VerifyCommand {
  /** Without one, the command. */
  id?: string;
  kind?: string;
  description?: string;
  command: string;
  /** It is, unless this says false. */
  required?: boolean;
  timeoutMs?: number;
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
function statusOf(checks: ReportCheck[]): ReportStatus {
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

/** A session's verification reports, and the completion gate of its latest run, which later checks can still speak to. */
export class Reports implements Extension {
  readonly all: VerificationReport[] = [];
  latest: Completion | undefined;
  #wasUndone = false;

  hook(context: RunContext): LoopHook {
    return { beforePrompt: () => announceChecks(context) };
  }

  /** The user accepts that the latest run removed tests. Gives its status after that. */
  async waiveTestRemoval(): Promise<Verification> {
    const completion = this.latest;
    if (!completion || !(await completion.current()).removed_tests)
      throw new A3sError(
        'INVALID_ARGUMENT',
        'There is nothing to waive: no turn has removed tests since the last prompt, undo or resume.',
      );
    completion.allowTestRemoval();
    return completion.current();
  }

  add(report: VerificationReport): void {
    if (this.all.push(report) > MAX_KEPT) this.all.shift();
  }

  /** The latest run's status on the files as they are, or as it was stored. */
  async summary(stored: Verification | undefined): Promise<Verification> {
    return (await this.latest?.current()) ?? ((!this.#wasUndone && stored) || { status: 'unchanged', checks: [] });
  }

  /** After an undo or a rewind, the files are no longer that run's. */
  forgetRun(): void {
    this.latest?.stopListening();
    this.latest = undefined;
    this.#wasUndone = true;
  }

  async close(): Promise<void> {
    this.latest?.stopListening();
  }

  addRun({ checks: results, effect_digest }: Verification): void {
    const checks = results.map(({ command: id, status, exit_code }): ReportCheck => {
      const outcome =
        status === 'stale' || status === 'partial' ? 'needs_review' : status === 'not_run' ? 'skipped' : status;
      return { id, kind: 'command', required: true, status: outcome, exit_code };
    });
    if (checks.length > 0)
      this.add({ schema: SCHEMA, subject: 'run', status: statusOf(checks), checks, effect_digest });
  }

  /** Runs the host's commands in the sandbox. The report is bound to the files, unless they changed meanwhile. */
  async verify(context: RunContext, subject: string, commands: VerifyCommand[]): Promise<VerificationReport> {
    const completion = this.latest;
    const checks: ReportCheck[] = [];
    const digests = new Set<string | undefined>();
    for (const { command, id = command, kind = 'command', description, required = true, timeoutMs } of commands) {
      const ran = await runCheck(context, command, timeoutMs);
      const { exitCode: exit_code, output } = ran;
      digests.add(completion?.recordCheck(ran));
      const check = { id, kind, description, required, exit_code };
      if (exit_code === 0) checks.push({ ...check, status: 'passed' });
      else checks.push({ ...check, status: 'failed', output: clip(output, OUTPUT_BYTES) });
    }
    const [effect_digest] = digests.size === 1 ? digests : [];
    const report: VerificationReport = { schema: SCHEMA, subject, status: statusOf(checks), checks, effect_digest };
    this.add(report);
    completion?.accept(report);
    return structuredClone(report);
  }

  /** The attestor's report, if it gives one that is well formed and about these very files. */
  async attest({ state, run }: RunContext, request: AttestationRequest): Promise<VerificationReport | undefined> {
    try {
      const ask = (signal: AbortSignal) => state.options.completionAttestor?.(request, signal);
      const { effect_digest } = request;
      const given = await withTimeout(CHECK_TIMEOUT_MS, ask, run.signal);
      if (!given) return undefined;
      if (given.schema !== SCHEMA || !Array.isArray(given.checks) || !given.checks.every((check) => check?.id))
        throw new Error(`its answer is no ${SCHEMA}`);
      if (given.effect_digest !== effect_digest) throw new Error("its report does not have these files' effect_digest");
      const report: VerificationReport = state.secrets.redactAll(JSON.parse(JSON.stringify(given)));
      if (!this.all.some((each) => JSON.stringify(each) === JSON.stringify(report))) this.add(report);
      return report;
    } catch (error) {
      run.signal.throwIfAborted();
      const message = `The attestor counts for nothing: ${A3sError.from(error).message}`;
      state.emit('notice', { level: 'warning', message: state.secrets.redact(message) });
      return undefined;
    }
  }
}
