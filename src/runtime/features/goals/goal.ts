import { join } from 'node:path';
import type { RunResult } from '../../agent/run-result.ts';
import { A3sError } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import { slashed } from '../../base/platform.ts';
import { plural } from '../../base/strings.ts';
import { draftCheck, type Proposal } from './acceptance.ts';
import { type Findings, findingsText, gistOf, section } from './findings.ts';
import { brokenParts, changedTests, type FrozenChecks, refrozen } from './frozen-checks.ts';
import { reviewWork } from './gate.ts';
import { Loop } from './loops/loop.ts';
import { initGoalLoop } from './loops/patterns.ts';
import { type PrivateRecord, sessionRecord } from './loops/records.ts';
import type { GoalSession } from './session.ts';
import { type Supervision, Supervisor, unlessOutOfRounds } from './supervisor.ts';

const MAX_GOAL_BYTES = 16 * 1024;
const MAX_RETRIES = 10;
/** A goal has stalled after this many iterations in a row that changed no file. */
const MAX_IDLE_ITERATIONS = 3;

export type Approval = { approved: boolean } | { revise: string };

interface GoalHost extends Supervision {
  approve(proposal: Proposal): Promise<Approval>;
}

interface Saved extends Findings {
  loop: string;
  text: string;
  state: 'ready' | 'running' | 'paused' | 'achieved' | 'cancelled';
  /** Why it is paused. */
  reason?: string;
  iteration: number;
  /** Absent until the user has approved a check. The key is part of the stored format. */
  seal?: FrozenChecks;
}

/** A session's durable goal. `STATE.md` shows what is saved here, and is never read back. */
export class Goal {
  readonly #session: GoalSession;
  readonly #home: Home;
  readonly #record: PrivateRecord<Saved>;
  readonly #saved: Saved;
  #ending: 'cancelled' | 'cleared' | undefined;

  private constructor(session: GoalSession, home: Home, saved: Saved) {
    this.#session = session;
    this.#home = home;
    this.#record = sessionRecord(home, session, 'goal');
    this.#saved = saved;
  }

  static of(session: GoalSession, home: Home): Goal | undefined {
    const saved = sessionRecord<Saved>(home, session, 'goal').read();
    return saved && new Goal(session, home, saved);
  }

  static async create(session: GoalSession, home: Home, text: string): Promise<Goal> {
    if (Buffer.byteLength(text) > MAX_GOAL_BYTES)
      throw new A3sError('INVALID_ARGUMENT', 'A goal is at most 16 KiB.', 'Put the details in a file, and name it.');
    const { name } = await initGoalLoop(session.workspace, home, text);
    const goal = new Goal(session, home, { loop: name, text, state: 'ready', iteration: 0, evidence: [], gaps: [] });
    goal.#record.write(goal.#saved);
    return goal;
  }

  get status(): Readonly<Saved> {
    return this.#saved;
  }

