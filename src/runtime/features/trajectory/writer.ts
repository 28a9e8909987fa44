import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { RunRequest, RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { type Labels, metadataFor } from '../../protocol/labels.ts';
import type { AssistantMessage, Message } from '../../protocol/messages.ts';

const SCHEMA = 'a3s.code.trajectory.v1';

type Services = Pick<RunServices, 'log' | 'run' | 'task' | 'emit' | 'secrets'>;

interface Recorded {
  system: string;
  tools: string;
  messages: readonly Message[];
}

/** Each call is written as its difference from the conversation's last, so the file grows no faster than the session. */
export class TrajectoryWriter {
  readonly #path: string;
  readonly #labels: Labels;
  /** By the conversation's log. */
  readonly #last = new WeakMap<object, Recorded>();
  #hasWarned = false;

  constructor(path: string, labels: Labels) {
    this.#path = path;
    this.#labels = labels;
  }

  addCall(services: Services, { system, tools, messages }: RunRequest, reply: AssistantMessage): void {
    const last = this.#last.get(services.log);
    const now = { system, tools: JSON.stringify(tools), messages };
    const firstNew = messages.findIndex((message, n) => message !== last?.messages[n]);
    const kept = firstNew < 0 ? messages.length : firstNew;
    const isWritten = this.#write(services, {
      type: 'model_call',
      system: system === last?.system ? undefined : system,
      tools: now.tools === last?.tools ? undefined : tools,
      kept_messages: kept,
      messages: messages.slice(kept).map((each) => (each.role === 'tool' ? { ...each, details: undefined } : each)),
      reply,
    });
    if (isWritten) this.#last.set(services.log, now);
  }

  addEnd(services: Services, failure?: A3sError): void {
    const error = failure && { code: failure.code, message: failure.message };
    this.#write(services, { type: 'run_end', verification: services.run.verification, error });
  }

  /** A full disk must not fail the run. */
  #write({ log, run, task, emit, secrets }: Services, record: object): boolean {
    const line = secrets.redactAll({
      schema: SCHEMA,
      timestamp_ms: log.env.now(),
      session_id: log.sessionId,
      run_id: run.id,
      task_id: task?.id,
      ...metadataFor(this.#labels),
      ...record,
    });
    try {
      mkdirSync(dirname(this.#path), { recursive: true });
      appendFileSync(this.#path, `${JSON.stringify(line)}\n`, { mode: 0o600 });
      return true;
    } catch (error) {
      const message = `The trajectory is incomplete: ${A3sError.from(error).message}`;
      if (!this.#hasWarned) emit('notice', { level: 'warning', message });
      this.#hasWarned = true;
      return false;
    }
  }
}
