import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SessionHandle } from '../../../agent/session-handle.ts';
import { A3sError, ifExists } from '../../../base/errors.ts';
import { digestOf, writeAtomically } from '../../../base/fs/bytes.ts';
import type { Home } from '../../../base/home.ts';
import { tryParseObject } from '../../../base/json.ts';

const VERSION = 1;

/** What a3s believes about goals and loops lies in the user's home, where no repository and no sandbox reaches. */
export const privateFolder = (home: Home, owner: string): string => join(home.state, 'goals', 'v1', digestOf(owner));

export const sessionRecord = <T>(home: Home, { workspace, id }: SessionHandle, name: string): PrivateRecord<T> =>
  new PrivateRecord(privateFolder(home, `${workspace}\0${id}`), name);

export class PrivateRecord<T> {
  readonly #path: string;

  constructor(folder: string, name: string) {
    this.#path = join(folder, `${name}.json`);
  }

  read(): T | undefined {
    const text = ifExists(() => readFileSync(this.#path, 'utf8'));
    if (text === undefined) return undefined;
    const record = tryParseObject(text);
    if (record?.version === VERSION) return record.value as T;
    throw new A3sError(
      'SESSION_CORRUPT',
      `${this.#path} is damaged, or of a newer format.`,
      'Update a3s, or remove it.',
    );
  }

  write(value: T): void {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    writeAtomically(this.#path, `${JSON.stringify({ version: VERSION, value })}\n`, { mode: 0o600 });
  }

  remove(): void {
    rmSync(this.#path, { force: true });
  }
}
