import { appendFileSync } from 'node:fs';
import { reportIfInternal } from '../../runtime/base/diagnostics/index.ts';
import { attempt } from '../../runtime/base/errors.ts';
import {
  type Answer,
  Inbox,
  type LaunchMessage,
  Listing,
  POLL_MS,
  type SessionRecord,
} from '../../runtime/features/background/index.ts';
import type { Agent, ConfirmationRequest, EventEnvelopeV1, Session } from '../../runtime/index.ts';
import { lastingAnswer } from '../../text/approval.ts';
import { MOVED } from '../../text/hand-over.ts';
import type { ExecFlags } from '../commands/exec.ts';
import { usesFleet } from '../configure.ts';
import { Report } from '../report.ts';
import { type HostRecord, lastingFlags, PROGRESS_FILE } from './host.ts';

/** The report of `exec` in a background process. It goes to whoever launched it until the run begins, and then to files. */
export class BackgroundReport extends Report {
  #supervisor: Supervisor | undefined;

  constructor() {
    super('code.exec', { output: 'human' });
  }

  supervise(session: Session, agent: Agent, flags: ExecFlags): void {
    const unsubscribe = session.subscribe((event) => {
      if (event.type !== 'agent_start') return;
      unsubscribe();
      this.#supervisor = new Supervisor(session, agent, flags, event);
      void tellLauncher({ type: 'started', sessionId: session.id });
    });
  }

  override progress(text: string): void {
    if (this.#supervisor) this.#supervisor.log(text);
    else void tellLauncher({ type: 'progress', text });
  }

  override warn(text: string): void {
    if (this.#supervisor) this.#supervisor.log(`warning: ${text}`);
    else void tellLauncher({ type: 'warn', text });
  }

  override succeed(data: object, text: string): void {
    if (this.#supervisor) this.#supervisor.end({ status: 'finished', text }, data);
    else this.progress(text);
  }

  override async fail(thrown: unknown): Promise<void> {
    const { code, message, suggestion } = reportIfInternal(thrown, 'a background session');
    const error = { code, message, suggestion };
    if (this.#supervisor) this.#supervisor.end({ status: code === 'CANCELLED' ? 'stopped' : 'failed', error });
    else await tellLauncher({ type: 'failed', error });
  }
}

const tellLauncher = (message: LaunchMessage) => new Promise((resolve) => process.send?.(message, resolve));

/** Keeps a background session's record, and does what others ask of it. */
class Supervisor {
  readonly #session: Session;
  readonly #agent: Agent;
  readonly #listing: Listing;
  readonly #inbox: Inbox;
  readonly #host: HostRecord;
  /** Subagents and background commands, which would end with this process. */
  readonly #children = new Set<string>();
  #outcome: Pick<SessionRecord, 'pausedRun' | 'verification'> = {};
  #approval: ConfirmationRequest | undefined;
  /** False if a chat would drop a limit or a check that the run has. */
  readonly #canHandOver: boolean;

  constructor(session: Session, agent: Agent, flags: ExecFlags, start: EventEnvelopeV1) {
    const { verify, maxCost, maxTurns, outputSchema, attempts, allowTestRemoval } = flags;
    const isBound = verify || maxCost || maxTurns || outputSchema || attempts || allowTestRemoval;
    this.#canHandOver = !isBound && !usesFleet(agent.config, flags);
    this.#session = session;
    this.#agent = agent;
    const { model, mode } = session.settings;
    this.#host = { cwd: process.cwd(), model, mode, flags: lastingFlags(flags) };
    this.#listing = new Listing(session, agent.config.home, true);
    this.#inbox = new Inbox(this.#listing.registry, session.id);
    // Requests to an earlier process are not for this one. If it cannot be listed, it must not run unseen.
    this.#listing.registry.remove(session.id);
    this.#listing.update({ host: this.#host });
    this.#listing.follow(start);
    session.subscribe((event) => this.#follow(event));
    setInterval(() => this.#readInbox(), POLL_MS);
  }

  log(text: string): void {
    const path = this.#listing.registry.pathOf(this.#session.id, PROGRESS_FILE);
    attempt(() => appendFileSync(path, `${this.#agent.redact(text)}\n`, { mode: 0o600 }));
  }

  end(change: Partial<SessionRecord>, data?: object): void {
    // The lease is free by now, and whoever took it has the record too.
    if (this.#listing.isSuperseded) return;
    this.#listing.tryUpdate({ ...change, ...this.#outcome, approval: undefined, host: { ...this.#host, data } });
  }

  #follow(event: EventEnvelopeV1): void {
    const { type, payload, metadata } = event;
    if (type === 'confirmation_required') {
      this.#approval = JSON.parse(
        JSON.stringify(payload, (_, value) => (typeof value === 'string' ? this.#agent.redact(value) : value)),
      );
      this.#host.mode = this.#session.settings.mode;
      this.#listing.tryUpdate({ status: 'waiting', approval: this.#approval });
    } else this.#listing.follow(event);

    if (type === 'confirmation_received' || type === 'request_withdrawn') this.#approval = undefined;
    else if (type === 'subagent_start') this.#children.add(payload.task_id);
    else if (type === 'subagent_end') this.#children.delete(payload.task_id);
    else if (type === 'process_start') this.#children.add(payload.id);
    else if (type === 'process_end') this.#children.delete(payload.id);
    else if (type === 'agent_end' || type === 'error') this.#outcome.verification = payload.verification_summary;
    else if (type === 'turn_start' && this.#canHandOver && !this.#children.size && this.#inbox.isAskedToHandOver) {
      this.#outcome.pausedRun = metadata?.run_id;
      this.#session.cancel(MOVED.toForeground);
    }
  }

  #readInbox(): void {
    if (this.#inbox.isAskedToStop) {
      this.#outcome.pausedRun = undefined;
      this.#session.cancel('Stopped with `a3s stop`.');
    }
    const answer = this.#inbox.takeAnswer();
    if (answer && answer.toolId === this.#approval?.tool_id) this.#answer(this.#approval, answer);
  }

  #answer(request: ConfirmationRequest, { toolId, approved, reason, lasting }: Answer): void {
    const { accepts, saves } = (approved && lasting && lastingAnswer(request, this.#session.settings.mode)) || {};
    if (accepts) this.#session.acceptEdits();
    this.#session.confirmToolUse(toolId, approved, reason, saves ? 'project' : undefined);
  }
}
