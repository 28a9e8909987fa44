import { renameSync } from 'node:fs';
import { readSmallFile } from '../../base/fs/files.ts';
import { displayPath, statOrNothing } from '../../base/fs/paths.ts';
import type { CapturedChange, FileChange } from '../file-state.ts';
import { branchesDigest, inGitFolder, type Repository } from '../git/repository.ts';
import { withoutNewPrograms } from './git-settings.ts';
import { FileRestore, type Target } from './store/restore-file.ts';

/** Mounts cannot guard a file that does not exist yet, nor let git add objects without letting it delete them. */

const REDIRECTS_OR_RUNS =
  /^((modules|worktrees)\/.+\/)?(hooks(\/(?!.*\.(sample|disabled)$).+)?|config|config\.worktree|commondir)$/;
/** Git's reflogs and scratch files. Rolling them back would only lose the way to an undone commit. */
const REFLOG_OR_SCRATCH = /(^|\/)(logs(\/(?!refs\/stash$).*)?|COMMIT_EDITMSG|ORIG_HEAD|FETCH_HEAD)$/;

/** What is taken back stays beside its place, under a name that git does not act on. */
const DISABLED = '.disabled';

type InGit = { change: CapturedChange; folder: string; name: string };

export interface Repair {
  /** For the model and the user. */
  remark: string;
  /** The paths that were written. */
  paths: string[];
}

/** What a change must become so that git runs nothing new, or `undefined` if it is harmless. */
function defused({ change, name }: InGit): Target | undefined {
  const { path, before, after, oldContent } = change;
  if (!after || after.kind === 'folder' || !REDIRECTS_OR_RUNS.test(name)) return undefined;
  const asBefore = { path, state: before, content: oldContent };
  const text = after.kind === 'file' && !name.includes('hooks/') ? readSmallFile(path) : undefined;
  if (text === undefined) return asBefore;
  if (name.endsWith('commondir'))
    return name.startsWith('worktrees/') && text.trim() === '../..' ? undefined : asBefore;
  const safe = withoutNewPrograms(text, oldContent()?.toString() ?? '');
  return safe === text ? undefined : { path, state: after, content: () => Buffer.from(safe) };
}

/** Leaves out what only moved with its repository, as in `mv api services/api`. */
function withoutMoved(inGit: InGit[]): InGit[] {
  const left = new Set(inGit.flatMap(({ change, name }) => (change.after ? [] : `${name} ${change.before?.digest}`)));
  return inGit.filter(({ change, name }) => change.before || !left.has(`${name} ${change.after?.digest}`));
}

/** Gives the name under which the file is kept. */
function disable(path: string): string {
  let kept = path + DISABLED;
  for (let n = 2; statOrNothing(kept); n++) kept = `${path}.${n}${DISABLED}`;
  renameSync(path, kept);
  return kept;
}

/**
 * Takes back at once what a sandboxed command must never get away with: lost history, and anything that git
 * would later run outside the sandbox. What is not shown to be the command's may be the user's, and is only named.
 */
export function repairRepositories(
  changes: CapturedChange[],
  isTheCommands: (path: string) => boolean,
  { root, repository }: { root: string; repository?: Repository },
): Repair | undefined {
  const inGit = changes.flatMap((change): InGit[] => {
    const place = inGitFolder(change.path, repository);
    return place ? [{ change, ...place }] : [];
  });
  const own = inGit.filter(({ folder }) => folder === repository?.common);
  const gutted = own.some(({ change, name }) => !change.after && /^(HEAD|refs)$/.test(name));
  const lost = own.filter(
    ({ change: { before, after }, name }) =>
      before && (gutted || (name.startsWith('objects/') && before.kind === 'file' && before.digest !== after?.digest)),
  );
  const suspects = withoutMoved(inGit).flatMap((each) => defused(each) ?? []);
  if (lost.length + suspects.length === 0) return undefined;

  // Git never makes this file in a repository's own folder, and it would swap every guarded file for another.
  const isPlanted = ({ path }: Target) => isTheCommands(path) || /[\\/]\.git[\\/]commondir$/.test(path);
  const planted = suspects.filter(isPlanted);
  const doubted = suspects.filter((each) => !isPlanted(each));
  const kept = planted.flatMap(({ path }) => (statOrNothing(path) ? disable(path) : []));
  const restored = lost.map(({ change }) => ({ path: change.path, state: change.before, content: change.oldContent }));
  new FileRestore([...new Map([...planted, ...restored].map((target) => [target.path, target])).values()]).commit();

  const list = (paths: string[]) => paths.map((path) => displayPath(root, path)).join(', ');
  const remark = [
    lost.length > 0 && 'a3s put back the git history that was removed: a sandboxed command may only add to it.',
    planted.length > 0 &&
      `a3s took back what git would run outside the sandbox, in ${list(planted.map(({ path }) => path))}. ` +
        `The user can restore it by renaming ${list(kept)}.`,
    doubted.length > 0 &&
      `Git will run what appeared during this command in ${list(doubted.map(({ path }) => path))}. ` +
        "It may be the user's, so a3s left it; if it is not, the user should read it before running git there.",
  ];
  return { remark: remark.filter(Boolean).join(' '), paths: [...kept, ...planted.map(({ path }) => path)] };
}

/** Whether undo should leave a change alone. New objects stay, so that an undone commit can still be found. */
export function staysAfterUndo({ path, after }: CapturedChange, repository: Repository | undefined): boolean {
  const place = inGitFolder(path, repository);
  return (
    after !== null &&
    place !== undefined &&
    place.folder === repository?.common &&
    ((/(^|\/)objects\//.test(place.name) && !place.name.startsWith('refs/')) || REFLOG_OR_SCRATCH.test(place.name))
  );
}

/** Where the branches stand in each repository that `changes` touch, so that undo can tell if they move on. */
export function branchesOf(
  changes: FileChange[],
  repository: Repository | undefined,
): Record<string, string> | undefined {
  const folders = new Set(changes.flatMap(({ path }) => inGitFolder(path, repository)?.folder ?? []));
  return folders.size > 0
    ? Object.fromEntries([...folders].map((folder) => [folder, branchesDigest(folder)]))
    : undefined;
}
