import { once, setMaxListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import * as z from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { deferred, unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { type Delivery, MEMORY_MIB, type Setup, type Turn } from './protocol.ts';
import type { Step } from './steps.ts';

const TICK_MS = 20;
const MAX_SOURCE_BYTES = 1024 * 1024;
/** The build puts the thread's code beside the command's and the SDK's. Run from source, this uses that build too. */
const ENGINE = new URL(`${import.meta.url.endsWith('.ts') ? '../../../../dist' : '..'}/quickjs/`, import.meta.url);

/** Compiled once, so that each thread gains from what V8 has optimised for those before it. */
let compiled: Promise<object> | undefined;

const object = z.record(z.string(), z.unknown());
const stepShape = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('tool'), name: z.string().check(z.maxLength(200)), args: object }),
  z.object({ kind: z.literal('file'), path: z.string() }),
  z.strictObject({
    kind: z.literal('agent'),
    prompt: z.string().check(z.minLength(1)),
    agent: z.optional(z.string()),
    description: z.optional(z.string()),
    schema: z.optional(object),
    maxSteps: z.optional(z.int().check(z.gte(1))),
    worktree: z.optional(z.boolean()),
  }),
]);

/** Of outcomes that are ready together, the lowest `order` is delivered first. */
export type Performed = Omit<Delivery, 'id'> & { order?: number };

export interface Script extends Setup {
  timeoutMs: number;
  /** Whether time counts while the script only waits for steps. Its own computing always does. */
  isWaitCounted(): boolean;
  perform(step: Step, id: number, signal: AbortSignal): Promise<Performed>;
  log(line: string): void;
}

/** What a script threw and did not catch. */
export class ScriptError extends A3sError {
  blamed: number[] = [];
}

export class ScriptTimeout extends A3sError {}

/** Runs a script in a thread of its own, and gives what it returns. Once this settles, the script and all its steps have ended. */
export async function runScript(script: Script, outer: AbortSignal): Promise<unknown> {
  const { timeoutMs, isWaitCounted, perform, log, ...setup } = script;
  if (Buffer.byteLength(setup.source) > MAX_SOURCE_BYTES)
    throw new A3sError('INVALID_ARGUMENT', 'The script is larger than 1 MiB.', 'Have it read its data from a file.');
  compiled ??= readFile(new URL('emscripten-module.wasm', ENGINE)).then((bytes) => WebAssembly.compile(bytes));
  const wasmModule = await compiled;
  const abort = new AbortController();
  const signal = AbortSignal.any([outer, abort.signal]);
  setMaxListeners(0, signal);
  const worker = new Worker(new URL('worker.js', ENGINE), {
    workerData: { ...setup, wasmModule },
    env: {},
    execArgv: [],
    stderr: true,
    // Far more than QuickJS allows itself, so that a deep recursion is its error and not a crash.
    resourceLimits: { stackSizeMb: 64 },
  });
  worker.on('error', (error) =>
    abort.abort(new A3sError('TOOL_FAILED', `The script's engine stopped: ${error.message}`)),
  );

  let isComputing = true;
  let spent = 0;
  let last = performance.now();
  const clock = setInterval(() => {
    const now = performance.now();
    if (isComputing || isWaitCounted()) spent += now - last;
    last = now;
    if (spent > timeoutMs)
      abort.abort(new ScriptTimeout('LIMIT_REACHED', `The script went over its time limit of ${timeoutMs} ms.`));
  }, TICK_MS);

  const running = new Set<Promise<unknown>>();
  const ready: (Performed & Delivery)[] = [];
  let arrival = deferred<void>();
  const start = (id: number, step: Step) => {
    const work: Promise<unknown> = perform(step, id, signal)
      .then(
        (performed) => {
          ready.push({ ...performed, id });
          if (ready.reduce((sum, { outcome }) => sum + outcome.output.length, 0) > MEMORY_MIB * 2 ** 20)
            abort.abort(new A3sError('LIMIT_REACHED', `Over ${MEMORY_MIB} MiB of results wait for the script.`));
        },
        (error) => abort.abort(error),
      )
      .finally(() => {
        running.delete(work);
        arrival.resolve();
      });
    running.add(work);
  };

  try {
    for (;;) {
      const [{ steps, logs, end }] = (await unlessAborted(signal, once(worker, 'message'))) as [Turn];
      isComputing = false;
      for (const line of logs) log(line.toWellFormed());
      if (end?.error !== undefined) {
        const error = new ScriptError(end.isLimit ? 'LIMIT_REACHED' : 'TOOL_FAILED', end.error);
        throw Object.assign(error, { blamed: end.blamed ?? [] });
      }
      if (end && steps.length + running.size > 0)
        log('[The script returned without awaiting all its calls. Those were stopped, or never began.]');
      if (end) return JSON.parse(end.json ?? 'null');
      for (const [id, step] of steps.map(({ id, json }) => [id, parseStep(json)] as const)) start(id, step);

      await nextTurn();
      while (ready.length === 0 && running.size > 0) {
        arrival = deferred();
        await unlessAborted(signal, arrival.promise);
      }
      signal.throwIfAborted();
      const next = ready.sort((a, b) => (a.order ?? 0) - (b.order ?? 0)).shift();
      if (!next) throw new A3sError('TOOL_FAILED', 'The script waits for a promise that nothing can settle.');
      isComputing = true;
      worker.postMessage(next);
    }
  } finally {
    clearInterval(clock);
    abort.abort(new A3sError('CANCELLED', 'The script has ended.'));
    // The script stops at once. Its thread can linger for a moment after that, which nobody needs to wait for.
    worker.terminate();
    await Promise.all(running);
  }
}

function parseStep(json: string): Step {
  const { data, error } = z.safeParse(stepShape, JSON.parse(json), { error: en().localeError });
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join('.') || 'options'}: ${message}`);
  throw new A3sError('TOOL_FAILED', `The script made an invalid call. ${problems.join('; ')}`);
}

export const textOfValue = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
