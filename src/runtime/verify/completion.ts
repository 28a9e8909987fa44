import { A3sError } from '../errors.ts';
import type { ToolResult } from '../model/types.ts';
import type { Access } from '../policy/verdict.ts';
import type { CheckResult, Verification } from '../session/events.ts';
import type { LoopHook } from '../session/loop.ts';
import type { RunContext } from '../session/state.ts';
import { checksOf, NOT_FOUND, runCheck } from './check.ts';
import { Effects } from './effects.ts';
import { definitionsOf, detectChecks, isSourceFile, isTestFile } from './project.ts';
import type { Recogniser } from './recognise.ts';
import { type VerificationReport, verdictOf } from './reports.ts';
import { statusFrom } from './status.ts';

const MAX_REPAIR_ROUNDS = 3;
const MAX_LISTED = 200;

export const completion = (context: RunContext): LoopHook => new Completion(context);

/** The status of work that the user starts, with no model to repair it. */
export async function withStatus(context: RunContext, work: () => Promise<ToolResult>): Promise<ToolResult> {
  const hook = new Completion(context);
  context.hooks.push(hook);
  const result = await work();
  // Checks that cannot run, or are interrupted, show in the status. The result must not be lost over them.
  if (!result.error) await hook.runRequired().catch(() => {});
  await hook.atEnd();
  return { ...result, details: { ...result.details, verification: context.run.verification } };
}

/** Gives a run its status from what really ran on the files as they end up. The model's words count for nothing. */
export class Completion implements LoopHook {
  readonly #context: RunContext;
  readonly #commands: string[];
  /** The host's checks are run by a3s, and must pass. Others are the model's to run. */
  readonly #required: boolean;
  readonly #definitions: Map<string, string>;
  readonly #effects: Effects;
  readonly stopListening: () => void;
  /** Each check's latest exit code, and the files that it ran on. */
  readonly #evidence = new Map<string, { exitCode: number | null; digest: string | undefined }>();
  #recognise: Recogniser | undefined;
  #review: Verification['review'];
  #reviewed: string | undefined;
  /** Why the last look at the files failed, if it did. */
  #blindness: string | undefined;
  #repairs = 0;
  /** The latest report on each subject, from `verifyCommands` or the attestor. */
  readonly #reports = new Map<string, VerificationReport>();
  #attested: string | undefined;

