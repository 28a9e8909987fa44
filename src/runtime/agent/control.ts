import { isDeepStrictEqual } from 'node:util';
import { MAX_TIMER_MS } from '../base/async/timeout.ts';
import type { Integer } from '../base/integer.ts';
import { swallow } from '../base/logger.ts';
import { textIn } from '../protocol/content.ts';
import { type ControlErrorCode, type ControlReceipt, MAX_WAITING_STEERS, REFUSALS } from '../protocol/control.ts';
import type { AppliedControl } from '../protocol/events.ts';
import type { Input } from '../protocol/prompt.ts';
import type { Run } from './run.ts';
import type { SessionState } from './state.ts';

const MAX_REMEMBERED = 1024;
/** 1973. No wait is this long, and no deadline this early. */
const EPOCH_FROM_MS = 1e11;

export interface ControlOptions {
  /** An idempotency key: the same request again gives the first one's receipt. */
  requestId?: string;
  runId?: string;
  expectedTurnId?: string;
  expectedTurnRevision?: Integer;
  /** When it lapses unless applied: milliseconds since the epoch, or from now. */
  deadlineMs?: Integer;
}

export interface InterruptOptions extends ControlOptions {
  reason?: string;
  /** `pre_run_control` hooks are not asked. */
  force?: boolean;
}

export interface RunControlSnapshot {
  runId: string;
  turnId: string;
  turnRevision: Integer;
}

export interface ControlHost {
  state: SessionState;
  run(): Run | undefined;
  /** Gives a hook's reason for refusing. */
  fire(event: 'pre_run_control' | 'post_run_control', fields: object): Promise<string | undefined>;
  /** Stops the run and the subagents, and resolves once they have cleaned up. */
  cancel(reason?: string): Promise<unknown>;
}

/** One request, from its arrival to its last state. */
export class Control {
  readonly receipt: ControlReceipt;
  readonly #host: ControlHost;

  constructor(host: ControlHost, operation: ControlReceipt['operation'], request_id = host.state.log.env.newId()) {
    const session_id = host.state.log.sessionId;
    this.#host = host;
    this.receipt = { request_id, session_id, operation, state: 'accepted', sequence: 0, turn_revision: 0 };
    this.aimAt(host.run());
  }

  aimAt(run: Run | undefined): void {
    if (run) Object.assign(this.receipt, { run_id: run.id, turn_id: run.turnId, turn_revision: run.turnRevision });
  }

  /** Gives what the log keeps of it. */
  apply(run: Run): AppliedControl {
    run.turnRevision++;
    this.aimAt(run);
    this.receipt.applied_at_ms = this.#host.state.log.env.now();
    this.#become('applied');
    return { request_id: this.receipt.request_id, turn_id: run.turnId, turn_revision: run.turnRevision };
  }

  reject(code: ControlErrorCode, message = REFUSALS[code]): ControlReceipt {
    this.receipt.error = { code, message };
    return this.#become('rejected');
  }

  #become(state: ControlReceipt['state']): ControlReceipt {
    this.receipt.state = state;
    if (this.receipt.run_id)
      this.#host.fire('post_run_control', { ...this.receipt }).catch(swallow('run a post_run_control hook'));
    return this.receipt;
  }
}

/** Steering and interrupts: guards, deadlines and idempotency. A refusal is a receipt, never a throw. */
export class RunControl {
  readonly #host: ControlHost;
  readonly #requests = new Map<string, { payload: unknown; receipt: Promise<ControlReceipt> }>();
  #sequence = 0;

  constructor(host: ControlHost) {
    this.#host = host;
  }

