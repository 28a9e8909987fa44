import { spawn } from 'node:child_process';
import { mkdtempSync, promises, renameSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../../base/fs/files.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { logSwallowed, swallow } from '../../base/logger.ts';
import { PLATFORM } from '../../base/platform.ts';

/** To delete a copy of the dependencies takes longer than to make it, and nobody needs to wait for that. */

const PREFIX = '.trash-';
const ABANDONED_MS = 60 * 60_000;

/** Moves a folder away at once, into `parent` on the same disk. A process that may outlive a3s deletes it there. */
export async function discard(path: string, parent: string): Promise<void> {
  if (PLATFORM !== 'win32') {
    try {
      const trash = mkdtempSync(join(parent, PREFIX));
      try {
        renameSync(path, join(trash, 'files'));
      } finally {
        deleteInBackground(trash);
      }
    } catch (error) {
      // As on a full disk.
      logSwallowed('move a folder to the trash', error);
    }
  }
  await promises.rm(path, { recursive: true, force: true });
}

/** Deletes what a shutdown left. */
export function sweepTrash(parent: string): void {
  for (const name of namesIn(parent).filter((each) => each.startsWith(PREFIX))) {
    const trash = join(parent, name);
    if (Date.now() - (statOrNothing(trash)?.mtimeMs ?? Date.now()) > ABANDONED_MS) deleteInBackground(trash);
  }
}

function deleteInBackground(trash: string): void {
  spawn('/bin/rm', ['-rf', trash], { cwd: '/', env: {}, detached: true, stdio: 'ignore' })
    .on('error', () => promises.rm(trash, { recursive: true, force: true }).catch(swallow('empty the trash')))
    .unref();
}
