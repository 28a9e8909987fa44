import type { Command } from 'commander';
import { reportIfInternal } from '../runtime/base/diagnostics/index.ts';
import { debug } from '../runtime/base/logger.ts';
import type { ErrorCode } from '../runtime/index.ts';
import { plain } from '../text/sanitize.ts';
import type { Flags } from './flags.ts';

const CODES: Partial<Record<ErrorCode, [code: string, exit: number]>> = {
  INVALID_ARGUMENT: ['usage.invalid', 2],
  LOOP_INCOMPLETE: ['loop.incomplete', 4],
  LOOP_BUDGET: ['loop.budget', 5],
  LOOP_KILLED: ['loop.killed', 6],
  LOOP_BUSY: ['loop.busy', 7],
  LOOP_UNTRUSTED: ['loop.untrusted', 8],
  LOOP_DENIED: ['loop.denied', 9],
  APPROVAL_REQUIRED: ['approval.required', 1],
  'use.install.partial': ['use.install.partial', 3],
  FLEET_UNAVAILABLE: ['fleet.unavailable', 1],
  FLEET_REFUSED: ['fleet.refused', 1],
  CANCELLED: ['operation.cancelled', 130],
  LIMIT_REACHED: ['code.exec.incomplete', 1],
  BUDGET_EXHAUSTED: ['code.exec.incomplete', 1],
  NOT_VERIFIED: ['code.exec.incomplete', 1],
};

/** A command's name in JSON output, such as `code.loop.run`. */
export const dottedName = (command: Command): string =>
  command.parent?.parent ? `${dottedName(command.parent)}.${command.name()}` : command.name();

/** A command's output, in the shape that `--output` asks for. */
export class Report {
  readonly #command: string;
  readonly #flags: Pick<Flags, 'output' | 'quiet'>;
  readonly #warnings: string[] = [];
  #sequence = 0;
  /** Sent along with an error, for a caller that wants to pick up from there. */
  details: Record<string, unknown> = {};

  constructor(command: string, flags: Pick<Flags, 'output' | 'quiet'>) {
    this.#command = command;
    this.#flags = flags;
  }

  /** A line for a person who watches. It never reaches stdout. */
  progress(text: string): void {
    if (this.#flags.output === 'human' && !this.#flags.quiet) process.stderr.write(`${plain(text)}\n`);
  }

  warn(message: string): void {
    if (this.#warnings.includes(message)) return;
    this.#warnings.push(message);
    process.stderr.write(`warning: ${plain(message)}\n`);
  }

  event(event: object): void {
    if (this.#flags.output === 'jsonl') this.#json('event', { event });
  }

  succeed(data: object, text: string): void {
    if (this.#flags.output !== 'human') this.#json('result', { ok: true, data, warnings: this.#warnings });
    else if (text) process.stdout.write(`${plain(text).trimEnd()}\n`);
  }

  fail(thrown: unknown): void {
    const { code: cause, message, suggestion, explanation } = reportIfInternal(thrown, `the command ${this.#command}`);
    debug('command.fail', { error: thrown });
    const general = this.#command === 'code.exec' ? 'code.exec.failed' : 'operation.failed';
    const [code, exit] = CODES[cause] ?? [/^(use|update|a3s)\./.test(cause) ? cause : general, 1];
    process.exitCode = exit;
    if (this.#flags.output === 'human') process.stderr.write(`a3s: ${plain(explanation)}\n`);
    else {
      const error = { code, message, suggestion: suggestion ?? null, details: { cause, ...this.details } };
      this.#json('error', { ok: false, error, warnings: this.#warnings });
    }
  }

  #json(type: string, body: object): void {
    const line = this.#flags.output === 'jsonl' && { type, sequence: ++this.#sequence };
    process.stdout.write(`${JSON.stringify({ schemaVersion: 1, command: this.#command, ...line, ...body })}\n`);
  }
}
