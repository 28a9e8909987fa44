import { readFileSync, writeFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { patch, replaceRequired, substitute } from '../../scripts/patches.mjs';
import { ROOT, scratchFolder } from '../support/world.js';

describe('a patch to a dependency', () => {
  async function bundleWith(plugin) {
    const entry = join(scratchFolder(), 'library.js');
    writeFileSync(entry, 'export const speed = "slow";');
    const options = { entryPoints: [entry], bundle: true, write: false, logLevel: 'silent', plugins: [plugin] };
    return (await build(options)).outputFiles[0].text;
  }
  const replacing = (files, text) => patch('p', files, (source) => replaceRequired(source, text, 'fast'));

  test('is applied', async () => {
    expect(await bundleWith(replacing(/library\.js$/, 'slow'))).toContain('"fast"');
  });

  test.each([
    ['its text is gone', replacing(/library\.js$/, 'sluggish'), /"p" no longer applies.*lacks `sluggish`/],
    ['its file is never loaded', replacing(/moved\.js$/, 'slow'), /"p" no longer applies.*moved/],
    ['it changes nothing', patch('p', /library\.js$/, (source) => source), /"p" no longer applies/],
    ['the package that it replaces is not imported', substitute('slow', 'fast'), /Nothing imports slow/],
  ])('fails the build when %s', async (_, plugin, message) => {
    await expect(bundleWith(plugin)).rejects.toThrow(message);
  });
});

test.each(['cli/a3s.js', 'cli/chat.js', 'cli/exec.js', 'cli/engine.js'])(
  'the map of %s leads to the very line',
  (name) => {
    const read = (path) => readFileSync(join(ROOT, path), 'utf8');
    const map = new SourceMap(JSON.parse(read(`dist/${name}.map`)));
    const lines = read(`dist/${name}`).split('\n');
    const found = lines.flatMap((text, line) =>
      [...text.matchAll(/"(INVALID_ARGUMENT|warning)"/g)].map((match) => [match[1], map.findEntry(line, match.index)]),
    );
    expect(found).not.toEqual([]);
    for (const [word, { originalSource, originalLine }] of found)
      expect(read(originalSource).split('\n')[originalLine], `${originalSource}:${originalLine + 1}`).toContain(word);
  },
);
