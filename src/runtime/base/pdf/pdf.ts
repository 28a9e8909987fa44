import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { deferred } from '../async/deferred.ts';
import { Mutex } from '../async/mutex.ts';
import { A3sError } from '../errors.ts';
import { oneLine } from '../strings.ts';
import type { PdfMessage } from './worker.ts';

/** PDF.js cannot be interrupted, so it runs in a thread that can be ended. Documents take turns, to bound memory. */

const MAX_MS = 10_000;
const MAX_GROWTH = 128 * 2 ** 20;
const MAX_CHARACTERS = 5 * 2 ** 20;
const IDLE_MS = 1000;

const turns = new Mutex();
let idle: { worker: Worker; timer: NodeJS.Timeout } | undefined;

/** With a `problem`, the pages are those read until then. */
export function readPdfPages(bytes: Buffer, signal: AbortSignal) {
  return turns.run(async () => {
    signal.throwIfAborted();
    return extract(bytes, signal);
  });
}

export async function readPdf(bytes: Buffer, signal: AbortSignal) {
  const { title, pages, problem } = await readPdfPages(bytes, signal);
  const text = pages.join('\n\n').trim();
  if (text) return { title: oneLine(title), text, truncated: problem !== undefined };
  const reason = problem ?? 'it has no text, and may be a scan';
  throw new A3sError('TOOL_FAILED', `The PDF could not be read: ${reason}`, 'The download tool can save it.');
}

async function extract(bytes: Buffer, signal: AbortSignal) {
  const started = Date.now();
  const memory = process.memoryUsage.rss();
  const worker = takeWorker();
  const ended = deferred<string | undefined>();
  const pages: string[] = [];
  let title = '';
  let length = 0;
  worker.on('message', (message: PdfMessage) => {
    if ('title' in message) title = message.title;
    else if ('page' in message) {
      pages.push(message.page.slice(0, Math.max(0, MAX_CHARACTERS - length)));
      length += message.page.length;
      if (length > MAX_CHARACTERS) ended.resolve('it is too long');
    } else ended.resolve('error' in message ? message.error : undefined);
  });
  worker.on('error', ({ message }) => ended.resolve(message));
  // A thread's own limits do not count the buffers that a compression bomb fills.
  const watch = setInterval(() => {
    if (process.memoryUsage.rss() - memory > MAX_GROWTH) ended.resolve('it needs too much memory');
    if (signal.aborted || Date.now() - started > MAX_MS) ended.resolve('it takes too long');
  }, 10);
  worker.postMessage(bytes);

  const problem = await ended.promise;
  clearInterval(watch);
  worker.removeAllListeners('message').removeAllListeners('error');
  worker.on('error', () => {}).unref();
  if (problem === undefined) idle = { worker, timer: setTimeout(() => takeWorker().terminate(), IDLE_MS).unref() };
  else await worker.terminate();
  return { title, pages, problem };
}

function takeWorker(): Worker {
  clearTimeout(idle?.timer);
  const worker =
    idle?.worker ??
    new Worker(createRequire(import.meta.url).resolve('#pdf-worker'), {
      env: {},
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
    });
  idle = undefined;
  return worker;
}
