import { dirname, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { readSmallFile } from '../../base/fs/files.ts';
import { ancestors, contains } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';
import { gitRoot, type Repository } from './repository.ts';

/** The .gitignore files that apply in a folder, the nearest first. */
export type IgnoreRules = { base: string; patterns: Ignore }[];

export function rulesIn(base: string, file = join(base, '.gitignore')): IgnoreRules {
  const text = readSmallFile(file);
  return text ? [{ base, patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }] : [];
}

/** What a workspace inherits from the repository around it. If that ignores the workspace itself, nothing. */
export function rulesAbove(root: string, repository: Repository | undefined): IgnoreRules {
  const top = gitRoot(root);
  if (!top || !repository) return [];
  const inherited = ancestors(dirname(root)).filter((folder) => contains(top, folder));
  const rules = [
    ...inherited.flatMap((folder) => rulesIn(folder)),
    ...rulesIn(top, join(repository.common, 'info', 'exclude')),
  ];
  return root !== top && ignores(rules, root, true) ? [] : rules;
}

export function ignores(rules: IgnoreRules, path: string, isFolder: boolean): boolean {
  const results = rules.map(({ base, patterns }) =>
    patterns.test(slashed(path.slice(base.length + 1)) + (isFolder ? '/' : '')),
  );
  return results.find(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}
