import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { isDirect } from '../../base/fs/paths.ts';
import type { Adjustment, SandboxSetup } from './workarounds.ts';

/** Every install has husky write its generated folder anew. Once git uses the hooks they are read-only, so it gets a copy. */
export function mountHuskyCopy({ boundary, canWrite }: SandboxSetup): Adjustment {
  const hooks = join(boundary.top, '.husky');
  const path = join(hooks, '_');
  if (
    !canWrite ||
    !boundary.guarded.includes(hooks) ||
    !existsSync(hooks) ||
    !isDirect(path) ||
    boundary.accessTo(hooks) !== 'write'
  )
    return {};
  const own = join(boundary.tmp.session, 'husky');
  mkdirSync(path, { recursive: true });
  if (!existsSync(own)) cpSync(path, own, { recursive: true, verbatimSymlinks: true });
  return { mounts: [{ kind: 'cache', path, own, isShared: false }] };
}
