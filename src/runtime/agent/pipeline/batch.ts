import { type Deferred, deferred } from '../../base/async/deferred.ts';
import type { ToolCall, ToolMessage } from '../../protocol/messages.ts';
import type { PreparedCall } from '../services.ts';

export interface BatchOptions {
  signal: AbortSignal;
  width: number;
  judge(call: ToolCall): Promise<PreparedCall>;
  record(result: ToolMessage): Promise<void>;
}

/**
 * Runs the calls of one reply. Calls that only read start while the reply still streams, and run
 * side by side. Any other waits until the reply is saved and all calls before it are, so writes
 * keep their order and a reply that is thrown away has changed nothing.
 */
export class CallBatch {
  readonly #options: BatchOptions;
  readonly #replySaved = deferred<void>();
  readonly #discarded = new AbortController();
  readonly #arguments = new Map<ToolCall, Deferred<void>>();
  readonly #results: Promise<ToolMessage>[] = [];
  #lastStarted: Promise<unknown> = Promise.resolve();

  constructor(options: BatchOptions) {
    this.#options = options;
    this.#replySaved.promise.catch(() => {});
  }

  add(call: ToolCall): void {
    const [complete, started] = [deferred<void>(), deferred<void>()];
    const turn = Promise.all([complete.promise, this.#lastStarted, this.#results.at(-this.#options.width)]);
    const result = this.#run(call, turn, this.#results.at(-1) ?? this.#replySaved.promise, started.resolve);
    result.then(() => started.resolve(), started.reject);
    started.promise.catch(() => {});
    this.#arguments.set(call, complete);
    this.#results.push(result);
    this.#lastStarted = started.promise;
  }

  argumentsComplete(call: ToolCall): void {
    this.#arguments.get(call)?.resolve();
  }

  /** Call once the reply is saved. */
  finish(): Promise<ToolMessage[]> {
    this.#replySaved.resolve();
    return Promise.all(this.#results);
  }

  discard(): void {
    this.#discarded.abort();
    this.#replySaved.reject(new Error('The reply was discarded.'));
  }

  async #run(call: ToolCall, turn: Promise<unknown>, earlierSaved: Promise<unknown>, letNextStart: () => void) {
    const { judge, record, signal } = this.#options;
    await turn;
    let judged = await judge(call);
    if (judged.concurrent) letNextStart();
    else {
      await earlierSaved;
      // The mode, or the files that a path leads to, may have changed during the wait.
      judged = await judge(call);
    }
    const result = await judged.run(AbortSignal.any([signal, this.#discarded.signal]));
    await earlierSaved;
    const message: ToolMessage = { role: 'tool', callId: call.id, name: call.name, ...result };
    await record(message);
    return message;
  }
}
