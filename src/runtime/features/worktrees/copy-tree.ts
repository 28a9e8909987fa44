import { constants, mkdirSync, promises, readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { A3sError } from '../../base/errors.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { logSwallowed } from '../../base/logger.ts';
import { PLATFORM } from '../../base/platform.ts';

const MAX_PROCESSES = 4;
/** So many folders share out evenly. */
const ENOUGH_FOLDERS = 32;
const MAX_DEPTH = 4;
const CP_FLAGS = ['-R', '--parents', '--no-dereference', '--preserve=mode,timestamps', '--reflink=auto'];

/** Copies a file or a folder, by reflink where the disk can. Symlinks stay as they are. */
export async function copyTree(source: string, target: string): Promise<void> {
  if (PLATFORM === 'linux' && statOrNothing(source)?.isDirectory()) {
    try {
      return await copyInParallel(source, target);
    } catch (error) {
      logSwallowed('copy with cp', error);
      await promises.rm(target, { recursive: true, force: true });
    }
  }
  const options = {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
  };
  await promises.cp(source, target, options).catch((error) => {
    const message = `${source} could not be copied: ${A3sError.from(error).message}`;
    throw new A3sError('TOOL_FAILED', message, 'Free some space, or repair that, and try again.');
  });
}

/** GNU cp is several times as fast as Node's, and keeps one core busy. The upper folders are made here. */
async function copyInParallel(source: string, target: string): Promise<void> {
  const files: string[] = [];
  let folders = ['.'];
  for (let depth = 0; depth < MAX_DEPTH && folders.length < ENOUGH_FOLDERS; depth++) {
    const parents = folders;
    folders = [];
    for (const parent of parents) {
      mkdirSync(join(target, parent), { mode: statSync(join(source, parent)).mode | 0o700 });
      for (const entry of readdirSync(join(source, parent), { withFileTypes: true }))
        (entry.isDirectory() ? folders : files).push(join(parent, entry.name));
    }
  }
  const paths = [...folders, ...files];
  const count = Math.min(MAX_PROCESSES, availableParallelism(), paths.length);
  const results = await Promise.all(
    Array.from({ length: count }, (_, share) => {
      const own = paths.filter((_, n) => n % count === share);
      return execa('/bin/cp', [...CP_FLAGS, '--', ...own, target], { cwd: source, reject: false });
    }),
  );
  const failure = results.find(({ failed }) => failed);
  if (failure) throw failure;
}
