import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ifExists } from '../base/errors.ts';
import { digestOf, writeAtomically } from '../base/fs/bytes.ts';
import type { Home } from '../base/home.ts';

/**
 * Remembers, outside any workspace, which content the user trusts at which path.
 * Each path has a file of its own, so that two instances never overwrite each other's answers.
 */
export class TrustStore {
  readonly #folder: string;

  constructor(home: Home) {
    this.#folder = join(home.state, 'trust', 'v1');
  }

  has(path: string, content: string): boolean {
    return ifExists(() => readFileSync(this.#fileFor(path), 'utf8')) === record(path, content);
  }

  add(path: string, content: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeAtomically(this.#fileFor(path), record(path, content), { mode: 0o600, flush: false });
  }

  remove(path: string): void {
    rmSync(this.#fileFor(path), { force: true });
  }

  #fileFor(path: string): string {
    return join(this.#folder, `${digestOf(path)}.json`);
  }
}

const record = (path: string, content: string): string =>
  `${JSON.stringify({ version: 1, path, sha256: digestOf(content) })}\n`;
