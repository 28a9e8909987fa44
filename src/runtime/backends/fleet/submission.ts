import { randomUUID } from 'node:crypto';
import { reasonIn } from '../../agent/interactions.ts';
import type { Run } from '../../agent/run.ts';
import type { SessionState } from '../../agent/state.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import type { RunFailure } from '../../protocol/events.ts';
import { Dispatcher } from './dispatcher.ts';
import { Channel, Mailbox, TO_WORKER } from './mailbox.ts';
import {
  type Answer,
  type Ask,
  type FromSubmitter,
  type FromWorker,
  JOB_FORMAT,
  type JobOptions,
  type Work,
} from './protocol.ts';

/** A job that is not taken by then has the user wondering. */
const PROMPT_START_MS = 2000;

export interface Client {
  run: Run;
  signal: AbortSignal;
  onMessage(message: FromWorker): unknown;
  /** Takes the messages that wait to be sent to the worker. */
  takeOutgoing?(): FromSubmitter[];
  beforeChange?(): unknown;
  /** Another worker is about to go on in a dead one's place. Throwing withdraws the job. */
  beforeTakeover?(): void;
}

/** Has a worker do a job, and gives its result. */
export async function submit(state: SessionState, options: JobOptions, work: Work, client: Client): Promise<unknown> {
  const dispatcher = await Dispatcher.for(state.config);
  client.signal.throwIfAborted();
  const { timeoutMs, pollMs } = dispatcher.settings;
  const ticket = { id: `a3s-${randomUUID()}`, kind: work.kind, timeoutMs, pollMs };
  const mailbox = new Mailbox(state.log.store, ticket);
  await mailbox.putJob(state.secrets.redactAll({ format: JOB_FORMAT, terms: options, work }));
  const submission = new Submission(state, dispatcher, mailbox, client, options);
  const { result, error } = await submission.follow().finally(() => mailbox.remove());
  if (error) throw new A3sError(error.code, error.message, error.suggestion);
  return result;
}

/** The submitter's side of one job. */
class Submission {
  readonly #state: SessionState;
  readonly #dispatcher: Dispatcher;
  readonly #mailbox: Mailbox;
  readonly #client: Client;
  readonly #channel: Channel<FromSubmitter, FromWorker>;
  /** What the worker waits to have answered. */
  readonly #asked = new Map<string, AbortController>();
  #attempt = 1;
  #worker: string | undefined;
  #mode: string;
  /** Why the job will never end, as Temporal reports it. */
  #fatalError: A3sError | undefined;
  #nextPing = 0;
  #hasReportedWait = false;

  constructor(state: SessionState, dispatcher: Dispatcher, mailbox: Mailbox, client: Client, options: JobOptions) {
    this.#state = state;
    this.#dispatcher = dispatcher;
    this.#mailbox = mailbox;
    this.#client = client;
    this.#channel = new Channel(mailbox, TO_WORKER, this.#attempt);
    this.#mode = options.mode;
  }

