import { randomUUID } from 'node:crypto';
import { appendFileSync, fstatSync, openSync, readSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { logSwallowed } from '../../runtime/base/logger.ts';
import type { CallEntry } from './record.ts';

/** Old calls' arguments and results wait on disk for the pager, so that a long session's memory does not grow with them. */

const BATCH = 100;

export type CallPayload = Pick<CallEntry, 'args' | 'request' | 'result'>;
const NO_PAYLOAD: CallPayload = { args: undefined, request: undefined, result: undefined };

let finished: CallEntry[] = [];
let file: number | undefined;
let lastRead: { start: number; batch: CallPayload[] } | undefined;

/** Takes a call that has ended. Whoever reads it later must do so through `withSpilled`. */
export function spill(call: CallEntry): void {
  if (finished.push(call) < BATCH) return;
  const calls = finished;
  finished = [];
  try {
    const read = store(calls.map(({ args, request, result }) => ({ args, request, result })));
    for (const [n, each] of calls.entries()) Object.assign(each, NO_PAYLOAD, { spilled: [read, n] });
  } catch (error) {
    // With no room on the disk, they stay in memory.
    logSwallowed('spill calls to disk', error);
  }
}

export function withSpilled(call: CallEntry): CallEntry {
  const [read, n = 0] = call.spilled ?? [];
  return read ? { ...call, ...read()[n] } : call;
}

function store(batch: CallPayload[]): () => CallPayload[] {
  file ??= openNameless();
  const [descriptor, start] = [file, fstatSync(file).size];
  appendFileSync(descriptor, JSON.stringify(batch));
  const size = fstatSync(descriptor).size - start;
  return () => {
    if (lastRead?.start !== start) {
      const bytes = Buffer.allocUnsafe(size);
      readSync(descriptor, bytes, 0, size, start);
      lastRead = { start, batch: JSON.parse(bytes.toString()) };
    }
    return lastRead.batch;
  };
}

/** Nothing else can open it, and it goes however a3s ends. */
function openNameless(): number {
  const path = join(tmpdir(), `a3s-${randomUUID()}`);
  const descriptor = openSync(path, 'ax+', 0o600);
  unlinkSync(path);
  return descriptor;
}
