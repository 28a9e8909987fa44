// Builds dist/: the command as CommonJS chunks for src/launch/loader.ts, and the SDK as modules.
// `node scripts/build.mjs cli` builds only dist/cli. A part whose inputs have not changed is left alone.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { transform } from 'esbuild';
import { build, buildParts, noteInputs } from './bundled.mjs';
import { translatedGrammars } from './grammars.mjs';
import { lighterInk } from './lighter-ink.mjs';
import { withPlainExports } from './plain-exports.mjs';
import { lineMap, MAP_OPTIONS, writeMap } from './source-maps.mjs';
import { withoutAjv } from './without-ajv.mjs';

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  external: ['@vscode/ripgrep'],
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

/** What is loaded together is one script, however finely it is split. A shared chunk goes to the first that needs it. */
const PACKS = {
  'a3s.js': 'src/cli/main.ts',
  'exec.js': 'src/cli/commands/exec.ts',
  'chat.js': 'src/cli/commands/chat.ts',
  'engine.js': 'src/runtime/sdk/engine.ts',
};

/** A resumed chat needs it to draw, and would load the whole engine for it. */
const UNPACKED = /^node_modules\/diff\/libesm\/diff\/(base|word)\.js$/;

/** For each chunk that is part of a pack, the pack's name. */
function packsOf({ outputs }) {
  const packs = {};
  const add = (path, pack) => {
    if (packs[basename(path)] || Object.keys(outputs[path].inputs).some((input) => UNPACKED.test(input))) return;
    packs[basename(path)] = pack;
    for (const each of outputs[path].imports)
      if (each.kind === 'import-statement' && !each.external) add(each.path, pack);
  };
  for (const [pack, source] of Object.entries(PACKS))
    add(
      Object.keys(outputs).find((path) => outputs[path].entryPoint === source),
      pack,
    );
  return packs;
}

