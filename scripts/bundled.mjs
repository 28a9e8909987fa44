// esbuild's `build`, which also writes source maps and notes what ends up in dist/.
// That tells which parts are out of date, and a release carries the licences of the packages.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as esbuild from 'esbuild';
import { BUILD_INPUTS, digest } from './digest.mjs';
import { lineMap, MAP_OPTIONS, writeMap } from './source-maps.mjs';

const RECORD = 'dist/.parts.json';

/** Of the part that is being built. */
let inputs;
let packages;

export function noteInputs(paths) {
  for (const path of paths) inputs.add(path);
}

export async function build(options) {
  const result = await esbuild.build({ ...options, ...MAP_OPTIONS, metafile: true });
  noteInputs(Object.keys(result.metafile.inputs).filter((path) => path.startsWith('src/')));
  for (const [file, output] of Object.entries(result.metafile.outputs)) {
    if (options.write !== false && !file.endsWith('.map'))
      writeMap(file, lineMap(file, readFileSync(`${file}.map`, 'utf8')));
    for (const path of Object.keys(output.inputs)) packages.add(/^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]);
  }
  return result;
}

const stampOf = (paths) => `${digest([...BUILD_INPUTS, ...paths])} ${process.env.A3S_READABLE_BUILD ?? ''}`;

/** `parts` has a function for each entry of dist/. With no `names`, all are brought up to date. */
export async function buildParts(parts, names) {
  const record = existsSync(RECORD) ? JSON.parse(readFileSync(RECORD, 'utf8')) : {};
  mkdirSync('dist', { recursive: true });
  // scripts/setup.mjs writes it once all parts are built.
  rmSync('dist/.built', { force: true });
  for (const name of names.length > 0 ? names : Object.keys(parts)) {
    if (!parts[name]) throw new Error(`The build has no part ${name}. Choose from ${Object.keys(parts).join(', ')}.`);
    const path = `dist/${name}`;
    if (record[name] && existsSync(path) && record[name].stamp === stampOf(record[name].inputs)) continue;
    writeFileSync(RECORD, JSON.stringify({ ...record, [name]: undefined }));
    rmSync(path, { recursive: true, force: true });
    inputs = new Set();
    packages = new Set();
    await parts[name](path);
    record[name] = { inputs: [...inputs], stamp: stampOf(inputs), packages: [...packages].filter(Boolean) };
    writeFileSync(RECORD, JSON.stringify(record));
  }
  const bundled = new Set(Object.values(record).flatMap((part) => part.packages));
  writeFileSync('dist/bundled.json', JSON.stringify([...bundled].sort()));
}
