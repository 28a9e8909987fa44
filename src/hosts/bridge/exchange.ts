import { A3sError, type Agent, type Session } from '../../runtime/index.ts';
import { ADAPTED, PAUSABLE } from './api.ts';
import type { Callbacks } from './callbacks.ts';
import { Channel } from './channel.ts';
import { Decoder } from './decode.ts';
import { encode } from './encode.ts';
import type { FrameWriter } from './frame-writer.ts';
import { failure, failureLine, type Json, lineOf, type Request } from './frames.ts';
import { HANDLE_PARAMS, type HandleEntry, type Handles } from './handles.ts';
import type { ObjectCache } from './object-cache.ts';
import { OPERATIONS, type Operation } from './schema.ts';

interface Shared {
  writer: FrameWriter;
  callbacks: Callbacks;
  handles: Handles;
  objects: ObjectCache;
}

type Method = (...args: unknown[]) => unknown;

/** One request, from its arrival to its response. */
export class Exchange {
  readonly channel: Channel;
  readonly #request: Request;
  readonly #shared: Shared;
  /** What the operation is given as its signal. */
  readonly #abort = new AbortController();
  #cancellation: A3sError | undefined;
  #entry: HandleEntry | undefined;
  /** Ends what this request began in its session. */
  #interrupt: (() => Promise<unknown>) | undefined;
  #isStream = false;

  constructor(request: Request, shared: Shared) {
    this.#request = request;
    this.#shared = shared;
    this.channel = new Channel(shared.writer, request.window);
  }

  /** Sends exactly one response, and never rejects. */
  async run(): Promise<void> {
    const { id } = this.#request;
    try {
      const result = (await this.#perform()) ?? null;
      this.#shared.writer.send(lineOf({ kind: 'response', id, ok: true, result }));
    } catch (error) {
      this.#shared.writer.send(failureLine(id, this.#cancellation ?? error));
    } finally {
      this.#entry?.requests.delete(this.#abort);
    }
  }

  cancel(reason = failure('CANCELLED', 'The request was cancelled.')): void {
    this.#cancellation ??= reason;
    this.#abort.abort(reason);
    this.channel.drop();
    const entry = this.#entry;
    const interrupt = this.#interrupt;
    if (!entry || !interrupt) return;
    const settling = Promise.allSettled([entry.settling, interrupt()]).then(() => {
      if (entry.settling === settling) entry.settling = undefined;
    });
    entry.settling = settling;
  }

  /** The client is leaving. A stream would wait for it for ever; a plain call still gets its answer. */
  abandon(): void {
    if (this.#isStream) this.cancel();
  }

  async #perform(): Promise<unknown> {
    const operation = OPERATIONS.get(this.#request.operation);
    if (!operation) {
      const message = `There is no operation ${JSON.stringify(this.#request.operation)}.`;
      throw failure('UNSUPPORTED_OPERATION', message, 'sdk_capabilities lists them.');
    }
    const { receiver, member, result } = operation;
    const { handles, callbacks, objects } = this.#shared;
    const { signal } = this.#abort;
    const params = { ...this.#request.params };
    this.#isStream = Boolean(operation.streams);
    if (receiver !== 'bridge') {
      this.#entry = handles.find(receiver, params[HANDLE_PARAMS[receiver]]);
      delete params[HANDLE_PARAMS[receiver]];
      if (!this.#entry && member === 'close') return null;
      if (!this.#entry) throw failure('SESSION_CLOSED', `The ${receiver} is closed.`);
      this.#entry.requests.add(this.#abort);
    }
    const args = new Decoder({ callbacks, signal, make: objects.make }).arguments(params, operation.params);
    const settling = this.#entry?.settling;
    let value: unknown;
    try {
      // Nothing is awaited before the call, so that requests begin in the order in which they came.
      value = await this.#call(operation, args);
    } catch (error) {
      if (!settling || A3sError.from(error).code !== 'SESSION_BUSY') throw error;
      await settling;
      this.#stopIfCancelled();
      value = await this.#call(operation, args);
    } finally {
      // What could not be saved is closed all the same.
      if (member === 'close' || member === 'closeSession') this.#forgetClosed(member, args[0]);
    }
    if (operation.streams) return this.#pump(value as AsyncIterable<unknown>, operation);
    if (result.kind !== 'handle') return encode(value, result);
    if (this.#cancellation) await (value as Agent | Session).close();
    this.#stopIfCancelled();
    return handles.add(result.of, value as Agent | Session, this.#entry);
  }

  #call({ receiver, member, isProperty }: Operation, args: unknown[]): unknown {
    const entry = this.#entry;
    const adapter = (ADAPTED[receiver] as Record<string, unknown>)[member] as Method | undefined;
    if (!entry) return adapter?.(...args);
    const object = entry.object as unknown as Json;
    if (isProperty) return object[member];
    const call = () => (adapter ? adapter(object, ...args) : (object[member] as Method)(...args));
    if (receiver !== 'session') return call();
    const { result, interrupt } = (entry.object as Session).interruptibly(call);
    this.#interrupt = interrupt;
    return result;
  }

  async #pump(source: AsyncIterable<unknown>, { member, result }: Operation): Promise<void> {
    const { id, window } = this.#request;
    if (window) this.#shared.writer.send(lineOf({ kind: 'started', id }));
    const kind = result.kind === 'event' ? 'event' : 'item';
    for await (const item of source) {
      if (this.#cancellation) break;
      try {
        this.channel.push(lineOf({ kind, id, [kind]: encode(item, result) }));
      } catch (error) {
        this.cancel(error as A3sError);
        break;
      }
      // A run goes on whether or not it is read, so what it gives waits here, where it is counted.
      if (PAUSABLE.includes(member)) await this.channel.emptied();
    }
    await this.channel.emptied();
    this.#stopIfCancelled();
  }

  #stopIfCancelled(): void {
    if (this.#cancellation) throw this.#cancellation;
  }

  #forgetClosed(member: 'close' | 'closeSession', sessionId: unknown): void {
    const closer = this.#entry;
    this.#shared.handles.forget((entry) =>
      member === 'close'
        ? entry === closer || entry.owner === closer
        : entry.owner === closer && (entry.object as Session).id === sessionId,
    );
  }
}
