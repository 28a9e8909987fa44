import type { Extension, LoopHook } from '../../agent/extension.ts';
import { clip } from '../../agent/output/truncate.ts';
import type { Run } from '../../agent/run.ts';
import type { RunServices } from '../../agent/services.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import type { Config } from '../../config/load.ts';
import type { Grants } from '../../permissions/rules/grants.ts';
import type { ReportCheck, Verification, VerificationReport } from '../../protocol/events.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { confinementFor } from '../../protocol/modes.ts';
import type { Evaluations } from '../evaluations/evaluations.ts';
import type { Tasks } from '../subagents/tasks.ts';
import { announceChecks } from './announce.ts';
import { CHECK_TIMEOUT_MS, type CheckRun, type CheckServices, runCheck } from './check.ts';
import { Completion } from './completion.ts';
import { DEFAULT_TIMEOUT_SECONDS } from './missing-checks.ts';
import { type AttestationRequest, type CompletionAttestor, SCHEMA, statusOf, type VerifyCommand } from './reports.ts';

const MAX_KEPT = 200;
const OUTPUT_BYTES = 4000;

export interface VerifyOptions {
  /** Commands that must pass before a run counts as done. */
  verify?: string[];
  /** A person is watching: a check that needs approval is offered to them, and a cancel during one only skips it. */
  offerChecks?: boolean;
  /** A run that removes tests, and would otherwise be verified, is `waived`. */
  allowTestRemoval?: boolean;
  /** After a change, a fresh read-only turn reviews it. */
  verifierEnabled?: boolean;
  /** A run whose files end up with one of these digests is `waived` instead of failed or unverified. */
  completionWaivers?: { effect_digest: string; reason: string }[];
  completionAttestor?: CompletionAttestor;
}

interface VerifyHost {
  config: Config;
  options: VerifyOptions & { confirmationPolicy?: { enabled?: boolean } };
  grants: Grants;
  sandboxOff: boolean;
}

/** A session's verification reports, and the completion gate of its latest run, which later checks can still speak to. */
export class Verify implements Extension {
  readonly reports: VerificationReport[] = [];
  readonly host: VerifyHost;
  readonly tasks: Tasks;
  readonly evaluations: Evaluations;
  /** Checks that must pass in one run, in place of the session's. */
  readonly checksByRun = new WeakMap<Run, string[] | undefined>();
  #latest: Completion | undefined;
  #wasUndone = false;

  constructor(host: VerifyHost, tasks: Tasks, evaluations: Evaluations) {
    this.host = host;
    this.tasks = tasks;
    this.evaluations = evaluations;
  }

  get settings() {
    return this.host.config.settings.verify ?? {};
  }

  hook(context: RunServices): LoopHook {
    return { beforePrompt: () => announceChecks(context, this) };
  }

  /** The last hook of a session's own run. */
  completion = (context: RunServices): Completion => {
    this.#latest = new Completion(context, this, this.#latest);
    return this.#latest;
  };

  /** The status of work that the user starts, with no model to repair it. */
  async withStatus(context: RunServices, work: () => Promise<ToolResult>): Promise<ToolResult> {
    const hook = this.completion(context);
    context.addHook(hook);
    const result = await work();
    // Checks that cannot run, or are interrupted, show in the status. The result must not be lost over them.
    if (!result.error) await hook.runRequired().catch(swallow('run the required checks'));
    await hook.atEnd();
    return { ...result, details: { ...result.details, verification: context.run.verification } };
  }

  requiredChecks(run: Run): string[] {
    return this.checksByRun.get(run) ?? this.host.options.verify ?? [];
  }

  /** Required checks have more time than those that a3s picks. */
  timeoutFor(run: Run): number {
    return this.requiredChecks(run).length > 0
      ? CHECK_TIMEOUT_MS
      : (this.settings.timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000;
  }

  runCheck(context: CheckServices, command: string, timeoutMs?: number): Promise<CheckRun> {
    const confinement = confinementFor({ mode: context.mode(), sandboxOff: this.host.sandboxOff });
    return runCheck(context, confinement, command, timeoutMs);
  }

  /** The user accepts that the latest run removed tests. Gives its status after that. */
  async waiveTestRemoval(): Promise<Verification> {
    const completion = this.#latest;
    if (!completion || !(await completion.current()).removed_tests)
      throw new A3sError(
        'INVALID_ARGUMENT',
        'There is nothing to waive: no turn has removed tests since the last prompt, undo or resume.',
      );
    completion.allowTestRemoval();
    return completion.current();
  }

  add(report: VerificationReport): void {
    if (this.reports.push(report) > MAX_KEPT) this.reports.shift();
  }

  /** The latest run's status on the files as they are, or as it was stored. */
  async summary(stored: Verification | undefined): Promise<Verification> {
    return (await this.#latest?.current()) ?? ((!this.#wasUndone && stored) || { status: 'unchanged', checks: [] });
  }

  /** After an undo or a rewind, the files are no longer that run's. */
  forgetRun(): void {
    this.#latest?.stopListening();
    this.#latest = undefined;
    this.#wasUndone = true;
  }

  /** The run's files are those that were checked elsewhere, with this result. */
  adopt(run: Run, verification: Verification): void {
    this.forgetRun();
    this.#wasUndone = false;
    run.verification = verification;
    this.addRun(verification);
  }

  async close(): Promise<void> {
    this.#latest?.stopListening();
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
  async runCommands(context: CheckServices, subject: string, commands: VerifyCommand[]): Promise<VerificationReport> {
    const completion = this.#latest;
    const checks: ReportCheck[] = [];
    const digests = new Set<string | undefined>();
    for (const { command, id = command, kind = 'command', description, required = true, timeoutMs } of commands) {
      const ran = await this.runCheck(context, command, timeoutMs);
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
  async attest(
    { run, emit, secrets }: Pick<RunServices, 'run' | 'emit' | 'secrets'>,
    request: AttestationRequest,
  ): Promise<VerificationReport | undefined> {
    try {
      const ask = (signal: AbortSignal) => this.host.options.completionAttestor?.(request, signal);
      const { effect_digest } = request;
      const given = await withTimeout(CHECK_TIMEOUT_MS, ask, run.signal);
      if (!given) return undefined;
      if (given.schema !== SCHEMA || !Array.isArray(given.checks) || !given.checks.every((check) => check?.id))
        throw new Error(`its answer is no ${SCHEMA}`);
      if (given.effect_digest !== effect_digest) throw new Error("its report does not have these files' effect_digest");
      const report: VerificationReport = secrets.redactAll(JSON.parse(JSON.stringify(given)));
      if (!this.reports.some((each) => JSON.stringify(each) === JSON.stringify(report))) this.add(report);
      return report;
    } catch (error) {
      run.signal.throwIfAborted();
      const message = `The attestor counts for nothing: ${A3sError.from(error).message}`;
      emit('notice', { level: 'warning', message: secrets.redact(message) });
      return undefined;
    }
  }
}
