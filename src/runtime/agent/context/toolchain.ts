import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import type { Environment } from '../../base/home.ts';
import { findProgram } from '../../base/process/programs.ts';

/** The programs that a project of each kind is worked on with. */
const KINDS: [manifest: RegExp, programs: string[]][] = [
  [/^package\.json$/, ['node', 'npm', 'pnpm', 'yarn', 'bun']],
  [/^(pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt)$/, ['python', 'python3', 'uv', 'poetry']],
  [/^Cargo\.toml$/, ['cargo']],
  [/^go\.(mod|work)$/, ['go']],
  [/^(pom\.xml|(build|settings)\.gradle(\.kts)?)$/, ['java', 'mvn', 'gradle']],
  [/^(CMakeLists\.txt|meson\.build|configure(\.ac)?)$/, ['gcc', 'clang', 'cmake', 'meson', 'ninja', 'make']],
  [/^(GNUm|M|m)akefile$/, ['make']],
  [/^\.?justfile$/i, ['just']],
];

/** Where an installation records its version, beside its `bin` folder. Asking each program would take too long. */
const VERSION_FILES: Record<string, [name: string, version: RegExp]> = {
  node: ['include/node/node_version.h', /define NODE_MAJOR_VERSION (\d+)/],
  go: ['VERSION', /^go([\d.]+)/],
  java: ['release', /^JAVA_VERSION="([\d.]+)/m],
};

/** `folders` are the workspace and those above it in the repository, and `names` what they hold. */
export function describeToolchain(folders: string[], names: string[], env: Environment): string[] {
  const wanted = KINDS.flatMap(([manifest, programs]) => (names.some((name) => manifest.test(name)) ? programs : []));
  const found = [...new Set(wanted)].flatMap((name) => {
    const path = findProgram(name, env, []);
    return path ? [name, versionOf(name, realpathSync.native(path)) ?? []].flat().join(' ') : [];
  });
  const facts = [
    found.length > 0 && `On PATH: ${found.join(', ')}.`,
    virtualEnvironment(folders, env),
    // A Python package in a repository with a web client needs none.
    isOtherKind(folders[0] as string) ? undefined : missingModules(folders),
  ];
  return facts.filter((fact) => typeof fact === 'string');
}

function versionOf(name: string, path: string): string | undefined {
  const [file, version] = VERSION_FILES[name] ?? [];
  if (file) return version?.exec(readSmallFile(join(dirname(path), '..', file)) ?? '')?.[1];
  return /python(\d\.\d+)$/.exec(path)?.[1];
}

function virtualEnvironment(folders: string[], env: Environment): string | undefined {
  const places = folders.flatMap((folder) => [join(folder, '.venv'), join(folder, 'venv')]);
  const place = places.find((each) => existsSync(join(each, 'pyvenv.cfg')));
  if (!place) return undefined;
  const state = env.VIRTUAL_ENV === place ? 'active' : 'not active';
  return `The virtual environment ${relative(folders[0] as string, place)} is ${state}.`;
}

const isOtherKind = (folder: string): boolean =>
  !existsSync(join(folder, 'package.json')) &&
  ['pyproject.toml', 'Cargo.toml', 'go.mod', 'pom.xml'].some((name) => existsSync(join(folder, name)));

function missingModules(folders: string[]): string | undefined {
  const hasDependencies = (folder: string) =>
    /"(dependencies|devDependencies|workspaces)"\s*:\s*[[{]\s*"/.test(
      readSmallFile(join(folder, 'package.json')) ?? '',
    );
  const isInstalled = (folder: string) => ['node_modules', '.pnp.cjs'].some((name) => existsSync(join(folder, name)));
  return folders.some(hasDependencies) && !folders.some(isInstalled) ? 'There is no node_modules yet.' : undefined;
}
