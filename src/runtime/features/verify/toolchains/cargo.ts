import { globMatcher } from '../../../base/fs/glob.ts';
import { contains, displayPath } from '../../../base/fs/paths.ts';
import type { ProjectFiles } from '../project/project-files.ts';
import { type Toolchain, takeOption } from './toolchain.ts';

function tableIn(folder: string, table: string, files: ProjectFiles): string | undefined {
  const text = files.read(folder, 'Cargo.toml')?.replace(/#.*/g, '') ?? '';
  return new RegExp(`^\\s*\\[${table}\\].*(\\n(?!\\s*\\[).*)*`, 'm').exec(text)?.[0];
}

/** Whether a list in the `[workspace]` table of `top` has `folder`. Gives `undefined` if there is no such list. */
function isListed(folder: string, key: string, top: string, files: ProjectFiles): boolean | undefined {
  const list = new RegExp(`^\\s*${key}\\s*=\\s*\\[([^\\]]*)`, 'm').exec(tableIn(top, 'workspace', files) ?? '')?.[1];
  if (list === undefined) return undefined;
  const patterns = [...list.matchAll(/["']([^"']+?)\/?["']/g)].map(([, pattern]) => pattern as string);
  return folder === top ? patterns.includes('.') : globMatcher(patterns)(displayPath(top, folder));
}

export const cargo: Toolchain = (folder, files) => {
  if (!files.find(folder, 'Cargo.toml')) return undefined;
  const ownPackage = tableIn(folder, 'package', files);
  const name = /^\s*name\s*=\s*["']([^"']+)/m.exec(ownPackage ?? '')?.[1];
  const top = files.upwards(folder).find((each) => tableIn(each, 'workspace', files)) ?? folder;
  const isMember =
    folder === top || (isListed(folder, 'members', top, files) && !isListed(folder, 'exclude', top, files));
  // What a bare `cargo test` at the top runs: the default members, else its own package, else every member.
  const isDefault =
    isListed(folder, 'default-members', top, files) ?? (folder === top || !tableIn(top, 'package', files));
  return {
    folder,
    script: folder === top && !isDefault ? 'cargo test --workspace' : 'cargo test',
    languages: files.find(folder, 'build.rs') ? ['rust', 'c'] : ['rust'],
    skips: (path) => !ownPackage && path.endsWith('.rs'),
    steps: [
      ({ tool, folder: from, args: [verb, ...args] }) => {
        if (tool !== 'cargo' || verb !== 'test' || !contains(isMember ? top : folder, from)) return undefined;
        const { values: chosen, rest } = takeOption(args, ['-p', '--package']);
        const filters = rest.filter((arg) => !/^--(workspace|all)$/.test(arg));
        const start = files.upwards(from).find((each) => files.find(each, 'Cargo.toml'));
        const byDefault = start === top ? isMember && isDefault : start === folder;
        const isRun = chosen.length > 0 ? chosen.includes(name ?? '') : byDefault;
        if (isRun || (filters.length < rest.length && isMember)) return filters.length > 0 ? 'part' : 'whole';
        return folder === top && !ownPackage ? 'part' : undefined;
      },
    ],
  };
};
