import { dirname } from 'node:path';
import { ancestors, contains, statOrNothing } from '../../base/fs/paths.ts';

export type Access = 'hidden' | 'read' | 'write';

/** It holds for all below the path, until a deeper place says otherwise. */
export interface Place {
  kind: Access;
  path: string;
}

/** The deepest mount that holds a path. Of two at one path, it is the later. */
export function mountAt<T extends { path: string }>(mounts: T[], path: string): T | undefined {
  let found: T | undefined;
  for (const mount of mounts)
    if (mount.path.length >= (found?.path.length ?? 0) && contains(mount.path, path)) found = mount;
  return found;
}

/** Root has no powers in the sandbox: it can neither enter another user's closed folder nor mount anything in it. */
export function isReachable(path: string): boolean {
  if (process.getuid?.() !== 0) return true;
  return ancestors(dirname(path)).every((folder) => {
    const { uid = 0, gid = 0, mode = 0 } = statOrNothing(folder) ?? {};
    return uid === 0 || (mode & (process.getgroups?.().includes(gid) ? 0o010 : 0o001)) !== 0;
  });
}
