import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { locateHome } from '../runtime/base/home.ts';
import { expectThread, withUsualFlags } from './v8-flags.ts';

/**
 * Runs the bundle's chunks from V8's code cache, which skips most parsing and compiling. The cache is
 * written at exit, when it also holds the functions that were compiled on first call.
 */

/** After a run this long, nobody notices the few milliseconds that it takes to improve the cache. */
const LEISURE_SECONDS = 2;
const KEEP_OTHER_BUILDS_MS = 7 * 24 * 3_600_000;

type Chunk = (module: { exports: unknown }, require: (name: string) => unknown, importMetaUrl: string) => void;

/** One script, which holds one chunk or several. */
interface Pack {
  chunks: Record<string, Chunk>;
  script: Script;
  cachedBytes: number;
}

/**
 * `build` identifies the bundle's content: V8 itself checks only a source's length. `packNames` has the script
 * of each chunk that shares one.
 */
export function launch(folder: string, entry: string, build: string, packNames: Record<string, string>): void {
  const cacheName = join('code', `${build}-${process.version}-${process.arch}`);
  const cache = join(locateHome(process.env).cache, cacheName);
  // A release brings a cache along, which serves until the first exit has written the user's own.
  const shipped = join(folder, cacheName);
  const url = pathToFileURL(join(folder, entry)).href;
  const packs = new Map<string, Pack>();
  const modules = new Map<string, { exports: unknown }>();

  const open = (name: string): Pack => {
    const filename = join(folder, name);
    const own = quietly(() => readFileSync(join(cache, name)));
    const cachedData = own ?? quietly(() => readFileSync(join(shipped, name)));
    const source = readFileSync(filename, 'utf8');
    const script = withUsualFlags(() => new Script(source, { filename, cachedData }));
    const cachedBytes = script.cachedDataRejected ? 0 : (own?.length ?? 0);
    const pack = { chunks: script.runInThisContext(), script, cachedBytes };
    packs.set(name, pack);
    return pack;
  };

  const load = (path: string): unknown => {
    const loaded = modules.get(path);
    if (loaded) return loaded.exports;
    if (path === 'node:worker_threads') expectThread();
    if (!path.startsWith('./'))
      return modules.set(path, { exports: withUsualFlags(() => require(path)) }).get(path)?.exports;
    const name = path.slice(2);
    const packName = packNames[name] ?? name;
    const chunk = (packs.get(packName) ?? open(packName)).chunks[name] as Chunk;
    const module = { exports: {} };
    modules.set(path, module);
    chunk(module, load, url);
    return module.exports;
  };

  process.on('exit', () => quietly(() => withUsualFlags(() => save(cache, packs))));
  load(`./${entry}`);
}

function save(cache: string, packs: Map<string, Pack>): void {
  const isNew = [...packs.values()].some(({ cachedBytes }) => cachedBytes === 0);
  if (!isNew && process.uptime() < LEISURE_SECONDS) return;
  if (mkdirSync(cache, { recursive: true, mode: 0o700 })) pruneOtherBuilds(dirname(cache));
  for (const [name, { script, cachedBytes }] of packs) {
    const data = script.createCachedData();
    if (data.length <= cachedBytes) continue;
    // V8 does not check a cache for damage, so a file must appear whole or not at all.
    const temporary = join(cache, `${name}.${process.pid}`);
    writeFileSync(temporary, data);
    renameSync(temporary, join(cache, name));
  }
}

function pruneOtherBuilds(parent: string): void {
  for (const path of readdirSync(parent).map((name) => join(parent, name))) {
    if (Date.now() - statSync(path).mtimeMs > KEEP_OTHER_BUILDS_MS) rmSync(path, { recursive: true });
  }
}

/** The cache only saves time, so no trouble with it may stop a3s. */
function quietly<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}
