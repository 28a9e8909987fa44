import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAborted } from '../base/async/deferred.ts';
import { backoff, retry } from '../base/async/retry.ts';
import { systemCode } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import { debug, timed } from '../base/logger.ts';
import { transportFor } from '../base/net/http.ts';
import type { Retry } from '../protocol/events.ts';
import type { AssistantMessage, ModelRequest } from '../protocol/messages.ts';
import { type Adapter, besideApi, endpoint } from './adapters/adapter.ts';
import { chat } from './adapters/chat.ts';
import { messages } from './adapters/messages.ts';
import { ollama } from './adapters/ollama.ts';
import { responses } from './adapters/responses.ts';
import { readReply } from './adapters/stream.ts';
import { connectionFailure, explained, otherApi, SHORT_WAIT_MS } from './advice.ts';
import { factsOf } from './models/facts.ts';
import { costOf } from './models/price.ts';
import type { Api } from './models/providers.ts';
import type { Quirk } from './models/quirks.ts';
import type { Model } from './models/resolve.ts';
import { normalizeHistory } from './normalize.ts';
import { ModelFailure } from './reply/failure.ts';
import { Reply, type ReplyListener } from './reply/reply.ts';
import { proxyEnvFor, sendAs } from './request.ts';
import { ContextWindow } from './window.ts';

const ADAPTERS = { chat, responses, messages };
/** Nothing listens, or there is no such host: a restart may be under way, but a long wait helps nobody. */
const UNREACHABLE = ['ECONNREFUSED', 'ENOTFOUND'];
const UNREACHABLE_RETRIES = 2;

export interface CallOptions {
  signal: AbortSignal;
  maxRetries: number;
  silenceMs: number;
  /** A server that asks for a longer wait is not waited for. Default: a minute. */
  maxWaitMs?: number;
  /** Called before each attempt. Whatever an earlier attempt's listener heard is void. */
  begin(): ReplyListener;
  onRetry(retry: Retry): void;
  /** The server turned a request away for now, and perhaps said for how long. */
  onRateLimit?(waitMs: number | undefined): void;
  warn?(message: string): void;
  isUsedId(id: string): boolean;
}

/** Calls one model. This is the only layer that retries, with exponential backoff and jitter. */
export class ModelClient {
  readonly model: Model;
  #api: Api;
  /** The server has answered in `#api`, or has refused both protocols. */
  #isApiSettled = false;
  readonly #proxyEnv: Environment | undefined;
  readonly #refused: Set<Quirk>;
  readonly #window: ContextWindow;

  constructor(model: Model, env: Environment) {
    this.model = model;
    this.#api = model.api;
    this.#proxyEnv = proxyEnvFor(model, env);
    this.#refused = new Set(factsOf(model).quirks);
    this.#window = new ContextWindow(model, env);
  }

