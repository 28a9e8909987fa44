import { join } from 'node:path';
import type { LoopHook } from '../../agent/extension.ts';
import { Run } from '../../agent/run.ts';
import type { RunServices } from '../../agent/services.ts';
import { deferred } from '../../base/async/deferred.ts';
import { reportIfInternal } from '../../base/diagnostics/crash-report.ts';
import type { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { swallow } from '../../base/logger.ts';
import type { Config } from '../../config/load.ts';
import type { AttemptProgress, Emit, EventEnvelopeV1, Verification } from '../../protocol/events.ts';
import type { FileDiff } from '../../protocol/file-diff.ts';
import type { Input } from '../../protocol/prompt.ts';
import type { Model } from '../../providers/models/resolve.ts';
import { lastReplyText, statusAfter } from '../subagents/child.ts';
import { Completion } from '../verify/completion.ts';
import type { Verify } from '../verify/verify.ts';
import { diffsOf } from '../worktrees/apply.ts';
import type { Worktree, WorktreeChange } from '../worktrees/worktree.ts';
import type { Worktrees } from '../worktrees/worktrees.ts';
import { usesDependencies } from './dependency-use.ts';

export interface AttemptResult extends Omit<AttemptProgress, 'status'> {
  /** Its last reply. */
  text: string;
  verification: Verification;
  /** Why it stopped before its end. */
  error?: string;
  /** The numbers of the attempts whose new tests it passed, its own included, and of those whose tests it failed. */
  passedTests: Integer[];
  failedTests: Integer[];
  /** Its folder, unless its worktree is removed. */
  path?: string;
}

export interface AttemptSetup {
  parent: RunServices;
  config: Config;
  verify: Verify;
  worktrees: Worktrees;
  input: Input;
  allow: string[];
  /** Settles once the attempts' sandboxes are no longer needed. */
  judged: Promise<void>;
}

/** One try at a prompt, in a worktree and a sandbox of its own. */
export class Attempt {
  readonly result: AttemptResult;
  worktree: Worktree | undefined;
  changes: WorktreeChange[] = [];
  failure: A3sError | undefined;
  /** For running more checks in its sandbox, from when it has finished. */
  services: RunServices | undefined;
  readonly #finished = deferred<void>();
  readonly #setup: AttemptSetup;
  readonly #model: Model;
  readonly #run: Run;
  readonly #log: RunServices['log'];
  #isBilled = false;

  constructor(setup: AttemptSetup, number: number, name: string, model: Model) {
    const { log } = setup.parent;
    this.#setup = setup;
    this.#model = model;
    this.#run = new Run(log.env.newId());
    this.#log = log.child(name);
    const nothing = { files: 0, added: 0, removed: 0, tokens: 0, text: '', passedTests: [], failedTests: [] };
    this.result = { number, name, model: model.ref, verification: this.#run.verification, ...nothing };
  }

  /** Its work has ended and is on record. */
  get finished(): Promise<void> {
    return this.#finished.promise;
  }

  /** Whether it ran to its end, changed something, and has proof. */
  get isVerified(): boolean {
    return !this.failure && this.changes.length > 0 && ['verified', 'waived'].includes(this.result.verification.status);
  }

  get outcome(): string {
    if (this.failure) return 'stopped';
    return this.changes.length > 0 ? this.result.verification.status : 'unchanged';
  }

  report(status: string): void {
    const { number, name, model, files, added, removed, tokens, cost } = this.result;
    this.#setup.parent.emit('attempt_progress', { number, name, model, status, files, added, removed, tokens, cost });
  }

  /** Never rejects. It ends once the attempts are judged. */
  async run(): Promise<void> {
    const { parent, verify, worktrees, input, allow, judged } = this.#setup;
    const { signal } = parent.run;
    const run = this.#run;
    const stop = () => run.stop(signal.reason);
    signal.addEventListener('abort', stop);
    verify.checksByRun.set(run, verify.checksByRun.get(parent.run));
    let copied: Promise<void> | undefined;
    try {
      this.report('checking out');
      const onProgress = (message: string) =>
        this.result.number === 1 && parent.emit('notice', { level: 'info', message });
      const worktree = await worktrees.open(this.result.name, { defersDependencies: true, onProgress, signal });
      this.worktree = worktree;
      worktree.update({ note: 'an attempt that has not finished' });
      // The model's first reply takes as long, and only its calls need them.
      copied = worktree.copyDependencies();
      copied.catch(() => {});
      const hook = this.#hook(worktree, copied);
      await parent.derive({ hook }).runChild({
        task: { id: this.result.name, agent: 'attempt' },
        run,
        log: this.#log,
        emit: this.#follow,
        input: { content: input.content },
        instructions: [
          `From here on you work alone, without subagents or questions, in ${worktree.info.path}, a copy of ${parent.root}. Use the copy for every path.`,
        ],
        model: this.#model,
        effort: parent.effort === 'ultracode' ? 'max' : parent.effort,
        mode: 'auto',
        restriction: { source: 'an attempt', deny: ['ask_user'] },
        worktree: worktree.info.path,
        // As for a turn of the session's own, the verifier may be a subagent.
        lastHook: (services) => new Completion({ ...services, task: undefined }, verify),
        fork: {
          allow,
          afterwards: async (services) => {
            await this.#finish();
            this.services = services;
            this.#finished.resolve();
            await judged;
          },
        },
      });
    } catch (error) {
      this.#fail(error);
      await copied?.catch(() => {});
      await this.#finish().catch(swallow('record an attempt'));
    } finally {
      signal.removeEventListener('abort', stop);
      this.#finished.resolve();
    }
  }

  #fail(error: unknown): void {
    const { parent, config } = this.#setup;
    const { signal } = this.#run;
    this.failure = reportIfInternal(signal.aborted ? signal.reason : error, 'an attempt', config.home);
    this.result.error = parent.secrets.redact(this.failure.message);
  }

  async #finish(): Promise<void> {
    const { parent } = this.#setup;
    const { spent } = this.#log.history;
    this.#count();
    Object.assign(this.result, { text: lastReplyText(this.#log), verification: this.#run.verification });
    await this.#log.close().catch(swallow("close an attempt's log"));
    if (spent.usage.total_tokens > 0 && !this.#isBilled) {
      this.#isBilled = true;
      await parent.log.append({ type: 'spent', ...spent });
    }
    this.changes = (await this.worktree?.changes()) ?? [];
    const diffs = await diffsOf(this.changes);
    Object.assign(this.result, { files: diffs.length, added: sum(diffs, 'added'), removed: sum(diffs, 'removed') });
    this.worktree?.update({ note: `an attempt by ${this.result.model}, ${this.outcome}` });
    this.report(this.outcome);
  }

  #count(): void {
    const { usage, cost } = this.#log.history.spent;
    Object.assign(this.result, { tokens: usage.total_tokens, cost });
  }

  readonly #follow: Emit = (type, payload) => {
    const event = { type, payload } as EventEnvelopeV1;
    if (event.type === 'notice' && event.payload.level === 'warning') this.#setup.parent.emit('notice', event.payload);
    const status = event.type === 'check_start' ? `check ${event.payload.command}` : statusAfter(event);
    if (!status) return;
    this.#count();
    this.report(status);
  };

  #hook({ info, top, record }: Worktree, copied: Promise<void>): LoopHook {
    const { result } = this;
    const wait = async () => {
      if (record.missing.length > 0) this.report('copying dependencies');
      await copied;
    };
    return {
      beforeRunning: (call) => {
        const missing = record.missing.map((path) => join(top, path));
        return missing.length > 0 && usesDependencies(call, info.path, missing) ? wait() : undefined;
      },
      shouldContinue: () => wait().then(() => false),
      /** The size so far is that of the edits. The exact one takes git, and comes at the end. */
      afterRound: (_, results) => {
        const diffs = results.flatMap(({ details }) => details?.diffs ?? []);
        result.files = this.#log.history.changedFiles.size;
        result.added += sum(diffs, 'added');
        result.removed += sum(diffs, 'removed');
      },
    };
  }
}

const sum = (diffs: FileDiff[], key: 'added' | 'removed'): number =>
  diffs.reduce((total, diff) => total + diff[key], 0);