  constructor(context: RunContext) {
    const { state, bench } = context;
    const given = context.run.verify ?? state.options.verify ?? [];
    this.#context = context;
    this.#required = given.length > 0;
    this.#commands = this.#required ? given : bench.bucket ? [] : checksOf(state);
    this.#definitions = definitionsOf(state.root, this.#commands);
    this.#effects = new Effects(state.root, bench.tree, bench.boundary.repository);
    this.stopListening = bench.checkpoints.onChanges(this.#effects.add);
    // Each follows the files until the next begins, so that checks made after its run can count.
    const { reports } = context.extensions;
    reports.latest?.stopListening();
    reports.latest = this;
  }

  /** Takes note of a command that the host ran as a check. Gives the files' digest, unless the command changed them. */
  witnessCheck(command: string, exitCode: number | null): string | undefined {
    this.#witness(true, [command], exitCode);
    return this.#evidence.get(command)?.digest;
  }

  accept(report: VerificationReport): void {
    this.#reports.set(report.subject, report);
  }

  async current(): Promise<Verification> {
    await this.#look();
    return structuredClone(this.#report());
  }

  async afterCall(access: Access, { details, error }: ToolResult): Promise<void> {
    const exitCode = error === 'timeout' || error === 'interrupted' ? undefined : details?.exitCode;
    const isCandidate = access.kind === 'shell' && !access.background && this.#commands.length > 0;
    if (isCandidate)
      this.#recognise ??= (await import('./recognise.ts')).recogniserOf(this.#commands, this.#context.state.root);
    const found = isCandidate ? this.#recognise?.(access.command, exitCode === 0) : undefined;
    this.#witness(found?.onlyChecks ?? false, exitCode === undefined ? [] : (found?.proven ?? []), exitCode ?? null);
  }

  async carryOn(): Promise<boolean> {
    const { state } = this.#context;
    await this.#look();
    const hasChanges = this.#effects.changed().length > 0;
    const request =
      (hasChanges && (await this.#consultVerifier())) ||
      (this.#required ? await this.#runChecks() : undefined) ||
      (hasChanges && !(await this.#attest()) && !this.#required && (await this.#runDue()));
    if (request) await state.log.tellModel(request);
    return Boolean(request);
  }

  async runRequired(): Promise<void> {
    if (!this.#required) return;
    await this.#look();
    await this.#runChecks();
  }

  async atEnd(): Promise<void> {
    await this.#look();
    this.#context.run.verification = this.#report();
    this.#context.extensions.reports.addRun(this.#context.run.verification);
  }

  async #look(): Promise<void> {
    this.#blindness = await this.#context.bench.checkpoints.catchUp().then(
      () => undefined,
      (error) => A3sError.from(error).message,
    );
  }

  #witness(onlyChecks: boolean, commands: string[], exitCode: number | null): void {
    const settled = this.#effects.endCall(onlyChecks, (name) => isSourceFile(name) || this.#definitions.has(name));
    for (const command of commands)
      this.#evidence.set(command, { exitCode, digest: settled ? this.#effects.digest : undefined });
  }

  #results(): CheckResult[] {
    const { digest } = this.#effects;
    return this.#commands.map((command) => {
      const evidence = this.#evidence.get(command);
      const exit_code = evidence?.exitCode ?? null;
      // The shell's "command not found" is no verdict on the work.
      if (!evidence || (exit_code === NOT_FOUND && !this.#required)) return { command, status: 'not_run', exit_code };
      if (evidence.digest !== digest) return { command, status: 'stale', exit_code };
      return { command, status: exit_code === 0 ? 'passed' : 'failed', exit_code };
    });
  }

  /** Runs the checks that the model left out, where it could have run them unasked. A failure goes back once. */
  async #runDue(): Promise<string | undefined> {
    const { run, bench } = this.#context;
    // A run that is given an empty list is one whose checks are not meant to pass yet.
    if (run.verify?.length === 0) return undefined;
    const failures: string[] = [];
    for (const { command, status } of this.#results()) {
      if (status !== 'stale' && this.#evidence.has(command)) continue;
      const { decision } = await bench.judge('bash', { kind: 'shell', command, unsandboxed: false });
      if (decision !== 'allow') continue;
      const { exitCode, output } = await runCheck(this.#context, command, 120_000);
      this.#witness(true, [command], exitCode);
      if (exitCode && exitCode !== NOT_FOUND) failures.push(`$ ${command}\n${output}`);
    }
    if (failures.length === 0 || this.#repairs++ > 0) return undefined;
    return `a3s ran the checks on your change. Fix what it broke; leave unrelated failures.\n\n${failures.join('\n\n')}`;
  }

  async #runChecks(): Promise<string | undefined> {
    const outputs = new Map<string, string>();
    // A check that formats the files makes the others stale, so they get a second pass.
    for (const pass of [1, 2]) {
      for (const { command } of this.#results().filter(({ status }) => pass === 1 || status === 'stale')) {
        const { exitCode, output } = await runCheck(this.#context, command);
        this.#witness(true, [command], exitCode);
        outputs.set(command, output);
      }
    }
    const failed = this.#results().filter(({ status }) => status === 'failed');
    const redefined = this.#redefined();
    if (failed.length + redefined.length === 0 || ++this.#repairs > MAX_REPAIR_ROUNDS) return undefined;
    if (failed.length === 0)
      return `You changed what the required checks do (${redefined.join(', ')}), so they prove nothing. Put that back, and fix the code instead.`;
    return `Required checks failed. Fix the cause; do not weaken the checks.\n\n${failed.map(({ command }) => `$ ${command}\n${outputs.get(command)}`).join('\n\n')}`;
  }

  /** A rejection goes back to the model once; the repaired work is then reviewed again. */
  async #consultVerifier(): Promise<string | undefined> {
    const { state } = this.#context;
    const { digest } = this.#effects;
    if (!(state.options.verifierEnabled ?? state.config.settings.verify?.verifier) || this.#reviewed === digest)
      return undefined;
    const isFirst = this.#review === undefined;
    this.#review = await (await import('./verifier.ts')).review(this.#context, this.#effects.changed());
    this.#reviewed = digest;
    return isFirst && !this.#review.approved
      ? `An independent review did not accept the change. Address it:\n\n${this.#review.text}`
      : undefined;
  }

  /** Asks the attestor, once for each state of the files. Gives true if a report proves them. */
  async #attest(): Promise<boolean> {
    const { state, extensions } = this.#context;
    const { digest } = this.#effects;
    if (state.options.completionAttestor && this.#attested !== digest) {
      this.#attested = digest;
      const about = { effect_digest: digest, changed_files: this.#effects.changed(), checks: this.#results() };
      const report = await extensions.reports.attest(this.#context, { session_id: state.log.sessionId, ...about });
      if (report) this.accept(report);
      await this.#look();
    }
    return this.#bound().some((report) => verdictOf(report) === 'passed');
  }

  #bound(): VerificationReport[] {
    const digest = this.#reports.size > 0 && this.#effects.digest;
    return [...this.#reports.values()].filter(({ effect_digest }) => effect_digest === digest);
  }

  #redefined(): string[] {
    const now = definitionsOf(this.#context.state.root, this.#commands);
    return [...new Set([...now.keys(), ...this.#definitions.keys()])].filter(
      (name) => now.get(name) !== this.#definitions.get(name),
    );
  }

  #unknowable(): string | undefined {
    const { run, bench } = this.#context;
    if (this.#blindness !== undefined) return `What changed could not be recorded: ${this.#blindness}`;
    if (run.changedElsewhere.size > 0) return "A fleet's workers changed files, and no one process saw all of it.";
    return bench.bucket ? 'No check can run on a bucket.' : undefined;
  }

  #report(): Verification {
    const { changedElsewhere } = this.#context.run;
    const changed = [...new Set([...this.#effects.changed(), ...changedElsewhere])];
    if (changed.length === 0 && !this.#required && !this.#blindness) return { status: 'unchanged', checks: [] };
    const { digest } = this.#effects;
    const checks = this.#results();
    const reports = this.#bound();
    const { status, reason } = statusFrom({
      checks,
      areRequired: this.#required,
      redefined: this.#redefined(),
      verdicts: reports.map(verdictOf),
      unknowable: this.#unknowable(),
      wroteOwnChecks: checks.length === 0 && detectChecks(this.#context.state.root).length > 0,
      isRejected: this.#review?.approved === false,
    });
    const waiver =
      status === 'verified'
        ? undefined
        : this.#context.state.options.completionWaivers?.find((each) => each.effect_digest === digest);
    return {
      status: waiver ? 'waived' : status,
      reason: waiver?.reason ?? reason,
      effect_digest: digest,
      checks,
      changed_files: changed.slice(0, MAX_LISTED),
      changed_tests: this.#effects.changed(true).filter(isTestFile).slice(0, MAX_LISTED),
      review: this.#review,
      reports: reports.length > 0 ? reports : undefined,
    };
  }
}
