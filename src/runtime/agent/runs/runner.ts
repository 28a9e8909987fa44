import { deferred } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { textIn } from '../../protocol/content.ts';
import type { RunStart } from '../../protocol/entries.ts';
import type { RunFailure } from '../../protocol/events.ts';
import { Run } from '../run.ts';
import type { SessionState } from '../state.ts';
import type { Job } from './execute-run.ts';
import type { RunExecutor } from './executor.ts';

const MAX_RECENT = 64;

/** A prompt's run, as the process that started it knows it. */
export interface StartedRun {
  run: Run;
  prompt: string;
  at: number;
  start?: RunStart;
  /** Resolves once its `start` is saved. */
  recorded: Promise<void>;
  finished: Promise<void>;
  failure?: RunFailure;
}

/** Lets a session do one thing at a time. */
export class Runner {
  current: Run | undefined;
  isClosed = false;
  readonly recent = new Map<string, StartedRun>();
  readonly #state: SessionState;
  readonly #executor: RunExecutor;

  constructor(state: SessionState, executor: RunExecutor) {
    this.#state = state;
    this.#executor = executor;
  }

  requireOpen(): void {
    if (this.isClosed) throw new A3sError('SESSION_CLOSED', 'The session is closed.');
  }

  /** Throws at once if the session is busy or closed. */
  occupy<T>(work: (run: Run) => Promise<T>, id?: string): Promise<T> {
    const { log } = this.#state;
    this.requireOpen();
    if (this.current)
      throw new A3sError('SESSION_BUSY', 'The session is busy.', 'Wait for the run, or steer or interrupt it.');
    const run = new Run(id ?? log.env.newId());
    this.current = run;
    log.runId = run.id;
    const result = work(run).finally(() => {
      this.current = undefined;
      log.runId = undefined;
      for (const { control } of run.steering.splice(0)) control.reject('NO_ACTIVE_RUN');
    });
    run.done = result.catch(() => {});
    return result;
  }

  /** Once started, a run always ends with `agent_end` or `error`. */
  start(job: Job & { id?: string }): StartedRun {
    const { log, secrets } = this.#state;
    const recorded = deferred<void>();
    const fail = (error: A3sError) => {
      started.failure = error;
      recorded.reject(error);
      throw error;
    };
    const work = (run: Run) => this.#executor.execute(run, job, recorded.resolve).catch(fail);
    const finished = this.occupy(work, job.id);
    const started: StartedRun = {
      run: this.current as Run,
      prompt: job.input ? secrets.redact(textIn(job.input)) : '',
      at: log.env.now(),
      start: job.start,
      recorded: recorded.promise,
      finished,
    };
    recorded.promise.catch(() => {});
    this.recent.set(started.run.id, started);
    const [oldest = ''] = this.recent.keys();
    if (this.recent.size > MAX_RECENT) this.recent.delete(oldest);
    return started;
  }

  /** The run of this id, if it is under way. */
  live(id: string): StartedRun | undefined {
    return this.current?.id === id ? this.recent.get(id) : undefined;
  }

  /** Goes on with the conversation's last run, if it is `id` and has not completed. One that is going on is joined. */
  resume(id: string): StartedRun | undefined {
    const last = this.#state.log.history.lastRun;
    const live = this.live(id);
    if (live?.start?.recovers !== undefined) return live;
    if (!this.current && !this.isClosed && (last?.id !== id || last.verification)) return undefined;
    return this.start({ id, start: { recovers: id } });
  }
}
