import type { SessionStatus } from '../agent/context/breakdown.ts';
import { Interactions } from '../agent/interactions.ts';
import { replay } from '../agent/log/event-projector.ts';
import { Run } from '../agent/run.ts';
import type { RunExecutor } from '../agent/runs/executor.ts';
import { type RunResult, Tally } from '../agent/runs/result.ts';
import { Runner, type StartedRun } from '../agent/runs/runner.ts';
import type { RunContext, SessionState } from '../agent/state.ts';
import { A3sError } from '../base/errors.ts';
import { callback, choice, optional, text, words } from '../base/validate.ts';
import { Grants } from '../permissions/rules/grants.ts';
import { EFFORTS, type Effort } from '../protocol/effort.ts';
import { EventStream } from '../protocol/event-stream.ts';
import type { Emit, EventEnvelopeV1 } from '../protocol/events.ts';
import type { Message } from '../protocol/messages.ts';
import { MODES, type Mode } from '../protocol/modes.ts';
import { inputOf, type Prompt } from '../protocol/prompt.ts';
import type { Model } from '../providers/models/resolve.ts';
import type { Engine } from './engine.ts';
import { runExecutorFor } from './executors.ts';
import { type GivenMessage, messagesOf } from './given-history.ts';
import type { RunOptions } from './options.ts';
import { checkRunOptions } from './options.ts';

export type SessionSetup = Omit<SessionState, 'emit' | 'subscribe' | 'interactions' | 'grants'>;

/** What a session asks of its agent. */
interface Owner {
  modelNamed(ref: string): Model;
  forget(): void;
}

/** A session's prompts and settings. It does one thing at a time, and reports all of it as events. */
export class Conversation {
  protected readonly state: SessionState;
  readonly #events = new EventStream();
  protected readonly runner: Runner;
  readonly #executor: RunExecutor;
  readonly #owner: Owner;
  #engine: Promise<Engine> | undefined;
  #closing: Promise<void> | undefined;

