import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** What every part of the build depends on. */
export const BUILD_INPUTS = ['scripts', 'package.json', 'package-lock.json'];

/** Of the names and content of the project's files and folders. One that is missing adds nothing. */
export function digest(paths) {
  const hash = createHash('sha256');
  const add = (path) => {
    const stats = statSync(resolve(root, path), { throwIfNoEntry: false });
    if (stats?.isFile()) hash.update(path).update(readFileSync(resolve(root, path)));
    else if (stats) for (const name of readdirSync(resolve(root, path)).sort()) add(join(path, name));
  };
  for (const path of paths) add(path);
  return hash.digest('hex');
}
