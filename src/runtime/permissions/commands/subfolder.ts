import { join, relative } from 'node:path';
import { readSmallFile } from '../../base/fs/files.ts';
import { globMatcher } from '../../base/fs/glob.ts';
import { ancestors, contains } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';
import { findProgram, quote } from '../../base/process/programs.ts';
import { readShell, type ShellPart } from '../../base/shell-syntax/parse.ts';
import type { PolicyContext } from '../policy/context.ts';
import { asking, type PermissionDecision } from '../policy/decision.ts';
import { gitVariables, isConfinedToSubfolder, REACHES_OUT, WRITING_VERBS } from './git-reach.ts';

/** Commands that write at the root of a multi-package project, and how that root says that `member` is one of its packages. */
const WRITERS: [command: RegExp, hasMember: (folder: string, member: string) => boolean][] = [
  [
    /^(npm|pnpm|yarn|bun) (-\S+ )*(i|install|ci|add|remove|rm|uninstall|update|up|dedupe|prune)\b(?!.* (-g|--dry-run)\b)|^yarn$/,
    listsPackage,
  ],
  [
    /^cargo (\+\S+ )?(build|b|check|c|test|t|run|r|clippy|bench|doc|add|remove|update|nextest)\b(?!.*--target-dir)/,
    has('Cargo.toml', /^\[workspace\b/m),
  ],
  [/^uv (sync|add|remove|lock)\b/, has('pyproject.toml', /^\[tool\.uv\.workspace\]/m)],
  [
    /^(\S*\/)?gradlew? /,
    (folder) => ['settings.gradle', 'settings.gradle.kts'].some((name) => has(name, /include/)(folder)),
  ],
];

function has(name: string, pattern: RegExp): (folder: string) => boolean {
  return (folder) => pattern.test(readSmallFile(join(folder, name)) ?? '');
}

function listsPackage(folder: string, member: string): boolean {
  if (readSmallFile(join(folder, 'pnpm-workspace.yaml')) !== undefined) return true;
  const [, list = ''] = /"workspaces"\s*:[^[]*\[([^\]]*)/.exec(readSmallFile(join(folder, 'package.json')) ?? '') ?? [];
  const names = ancestors(member)
    .filter((each) => each !== folder && contains(folder, each))
    .map((each) => slashed(relative(folder, each)));
  return [...list.matchAll(/"(?:\.\/)?([^"!]+?)\/?"/g)].some(([, pattern = '']) => names.some(globMatcher(pattern)));
}

/** In a repository's subfolder, asks for the whole repository before a command that would be half done without it. */
export async function withRepository(
  permission: PermissionDecision,
  { command, workdir }: { command: string; workdir?: string },
  { state, config, boundary, succeeds, cover }: PolicyContext,
): Promise<PermissionDecision> {
  const { root, top, writable } = boundary;
  // Undo would otherwise take back half of a checkout.
  if (!isConfinedToSubfolder(boundary)) return cover(top).then(() => permission);
  const { parts } = readShell(command);
  const above = ancestors(root).filter((each) => each !== root && contains(top, each));
  const writesAbove = ({ words }: ShellPart) =>
    WRITERS.some(
      ([pattern, hasMember]) => pattern.test(words.join(' ')) && above.some((each) => hasMember(each, root)),
    );
  const git = findProgram('git', config.env, writable);
  const gitParts = parts.filter(
    ({ words, literal }) =>
      words[0] === 'git' && literal === words.length && words.some((word) => WRITING_VERBS.includes(word)),
  );
  const checksOut = async () => {
    if (!git || gitParts.length === 0) return false;
    const calls = gitParts.map(({ words }) => `a3s_reaches_out ${words.slice(1).map(quote).join(' ')}`);
    const script = `${gitVariables(git, boundary)}\n${REACHES_OUT}\ncd ${quote(workdir ?? root)} && { ${calls.join(' || ')}; }`;
    return succeeds(script);
  };
  if (!parts.some(writesAbove) && !(await checksOut())) return permission;
  if (state.mode !== 'auto') await cover(top);
  const opens = [`writable(${top})`];
  return asking(
    state,
    [permission.reason ?? [], `It changes files above the workspace, in the repository ${top}.`].flat().join(' '),
    {
      confinement: permission.confinement,
      crossesBoundary: true,
      // What may be approved only once stays so.
      grants:
        permission.decision === 'ask' && !permission.grants ? undefined : [...(permission.grants ?? []), ...opens],
      opens: [...(permission.opens ?? []), ...opens],
    },
  );
}
