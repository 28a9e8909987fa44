import type { IncomingMessage } from 'node:http';
import { ReadableStream } from 'node:stream/web';
import type { FetchLike } from '@modelcontextprotocol/client';
import type { Environment } from '../../base/home.ts';
import { transportFor } from '../../base/net/http.ts';
import { GIANT_MESSAGE, MAX_MESSAGE_BYTES } from './limits.ts';

/** No body, and no one event of a stream, may grow without end. */
export function boundedFetch(env: Environment, fail?: (reason: string) => void): FetchLike {
  return async (target, init) => {
    const response = await proxiedFetch(new URL(target), init ?? {}, env);
    if (!response.body) return response;
    const isStream = response.ok && response.headers.get('content-type')?.startsWith('text/event-stream');
    let bytes = 0;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        const endsEvent = isStream && /\n\r?\n/.test(Buffer.from(chunk).toString('latin1'));
        bytes = endsEvent ? 0 : bytes + chunk.length;
        if (bytes <= MAX_MESSAGE_BYTES) return controller.enqueue(chunk);
        fail?.(GIANT_MESSAGE);
        controller.error(new Error(GIANT_MESSAGE));
      },
    });
    return Object.defineProperty(new Response(response.body.pipeThrough(meter), response), 'url', {
      value: response.url,
    });
  };
}

/** Node's own `fetch` ignores the proxy variables. */
async function proxiedFetch(url: URL, init: RequestInit, env: Environment): Promise<Response> {
  const { request, agent } = await transportFor(url, env);
  if (!agent) return fetch(url, init);
  const options = {
    agent,
    method: init.method,
    headers: Object.fromEntries(new Headers(init.headers)),
    signal: init.signal ?? undefined,
  };
  const incoming = await new Promise<IncomingMessage>((resolve, reject) =>
    request(url, options, resolve).on('error', reject).end(init.body?.toString()),
  );
  const { statusCode: status = 502, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [
    name,
    values.join(', '),
  ]);
  const isEmpty = [204, 205, 304].includes(status);
  if (isEmpty) incoming.resume();
  return new Response(isEmpty ? null : ReadableStream.from(incoming), { status, headers });
}
