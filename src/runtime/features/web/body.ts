import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { A3sError } from '../../base/errors.ts';

export const MIB = 1024 * 1024;

const HEAD_BYTES = 4096;
const SLICE_BYTES = 16 * 1024;
const BOMS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };

/** An answer's body. It is decompressed only as fast as it is read, so a limit also stops a compression bomb. */
export class Body {
  /** There was more than the limit. */
  truncated = false;
  readonly #response: IncomingMessage;
  readonly #chunks: AsyncIterator<Buffer>;
  #head = Buffer.alloc(0);

  constructor(response: IncomingMessage, encoding = response.headers['content-encoding']) {
    this.#response = response;
    this.#chunks = decompressed(response, encoding)[Symbol.asyncIterator]();
  }

  /** The first few thousand bytes, which are still read afterwards. */
  async head(): Promise<Buffer> {
    while (this.#head.length < HEAD_BYTES) {
      const { done, value } = await this.#chunks.next();
      if (done) break;
      this.#head = Buffer.concat([this.#head, value]);
    }
    return this.#head.subarray(0, HEAD_BYTES);
  }

  async bytes(limit: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.#upTo(limit)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  /** The text in the declared charset, in small pieces. Other work gets a turn after each. */
  async *text(limit: number, signal: AbortSignal): AsyncGenerator<string> {
    const decoder = decoderFor(await this.head(), this.#response.headers['content-type']);
    for await (const chunk of this.#upTo(limit)) {
      for (let start = 0; start < chunk.length; start += SLICE_BYTES) {
        yield decoder.decode(chunk.subarray(start, start + SLICE_BYTES), { stream: true });
        await nextTurn();
        signal.throwIfAborted();
      }
    }
    if (!this.truncated) yield decoder.decode();
  }

  async *#upTo(limit: number): AsyncGenerator<Buffer> {
    let bytesLeft = limit;
    for (let chunk: Buffer | undefined = this.#head; chunk; chunk = (await this.#chunks.next()).value) {
      this.truncated = chunk.length > bytesLeft;
      yield chunk.subarray(0, bytesLeft);
      if (this.truncated) return;
      bytesLeft -= chunk.length;
    }
  }

  /** Hangs up, unless the answer is complete. */
  close(): void {
    this.#response.destroy();
    this.#chunks.return?.().catch(() => {});
  }
}

function decompressed(response: IncomingMessage, encoding = ''): Readable {
  const name = encoding.trim().toLowerCase();
  if (/^(x-gzip|gzip|deflate|br)$/.test(name))
    return pipeline(response, name === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
  if (!/zstd|compress|,/.test(name)) return response;
  response.destroy();
  throw new A3sError('TOOL_FAILED', 'The server used a compression that was not asked for, and that a3s cannot read.');
}

/** As in a browser's encoding sniffing: a BOM, then the header, then the document's own declaration. */
function decoderFor(head: Buffer, contentType = '') {
  const start = head.toString('hex', 0, 3);
  const markup = /json|plain|markdown/i.test(contentType) ? '' : head.toString('latin1');
  const labels = [
    Object.entries(BOMS).find(([mark]) => start.startsWith(mark))?.[1],
    /charset\s*=\s*["']?([\w-]+)/i.exec(contentType)?.[1],
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    /<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?(?!utf-16)([\w-]+)/i.exec(markup)?.[1],
  ];
  for (const label of labels) {
    try {
      if (label) return new TextDecoder(label);
    } catch {
      // An unknown name counts as none.
    }
  }
  return new TextDecoder();
}
