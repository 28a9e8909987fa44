import { accessSync, constants, mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { ifExists } from '../../runtime/base/errors.ts';
import { digestOf, writeAtomically } from '../../runtime/base/fs/bytes.ts';
import { realLocation } from '../../runtime/base/fs/paths.ts';
import type { UseError } from '../errors.ts';
import { officeError, tooLarge } from './core/errors.ts';

const MAX_FILE_BYTES = 256 * 2 ** 20;

export const revisionOf = (bytes: Buffer): string => digestOf(bytes).slice(0, 16);

export function readDocument(path: string): Buffer {
  const unreadable = (reason: string) =>
    officeError('document_unreadable', `Cannot read ${path}: ${reason}.`, 'Check the path.');
  const stats = ifExists(() => statSync(path));
  if (!stats?.isFile()) throw unreadable(stats ? 'it is not a file' : 'it does not exist');
  if (stats.size > MAX_FILE_BYTES) throw tooLarge('the limit is 256 MiB');
  try {
    return readFileSync(path);
  } catch (error) {
    throw unreadable((error as Error).message);
  }
}

const revisionAt = (path: string): string | undefined =>
  ifExists(() => statSync(path)) && revisionOf(readDocument(path));

export const conflict = (path: string, expected: string, found: string | undefined): UseError =>
  officeError(
    'save_conflict',
    `${path} has changed since it was read. Nothing was written.`,
    'Read it again before editing. Unsaved edits can be saved `as` another file, or discarded with office_close.',
    { expected, found },
  );

/** Replaces the file if it is still at revision `before`; with no revision, there must be no file. Gives the new one. */
export function writeDocument(path: string, bytes: Buffer, before: string | undefined): string {
  const target = realLocation(path);
  const stats = ifExists(() => statSync(target));
  if (!before && stats) throw officeError('file_exists', `${path} already exists.`, 'Choose another name.');
  if (before && revisionAt(target) !== before) throw conflict(path, before, revisionAt(target));
  if (bytes.length > MAX_FILE_BYTES) throw tooLarge('it would grow past 256 MiB');
  let failure: Error | undefined;
  try {
    if (stats) accessSync(target, constants.W_OK);
    if (stats && !(stats.mode & 0o222)) throw new Error('it is read-only');
    mkdirSync(dirname(target), { recursive: true });
    writeAtomically(target, bytes, stats && { mode: stats.mode & 0o7777, uid: stats.uid, gid: stats.gid });
  } catch (error) {
    failure = error as Error;
  }
  return confirmSave(target, before, revisionOf(bytes), failure);
}

/** Believes the disk, not the write: on a network drive a rename can fail and still happen. */
export function confirmSave(path: string, before: string | undefined, intended: string, failure?: Error): string {
  let found: string | undefined;
  try {
    found = revisionAt(path);
  } catch (error) {
    found = (error as Error).message;
  }
  if (found === intended) return intended;
  if (failure && found === before)
    throw officeError(
      'save_failed',
      `Cannot save ${path}: ${failure.message}. It is as it was.`,
      'Fix that, or save elsewhere.',
    );
  throw officeError(
    'outcome_unknown',
    `The save of ${path} may or may not have happened: the file is not as it was written.`,
    'Do not try again. Stop, and report this evidence so that the user can check the file.',
    { path, before, intended, found, failure: failure?.message },
  );
}
