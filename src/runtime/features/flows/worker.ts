import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSHandle, RELEASE_SYNC } from 'quickjs-emscripten';
import { PRELUDE } from './prelude.ts';
import { type Delivery, MEMORY_MIB, type Setup, type Turn } from './protocol.ts';

/** The thread of one script. Nothing here is freed by hand: the thread ends with the script. */

const PAGES_PER_MIB = 16;
const STACK_BYTES = 1024 * 1024;
const MAX_TURN_CHARACTERS = 16 * 1024 * 1024;
const MAX_LOG_LINES = 1000;

const { source, name, inputs, maxSteps, maxOutputBytes, flowBegan } = workerData as Setup;
const port = parentPort as MessagePort;

// QuickJS's own count of memory misses most of it under WebAssembly, so the memory itself has the cap.
const wasmMemory = new WebAssembly.Memory({ initial: 16 * PAGES_PER_MIB, maximum: MEMORY_MIB * PAGES_PER_MIB });
const grow = wasmMemory.grow.bind(wasmMemory);
let isFull = false;
wasmMemory.grow = (pages) => {
  isFull = true;
  const before = grow(pages);
  isFull = false;
  return before;
};
const quickjs = await newQuickJSWASMModuleFromVariant(
  newVariant(RELEASE_SYNC, { wasmMemory, wasmModule: workerData.wasmModule }),
);
const runtime = quickjs.newRuntime({ maxStackSizeBytes: STACK_BYTES });
const vm = runtime.newContext();

let turn: Turn = { steps: [], logs: [] };
const used = { steps: 0, turnCharacters: 0, logBytes: 0, logLines: 0 };
const outOfMemory = () => stopAt(`The script ran out of its ${MEMORY_MIB} MiB of memory.`);
runtime.setInterruptHandler(() => isFull || turn.end !== undefined);

function stopAt(error: string): void {
  turn.end ??= { error, isLimit: true };
}

function ask(request: QuickJSHandle): QuickJSHandle {
  const json = turn.end ? '' : vm.getString(request);
  used.turnCharacters += json.length;
  if (++used.steps > maxSteps) stopAt(`The script went over its limit of ${maxSteps} calls.`);
  else if (used.turnCharacters > MAX_TURN_CHARACTERS) stopAt("The script's calls hold over 16 MiB of arguments.");
  else turn.steps.push({ id: used.steps, json });
  return vm.newNumber(used.steps);
}

function log(text: QuickJSHandle): void {
  if (used.logBytes > maxOutputBytes || used.logLines > MAX_LOG_LINES) return;
  const line = vm.getString(text);
  used.logBytes += Buffer.byteLength(line) + 1;
  const fits = ++used.logLines <= MAX_LOG_LINES && used.logBytes <= maxOutputBytes;
  turn.logs.push(fits ? line : '[The rest of the log is left out.]');
}

function end(kind: QuickJSHandle, text: QuickJSHandle, blamed: QuickJSHandle): void {
  const given = vm.getString(text);
  const bytes = Buffer.byteLength(given);
  if (vm.getString(kind) === 'error') fail(given, JSON.parse(vm.getString(blamed)));
  else if (bytes > maxOutputBytes)
    stopAt(`The script's result is ${bytes} bytes, over its limit of ${maxOutputBytes}.`);
  else turn.end ??= { json: given };
}

function fail(error: string, blamed?: number[]): void {
  if (isFull || error.startsWith('InternalError: out of memory')) outOfMemory();
  else turn.end ??= { error: error.slice(0, 5000), blamed };
}

function take(action: () => void): void {
  try {
    action();
    while (!turn.end && runtime.hasPendingJob()) runtime.executePendingJobs(100).unwrap();
  } catch (thrown) {
    const { name: kind, message, stack = '' } = ((thrown as Error).cause ?? thrown) as Error;
    fail(`${kind}: ${message}\n${stack.split('\n').find((line) => line.includes(`${name}:`)) ?? ''}`.trim());
  }
  if (isFull) outOfMemory();
  port.postMessage(turn);
  turn = { steps: [], logs: [] };
  used.turnCharacters = 0;
}

let resume: QuickJSHandle;
take(() => {
  const functions = [ask, log, end].map((each) => vm.newFunction(each.name, each));
  const given = [vm.newString(JSON.stringify(inputs)), vm.newNumber(flowBegan ?? 0)];
  resume = vm.callFunction(vm.evalCode(PRELUDE, '<a3s>').unwrap(), vm.undefined, ...functions, ...given).unwrap();
  // Models and people both tend to export `run`. Spaces keep the columns of errors right.
  const script = source.replace(/^export (default )?(?=(async )?function run\b|const run\b)/m, (words) =>
    ' '.repeat(words.length),
  );
  vm.evalCode(script, name, { type: 'global' }).unwrap();
  vm.callFunction(resume, vm.undefined).unwrap();
});
port.on('message', (delivery: Delivery) =>
  take(() =>
    vm.newString(JSON.stringify(delivery)).consume((json) => vm.callFunction(resume, vm.undefined, json).unwrap()),
  ),
);
