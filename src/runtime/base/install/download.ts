import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { isDiskFull, systemCode } from '../errors.ts';
import type { Environment } from '../home.ts';
import { send } from '../net/http.ts';
import { PackageError } from './error.ts';

export interface Transfer {
  signal: AbortSignal;
  /** Asked before each request, redirects included. It throws to refuse, or gives the variables that name a proxy. */
  route(url: URL): Environment | undefined;
}

export interface Checksum {
  algorithm: string;
  encoding: 'hex' | 'base64';
  expected: string;
}

const MAX_BYTES = 2 ** 31;
const MAX_TEXT_BYTES = 2 ** 20;
/** A smaller file is reported only at its end, unless it is slow. */
const SMALL_BYTES = 2 ** 20;
const MAX_REDIRECTS = 10;
const SILENCE_MS = 60_000;

/** Saves `url` as `file`, and throws unless it has the checksum. */
export async function download(
  url: URL,
  file: string,
  { algorithm, encoding, expected }: Checksum,
  work: Transfer & { progress(text: string): void },
): Promise<void> {
  const hash = createHash(algorithm);
  await reading(url, work, (body, total) => {
    const megabytes = (bytes: number) => (bytes / 1e6).toFixed(1);
    let received = 0;
    let shownAt = total < SMALL_BYTES ? Date.now() : 0;
    const measure = async function* (chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks) {
        received += chunk.length;
        if (received > MAX_BYTES) throw new Error('it is larger than 2 GiB');
        if (Date.now() - shownAt > 1000 || received === total) {
          shownAt = Date.now();
          work.progress(
            `Downloading ${nameOf(url)}: ${megabytes(received)}${total ? ` of ${megabytes(total)}` : ''} MB`,
          );
        }
        hash.update(chunk);
        yield chunk;
      }
    };
    return pipeline(body, measure, createWriteStream(file), { signal: work.signal });
  });
  const actual = hash.digest(encoding);
  if (actual === expected) return;
  throw new PackageError('checksum_mismatch', `${describe(url)} does not match its checksum.`, { expected, actual });
}

export function downloadText(url: URL, transfer: Transfer): Promise<string> {
  return reading(url, transfer, async (body) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of body) {
      bytes += chunk.length;
      if (bytes > MAX_TEXT_BYTES) throw new Error('it is larger than 1 MiB');
      chunks.push(chunk);
    }
    return new TextDecoder().decode(Buffer.concat(chunks));
  });
}

const nameOf = ({ pathname }: URL) => pathname.split('/').at(-1);
const describe = (url: URL) => `${nameOf(url)} from ${url.host || new URL('.', url).pathname}`;

async function reading<T>(url: URL, transfer: Transfer, read: (body: Readable, total: number) => Promise<T>) {
  try {
    if (url.protocol === 'file:') {
      const file = await open(url);
      const { size } = await file.stat();
      return await read(file.createReadStream(), size);
    }
    const response = await follow(url, transfer);
    return await read(response, Number(response.headers['content-length']));
  } catch (error) {
    if (isDiskFull(error)) throw error;
    const said = (error as Error).message.replace(' (llm_api_timeout_ms)', '') || systemCode(error);
    const cause = systemCode(error) === 'ECONNRESET' ? 'the connection was cut' : said;
    throw new PackageError('download_failed', `Could not download ${describe(url)}: ${cause}.`);
  }
}

async function follow(url: URL, transfer: Transfer, hops = 0): ReturnType<typeof send> {
  const response = await send(url, { signal: transfer.signal, proxyEnv: transfer.route(url), silenceMs: SILENCE_MS });
  const { statusCode = 0, headers } = response;
  if (statusCode === 200) return response;
  response.destroy();
  if (!headers.location || hops === MAX_REDIRECTS) throw new Error(`HTTP ${statusCode}`);
  return follow(new URL(headers.location, url), transfer, hops + 1);
}
