import { type Deferred, deferred } from '../../base/async/deferred.ts';
import type { ToolCall, ToolMessage } from '../../protocol/messages.ts';
import type { RunContext } from '../state.ts';
import { CallQueue } from './call-queue.ts';
import { prepareToolCall } from './pipeline.ts';

/**
 * Feeds the calls of one reply to a queue, and logs their results in order. Calls that only read start
 * while the reply still streams. Any other waits until the reply and all earlier results are saved,
 * so a reply that is thrown away has changed nothing.
 */
export class CallBatch {
  readonly #context: RunContext;
  readonly #queue: CallQueue;
  readonly #replySaved = deferred<void>();
  readonly #discarded = new AbortController();
  readonly #arguments = new Map<ToolCall, Deferred<void>>();
  readonly #results: Promise<ToolMessage>[] = [];

  constructor(context: RunContext) {
    this.#context = context;
    this.#queue = new CallQueue(context.limits.maxParallelTasks);
    this.#replySaved.promise.catch(() => {});
  }

  add(call: ToolCall): void {
    const { run, log } = this.#context;
    const complete = deferred<void>();
    const earlierSaved = this.#results.at(-1) ?? this.#replySaved.promise;
    const prepare = () => complete.promise.then(() => prepareToolCall({ ...call, byModel: true }, this.#context));
    const saved = this.#queue.run(prepare, async (early) => {
      // The mode, or the files that a path leads to, may have changed during the wait.
      const prepared = early.concurrent ? early : await earlierSaved.then(prepare);
      const result = await prepared.run(AbortSignal.any([run.signal, this.#discarded.signal]));
      await earlierSaved;
      const message: ToolMessage = { role: 'tool', callId: call.id, name: call.name, ...result };
      await log.append({ type: 'message', message });
      return message;
    });
    // `finish` reports a failure. Nobody waits for the calls of a discarded reply.
    saved.catch(() => {});
    this.#arguments.set(call, complete);
    this.#results.push(saved);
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
}
