import { join, resolve } from 'node:path';
import { quoteIfNeeded } from '../project/shell-words.ts';
import { make } from './task-runners.ts';
import { extentOf, type Toolchain } from './toolchain.ts';

export const meson: Toolchain = (folder, files) => {
  const text = files.read(folder, 'meson.build') ?? '';
  if (!/^\s*project\s*\(/m.test(text) || !/^\s*(test\s*\(|subdir\s*\(.*test)/m.test(text)) return undefined;
  const sourceOf = (build: string) =>
    /"source":\s*"([^"]*)"/.exec(files.read(build, 'meson-info/meson-info.json') ?? '')?.[1];
  const existing = files.list(folder, 'folders').find((name) => sourceOf(join(folder, name)) === folder);
  // Many projects ship a meson.build only for packagers.
  if (!existing && make(folder, files)) return undefined;
  const build = quoteIfNeeded(existing ?? 'build');
  return {
    folder,
    script: `${existing ? '' : `meson setup ${build} && `}meson test -C ${build} --print-errorlogs`,
    languages: ['c'],
    steps: [
      ({ tool, folder: from, args }) => {
        // A build in the sandbox's own /tmp cannot be read from here.
        const source = sourceOf(from) ?? (from.startsWith('/tmp/') && from !== folder ? folder : '/');
        return /^(meson|ninja)$/.test(tool) && resolve(source) === folder ? extentOf(args, ['test']) : undefined;
      },
    ],
  };
};
