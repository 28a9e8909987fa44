import { join } from 'node:path';
import { tryListing } from '../../base/fs/files.ts';
import { inGitFolder, type Repository } from '../../workspace/git/repository.ts';

/** Whether a path is among the repository's objects, LFS's included. */
export function isHistory(path: string, repository: Repository | undefined): boolean {
  const place = inGitFolder(path, repository);
  return place !== undefined && place.folder === repository?.common && /(^|\/)objects\//.test(place.name);
}

/** They lie two folders deep, by the start of their digest. */
export function* lfsObjects({ common }: Repository): Generator<string> {
  const inside = (folder: string) => (tryListing(folder) ?? []).map(({ name }) => join(folder, name));
  for (const first of inside(join(common, 'lfs', 'objects'))) for (const second of inside(first)) yield* inside(second);
}
