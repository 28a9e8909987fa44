import { join, resolve } from 'node:path';
import { quoteIfNeeded } from '../project/shell-words.ts';
import { extentOf, type Step, type Toolchain } from './toolchain.ts';

export const cmake: Toolchain = (folder, files) => {
  const text = files.read(folder, 'CMakeLists.txt') ?? '';
  if (!/^\s*project\s*\(/im.test(text) || !/^\s*(enable_testing\s*\(|include\s*\(\s*CTest)/im.test(text))
    return undefined;
  const sourceOf = (build: string) =>
    /^CMAKE_HOME_DIRECTORY:\w+=(.*)/m.exec(files.read(build, 'CMakeCache.txt') ?? '')?.[1];
  // A build in the sandbox's own /tmp cannot be read from here.
  const isBuild = (path: string) => resolve(sourceOf(path) ?? (path.startsWith('/tmp/') ? folder : '/')) === folder;
  const existing = files.list(folder, 'folders').find((name) => sourceOf(join(folder, name)) === folder);
  const build = quoteIfNeeded(existing ?? 'build');

  // ctest builds nothing, so without this it would test the programs of an earlier build.
  const builds: Step = ({ tool, folder: from, args }) => {
    if (tool === 'cmake' && args[0] === '--build')
      return isBuild(resolve(from, args[1] ?? '.')) ? extentOf(args.slice(2), []) : undefined;
    return /^(make|ninja)$/.test(tool) && sourceOf(from) && isBuild(from) && args.every((arg) => arg === 'all')
      ? 'whole'
      : undefined;
  };
  const tests: Step = ({ tool, folder: from, args }) => {
    if (tool === 'ctest') return isBuild(from) && (from !== folder || sourceOf(from)) ? extentOf(args, []) : undefined;
    return /^(make|ninja)$/.test(tool) && sourceOf(from) && isBuild(from) ? extentOf(args, ['test']) : undefined;
  };
  return {
    folder,
    script: `cmake -B ${build} && cmake --build ${build} && ctest --test-dir ${build} --output-on-failure`,
    languages: ['c'],
    steps: [builds, tests],
  };
};
