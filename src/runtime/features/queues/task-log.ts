import { textResult } from '../../agent/tool.ts';
import { type Deferred, deferred } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import { fields, flag, optional, text } from '../../base/validate.ts';
import type { Entry, LoggedEvent } from '../../protocol/entries.ts';
import type { DeadLetter, ExternalTask } from '../../protocol/events.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import type { ExternalResult, QueueConfig } from './options.ts';
import type { QueueHost } from './queues.ts';

const MAX_RESULT_BYTES = 4 * 1024 * 1024;

const checkResult = fields({ success: flag, result: () => {}, error: optional(text) }, ['success']);

/** An external task whose call has no result in the log yet. */
export interface OpenTask {
  readonly task: ExternalTask;
  readonly result: Deferred<ToolResult>;
  attempts: number;
  /** A call in this process is waiting for it. */
  isAwaited: boolean;
  /** Set before the end is saved, so that an answer and a timeout cannot both count. */
  hasEnded: boolean;
}

/** A session's external tasks and dead letters. Both derive from events in its log, live and after a restart alike. */
export class TaskLog {
  readonly #host: QueueHost;
  readonly #maxLetters: number;
  /** By `tool_id`. */
  readonly #open = new Map<string, OpenTask>();
  readonly #letters: DeadLetter[] = [];

  constructor(host: QueueHost, { enableDlq = true, dlqMaxSize = 1000 }: QueueConfig) {
    this.#host = host;
    this.#maxLetters = enableDlq ? dlqMaxSize : 0;
  }

  apply(entry: Entry): void {
    if (entry.type === 'event') this.#applyEvent(entry.event);
    else if (entry.type === 'message' && entry.message.role === 'tool') {
      const { callId } = entry.message;
      if (this.#open.get(callId)?.hasEnded) this.#open.delete(callId);
    }
  }

  #applyEvent({ type, payload }: LoggedEvent): void {
    if (type === 'external_task_pending') {
      const known = this.#open.get(payload.tool_id)?.task.task_id === payload.task_id;
      (known ? (this.#open.get(payload.tool_id) as OpenTask) : this.add(payload, false)).attempts++;
    } else if (type === 'external_task_completed') {
      this.#settle(
        payload.tool_id,
        textResult(payload.output ?? '', undefined, payload.success ? undefined : 'failed'),
      );
    } else if (type === 'command_dead_lettered') {
      if (this.#letters.push(payload) > this.#maxLetters) this.#letters.shift();
      this.#settle(payload.tool_id, textResult(payload.error, undefined, 'timeout'));
    }
  }

  #settle(toolId: string, result: ToolResult): void {
    const open = this.#open.get(toolId);
    if (!open) return;
    open.hasEnded = true;
    open.result.resolve(result);
  }

  add(task: ExternalTask, isAwaited: boolean): OpenTask {
    const open = { task, result: deferred<ToolResult>(), attempts: 0, isAwaited, hasEnded: false };
    this.#open.set(task.tool_id, open);
    return open;
  }

  find(toolId: string): OpenTask | undefined {
    return this.#open.get(toolId);
  }

  forget({ task }: OpenTask): void {
    this.#open.delete(task.tool_id);
  }

  async pending(): Promise<ExternalTask[]> {
    await this.sweep();
    const { log, secrets } = this.#host;
    const waiting = [...this.#open.values()].filter(({ attempts, hasEnded }) => attempts > 0 && !hasEnded);
    // A fork has the tasks of its original.
    return structuredClone(secrets.redactAll(waiting.map(({ task }) => ({ ...task, session_id: log.sessionId }))));
  }

  async deadLetters(): Promise<DeadLetter[]> {
    await this.sweep();
    return structuredClone(this.#letters);
  }

  async complete(id: string, given: ExternalResult, resumeRun: () => void): Promise<boolean> {
    text(id, "The task's id");
    checkResult(given, 'result');
    const { log, toolContext } = this.#host;
    const output = toolContext.files.secrets.released.apply(outputOf(given));
    await this.sweep();
    const open = [...this.#open.values()].find(({ task }) => task.task_id === id);
    if (!open || open.hasEnded) return false;
    const { task, isAwaited } = open;
    open.hasEnded = true;
    const payload = { task_id: id, tool_id: task.tool_id, success: given.success, output };
    // After a restart no run is under way, and the task is the last one's.
    const runId = isAwaited ? log.runId : log.history.lastRun?.id;
    await log.append({ type: 'event', event: { type: 'external_task_completed', payload } }, runId);
    if (!isAwaited) resumeRun();
    return true;
  }

  /** A store that fails has been reported, and its entries still take effect here, so the task goes on. */
  async record(event: LoggedEvent, defers?: string): Promise<void> {
    await this.#host.log.append({ type: 'event', event, defers }).catch(swallow("log a queue's event"));
  }

  async giveUp(task: ExternalTask, attempts: number, error: string): Promise<void> {
    const { task_id: command_id, tool_id, lane, command_type, payload } = task;
    const open = this.#open.get(tool_id);
    if (open?.hasEnded) return;
    if (open) open.hasEnded = true;
    const fills = this.#letters.length === this.#maxLetters - 1;
    const letter = { command_id, tool_id, lane, command_type, payload, error, attempts };
    await this.record({ type: 'command_dead_lettered', payload: letter });
    if (!fills) return;
    const message = `The dead letters have reached dlqMaxSize (${this.#maxLetters}). Each new one displaces the oldest.`;
    this.#host.emit('queue_alert', { level: 'warning', message });
  }

  /** Ends the tasks of an earlier process whose calls cannot go on: a subagent's, or those that a new prompt closed. */
  async sweep(): Promise<void> {
    for (const open of [...this.#open.values()]) {
      const { task, attempts, isAwaited } = open;
      if (isAwaited || this.#host.log.conversation.openCalls.has(task.tool_id)) continue;
      await this.giveUp(task, attempts, `Its run ended before a result came. ${effectOf(task)}`);
      this.forget(open);
    }
  }
}

export const effectOf = ({ read_only }: ExternalTask): string =>
  read_only ? 'It changed nothing.' : 'Its outcome is unknown: it may have taken effect, or may yet.';

function outputOf({ success, result, error }: ExternalResult): string {
  const value = typeof result === 'string' || result === null ? result : JSON.stringify(result);
  const output = [value, error].filter((each) => each?.trim()).join('\n');
  if (Buffer.byteLength(output) > MAX_RESULT_BYTES)
    throw new A3sError('LIMIT_REACHED', "A task's result may have up to 4 MiB.", 'Send the part that matters.');
  return output || (success ? '[No output.]' : 'It failed, and no reason was given.');
}
