import type { Instrumented, LoopHook } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { displayPath } from '../../base/fs/paths.ts';
import type { Access } from '../../permissions/policy/decision.ts';
import type { Verification, VerificationReport } from '../../protocol/events.ts';
import type { ToolCall, ToolResult } from '../../protocol/messages.ts';
import type { Assessment } from './assessment.ts';
import { changedElsewhere, unseenChanges } from './changed-elsewhere.ts';
import type { CheckRun } from './check.ts';
import { definitionsOf } from './definitions.ts';
import { Effects } from './effects.ts';
import type { Outcome } from './evidence.ts';
import { MissingChecks } from './missing-checks.ts';
import { Observer } from './observer.ts';
import { outcomeOf } from './reports.ts';
import { listed, statusFrom } from './status.ts';
import type { Verify } from './verify.ts';

const MAX_REPAIR_ROUNDS = 3;
const MAX_LISTED = 200;

/** Gives a run its status from what really ran on the files as they end up. The model's words count for nothing. */
export class Completion implements LoopHook {
  readonly #context: RunServices;
  readonly #verify: Verify;
  /** The user's checks. Without them, each changed file's own are detected. */
  readonly #named: string[] | undefined;
  /** They are always run by a3s, and must pass. */
  readonly #required: boolean;
  readonly #effects: Effects;
  readonly #observer: Observer;
  readonly stopListening: () => void;
  readonly #missing: MissingChecks;
  #review: Verification['review'];
  #reviewed: string | undefined;
  /** Why the last scan of the files failed, if it did. */
  #scanError: string | undefined;
  #repairs = 0;
  #mayRemoveTests: boolean;
  /** The latest report on each subject, from `verifyCommands` or the attestor. */
  readonly #reports = new Map<string, VerificationReport>();
  #attested: string | undefined;

