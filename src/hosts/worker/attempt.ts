import { setTimeout as sleep } from 'node:timers/promises';
import { reportIfInternal } from '../../runtime/base/diagnostics/index.ts';
import { redactError } from '../../runtime/base/errors.ts';
import { Secrets } from '../../runtime/config/index.ts';
import { A3sError, Agent, type ResumeOptions, type Session, type SessionStore } from '../../runtime/index.ts';
import type { Channel, FromSubmitter, FromWorker, Job, Mailbox } from '../../runtime/sdk/fleet-worker.ts';
import * as fleet from '../../runtime/sdk/fleet-worker.ts';
import { type Allowance, admit } from './admission.ts';
import { Relay } from './relay.ts';

/** A dead worker's hold on a session has run out by then, in any store that has its usual lease. */
const LEASE_WAIT_MS = 120_000;
const MAX_TAKEOVERS = 4;
/** Unless these name the worker, the user looks for the fault on the submitting machine. */
const SET_UP = new Set(['CONFIG_INVALID', 'MODEL_NOT_CONFIGURED']);
const TAKEN_AWAY = 'Stopped: Temporal took the job away from its worker.';

/** What all jobs of one worker share. */
export interface WorkerContext {
  name: string;
  store: SessionStore;
  allowance: Allowance;
  log(line: string): void;
}

/** One worker's try at one job. The work itself is a session's. */
export class Attempt {
  readonly #worker: WorkerContext;
  readonly #mailbox: Mailbox;
  readonly #number: number;
  readonly #channel: Channel<FromWorker, FromSubmitter>;
  /** What has come before there was a run to give it to. */
  readonly #inbox: FromSubmitter[] = [];
  #relay: Relay | undefined;
  /** Set once this worker has to let go, without a last word: the job may be another's by now. */
  #abandoned: string | undefined;

  constructor(worker: WorkerContext, mailbox: Mailbox, number: number) {
    this.#worker = worker;
    this.#mailbox = mailbox;
    this.#number = number;
    this.#channel = new fleet.Channel(mailbox, number, fleet.TO_WORKER);
  }

  /** Gives false if there is no such job. It rejects only if another worker should try. */
  async run(cancelled: AbortSignal): Promise<boolean> {
    const channel = this.#channel;
    const mailbox = this.#mailbox;
    const { name, log } = this.#worker;
    cancelled.addEventListener('abort', () => this.#abandon(TAKEN_AWAY));
    // In this order, a submitter that withdraws the job either sees that it is taken, or is seen.
    channel.send({ type: 'taken', worker: name });
    await Promise.all([mailbox.announceAttempt(this.#number), channel.flush()]);
    this.#inbox.push(...(await channel.read()));
    const job = await mailbox.job();
    if (!job) return mailbox.remove().then(() => false);

    const title = `${job.work.kind} ${mailbox.ticket.id}`;
    log(`${this.#number > 1 ? 'Taking over' : 'Starting'} ${title} in ${job.terms.workspace}`);
    const ending = this.#work(job).then(
      (result) => ({ result, error: undefined }),
      (thrown) => {
        const { code, message, suggestion } = reportIfInternal(thrown, "a worker's job");
        return {
          error: { code, message: SET_UP.has(code) ? `On the worker ${name}: ${message}` : message, suggestion },
        };
      },
    );
    await this.#pollChannel(ending).catch((error) => this.#abandon(A3sError.from(error).message));
    const end = await ending;
    if (!this.#abandoned) channel.post({ type: 'end', ...end });
    await channel.flush();
    // What was written after a submitter had removed the job would stay for ever.
    if ((this.#abandoned || end.error) && !(await mailbox.job())) await mailbox.remove();
    if (this.#abandoned) throw new A3sError('RUN_ABANDONED', this.#abandoned);
    log(`Ended ${title}${end.error ? `: ${end.error.message}` : ''}`);
    if (end.error?.code === 'INTERNAL' && end.error.suggestion) log(end.error.suggestion);
    return true;
  }

  async #pollChannel(ending: Promise<unknown>): Promise<void> {
    const channel = this.#channel;
    const ended = new AbortController();
    ending.then(() => ended.abort());
    for (await channel.pause(ended.signal); !ended.signal.aborted; await channel.pause(ended.signal)) {
      if (channel.isQuiet) channel.post({ type: 'alive' });
      await channel.flush();
      this.#inbox.push(...(await channel.read()));
      this.#relay?.receive(this.#inbox.splice(0), this.#mailbox.ticket.timeoutMs);
    }
  }

  async #work({ format, terms, work }: Job): Promise<unknown> {
    const { store, allowance } = this.#worker;
    if (format !== fleet.JOB_FORMAT)
      throw new A3sError('FLEET_REFUSED', 'The job is from another version of a3s.', 'Run the same one on both sides.');
    if (this.#number > MAX_TAKEOVERS && (await this.#mailbox.takeovers()).length > MAX_TAKEOVERS)
      throw new A3sError(
        'FLEET_REFUSED',
        'Too many workers were lost on this job.',
        'See whether it is what kills them.',
      );
    const { workspace, config, options } = await admit(terms, allowance);
    const agent = await Agent.create(config);
    const secrets = new Secrets(config);
    try {
      const session =
        work.kind === 'run'
          ? await this.#resume(agent, work.sessionId, {
              ...options,
              workspace,
              sessionStore: store,
              projectKey: work.projectKey,
            })
          : agent.session(workspace, options);
      this.#stopIfUnwanted();
      const relay = new Relay(this.#channel, session, secrets, allowance);
      for (const { path } of config.untrusted) relay.warn(`The worker does not trust ${path}, and does without it.`);
      const result =
        work.kind === 'run'
          ? session.resumeRun(work.runId).then(() => undefined)
          : fleet.performStep(session, work, (signal) => relay.askToChange(signal));
      this.#relay = relay;
      relay.receive(this.#inbox.splice(0), this.#mailbox.ticket.timeoutMs);
      return secrets.redactAll(await result);
    } catch (error) {
      throw redactError(A3sError.from(error), (text) => secrets.redact(text));
    } finally {
      this.#relay = undefined;
      await agent.close();
    }
  }

  async #resume(agent: Agent, sessionId: string, options: ResumeOptions): Promise<Session> {
    for (const began = performance.now(); ; await sleep(this.#mailbox.ticket.pollMs)) {
      this.#stopIfUnwanted();
      try {
        return await agent.resumeSession(sessionId, options);
      } catch (error) {
        const mayBeFreed = this.#number > 1 && performance.now() - began < LEASE_WAIT_MS;
        if (A3sError.from(error).code !== 'SESSION_LOCKED' || !mayBeFreed) throw error;
      }
    }
  }

  #stopIfUnwanted(): void {
    const reason = this.#abandoned ?? this.#inbox.find((message) => message.type === 'interrupt')?.reason;
    if (reason) throw new A3sError('CANCELLED', reason);
  }

  #abandon(reason: string): void {
    this.#abandoned ??= reason;
    this.#relay?.stop(reason);
  }
}
