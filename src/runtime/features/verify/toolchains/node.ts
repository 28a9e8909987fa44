import { dirname, resolve } from 'node:path';
import { globMatcher } from '../../../base/fs/glob.ts';
import { ancestors, contains, displayPath } from '../../../base/fs/paths.ts';
import { tryParseObject } from '../../../base/json.ts';
import { isFixture } from '../project/file-kinds.ts';
import type { ProjectFiles } from '../project/project-files.ts';
import { type Extent, extentOf, type Invocation, languagesIn, type Toolchain, takeOption } from './toolchain.ts';

const PLACEHOLDER = /no test specified|^\s*(true|:|exit 0|echo[^&|;]*(&& exit 0)?)?\s*$/;
const MANAGER = /^(npm|pnpm|yarn|bun)\b/;
const LOCKFILES = Object.entries({
  pnpm: ['pnpm-lock.yaml', 'pnpm-workspace.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
  npm: ['package-lock.json'],
});
/** A script that only runs the `test` script of each package in the workspace. */
const RUNS_EVERY_PACKAGE =
  /^(npm (run )?test (--workspaces|-ws)( --if-present)?|pnpm (-r|--recursive) (run )?test|pnpm (run )?test -r|yarn workspaces (run|foreach( -\S+)* run) test|(turbo|lerna) run test|turbo test)$/;

interface Manifest {
  name?: unknown;
  packageManager?: unknown;
  workspaces?: unknown;
  scripts?: Record<string, unknown> | null;
  jest?: unknown;
  mocha?: unknown;
}

export const manifestIn = (folder: string, files: ProjectFiles): Manifest =>
  tryParseObject(files.read(folder, 'package.json') ?? '{}') ?? {};

function testScriptIn(folder: string, files: ProjectFiles): string | undefined {
  const script = manifestIn(folder, files).scripts?.test;
  return typeof script === 'string' && !PLACEHOLDER.test(script) ? script.trim() : undefined;
}

function managerOf(folder: string, files: ProjectFiles): string {
  for (const each of files.upwards(folder)) {
    const declared = MANAGER.exec(String(manifestIn(each, files).packageManager))?.[0];
    const found = declared ?? LOCKFILES.find(([, names]) => files.find(each, ...names))?.[0];
    if (found) return found;
  }
  return 'npm';
}

function isMember(folder: string, top: string, files: ProjectFiles): boolean {
  const { workspaces } = manifestIn(top, files);
  const listed = [...(files.read(top, 'pnpm-workspace.yaml') ?? '').matchAll(/^\s*-\s*['"]?([^'"\s#]+)/gm)];
  const patterns = [(workspaces as { packages?: unknown })?.packages ?? workspaces, listed.map(([, glob]) => glob)]
    .flat()
    .flatMap((pattern) => (typeof pattern === 'string' && pattern ? pattern.replace(/\/$/, '') : []));
  const name = displayPath(top, folder);
  const matches = (pattern: string) => globMatcher([pattern.replace(/^!/, '')])(name);
  const matching = patterns.filter(matches);
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

export const node: Toolchain = (folder, files) => {
  if (!files.find(folder, 'package.json')) return undefined;
  const manager = managerOf(folder, files);
  const script = testScriptIn(folder, files);
  if (!script && manager !== 'bun') return undefined;
  if (
    !script &&
    !['.', 'src', 'test', 'tests'].some((name) => files.list(resolve(folder, name), 'files').some(isBunTest))
  )
    return undefined;
  const { name, scripts } = manifestIn(folder, files);

  /** `npm test`, here or for this package from the top of its workspace. */
  function byManager({ tool, folder: from, args }: Invocation): Extent {
    const spelled = tool === 'yarn' && args[0] === 'workspace' ? ['--workspace', ...args.slice(1)] : args;
    const { values: chosen, rest } = takeOption(spelled, [
      '--workspace',
      '--filter',
      '-F',
      ...(tool === 'npm' ? ['-w'] : []),
    ]);
    const words = rest.filter((word) => !/^(--workspaces|-ws|-r|--recursive|workspaces)$/.test(word));
    const extent = extentOf(words, tool === 'bun' ? ['run', 'test'] : ['test']);
    const isForOthers = chosen.length > 0 || words.length < rest.length;
    if (from === folder) return isForOthers ? extent && 'part' : extent;
    if (!contains(from, folder) || !isMember(folder, from, files)) return undefined;
    if (chosen.length > 0)
      return chosen.some((each) => each === name || resolve(from, each) === folder) ? extent : undefined;
    return isForOthers || RUNS_EVERY_PACKAGE.test(testScriptIn(from, files) ?? '') ? extent : undefined;
  }

  /** The script's own runner, called directly. */
  function byRunner({ tool, folder: from, args }: Invocation): Extent {
    if (from !== folder) return undefined;
    const words = [tool, ...args].slice(/^(pnpm|yarn)$/.test(tool) ? 1 : 0).filter((word) => word !== 'run');
    const commands = (script ?? 'bun test')
      .split('&&')
      .map((command) => command.trim().replace(/["']/g, '').split(/\s+/));
    const own = commands.at(-1)?.filter((word) => word !== 'run' && word !== 'npx') ?? [];
    const isAll = commands.length === 1 && !scripts?.pretest && !scripts?.posttest;
    if (isAll && extentOf(words, own) === 'whole') return 'whole';
    if (/^(node|tsx)$/.test(own[0] ?? '')) return words[0] === own[0] && words.includes('--test') ? 'part' : undefined;
    return /^(vitest|jest|mocha|ava|tap|bun test)\b/.test(own.join(' '))
      ? extentOf(words, own.slice(0, own[0] === 'bun' ? 2 : 1)) && 'part'
      : undefined;
  }

  /** For a file whose own package, which is asked first, has no tests. */
  function skips(path: string): boolean {
    const isPackage = (each: string) =>
      each !== folder && !isFixture(displayPath(folder, each)) && files.find(each, 'package.json');
    const nested = ancestors(dirname(path)).filter((each) => contains(folder, each) && isPackage(each));
    const delegates = /--workspaces|\s-(ws|r)\b|\b(workspaces|turbo|lerna|nx)\b/.test(script ?? '');
    return nested.some((each) => delegates || (manifestIn(each, files).name && !isMember(each, folder, files)));
  }

  return {
    folder,
    script: manager === 'bun' && script ? 'bun run test' : `${manager} test`,
    languages: ['javascript', ...languagesIn(script ?? '')],
    steps: [
      (invocation) =>
        (script && MANAGER.test(invocation.tool) ? byManager(invocation) : undefined) ?? byRunner(invocation),
    ],
    skips,
  };
};

const isBunTest = (name: string): boolean => /[._](test|spec)\.[jt]sx?$/.test(name);
