import { dirname, relative, resolve } from 'node:path';
import type { SessionServices } from '../../agent/services.ts';
import { groupBy } from '../../base/collections.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';
import { fullyMasked } from '../../permissions/secrets/edit.ts';
import type { FileDiff } from '../../protocol/file-diff.ts';
import { hostGit } from '../../sandbox/host-git.ts';
import { byPath } from '../../workspace/checkpoints/store/journal.ts';
import { diffVersions, ownWork } from '../../workspace/checkpoints/undo/session-diff.ts';
import { diffTexts } from '../../workspace/edit/diff.ts';
import { type FileChange, isFileLike, scanPath } from '../../workspace/file-state.ts';
import { gitRoot, inGitFolder, repositoryOf } from '../../workspace/git/repository.ts';
import { mergeFile } from '../../workspace/merge.ts';
import { Checkout, GITLINK, type Part, sameEntry } from './checkout.ts';
import { type DatedChange, ownVersion } from './own-version.ts';
import { recoverCommits } from './recover.ts';

export type Services = Pick<SessionServices, 'root' | 'config' | 'log' | 'secrets' | 'toolContext'> & {
  sandboxOff: boolean;
};

/** The journal has this for the call of a commit's own steps. What a hook changes is not the session's work. */
export const COMMIT_CALL = 'a3s-commit';

export interface PathNote {
  path: string;
  reason: string;
}

export interface CommitPlan {
  /** A submodule comes before the repository around it. */
  parts: Part[];
  diffs: FileDiff[];
  conflicts: PathNote[];
  leftOut: PathNote[];
}

export async function planCommit(
  services: Services,
  paths: string[] | undefined,
  whole: string[],
): Promise<CommitPlan> {
  const { root, config, sandboxOff, toolContext } = services;
  const top = repositoryOf(root) && gitRoot(root);
  if (!top)
    throw new A3sError(
      'INVALID_ARGUMENT',
      `A commit needs a git repository, and ${root} is not in one.`,
      'Run `git init` there.',
    );
  const git = hostGit(top, config, { sandboxOff, shell: toolContext.shell });
  if (!git) throw new A3sError('TOOL_FAILED', 'A commit needs git, which is not on PATH.', 'Install it.');

  const plan: CommitPlan = { parts: [], diffs: [], conflicts: [], leftOut: [] };
  const leaveOut = (path: string, reason: string) => plan.leftOut.push({ path: displayPath(root, path), reason });
  const { changes, doubtful, moved } = await sessionChanges(services, paths);
  for (const path of doubtful) leaveOut(path, 'you may have made this change yourself');
  for (const path of moved) leaveOut(path, 'it was moved, and checkpoints do not follow it');
  const byTop = groupBy(changes.keys(), (path) => gitRoot(dirname(path)) ?? '');
  for (const each of byTop.keys()) {
    const outer = each !== top && contains(top, each) && gitRoot(dirname(each));
    if (outer && !byTop.has(outer)) byTop.set(outer, []);
  }
  const opened: Checkout[] = [];
  const wholeFiles = new Set(whole.map((path) => resolve(root, path)));

  for (const [folder, files] of [...byTop].sort(([a], [b]) => b.length - a.length)) {
    const repository = folder && contains(top, folder) && repositoryOf(folder);
    if (!repository) {
      for (const path of files) leaveOut(path, 'it is outside this repository');
      continue;
    }
    const checkout = await Checkout.open(git, folder, repository);
    checkout.requireIdle();
    await recoverCommits(checkout, config.home);
    const hooks = checkout.hooks(config.env.HOME ?? '');
    const part: Part = { checkout, hooks, committed: new Map(), staged: new Map() };
    const ignored = await checkout.ignored(files.map((path) => nameIn(checkout, path)));
    for (const path of files) {
      const name = nameIn(checkout, path);
      if (ignored.has(name)) continue;
      if (!checkout.tree.has(name) && toolContext.files.secrets.masked(path)) leaveOut(path, 'it holds secrets');
      else {
        const { diff, conflict } = await addFile(
          part,
          path,
          wholeFiles.has(path) ? undefined : changes.get(path),
          services,
        );
        if (diff) plan.diffs.push(diff);
        if (conflict) plan.conflicts.push({ path: displayPath(root, path), reason: conflict });
      }
    }
    let hasLinkToCome = false;
    for (const inner of opened.filter((each) => gitRoot(dirname(each.top)) === folder)) {
      const willCommit = plan.parts.some((each) => each.checkout === inner);
      if (willCommit && records(checkout, inner.top, inner.head)) hasLinkToCome = true;
      else if (willCommit)
        leaveOut(
          inner.top,
          'its files are committed there, but this repository does not record the commit that it is on',
        );
      // An earlier try got no further than the submodule.
      else if (records(checkout, inner.top, await inner.beforeOwnCommit())) {
        link(part, inner);
        plan.diffs.push({ ...diffTexts(displayPath(root, inner.top), 'update', '', ''), remark: 'a new commit' });
      }
    }
    opened.push(checkout);
    if (part.committed.size > 0 || hasLinkToCome) plan.parts.push(part);
  }
  plan.diffs.sort((a, b) => (a.path < b.path ? -1 : 1));
  return plan;
}

