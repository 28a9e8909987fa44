import { displayPath } from '../../../base/fs/paths.ts';
import { slashed } from '../../../base/platform.ts';
import { looksGenerated } from '../../build-output.ts';
import { inGitFolder, type Repository } from '../../git/repository.ts';

const KIB = 1024;
export const MIB = 1024 * KIB;
const MAX_GIT_FILE_BYTES = 64 * MIB;
export const MAX_TOTAL_BYTES = 2048 * MIB;
const SOURCE =
  /(\.([cm]?[jt]sx?|vue|svelte|s?css|py|pyi|rs|go|c|cc|cpp|cxx|h|hpp|m|mm|swift|java|kts?|scala|cs|fs|rb|php|exs?|erl|hs|ml|lua|dart|zig|jl|r|sh|tf|proto|md|toml|ya?ml|gradle|mod)|[\\/](Makefile|Dockerfile|CMakeLists\.txt|package\.json|\.env[\w.]*))$/i;

interface Limits {
  root: string;
  watcher: { isIgnored(path: string): boolean };
  repository?: Repository;
  maxFileBytes?: number;
  maxTotalBytes?: number;
}

/**
 * Whether the workspace's snapshot takes a file, when it holds `used` bytes of others. It may fill half of
 * the quota; the rest is for old content. Assets stop short of that, so source fits in whatever order it comes.
 */
export function fitsInCopy(path: string, size: number, used: number, limits: Limits): boolean {
  const { root, watcher, repository, maxFileBytes = 16 * MIB, maxTotalBytes = MAX_TOTAL_BYTES } = limits;
  const filled = (used + size) / (maxTotalBytes / 2);
  const isSmall = size <= Math.min(MIB, maxFileBytes);
  if (isSmall && filled <= 1 / 2) return true;

  const git = inGitFolder(path, repository);
  if (git) {
    const limit = slashed(path).includes('/objects/pack/') ? maxFileBytes : MAX_GIT_FILE_BYTES;
    return size <= limit && filled <= (git.name.includes('objects/') ? 3 / 4 : 1);
  }
  if (size > maxFileBytes) return false;
  if (watcher.isIgnored(path))
    return size <= 16 * KIB ? filled <= 3 / 4 : filled <= 1 / 4 && !looksGenerated(displayPath(root, path));
  return filled <= (isSmall && SOURCE.test(path) ? 1 : size <= 16 * KIB ? 7 / 8 : 3 / 4);
}
