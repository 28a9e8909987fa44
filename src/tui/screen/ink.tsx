import { type Instance, measureElement, type RenderOptions, render } from 'ink';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { App, type Drawn } from './App.tsx';
import { AUTOWRAP, cursorUp, ERASE_DOWN } from './escapes.ts';
import { type Scene, screenSize } from './frame.ts';
import type { Input } from './input.ts';
import type { Keystroke } from './keys.ts';
import { Output } from './output.ts';
import { rowsAddedByReflow } from './reflow.ts';
import { usesScreenReader } from './terminal-integration.ts';

// Ink 8 expects Node 22.
(Promise as { withResolvers?: unknown }).withResolvers ??= deferred;

const OPTIONS: RenderOptions = {
  interactive: true,
  exitOnCtrlC: false,
  patchConsole: false,
  incrementalRendering: true,
  // `Redraws` paces the frames, and never holds back a key.
  maxFps: 0,
};

/** The mounted `<App>`, from the first scene until `unmount`. It starts and ends at the start of an empty row. */
export class InkApp {
  readonly #onKeys: (keys: Keystroke[]) => void;
  readonly #onError: (error: unknown) => void;
  readonly #input: Input;
  readonly #output = new Output();
  readonly #drawn: Drawn = {};
  #instance: Instance | undefined;
  #isPage = false;
  #columns = screenSize().columns;

  constructor(input: Input, onKeys: (keys: Keystroke[]) => void, onError: (error: unknown) => void) {
    this.#onKeys = onKeys;
    this.#onError = onError;
    this.#input = input;
    input.onText = undefined;
    input.hasKitty.then(() => input.destroyed || this.#output.enableKitty());
  }

  get height(): number {
    const { frame } = this.#drawn;
    return frame && !this.#isPage ? measureElement(frame).height : 0;
  }

  show({ content, isPage = false, finished = '' }: Scene): void {
    const output = this.#output;
    const { columns, rows } = screenSize();
    output.batch(() => {
      if (finished || isPage !== this.#isPage) this.#instance?.clear();
      if (isPage !== this.#isPage) output.switchScreen(isPage);
      [this.#isPage, this.#columns] = [isPage, columns];

      // `<Static>` would lay these out cell by cell, which is slow, breaks a long command and turns tabs to spaces.
      if (finished) output.write(AUTOWRAP.on + finished + AUTOWRAP.off);

      const props = { content, isPage, rows, drawn: this.#drawn, onKeys: this.#onKeys };
      if (this.#instance) this.#instance.rerender(<App {...props} />);
      else {
        this.#instance = render(<App {...props} />, { ...OPTIONS, stdin: this.#input, stdout: output });
        this.#instance.waitUntilExit().catch(this.#onError);
      }
    });
  }

  /** A narrower terminal wraps the rows that are on it, and Ink alone would erase too few. */
  resize(draw: () => void): void {
    const { frame, cursor } = this.#drawn;
    const { columns } = screenSize();
    const isWrapped = frame && columns < this.#columns && !this.#isPage && !usesScreenReader();
    this.#output.batch(() => {
      if (isWrapped) this.#output.write(cursorUp(rowsAddedByReflow(frame, cursor, columns)));
      this.#instance?.clear();
      this.#output.write((this.#isPage ? '\x1b[H' : '') + ERASE_DOWN);
      draw();
      this.#output.emit('resize');
    });
  }

  unmount(): void {
    if (!this.#instance) return;
    this.#output.batch(() => {
      this.show({});
      this.#instance?.clear();
      this.#instance?.unmount();
      this.#output.disableKitty();
    });
  }
}
