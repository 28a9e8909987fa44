import { basename, dirname, resolve } from 'node:path';
import { contains } from '../../../base/fs/paths.ts';
import { languageOf } from '../project/file-kinds.ts';
import type { Toolchain } from './toolchain.ts';

export const go: Toolchain = (folder, files) => {
  if (!files.find(folder, 'go.mod')) return undefined;
  const isOnePackage = () => files.list(folder, 'folders').every((name) => /^([._]|testdata$|vendor$)/.test(name));
  return {
    folder,
    script: 'go test ./...',
    languages: ['go', 'c'],
    // cgo builds only the C that lies beside Go.
    skips: (path) =>
      languageOf(basename(path)) === 'c' && !files.list(dirname(path), 'files').some((name) => name.endsWith('.go')),
    steps: [
      ({ tool, folder: from, args: [verb, ...args] }) => {
        if (tool !== 'go' || verb !== 'test') return undefined;
        const packages = (args.length > 0 ? args : ['.']).map((arg) => resolve(from, arg));
        const isAll = (path: string) => path === resolve(folder, '...') || (path === folder && isOnePackage());
        if (args.every((arg) => arg.startsWith('.')) && packages.some(isAll)) return 'whole';
        return packages.some((path) => contains(folder, path)) ? 'part' : undefined;
      },
    ],
  };
};
