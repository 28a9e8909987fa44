import { setMaxListeners } from 'node:events';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { SessionServices } from '../../agent/services.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { retry } from '../../base/async/retry.ts';
import { Deadline } from '../../base/async/timeout.ts';
import { systemCode } from '../../base/errors.ts';
import { send } from '../../base/net/http.ts';
import { publicAddress } from '../../config/print.ts';

const REQUEST_TIMEOUT_MS = 10_000;
const EXIT_PATIENCE_MS = 1000;
const RETRY_DELAYS_MS = [1000, 3000];
const RETRYABLE = [429, 502, 503, 504];
const SUCCESS = 0;
const FAILED = 1;
const ENCODINGS = {
  'http/json': { type: 'application/json', serializer: JsonTraceSerializer },
  'http/protobuf': { type: 'application/x-protobuf', serializer: ProtobufTraceSerializer },
};

type ExporterHost = Pick<SessionServices, 'config' | 'emit' | 'secrets'>;

/**
 * Posts spans as OTLP over HTTP. OpenTelemetry's own exporter cannot be stopped part way, so a hanging collector would
 * keep the process alive; it also ignores proxies, and adds the headers of the environment to any address.
 */
export class Exporter implements SpanExporter {
  readonly #session: ExporterHost;
  readonly #url: URL;
  readonly #pending = new Set<Promise<void>>();
  readonly #closing = new AbortController();
  readonly #givenUp = new AbortController();
  #hasWarned = false;

  constructor(session: ExporterHost) {
    this.#session = session;
    this.#url = new URL(session.config.settings.telemetry?.endpoint ?? '');
    this.#url.pathname = this.#url.pathname.replace(/(\/v1\/traces)?\/*$/, '/v1/traces');
    setMaxListeners(0, this.#closing.signal);
  }

  export(spans: ReadableSpan[], done: Parameters<SpanExporter['export']>[1]): void {
    const delivery = this.#deliver(spans).then((problem) => {
      this.#pending.delete(delivery);
      if (problem) this.#warn(problem);
      done({ code: problem ? FAILED : SUCCESS });
    });
    this.#pending.add(delivery);
  }

  /** What is on its way gets a moment to arrive, and nothing is tried again. */
  async shutdown(): Promise<void> {
    this.#closing.abort();
    const timer = setTimeout(() => this.#givenUp.abort(), EXIT_PATIENCE_MS);
    await Promise.all(this.#pending);
    clearTimeout(timer);
  }

  /** Gives why the spans are lost, if they are. */
  #deliver(spans: ReadableSpan[]): Promise<string | undefined> {
    const { signal } = this.#closing;
    return retry(
      () => this.#post(spans),
      (_, retries) => (signal.aborted ? undefined : RETRY_DELAYS_MS[retries]),
      // Closing cuts the wait short, for one last try.
      (ms) => sleep(ms, undefined, { ref: false, signal }).catch(() => {}),
    ).catch((error: Error) => error.message);
  }

  /** Gives why the collector refused the spans for good, if it did. Throws if another try could help. */
  async #post(spans: ReadableSpan[]): Promise<string | undefined> {
    const { settings, env } = this.#session.config;
    const { protocol = 'http/protobuf', headers } = settings.telemetry ?? {};
    const { type, serializer } = ENCODINGS[protocol];
    const deadline = new Deadline(REQUEST_TIMEOUT_MS, this.#givenUp.signal);
    const { signal } = deadline;
    try {
      const body = serializer.serializeRequest(spans);
      const options = { headers: { ...headers, 'content-type': type }, body, signal, proxyEnv: env };
      const response = await unlessAborted(signal, send(this.#url, options));
      const { statusCode: status = 0 } = response;
      await finished(response.resume()).catch(() => {});
      if (RETRYABLE.includes(status)) throw new Error(`HTTP ${status}`);
      return status < 300 ? undefined : `HTTP ${status}`;
    } catch (error) {
      throw new Error(signal.aborted ? 'no answer' : (systemCode(error) ?? (error as Error).message));
    } finally {
      deadline.clear();
    }
  }

  #warn(problem: string): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    const { emit, secrets } = this.#session;
    const message = `Traces are not reaching ${publicAddress(this.#url.href)} (${problem}). Check the config's telemetry block.`;
    emit('notice', { level: 'warning', message: secrets.redact(message) });
  }
}
