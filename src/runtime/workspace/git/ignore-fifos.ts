import { closeSync, constants, openSync, promises } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../base/errors.ts';

const IGNORE_FILE = /^\.(git|rg)?ignore$/;
/** A program that is still running by then may be stuck. Until then this costs nothing. */
const STUCK_AFTER_MS = 1000;
const RETRY_MS = 20;

/**
 * git and ripgrep open every ignore file, and wait for ever on one that is a FIFO. While such a
 * program runs long, those are opened for writing and closed, so that it reads them as empty.
 */
export function releaseIgnoreFifos(root: string, running: Promise<unknown>): void {
  const fifos: string[] = [];
  let isRunning = true;
  let retrying: NodeJS.Timeout | undefined;
  const waiting = setTimeout(async () => {
    retrying = setInterval(() => fifos.forEach(release), RETRY_MS).unref();
    const folders = [root];
    for (const folder of folders) {
      if (!isRunning) return;
      for (const entry of await promises.readdir(folder, { withFileTypes: true }).catch(() => [])) {
        if (entry.isFIFO() && IGNORE_FILE.test(entry.name)) fifos.push(join(folder, entry.name));
        else if (entry.isDirectory() && !/^(\.git|node_modules)$/.test(entry.name))
          folders.push(join(folder, entry.name));
      }
    }
  }, STUCK_AFTER_MS).unref();
  const stop = () => {
    isRunning = false;
    clearTimeout(waiting);
    clearInterval(retrying);
  };
  running.then(stop, stop);
}

/** The open fails if nobody is waiting on it. */
function release(fifo: string): void {
  attempt(() => closeSync(openSync(fifo, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)));
}
