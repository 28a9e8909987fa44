import type { RunServices } from '../../agent/services.ts';
import type { ToolCall } from '../../protocol/messages.ts';
import type { Assessment } from './assessment.ts';
import type { CheckServices } from './check.ts';
import type { Outcome } from './evidence.ts';
import type { Observer } from './observer.ts';
import type { Verify } from './verify.ts';

export const DEFAULT_TIMEOUT_SECONDS = 120;
/** A check that formats the files makes itself and the others stale, so each gets a second turn. */
const MAX_TURNS = 2;
const SKIPPED_BY_USER = 'You skipped it.';

type Services = CheckServices & Pick<RunServices, 'log' | 'interactions' | 'checkPermission' | 'screenCall'>;

/** Why a check may not run, or what its approval opens to it. */
type Permission = { refusal: string } | { refusal?: undefined; opens: string[] | undefined };

/** Runs the checks that the model left out, with the model's rights and no more. */
export class MissingChecks {
  /** Why a check was not run to its end, by its command. It is not tried again. */
  readonly skipped = new Map<string, string>();
  readonly #context: Services;
  readonly #verify: Verify;
  readonly #observer: Observer;
  readonly #permissions = new Map<string, Permission>();

  constructor(context: Services, verify: Verify, observer: Observer) {
    this.#verify = verify;
    this.#context = context;
    this.#observer = observer;
  }

  get #isWatched(): boolean {
    const { offerChecks, confirmationPolicy } = this.#verify.host.options;
    return Boolean(offerChecks && confirmationPolicy?.enabled);
  }

  /** Gives those that failed, unless that is not the change's doing. */
  async run(assess: () => Promise<Assessment>): Promise<Outcome[]> {
    const { run } = this.#context;
    const turns = new Map<string, number>();
    const isDue = ({ check: { command }, result: { status }, run: last }: Outcome) => {
      // If the check as written found no program to run, or the sandbox stopped it, that would happen again.
      const isOpen =
        status === 'not_run'
          ? !last || (last.invocation && !last.isBlocked)
          : status === 'stale' || status === 'partial';
      return isOpen && !this.skipped.has(command) && (turns.get(command) ?? 0) < MAX_TURNS;
    };

    let assessment = await assess();
    if (assessment.isOnlyProse) return [];
    for (let due = assessment.outcomes.find(isDue); due; due = assessment.outcomes.find(isDue)) {
      const { command } = due.check;
      turns.set(command, (turns.get(command) ?? 0) + 1);
      try {
        await this.#runOne(command);
      } catch (error) {
        // The answer is complete, so a user who is watching stops only the checks.
        if (!this.#isWatched || run.signal.reason?.code !== 'CANCELLED') throw error;
        this.#observer.interrupted();
        for (const { check } of [due, ...assessment.outcomes.filter(isDue)])
          this.skipped.set(check.command, SKIPPED_BY_USER);
        return [];
      }
      assessment = await assess();
    }
    const { outcomes, excuseFor } = assessment;
    return outcomes.filter(
      (each) => turns.has(each.check.command) && each.result.status === 'failed' && !excuseFor(each),
    );
  }

  async #runOne(command: string): Promise<void> {
    const { grants } = this.#verify.host;
    const permission = this.#permissions.get(command) ?? (await this.#requestPermission(command));
    this.#permissions.set(command, permission);
    if (permission.refusal !== undefined) return void this.skipped.set(command, permission.refusal);
    const seconds = this.#verify.settings.timeout ?? DEFAULT_TIMEOUT_SECONDS;
    const check = await grants.withTemporary(permission.opens, () =>
      this.#verify.runCheck(this.#context, command, seconds * 1000),
    );
    this.#observer.record(check);
    if (check.exitCode === null)
      this.skipped.set(command, `It was stopped after ${seconds} s; verify.timeout can allow more.`);
  }

  async #requestPermission(command: string): Promise<Permission> {
    const { log, run, interactions, checkPermission, screenCall } = this.#context;
    const call: ToolCall = { type: 'tool_call', id: `check_${log.env.newId()}`, name: 'bash', args: { command } };
    const decide = () => checkPermission('bash', { kind: 'shell', command, unsandboxed: false });
    const { decision, reason, problem, confinement, grants, opens, crossesBoundary = false } = await decide();
    if (problem || (confinement === 'none' && !this.#verify.host.sandboxOff))
      return { refusal: 'It cannot run in the sandbox.' };
    if (decision === 'deny') return { refusal: reason ?? 'It is not allowed.' };
    if (decision === 'ask' && !this.#isWatched) return { refusal: 'It needs approval.' };
    const { denial, args, question } = await screenCall(call, run.signal);
    if (question) return { refusal: question };
    if (denial || (args && args.command !== command)) return { refusal: denial?.reason ?? 'A hook would change it.' };
    if (decision === 'allow') return { opens };

    const request = {
      tool_id: call.id,
      tool_name: call.name,
      args: call.args,
      reason: ['This check has not run on the change. No or Esc skips it.', reason ?? []].flat().join(' '),
      grants,
      crosses_boundary: crossesBoundary,
      sandboxed: confinement !== 'none',
    };
    const isCovered = async () => (await decide()).decision === 'allow';
    return (await interactions.confirm(request, run.signal, isCovered)) ? { refusal: SKIPPED_BY_USER } : { opens };
  }
}
