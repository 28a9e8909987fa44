import { type Instance, render, useStdout } from 'ink';
import { type ReactElement, useLayoutEffect } from 'react';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { Rows } from '../components/Rows.tsx';
import type { Frame } from './frame.ts';

// Ink 8 expects Node 22.
(Promise as { withResolvers?: unknown }).withResolvers ??= deferred;

type Write = (text: string) => void;

/** `Redraws` paces the frames. */
const OPTIONS = { interactive: true, exitOnCtrlC: false, patchConsole: false, incrementalRendering: true, maxFps: 0 };

/** Draws frames with Ink, which is mounted from the first until `leave`. It starts and ends at the start of an empty row. */
export class InkScreen {
  #app: Instance | undefined;
  #shown = '';
  #write: Write | undefined;

  /** `finished` goes above the frame, for good. */
  paint(frame: Frame, finished: string): void {
    const [app, shown] = [this.#app, JSON.stringify(frame)];
    const element = <App frame={frame} onWrite={this.#keepWrite} />;
    if (app && shown !== this.#shown) app.rerender(element);
    if (finished) app ? this.#write?.(finished) : process.stdout.write(finished);
    this.#app ??= render(element, OPTIONS);
    this.#shown = shown;
  }

  leave(): void {
    this.#app?.clear();
    this.#app?.unmount();
    this.#app = undefined;
  }

  #keepWrite = (write: Write): void => {
    this.#write = write;
  };
}

function App({ frame, onWrite }: { frame: Frame; onWrite(write: Write): void }): ReactElement {
  const { write } = useStdout();
  useLayoutEffect(() => onWrite(write), [onWrite, write]);
  return <Rows {...frame} />;
}
