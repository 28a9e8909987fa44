import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { digestOf } from '../../base/fs/bytes.ts';
import { contains } from '../../base/fs/paths.ts';
import type { Environment } from '../../base/home.ts';
import { PLATFORM } from '../../base/platform.ts';
import type { Boundary } from './boundary.ts';
import { type Cache, INSTALLED, listCaches, type Seed, userCache } from './caches.ts';

export interface PlacedCache {
  /** Where commands find it. */
  path: string;
  /** The workspace's own folder, which takes all writes. */
  own: string;
  /** The user's, which is only read. */
  users?: string;
  isShared: boolean;
  seed?: Seed;
  /** A tool would think its programs gone, so without an overlay the user's folder is shown read-only. */
  holdsPrograms?: boolean;
}

export interface PlacedCaches {
  caches: PlacedCache[];
  variables: Record<string, string>;
}

/**
 * Gives each cache a folder of the workspace's own. On Linux that is mounted where the tool looks anyway, so that
 * paths in build output stay true outside the sandbox. Elsewhere a variable points the tool to it.
 */
export function placeCaches(
  boundary: Boundary,
  env: Environment,
  configured: (key: RegExp) => string | undefined,
  locate: (path: string) => string,
  platform = PLATFORM,
): PlacedCaches {
  const { home, cacheFolder, writable } = boundary;
  const general = userCache(env, home);
  // A hard link cannot cross from a cache's mount to the workspace's.
  const placed: PlacedCaches = { caches: [], variables: { XDG_CACHE_HOME: general, UV_LINK_MODE: 'copy' } };
  const parents: { spelled: string; cache: PlacedCache }[] = [];
  const ownFolder = ({ path }: Cache) =>
    path === general ? cacheFolder : join(`${cacheFolder}.tools`, `${basename(path)}-${digestOf(path).slice(0, 6)}`);

  for (const cache of listCaches(env, home, configured).filter(({ path }) => path.startsWith('/'))) {
    const { isShared, seed, redirect } = cache;
    const real = locate(cache.path);
    // The user has opened it, or keeps it in the project.
    if (
      contains(real, home) ||
      writable.some((folder) => contains(real, folder) || (contains(folder, real) && !contains(folder, home)))
    )
      continue;
    const exists = existsSync(real);
    const users = isShared && exists ? real : undefined;
    const parent = parents.findLast(({ spelled }) => contains(spelled, dirname(cache.path)));
    const own = ownFolder(cache);
    let entry: PlacedCache;
    if (parent) {
      const name = cache.path.slice(parent.spelled.length);
      if (!users) continue;
      entry = {
        path: parent.cache.path + name,
        own: platform === 'linux' ? own : parent.cache.own + name,
        users,
        isShared,
        seed,
      };
    } else if (platform === 'linux' && (exists || boundary.isConcealed(real))) {
      entry = { path: real, own, users, isShared, seed };
    } else if (redirect && boundary.crossing(real, 'write')) {
      entry = { path: own, own, users, isShared, seed };
      Object.assign(placed.variables, redirect(own));
    } else continue;
    placed.caches.push({
      ...entry,
      holdsPrograms: !seed && (basename(real) in INSTALLED || basename(real) === 'jdks'),
    });
    if (!parent && (redirect || platform === 'linux')) parents.push({ spelled: cache.path, cache: entry });
  }
  if (platform !== 'linux')
    for (const [name, [variable, inside]] of Object.entries(INSTALLED))
      if (!env[variable] && existsSync(join(general, name))) placed.variables[variable] = join(general, name, inside);
  return placed;
}
