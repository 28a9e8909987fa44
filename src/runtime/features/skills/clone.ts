import { join } from 'node:path';
import type { SessionServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, realLocation } from '../../base/fs/paths.ts';
import { userEnvironment } from '../../sandbox/shell/user-environment.ts';
import { cloneInto } from '../../workspace/clone.ts';
import { type AssetKind, ownFolder } from './places.ts';

/** Gives the new folder. A server goes into the workspace, where it stays inert until it is trusted. */
export async function cloneAsset(
  kind: AssetKind,
  url: string,
  { root, config, toolContext }: Pick<SessionServices, 'root' | 'config' | 'toolContext'>,
  signal: AbortSignal,
): Promise<string> {
  const isOwn = kind === 'skill' || kind === 'agent';
  const parent = isOwn ? ownFolder(kind, config, root) : join(root, kind === 'okf' ? 'okf' : `.a3s/${kind}s`);
  if (!isOwn && !contains(root, realLocation(parent)))
    throw new A3sError('INVALID_ARGUMENT', `${parent} leads outside the workspace.`, 'Remove the link.');
  return cloneInto(parent, url, userEnvironment(toolContext), signal);
}
