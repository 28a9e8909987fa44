// Source maps that tell only the file and the line, which keeps them small. base/diagnostics/stack.ts reads them.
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
  const lines = decode(mappings).map((segments, line) =>
    segments
      .filter(([, source, row], n) => n === 0 || source !== segments[n - 1][1] || row !== segments[n - 1][2])
      .map(([column, source, row]) =>
        source === undefined ? [columnOf(line, column)] : [columnOf(line, column), source, row, 0],
      ),
  );
  const fromRoot = (source) => relative('.', resolve(dirname(file), source)).replaceAll('\\', '/');
  return { version: 3, sources: sources.map(fromRoot), names: [], mappings: encode(lines) };
}

/** A script of library code alone, such as a grammar, gets none. */
export function writeMap(file, map) {
  const sources = map.sources ?? map.sections.flatMap((section) => section.map.sources);
  if (sources.some((source) => source.startsWith('src/'))) writeFileSync(`${file}.map`, JSON.stringify(map));
  else rmSync(`${file}.map`, { force: true });
}