const nameIn = ({ top }: Checkout, path: string): string => slashed(relative(top, path));

/** Whether a submodule is recorded at commit `id`. If the user has moved it, to record a new one would commit that too. */
export const records = (outer: Checkout, submodule: string, id = ''): boolean =>
  [outer.tree, outer.index].every((entries) => sameEntry(entries.get(nameIn(outer, submodule)), { mode: GITLINK, id }));

export function link({ checkout, committed, staged }: Part, { top, head }: Checkout): void {
  for (const entries of [committed, staged]) entries.set(nameIn(checkout, top), { mode: GITLINK, id: head });
}

/** The changes to each file, oldest first, undos included. */
async function sessionChanges({ root, log, toolContext }: Services, paths: string[] | undefined) {
  const steps = (await toolContext.restorer.steps()).filter(({ callId }) => callId !== COMMIT_CALL);
  const repository = repositoryOf(root);
  const isWanted = ([path, changes]: [string, FileChange[]]) =>
    !inGitFolder(path, repository) &&
    changes.some(({ before, after }) => isFileLike(before) || isFileLike(after)) &&
    (paths?.some((given) => contains(resolve(root, given), path)) ?? true);
  // The steps of older journals have no time.
  const began = (await log.entries())[0]?.at ?? 0;
  const own = byPath(ownWork(steps, root));
  const sure = groupBy(
    steps
      .toReversed()
      .flatMap(({ changes, unsure, at = began }) => (unsure ? [] : changes.map((change) => ({ ...change, at })))),
    ({ path }) => path,
  );
  const unsure = byPath(
    ownWork(
      steps.flatMap((step) => (step.unsure ? { ...step, unsure: false } : [])),
      root,
    ),
  );
  const moved = steps.flatMap(({ renames = [] }) => renames.map(({ to }) => to));
  return {
    changes: new Map([...sure].filter((each) => own.has(each[0]) && isWanted(each))),
    doubtful: [...unsure].filter(isWanted).map(([path]) => path),
    moved,
  };
}

/** Without `changes`, the file goes in as it is. */
async function addFile(
  { checkout, committed, staged }: Part,
  path: string,
  changes: DatedChange[] | undefined,
  { root, toolContext }: Services,
): Promise<{ diff?: FileDiff; conflict?: string }> {
  const name = nameIn(checkout, path);
  const [inHead, inIndex, scanned] = [checkout.tree.get(name), checkout.index.get(name), scanPath(path)];
  const now = isFileLike(scanned) ? scanned : null;
  if (now?.kind === 'opaque') return { conflict: 'it is too large, or cannot be read' };
  if ([inHead, inIndex].some((entry) => entry?.mode === GITLINK)) return { conflict: 'it was a submodule' };
  const asItIs = await checkout.store(now, name);
  if (sameEntry(asItIs, inHead)) return {};

  const head = await checkout.checkedOut(name, now);
  const own = changes
    ? ownVersion(
        head,
        await checkout.committedAt(name, changes[0]?.at ?? 0),
        now,
        changes,
        toolContext.checkpoints.journal,
      )
    : { merged: now };
  if (own.conflict !== undefined) return { conflict: own.conflict };
  const entry = own.merged === now ? asItIs : await checkout.store(own.merged, name);
  if (sameEntry(entry, inHead)) return {};

  // What the user has staged stays staged, on top of the new commit.
  if (!changes || sameEntry(inIndex, inHead)) staged.set(name, entry);
  else if (!sameEntry(inIndex, asItIs)) {
    const merge = mergeFile(await checkout.read(inHead), await checkout.read(inIndex), await checkout.read(entry));
    if (merge.conflict !== undefined) return { conflict: "your staged change touches the session's lines" };
    staged.set(name, await checkout.store(merge.merged));
  }
  committed.set(name, entry);
  return {
    diff: await diffVersions(
      displayPath(root, path),
      head,
      own.merged && { ...own.merged, mode: own.merged.mode & 0o100 ? 0o755 : 0o644 },
      fullyMasked,
    ),
  };
}
