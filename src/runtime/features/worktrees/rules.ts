import { dirname, join, relative } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import { contains } from '../../base/fs/paths.ts';
import type { Config } from '../../config/load.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import { worktreeAround } from './record.ts';

/** What guards a file of the original by its full path guards a worktree's copy of it too. */
export function guardCopies(root: string, config: Config, keyFiles: string[]): { config: Config; keyFiles: string[] } {
  const worktree = worktreeAround(config.home, root);
  if (!worktree) return { config, keyFiles };
  const { top, origin } = worktree;
  const spellings = [`(${origin}/`, `(/${origin}/`, `(~/${relative(config.home.user, origin)}/`];
  const widened = (rules: string[] = []) => [
    ...rules,
    ...rules.flatMap((rule) =>
      spellings.flatMap((each) => (rule.includes(each) ? rule.replace(each, () => `(${top}/`) : [])),
    ),
  ];
  const { permissions: given } = config.settings;
  const permissions = { ...given, deny: widened(given?.deny), ask: widened(given?.ask) };
  const copies = keyFiles.filter((file) => contains(origin, file)).map((file) => top + file.slice(origin.length));
  return { config: { ...config, settings: { ...config.settings, permissions } }, keyFiles: [...keyFiles, ...copies] };
}

/**
 * Whether a path is git's folder for another worktree that a3s made. Commands in one cannot change it, and to follow
 * it would have each of a hundred sessions copy and watch all the others.
 */
export function isSiblingRecord(path: string, { isIsolated, repository, top }: Boundary): boolean {
  const own = isIsolated ? repository?.own : undefined;
  if (!own || path === own || dirname(path) !== dirname(own)) return false;
  return contains(dirname(top), readSmallFile(join(path, 'gitdir')) ?? '');
}
