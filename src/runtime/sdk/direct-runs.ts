import { Run } from '../agent/run.ts';
import type { Runner } from '../agent/runs/runner.ts';
import type { RunContext, SessionState } from '../agent/state.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { Engine } from './engine.ts';

/** The embedding program's direct calls that are under way. They may overlap each other and a prompt's run. */
export class DirectRuns {
  readonly #active = new Set<Run>();
  readonly #state: SessionState;
  readonly #runner: Runner;
  readonly #loadEngine: () => Promise<Engine>;

  constructor(state: SessionState, runner: Runner, loadEngine: () => Promise<Engine>) {
    this.#state = state;
    this.#runner = runner;
    this.#loadEngine = loadEngine;
  }

  get isBusy(): boolean {
    return this.#active.size > 0;
  }

  /** It shares the session's place in the scheduler, so a hook or a custom tool can make such a call during a run. */
  start<T>(work: (context: RunContext) => Promise<T>, model?: Model): Promise<T> {
    this.#runner.requireOpen();
    const run = new Run(this.#state.log.env.newId());
    const result = this.#state.permit.run(run.signal, async () =>
      work(await (await this.#loadEngine()).beside(run, model)),
    );
    this.#active.add(run);
    const ended = result.finally(() => this.#active.delete(run));
    run.done = ended.catch(() => {});
    return ended;
  }

  /** Resolves once they have ended. */
  interrupt(reason?: string, runs = [...this.#active]): Promise<unknown> {
    for (const run of runs) run.interrupt(reason);
    return Promise.all(runs.map(({ done }) => done));
  }

  /** `interrupt` ends only those that `call` started. */
  track<T>(call: () => T): { result: T; interrupt(): Promise<unknown> } {
    const earlier = new Set(this.#active);
    const result = call();
    const started = [...this.#active].filter((run) => !earlier.has(run));
    return { result, interrupt: () => this.interrupt(undefined, started) };
  }
}
