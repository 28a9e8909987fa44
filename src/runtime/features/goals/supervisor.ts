import { setTimeout as sleep } from 'node:timers/promises';
import type { Extension } from '../../agent/extension.ts';
import type { RunResult } from '../../agent/run-result.ts';
import type { RunServices } from '../../agent/services.ts';
import { EXTENSION, PERFORM, type RunOptions } from '../../agent/session-handle.ts';
import { backoff, retry } from '../../base/async/retry.ts';
import { A3sError } from '../../base/errors.ts';
import type { Loop } from './loops/loop.ts';
import { meter } from './meter.ts';
import type { GoalNeeds, GoalSession } from './session.ts';

const POLL_MS = 250;
const MAX_DELAY_MS = 30_000;

export interface Progress {
  iteration: number;
  maxIterations: number;
  /** A few words, such as "verifying". */
  state: string;
  /** Today's, where there is a daily budget. */
  tokens: number;
  budget?: number;
}

export interface Supervision {
  onProgress?(progress: Progress): void;
  /** Awaited before each iteration, while the session is free. */
  between?(): Promise<void>;
}

/**
 * Takes a session through the steps of long work, and stops it when the loop's budget or kill switch says so.
 * All waiting happens inside a run, so that `Session.interrupt` always finds something to stop.
 */
export class Supervisor {
  readonly progress: Progress;
  /** By this work alone. */
  spent = 0;
  readonly #session: GoalSession;
  readonly #loop: Loop | undefined;
  readonly #onProgress: Supervision['onProgress'];
  #stopped: A3sError | undefined;

  constructor(session: GoalSession, { onProgress }: Supervision, loop?: Loop) {
    this.#session = session;
    this.#loop = loop;
    this.#onProgress = onProgress;
    const tokens = loop?.ledger.today() ?? 0;
    this.progress = { iteration: 0, maxIterations: 0, state: 'ready', tokens, budget: loop?.settings.tokensPerDay };
  }

  async supervise<T>(work: () => Promise<T>): Promise<T> {
    const count = meter(await this.perform(async ({ log }) => log));
    const unsubscribe = this.#session.subscribe((event) => this.#charge(count(event)));
    const timer = this.#loop && this.#watchKillSwitch(this.#loop);
    try {
      return await work();
    } catch (error) {
      throw this.#stopped ?? error;
    } finally {
      clearInterval(timer);
      unsubscribe();
    }
  }

  stop(reason: A3sError): void {
    if (this.#stopped) return;
    this.#stopped = reason;
    this.#session.cancel(reason.message);
  }

  report(change: Partial<Progress>): void {
    this.#onProgress?.({ ...Object.assign(this.progress, change) });
  }

  async perform<T>(work: (context: RunServices, needs: GoalNeeds) => Promise<T>): Promise<T> {
    if (this.#stopped) throw this.#stopped;
    return this.#session[PERFORM](async (context, needs) => {
      const result = await work(context, needs);
      context.run.signal.throwIfAborted();
      return result;
    });
  }

  /** One turn. The transcript shows `prompt`; only the model reads `briefing`. */
  async send(prompt: string, briefing: string, options: RunOptions = {}): Promise<RunResult> {
    const tasks = await this.perform(async (_, { tasks }) => {
      await this.#loop?.assertCanRun();
      return tasks;
    });
    let signal: AbortSignal | undefined;
    const extension: Extension = {
      ...options[EXTENSION],
      hook({ log, run }) {
        signal = run.signal;
        tasks.selfDirected.add(run);
        return { beforePrompt: () => log.tellModel(briefing) };
      },
    };
    if (this.#stopped) throw this.#stopped;
    const result = await this.#session.send(prompt, { ...options, [EXTENSION]: extension });
    signal?.throwIfAborted();
    return result;
  }

  /** Tries a step again while the model fails, with exponential backoff: 1, 2, 4 … 30 seconds. */
  retrying<T>(maxRetries: number, state: string, step: () => Promise<T>): Promise<T> {
    const attempt = () => {
      this.report({ state });
      return step();
    };
    const delayAfter = (error: unknown, retries: number) =>
      A3sError.from(error).code === 'MODEL_FAILED' && retries < maxRetries
        ? backoff(retries, 1000, MAX_DELAY_MS)
        : undefined;
    return retry(attempt, delayAfter, (ms) => {
      this.report({ state: `retrying in ${ms / 1000} s` });
      return this.perform(({ run: { signal } }) => sleep(ms, undefined, { signal }).catch(() => {}));
    });
  }

  #charge(tokens: number): void {
    if (tokens <= 0) return;
    this.spent += tokens;
    try {
      this.#loop?.ledger.add(tokens);
      this.report({ tokens: this.#loop?.ledger.today() ?? this.spent });
      this.#loop?.assertWithinBudget();
    } catch (error) {
      this.stop(A3sError.from(error));
    }
  }

  #watchKillSwitch(loop: Loop): NodeJS.Timeout {
    let failures = 0;
    const poll = () =>
      loop.assertNotKilled().then(
        () => (failures = 0),
        (thrown) => {
          // A file may be caught half saved. One that stays unreadable may be a mistyped kill switch.
          const error = A3sError.from(thrown);
          if (error.code === 'LOOP_KILLED' || ++failures > 1) this.stop(error);
        },
      );
    return setInterval(poll, POLL_MS);
  }
}

/** A maker that runs out of rounds has still done work that can be judged. */
export function unlessOutOfRounds(error: unknown): undefined {
  if (A3sError.from(error).code !== 'LIMIT_REACHED') throw error;
}
