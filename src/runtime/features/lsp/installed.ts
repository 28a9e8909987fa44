import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { namesIn, readSmallFile, tryListing } from '../../base/fs/files.ts';
import { placesOf } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import { extensionOf, type ServerKind } from './catalog.ts';

/** Whether a language server could serve a workspace, told without starting a program. */

const MAX_FOLDERS = 40;
const PROJECT_FILES = new Map([
  ['package.json', 'js'],
  ['pyproject.toml', 'py'],
  ['go.mod', 'go'],
  ['Cargo.toml', 'rs'],
  ['CMakeLists.txt', 'c'],
]);

export const searchPath = (root: string, { env }: Config): string =>
  [join(root, 'node_modules/.bin'), join(root, '.venv/bin'), env.PATH].join(delimiter);

export function hasServerFor(root: string, kinds: ServerKind[], config: Config): boolean {
  const PATH = searchPath(root, config);
  const installed = kinds.filter(({ commands }) =>
    commands.some(([name = '']) => {
      const program = placesOf(name, { PATH }).find((path) => existsSync(path));
      return program && isServer(name, program, config);
    }),
  );
  if (installed.length === 0) return false;
  if (installed.some(({ name }) => config.settings.lsp?.[name])) return true;
  const found = extensionsNear(root);
  const used = kinds.filter(({ extensions }) => extensions.some((each) => found.has(each)));
  return used.length === 0 || used.some((kind) => installed.includes(kind));
}

function isServer(name: string, program: string, { env, home }: Config): boolean {
  // TypeScript has a server of its own from version 7.
  if (name === 'tsc') {
    const manifest = readSmallFile(join(dirname(realpathSync(program)), '../package.json'));
    return !/"version":\s*"[0-6]\./.test(manifest ?? '');
  }
  // rustup puts a proxy on PATH, whether or not the component is installed.
  if (name !== 'rust-analyzer' || !existsSync(join(dirname(program), 'rustup'))) return true;
  const toolchains = join(env.RUSTUP_HOME ?? join(home.user, '.rustup'), 'toolchains');
  return namesIn(toolchains).some((each) => existsSync(join(toolchains, each, 'bin', name)));
}

/** The kinds of source in the root and the folders just below it. */
function extensionsNear(root: string): Set<string> {
  const list = (folder: string) => tryListing(folder) ?? [];
  const top = list(root);
  const folders = top.filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name));
  const below = folders.slice(0, MAX_FOLDERS).flatMap(({ name }) => list(join(root, name)));
  return new Set([...top, ...below].map(({ name }) => PROJECT_FILES.get(name) ?? extensionOf(name)));
}
