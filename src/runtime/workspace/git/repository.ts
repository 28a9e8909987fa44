import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { namesIn, readSmallFile } from '../../base/fs/files.ts';
import { ancestors, contains, realLocation } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';

/** Where git keeps things, found without running git: a repository's own config can make git start a program. */

export interface Repository {
  /** Holds HEAD and the index. */
  own: string;
  /** Holds objects, refs, config and hooks. It differs from `own` in a linked worktree. */
  common: string;
}

export function gitRoot(folder: string): string | undefined {
  return ancestors(folder).find((each) => statSync(join(each, '.git'), { throwIfNoEntry: false }));
}

/** A `.git` file may name any folder, so it is believed only if git's own records agree with it. */
export function repositoryOf(folder: string): Repository | undefined {
  const top = gitRoot(folder);
  if (!top) return undefined;
  const marker = join(top, '.git');
  if (statSync(marker).isDirectory())
    return realLocation(marker) === marker ? { own: marker, common: marker } : undefined;

  const target = /^gitdir: (.+)/.exec(readSmallFile(marker) ?? '')?.[1];
  if (!target) return undefined;
  const own = realLocation(resolve(top, target.trim()));
  const backlink = readSmallFile(join(own, 'gitdir'))?.trim();
  const isWorktree =
    backlink && realLocation(resolve(own, backlink)) === marker && basename(dirname(own)) === 'worktrees';
  if (isWorktree && !contains(top, own)) return { own, common: dirname(dirname(own)) };
  const isSubmodule = ancestors(dirname(top)).some((each) => contains(join(each, '.git', 'modules'), own));
  return isSubmodule ? { own, common: own } : undefined;
}

export function branchOf(repository: Repository | undefined): string | undefined {
  const head = (repository && readSmallFile(join(repository.own, 'HEAD'))) ?? '';
  return /^ref: refs\/heads\/(\S{1,200})/.exec(head)?.[1];
}

/** Splits a path at the git folder that holds it, if one does. */
export function inGitFolder(path: string, repository?: Repository): { folder: string; name: string } | undefined {
  const plain = slashed(path);
  const folder =
    repository && contains(repository.common, path) ? repository.common : /^(.*?\/\.git)(\/|$)/.exec(plain)?.[1];
  return folder === undefined
    ? undefined
    : { folder: path.slice(0, folder.length), name: plain.slice(folder.length + 1) };
}

/** Changes whenever HEAD or a branch does. */
export function branchesDigest(gitFolder: string): string {
  const heads =
    ifExists(() => readdirSync(join(gitFolder, 'refs', 'heads'), { recursive: true, encoding: 'utf8' })) ?? [];
  const names = ['HEAD', 'packed-refs', ...heads.sort().map((name) => `refs/heads/${name}`)];
  return digestOf(JSON.stringify(names.flatMap((name) => readSmallFile(join(gitFolder, name))?.concat(name) ?? [])));
}

/** The folder in the work tree that `core.hooksPath` names, as husky sets it. */
export function hooksFolder(root: string, { common }: Repository): string[] {
  const path = /^\s*hookspath\s*=\s*"?([^"\r\n]+)/im.exec(readSmallFile(join(common, 'config')) ?? '')?.[1];
  // husky's own folder, `_`, only calls the scripts beside it.
  return path ? [resolve(gitRoot(root) ?? root, path.trim().replace(/\/_$/, ''))] : [];
}

/** What git keeps about the repository's other worktrees. */
export function otherWorktrees({ own, common }: Repository): string[] {
  const names = namesIn(join(common, 'worktrees'));
  return names.map((name) => join(common, 'worktrees', name)).filter((folder) => folder !== own);
}
