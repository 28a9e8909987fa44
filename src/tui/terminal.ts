import { render } from 'ink';
import type { ReactElement } from 'react';
import { deferred } from '../runtime/index.ts';

const SIGNALS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

/**
 * Shows `node` until `finished` settles, a signal arrives or an error escapes. Whichever it is, the
 * frame is erased and the terminal's modes are put back. Gives false if it was a signal.
 */
export async function occupyTerminal(node: ReactElement, finished: Promise<unknown>): Promise<boolean> {
  // Ink 8 expects Node 22.
  (Promise as { withResolvers?: unknown }).withResolvers ??= deferred;
  const cutShort = deferred<false>();
  const onSignal = (signal: keyof typeof SIGNALS) => {
    process.exitCode = SIGNALS[signal];
    cutShort.resolve(false);
  };
  for (const signal of Object.keys(SIGNALS)) process.on(signal, onSignal);
  process.on('uncaughtException', cutShort.reject);

  // Raw from the start, or the terminal would echo its answer to Ink's keyboard query.
  process.stdin.setRawMode(true);
  const app = render(node, {
    interactive: true,
    exitOnCtrlC: false,
    patchConsole: false,
    incrementalRendering: true,
    // `Redraws` paces the frames.
    maxFps: 0,
    kittyKeyboard: { mode: 'auto' },
  });
  try {
    return await Promise.race([finished.then(() => true), cutShort.promise, app.waitUntilExit().then(() => false)]);
  } finally {
    app.rerender(null);
    await app.waitUntilRenderFlush();
    app.clear();
    app.unmount();
    for (const signal of Object.keys(SIGNALS)) process.off(signal, onSignal);
  }
}
