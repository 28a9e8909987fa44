import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { A3sError, systemCode } from '../errors.ts';
import { tryParseObject } from '../json.ts';
import { logSwallowed } from '../logger.ts';
import { writeAtomically } from './bytes.ts';

const VERSION = 1;

/** A JSON file of credentials, which only its owner can read. */
export class PrivateFile<Content extends object> {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  /** Read at each use, since another a3s may have refreshed it. */
  read(): Partial<Content> {
    const saved = this.#parse();
    return saved.version === VERSION ? saved : {};
  }

  update(change: Partial<Content>): void {
    const saved = this.#parse();
    if (Number(saved.version) > VERSION)
      throw new A3sError('PERSISTENCE_FAILED', `${this.path} was written by a newer a3s.`, 'Update a3s, or remove it.');
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      writeAtomically(this.path, JSON.stringify({ ...saved, version: VERSION, ...change }), { mode: 0o600 });
    } catch (error) {
      const message = `${this.path} could not be saved: ${A3sError.from(error).message}`;
      throw new A3sError('PERSISTENCE_FAILED', message, 'Repair that, then try again.');
    }
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  #parse(): Partial<Content> & { version?: unknown } {
    try {
      return (tryParseObject(readFileSync(this.path, 'utf8').replace(/^\ufeff/, '')) ?? {}) as Partial<Content>;
    } catch (error) {
      // Missing or damaged, the way on is the same: a login.
      if (systemCode(error) !== 'ENOENT') logSwallowed('read the saved logins', error);
      return {};
    }
  }
}
