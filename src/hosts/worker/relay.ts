import { randomUUID } from 'node:crypto';
import { unlessAborted } from '../../runtime/base/async/deferred.ts';
import { swallow } from '../../runtime/base/logger.ts';
import type { Secrets } from '../../runtime/config/index.ts';
import type { ControlReceipt, EventEnvelopeV1, Session } from '../../runtime/index.ts';
import { cappedMode } from '../../runtime/protocol/index.ts';
import type { Answer, Ask, Channel, FromSubmitter, FromWorker } from '../../runtime/sdk/fleet-worker.ts';
import type { Allowance } from './admission.ts';

/** The submitter's own session emits these, as it asks its user. */
const ANSWERS = new Set(['confirmation_received', 'user_answer', 'agent_mode_changed']);
/** A submitter that is silent for this many timeouts, while it owes an answer, counts as gone. */
const MAX_SILENT_TIMEOUTS = 6;

/** Joins a session on this worker to its submitter: events and questions go out, answers and steering come in. */
export class Relay {
  readonly #channel: Channel<FromWorker, FromSubmitter>;
  readonly #session: Session;
  readonly #secrets: Secrets;
  readonly #allowance: Allowance;
  readonly #asked = new Map<string, { subject?: string; at: number; settle(answer: Answer): void }>();
  readonly #steering = new Set<ControlReceipt>();

  constructor(channel: Channel<FromWorker, FromSubmitter>, session: Session, secrets: Secrets, allowance: Allowance) {
    this.#channel = channel;
    this.#session = session;
    this.#secrets = secrets;
    this.#allowance = allowance;
    session.subscribe((event) => this.#pass(event));
  }

  /** Settles once the submitter has noted that a step is about to change something. */
  askToChange(signal: AbortSignal): Promise<unknown> {
    return unlessAborted(signal, new Promise((settle) => this.#ask({ about: 'change' }, settle)));
  }

  /** Takes the submitter's latest messages. It is called now and then even if there are none. */
  receive(messages: FromSubmitter[], timeoutMs: number): void {
    for (const message of messages) this.#onMessage(message);
    for (const receipt of this.#steering) {
      const { state, request_id: requestId, error } = receipt;
      if (state !== 'accepted') this.#steering.delete(receipt);
      if (error)
        this.#channel.post({
          type: 'refused',
          requestId,
          code: error.code,
          reason: this.#secrets.redact(error.message),
        });
    }
    // A job goes on without its submitter, but does not wait for it for ever.
    const [oldest] = this.#asked.values();
    if (oldest && Math.min(performance.now() - oldest.at, this.#channel.silenceMs) > MAX_SILENT_TIMEOUTS * timeoutMs)
      this.stop('Stopped: it needed an answer, and its submitter is gone.');
  }

  stop(reason: string, requestId?: string): void {
    this.#session.interrupt({ reason, requestId, force: true }).catch(swallow('interrupt a job'));
  }

  warn(message: string): void {
    this.#channel.post({ type: 'event', event: { type: 'notice', payload: { level: 'warning', message } } });
  }

  #onMessage(message: FromSubmitter): void {
    const session = this.#session;
    if (message.type === 'interrupt') this.stop(message.reason, message.requestId);
    else if (message.type === 'steer') {
      // A worker that takes over reads these again, and the request's id keeps each from being applied twice.
      const { prompt, requestId, withinMs: deadlineMs } = message;
      session.steer(prompt, { requestId, deadlineMs }).then(
        (receipt) => this.#steering.add(receipt),
        () => {},
      );
    } else if (message.type === 'mode') {
      session.setMode(cappedMode(message.mode, this.#allowance.mode));
    } else if (message.type === 'answer') {
      // An answer to an earlier worker's question has an id that this one never gave out.
      const asked = this.#asked.get(message.id);
      this.#asked.delete(message.id);
      asked?.settle(message);
    }
  }

  #pass({ type, payload }: EventEnvelopeV1): void {
    const session = this.#session;
    if (type === 'confirmation_required') {
      const settle = ({ approved, text }: Answer) => session.confirmToolUse(payload.tool_id, approved === true, text);
      this.#ask({ about: 'approval', request: payload }, settle, payload.tool_id);
    } else if (type === 'user_question') {
      const settle = ({ text }: Answer) => session.answerQuestion(payload.question_id, text);
      this.#ask({ about: 'question', request: payload }, settle, payload.question_id);
    } else if (type === 'request_withdrawn') {
      for (const [id, { subject }] of this.#asked)
        if (subject === payload.id && this.#asked.delete(id)) this.#channel.send({ type: 'withdrawn', id });
    } else if (!ANSWERS.has(type))
      this.#channel.post({ type: 'event', event: this.#secrets.redactAll({ type, payload }) });
  }

  #ask(ask: Ask, settle: (answer: Answer) => void, subject?: string): void {
    const id = randomUUID();
    this.#asked.set(id, { subject, at: performance.now(), settle });
    this.#channel.send({ type: 'ask', id, ...this.#secrets.redactAll(ask) });
  }
}
