import { resolve } from 'node:path';
import { words } from '../../base/validate.ts';

/** Where a session keeps and recalls memories, in place of the user's own folder. */
export interface MemoryStore {
  type: 'file';
  dir: string;
}

export class FileMemoryStore implements MemoryStore {
  readonly type = 'file';
  readonly dir: string;

  constructor(dir: string) {
    words(dir, 'The folder');
    this.dir = resolve(dir);
  }
}
