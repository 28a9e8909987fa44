import { A3sError } from '../../base/errors.ts';
import { callsIn, textIn } from '../../protocol/content.ts';
import { type Answered, currentLine, type Entry, LOG_FORMAT, type UserCall } from '../../protocol/entries.ts';
import { envelope } from '../../protocol/event-stream.ts';
import type { Emit, EventEnvelopeV1 } from '../../protocol/events.ts';
import type { AssistantMessage, PlanStep, ToolMessage, UserMessage } from '../../protocol/messages.ts';
import { addSpending, NOTHING_SPENT } from '../../protocol/spending.ts';
import { exitCodeOf, metadataOf } from '../../protocol/tool-evidence.ts';
import { History } from './history.ts';
import { emitPlanChange } from './plan-events.ts';

const freshRun = () => ({ turn: 0, text: '', cutShort: false, spent: NOTHING_SPENT });

/** Projects entries to events. A live session and a replay both use it, so that they cannot differ. */
export class EventProjector {
  readonly history = new History();
  #run = freshRun();
  #plan: PlanStep[] = [];

  /** The number of the model call that comes next in this run. */
  get nextTurn(): number {
    return this.#run.turn + 1;
  }

  /** Applies an entry. `streamed` says that the deltas of a reply have been emitted already. */
  emit(entry: Entry, emit: Emit, streamed: boolean): void {
    const { history } = this;
    const before = history.messages.length;
    const isResult = entry.type === 'message' && entry.message.role === 'tool';
    const args = isResult ? history.openCalls.get((entry.message as ToolMessage).callId)?.args : undefined;
    history.apply(entry);

    if (entry.type === 'rewrite' && entry.kind === 'summary') {
      const { summary, cost } = entry;
      this.#run.spent = addSpending(this.#run.spent, entry);
      emit('context_compacted', { before_messages: before, after_messages: history.messages.length, summary, cost });
    } else if (entry.type === 'spent') {
      this.#run.spent = addSpending(this.#run.spent, entry);
      emit('side_usage', { usage: entry.usage, cost: entry.cost, subagent: entry.taskId });
    } else if (entry.type === 'event') {
      emit(entry.event.type, entry.event.payload);
    } else if (entry.type === 'run_start') {
      if (entry.input) this.#run = freshRun();
      else if (!history.lastRun?.input)
        emit('agent_start', { prompt: history.lastRun?.prompt ?? '', images: 0, recovers: entry.recovers });
    } else if (entry.type === 'run_end') {
      const { text, spent } = this.#run;
      if (entry.interruptedBy) emit('run_control_applied', { ...entry.interruptedBy, operation: 'interrupt' });
      if (entry.error) emit('error', { ...entry.error, verification_summary: entry.verification });
      else emit('agent_end', { text, ...spent, verification_summary: entry.verification });
    } else if (entry.type === 'message') {
      const { message, steer, control, call, recalled = [] } = entry;
      for (const memory of recalled) emit('memory_recalled', memory);
      if (call) emitUserCall(call, message as UserMessage, emit, streamed);
      else if (message.role === 'assistant') this.#emitReply(message, emit, streamed);
      else if (message.role === 'tool') this.#emitResult(message, args ?? {}, emit);
      else if (steer)
        emit('run_control_applied', { request_id: steer, ...control, operation: 'steer', text: textIn(message) });
      else if (!message.origin) {
        this.#run = freshRun();
        emit('agent_start', {
          prompt: textIn(message),
          images: message.content.filter(({ type }) => type === 'image').length,
        });
      }
    }
  }

  #emitResult(message: ToolMessage, args: Record<string, unknown>, emit: Emit): void {
    emitResult(message, args, emit);
    const plan = message.details?.plan;
    if (!plan) return;
    emitPlanChange(this.#plan, plan, emit);
    this.#plan = plan;
  }

  #emitReply(message: AssistantMessage, emit: Emit, streamed: boolean): void {
    const { nextTurn: turn } = this;
    this.#run = {
      turn,
      text: (this.#run.cutShort ? this.#run.text : '') + textIn(message),
      cutShort: message.stop !== 'end' && callsIn(message).length === 0,
      spent: addSpending(this.#run.spent, message),
    };
    if (!streamed) {
      emit('turn_start', { turn });
      for (const part of message.content) {
        if (part.type === 'tool_call') emit('tool_start', { id: part.id, name: part.name });
        else emit(part.type === 'text' ? 'text_delta' : 'reasoning_delta', { text: part.text });
      }
    }
    emit('turn_end', { turn, usage: message.usage, cost: message.cost });
  }
}

/** A conversation as the events that draw it. */
export function replay(entries: Entry[], session_id: string): EventEnvelopeV1[] {
  const events: EventEnvelopeV1[] = [];
  const projector = new EventProjector();
  for (const entry of currentLine(entries)) {
    const place = () => ({ session_id, run_id: entry.runId, sequence: events.length + 1, timestamp_ms: entry.at });
    projector.emit(entry, (type, payload) => events.push(envelope(type, payload, place())), false);
  }
  return events;
}

export function emitAnswer({ tool_id, approved, reason, timedOut }: Answered, emit: Emit): void {
  if (timedOut) emit('confirmation_timeout', { tool_id, action_taken: approved ? 'auto_approved' : 'rejected' });
  emit('confirmation_received', { tool_id, approved, reason });
}

export function emitUserCall(
  { id, args, ...rest }: UserCall,
  { content }: UserMessage,
  emit: Emit,
  streamed: boolean,
): void {
  if (!streamed) emit('tool_start', { id, name: rest.name });
  emitResult({ ...rest, role: 'tool', callId: id, content: content.slice(1) }, args, emit, { by_user: true });
}

export function emitResult(
  message: ToolMessage,
  args: Record<string, unknown>,
  emit: Emit,
  marks?: { by_user: true },
): void {
  const { callId, name, error } = message;
  emit('tool_end', {
    id: callId,
    name,
    args,
    output: textIn(message),
    exit_code: exitCodeOf(message),
    metadata: metadataOf(message),
    error_kind: error,
    ...marks,
  });
}

/** Checks a stored log, and gives a projector that has been through it. */
export function restoreProjector(entries: Entry[], sessionId: string): EventProjector {
  const [header] = entries;
  if (!header) throw new A3sError('SESSION_NOT_FOUND', `There is no session ${sessionId}.`);
  if (header.type !== 'session') throw new A3sError('SESSION_CORRUPT', `Session ${sessionId} has no header entry.`);
  if (header.format > LOG_FORMAT)
    throw new A3sError('SESSION_CORRUPT', `Session ${sessionId} has the newer format ${header.format}.`, 'Update a3s.');

  const projector = new EventProjector();
  // The model and the title that the user chose are not part of what a rewind takes back.
  for (const entry of [
    ...currentLine(entries),
    ...entries.filter(({ type }) => type === 'settings' || type === 'title'),
  ]) {
    try {
      projector.emit(entry, () => {}, true);
    } catch (cause) {
      const message = `Entry ${entries.indexOf(entry) + 1} of session ${sessionId} is damaged.`;
      throw new A3sError('SESSION_CORRUPT', message, 'Repair or remove it.', { cause });
    }
  }
  return projector;
}
