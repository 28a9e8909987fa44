/**
 * V8 is tuned for servers. An agent mostly waits, and V8 would spend more time and memory on optimising its
 * code than it wins back, grow its young heap to 32 MB, and let garbage reach three times what is alive.
 * So only code that is hot for long is optimised, and the heap grows in smaller steps.
 */

const THREAD_START_MS = 50;

type Flag = [name: string, usual: number, thrifty: number];

/** V8 complains of a flag that it does not know, so versions that are not known to have these get none. */
function flagsOf(v8: string): Flag[] {
  const common: Flag[] = [
    // What needs a thread, such as colouring a page of code, also fills a small young heap several times a frame.
    ['semi-space-growth-factor', 2, hasThreads ? 2 : 1],
    ['heap-growing-percent', 0, 50],
    ['regexp-tier-up-ticks', 1, 1000],
  ];
  if (v8.startsWith('11.3.'))
    return [...common, ['interrupt-budget', 67_584, 2_000_000], ['max-bytecode-size-for-early-opt', 81, 0]];
  if (!/^1[23]\./.test(v8)) return [];
  return [...common, ['invocation-count-for-maglev', 400, 10_000], ['invocation-count-for-turbofan', 3000, 50_000]];
}

let hasThreads = false;
let startingThreads = 0;
let usualTag: number | undefined;

function setThrifty(wanted: boolean): void {
  const flags = flagsOf(process.versions.v8).map(([name, usual, thrifty]) => `--${name}=${wanted ? thrifty : usual}`);
  const { cachedDataVersionTag, setFlagsFromString } = require('node:v8');
  usualTag ??= cachedDataVersionTag();
  // Little of the young heap is alive, so it is swept sooner than helper threads wake.
  if (flags.length > 0) flags.push(wanted ? '--no-parallel-scavenge' : '--parallel-scavenge');
  setFlagsFromString(flags.join(' '));
  // Where Maglev is on, as in Node 24, V8 raises this default as it starts.
  if (!wanted && flags.join().includes('turbofan') && cachedDataVersionTag() !== usualTag)
    setFlagsFromString('--invocation-count-for-turbofan=10000');
}

/** A code cache, Node's own too, is good only under the flags that it was made with. So they are restored for `work`. */
export function withUsualFlags<T>(work: () => T): T {
  setThrifty(false);
  try {
    return work();
  } finally {
    setThrifty(startingThreads === 0);
  }
}

/** A thread shares the process's flags, and Node starts it from caches. */
export function expectThread(): void {
  hasThreads = true;
  startingThreads++;
  setTimeout(() => setThrifty(--startingThreads === 0), THREAD_START_MS).unref();
}
