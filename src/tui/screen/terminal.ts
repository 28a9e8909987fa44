import { deferred } from '../../runtime/base/async/deferred.ts';
import type { Display } from './display.ts';

const SIGNALS = { SIGHUP: 129, SIGINT: 130, SIGQUIT: 131, SIGTERM: 143 };
/** On a busy machine a signal can be handled after the end of the program that it also reached. */
const LATE_SIGNAL_MS = 1000;

/**
 * Runs `display` until `finished` settles, a signal arrives or an error escapes. Whichever it is, the
 * frame is erased and the terminal's modes are put back. Gives false if it was a signal.
 */
export async function occupyTerminal(display: Display, finished: Promise<unknown>): Promise<boolean> {
  const cutShort = deferred<false>();
  const onSignal = (signal: keyof typeof SIGNALS) => {
    // The keys that send these were meant for the program that has the terminal.
    const wasSuspended = display.isSuspended || Date.now() - display.returnedAt < LATE_SIGNAL_MS;
    if (wasSuspended && (signal === 'SIGINT' || signal === 'SIGQUIT')) return;
    process.exitCode = SIGNALS[signal];
    cutShort.resolve(false);
  };
  for (const signal of Object.keys(SIGNALS)) process.on(signal, onSignal);
  // A write past the limit on file size should fail, and not end a3s.
  process.on('SIGXFSZ', () => {});
  process.on('uncaughtException', cutShort.reject);
  process.once('exit', display.stop);

  try {
    await display.start();
    return await Promise.race([finished.then(() => true), cutShort.promise, display.failed]);
  } finally {
    display.stop();
    process.off('exit', display.stop);
    process.off('uncaughtException', cutShort.reject);
    for (const signal of Object.keys(SIGNALS)) process.off(signal, onSignal);
  }
}
