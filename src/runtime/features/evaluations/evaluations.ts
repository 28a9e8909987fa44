import type { Extension, LoopHook } from '../../agent/extension.ts';
import { Permit } from '../../agent/scheduler/permit.ts';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import type { EventEnvelopeV1 } from '../../protocol/events.ts';
import type { EvaluationHost, EvaluationService } from './evaluate.ts';
import type { EvaluationPlanV1 } from './types.ts';

/** `every_event` means those that add to the evidence. A reply's text enters the log with `turn_end`. */
const TRIGGERS = {
  every_event:
    /^(agent_start|turn_end|tool_execution_start|tool_end|confirmation_.*|run_control_applied|context_compacted|agent_end|error)$/,
  turn_end: /^turn_end$/,
  run_end: /^(agent_end|error)$/,
};

interface Host extends EvaluationHost {
  plans: EvaluationPlanV1[];
  permit: Permit;
  subscribe(listener: (event: EventEnvelopeV1) => void): () => void;
}

/** Starts a session's planned evaluations. No run waits for one, or hears of it. */
export class Evaluations implements Extension {
  readonly #host: Host;
  readonly #pending = new Set<Promise<void>>();
  /** Shared by all plans and runs: with a slot each, they would fill the scheduler and hold up the next prompt. */
  readonly #permit: Permit;
  #service: Promise<EvaluationService> | undefined;

  constructor(host: Host) {
    this.#host = host;
    this.#permit = new Permit(host.permit.scheduler, 'background');
  }

  service(): Promise<EvaluationService> {
    this.#service ??= import('./evaluate.ts').then(({ EvaluationService }) => new EvaluationService(this.#host));
    return this.#service;
  }

  hook(services: RunServices): LoopHook {
    if (services.task || this.#host.plans.length === 0) return {};
    const watch = async () => {
      for (const plan of this.#host.plans) this.#watch(services, plan);
    };
    return { afterPrompt: watch, beforeRecovery: watch };
  }

  /** Resolves once every planned evaluation that has begun is recorded, or has failed. */
  async settled(): Promise<void> {
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }

  close(): Promise<void> {
    return this.settled();
  }

  /** One evaluation at a time for each plan. All that happens meanwhile is judged by one more. */
  #watch(services: RunServices, plan: EvaluationPlanV1): void {
    const { on = 'run_end' } = plan;
    let isDue = false;
    let isWorking = false;
    const work = async () => {
      // Its cost would otherwise count as the run's.
      if (on === 'run_end') await services.run.done;
      while (isDue) await this.#evaluate(services, plan, () => (isDue = false));
      isWorking = false;
    };
    const unsubscribe = this.#host.subscribe(({ type }) => {
      isDue ||= TRIGGERS[on].test(type);
      if (!isDue || isWorking) return;
      isWorking = true;
      const working = work().finally(() => this.#pending.delete(working));
      this.#pending.add(working);
    });
    services.run.done.then(unsubscribe);
  }

  async #evaluate(services: RunServices, { on, ...evaluator }: EvaluationPlanV1, onStart: () => void): Promise<void> {
    const { closed, emit, secrets } = this.#host;
    const work = async () => {
      onStart();
      await (await this.service()).evaluate(services, { ...evaluator, parentRunId: services.run.id }, closed);
    };
    await this.#permit.run(closed, work).catch((error) => {
      if (closed.aborted) return onStart();
      const message = `The evaluation ${evaluator.evaluatorId} failed: ${A3sError.from(error).message}`;
      emit('notice', { level: 'warning', message: secrets.redact(message) });
    });
  }
}
