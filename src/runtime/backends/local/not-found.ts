import { existsSync, readlinkSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import leven from 'leven';
import { A3sError } from '../../base/errors.ts';
import { tryListing } from '../../base/fs/files.ts';
import { ancestors, displayPath, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { listFiles } from '../../tools/ripgrep.ts';
import type { Disk } from './workspace.ts';

const MAX_SUGGESTIONS = 3;
const MAX_SEARCHED_FILES = 200_000;

/** The error for a path that does not exist. It names the nearest that do. */
export async function notFound(given: string, name: string, disk: Disk): Promise<A3sError> {
  const spelled = unresolved(given, disk);
  if (statOrNothing(spelled)?.isSymbolicLink())
    return new A3sError('TOOL_FAILED', `${given} is a symlink to ${readlinkSync(spelled)}, which does not exist.`);
  return new A3sError('TOOL_FAILED', `${name} does not exist.`, (await suggest(given, disk)) ?? 'Use glob to find it.');
}

export async function suggest(given: string, disk: Disk): Promise<string | undefined> {
  // As it is written in a link, a mention or a compiler's message.
  const bare = given
    .trim()
    .replace(/^(["'`])(.*)\1$/, '$2')
    .replace(/^(file:\/\/|@)|(:\d+){1,2}$|#L\d.*$/g, '');
  const wanted = unresolved(bare, disk);
  const respelled = respell(wanted, disk);
  const nearest = respelled ? [respelled] : await similarFiles(wanted, disk);
  const names = nearest.map((path) => displayPath(disk.root, disk.boundary.toSandbox(path)));
  return names.length > 0 ? `Did you mean ${names.join(' or ')}?` : undefined;
}

/**
 * The error for a path that leaves the workspace only because the way to it is misspelt. It shows that one hidden
 * folder is absent, which has to be named like the workspace.
 */
export function misspeltRoot(path: string, disk: Disk): A3sError | undefined {
  const { root, boundary } = disk;
  if (boundary.accessTo(path) !== 'hidden' || boundary.isHidden(path)) return undefined;
  const meant = ancestors(path)
    .filter((folder) => distanceBetween(basename(folder), basename(root)) < Infinity && !existsSync(folder))
    .map((folder) => join(root, relative(folder, path)))
    .find((each) => mayName(each, disk));
  if (!meant) return undefined;
  return new A3sError('TOOL_FAILED', `${path} does not exist.`, `Did you mean ${displayPath(root, meant) || '.'}?`);
}

const unresolved = (given: string, { root, home, boundary }: Disk): string =>
  boundary.toHost(expandPath(given, root, home));

function mayName(path: string, { files, boundary }: Disk): boolean {
  return (
    existsSync(path) &&
    [path, realLocation(path)].every((each) => !files.withholds(each) && !boundary.crossing(each, 'read'))
  );
}

/** Follows a path from the last folder that exists, taking the nearest name at each step. */
function respell(wanted: string, disk: Disk): string | undefined {
  let at = ancestors(wanted).find((path) => existsSync(path)) ?? wanted;
  for (const step of relative(at, wanted).split(sep).filter(Boolean)) {
    const next = (tryListing(at) ?? [])
      .map(({ name }) => ({ path: join(at, name), distance: distanceBetween(step, name) }))
      .filter(({ distance }) => distance < Infinity)
      .sort((a, b) => a.distance - b.distance)
      .find(({ path }) => mayName(path, disk));
    if (!next) return undefined;
    at = next.path;
  }
  return mayName(at, disk) ? at : undefined;
}

/** Files of much the same name anywhere in the workspace, those in the most similar folders first. */
async function similarFiles(wanted: string, disk: Disk): Promise<string[]> {
  const name = basename(wanted);
  const folders = new Set(dirname(wanted).split(sep));
  const found: { path: string; distance: number; shared: number }[] = [];
  let searched = 0;
  for await (const batch of listFiles(disk)) {
    for (const file of batch) {
      const distance = distanceBetween(name, basename(file));
      const shared = () => file.split('/').filter((step) => folders.has(step)).length;
      if (distance < Infinity) found.push({ path: join(disk.root, file), distance, shared: shared() });
    }
    searched += batch.length;
    if (searched > MAX_SEARCHED_FILES) break;
  }
  const ranked = found
    .sort((a, b) => a.distance - b.distance || b.shared - a.shared || a.path.localeCompare(b.path))
    .slice(0, 100)
    .filter(({ path }) => mayName(path, disk));
  return ranked
    .filter(({ distance }) => distance === ranked[0]?.distance)
    .slice(0, MAX_SUGGESTIONS)
    .map(({ path }) => path);
}

const normalizeName = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[-_\s]/g, '');
const stemOf = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, '');

/** `Infinity` for names that are not alike. */
function distanceBetween(wanted: string, real: string): number {
  if (wanted === real) return 0;
  const a = normalizeName(wanted);
  const b = normalizeName(real);
  if (a === b) return 0.5;
  if (stemOf(a) === stemOf(b)) return 1 + leven(a, b) / 100;
  const allowed = Math.min(2, Math.floor((stemOf(a).length + 1) / 3));
  const distance = Math.abs(a.length - b.length) > allowed ? Infinity : leven(a, b);
  return distance <= allowed ? 1 + distance : Infinity;
}
