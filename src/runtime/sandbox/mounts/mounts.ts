import { dirname, join } from 'node:path';
import type { PlacedCache } from '../../permissions/boundary/cache-mounts.ts';
import { mountAt, type Place } from '../../permissions/boundary/places.ts';

/** What commands find at a path, and below it until a deeper mount says otherwise. */
export type Mount =
  | Place
  | { kind: 'symlink'; path: string; target: string }
  | { kind: 'text'; path: string; text: string }
  | ({ kind: 'cache' } & PlacedCache);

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
