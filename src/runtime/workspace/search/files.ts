import { lstatSync, readFileSync, statSync } from 'node:fs';
import { decodeText } from '../edit/encoding.ts';
import type { Pause } from './search-index.ts';

export const MAX_FILE_BYTES = 1 << 20;

/** Symlinks are left out: a repository could point one at any file. */
export async function readStamps(paths: Iterable<string>, pause: Pause): Promise<Map<string, string>> {
  const stamps = new Map<string, string>();
  for (const path of paths) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isFile()) stamps.set(path, `${stats.ctimeMs} ${stats.size}`);
    const paused = pause();
    if (paused) await paused;
  }
  return stamps;
}

/** A file's text, in whatever encoding it was saved, with plain line ends. What is thrown says why there is none. */
export async function readText(path: string, maxBytes = MAX_FILE_BYTES): Promise<string> {
  if (statSync(path).size > maxBytes) throw new Error(`it is larger than ${maxBytes >> 20} MiB`);
  const decoded = await decodeText(readFileSync(path));
  if (!decoded) throw new Error('it is not text');
  return decoded.text.replace(/\r\n?/g, '\n').toWellFormed();
}

/** Puts the item's name to whatever goes wrong in reading it. */
export const rethrowWithName =
  (name: string) =>
  (error: Error): never => {
    throw new Error(`${name} was left out: ${error.message.replace(/\.$/, '')}.`);
  };