/** esbuild leaves patterns unescaped, and one wide character has V8 keep a whole script at two bytes each. */
function escapeWide(code) {
  const wide = /[\u0080-\uffff]/g;
  const columns = code.split('\n').map((line) => [...line.matchAll(wide)].map(({ index }) => index));
  return {
    code: code.replace(wide, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`),
    columnOf: (line, column) => column + 5 * columns[line].filter((index) => index < column).length,
  };
}

/** One of esbuild's modules as a CommonJS chunk, with a map that leads through both steps. */
async function toChunk({ path, text }, moduleMap, isPacked) {
  const inlineMap = `//# sourceMappingURL=data:application/json;base64,${Buffer.from(moduleMap).toString('base64')}`;
  const converted = await transform(`${text}\n${inlineMap}`, {
    ...MAP_OPTIONS,
    format: 'cjs',
    target: shared.target,
    supported: { 'dynamic-import': false },
    minify: !process.env.A3S_READABLE_BUILD,
  });
  const { code, columnOf } =
    isPacked && !converted.code.includes('String.raw') ? escapeWide(converted.code) : converted;
  return { name: basename(path), code, map: lineMap(path, converted.map, columnOf) };
}

/** Writes an object of functions for the loader, and an index map with a section for each. */
function writeScript(file, chunks) {
  let script = '({';
  const sections = [];
  for (const { name, code, map } of chunks) {
    // The brackets have V8 compile it at once, and not scan it first.
    script += `"${name}":(function(module,require,importMetaUrl){"use strict";\n`;
    sections.push({ offset: { line: script.split('\n').length - 1, column: 0 }, map });
    script += `${code}}),\n`;
  }
  writeFileSync(file, `${script}})`);
  writeMap(file, { version: 3, sections });
}

async function buildCommand(folder) {
  const entryPoints = { a3s: 'src/cli/main.ts', highlighter: 'src/tui/markdown/highlight-worker.ts' };
  // Each import() becomes a chunk. Only modules can be split, and only scripts cached, so they are converted.
  const { outputFiles, metafile } = await build({
    ...shared,
    entryPoints,
    outdir: folder,
    format: 'esm',
    splitting: true,
    write: false,
    metafile: true,
    supported: { 'top-level-await': false },
    minify: !process.env.A3S_READABLE_BUILD,
    define: {
      'process.env.NODE_ENV': '"production"',
      'process.env.DEV': '"false"',
      'import.meta.url': 'importMetaUrl',
    },
    plugins: [...lighterInk, ...translatedGrammars, withoutAjv],
  });
  const hash = createHash('sha256');
  const packs = packsOf(metafile);
  const scripts = {};
  const texts = new Map(outputFiles.map(({ path, text }) => [path, text]));
  for (const file of outputFiles.filter(({ path }) => path.endsWith('.js'))) {
    const pack = packs[basename(file.path)];
    const text = withPlainExports(file.text, metafile.outputs[relative('.', file.path).replaceAll('\\', '/')]);
    const chunk = await toChunk({ path: file.path, text }, texts.get(`${file.path}.map`), Boolean(pack));
    hash.update(chunk.name).update(chunk.code);
    const script = pack ?? chunk.name;
    scripts[script] = [...(scripts[script] ?? []), chunk];
  }
  mkdirSync(folder, { recursive: true });
  for (const [name, chunks] of Object.entries(scripts)) writeScript(join(folder, name), chunks);

  const id = hash.digest('hex').slice(0, 16);
  for (const name of Object.keys(entryPoints)) {
    const contents = `import { launch } from './src/launch/loader.ts'; launch(__dirname, '${name}.js', '${id}', ${JSON.stringify(packs)});`;
    await build({ ...shared, stdin: { contents, resolveDir: '.' }, outfile: join(folder, `${name}.cjs`) });
  }
}

/** Makes importing the SDK quick, while it stays plain modules that a user's own bundler can follow. */
const quickImport = {
  name: 'quick-import',
  setup(bundle) {
    // Code is split by which entries reach it. If each reaches all that a start needs, that is one file, not 30.
    bundle.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) =>
      kind === 'dynamic-import' || kind === 'entry-point'
        ? { path: relative('.', resolve(resolveDir, path)), namespace: 'later' }
        : undefined,
    );
    bundle.onLoad({ filter: /./, namespace: 'later' }, ({ path }) => ({
      contents: `import './src/runtime/package.ts'; export * from ${JSON.stringify(resolve(path))};`,
      resolveDir: '.',
    }));
    // Importing one of Node's modules loads every part that `require` would leave for later.
    bundle.onResolve({ filter: /^node:/ }, ({ kind, path, importer }) =>
      kind === 'import-statement' && importer.endsWith('.ts') ? { path, namespace: 'required' } : undefined,
    );
    bundle.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

async function buildSdk(folder) {
  await build({
    ...shared,
    entryPoints: {
      index: 'src/runtime/package.ts',
      conformance: 'src/runtime/backends/stores/conformance.ts',
      ...Object.fromEntries(
        ['postgres', 'redis', 's3'].map((name) => [name, `src/runtime/backends/stores/remote/${name}.ts`]),
      ),
    },
    outdir: folder,
    format: 'esm',
    splitting: true,
    minifyWhitespace: !process.env.A3S_READABLE_BUILD,
    plugins: [quickImport, withoutAjv],
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
}

function buildTypes(folder) {
  noteInputs(['src']);
  const types = [
    '--noEmit',
    'false',
    '--noCheck',
    '--declaration',
    '--emitDeclarationOnly',
    '--rootDir',
    'src',
    '--outDir',
    folder,
  ];
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...types], { stdio: 'inherit' });
  // Inner types name bundled libraries, which a user does not have. There they become `any`, and are no error.
  for (const name of readdirSync(folder, { recursive: true }).filter((each) => each.endsWith('.d.ts'))) {
    const path = join(folder, name);
    const namesLibrary = /^.*(from |import\()['"](?!\.|node:)/gm;
    writeFileSync(path, readFileSync(path, 'utf8').replace(namesLibrary, '// @ts-ignore\n$&'));
  }
}

/** The thread that runs scripts, for the command and the SDK alike. Its WebAssembly goes beside it. */
async function buildQuickJs(folder) {
  await build({
    ...shared,
    entryPoints: ['src/runtime/features/flows/worker.ts'],
    outdir: folder,
    format: 'esm',
    minify: true,
  });
  const wasm = 'node_modules/@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm';
  copyFileSync(wasm, join(folder, basename(wasm)));
}

/** The A3S Use host, a program of its own, found as `#use-host`. Each domain is a chunk. */
async function buildUse(folder) {
  await build({
    ...shared,
    entryPoints: ['src/use/commands/main.ts'],
    outdir: folder,
    format: 'esm',
    splitting: true,
    minify: !process.env.A3S_READABLE_BUILD,
    external: [...shared.external, 'playwright-core'],
    plugins: [withoutAjv],
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
}

/** The command and the SDK share it, and find it as `#pdf-worker`. */
const buildPdfWorker = (outfile) =>
  build({ ...shared, entryPoints: ['src/runtime/base/pdf/worker.ts'], outfile, format: 'esm', minify: true });

/** A worker has Temporal bundle this, with the version of its library that is installed there. */
const buildWorkflows = (outdir) =>
  build({
    ...shared,
    entryPoints: ['src/hosts/worker/workflows.ts'],
    outdir,
    format: 'esm',
    external: ['@temporalio/workflow'],
  });

await buildParts(
  {
    'pdf-worker.mjs': buildPdfWorker,
    'vector-index.wasm': (path) => copyFileSync('node_modules/edgevec/edgevec_bg.wasm', path),
    use: buildUse,
    fleet: buildWorkflows,
    quickjs: buildQuickJs,
    cli: buildCommand,
    sdk: buildSdk,
    types: buildTypes,
  },
  process.argv.slice(2),
);
