import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Environment } from '../../base/home.ts';
import { PLATFORM } from '../../base/platform.ts';
import { quote } from '../../base/process/programs.ts';

type Redirect = (folder: string) => Record<string, string>;

/** A folder that a tool writes to. Commands get one of the workspace's own in its place. */
export interface Cache {
  /** Where the tool looks for it. */
  path: string;
  /** Whether the user's content shows through. A tool's home does not: it holds credentials and logs too. */
  isShared: boolean;
  /** Points the tool elsewhere, where nothing can be mounted at `path`. */
  redirect?: Redirect;
  /** Without overlay mounts, how the user's downloads get into the workspace's folder. */
  seed?: Seed;
}

export interface Seed {
  /** It is done before the first command that matches, or the first build in a project with the file `marker`. */
  command: RegExp;
  marker?: string;
  /** Bash, in the user's cache. It has the functions of SEEDING. */
  script: string;
}

/** Downloads never change, so they are hard-linked. Indexes do, so they are copied. Nothing that exists is replaced. */
const SEEDING = `each() { for p in "\${@:2}"; do [ -e "$p" ] && mkdir -p "$to/$(dirname "$p")" && "$1" "$p" "$to/$(dirname "$p")/"; done; }
copy1() { cp -RPn "$1" "$2"; }; copy() { each copy1 "$@"; }
files1() { cp -Rsn "$PWD/$1" "$2"; }; link_files() { each files1 "$@"; }
copy_named() { find . -type f \\( "$@" \\) | tar -cf - -T - | tar -xkf - -C "$to"; }`;

/** Runs in the sandbox, as the folder that it fills is one that commands can change. */
export const seedCommand = ({ script }: Seed, from: string, to: string): string =>
  `to=${quote(to)}; cd ${quote(from)} || exit\n${SEEDING}\n${script}`;

const seed = (command: RegExp, script: string, marker?: string): Seed => ({ command, script, marker });
const CARGO = /\b(cargo|maturin)\b/;
const SEEDS = {
  crates: seed(CARGO, 'copy index; link_files cache', 'Cargo.toml'),
  cargoGit: seed(CARGO, 'copy db', 'Cargo.toml'),
  go: seed(
    /\b(go|gopls)\b/,
    'cd cache; to=$to/cache; mkdir -p "$to"; copy_named -name list -o -name "*.lock"; link_files download',
    'go.mod',
  ),
  maven: seed(
    /\bmvnw?\b/,
    'copy_named -name "*.repositories" -o -name "*.xml*" -o -name "*.properties"; link_files *',
    'pom.xml',
  ),
  gradle: seed(/\bgradlew?\b/, 'copy modules-2/metadata-*; link_files modules-2/files-*'),
  wrapper: seed(/\b(gradlew|mvnw)\b/, 'copy_named -name "*.lck"; link_files dists'),
  npm: seed(/\bnpx\b|\bnpm +(ci|i|install|add|exec|update)\b/, 'copy index-v5; link_files content-v2'),
  pnpm: seed(/\bpnpm\b/, 'copy */index */index.db; link_files */files'),
  uv: seed(/\buvx?\b/, 'link_files archive-v*; copy wheels-v* simple-v* sdists-v* flat-index-v* git-v*'),
};

/** Folders in `~/.cache` that hold packages, programs or compiled code, and nothing personal. */
const IN_USER_CACHE =
  `go-build pip pnpm yarn node node-gyp ms-playwright Cypress puppeteer prisma pypoetry pre-commit ccache
  deno zig composer coursier`.split(/\s+/);
/** Those that hold installed programs, which a tool would think gone, with the variable that names each. */
export const INSTALLED = {
  node: ['COREPACK_HOME', 'corepack'],
  'ms-playwright': ['PLAYWRIGHT_BROWSERS_PATH', ''],
  Cypress: ['CYPRESS_CACHE_FOLDER', ''],
  pypoetry: ['POETRY_VIRTUALENVS_PATH', 'virtualenvs'],
  'pre-commit': ['PRE_COMMIT_HOME', ''],
} as const;