  constructor(context: RunServices, verify: Verify, previous?: Completion) {
    const { run, root, toolContext } = context;
    const required = verify.requiredChecks(run);
    const configured = toolContext.workspace.unsupported.checks ? [] : verify.settings.commands;
    this.#context = context;
    this.#verify = verify;
    this.#required = required.length > 0;
    this.#named = this.#required ? required : configured;
    this.#mayRemoveTests = verify.host.options.allowTestRemoval ?? false;
    this.#effects = new Effects(root, toolContext.watcher, toolContext.boundary.repository);
    this.#observer = new Observer(root, this.#named, this.#effects, previous ? previous.#observer : undefined);
    this.#missing = new MissingChecks(context, verify, this.#observer);
    this.stopListening = toolContext.checkpoints.onChanges(this.#effects.add);
    // Each follows the files until the next begins, so that checks made after its run can count.
    previous?.stopListening();
  }

  /** Takes note of a command that the host ran as a check. Gives the files' digest, unless the command changed them. */
  recordCheck(check: CheckRun): string | undefined {
    return this.#observer.record(check) ? this.#effects.digest : undefined;
  }

  accept(report: VerificationReport): void {
    this.#reports.set(report.subject, report);
  }

  async current(): Promise<Verification> {
    await this.#scan();
    return structuredClone(await this.#report());
  }

  /** The user says that the tests were meant to go. */
  allowTestRemoval(): void {
    this.#mayRemoveTests = true;
  }

  instrument(access: Access): Promise<Instrumented | undefined> {
    return this.#observer.instrument(access);
  }

  afterCall(access: Access, result: ToolResult): Promise<void> {
    return this.#observer.afterCall(access, result);
  }

  async afterResult(_: ToolCall, result: ToolResult): Promise<string[]> {
    return this.#observer.remarksOn(result);
  }

  async shouldContinue(): Promise<boolean> {
    const { log, run } = this.#context;
    await this.#scan();
    const hasChanges = this.#effects.changed().length > 0;
    const request =
      (hasChanges && (await this.#consultVerifier())) ||
      (this.#required ? await this.#runRequired() : undefined) ||
      (hasChanges && !(await this.#attest()) && !this.#required && (await this.#runMissing()));
    if (request) await log.tellModel(request);
    // The user may have written while a check ran.
    return Boolean(request) || (run.steering.length > 0 && !run.signal.aborted);
  }

  async runRequired(): Promise<void> {
    if (!this.#required) return;
    await this.#scan();
    await this.#runRequired();
  }

  async atEnd(): Promise<void> {
    await this.#scan();
    this.#context.run.verification = await this.#report().catch((error) => ({
      status: 'unverified',
      reason: `What changed could not be read: ${A3sError.from(error).message}`,
      checks: [],
    }));
    this.#verify.addRun(this.#context.run.verification);
  }

  async beforeRecovery(): Promise<void> {
    this.#effects.endRecall();
  }

  /** The files were followed only from the recovery on, which limits what the status can claim. */
  afterRecovery(changedBefore: string[]): void {
    const { run, root } = this.#context;
    const { status, checks } = run.verification;
    const doubt = (reason: string) => (run.verification = { ...run.verification, status: 'unverified', reason });
    // The record of changes stays on the machine that made them.
    if (status === 'unchanged') doubt('It may have changed files before it was resumed.');
    if (status !== 'verified') return;
    const commands = checks.map(({ command }) => command);
    const definitions = definitionsOf(root, commands);
    const touched = changedBefore.map((path) => displayPath(root, path)).find((name) => definitions.has(name));
    if (touched) doubt(`Before it was resumed it changed ${touched}, which defines the checks.`);
  }

  async #scan(): Promise<void> {
    const { checkpoints } = this.#context.toolContext;
    if (checkpoints.isPreparing) return;
    this.#scanError = await checkpoints.catchUp().then(
      () => undefined,
      (error) => A3sError.from(error).message,
    );
  }

  async #assess(): Promise<Assessment> {
    const { root, toolContext } = this.#context;
    return (await import('./assessment.ts')).assess({
      root,
      named: this.#named,
      areRequired: this.#required,
      effects: this.#effects,
      evidence: this.#observer.evidence,
      journal: toolContext.checkpoints.journal,
    });
  }

  /** Runs the checks that the model left out. A failure that the change may have caused goes back to it, once. */
  async #runMissing(): Promise<string | undefined> {
    const { mode, run } = this.#context;
    // A run that is given an empty list is one whose checks are not meant to pass yet.
    if (this.#verify.checksByRun.get(run)?.length === 0 || mode() === 'plan') return undefined;
    const failed = await this.#missing.run(() => this.#assess());
    if (failed.length === 0 || this.#repairs++ > 0) return undefined;
    const others = this.#effects.changedByOthers();
    const caution = others.length > 0 ? ` Someone else may have changed ${listed(others)}; leave that as it is.` : '';
    return `A check failed on your change. Fix what the change broke, and leave unrelated failures.${caution}\n\n${transcriptOf(failed)}`;
  }

  async #runRequired(): Promise<string | undefined> {
    const runAll = async (commands: string[]) => {
      for (const command of commands) this.#observer.record(await this.#verify.runCheck(this.#context, command));
      return this.#assess();
    };
    // A check that formats the files makes the others stale, so they get a second pass.
    const stale = (await runAll(this.#named ?? [])).outcomes.filter(({ result }) => result.status === 'stale');
    const { outcomes, redefined, tests } = await runAll(stale.map(({ check }) => check.command));
    const failed = outcomes.filter(({ result, run }) => result.status === 'failed' && !run?.isBlocked);
    const removed = this.#mayRemoveTests ? [] : tests.removed;
    if (failed.length + redefined.length + removed.length === 0 || ++this.#repairs > MAX_REPAIR_ROUNDS)
      return undefined;
    if (failed.length > 0)
      return `Required checks failed. Fix the cause; do not weaken the checks.\n\n${transcriptOf(failed)}`;
    return `You changed what the required checks do (${listed([...redefined, ...removed])}), so they prove nothing. Put that back, and fix the code instead.`;
  }

  /** A rejection goes back to the model once; the repaired work is then reviewed again. */
  async #consultVerifier(): Promise<string | undefined> {
    const { host, settings } = this.#verify;
    const { digest } = this.#effects;
    if (!(host.options.verifierEnabled ?? settings.verifier) || this.#reviewed === digest) return undefined;
    const isFirst = this.#review === undefined;
    this.#review = await (await import('./verifier.ts')).review(this.#context, this.#verify, this.#effects.changed());
    this.#reviewed = digest;
    return isFirst && !this.#review.approved
      ? `An independent review did not accept the change. Address it:\n\n${this.#review.text}`
      : undefined;
  }

  /** Asks the attestor, once for each state of the files. Gives true if a report proves them. */
  async #attest(): Promise<boolean> {
    const { log } = this.#context;
    const { digest } = this.#effects;
    if (this.#verify.host.options.completionAttestor && this.#attested !== digest) {
      this.#attested = digest;
      const checks = (await this.#assess()).outcomes.map(({ result }) => result);
      const about = { effect_digest: digest, changed_files: this.#effects.changed(), checks };
      const report = await this.#verify.attest(this.#context, { session_id: log.sessionId, ...about });
      if (report) this.accept(report);
      await this.#scan();
    }
    return this.#bound().some((report) => outcomeOf(report) === 'passed');
  }

  #bound(): VerificationReport[] {
    const digest = this.#reports.size > 0 && this.#effects.digest;
    return [...this.#reports.values()].filter(({ effect_digest }) => effect_digest === digest);
  }

  #unknowable(): string | undefined {
    const { run, toolContext } = this.#context;
    if (this.#scanError !== undefined) return `What changed could not be recorded: ${this.#scanError}`;
    const [elsewhere = unseenChanges.get(run)] = changedElsewhere(run).values();
    if (elsewhere) return elsewhere;
    return toolContext.workspace.unsupported.checks?.message;
  }

  async #report(): Promise<Verification> {
    const changed = [...new Set([...this.#effects.changed(), ...changedElsewhere(this.#context.run).keys()])];
    const doubtful_files = some(this.#effects.doubtful());
    if (changed.length === 0 && !this.#required && !this.#scanError && !unseenChanges.has(this.#context.run))
      return { status: 'unchanged', checks: [], doubtful_files };
    const assessment = await this.#assess();
    const { digest } = this.#effects;
    const reports = this.#bound();
    const found = statusFrom({
      ...assessment,
      areRequired: this.#required,
      reportOutcomes: reports.map(outcomeOf),
      unknowable: this.#unknowable(),
      skipped: this.#missing.skipped,
      isRejected: this.#review?.approved === false,
      mayRemoveTests: this.#mayRemoveTests,
    });
    const waiver =
      found.status === 'verified'
        ? undefined
        : this.#verify.host.options.completionWaivers?.find((each) => each.effect_digest === digest);
    return {
      ...(waiver ? { status: 'waived', reason: waiver.reason } : found),
      effect_digest: digest,
      checks: assessment.outcomes.map(({ result }) => result),
      changed_files: changed.slice(0, MAX_LISTED),
      changed_tests: assessment.tests.changed.slice(0, MAX_LISTED),
      removed_tests: this.#mayRemoveTests ? undefined : some(assessment.tests.removed),
      doubtful_files,
      review: this.#review,
      reports: reports.length > 0 ? reports : undefined,
    };
  }
}

const transcriptOf = (outcomes: Outcome[]): string =>
  outcomes.map(({ check, run }) => `$ ${check.command}\n${run?.output}`).join('\n\n');

const some = (names: string[]): string[] | undefined => (names.length > 0 ? names.slice(0, MAX_LISTED) : undefined);
