import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { locateHome } from '../runtime/home.ts';

/**
 * Runs the bundle's chunks from V8's code cache, which skips most parsing and compiling. The cache is
 * written at exit, when it also holds the functions that were compiled on first call.
 */

/** After a run this long, nobody notices the few milliseconds that it takes to improve the cache. */
const LEISURE_SECONDS = 2;
const KEEP_OTHER_BUILDS_MS = 7 * 24 * 3_600_000;

interface Chunk {
  module: { exports: unknown };
  script: Script;
  cachedBytes: number;
}

/** `build` identifies the bundle's content: V8 itself checks only a source's length. */
export function launch(folder: string, entry: string, build: string): void {
  const cache = join(locateHome(process.env).cache, 'code', `${build}-${process.version}-${process.arch}`);
  const url = pathToFileURL(join(folder, entry)).href;
  const chunks = new Map<string, Chunk>();

  const load = (name: string): unknown => {
    if (!name.startsWith('./')) return require(name);
    const loaded = chunks.get(name);
    if (loaded) return loaded.module.exports;
    const filename = join(folder, name);
    const cachedData = quietly(() => readFileSync(join(cache, name)));
    const source = `(function (module, require, importMetaUrl) {"use strict";${readFileSync(filename, 'utf8')}\n})`;
    const script = new Script(source, { filename, cachedData });
    const module = { exports: {} };
    chunks.set(name, { module, script, cachedBytes: script.cachedDataRejected ? 0 : (cachedData?.length ?? 0) });
    script.runInThisContext()(module, load, url);
    return module.exports;
  };

  process.on('exit', () => quietly(() => save(cache, chunks)));
  load(`./${entry}`);
}

function save(cache: string, chunks: Map<string, Chunk>): void {
  const isNew = [...chunks.values()].some(({ cachedBytes }) => cachedBytes === 0);
  if (!isNew && process.uptime() < LEISURE_SECONDS) return;
  if (mkdirSync(cache, { recursive: true, mode: 0o700 })) pruneOtherBuilds(dirname(cache));
  for (const [name, { script, cachedBytes }] of chunks) {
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