  get #adapter(): Adapter {
    return this.#window.served.isPerRequest ? ollama(this.#window.served.tokens) : ADAPTERS[this.#api];
  }

  get #url(): URL {
    return (this.#window.served.isPerRequest ? besideApi : endpoint)(this.model.baseUrl, this.#adapter.path);
  }

  /** In tokens. */
  get window(): number {
    return this.#window.tokens;
  }

  set window(tokens: number) {
    this.#window.tokens = tokens;
  }

  get windowSource(): Pick<ContextWindow, 'isGuess' | 'served'> {
    return this.#window;
  }

  /** `signal` is that of a request about to be made, for which a local server is waited for. */
  lookUpWindow(signal?: AbortSignal): Promise<void> {
    return signal ? this.#window.beforeRequest(signal) : this.#window.lookUp();
  }

  /** Loads what the first call needs, without connecting. */
  async warmUp(): Promise<void> {
    if (!this.model.custom) await transportFor(this.#url, this.#proxyEnv);
  }

  async call(original: ModelRequest, options: CallOptions): Promise<AssistantMessage> {
    this.model.assertCallable?.();
    await this.lookUpWindow(options.signal);
    const request = { ...original, messages: normalizeHistory(original.messages, this.model) };
    if (request.messages.some(({ content }) => content.some((part) => part.type === 'image')))
      request.messages = await (await import('./images.ts')).withScaledImages(request.messages);
    if (this.model.temperature === false || this.#refused.has('temperature')) request.temperature = undefined;
    const attempt = async (): Promise<AssistantMessage> => {
      try {
        const { messages, tools } = request;
        const fields = { model: this.model.ref, host: this.#url.host, messages: messages.length, tools: tools?.length };
        const summarise = ({ stop, usage }: AssistantMessage) => ({ stop, usage });
        const message = await timed('model', fields, () => this.#inEitherApi(request, options), summarise);
        await this.lookUpWindow();
        return { ...message, cost: await costOf(this.model, message.usage, message.cost) };
      } catch (error) {
        options.signal.throwIfAborted();
        if (error instanceof ModelFailure && this.#adapt(error, request, options)) return attempt();
        throw error;
      }
    };
    return retry(
      attempt,
      (error, retries) => this.#scheduleRetry(error, retries, options),
      (ms) => sleep(ms, undefined, { signal: options.signal }),
    );
  }

  /** Announces a retry and gives its delay: the server's Retry-After, or backoff with jitter. Throws to give up. */
  #scheduleRetry(error: unknown, retries: number, options: CallOptions): number {
    options.signal.throwIfAborted();
    const failure = error instanceof ModelFailure ? error : connectionFailure(this.model, error as Error);
    if (failure.isRateLimit) options.onRateLimit?.(failure.retryAfterMs);
    const isUnreachable = UNREACHABLE.includes(systemCode(error) ?? '');
    const allowed = Math.min(options.maxRetries, isUnreachable ? UNREACHABLE_RETRIES : Infinity);
    const delay = failure.retryAfterMs ?? backoff(retries, 400, 20_000) * (0.75 + Math.random() / 2);
    if (failure.kind !== 'transient' || retries >= allowed || delay > (options.maxWaitMs ?? SHORT_WAIT_MS))
      throw explained(this.model, failure, delay);
    const scheduled = { attempt: retries + 1, max_attempts: allowed, delay_ms: Math.round(delay) };
    debug('model.retry', { attempt: scheduled.attempt, of: allowed, delay_ms: scheduled.delay_ms });
    options.onRetry({ ...scheduled, reason: failure.message });
    return delay;
  }

  /** Azure and many gateways speak only one of Chat Completions and Responses, for some models or for all. */
  async #inEitherApi(request: ModelRequest, options: CallOptions): Promise<AssistantMessage> {
    const { model } = this;
    const api = this.#api;
    try {
      const message = await this.#attempt(request, options);
      if (!this.#isApiSettled && api !== model.api)
        options.warn?.(
          `${model.ref} does not take api = "${model.api}", so "${api}" is used. Set that to save a request.`,
        );
      this.#isApiSettled = true;
      return message;
    } catch (error) {
      // A call beside this one has made the change.
      if (api !== this.#api) return this.#inEitherApi(request, options);
      if (this.#isApiSettled || !(error instanceof ModelFailure)) throw error;
      const other = otherApi({ ...model, api }, error);
      if (!other || !(other.isNamed || model.isApiAssumed)) throw error;
      // If it takes neither, the first is asked once more, as its complaint is the one to act on.
      this.#isApiSettled = api !== model.api;
      this.#api = other.api;
      return this.#inEitherApi(request, options);
    }
  }

  async #attempt(request: ModelRequest, options: CallOptions): Promise<AssistantMessage> {
    const reply = new Reply(options.begin(), options.isUsedId, request.tools);
    if (this.model.custom) {
      await (await import('./models/custom.ts')).readCustom(this.model.custom, request, reply, options);
      return reply.finish(this.model.ref);
    }
    const adapter = this.#adapter;
    const encoded = { url: this.#url, body: adapter.encode(request, this.model, this.#refused) };
    const { url, body } = this.model.route
      ? await unlessAborted(options.signal, this.model.route({ ...encoded.body }))
      : encoded;
    let response = await sendAs(this.model, url, request.sessionId, {
      body: wellFormed(JSON.stringify(body)),
      proxyEnv: this.#proxyEnv,
      signal: options.signal,
      silenceMs: options.silenceMs,
    });
    if (response.headers['content-type']?.startsWith('application/vnd.amazon.eventstream'))
      response = (await import('./adapters/event-stream.ts')).asServerSentEvents(response);
    await readReply(response, reply, adapter.decoder(reply));
    return reply.finish(this.model.ref);
  }

  /** Notes a parameter that the server refused. True if the request is worth sending in its other form. */
  #adapt({ kind, message }: ModelFailure, request: ModelRequest, options: CallOptions): boolean {
    if (kind !== 'rejected') return false;
    if (request.temperature !== undefined && /temperature/i.test(message)) {
      this.#refused.add('temperature');
      request.temperature = undefined;
      options.warn?.(`${this.model.ref} refuses this temperature, so none is sent.`);
      return true;
    }
    const fallbacks = this.model.custom ? [] : this.#adapter.fallbacks(message, request, this.#refused);
    const untried = fallbacks.find((mark) => !this.#refused.has(mark));
    return untried !== undefined && Boolean(this.#refused.add(untried));
  }
}

/** JSON escapes a surrogate only if it is alone, and servers refuse those. */
const wellFormed = (json: string): string =>
  json.includes('\\ud')
    ? json.replace(/\\(?:ud[89a-f][\da-f]{2}|.)/g, (code) => (code.length > 2 ? '\ufffd' : code))
    : json;
