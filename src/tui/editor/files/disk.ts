import { statSync } from 'node:fs';
import { systemCode } from '../../../runtime/base/errors.ts';
import { realLocation } from '../../../runtime/base/fs/paths.ts';
import { A3sError } from '../../../runtime/index.ts';
import { commit, type FileSnapshot, snapshot } from '../../../runtime/workspace/index.ts';

/** Reading and writing for the editor: the runtime does both, and this words their failures for a person. */

const MAX_BYTES = 32 * 1024 * 1024;

const CAUSES: Record<string, string> = {
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EROFS: 'its file system is read-only',
  ENOSPC: 'the disk is full',
  EDQUOT: 'your disk quota is used up',
  EFBIG: 'it would pass the limit on file size',
  ELOOP: 'its links go round in a circle',
  ENAMETOOLONG: 'its name is too long',
  ENOTDIR: 'a part of its path is not a folder',
};

export const refusal = (message: string, suggestion?: string): A3sError =>
  new A3sError('INVALID_ARGUMENT', message, suggestion);

export const causeOf = (error: unknown): string => CAUSES[systemCode(error) ?? ''] ?? A3sError.from(error).message;

export function sizeOf(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}

/** Changes whenever a file or folder does, and is cheap enough to ask for again and again. */
export function stampOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return '';
  }
}

/** The file that `path` leads to, text or not. It need not exist. */
export async function readAny(path: string, name: string): Promise<FileSnapshot> {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) {
      const kind = stats.isDirectory() ? 'a folder' : 'a pipe, a socket or a device';
      throw refusal(`${name} is ${kind}.`, 'Choose a regular file.');
    }
    if (stats && stats.size > MAX_BYTES) {
      const message = `${name} is ${sizeOf(stats.size)}, and the editor opens up to ${sizeOf(MAX_BYTES)}.`;
      throw refusal(message, 'Use a pager such as less.');
    }
    return await snapshot(realLocation(path), name);
  } catch (error) {
    if (error instanceof A3sError) throw error;
    throw refusal(`${name} cannot be read: ${causeOf(error)}.`, 'Check the path and its permissions.');
  }
}

export async function readText(path: string, name: string): Promise<FileSnapshot> {
  const file = await readAny(path, name);
  if (file.bytes && !file.decoded) throw refusal(`${name} is a binary file.`, 'Open it with a program for its format.');
  return file;
}

/** It goes by the mode, because root may write anything. */
export const isReadOnly = ({ stats }: FileSnapshot): boolean => stats !== undefined && (stats.mode & 0o222) === 0;

export function write(before: FileSnapshot, after: Buffer, newFileMode: number | undefined): void {
  const elsewhere = ':w PATH writes a copy elsewhere.';
  if (isReadOnly(before)) throw refusal(`${before.name} is read-only.`, `Make it writable with chmod, or ${elsewhere}`);
  try {
    commit([{ before, after, mode: before.stats?.mode ?? newFileMode }]);
  } catch (error) {
    if (error instanceof A3sError) throw refusal(error.message, 'Save again.');
    throw refusal(`${before.name} was not saved: ${causeOf(error)}.`, `Your text is still here, and ${elsewhere}`);
  }
}
