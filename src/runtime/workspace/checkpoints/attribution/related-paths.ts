import { dirname, join } from 'node:path';
import { groupBy } from '../../../base/collections.ts';
import { contains } from '../../../base/fs/paths.ts';
import { withSidecars } from '../../related-files.ts';
import type { Evidence } from './evidence.ts';
import type { Author, Authors, Observed } from './observed.ts';

/** Both ends of a move have one author. */
export function joinMoves(observed: Observed, authors: Authors, changed: Evidence[]): void {
  for (const { path, movedFrom } of changed) {
    if (!movedFrom || observed.evidence.get(movedFrom)?.change?.after) continue;
    const ends = [path, movedFrom];
    if (ends.some((end) => authors.get(end) === 'command')) for (const end of ends) authors.set(end, 'command');
  }
}

/** Whoever wrote to a database also folded its log in, and removed that. */
export function joinDatabases(observed: Observed, authors: Authors, changed: Evidence[]): void {
  for (const { path } of changed.filter((each) => authors.get(each.path) === 'command')) {
    for (const sidecar of withSidecars(path))
      if (observed.evidence.get(sidecar)?.change?.after === null) authors.set(sidecar, 'command');
  }
}

/** What a new folder holds goes with the files that were written in it, as in a clone. A folder goes with what it holds. */
export function joinFolders(observed: Observed, authors: Authors, changed: Evidence[], written: Evidence[]): void {
  const cameOrWent = (path: string) => {
    const change = observed.evidence.get(path)?.change;
    return change !== undefined && (change.before?.kind === 'folder') !== (change.after?.kind === 'folder');
  };
  const foldersAbove = (path: string): string[] =>
    cameOrWent(dirname(path)) ? [dirname(path), ...foldersAbove(dirname(path))] : [];
  const authorsWithin = (files: Evidence[]) => {
    const within = new Map<string, Set<Author | undefined>>();
    for (const { path } of files) {
      for (const folder of foldersAbove(path))
        within.set(folder, (within.get(folder) ?? new Set()).add(authors.get(path)));
    }
    return within;
  };

  const sources = written.filter(({ isByProduct }) => !isByProduct);
  const ofSource = authorsWithin(sources);
  const isSource = new Set(sources);
  for (const each of changed.filter((evidence) => !isSource.has(evidence) && evidence.change?.after)) {
    const [author, ...others] = ofSource.get(foldersAbove(each.path).at(-1) ?? '') ?? [];
    if (!author || observed.intent.names(each.path, 'place')) continue;
    if (others.length === 0) authors.set(each.path, author);
    else if (![author, ...others].includes('command')) authors.set(each.path, 'unsure');
  }
  for (const [folder, within] of authorsWithin(changed.filter(({ path }) => !cameOrWent(path)))) {
    if (within.has('command')) authors.set(folder, 'command');
    else if (!within.has('unsure') && !observed.intent.names(folder, 'place')) authors.set(folder, 'user');
  }
}

/** Of the many small files in someone else's clone, one may match a count by chance. */
export function doubtNewRepositories(observed: Observed, authors: Authors, changed: Evidence[]): void {
  for (const { path, gitFolder } of changed) {
    if (!gitFolder || authors.get(path) !== 'command') continue;
    const head = join(gitFolder, 'HEAD');
    if (observed.evidence.get(head)?.change?.before !== null || authors.get(head) === 'command') continue;
    if (!observed.intent.makesRepositories && !observed.intent.names(path, 'write')) authors.set(path, 'unsure');
  }
}

/** A repository's files only make sense together, so one doubt holds for them all. */
export function joinRepositories(authors: Authors, changed: Evidence[]): void {
  for (const [folder, members] of groupBy(changed, ({ gitFolder }) => gitFolder)) {
    const all = members.filter(({ change }) => change?.after?.kind !== 'folder');
    // Whoever adds an object also writes the index or a ref, and objects are too small and many for their counts to tell.
    const telling = all.filter(({ path }) => !contains(join(folder, 'objects'), path));
    const files = telling.length > 0 ? telling : all;
    const found = new Set(files.map(({ path }) => authors.get(path) as Author));
    const [author = 'unsure'] = found.size === 1 ? found : [];
    if (files.length > 0) for (const { path } of members) authors.set(path, author);
  }
}
