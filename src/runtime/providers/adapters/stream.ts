import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { ModelFailure, serverFailure } from '../reply/failure.ts';
import type { Reply } from '../reply/reply.ts';

const MAX_ERROR_CHARACTERS = 64 * 1024;
const MAX_REPLY_CHARACTERS = 256 * 1024 * 1024;

/** Resolves at the end marker, and lets the rest drain so that the connection can be used again. */
export function readReply(response: IncomingMessage, reply: Reply, decode: (event: never) => void): Promise<void> {
  const status = response.statusCode ?? 0;
  let start = '';
  let size = 0;
  let events = 0;
  return new Promise((resolve, reject) => {
    const parser = createParser({
      onEvent({ data }) {
        events++;
        if (reply.ended || !data.trim()) return;
        if (data.trim() === '[DONE]') reply.ended = true;
        else {
          const event = JSON.parse(data);
          if (event.error || event.type === 'error') throw serverFailure(undefined, data);
          decode(event as never);
        }
      },
    });
    // Ollama sends lines of JSON, each of which is made an event.
    const isLines = response.headers['content-type']?.includes('ndjson');
    if (isLines) parser.feed('data: ');
    const feed = (chunk: string) => {
      try {
        if (start.length < MAX_ERROR_CHARACTERS && events === 0) start += chunk;
        size += chunk.length;
        if (size > MAX_REPLY_CHARACTERS) throw new ModelFailure('rejected', 'the reply is larger than 256 MiB');
        if (status === 200) parser.feed(isLines ? chunk.replaceAll('\n', '\n\ndata: ') : chunk);
        if (reply.ended) resolve();
      } catch (error) {
        reject(error instanceof ModelFailure ? error : new ModelFailure('transient', 'the reply stream is malformed'));
        response.destroy();
      }
    };
    response.setEncoding('utf8');
    response.on('data', feed);
    response.on('error', (error) => (reply.stop ? resolve() : reject(error)));
    response.on('end', () => {
      feed('\n\n');
      if (reply.stop) resolve();
      else if (status !== 200) reject(serverFailure(status, start, response.headers));
      else if (events === 0 && /^\s*[{<]/.test(start)) reject(serverFailure(200, start));
      else reject(new ModelFailure('transient', 'the reply ended before it was complete'));
    });
  });
}
