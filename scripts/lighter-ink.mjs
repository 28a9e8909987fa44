// esbuild plugins. Ink runs as published; only what it imports is swapped for equivalents that start or run faster.
import { resolve } from 'node:path';
import { patch, replaceRequired, substitute } from './patches.mjs';

const SEGMENTER_USERS = ['ink', 'cli-truncate', 'slice-ansi', 'wrap-ansi', 'fast-wrap-ansi', '@alcalzone'];
/** More than a page in a large window has. */
const CACHED_ROWS = 200;

function useOwnSegmenter(source) {
  if (!source.includes('new Intl.Segmenter(')) return undefined;
  const segmenter = `import { GraphemeSegmenter } from ${JSON.stringify(resolve('src/text/segmenter.ts'))};`;
  return segmenter + source.replaceAll('new Intl.Segmenter(', 'new GraphemeSegmenter(');
}

export const lighterInk = [
  // The published entry awaits its WebAssembly through fetch(), which alone costs 20 ms to load.
  patch('load Yoga synchronously', /yoga-layout[\\/]dist[\\/]src[\\/]index\.js$/, (source) => {
    const prelude = `
      import { wasm } from '../binaries/yoga-wasm-base64-esm.js';
      const compiled = new WebAssembly.Module(Buffer.from(wasm, 'base64'));
      const yoga = { instantiateWasm: (imports, done) => (done(new WebAssembly.Instance(compiled, imports)), {}) };`;
    return prelude + replaceRequired(source, 'await loadYoga()', '(loadYoga(yoga), yoga)');
  }),
  patch("export Yoga's WebAssembly", /yoga-wasm-base64-esm\.js$/, (source) => {
    const [, wasm] = /base64,([\w+/=]{1000,})/.exec(source) ?? [];
    if (!wasm || !source.includes('instantiateWasm'))
      throw new Error('it lacks inline WebAssembly or instantiateWasm.');
    return `${source.replace(wasm, '')}\nexport const wasm = '${wasm}';`;
  }),
  // `define` sees only the global `process`. With it, the await that loads React's devtools is dead code.
  patch("drop React's devtools", /ink[\\/]build[\\/]reconciler\.js$/, (source) =>
    replaceRequired(source, "import process from 'node:process';", ''),
  ),
  // Ink parses every row of every frame into cells, though few rows change. It never changes what it is given.
  patch("cache the cells of Ink's rows", /ansi-tokenize[\\/]build[\\/]index\.js$/, (source) => {
    const cached = `
      import QuickLRU from 'quick-lru';
      import { styledCharsFromTokens as toCells } from './styledChars.js';
      import { tokenize as toTokens } from './tokenize.js';
      const recent = new QuickLRU({ maxSize: ${CACHED_ROWS} });
      export const tokenize = (text) => recent.get(text) ?? recent.set(text, { cells: toCells(toTokens(text)) }).get(text);
      export const styledCharsFromTokens = ({ cells }) => cells;`;
    return replaceRequired(source, 'export * from "./tokenize.js";', cached);
  }),
  // Spreading costs several times as much, and a run of cells can share its styles.
  patch('make cells without copying', /ansi-tokenize[\\/]build[\\/]styledChars\.js$/, (source) =>
    replaceRequired(
      replaceRequired(source, '...token,', "type: 'char', value: token.value, fullWidth: token.fullWidth,"),
      '[...codes]',
      'codes',
    ),
  ),
  ...SEGMENTER_USERS.map((name) =>
    patch(`a lazy segmenter in ${name}`, new RegExp(`node_modules[\\\\/]${name}[\\\\/].*\\.js$`), useOwnSegmenter),
  ),
  substitute('string-width', 'fast-string-width'),
];
