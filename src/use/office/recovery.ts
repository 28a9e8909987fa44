import { mkdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digestOf, writeAtomically } from '../../runtime/base/fs/bytes.ts';
import { namesIn } from '../../runtime/base/fs/files.ts';
import { realLocation } from '../../runtime/base/fs/paths.ts';

/** Edits that wait in memory are also kept as a whole document, so that they outlive the process. */
export class RecoveryCopies {
  readonly #folder: string;
  /** Keeps this process's copies apart from those that an earlier one left. */
  readonly #stamp = `${Date.now()}-${process.pid}`;

  constructor(dataDir: string) {
    this.#folder = join(dataDir, 'unsaved');
  }

  /** Gives the copy's path. */
  keep(path: string, bytes: Buffer): string {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeAtomically(this.#copyOf(path), bytes, { mode: 0o600, flush: false });
    return this.#copyOf(path);
  }

  drop(path: string): void {
    rmSync(this.#copyOf(path), { force: true });
  }

  /** The copies that other processes made, of one document or of all. */
  left(path?: string): string[] {
    return namesIn(this.#folder)
      .filter((name) => !name.includes(`-${this.#stamp}-`) && (!path || name.startsWith(idOf(path))))
      .map((name) => join(this.#folder, name));
  }

  #copyOf(path: string): string {
    return join(this.#folder, `${idOf(path)}-${this.#stamp}-${basename(realLocation(path)).slice(-60)}`);
  }
}

const idOf = (path: string): string => digestOf(realLocation(path)).slice(0, 8);
