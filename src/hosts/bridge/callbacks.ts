import { type Deferred, deferred } from '../../runtime/base/async/deferred.ts';
import { MAX_TIMER_MS } from '../../runtime/base/async/timeout.ts';
import { isObject } from '../../runtime/base/validate.ts';
import type { FrameWriter } from './frame-writer.ts';
import { failure, type Json, lineOf, type WireCode } from './frames.ts';

export interface Callback {
  handler_id: string;
  method: string;
  payload: unknown;
  timeout_ms: number | null;
}

/** Calls to the client's functions. */
export class Callbacks {
  readonly #writer: FrameWriter;
  readonly #pending = new Map<number, Deferred<unknown>>();
  readonly #handlers = new FinalizationRegistry<string>((handler_id) =>
    this.#writer.send(lineOf({ kind: 'handler_release', handler_id })),
  );
  #count = 0;
  #isClosed = false;

  constructor(writer: FrameWriter) {
    this.#writer = writer;
  }

  /** Once the runtime has let go of `standIn`, the client is told that it may let go of its function. */
  watch(standIn: object, handlerId: string): void {
    this.#handlers.register(standIn, handlerId);
  }

  async call(callback: Callback, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    if (this.#isClosed) throw gone();
    const callback_id = ++this.#count;
    this.#writer.send(lineOf({ kind: 'callback', callback: { callback_id, ...callback } }));
    const answer = deferred<unknown>();
    this.#pending.set(callback_id, answer);

    const withdraw = (reason: unknown) => {
      this.#writer.send(lineOf({ kind: 'callback_cancel', callback_cancel: { callback_id } }));
      answer.reject(reason);
    };
    const { method, timeout_ms } = callback;
    const onAbort = () => withdraw(signal?.reason);
    const onTimeout = () => withdraw(failure('CALLBACK_FAILED', `${method} gave no answer in ${timeout_ms} ms.`));
    const timer = timeout_ms ? setTimeout(onTimeout, Math.min(timeout_ms, MAX_TIMER_MS)) : undefined;
    signal?.addEventListener('abort', onAbort);
    return answer.promise.finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
      this.#pending.delete(callback_id);
    });
  }

  /** An answer that comes too late is ignored. */
  answer({ callback_id, result, error }: Json): void {
    const pending = this.#pending.get(callback_id as number);
    if (error === undefined || error === null) return pending?.resolve(result);
    const { code, message, status, retryable }: Json = isObject(error) ? error : { message: error };
    const failed = failure(typeof code === 'string' ? (code as WireCode) : 'CALLBACK_FAILED', String(message));
    // The last two say whether a model client's failure is worth another try.
    pending?.reject(Object.assign(failed, { status, retryable }));
  }

  close(): void {
    this.#isClosed = true;
    for (const pending of this.#pending.values()) pending.reject(gone());
  }
}

const gone = () => failure('BRIDGE_CLOSED', 'The client has closed the bridge.');
