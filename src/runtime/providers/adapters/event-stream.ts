import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { EventStreamCodec, getChunkedStream } from '@smithy/core/event-streams';
import { tryParseObject } from '../../base/json.ts';

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

/** Bedrock wraps each event in a binary frame. This gives the response as the server-sent events that others send. */
export function asServerSentEvents(response: IncomingMessage): IncomingMessage {
  const { statusCode, headers } = response;
  const events = Readable.from(eventsIn(response), { objectMode: false }).on('close', () => response.destroy());
  return Object.assign(events, { statusCode, headers }) as IncomingMessage;
}

async function* eventsIn(response: IncomingMessage): AsyncGenerator<string> {
  for await (const frame of getChunkedStream(response)) {
    const { headers, body } = codec.decode(frame);
    const { bytes, message = headers[':error-message']?.value } = tryParseObject(Buffer.from(body).toString()) ?? {};
    const fault = (headers[':exception-type'] ?? headers[':error-code'])?.value;
    if (fault) {
      // By the names that Messages has for them, which say whether another try can help.
      const type =
        { validationException: 'invalid_request', throttlingException: 'rate_limit' }[String(fault)] ?? fault;
      yield `data: ${JSON.stringify({ error: { type, message: message ?? fault } })}\n\n`;
    } else if (typeof bytes === 'string')
      yield `data: ${Buffer.from(bytes, 'base64')
        .toString()
        .replace(/[\r\n]/g, ' ')}\n\n`;
  }
}
