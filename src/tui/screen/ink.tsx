import { type Instance, measureElement, type RenderOptions, render } from 'ink';
import { deferred } from '../../runtime/base/async/deferred.ts';
import { widthOf } from '../../text/measure.ts';
import { App, type Drawn } from './App.tsx';
import { AUTOWRAP, cursorUp, ERASE_DOWN } from './escapes.ts';
import { type Scene, screenSize } from './frame.ts';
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
  // The first tells Shift+Enter from Enter, and the second names Ctrl+C on a layout that has no C.
  kittyKeyboard: { mode: 'auto', flags: ['disambiguateEscapeCodes', 'reportAlternateKeys'] },
};

const MAX_STATIC_LINES = 200;
/** A tab, or a sequence that moves or erases. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it starts escape sequences
const CONTROL = /\t|\x1b\[\d*[A-K]/;

/** `<Static>` lays out cell by cell. That would break a long command and turn tabs to spaces, and is slow for a whole session. */
const suitsStatic = (lines: string[], columns: number): boolean =>
  lines.length <= MAX_STATIC_LINES && lines.every((line) => !CONTROL.test(line) && widthOf(line) <= columns);

/** The mounted `<App>`, from the first scene until `unmount`. It starts and ends at the start of an empty row. */
export class InkApp {
  readonly #onKeys: (keys: Keystroke[]) => void;
  readonly #onError: (error: unknown) => void;
  readonly #output = new Output();
  readonly #drawn: Drawn = {};
  #instance: Instance | undefined;
  #printed: { id: number; lines: string[] } | undefined;
  #isPage = false;
  #columns = screenSize().columns;

  constructor(onKeys: (keys: Keystroke[]) => void, onError: (error: unknown) => void) {
    this.#onKeys = onKeys;
    this.#onError = onError;
  }

  get height(): number {
    const { frame } = this.#drawn;
    return frame && !this.#isPage ? measureElement(frame).height : 0;
  }

  show({ content, isPage = false, finished = '' }: Scene): void {
    const output = this.#output;
    const { columns, rows } = screenSize();
    output.batch(() => {
      const isErased = !this.#instance || isPage !== this.#isPage;
      if (isErased) this.#instance?.clear();
      if (isPage !== this.#isPage) output.switchScreen(isPage);
      [this.#isPage, this.#columns] = [isPage, columns];

      const lines = finished.split('\n').slice(0, -1);
      const isStatic = finished.endsWith('\n') && !usesScreenReader() && suitsStatic(lines, columns);
      if (isStatic) this.#printed = { id: (this.#printed?.id ?? 0) + 1, lines };
      const verbatim = finished && !isStatic && AUTOWRAP.on + finished + AUTOWRAP.off;
      if (verbatim && isErased) output.write(verbatim);

      const props = { content, isPage, rows, printed: this.#printed, drawn: this.#drawn, onKeys: this.#onKeys };
      if (this.#instance) this.#instance.rerender(<App {...props} />);
      else {
        this.#instance = render(<App {...props} />, { ...OPTIONS, stdout: output });
        this.#instance.waitUntilExit().catch(this.#onError);
      }
      if (verbatim && !isErased) this.#drawn.write?.(verbatim);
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
    });
  }
}
