// esbuild's `build`, which also writes source maps and notes the packages that end up in dist/.
// A release carries their licences.
import { readFileSync, writeFileSync } from 'node:fs';
import * as esbuild from 'esbuild';
import { lineMap, MAP_OPTIONS, writeMap } from './source-maps.mjs';

const packages = new Set();

export async function build(options) {
  const result = await esbuild.build({ ...options, ...MAP_OPTIONS, metafile: true });
  for (const [file, { inputs }] of Object.entries(result.metafile.outputs)) {
    if (options.write !== false && !file.endsWith('.map'))
      writeMap(file, lineMap(file, readFileSync(`${file}.map`, 'utf8')));
    for (const path of Object.keys(inputs)) packages.add(/^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]);
  }
  return result;
}

export const saveBundledPackages = (file) => writeFileSync(file, JSON.stringify([...packages].filter(Boolean).sort()));
