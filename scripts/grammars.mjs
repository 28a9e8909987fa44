// esbuild plugins that give each grammar's module its patterns as JavaScript, for src/tui/markdown/patterns.ts.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { defaultJavaScriptRegexConstructor } from 'shiki/engine/javascript';
import { digest } from './digest.mjs';
import { patch } from './patches.mjs';

/** The highlighter is shown ASCII only, and Unicode's classes are slow to compile. */
const ASCII = { '[:alpha:]': 'a-zA-Z', '[:alnum:]': 'a-zA-Z0-9', '[:upper:]': 'A-Z', '[:lower:]': 'a-z' };

/** In these, a few huge patterns only tell whether a name holds a function. They would be a third of the first use. */
const JAVASCRIPT_FAMILY = ['javascript', 'typescript', 'jsx', 'tsx'];
const HUGE = 2000;
const NEVER = ['(?!)', 'dg'];

/** The older target is the quicker, where it will do. A pattern that fits neither fails for shiki too, which skips it. */
function translate(pattern) {
  const ascii = pattern.replace(/\[:\w+:\]/g, (name) => ASCII[name] ?? name);
  for (const target of ['ES2018', 'ES2024']) {
    try {
      const { source, flags, rawOptions } = defaultJavaScriptRegexConstructor(ascii, { target });
      return [source, flags, rawOptions];
    } catch {}
  }
  return NEVER;
}

async function translations(path, maxLength = Infinity) {
  const found = new Set();
  // The last is the module's own grammar; the rest are those that it embeds.
  JSON.stringify((await import(pathToFileURL(path))).default.at(-1), (key, value) => {
    if (typeof value !== 'string' || !['match', 'begin', 'end', 'while'].includes(key)) return value;
    // Where an anchor cannot match, TextMate asks for the pattern without it.
    found.add(value).add(value.replace(/\\./gs, (pair) => (/[AG]/.test(pair) ? '\\\uffff' : pair)));
  });
  if (found.size === 0) return undefined;
  const patterns = [...found];
  if (maxLength < Infinity && patterns.every(({ length }) => length <= maxLength))
    throw new Error('it has no huge pattern to drop.');
  const table = patterns.map((each) => [each, each.length > maxLength ? NEVER : translate(each)]);
  if (table.every(([, translation]) => translation === NEVER)) throw new Error('no pattern of it was translated.');
  return table;
}

/** Translating takes a third of the build, so its results are kept until this file or a grammar's libraries change. */
const LIBRARIES = ['shiki', '@shikijs/langs', 'oniguruma-to-es'].map((name) => `node_modules/${name}/package.json`);
const CACHE = join('node_modules/.cache/a3s-grammars', digest(['scripts/grammars.mjs', ...LIBRARIES]));

async function withTranslations(source, path, maxLength) {
  const cached = join(CACHE, basename(path));
  if (!existsSync(cached)) {
    const table = await translations(path, maxLength);
    if (!table) return undefined;
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(`${cached}.part`, JSON.stringify(table));
    renameSync(`${cached}.part`, cached);
  }
  const learn = `import { learn } from ${JSON.stringify(resolve('src/tui/markdown/patterns.ts'))};`;
  return `${source}\n${learn} learn(JSON.parse(${JSON.stringify(readFileSync(cached, 'utf8'))}));`;
}

const grammar = (name) => new RegExp(String.raw`@shikijs[\\/]langs[\\/]dist[\\/]${name}\.mjs$`);

export const translatedGrammars = [
  ...JAVASCRIPT_FAMILY.map((name) =>
    patch(`translate and trim ${name}`, grammar(name), (source, path) => withTranslations(source, path, HUGE)),
  ),
  patch('translate grammars', grammar('.*'), withTranslations),
];
