import { existsSync, readdirSync, readFileSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { getOrInsert } from '../base/collections.ts';
import { attempt, ifExists } from '../base/errors.ts';
import { contains, statOrNothing } from '../base/fs/paths.ts';

/** Files that make sense only in matching versions. */

const SIDECARS = ['-wal', '-shm', '-journal', '.wal'];
/** By these a folder is known for a database: PostgreSQL, MySQL, MongoDB, LevelDB or RocksDB, and LMDB. */
const DATABASE_MARKERS = [['PG_VERSION'], ['ibdata1'], ['WiredTiger'], ['CURRENT', 'LOCK'], ['data.mdb']];
/** A manifest, its lock files, and where they are installed. */
const PACKAGES: { manifest: string; locks: string[]; installed?: string }[] = [
  {
    manifest: 'package.json',
    locks: ['package-lock.json', 'npm-shrinkwrap.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb'],
    installed: 'node_modules',
  },
  { manifest: 'pyproject.toml', locks: ['uv.lock', 'poetry.lock', 'pdm.lock'], installed: '.venv' },
  { manifest: 'Pipfile', locks: ['Pipfile.lock'], installed: '.venv' },
  { manifest: 'Cargo.toml', locks: ['Cargo.lock'] },
  { manifest: 'go.mod', locks: ['go.sum'] },
  { manifest: 'Gemfile', locks: ['Gemfile.lock'] },
  { manifest: 'composer.json', locks: ['composer.lock'] },
];

export interface Family {
  /** The database's file or folder, or the manifest. */
  head: string;
  isDatabase: boolean;
}

/** A database's file, and those that SQLite or DuckDB may keep beside it. */
export const withSidecars = (path: string): string[] => [path, ...SIDECARS.map((suffix) => path + suffix)];

/** Gives the function that finds a path's family. `known` are paths that may not exist just now. */
export function familyFinder(root: string, known: ReadonlySet<string>): (path: string) => Family | undefined {
  const isThere = (path: string) => known.has(path) || existsSync(path);
  const databases = new Map<string, string | undefined>();
  const databaseAround = (folder: string): string | undefined => {
    if (contains(folder, root)) return undefined;
    const isOne = () => DATABASE_MARKERS.some((names) => names.every((name) => isThere(join(folder, name))));
    return getOrInsert(databases, folder, () => databaseAround(dirname(folder)) ?? (isOne() ? folder : undefined));
  };
  return (path) => {
    const suffix = SIDECARS.find((each) => path.endsWith(each) && isThere(path.slice(0, -each.length)));
    const isDatabase = /\.(db3?|sqlite3?|duckdb)$/i.test(path) || withSidecars(path).slice(1).some(isThere);
    const head = databaseAround(dirname(path)) ?? (suffix ? path.slice(0, -suffix.length) : isDatabase && path);
    if (head) return { head, isDatabase: true };
    const name = basename(path);
    const manifest = PACKAGES.find((each) => each.manifest === name || each.locks.includes(name))?.manifest;
    return manifest ? { head: join(dirname(path), manifest), isDatabase: false } : undefined;
  };
}

/** A database's files as they are now. */
export function filesOf(database: string): [string, Stats][] {
  const paths = statOrNothing(database)?.isDirectory()
    ? tryNames(database).map((name) => join(database, name))
    : withSidecars(database);
  return paths.flatMap((path): [string, Stats][] => {
    const stats = statOrNothing(path);
    return stats?.isFile() ? [[path, stats]] : [];
  });
}

/** A server's folder is often its own user's, and then cannot be listed. */
const tryNames = (folder: string): string[] =>
  attempt(() => readdirSync(folder, { recursive: true, encoding: 'utf8' })) ?? [];

/** Whether a running program has the database open, and so holds pages of it in memory. */
export function isOpen(files: [string, Stats][]): boolean {
  const locks = process.platform === 'linux' ? (ifExists(() => readFileSync('/proc/locks', 'latin1')) ?? '') : '';
  const inodes = new Set([...locks.matchAll(/ [\da-f]+:[\da-f]+:(\d+) /g)].map(([, inode]) => Number(inode)));
  return files.some(([, { ino }]) => inodes.has(ino));
}

/** The folder of dependencies that was installed from a lock file, if there is one. */
export function installedFrom(lockFile: string): string | undefined {
  const installed = PACKAGES.find(({ locks }) => locks.includes(basename(lockFile)))?.installed;
  const folder = installed && join(dirname(lockFile), installed);
  return folder && existsSync(folder) ? folder : undefined;
}