  steer(input: Input, options: ControlOptions): Promise<ControlReceipt> {
    const control = new Control(this.#host, 'steer', options.requestId);
    const text = textIn(input);
    return this.#once(control, { ...input }, text, async () => {
      const deadline = this.#deadlineOf(options);
      await this.#admit(control, options, deadline, { text }, (run) => {
        const waiting = { input, control, deadline };
        const lapse = () => {
          const at = run.steering.indexOf(waiting);
          if (at >= 0) run.steering.splice(at, 1)[0]?.control.reject('DEADLINE_EXCEEDED');
        };
        run.steering.push(waiting);
        const wait = deadline - performance.now();
        if (wait < MAX_TIMER_MS) setTimeout(lapse, wait).unref();
      });
    });
  }

  interrupt(options: InterruptOptions): Promise<ControlReceipt> {
    const control = new Control(this.#host, 'interrupt', options.requestId);
    const { reason, force = false } = options;
    return this.#once(control, { reason, force }, undefined, () =>
      this.#admit(control, options, this.#deadlineOf(options), force ? undefined : { reason }, async (run) => {
        const applied = control.apply(run);
        run.interruptedBy ??= applied;
        await this.#host.cancel(reason);
        control.receipt.state = 'settled';
      }),
    );
  }

  /** A request that was refused at once is forgotten, so that its id can be tried again. */
  async #once(control: Control, payload: unknown, text: string | undefined, work: () => Promise<void>) {
    const { request_id, session_id } = control.receipt;
    const { log, secrets } = this.#host.state;
    const earlier = this.#requests.get(request_id);
    if (earlier)
      return isDeepStrictEqual(earlier.payload, payload) ? earlier.receipt : control.reject('DUPLICATE_REQUEST');
    const logged = log.history.controls.get(request_id);
    if (logged) {
      const { text: loggedText, ...receipt } = logged;
      const isSame = loggedText === (text && secrets.redact(text));
      return isSame ? { ...receipt, session_id, sequence: 0 } : control.reject('DUPLICATE_REQUEST');
    }

    const receipt = work().then(() => control.receipt);
    this.#requests.set(request_id, { payload, receipt });
    const [oldest = ''] = this.#requests.keys();
    if (this.#requests.size > MAX_REMEMBERED) this.#requests.delete(oldest);
    return receipt.finally(() => control.receipt.sequence > 0 || this.#requests.delete(request_id));
  }

  /** Hooks are asked about `fields`. They take time, so the guards are checked before them and again after. */
  async #admit(
    control: Control,
    options: ControlOptions,
    deadline: number,
    fields: object | undefined,
    take: (run: Run) => Promise<void> | void,
  ): Promise<void> {
    const { receipt } = control;
    const guards = { ...options, runId: options.runId ?? receipt.run_id };
    const refusal = () => checkGuards(this.#host.run(), receipt.operation, guards, deadline);
    let code = refusal();
    if (!code && fields) {
      const { request_id, run_id, operation, turn_id, turn_revision } = receipt;
      const about = { request_id, run_id, operation, turn_id, turn_revision, ...fields };
      const denial = await this.#host.fire('pre_run_control', about);
      if (denial !== undefined) return void control.reject('HOOK_DENIED', denial);
      code = refusal();
    }
    if (code) return void control.reject(code);
    const run = this.#host.run() as Run;
    control.aimAt(run);
    Object.assign(receipt, { sequence: ++this.#sequence, accepted_at_ms: this.#host.state.log.env.now() });
    await take(run);
  }

  /** On the clock of `performance.now()`. */
  #deadlineOf({ deadlineMs = Infinity }: ControlOptions): number {
    return performance.now() + deadlineMs - (deadlineMs < EPOCH_FROM_MS ? 0 : this.#host.state.log.env.now());
  }
}

function checkGuards(
  run: Run | undefined,
  operation: ControlReceipt['operation'],
  { runId, expectedTurnId, expectedTurnRevision }: ControlOptions,
  deadline: number,
): ControlErrorCode | undefined {
  if (!run) return 'NO_ACTIVE_RUN';
  if (runId !== run.id) return 'RUN_MISMATCH';
  if ((expectedTurnId ?? run.turnId) !== run.turnId) return 'STALE_TURN';
  if ((expectedTurnRevision ?? run.turnRevision) !== run.turnRevision) return 'STALE_TURN';
  if (performance.now() >= deadline) return 'DEADLINE_EXCEEDED';
  return operation === 'steer' && run.steering.length >= MAX_WAITING_STEERS ? 'QUEUE_FULL' : undefined;
}
