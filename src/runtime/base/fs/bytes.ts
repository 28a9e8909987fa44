import { spawnSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { closeSync, fchmodSync, fchownSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, processExists, systemCode } from '../errors.ts';
import { tryListing } from './files.ts';

export const TEMPORARY = /\.a3s-(\d+)-[\da-f-]{36}\.tmp$/;

export function digestOf(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

interface Attributes {
  mode?: number;
  uid?: number;
  gid?: number;
  /** Carry over the extended attributes of the file that is replaced, its ACL among them. */
  keepXattrs?: boolean;
  /** Wait for the disk, so that a power cut cannot leave the file empty either. */
  flush?: boolean;
}

/**
 * Replaces the file at `path` whole or not at all. This is not `write-file-atomic`, which ignores a
 * short write, and so puts a truncated file in place when the disk fills up.
 */
export function writeAtomically(path: string, content: string | Uint8Array, attributes: Attributes = {}): void {
  const { mode, uid, gid, keepXattrs, flush = true } = attributes;
  const temporary = join(dirname(path), `.a3s-${process.pid}-${randomUUID()}.tmp`);
  const file = openSync(temporary, 'wx', mode);
  try {
    writeFileSync(file, content);
    if (uid !== undefined && gid !== undefined) keepOwner(file, uid, gid);
    if (keepXattrs) copyXattrs(path, temporary);
    if (mode !== undefined) fchmodSync(file, mode);
    if (flush) fsyncSync(file);
    replace(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
}

/** Clears away what `writeAtomically` left in a folder when its process was killed, as far as the folder allows. */
export function removeAbandonedTemporaries(folder: string): void {
  for (const { name } of tryListing(folder) ?? []) {
    const pid = TEMPORARY.exec(name)?.[1];
    if (pid && !processExists(Number(pid))) attempt(() => rmSync(join(folder, name)));
  }
}

/** On Windows a file cannot be replaced while a virus scanner or an indexer has it open, which is not for long. */
export function replace(temporary: string, path: string | Buffer): void {
  for (let wait = 10; ; wait *= 2) {
    try {
      renameSync(temporary, path);
      return;
    } catch (error) {
      if (process.platform !== 'win32' || wait > 500 || !/^E(PERM|BUSY|ACCES)$/.test(systemCode(error) ?? ''))
        throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, wait);
    }
  }
}

/** Node has no call for them. Where `cp` is not GNU's, or the file system has none, this does nothing. */
function copyXattrs(from: string, to: string): void {
  if (process.platform !== 'linux') return;
  spawnSync('/bin/cp', ['--attributes-only', '--preserve=mode,xattr', '--', from, to], { env: {}, stdio: 'ignore' });
}

function keepOwner(file: number, uid: number, gid: number): void {
  try {
    fchownSync(file, uid, gid);
  } catch (error) {
    // Only root may give a file away.
    if (systemCode(error) !== 'EPERM' && systemCode(error) !== 'EINVAL') throw error;
  }
}
