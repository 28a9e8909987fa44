import { dirname, join } from 'node:path';
import { ancestors, contains, statOrNothing } from '../../base/fs/paths.ts';
import type { Access, Place } from '../../permissions/boundary/boundary.ts';
import type { PlacedCache } from '../../permissions/boundary/cache-mounts.ts';

/** What commands find at a path, and below it until a deeper mount says otherwise. */
export type Mount =
  | { kind: Access; path: string }
  | { kind: 'symlink'; path: string; target: string }
  | { kind: 'text'; path: string; text: string }
  | ({ kind: 'cache' } & PlacedCache);

/** The deepest mount that holds a path. Of two at one path, it is the later. */
export function mountAt<T extends Place | Mount>(mounts: T[], path: string): T | undefined {
  let found: T | undefined;
  for (const mount of mounts)
    if (mount.path.length >= (found?.path.length ?? 0) && contains(mount.path, path)) found = mount;
  return found;
}

/** Orders mounts from the outside in, and leaves out those that would change nothing. */
export function planMounts(wanted: Mount[]): Mount[] {
  const sorted = [...new Map(wanted.map((mount) => [mount.path, mount])).values()].sort(
    (a, b) => a.path.length - b.path.length,
  );
  const planned: Mount[] = [];
  for (const mount of sorted) {
    const around = mount.path === '/' ? undefined : mountAt(planned, dirname(mount.path));
    if (isNeeded(mount, around)) planned.push(mount);
  }
  return planned;
}

function isNeeded({ kind, path }: Mount, around: Mount | undefined): boolean {
  // One directly in /tmp would stay behind in the session's own.
  if (kind === 'symlink') return around?.kind === 'hidden' && dirname(path) !== '/tmp';
  if (kind === 'text' || kind === 'cache') return true;
  // A tool's home starts empty, so only what is mounted in it shows.
  if (around?.kind === 'cache')
    return around.isShared ? kind === 'hidden' : kind !== 'hidden' || path === join(around.path, 'a3s');
  return kind !== (around?.kind ?? 'read');
}

/** Root has no powers in the sandbox: it can neither enter another user's closed folder nor mount anything in it. */
export function isReachable(path: string): boolean {
  if (process.getuid?.() !== 0) return true;
  return ancestors(dirname(path)).every((folder) => {
    const { uid = 0, gid = 0, mode = 0 } = statOrNothing(folder) ?? {};
    return uid === 0 || (mode & (process.getgroups?.().includes(gid) ? 0o010 : 0o001)) !== 0;
  });
}
