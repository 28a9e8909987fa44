import { existsSync, readlinkSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { tryListing } from '../../base/fs/files.ts';
import { ancestors, contains, statOrNothing, tryRealLocation } from '../../base/fs/paths.ts';
import type { Environment } from '../../base/home.ts';
import { hasSecretName } from '../secrets/names.ts';

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Where version managers and installers put programs, in the home. None keeps credentials there. */
const KNOWN = words(`
  .nvm .fnm .volta .nodenv .bun/bin .bun/install/global .deno/bin .yarn/bin .config/yarn/global .pyenv .rye .virtualenvs
  .rbenv .rubies .rvm .gem/ruby .rustup .goenv .gvm sdk .jenv .jdks .sdkman .asdf .proto .pixi .ghcup .opam .juliaup .dotnet/sdk
  miniconda miniconda3 anaconda3 miniforge3 mambaforge micromamba .conda/envs .conda/environments.txt .nix-profile Android/Sdk
  .local/bin .local/lib .local/include .local/pipx .local/state/fnm_multishells .local/state/mise/trusted-configs
  .tool-versions .nvmrc .node-version .python-version .ruby-version .terminfo Library/Python Library/Java Library/Android/sdk`);
const KNOWN_DATA = words('mise fnm uv/python uv/tools pipx virtualenvs pypoetry pdm hatch gem/ruby mamba pnpm/global');

/** Variables that name an installation, certificates, or a list of folders that compilers and runtimes search. */
const NAMES_PATHS = new RegExp(
  `^(${words(`
  (NVM|FNM|SDKMAN|ASDF|ASDF_DATA|MISE_DATA|UV_PYTHON_INSTALL|UV_TOOL|SSL_CERT)_DIR (PY|RB|NOD|GO|J)ENV_ROOT (DOTNET|VCPKG|FLUTTER|ANDROID_SDK)_ROOT
  (RUSTUP|VOLTA|JAVA|MAVEN|M2|GRADLE|ANDROID|GEM|WORKON|CUDA)_HOME GOROOT VIRTUAL_ENV (CONDA|MAMBA_ROOT)_PREFIX
  (LD_LIBRARY|DYLD_LIBRARY|LIBRARY|PKG_CONFIG|CMAKE_PREFIX|C_INCLUDE|CPLUS_INCLUDE|NODE|GEM|PLAYWRIGHT_BROWSERS)_PATH CPATH
  (SSL|NIX_SSL)_CERT_FILE NODE_EXTRA_CA_CERTS \\w+_CA_BUNDLE \\w+_CAINFO \\w+_CAFILE (PIP|DENO)_CERT`).join('|')})$`,
  'i',
);

/** What a program in a `bin` folder may need from beside that folder. The rest may be a project, or the user's papers. */
const PREFIX_PARTS = words(`bin sbin lib lib64 libexec include share versions shims plugins pyvenv.cfg conda-meta ssl
  node_modules package.json jmods release boot`);
/** Parts that only an installation with this file in it has. */
const PARTS_BY_MARKER = { 'pkg/tool': words('pkg src api VERSION go.env'), release: ['conf'], boot: ['conf'] };
/** Too many to look through, and their packages do not symlink into a home. */
const DISTRIBUTION = /^(\/usr)?\/s?bin$/;
const MAX_LINK_HOPS = 40;

export interface Search {
  env: Environment;
  home: string;
  /** The workspace's folders. A command can make a symlink there lead anywhere. */
  writable: string[];
  isConcealed(path: string): boolean;
}

/** Finds the programs that the user's shell would run, and what they need, where those are concealed. */
export class Installations {
  /** Real paths. */
  readonly paths = new Set<string>();
  /** The symlinks on the way to them, with their targets as written. */
  readonly symlinks = new Map<string, string>();
  readonly #search: Search;
  readonly #listed = new Set<string>();

  constructor(search: Search) {
    const { env, home, writable } = search;
    this.#search = search;
    for (const name of KNOWN) this.add(join(home, name));
    for (const name of KNOWN_DATA) this.add(join(env.XDG_DATA_HOME || join(home, '.local/share'), name));
    for (const [name, value = ''] of Object.entries(env))
      if (NAMES_PATHS.test(name)) for (const path of value.split(delimiter)) this.add(path);
    for (const folder of (env.PATH ?? '').split(delimiter)) this.#addPrograms(folder);
    const environments = writable.flatMap((folder) => [join(folder, '.venv'), join(folder, 'venv')]);
    for (const folder of [...environments, env.VIRTUAL_ENV || []].flat()) this.#addInterpreter(folder);
  }

  /** Opens a path that the user's own settings name. Gives where it really is, if it exists outside the workspace. */
  add(path: string): string | undefined {
    const real = isAbsolute(path) && existsSync(path) ? this.#follow(resolve(path), false) : undefined;
    if (real && !this.#isTooWide(real)) this.paths.add(real);
    return real;
  }

  /** Where a path really is or would be. It is not opened, but the way to it is. */
  locate(path: string): string {
    const existing = ancestors(resolve(path)).find((each) => existsSync(each)) ?? '/';
    this.#follow(existing, false);
    return tryRealLocation(resolve(path))[0] ?? path;
  }

  #isTooWide(path: string): boolean {
    const { home, writable } = this.#search;
    const shared = [join(home, '.local/share'), join(home, '.config'), '/tmp', '/run', ...writable];
    return shared.some((each) => contains(path, each));
  }

  #addPrograms(folder: string): void {
    const real = DISTRIBUTION.test(folder) ? undefined : this.add(folder);
    if (!real || this.#listed.has(real) || DISTRIBUTION.test(real)) return;
    this.#listed.add(real);
    if (this.#search.isConcealed(real)) this.#addSurroundings(real);
    for (const entry of tryListing(real) ?? []) {
      const program = entry.isSymbolicLink() ? this.#follow(join(real, entry.name), false) : undefined;
      if (program && this.#search.isConcealed(program) && isExecutable(program)) this.#addProgram(program);
    }
  }

  #addProgram(program: string): void {
    const folder = dirname(program);
    this.paths.add(program);
    if (/^(s?bin|libexec)$/.test(basename(folder))) this.#addPrograms(folder);
    else if (this.#isUnpackedArchive(folder)) this.add(folder);
    this.#addSurroundings(folder);
  }

  #addSurroundings(folder: string): void {
    const packages = ancestors(folder).findLast((each) => basename(each) === 'node_modules');
    if (packages) this.add(packages);
    const prefix = /^(s?bin|libexec|shims|condabin)$/.test(basename(folder)) ? dirname(folder) : folder;
    if (this.#isTooWide(prefix)) return;
    const marked = Object.entries(PARTS_BY_MARKER).filter(([marker]) => existsSync(join(prefix, marker)));
    for (const part of [...PREFIX_PARTS, ...marked.flatMap(([, parts]) => parts)]) this.add(join(prefix, part));
  }

  /** A program's folder is opened whole unless it looks like a project, or like one of the home's own folders. */
  #isUnpackedArchive(folder: string): boolean {
    if (dirname(folder) === this.#search.home && !basename(folder).startsWith('.')) return false;
    return !(tryListing(folder) ?? []).some(({ name }) => name === '.git' || hasSecretName(name));
  }

  /** The environment is the agent's to change, so its `python` is followed only to a real installation of Python. */
  #addInterpreter(environment: string): void {
    const link = join(environment, 'bin/python');
    const [python] = tryRealLocation(link);
    if (!python || !/\/bin\/(python|pypy)[\d.]*t?$/.test(python) || !this.#search.isConcealed(python)) return;
    const libraries = tryListing(join(dirname(dirname(python)), 'lib')) ?? [];
    if (!libraries.some(({ name }) => /^(python|pypy)\d/.test(name))) return;
    this.#follow(link, true);
    this.#addProgram(python);
  }

  /** Resolves a path as the kernel does, and notes each symlink. Gives nothing for one that passes through the workspace. */
  #follow(path: string, throughWorkspace: boolean): string | undefined {
    let rest = path.split('/');
    let real = '/';
    for (let hops = 0; rest.length > 0; ) {
      const next = join(real, rest.shift() as string);
      if (!throughWorkspace && this.#search.writable.some((folder) => contains(folder, next))) return undefined;
      const stats = statOrNothing(next);
      if (!stats || hops > MAX_LINK_HOPS) return undefined;
      if (stats.isSymbolicLink()) {
        const target = readlinkSync(next);
        this.symlinks.set(next, target);
        rest = [...target.split('/'), ...rest];
        if (isAbsolute(target)) real = '/';
        hops++;
      } else real = next;
    }
    return real;
  }
}

function isExecutable(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  return Boolean(stats?.isFile() && stats.mode & 0o111);
}