export const cargoHome = (env: Environment, home: string): string => env.CARGO_HOME || join(home, '.cargo');
export const gradleHome = (env: Environment, home: string): string => env.GRADLE_USER_HOME || join(home, '.gradle');
export const userCache = (env: Environment, home: string): string =>
  env.XDG_CACHE_HOME || join(home, PLATFORM === 'darwin' ? 'Library/Caches' : '.cache');
const pnpmStore = (env: Environment, home: string): string => {
  const data = env.XDG_DATA_HOME || join(home, PLATFORM === 'darwin' ? 'Library' : '.local/share');
  return env.npm_config_store_dir || join(env.PNPM_HOME || join(data, 'pnpm'), 'store');
};

/** `configured` gives a value from the user's settings files. Outer folders come before those inside them. */
export function listCaches(env: Environment, home: string, configured: (key: RegExp) => string | undefined): Cache[] {
  const through = (name: string) => (folder: string) => ({ [name]: folder });
  const own = (path: string, redirect?: Redirect): Cache => ({ path, isShared: false, redirect });
  const shared = (path: string, seed?: Seed, redirect?: Redirect): Cache => ({ path, isShared: true, seed, redirect });
  const cache = userCache(env, home);
  const cargo = cargoHome(env, home);
  const gradle = gradleHome(env, home);
  const npm = env.npm_config_cache || env.NPM_CONFIG_CACHE || configured(/^cache *= *(.+)/m) || join(home, '.npm');
  const goPath = (env.GOPATH || configured(/^GOPATH=(.+)/m))?.split(delimiter)[0] || join(home, 'go');
  const maven = (folder: string) => ({ MAVEN_OPTS: `${env.MAVEN_OPTS ?? ''} -Dmaven.repo.local=${folder}` });
  return [
    own(cache, (folder) => ({
      XDG_CACHE_HOME: folder,
      GOCACHE: join(folder, 'go-build'),
      CCACHE_DIR: join(folder, 'ccache'),
    })),
    ...IN_USER_CACHE.map((name) => shared(join(cache, name))),
    ...[env.GOCACHE, env.PIP_CACHE_DIR, env.CCACHE_DIR, env.YARN_CACHE_FOLDER].flatMap((path) =>
      path ? shared(path) : [],
    ),
    shared(env.UV_CACHE_DIR || join(cache, 'uv'), SEEDS.uv, through('UV_CACHE_DIR')),
    own(cargo, through('CARGO_HOME')),
    shared(join(cargo, 'registry'), SEEDS.crates),
    shared(join(cargo, 'git'), SEEDS.cargoGit),
    own(join(goPath, 'pkg')),
    shared(
      env.GOMODCACHE || configured(/^GOMODCACHE=(.+)/m) || join(goPath, 'pkg/mod'),
      SEEDS.go,
      through('GOMODCACHE'),
    ),
    own(join(home, '.m2')),
    shared(configured(/<localRepository>([^<$]+)</) || join(home, '.m2/repository'), SEEDS.maven, maven),
    shared(join(home, '.m2/wrapper'), SEEDS.wrapper),
    own(gradle, through('GRADLE_USER_HOME')),
    shared(join(gradle, 'caches'), SEEDS.gradle),
    shared(join(gradle, 'wrapper'), SEEDS.wrapper),
    shared(join(gradle, 'jdks')),
    own(npm, through('npm_config_cache')),
    shared(join(npm, '_cacache'), SEEDS.npm),
    shared(configured(/^store-dir *= *(.+)/m) || pnpmStore(env, home), SEEDS.pnpm, through('npm_config_store_dir')),
    shared(join(home, '.yarn/berry'), undefined, through('YARN_GLOBAL_FOLDER')),
    shared(join(home, '.bun/install/cache'), undefined, through('BUN_INSTALL_CACHE_DIR')),
    ...['.nuget/packages', '.pub-cache/hosted', '.ivy2/cache']
      .map((name) => join(home, name))
      .filter((path) => existsSync(path))
      .map((path) => shared(path)),
  ];
}