  /** Made by `Agent`. */
  constructor(setup: SessionSetup, owner: Owner) {
    const { log, permit, options } = setup;
    const emit: Emit = (type, payload) => {
      const run = this.runner.current;
      run?.follow(type, payload);
      this.#events.publish(type, payload, { session_id: this.id, run_id: run?.id, timestamp_ms: log.env.now() });
    };
    const grants = new Grants(setup.root, setup.config);
    const interactions = new Interactions({ emit, grants, log, permit }, options.confirmationPolicy);
    this.state = { ...setup, emit, interactions, grants, subscribe: this.subscribe.bind(this) };
    this.#executor = runExecutorFor(this.state, () => this.loadEngine());
    this.runner = new Runner(this.state, this.#executor);
    this.#owner = owner;
    log.emitTo(emit);
  }

  get id(): string {
    return this.state.log.sessionId;
  }

  get sessionId(): string {
    return this.id;
  }

  get workspace(): string {
    return this.state.root;
  }

  /** False until the first prompt: there is nothing to resume before it. */
  get isSaved(): boolean {
    return this.state.log.history.workspace !== undefined;
  }

  get settings(): { model: string; credentialSource: string; effort: Effort; mode: Mode } {
    const { model, effort, mode } = this.state;
    return { model: model.ref, credentialSource: model.credentialSource, effort, mode };
  }

  /** The conversation as the model is sent it. */
  history(): Message[] {
    return structuredClone(this.state.log.conversation.messages);
  }

  /** Hears every event from now on. Gives the function that ends the subscription. A throw ends the run. */
  subscribe(listener: (event: EventEnvelopeV1) => void): () => void {
    callback(listener, 'The listener');
    let hasFailed = false;
    return this.#events.subscribe((event) => {
      try {
        listener(event);
      } catch (error) {
        // Thrown on, it would keep the event from the other listeners, and leave a step half done.
        const message = this.state.secrets.redact(`An event listener failed: ${A3sError.from(error).message}`);
        this.runner.current?.stop(new A3sError('CALLBACK_FAILED', message));
        if (!hasFailed) queueMicrotask(() => this.state.emit('notice', { level: 'warning', message }));
        hasFailed = true;
      }
    });
  }

  /** The session so far, as the events that draw it. */
  async replay(): Promise<EventEnvelopeV1[]> {
    return replay(await this.state.log.entries(), this.id);
  }

  /**
   * Runs a prompt to its end. A run that fails or is interrupted rejects with an `A3sError`.
   * Given a history, it runs on that, and the conversation stays as it was.
   */
  async send(prompt: Prompt, historyOrOptions?: GivenMessage[] | RunOptions | null): Promise<RunResult> {
    const { finished } = this.#start(prompt, historyOrOptions);
    const tally = new Tally();
    await finished.finally(this.subscribe((event) => tally.add(event)));
    return tally.result as RunResult;
  }

  /** Runs a prompt and gives its events. The last is `agent_end` or `error`. Leaving early interrupts the run. */
  async stream(
    prompt: Prompt,
    historyOrOptions?: GivenMessage[] | RunOptions | null,
  ): Promise<AsyncGenerator<EventEnvelopeV1>> {
    const { run } = this.#start(prompt, historyOrOptions);
    return this.#events.untilRunEnds(() => {
      run.interrupt();
      return run.done;
    });
  }

  /** Stops the run and all subagents, and resolves once commands have ended and results are saved. False if idle. */
  async cancel(reason?: string): Promise<boolean> {
    const run = this.runner.current;
    run?.interrupt(reason);
    await Promise.all([run?.done, this.#ifLoaded(({ extensions }) => extensions.tasks.close())]);
    return run !== undefined;
  }

  /** Resolves once all is in the store. Every step is saved anyway: this adds an empty session, and what a failure left. */
  async save(): Promise<void> {
    const { log, root } = this.state;
    this.runner.requireOpen();
    await log.begin(root);
    if (!this.runner.current) await this.#executor.saveChoice?.(this.state);
    await log.save();
  }

  /**
   * For a3s's own features: runs `work` as a run that has no prompt. `cancel` aborts its signal.
   * Work that `onlyWaits`, as for another session, takes no permit from the scheduler.
   */
  async perform<T>(work: (context: RunContext) => Promise<T>, { onlyWaits = false } = {}): Promise<T> {
    const begin = async (run: Run) => work(await (await this.loadEngine()).begin(run));
    return onlyWaits ? this.unscheduled(begin) : this.exclusively(begin);
  }

  /** Tells the model something with the next prompt. No transcript shows it. */
  async tell(text: string): Promise<void> {
    const { log, root } = this.state;
    words(text, 'The note');
    await this.unscheduled(async () => {
      await log.begin(root);
      await log.closeOpenCalls();
      await log.tellModel(text);
    });
  }

  async status(): Promise<SessionStatus> {
    return (await this.loadEngine()).status();
  }

  /** Replaces the history by a summary. Gives false if there is nothing to summarise. */
  async compact(focus?: string): Promise<boolean> {
    optional(text)(focus, 'The focus');
    return this.exclusively(async (run) => (await this.loadEngine()).compact(run, focus));
  }

  /** Takes effect at the next tool call. */
  setMode(mode: Mode): void {
    choice(MODES)(mode, 'The mode');
    this.state.mode = mode;
    this.state.emit('agent_mode_changed', { mode });
  }

  async setModel(ref: string): Promise<void> {
    text(ref, 'The model');
    await this.#choose({ model: this.#owner.modelNamed(ref) });
  }

  async setEffort(effort: Effort): Promise<void> {
    choice(EFFORTS)(effort, 'The effort');
    await this.#choose({ effort });
  }

  /** Loads what the first prompt needs, for a host with time to spare. It starts no process and sends nothing. */
  async warmUp(): Promise<void> {
    await (await this.loadEngine()).warmUp(new Run());
  }

  /** For a host whose user is typing. Git's status for the first message is fetched meanwhile, and kept for two seconds. */
  async expectPrompt(): Promise<void> {
    (await this.loadEngine()).expectPrompt();
  }

  /** Ends the run and every process that the session started. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.runner.isClosed = true;
      await this.cancel();
      this.#owner.forget();
      await Promise.all([this.state.log.close(), this.#ifLoaded((engine) => engine.close())]);
    })();
    return this.#closing;
  }

  #start(prompt: Prompt, given: GivenMessage[] | RunOptions | null | undefined): StartedRun {
    if (Array.isArray(given)) return this.runner.start({ input: inputOf(prompt), history: messagesOf(given) });
    checkRunOptions(given ?? {}, 'options');
    return this.runner.start({ input: { ...inputOf(prompt), options: given ?? undefined } });
  }

  protected requireOpen(): void {
    this.runner.requireOpen();
  }

  /** Runs `work` in its turn among the agent's sessions. Throws at once if this one is busy or closed. */
  protected exclusively<T>(work: (run: Run) => Promise<T>): Promise<T> {
    return this.unscheduled((run) => this.state.permit.run(run.signal, () => work(run)));
  }

  /** The same for what needs neither the model nor a tool, and so does not queue. */
  protected unscheduled<T>(work: (run: Run) => Promise<T>): Promise<T> {
    return this.runner.occupy(work);
  }

  #choose(change: Partial<Pick<SessionState, 'model' | 'effort'>>): Promise<void> {
    return this.unscheduled(async () => {
      // If this fails, the next prompt records the choice that still stands.
      if (this.isSaved) await this.#executor.saveChoice?.({ ...this.state, ...change });
      Object.assign(this.state, change);
      this.state.emit('model_changed', { model: this.state.model.ref, effort: this.state.effort });
    });
  }

  /** An engine that could not load has been reported, and has nothing to stop. */
  async #ifLoaded(work: (engine: Engine) => Promise<void>): Promise<void> {
    await this.#engine?.then(work, () => {});
  }

  protected loadEngine(): Promise<Engine> {
    this.#engine ??= import('./engine.ts').then(({ Engine }) => new Engine(this.state));
    return this.#engine;
  }
}
