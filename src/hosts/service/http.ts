import { timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { attempt } from '../../runtime/base/errors.ts';
import { digestOf } from '../../runtime/base/fs/bytes.ts';
import { A3sError, type ErrorCode } from '../../runtime/index.ts';
import type { Endpoint } from './endpoints.ts';
import { Refusal } from './protocol.ts';
import { tokenBucket } from './token-bucket.ts';

const MAX_BODY_BYTES = 512 * 1024;
const MAX_CONNECTIONS = 1024;
const REQUEST_TIMEOUT_MS = 10_000;

const STATUSES: Partial<Record<ErrorCode, number>> = {
  INVALID_ARGUMENT: 400,
  SESSION_NOT_FOUND: 404,
  RUN_NOT_FOUND: 404,
  SESSION_BUSY: 409,
  SESSION_LOCKED: 409,
  RUN_IDENTITY_CONFLICT: 409,
  RUN_NOT_RESUMABLE: 409,
};

const HEADERS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer' },
  405: { allow: 'POST' },
  429: { 'retry-after': '1' },
};

export interface Routes {
  /** Health paths, which need no token. */
  probes: Map<string, () => boolean>;
  endpoints: Map<string, Endpoint>;
  token: string;
  /** Requests a second. */
  rate: number;
  redact(text: string): string;
  /** Hears each request that an endpoint gets. */
  onRequest(): void;
  onFault(message: string): void;
}

export function createHttpServer({ probes, endpoints, token, rate, redact, onRequest, onFault }: Routes): Server {
  const admits = tokenBucket(rate);
  const hashed = (text: string) => Buffer.from(digestOf(text));
  const expected = hashed(token);

  async function answer(request: IncomingMessage): Promise<[status: number, body: object]> {
    const [path = ''] = (request.url ?? '').split('?');
    const probe = /^(GET|HEAD)$/.test(request.method ?? '') && probes.get(path);
    if (probe) return probe() ? [200, { status: 'ok' }] : [503, { status: 'draining' }];
    const [, given = ''] = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '') ?? [];
    if (!timingSafeEqual(hashed(given), expected))
      throw new Refusal('unauthorized', 'The token is missing or wrong.', 'Send it as "Authorization: Bearer TOKEN".');
    // Only after the token, so that a stranger cannot use up the client's rate.
    if (!admits()) throw new Refusal('rate_limited', `The limit is ${rate} requests a second.`, 'Try again soon.');
    const endpoint = endpoints.get(path.replace(/%3A/i, ':'));
    if (!endpoint) throw new Refusal('not_found', 'There is no such path.', `Use ${[...endpoints.keys()].join(', ')}.`);
    if (request.method !== 'POST') throw new Refusal('method_not_allowed', 'This path takes only POST.');
    onRequest();
    return [200, await endpoint(await readJson(request))];
  }

  function failure(thrown: unknown): [status: number, body: object] {
    const error = A3sError.from(thrown);
    const status = error instanceof Refusal ? error.status : (STATUSES[error.code] ?? 500);
    if (status === 500) onFault(redact(error.explanation));
    const suggestion = error.suggestion ? redact(error.suggestion) : null;
    return [status, { error: { code: error.code, message: redact(error.message), suggestion } }];
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [status, body] = await answer(request).catch(failure);
    response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store', ...HEADERS[status] });
    response.end(`${JSON.stringify(body)}\n`);
  }

  const timeouts = { headersTimeout: REQUEST_TIMEOUT_MS, requestTimeout: REQUEST_TIMEOUT_MS, keepAliveTimeout: 65_000 };
  const server = createServer({ ...timeouts, connectionsCheckingInterval: 1000 }, respond);
  server.maxConnections = MAX_CONNECTIONS;
  return server;
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  await new Promise((resolve, reject) => {
    let size = 0;
    // The rest is read and dropped, so that the client gets the answer and not a reset.
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(new Refusal('too_large', 'The body is larger than 512 KiB.', 'Send a shorter prompt.'));
    });
    request.on('end', resolve).on('error', () => reject(new Refusal('invalid_field', 'The body was cut short.')));
  });
  const body = attempt(() => JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks))));
  if (body === undefined) throw new Refusal('invalid_field', 'The body is not JSON in UTF-8.');
  return body;
}