  async follow(): Promise<{ result?: unknown; error?: RunFailure }> {
    const { ticket } = this.#mailbox;
    const over = new AbortController();
    try {
      await this.#dispatcher.start(ticket);
      this.#dispatcher.waitForFailure(ticket, over.signal).then((cause) => {
        if (cause) this.#fatalError = new A3sError('FLEET_UNAVAILABLE', `The fleet gave the job up: ${cause}`);
      });
      return await this.#poll();
    } catch (error) {
      this.#channel.send({ type: 'interrupt', reason: A3sError.from(error).message });
      await Promise.all([this.#channel.flush().catch(swallow('interrupt a worker')), this.#dispatcher.abandon(ticket)]);
      throw error;
    } finally {
      over.abort();
      this.#withdrawAll();
      await this.#channel.flush().catch(swallow('send the last messages to a worker'));
    }
  }

  async #poll(): Promise<FromWorker & { type: 'end' }> {
    const channel = this.#channel;
    const { signal, run } = this.#client;
    const { timeoutMs } = this.#mailbox.ticket;
    for (let hasInterrupted = false; ; await channel.pause()) {
      if (signal.aborted && !hasInterrupted) {
        const { message: reason } = A3sError.from(signal.reason);
        channel.send({ type: 'interrupt', reason, requestId: run.interruptedBy?.request_id });
        hasInterrupted = true;
      }
      this.#sendOutgoing();
      await channel.flush();
      // Both are learned before the read, so that a worker's last message is never missed.
      const fatalError = this.#fatalError;
      const attempt = Math.max(
        this.#attempt,
        ...(channel.silenceMs > timeoutMs / 2 ? await this.#mailbox.takeovers() : []),
      );
      for (const message of await channel.read()) {
        if (message.type === 'end') return message;
        this.#onMessage(message);
        await this.#client.onMessage(message);
      }
      if (attempt > this.#attempt) this.#failOver(attempt);
      // A worker says that it has the job before it reads its messages, so one that has not will see the interrupt.
      else if (hasInterrupted && (!this.#worker || channel.silenceMs > timeoutMs)) throw signal.reason;
      else if (fatalError) throw fatalError;
      else if (channel.silenceMs > (this.#worker ? timeoutMs : PROMPT_START_MS)) this.#lookForWorkers();
    }
  }

  #sendOutgoing(): void {
    const { mode, secrets } = this.#state;
    if (mode !== this.#mode) this.#channel.send({ type: 'mode', mode });
    this.#mode = mode;
    for (const message of this.#client.takeOutgoing?.() ?? []) this.#channel.send(secrets.redactAll(message));
    if (this.#asked.size > 0 && this.#channel.isQuiet) this.#channel.post({ type: 'alive' });
  }

  #onMessage(message: FromWorker): void {
    this.#hasReportedWait = false;
    if (message.type === 'taken') this.#worker = message.worker;
    else if (message.type === 'withdrawn') this.#asked.get(message.id)?.abort();
    else if (message.type === 'ask') {
      const { id } = message;
      const asking = new AbortController();
      this.#asked.set(id, asking);
      this.#answer(message, asking.signal)
        .then(
          (answer) => {
            this.#sendOutgoing();
            this.#channel.send(this.#state.secrets.redactAll({ type: 'answer', id, ...answer }));
          },
          (error) => {
            if (!asking.signal.aborted) this.#fatalError = A3sError.from(error);
          },
        )
        .finally(() => this.#asked.delete(id));
    }
  }

  async #answer(ask: Ask, signal: AbortSignal): Promise<Answer> {
    const { interactions, grants } = this.#state;
    if (ask.about === 'question') {
      const { question, options, allow_free_text } = ask.request;
      return { text: await interactions.ask(question, options, allow_free_text, signal) };
    }
    if (ask.about === 'change') {
      await this.#client.beforeChange?.();
      return { approved: true };
    }
    // Grants stay with the submitter, so that none outlives its job on a worker.
    const isCovered = async () =>
      Boolean(ask.request.grants?.length && ask.request.grants.every((rule) => grants.has(rule)));
    const refusal = (await isCovered()) ? undefined : await interactions.confirm(ask.request, signal, isCovered);
    return { approved: refusal === undefined, text: refusal && reasonIn(refusal) };
  }

  #failOver(attempt: number): void {
    this.#withdrawAll();
    this.#client.beforeTakeover?.();
    if (this.#worker) this.#notice('warning', `The worker ${this.#worker} was lost, and another goes on.`);
    this.#attempt = attempt;
    this.#fatalError = undefined;
    this.#channel.listenTo(attempt);
  }

  #lookForWorkers(): void {
    if (performance.now() < this.#nextPing) return;
    const { taskQueue, timeoutMs } = this.#dispatcher.settings;
    if (!this.#hasReportedWait) this.#notice('info', `Waiting for a free worker on the queue ${taskQueue}.`);
    this.#hasReportedWait = true;
    this.#nextPing = Number.POSITIVE_INFINITY;
    const began = performance.now();
    this.#dispatcher
      .pingWorkers()
      .catch((error) => {
        if (this.#channel.silenceMs > performance.now() - began) this.#fatalError = error;
      })
      .finally(() => {
        this.#nextPing = performance.now() + timeoutMs;
      });
  }

  #withdrawAll(): void {
    for (const asking of this.#asked.values()) asking.abort();
  }

  #notice(level: 'info' | 'warning', message: string): void {
    this.#state.emit('notice', { level, message });
  }
}
