import { Condenser } from '../agent/output/condenser.ts';
import { isBoilerplate } from '../agent/output/patterns.ts';
import { Excerpt, holding, type Saved, tailOf } from '../agent/output/truncate.ts';
import type { ToolContext } from '../agent/tool.ts';
import { RedactingStream } from '../permissions/secrets/redact.ts';
import type { Confinement } from '../protocol/modes.ts';

/** Past this much, live output is sampled: the screen shows only the latest lines anyway. */
const FULL_PROGRESS_CHARACTERS = 256 * 1024;
const SAMPLE_MS = 100;
const SAMPLE_BYTES = 2000;

/** Takes a command's output as it comes, with secrets removed even when one is split between reads. */
export class CommandOutput {
  /** Who is watching now, if anyone. */
  progress: ((text: string) => void) | undefined;
  /** The end of the output, whether or not it has been taken. */
  latest = '';
  readonly #toolContext: ToolContext;
  readonly #command: string | undefined;
  #excerpt: Excerpt | Condenser;
  readonly #redacting: RedactingStream;
  #count = 0;
  #sampledAt = 0;

  /** With `command`, the output is condensed for a model. Without, a program gets it as it was printed. */
  constructor(toolContext: ToolContext, confinement: Confinement, command?: string) {
    this.#toolContext = toolContext;
    const { secrets, files } = toolContext;
    if (confinement === 'none') files.secrets.prepareUnsandboxed();
    const keys = { apply: (text: string) => secrets.redact(text), openLength: (text: string) => secrets.openEnd(text) };
    this.#redacting = new RedactingStream([keys, ...files.secrets.redactors(command)]);
    this.#command = command;
    this.#excerpt = this.#newExcerpt();
  }

  #newExcerpt(): Excerpt | Condenser {
    const limit = this.#toolContext.outputLimit();
    return this.#command === undefined || limit.policy
      ? new Excerpt(holding(limit))
      : new Condenser(this.#command, limit);
  }

  add = (chunk: string): void => {
    const text = this.#redacting.write(chunk);
    this.#excerpt.add(text);
    this.latest = this.latest.slice(-SAMPLE_BYTES) + text.slice(-SAMPLE_BYTES);
    this.#count += text.length;
    if (this.#count <= FULL_PROGRESS_CHARACTERS) this.progress?.(text);
    else if (Date.now() - this.#sampledAt >= SAMPLE_MS) {
      this.#sampledAt = Date.now();
      this.progress?.(`\n${tailOf(text, SAMPLE_BYTES)}`);
    }
  };

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  /** What has come since the last call. While the command runs, what may be the start of a secret waits. */
  take(hasEnded = true): Saved & { text: string } {
    this.#excerpt.add(this.#redacting.write('', hasEnded));
    const { text, ...saved } = this.#excerpt.finish();
    this.#excerpt = this.#newExcerpt();
    this.#count = 0;
    return { text: text.replace(/\n$/, ''), ...saved };
  }
}

/** The screen shows only the last few lines, so they should be those that say what happened. */
export const previewOf = (output: string): string =>
  tailOf(output, SAMPLE_BYTES)
    .split('\n')
    .filter((line) => !isBoilerplate(line))
    .join('\n');
