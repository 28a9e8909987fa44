import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { backoff, retry } from '../../base/async/retry.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError, systemCode } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import { tryParseJson } from '../../base/json.ts';
import { type HttpOptions, send } from '../../base/net/http.ts';
import { oneLine } from '../../base/strings.ts';
import { objectOf } from '../../base/validate.ts';
import type { RemoteGitOptions } from './options.ts';

const MAX_RETRIES = 2;
const MAX_WAIT_MS = 5000;
const MAX_REPLY_BYTES = 32 * 1024 * 1024;
/** These come before anything is sent. */
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$|CERT|UNABLE_TO_VERIFY|^ERR_(SSL|TLS|OSSL)/;

const text = z.string();
const listOf = <Shape extends z.core.$ZodShape>(shape: Shape) => z.array(z.object(shape));

const READS = {
  exists: z.object({ is_repository: z.boolean() }),
  status: z.object({ branch: text, commit: text, is_dirty: z.boolean(), dirty_count: z.optional(z.number()) }),
  log: z.object({ commits: listOf({ id: text, message: text, author: text, date: text }) }),
  branches: z.object({ branches: listOf({ name: text, is_current: z.optional(z.boolean()) }) }),
  diff: z.object({ diff: text, truncated: z.optional(z.boolean()) }),
  remotes: z.object({ remotes: listOf({ name: text, url: text, direction: z.optional(text) }) }),
  stashes: z.object({ stashes: listOf({ index: z.number(), message: text }) }),
};

type Reads = typeof READS;

/** `status` is absent if no whole answer came. */
export class RemoteGitError extends Error {
  readonly status: number | undefined;
  readonly code: string | undefined;
  readonly retryAfterMs: number;

  constructor(message: string, { status, code, retryAfterMs = 0 }: Partial<RemoteGitError> = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.retryAfterMs = retryAfterMs;
  }

  /** The request is known to have changed nothing. */
  get wasRefused(): boolean {
    return this.status === undefined ? NEVER_SENT.test(this.code ?? '') : this.status < 500;
  }

  get isTransient(): boolean {
    return this.status === undefined
      ? /^E(CONN|PIPE|AI_AGAIN)/.test(this.code ?? '')
      : /^(429|50[234])$/.test(`${this.status}`);
  }
}

/** The protocol: JSON over `POST {baseUrl}/v1/repos/{repoId}/git/{operation}`. It follows no redirect. */
export class RemoteGitClient {
  readonly #options: RemoteGitOptions;
  readonly #env: Environment;

  constructor(options: RemoteGitOptions, env: Environment) {
    this.#options = options;
    this.#env = env;
  }

  async read<Name extends keyof Reads>(name: Name, body: object, signal: AbortSignal): Promise<z.infer<Reads[Name]>> {
    const reply = await retry(
      () => this.#post(name, body, signal),
      (error, retries) =>
        error instanceof RemoteGitError &&
        error.isTransient &&
        retries < MAX_RETRIES &&
        error.retryAfterMs <= MAX_WAIT_MS
          ? Math.max(error.retryAfterMs, backoff(retries, 100, MAX_WAIT_MS))
          : undefined,
      (ms) => sleep(ms, undefined, { signal }),
    );
    const { data, error } = z.safeParse(READS[name], reply);
    if (!error) return data as z.infer<Reads[Name]>;
    const where = error.issues[0]?.path.join('.') || 'its body';
    throw new RemoteGitError(
      `The git server's answer to ${name} does not fit the protocol, at ${where}. Check remoteGit.baseUrl.`,
    );
  }

  /** It is sent once, whatever happens. */
  async change(name: 'branches/create' | 'checkout' | 'stashes/create', body: object, signal: AbortSignal) {
    return objectOf(await this.#post(name, body, signal));
  }

  async #post(operation: string, body: object, stop: AbortSignal): Promise<unknown> {
    const { baseUrl, repoId, bearerToken, requestTimeoutMs = 30_000 } = this.#options;
    const url = new URL(`${baseUrl.replace(/\/+$/, '')}/v1/repos/${encodeURIComponent(repoId)}/git/${operation}`);
    const headers = {
      'content-type': 'application/json',
      // On a connection that was kept, a reset would not tell whether a change had arrived.
      connection: 'close',
      ...(bearerToken && { authorization: `Bearer ${bearerToken}` }),
    };
    const request = {
      headers,
      body: JSON.stringify(body),
      tls: await this.#tls(),
      proxyEnv: this.#env,
      atMostOnce: true,
    };
    const exchange = async (signal: AbortSignal) => {
      const response = await send(url, { ...request, signal });
      return { response, reply: tryParseJson(await readText(response)) };
    };
    const { response, reply } = await withTimeout(requestTimeoutMs, exchange, stop).catch((error) => {
      const code = systemCode(error);
      const hint = /CERT|VERIFY|SSL|TLS/.test(code ?? '') ? ' Check caPem, clientCertPem and clientKeyPem.' : '';
      const message = `The request to the git server at ${url.host} failed: ${oneLine(A3sError.from(error).message)}.`;
      throw new RemoteGitError(message + hint, { code });
    });
    const { statusCode: status = 0 } = response;
    if (status >= 200 && status < 300) return reply;
    const error = objectOf(objectOf(reply).error);
    const code = typeof error.code === 'string' ? oneLine(error.code, 64) : undefined;
    const reason = typeof error.message === 'string' ? `: ${oneLine(error.message, 1000)}` : '.';
    const retryAfterMs = Number(response.headers['retry-after']) * 1000 || 0;
    throw new RemoteGitError(`The git server answered ${code ?? `HTTP ${status}`}${reason}`, {
      status,
      code,
      retryAfterMs,
    });
  }

  /** Files are read for each request, so that a renewed certificate is used at once. */
  async #tls(): Promise<HttpOptions['tls']> {
    const tls: HttpOptions['tls'] = {};
    for (const [part, option] of [
      ['cert', 'clientCertPem'],
      ['key', 'clientKeyPem'],
      ['ca', 'caPem'],
    ] as const) {
      const given = this.#options[option];
      if (!given) continue;
      tls[part] = given.includes('-----BEGIN')
        ? given
        : await readFile(given, 'utf8').catch((error) => {
            // It is not quoted, as it may be a key that has lost its first line.
            throw new A3sError(
              'TOOL_FAILED',
              `remoteGit.${option} is neither PEM text nor a file that can be read (${systemCode(error)}).`,
            );
          });
    }
    return tls;
  }
}

async function readText(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new Error('its answer is larger than 32 MiB');
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
