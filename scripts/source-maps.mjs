// Source maps that stay small: they tell the file, and in a3s's own code the line.
// base/diagnostics/stack.ts reads them.
import { rmSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { decode, encode } from '@jridgewell/sourcemap-codec';

export const MAP_OPTIONS = { sourcemap: 'external', sourcesContent: false };

/**
 * `map` is esbuild's, for the output `file`. `columnOf(line, column)` says where a position has moved since.
 * Sources become paths from the project's root.
 */
export function lineMap(file, map, columnOf = (_line, column) => column) {
  const { sources, mappings } = JSON.parse(map);
  const paths = sources.map((source) => relative('.', resolve(dirname(file), source)).replaceAll('\\', '/'));
  const lines = decode(mappings).map((segments, line) =>
    segments
      .filter((segment) => segment.length > 1)
      .map(([column, source, row]) => [column, source, paths[source].includes('node_modules/') ? 0 : row, 0])
      .filter(([, source, row], n, all) => n === 0 || source !== all[n - 1][1] || row !== all[n - 1][2])
      .map(([column, ...origin]) => [columnOf(line, column), ...origin]),
  );
  return { version: 3, sources: paths, names: [], mappings: encode(lines) };
}

/** Grammars and themes are hundreds of scripts that hold only data, and get none. */
export function writeMap(file, map) {
  const sources = map.sources ?? map.sections.flatMap((section) => section.map.sources);
  if (sources.every((source) => /@shikijs\/(langs|themes)\//.test(source))) rmSync(`${file}.map`, { force: true });
  else writeFileSync(`${file}.map`, JSON.stringify(map));
}
