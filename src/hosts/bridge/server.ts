import { once } from 'node:events';
import { PassThrough, type Readable, type Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Callbacks } from './callbacks.ts';
import { Exchange } from './exchange.ts';
import { FrameWriter } from './frame-writer.ts';
import {
  failure,
  failureLine,
  type Json,
  lineOf,
  MAX_FRAME_BYTES,
  parseRequest,
  type Request,
  readLines,
} from './frames.ts';
import { Handles } from './handles.ts';
import { ObjectCache } from './object-cache.ts';

/** How long each step of the shutdown may take. Children that outlast it end when their own pipes close. */
const SHUTDOWN_STEP_MS = 5_000;

const briefly = (work: Promise<unknown>) => Promise.race([work, sleep(SHUTDOWN_STEP_MS)]);

/** Serves one client until its input ends or `stopped` settles, then closes all that it opened. */
export async function serve(input: Readable, output: Writable, stopped: Promise<unknown>): Promise<void> {
  const writer = new FrameWriter(output);
  const shared = { writer, callbacks: new Callbacks(writer), handles: new Handles(), objects: new ObjectCache() };
  const open = new Map<number, { exchange: Exchange; finished: Promise<unknown> }>();
  const about = ({ request_id }: Json) => open.get(request_id as number)?.exchange;
  const controls = new Map<string, (params: Json) => void>([
    ['callback_response', (params) => shared.callbacks.answer(params)],
    ['request_cancel', (params) => about(params)?.cancel()],
    ['stream_credit', (params) => about(params)?.channel.grant(Number(params.bytes) || 0)],
  ]);
  let isStopping = false;

  function take(request: Request): void {
    const { id, operation, params } = request;
    const control = controls.get(operation);
    if (control) {
      control(params);
      // Nobody waits for the answer to one whose id is 0.
      if (id !== 0) writer.send(lineOf({ kind: 'response', id, ok: true, result: null }));
      return;
    }
    if (open.has(id)) throw failure('INVALID_REQUEST', `The id ${id} belongs to a request that is still open.`);
    const exchange = new Exchange(request, shared);
    open.set(id, { exchange, finished: exchange.run().then(() => open.delete(id)) });
  }

  // Requests wait here while the client is not reading, so that the end of input is seen all the same.
  const waiting = input.pipe(new PassThrough({ highWaterMark: MAX_FRAME_BYTES }));
  const deserted = once(input, 'end').then(() => sleep(SHUTDOWN_STEP_MS));
  const reading = readLines(waiting, (line) => {
    const request = isStopping ? undefined : parseRequest(line);
    if (request) take(request);
    return writer.congestion;
  });
  try {
    await Promise.race([reading, deserted, stopped]);
  } catch (error) {
    writer.send(failureLine(0, error));
    throw error;
  } finally {
    isStopping = true;
    shared.callbacks.close();
    for (const { exchange } of open.values()) exchange.abandon();
    const finished = [...open.values()].map((each) => each.finished);
    await briefly(Promise.all([shared.handles.closeAll(), ...finished]));
    // Those requests may have opened more.
    await briefly(shared.handles.closeAll().then(() => shared.objects.close()));
    await briefly(writer.flushed());
  }
}
