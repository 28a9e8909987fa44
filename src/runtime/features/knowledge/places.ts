import { basename, dirname, join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { tryListing } from '../../base/fs/files.ts';
import { contains, realLocation } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import type { Config } from '../../config/load.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import type { Repository } from '../../workspace/git/repository.ts';

/** Where knowledge is kept, and whether there is any, told without opening a file. */

const OWNER = /^p([\da-f]{12})-/;

export const memoryFolder = ({ env, settings, home }: Config, root: string): string =>
  expandPath(env.A3S_MEMORY_DIR || settings.memoryDir || join(home.a3s, 'memory'), root, home);

/** Memories are believed in later sessions, so a command must not be able to plant one. */
export function refuseOpenMemoryFolder(config: Config, { root, writable }: Boundary): void {
  const folder = realLocation(memoryFolder(config, root));
  const isIn = (places: string[]) => places.some((place) => contains(realLocation(place), folder));
  if (!isIn(writable) || isIn([config.home.a3s, join(root, '.a3s')])) return;
  const next = 'Set memory_dir or A3S_MEMORY_DIR to a folder outside the workspace, or inside its .a3s.';
  throw new A3sError('CONFIG_INVALID', `The agent could write to the memory folder ${folder}.`, next);
}

export const kbFolder = (root: string): string => join(root, '.a3s', 'kb');

/** A repository's folders and worktrees are one project. */
export function projectOf(root: string, repository: Repository | undefined): string {
  if (!repository) return root;
  return basename(repository.common) === '.git' ? dirname(repository.common) : repository.common;
}

/** A project's memories have ids that start with this, so that no other project need open them. */
export const prefixOf = (project: string): string => `p${digestOf(project).slice(0, 12)}-`;

export function memoryNames(items: string, project: string): string[] {
  const prefix = prefixOf(project);
  return visibleIn(items).filter((name) => /\.json$/i.test(name) && (name.startsWith(prefix) || !OWNER.test(name)));
}

/** A prompt must not fail for a folder that cannot be listed. Saving there reports the cause. */
export const visibleIn = (folder: string): string[] =>
  (tryListing(folder) ?? []).map(({ name }) => name).filter((name) => !name.startsWith('.'));
