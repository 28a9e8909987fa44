import { isDeepStrictEqual } from 'node:util';
import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';
import type { RunStart } from '../../protocol/entries.ts';
import type { EventEnvelopeV1, RunFailure } from '../../protocol/events.ts';
import type { RunResult } from '../run-result.ts';
import type { SessionState } from '../state.ts';
import { newRecord, RunIndex, type RunRecord, type RunSnapshot } from './run-index.ts';
import type { Runner } from './runner.ts';

const ABANDONED: RunFailure = { code: 'RUN_ABANDONED', message: 'Its process ended before the run did.' };

export interface RunEventPage {
  events: EventEnvelopeV1[];
  /** The cursor for the next page. */
  next_after_sequence: Integer;
  has_more: boolean;
  /** The log keeps every run, so this is never true. */
  retention_gap: boolean;
}

export interface SpawnedRun {
  snapshot: RunSnapshot;
  /** The run existed already, and nothing was started. */
  replayed: boolean;
}

/** A session's runs by id, past and present. Loaded on first use; from then on it follows the log. */
export class Runs {
  readonly #state: SessionState;
  readonly #runner: Runner;
  readonly #index: RunIndex;
  /** The earlier run that was last paged through. */
  #earlier: RunIndex['kept'] | undefined;

  private constructor(state: SessionState, runner: Runner) {
    this.#state = state;
    this.#runner = runner;
    this.#index = new RunIndex(state.log.sessionId);
  }

  static async open(state: SessionState, runner: Runner): Promise<Runs> {
    const runs = new Runs(state, runner);
    await state.log.follow((entry) => runs.#index.add(entry));
    return runs;
  }

  all(): RunSnapshot[] {
    const ids = new Set([...this.#index.runs.keys(), ...this.#runner.recent.keys()]);
    return [...ids].flatMap((id) => this.snapshot(id) ?? []).sort((a, b) => a.created_at_ms - b.created_at_ms);
  }

  snapshot(id: string): RunSnapshot | null {
    const record = this.#recordOf(id);
    if (!record) return null;
    const { log, interactions } = this.#state;
    const live = this.#runner.current?.id === id ? this.#runner.current : undefined;
    const isLast = log.history.lastRun?.id === id;
    const { result } = record.tally;
    const { openCalls, deferredCalls } = log.history;
    const hasDeferred = [...openCalls.keys()].some((call) => deferredCalls.has(call));
    const waits = isLast && (hasDeferred || interactions.pendingConfirmations.length > 0);
    const failure = live || result ? undefined : (record.failure ?? (waits ? undefined : ABANDONED));
    const ended = result ? 'completed' : failure && (failure.code === 'CANCELLED' ? 'cancelled' : 'failed');
    return {
      id,
      session_id: log.sessionId,
      status: live?.status ?? ended ?? 'executing',
      prompt: record.prompt,
      result_text: result?.text,
      error: failure?.message,
      error_code: failure?.code,
      event_count: record.eventCount,
      created_at_ms: record.createdAt,
      updated_at_ms: record.updatedAt,
      resumable: isLast && !live && !result,
    };
  }

  async events(id: string, after = 0, limit = Infinity): Promise<RunEventPage | null> {
    const record = this.#recordOf(id);
    if (!record) return null;
    const all = await this.#eventsOf(record);
    const events = all.slice(after, after + limit);
    const next_after_sequence = after + events.length;
    return { events, next_after_sequence, has_more: next_after_sequence < all.length, retention_gap: false };
  }

  /** The result of a run that has completed. Otherwise it says why the run cannot be resumed. */
  resultOf(id: string): RunResult {
    const record = this.#recordOf(id);
    if (record?.tally.result) return record.tally.result;
    if (!record) throw new A3sError('RUN_NOT_FOUND', `This session has no run ${id}.`, 'runs() lists them.');
    const message = `Run ${id} cannot go on: it is not the latest in the conversation.`;
    throw new A3sError('RUN_NOT_RESUMABLE', message, 'Send its prompt again.');
  }

  /** Resolves once the run is in the store, so a process that dies later leaves something to resume. */
  async spawn(id: string, start: RunStart): Promise<SpawnedRun> {
    const { log, secrets } = this.#state;
    const live = this.#runner.live(id);
    const earlier = this.#index.runs.get(id) ?? live;
    if (earlier) {
      // As the log has it, whichever store has reordered its keys.
      const stored = ({ input, recovers }: RunStart = {}) =>
        secrets.redactAll(JSON.parse(JSON.stringify({ input, recovers })));
      if (!isDeepStrictEqual(stored(earlier.start), stored(start)))
        throw new A3sError('RUN_IDENTITY_CONFLICT', `Run ${id} exists, with another input.`, 'Choose another id.');
      await live?.recorded;
    } else {
      const { recovers } = start;
      if (recovers !== undefined && log.history.lastRun?.id !== recovers) {
        this.resultOf(recovers);
        throw new A3sError('RUN_NOT_RESUMABLE', `Run ${recovers} has completed, and others have followed it.`);
      }
      await this.#runner.start({ id, start, input: start.input }).recorded;
    }
    return { snapshot: this.snapshot(id) as RunSnapshot, replayed: earlier !== undefined };
  }

  /** A run enters the log with its prompt. Until then, or if it never does, only this process knows of it. */
  #recordOf(id: string): RunRecord | undefined {
    const logged = this.#index.runs.get(id);
    const recent = this.#runner.recent.get(id);
    return logged ?? (recent && { ...newRecord(id, recent.prompt, recent.at), failure: recent.failure });
  }

  async #eventsOf({ id, eventCount }: RunRecord): Promise<EventEnvelopeV1[]> {
    const kept = [this.#index.kept, this.#earlier].find((each) => each?.runId === id);
    if (kept?.events.length === eventCount) return kept.events;
    const index = new RunIndex(this.#state.log.sessionId, id);
    for (const entry of await this.#state.log.entries()) index.add(entry);
    this.#earlier = index.kept;
    return index.kept.events;
  }
}