  /** Neither achieved nor cancelled. */
  get isOpen(): boolean {
    return !['achieved', 'cancelled'].includes(this.#saved.state);
  }

  loop(): Promise<Loop> {
    return Loop.open(this.#session.workspace, this.#home, this.#saved.loop);
  }

  /** The parts of the checks that differ from what the user approved. */
  brokenParts(): string[] {
    const { seal } = this.#saved;
    return seal ? brokenParts(this.#session.workspace, seal) : [];
  }

  /** Only the user may do this. */
  acceptChangedChecks(): void {
    const { seal } = this.#saved;
    this.#save({ seal: seal && refrozen(this.#session.workspace, seal), gaps: [] });
  }

  /** The interruption that follows cancels the goal. Any other only pauses it. */
  cancel(): void {
    this.#ending ??= 'cancelled';
  }

  /** Forgets the goal. Its folder stays. */
  clear(): void {
    this.#ending = 'cleared';
    this.#record.remove();
  }

  /** Works until the goal is achieved, paused or cancelled. `status` then says which, and why. */
  async pursue(loop: Loop, host: GoalHost): Promise<void> {
    loop.assertTrusted();
    const release = loop.lease();
    const supervisor = new Supervisor(this.#session, host, loop);
    try {
      await supervisor.supervise(async () => {
        this.#save({ state: 'running', reason: undefined }, loop);
        const seal = this.#saved.seal ?? (await this.#agreeOnCheck(supervisor, host));
        this.#save({ seal }, loop);
        await this.#iterate(supervisor, loop, seal, host);
      });
    } catch (error) {
      const { code, explanation } = A3sError.from(error);
      const reason = code === 'CANCELLED' ? undefined : explanation;
      this.#save({ state: this.#ending ? 'cancelled' : 'paused', reason }, loop);
    } finally {
      release();
    }
    const { state, reason = '' } = this.#saved;
    loop.folder.log(`${state} · ${supervisor.spent} tokens ${reason}`);
  }

  async #agreeOnCheck(supervisor: Supervisor, host: GoalHost): Promise<FrozenChecks> {
    const written = new Set<string>();
    for (let request = `Write the acceptance check for this goal: ${this.#saved.text}`; ; ) {
      const draft = () => draftCheck(supervisor, request, written);
      const proposal = await supervisor.retrying(MAX_RETRIES, 'writing its check', draft);
      const answer = await host.approve(proposal);
      if ('revise' in answer) request = `Change the acceptance check: ${answer.revise}`;
      else if (answer.approved) return proposal.seal;
      else {
        this.cancel();
        throw new A3sError('CANCELLED', 'The check was not approved.');
      }
    }
  }

  async #iterate(supervisor: Supervisor, loop: Loop, seal: FrozenChecks, host: GoalHost): Promise<void> {
    const { maxIterations: cap } = loop.settings;
    const maxIterations = this.#saved.iteration + cap;
    const { text: goal } = this.#saved;
    let idleIterations = 0;
    await supervisor.perform(async ({ emit }) => emit('goal_extracted', { goal, checks: seal.commands }));
    while (this.#saved.iteration < maxIterations) {
      await host.between?.();
      await supervisor.perform(() => loop.assertCanRun());
      const iteration = this.#saved.iteration + 1;
      const wasBroken = this.brokenParts();
      this.#save({ iteration }, loop);
      supervisor.report({ iteration, maxIterations });
      const made = await supervisor.retrying(MAX_RETRIES, 'running', () =>
        this.#runMaker(supervisor, loop, seal, wasBroken),
      );
      const findings = await supervisor.retrying(MAX_RETRIES, 'verifying', () => this.#review(supervisor, loop, seal));
      this.#save(findings, loop);
      loop.folder.log(`iteration ${iteration} · ${findings.gaps[0] ?? 'verified'}`);
      const progress = { goal, iteration, max_iterations: maxIterations, ...findings };
      await supervisor.perform(async ({ emit }) => emit('goal_progress', progress));

      if (findings.gaps.length === 0) {
        supervisor.report({ state: 'verified' });
        await supervisor.perform(async ({ emit }) => emit('goal_achieved', { goal }));
        return this.#save({ state: 'achieved' }, loop);
      }
      const message = [`Iteration ${iteration} is not done:`, ...findings.gaps.map(gistOf)].join('\n');
      await supervisor.perform(async ({ emit }) => emit('notice', { level: 'warning', message }));
      if (wasBroken.length > 0 && this.brokenParts().length > 0)
        throw new A3sError('LOOP_INCOMPLETE', `The approved checks were changed: ${this.brokenParts().join(', ')}.`);
      idleIterations = made?.verificationStatus === 'unchanged' ? idleIterations + 1 : 0;
      if (idleIterations === MAX_IDLE_ITERATIONS)
        throw new A3sError(
          'LOOP_INCOMPLETE',
          `It has stalled: ${MAX_IDLE_ITERATIONS} iterations in a row changed no file.`,
          'Give the model a hint, and then resume it.',
        );
    }
    throw new A3sError('LOOP_INCOMPLETE', `It reached the cap of ${plural(cap, 'iteration')}.`);
  }

  #runMaker(
    supervisor: Supervisor,
    loop: Loop,
    { commands, files }: FrozenChecks,
    broken: string[],
  ): Promise<RunResult | undefined> {
    const { text, iteration, gaps } = this.#saved;
    const frozen = Object.keys(files);
    const briefing = [
      loop.instructions('maker'),
      section('Checks that a3s runs after your turn', commands),
      section('Frozen files', frozen.slice(0, 50)),
      section('Changed since the user approved them: put these back exactly', broken),
      section('Gaps after the last iteration', gaps),
    ].join('');
    const literal = (name: string) =>
      slashed(join(this.#session.workspace, name)).replace(/[^\p{L}\p{N}/ .:_-]/gu, '\\$&');
    const deny = frozen.filter((name) => !broken.includes(name)).map((name) => `edit(${literal(name)})`);
    const restriction = { source: 'the maker of a goal, whose check is frozen,', deny };
    return supervisor.send(`Goal, iteration ${iteration}: ${text}`, briefing, { restriction }).catch(unlessOutOfRounds);
  }

  #review(supervisor: Supervisor, loop: Loop, seal: FrozenChecks): Promise<Findings> {
    return supervisor.perform(async (context, needs) => {
      const tampering = (): Findings | undefined => {
        const broken = this.brokenParts();
        if (broken.length === 0) return undefined;
        const message = `The approved checks were changed, so they prove nothing: ${broken.join(', ')}.`;
        context.emit('notice', { level: 'warning', message });
        return { evidence: [], gaps: [message] };
      };
      const early = tampering();
      if (early) return early;
      const tests = changedTests(context.root, seal);
      const { evidence, gaps } = await reviewWork(context, needs, {
        checks: seal.commands,
        verifier: { name: 'verifier', description: '', prompt: () => loop.instructions('verifier') },
        request: `${this.#saved.text}\n${section('Existing tests that were changed or deleted', tests)}`,
      });
      if (tests.length > 0) evidence.push(`Existing tests were changed: ${tests.join(', ')}.`);
      return tampering() ?? { evidence, gaps };
    });
  }

  #save(change: Partial<Saved>, loop?: Loop): void {
    const saved = Object.assign(this.#saved, change);
    if (this.#ending !== 'cleared') this.#record.write(saved);
    const facts = [`State: ${saved.state}`, saved.reason ?? [], `Iteration: ${saved.iteration}`].flat();
    const checks = section('Checks', saved.seal?.commands ?? []);
    loop?.folder.write(
      'STATE.md',
      `# Goal\n\n${saved.text}\n${section('Status', facts)}${checks}${findingsText(saved)}`,
    );
  }
}
