import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { getOrInsert } from '../base/collections.ts';
import { ancestors, contains } from '../base/fs/paths.ts';
import type { FileChange, FileState } from './file-state.ts';
import { type IgnoreRules, ignores, rulesIn } from './git/ignore-rules.ts';
import { gitRoot } from './git/repository.ts';

export const DEPENDENCIES = new Set([
  'node_modules',
  '.venv',
  '__pycache__',
  '.pytest_cache',
  '.mypy_cache',
  '.ruff_cache',
  '.tox',
  '.gradle',
]);
const BUILD_FOLDER =
  /^(_?build|cmake-build-.+|target|dist|coverage|htmlcov|obj|venv|Pods|DerivedData|\.(build|next|nuxt|output|svelte-kit|angular|turbo|vite|parcel-cache|cache|nox|dart_tool|zig-cache))$/;
/** Tools put these at the top of what they generate. */
const MARKERS = ['CACHEDIR.TAG', 'CMakeCache.txt', 'pyvenv.cfg'];
/** Less sure signs: enough to call a file no source, but not to leave it out of undo. */
const WEAK_MARKERS = ['meson-info', 'maven-status', 'tmp/compileJava'];
const BY_PRODUCT = /\.(o|a|so(\.\d+)*|dylib|dll|exe|rlib|class|jar|pyc|wasm|map|tsbuildinfo|log)$/;

export const isBuildFolderName = (path: string): boolean => BUILD_FOLDER.test(basename(path));

const hasAny = (folder: string, names: string[]): boolean => names.some((name) => existsSync(join(folder, name)));

/** Whether a tool made this very folder, whatever its name and the ignore rules. */
export const isToolOutput = (folder: string): boolean =>
  DEPENDENCIES.has(basename(folder)) || folder.endsWith('.egg-info') || hasAny(folder, [...MARKERS, ...WEAK_MARKERS]);

/** By its name alone, which is cheap and may be wrong. */
export const looksGenerated = (name: string): boolean =>
  BY_PRODUCT.test(name) || name.split('/').some((part) => BUILD_FOLDER.test(part));

/** Tells what an install or a build makes again from the user's data. It caches, so make one for each use. */
export class BuildOutput {
  readonly #top: string;
  readonly #folders = new Map<string, boolean>();
  readonly #ignoredFolders = new Map<string, boolean>();

  constructor(root: string) {
    this.#top = gitRoot(root) ?? root;
  }

  /** Whether a folder is, or is inside, one of dependencies or build output. */
  hasFolder(path: string): boolean {
    if (contains(path, this.#top)) return false;
    return getOrInsert(this.#folders, path, () => this.hasFolder(dirname(path)) || this.#isTop(path));
  }

  /** Also for a binary or a log that lies among other files. */
  hasFile(path: string, before: FileState | null, after: FileState | null): boolean {
    const isRelinked = [before, after].every((state) => state && state.mode & 0o100) && this.#isIgnored(path, false);
    return this.hasFolder(dirname(path)) || isRelinked || (after !== null && BY_PRODUCT.test(path));
  }

  /** Whether a user who reviews the agent's work would pass over a command's change: build output, or new in an ignored folder. */
  isNoise({ path, before }: FileChange): boolean {
    const folder = dirname(path);
    if (this.hasFolder(folder)) return true;
    if (before || contains(folder, this.#top)) return false;
    return getOrInsert(this.#ignoredFolders, folder, () => this.#isIgnored(folder, true));
  }

  #isTop(path: string): boolean {
    if (DEPENDENCIES.has(basename(path))) return true;
    if (!isBuildFolderName(path)) return false;
    // In an ignored folder of data, `target` is more data.
    const isIgnored = this.#isIgnored(path, true) && !this.#isIgnored(dirname(path), true);
    return isIgnored || hasAny(path, MARKERS);
  }

  #isIgnored(path: string, isFolder: boolean): boolean {
    const above = ancestors(dirname(path)).filter((folder) => contains(this.#top, folder));
    const rules: IgnoreRules = above.flatMap((folder) => rulesIn(folder));
    if (above.length > 0) rules.push(...rulesIn(this.#top, join(this.#top, '.git', 'info', 'exclude')));
    return ignores(rules, path, isFolder);
  }
}
