import { basename, dirname, resolve } from 'node:path';
import { contains } from '../../base/fs/paths.ts';
import type { Environment, Home } from '../../base/home.ts';
import { type Endpoint, endpointOfUrl, LOCALHOST, normalizeHost } from '../../base/net/hosts.ts';
import { needOf } from '../../base/shell-syntax/command-kinds.ts';
import type { ShellPart } from '../../base/shell-syntax/parse.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import { isOffline } from './offline.ts';
import { type Registry, registriesOf } from './registries.ts';

/** What the text of a script tells of where it will connect. */
export interface Destinations {
  certain: Registry[];
  /** Such as the registry of a build, which may have all that it needs. */
  possible: Registry[];
  /** The folders in which it runs code that may use the project's services. */
  workdirs: string[];
}

const TAKES_URLS = /^(curl|wget|https?|xh|psql|pg_\w+|redis-cli|mongosh)$/;
/** Clients that take `-h HOST` and a port, with their usual port. */
const DATABASE_CLIENTS: [RegExp, number][] = [
  [/^(psql|pg_(dump|restore|isready)|createdb|dropdb)$/, 5432],
  [/^(redis|valkey)-cli$/, 6379],
  [/^(mysql\w*|mariadb)$/, 3306],
];
const NEEDS_NO_SERVICE =
  /^(git|gh|curl|wget) |^(\S+ ){0,3}(lint|format|fmt|prettier|biome|eslint|tsc|typecheck|ruff|black|mypy|clippy|vet|build|venv|ls|list)(:\S+)?( |$)/;

export function destinationsOf(
  parts: ShellPart[],
  cwd: string,
  root: string,
  home: Home,
  env: Environment,
): Destinations {
  const found: Destinations = { certain: [], possible: [], workdirs: [] };
  let folder = cwd;
  for (const part of parts) {
    const [path = '', ...args] = part.words;
    const program = basename(path);
    if (program === 'cd' && args[0] && part.literal > 1) folder = resolve(folder, args[0]);
    if (isOffline(part.words.join(' ').replace(/[;&|()`\n]/g, ' '))) continue;

    const isInstall = needOf(part) === 'network';
    const registries = registriesOf(part.words, part.assignments, {
      folders: foldersUp(folder, root),
      home: home.user,
      env,
    });
    const urls = args.flatMap((arg) => urlIn(arg, program) ?? []);
    // An install of a URL or a path alone may need no registry.
    (isInstall && urls.length === 0 ? found.certain : found.possible).push(...registries);
    const isClient = isInstall || TAKES_URLS.test(program);
    const named = urls.length > 0 ? urls : databaseIn(program, args);
    // A server that the script itself has just started is not the user's.
    const isOwn = ({ host }: Endpoint) => host === LOCALHOST && found.workdirs.length > 0;
    for (const endpoint of named)
      ((isClient || urls.length === 0) && !isOwn(endpoint) ? found.certain : found.possible).push(endpoint);
    if (!isInstall && named.length === 0 && !NEEDS_NO_SERVICE.test([program, ...args].join(' ')))
      found.workdirs.push(folder);
    else if (!isClient && urls.length > 0 && program !== 'git') found.workdirs.push(folder);
    for (const word of [...args, ...part.assignments.filter((each) => !/^\w*(APP|BASE|SITE|PUBLIC)_?URL=/.test(each))])
      found.possible.push(
        ...(word.match(/\b[a-z][a-z\d+]{1,20}:\/\/[^\s'"`)]+/g) ?? []).flatMap((url) => endpointOfUrl(url) ?? []),
      );
  }
  return found;
}

/** A folder and those above it, to the top of the repository. */
export function foldersUp(folder: string, root: string): string[] {
  const top = gitRoot(root) ?? root;
  const folders = [folder];
  for (let each = folder; each !== top && contains(top, each); each = dirname(each)) folders.push(dirname(each));
  return folders;
}

/** curl and wget take `localhost:3000/x` for a URL. */
const urlIn = (arg: string, program: string): Endpoint | undefined =>
  endpointOfUrl(
    /^(curl|wget)$/.test(program) && /^[\w.-]+:\d+(\/|$)/.test(arg) ? `http://${arg}` : arg.replace(/^--[\w-]+=/, ''),
  );

function databaseIn(program: string, args: string[]): Endpoint[] {
  const [, usual] = DATABASE_CLIENTS.find(([programs]) => programs.test(program)) ?? [];
  const line = ` ${args.join(' ')} `;
  const host = / (?:-h ?|--host[= ])([\w.:-]+) /.exec(line)?.[1] ?? (usual === 6379 ? LOCALHOST : undefined);
  const port = (usual === 3306 ? / (?:-P ?|--port[= ])(\d+) / : / (?:-p ?|--port[= ])(\d+) /).exec(line)?.[1];
  return usual && host ? [{ host: normalizeHost(host), port: Number(port ?? usual) }] : [];
}
