import { posix } from 'node:path';

/** What a file is, going by its name in the workspace. */

const TEST_FOLDER = /(^|\/)(tests?|__tests__|specs?|testdata|__snapshots__)\//;
const TEST_NAME = /(^|\/)(tests?\.\w+|test[_-][^/]+)$|[._-](test|spec)s?\.\w+$|Tests?\.\w+$/;
const FIXTURE_FOLDER = /(^|\/)(_*fixtures?_*|testdata|__snapshots__|node_modules)(\/|$)/;
const PROSE =
  /\.(md|markdown|rst|adoc)$|(^|\/)(readme|licen[cs]e|copying|notice|authors|contributors|changelog|changes|history|news|todo|notes?)([.-](txt|mit|apache))?$|(^|\/)docs?\/(?!.*(requirements|constraints|CMakeLists)).*\.(txt|mdx|png|jpe?g|gif|svg)$/i;
const HOUSEKEEPING = /(\.lockb?|-lock\.(json|yaml)|\.sum|\.(gitignore|gitattributes|editorconfig))$/;
/** Markdown there is read by a program. */
const DATA_FOLDER = /(^|\/)(templates?|prompts?|resources)\//;

/** A language's manifests count as written in it: only its own checks can speak for them. */
const LANGUAGES = {
  javascript:
    /\.([cm]?[jt]sx?|vue|svelte|s?css)$|^(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|tsconfig.*\.json)$/,
  python: /\.py[ix]?$|^(pyproject\.toml|setup\.cfg|(pytest|tox)\.ini|requirements.*\.(txt|in)|(uv|poetry)\.lock)$/,
  rust: /\.rs$|^Cargo\.(toml|lock)$/,
  go: /\.go$|^go\.(mod|sum)$/,
  c: /\.(c|h|cc|cpp|cxx|hh|hpp|cmake)$|^CMakeLists\.txt$/,
  jvm: /\.(java|kts?|scala|groovy|gradle)$|^pom\.xml$/,
  shell: /\.(ba)?sh$/,
  other: /\.(rb|php|cs|fs|swift|exs?|erl|hs|ml|lua|pl|pm|dart|zig|clj|jl|r|tf|ps1)$/i,
};
export type Language = keyof typeof LANGUAGES;

export const isFixture = (name: string): boolean => FIXTURE_FOLDER.test(name);
export const hasTestName = (name: string): boolean => TEST_NAME.test(name);
export const isTestFile = (name: string): boolean => TEST_FOLDER.test(name) || hasTestName(name);

export function isProse(name: string): boolean {
  const isData = isFixture(name) || TEST_FOLDER.test(name) || DATA_FOLDER.test(name);
  return PROSE.test(name) && (!isData || /(^|\/)readme[^/]*$/i.test(name));
}

/** Data, settings and fixtures have none. */
export function languageOf(name: string): Language | undefined {
  if (isFixture(name)) return undefined;
  const base = posix.basename(name);
  return (Object.keys(LANGUAGES) as Language[]).find((language) => LANGUAGES[language].test(base));
}

/** No test reads it, or a tool keeps it in step with a manifest, so it needs no check of its own. */
export const isHousekeeping = (name: string): boolean => HOUSEKEEPING.test(name);

/** Lockfiles are not: a check may bring them up to date. */
export const isSourceFile = (name: string): boolean =>
  isTestFile(name) || name.endsWith('.sql') || (languageOf(name) !== undefined && !isHousekeeping(name));
