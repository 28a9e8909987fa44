import { execFile } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { isFolder } from '../../runtime/base/fs/files.ts';
import { contains, realLocation } from '../../runtime/base/fs/paths.ts';
import { expandPath, type Home } from '../../runtime/base/home.ts';
import { findProgram } from '../../runtime/base/process/programs.ts';
import { objectOf } from '../../runtime/base/validate.ts';
import { type Json, readObject, stringsOf } from '../../runtime/features/claude/index.ts';
import { A3sError } from '../../runtime/index.ts';

const GIT_TIMEOUT_MS = 300_000;
const GIT_URL = /^((https?|ssh|git|file):\/\/|\w[\w.-]*@[\w.-]+:(?![/\\]))/;
const GITHUB_REPOSITORY = /^\w[\w-]*\/[\w.-]+$/;

export interface FetchContext {
  home: Home;
  /** Clones go in here. */
  scratch: string;
  isOffline: boolean;
}

export interface Fetched {
  /** The plugin's folder. */
  root: string;
  /** The repository or marketplace that it came in. Its symlinks may lead anywhere in that. */
  top: string;
  /** What its marketplace says of it. */
  entry: Json;
}

export const manifestPath = (root: string, name = 'plugin'): string => join(root, '.claude-plugin', `${name}.json`);

export const readManifest = (path: string): Promise<Json> =>
  readObject(path).catch((error) => {
    throw new A3sError('CONFIG_INVALID', `${path} cannot be read: ${error.message}`, 'Repair it, or tell its author.');
  });

/** `given` is a place, or `NAME@` and the place of a marketplace. */
export async function fetchPlugin(given: string, context: FetchContext): Promise<Fetched> {
  const isPlace = GIT_URL.test(given) || isFolder(given);
  const [, name, place = given] = (!isPlace && /^([^@/\\]+)@(.+)/.exec(given)) || [];
  const top = realLocation(await fetchPlace(place, context));
  const { plugins, metadata } = await readManifest(manifestPath(top, 'marketplace'));
  const entries = Array.isArray(plugins) ? plugins.map(objectOf) : [];
  const ownName = (await readManifest(manifestPath(top))).name;
  const wanted = name ?? ownName ?? (entries.length === 1 ? entries[0]?.name : undefined);
  const entry = entries.find((each) => each.name === wanted);
  if (entry) return { ...(await fetchEntry(entry, top, objectOf(metadata), context)), entry };
  if (wanted === ownName && (ownName || entries.length === 0)) return { root: top, top, entry: {} };
  const names = entries.flatMap((each) => stringsOf(each.name));
  throw new A3sError(
    'INVALID_ARGUMENT',
    name ? `${place} has no plugin ${name}.` : `${place} is a marketplace of several plugins.`,
    names.length > 0
      ? `Install NAME@${place}, with one of: ${names.join(', ')}`
      : 'It is no marketplace: leave out NAME@.',
  );
}

async function fetchPlace(place: string, context: FetchContext): Promise<string> {
  const { home } = context;
  const folder = expandPath(place, process.cwd(), home);
  if (place && isFolder(folder)) return folder;
  const [address = '', ref] = place.split('#');
  if (GIT_URL.test(address) || GITHUB_REPOSITORY.test(address)) return clone(address, ref, context);
  const known = await readManifest(join(home.claude, 'plugins', 'known_marketplaces.json'));
  const added = stringsOf(objectOf(known[place]).installLocation).find(isFolder);
  if (added) return added;
  throw new A3sError(
    'INVALID_ARGUMENT',
    `${place} is no folder, git URL or marketplace that Claude Code has added.`,
    'Give a folder, a git URL or OWNER/REPO. For a plugin of a marketplace, put NAME@ in front.',
  );
}

async function fetchEntry({ name, source }: Json, top: string, metadata: Json, context: FetchContext) {
  if (typeof source === 'string' && !GIT_URL.test(source)) {
    const [base = ''] = stringsOf(metadata.pluginRoot);
    return { top, root: folderIn(top, isFolder(join(top, base, source)) ? join(base, source) : source) };
  }
  const {
    source: kind,
    repo,
    url,
    sha,
    ref,
    path,
  } = typeof source === 'string' ? ({ url: source } as Json) : objectOf(source);
  const [address] = stringsOf(repo ?? url);
  if (!address || !(kind === undefined || ['github', 'url', 'git', 'git-subdir'].includes(String(kind))))
    throw new A3sError(
      'INVALID_ARGUMENT',
      `${name} has a source of the kind ${kind ?? 'unknown'}, which a3s cannot fetch.`,
      'Download it yourself, and install its folder.',
    );
  const repository = realLocation(await clone(address, stringsOf(sha ?? ref)[0], context));
  return { top: repository, root: folderIn(repository, stringsOf(path)[0] ?? '.') };
}

function folderIn(top: string, path: string): string {
  const folder = realLocation(join(top, path));
  if (contains(top, folder) && isFolder(folder)) return folder;
  throw new A3sError(
    'CONFIG_INVALID',
    `The marketplace names ${path}, which is no folder of its repository.`,
    'Tell its author.',
  );
}

/** With the user's own git and credentials. `fetch` takes a commit as well as a branch or tag, which `clone` does not. */
async function clone(address: string, ref = 'HEAD', { scratch, isOffline }: FetchContext): Promise<string> {
  const url = GITHUB_REPOSITORY.test(address) ? `https://github.com/${address}.git` : address;
  const fail = (reason: string, next: string) =>
    new A3sError('TOOL_FAILED', `${withoutCredentials(url)} could not be fetched: ${reason}`, next);
  if (!GIT_URL.test(url)) throw fail('it is no git URL.', "Tell the marketplace's author.");
  if (isOffline && !url.startsWith('file:')) throw fail('a3s is offline.', 'Install from a folder, or go online.');
  const git = findProgram('git', process.env, []);
  if (!git) throw fail('git is not installed.', 'Install git.');
  const folder = mkdtempSync(join(scratch, 'clone-'));
  // Inside a git hook, these would aim the commands at the user's repository.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...env } = process.env;
  const steps = [['init'], ['fetch', '--depth=1', '--', url, ref], ['checkout', 'FETCH_HEAD']];
  for (const [verb = '', ...args] of steps)
    await promisify(execFile)(git, [verb, '-q', ...args], { cwd: folder, env, timeout: GIT_TIMEOUT_MS }).catch(
      (error) => {
        throw fail(
          withoutCredentials(error.stderr?.trim() || 'git timed out.'),
          'Check the address, and your access to it.',
        );
      },
    );
  return folder;
}

export const withoutCredentials = (text: string): string => text.replace(/(https?:\/\/)[^/\s]+@/g, '$1');
