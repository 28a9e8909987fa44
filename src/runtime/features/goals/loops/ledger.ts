import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifExists } from '../../../base/errors.ts';

/** The tokens that a loop has spent: a file for each local day, and a line for each reply, so that a crash forgets none. */
export class Ledger {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  add(tokens: number): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    appendFileSync(this.#path(), `${tokens}\n`, { mode: 0o600 });
  }

  today(): number {
    const lines = ifExists(() => readFileSync(this.#path(), 'utf8'))?.split('\n') ?? [];
    return lines.reduce((sum, line) => sum + (Number(line) || 0), 0);
  }

  #path(): string {
    const now = new Date();
    return join(this.#folder, `tokens-v1-${now.getFullYear()}-${now.getMonth() + 1}-${now.getDate()}`);
  }
}
