import type { Worker } from 'node:worker_threads';
import chalk from 'chalk';
import { swallow } from '../../runtime/base/logger.ts';
import { languageNamed } from './grammars.ts';
import type { HighlightRequest, Token } from './highlight-worker.ts';
import type { Theme } from './themes.ts';

const IDLE_MS = 30_000;

/** Colours the lines of one code block, in order. */
export type BlockHighlighter = (line: string) => Promise<string>;

/**
 * Runs shiki in a thread, because a grammar's first use takes long enough to be felt in the keys.
 * The thread starts with the first code block, and ends when idle to give its memory back.
 */
export class Highlighter {
  theme: Theme;
  #worker: Promise<Worker> | undefined;
  #idle: NodeJS.Timeout | undefined;
  readonly #waiting: ((tokens?: Token[][]) => void)[] = [];
  #blocks = 0;

  constructor(theme: Theme) {
    this.theme = theme;
  }

  /** Whether code in this language would be coloured. */
  knows(name: string): boolean {
    return chalk.level > 0 && languageNamed(name.toLowerCase()) !== undefined;
  }

  /** Gives `undefined` where there is nothing to colour. */
  block(name: string): BlockHighlighter | undefined {
    const language = languageNamed(name.toLowerCase());
    if (!language || chalk.level === 0) return undefined;
    const { theme } = this;
    const block = this.#blocks++;
    let batch: { lines: string[]; coloured: Promise<Token[][] | undefined> } | undefined;
    return async (line) => {
      if (!batch) {
        const lines: string[] = [];
        // The lines of one frame go to the thread as one message.
        const coloured = Promise.resolve().then(() => {
          batch = undefined;
          return this.#ask({ lines, language, theme, block });
        });
        batch = { lines, coloured };
      }
      const n = batch.lines.push(line) - 1;
      return (await batch.coloured)?.[n]?.map(paint).join('') ?? line;
    };
  }

  /** Colours consecutive lines, from a clean state. Gives `undefined` where there is nothing to colour. */
  async lines(name: string, lines: string[], theme = this.theme): Promise<Token[][] | undefined> {
    const language = languageNamed(name.toLowerCase());
    if (!language || chalk.level === 0) return undefined;
    return this.#ask({ lines, language, theme });
  }

  #ask(request: HighlightRequest): Promise<Token[][] | undefined> {
    this.#worker ??= this.#start();
    this.#worker.then((worker) => worker.postMessage(request));
    this.#idle?.refresh();
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  async #start(): Promise<Worker> {
    const { Worker } = await import('node:worker_threads');
    const worker = new Worker(new URL('highlighter.cjs', import.meta.url), {
      resourceLimits: { maxYoungGenerationSizeMb: 3 },
    });
    const stop = () => {
      clearTimeout(this.#idle);
      this.#worker = undefined;
      worker.removeAllListeners('message').terminate();
      for (const resolve of this.#waiting.splice(0)) resolve();
    };
    this.#idle = setTimeout(stop, IDLE_MS).unref();
    worker.on('message', (tokens) => this.#waiting.shift()?.(tokens)).on('error', stop);
    worker.on('error', swallow('run the highlighter'));
    return worker;
  }
}

export function paint([text, colour]: Token): string {
  if (!colour || !text.trim()) return text;
  return colour.startsWith('#0000') ? `\x1b[${colour.slice(5)}m${text}\x1b[39m` : chalk.hex(colour.slice(0, 7))(text);
}
