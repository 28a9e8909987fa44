import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT } from '../support/world.js';

/** The files and libraries that load with `entry`, leaving out all behind `import()`. */
function loadedWith(entry) {
  const options = { bundle: true, write: false, metafile: true, platform: 'node', format: 'esm', packages: 'external' };
  const { inputs } = buildSync({ ...options, entryPoints: [entry], absWorkingDir: ROOT }).metafile;
  const loaded = new Set([entry]);
  for (const file of loaded)
    for (const { kind, path } of inputs[file]?.imports ?? []) if (kind === 'import-statement') loaded.add(path);
  return [...loaded];
}

test('launch loads two small libraries, and neither the tool pipeline, the sandbox nor an adapter', () => {
  const loaded = loadedWith('src/cli/main.ts');
  expect(loaded).toContain('src/runtime/sdk/session.ts');
  expect(loaded.filter((name) => !/^(src\/|node:|\.|package\.json)/.test(name)).sort()).toEqual(['commander', 'leven']);
  expect(loaded.filter((name) => /^src\/runtime\/(agent\/pipeline|sandbox|providers\/adapters)\//.test(name))).toEqual(
    [],
  );
});

test('no file takes zod as one object, which would put all of it and its locales in the way of the first request', () => {
  const sources = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  const takesWhole = (name) => /^import (z|\{ z \}) from 'zod/m.test(readFileSync(join(ROOT, 'src', name), 'utf8'));
  expect(sources.filter(takesWhole)).toEqual([]);
});
