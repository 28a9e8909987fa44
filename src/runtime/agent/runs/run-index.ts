import type { ErrorCode } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import { textIn } from '../../protocol/content.ts';
import { type Entry, opensRun, type RunStart } from '../../protocol/entries.ts';
import { envelope } from '../../protocol/event-stream.ts';
import type { Emit, EventEnvelopeV1, RunFailure } from '../../protocol/events.ts';
import { EventProjector, emitAnswer } from '../log/event-projector.ts';
import type { RunStatus } from '../run.ts';
import { Tally } from '../run-result.ts';

export interface RunSnapshot {
  id: string;
  session_id: string;
  status: RunStatus;
  prompt: string;
  result_text?: string;
  error?: string;
  error_code?: ErrorCode;
  event_count: Integer;
  created_at_ms: Integer;
  updated_at_ms: Integer;
  /** `resumeRun` would go on with it. */
  resumable: boolean;
}

export interface RunRecord {
  id: string;
  prompt: string;
  createdAt: number;
  updatedAt: number;
  eventCount: number;
  tally: Tally;
  /** What a host asked for under this id. */
  start?: RunStart;
  failure?: RunFailure;
}

export const newRecord = (id: string, prompt: string, at: number): RunRecord => ({
  id,
  prompt,
  createdAt: at,
  updatedAt: at,
  eventCount: 0,
  tally: new Tally(),
});

/** A session's runs and their events, derived from its entries. A rewind takes none back: they did happen. */
export class RunIndex {
  readonly runs = new Map<string, RunRecord>();
  /** The events of one run: the one named, or else the latest. The others' can be derived again. */
  kept: { runId?: string; events: EventEnvelopeV1[] };
  readonly #sessionId: string;
  readonly #followsLatest: boolean;
  readonly #projector = new EventProjector();

  constructor(sessionId: string, runId?: string) {
    this.#sessionId = sessionId;
    this.#followsLatest = runId === undefined;
    this.kept = { runId, events: [] };
  }

  add(entry: Entry): void {
    const run = this.#recordFor(entry);
    const emit: Emit = (type, payload) => {
      if (!run) return;
      const place = { session_id: this.#sessionId, run_id: run.id, sequence: ++run.eventCount, timestamp_ms: entry.at };
      const event = envelope(type, payload, place);
      run.tally.add(event);
      if (run.id === this.kept.runId) this.kept.events.push(event);
    };
    if (run) run.updatedAt = entry.at;
    if (run && entry.type === 'run_end') run.failure = entry.error;
    this.#emitCallStep(entry, emit);
    this.#projector.emit(entry, emit, false);
  }

  #recordFor(entry: Entry): RunRecord | undefined {
    const { runId = '', at } = entry;
    const start = entry.type === 'run_start' ? entry : undefined;
    let run = this.runs.get(runId);
    if (run && start) run.failure = undefined;
    if (run || !opensRun(entry)) return run;

    const recovered = this.runs.get(start?.recovers ?? '');
    const prompt = entry.type === 'message' ? entry.message : start?.input;
    run = { ...newRecord(runId, prompt ? textIn(prompt) : (recovered?.prompt ?? ''), at), start };
    run.tally.toolCallsCount = recovered?.tally.toolCallsCount ?? 0;
    this.runs.set(runId, run);
    if (this.#followsLatest) this.kept = { runId, events: [] };
    return run;
  }

  /** A transcript's replay leaves these out, as nothing in it waits any more. */
  #emitCallStep(entry: Entry, emit: Emit): void {
    if (entry.type === 'asked') emit('confirmation_required', entry.request);
    else if (entry.type === 'answered') emitAnswer(entry, emit);
    else if (entry.type === 'call_start') {
      const call = this.#projector.history.openCalls.get(entry.id);
      if (call) emit('tool_execution_start', { id: call.id, name: call.name, args: call.args });
    }
  }
}
