import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { quote } from '../../base/process/programs.ts';
import { listSome } from '../../base/strings.ts';
import { textIn } from '../../protocol/content.ts';
import type { FileDiff } from '../../protocol/file-diff.ts';
import { runCommand } from '../../tools/bash.ts';
import { type Checkout, type Entry, type Part, REFLOG_ACTION, sameEntry } from './checkout.ts';
import { draftMessage } from './message.ts';
import { COMMIT_CALL, link, type PathNote, planCommit, records, type Services } from './plan.ts';
import { withCommitFolder } from './recover.ts';

export interface CommitOptions {
  /** Without it, the model writes one. */
  message?: string;
  /** Only the session's changes to these files and folders. */
  paths?: string[];
  /** Files to commit as they are, with the user's changes in them. */
  whole?: string[];
  /** Only report what would be committed. */
  dryRun?: boolean;
  /** The user has agreed that git's hooks and filters run outside the sandbox. */
  unsandboxed?: boolean;
}

export interface CommitResult {
  /** One for each submodule, and then the repository's. None in a dry run, or if there is a conflict. */
  commits: { repository: string; id: string }[];
  /** Absent if none was given and there is nothing to commit, or a conflict. */
  message?: string;
  diffs: FileDiff[];
  /** Files in which the session's changes cannot be told from the user's. */
  conflicts: PathNote[];
  leftOut: PathNote[];
  /** The git hooks that run. */
  hooks: string[];
  /** Files that a hook added to the commit, or changed in it. */
  changedByHooks: string[];
}

const TIMEOUT_MS = 30 * 60_000;

/** `begin` starts the run, which a session that has nothing to commit does not need. */
export async function commit(
  services: Services,
  begin: () => Promise<RunServices>,
  options: CommitOptions,
): Promise<CommitResult> {
  const { root, config, secrets } = services;
  const sandboxOff = services.sandboxOff || options.unsandboxed === true;
  const plan = await planCommit({ ...services, sandboxOff }, options.paths, options.whole ?? []);
  const { parts, diffs, conflicts, leftOut } = plan;
  const hooks = [...new Set(parts.flatMap((part) => part.hooks))];
  const result: CommitResult = {
    commits: [],
    message: options.message,
    diffs: secrets.redactAll(diffs),
    conflicts,
    leftOut,
    hooks,
    changedByHooks: [],
  };
  if (parts.length === 0 || conflicts.length > 0) return result;
  const context = await begin();
  const message = options.message ?? (await draftMessage(context, plan));
  result.message = message;
  if (options.dryRun) return result;

  for (const [n, part] of parts.entries()) {
    const { checkout, committed } = part;
    const isSandboxed = part.hooks.length > 0 && !options.unsandboxed && !context.sandboxOff;
    const made = await withCommitFolder(part, config.home, (folder) =>
      commitPart(context, part, folder, message, isSandboxed),
    ).catch((cause) => {
      const { code, message, suggestion } = A3sError.from(cause);
      const done = listSome(result.commits.map(({ repository }) => repository));
      throw done ? new A3sError(code, `Only ${done} has its commit so far. ${message}`, suggestion) : cause;
    });
    result.commits.push({ repository: displayPath(root, checkout.top) || '.', id: made.head });
    for (const outer of parts.slice(n + 1)) if (records(outer.checkout, checkout.top, checkout.head)) link(outer, made);

    const planned = (name: string) => (committed.has(name) ? committed : checkout.tree).get(name);
    const changed = [...new Set([...checkout.tree.keys(), ...made.tree.keys()])].filter(
      (name) => !sameEntry(made.tree.get(name), planned(name)),
    );
    const behind = changed.filter((name) => sameEntry(made.index.get(name), planned(name)));
    await made.stage(behind.map((name) => [name, made.tree.get(name)]));
    result.changedByHooks.push(...changed.map((name) => displayPath(root, join(checkout.top, name))));
  }
  const subject = JSON.stringify(message.split('\n')[0]);
  await context.log.tellModel(
    `The user committed this session's changes to ${listSome(
      diffs.map(({ path }) => path),
      30,
    )} as ${subject}.`,
  );
  return result;
}

/**
 * Commits from an index of its own, as `git commit --only` does, so that hooks see what is committed and nothing else.
 * It is one command under a checkpoint: undo takes it back, and the git guard watches the hooks.
 */
async function commitPart(
  context: RunServices,
  part: Part,
  folder: string,
  message: string,
  isSandboxed: boolean,
): Promise<Checkout> {
  const { toolContext, run } = context;
  const { checkout, hooks } = part;
  const file = (name: string, content: string | Buffer) => {
    writeFileSync(join(folder, name), content);
    return quote(join(folder, name));
  };
  const update = (name: string, entries: Map<string, Entry | undefined>) =>
    `update-index -z --index-info < ${file(name, checkout.indexInfo(entries))}`;
  const git = 'git -c core.fsmonitor= -c gc.auto=0 -c maintenance.auto=false';
  const plain = `${git} -c core.hooksPath=/dev/null`;
  const index = quote(join(folder, 'index'));
  const script = [
    `cd ${quote(checkout.top)} || exit`,
    // What is committed has been through the filters. Git would run them again to refresh the index.
    ...Object.entries(hooks.length > 0 ? {} : checkout.withoutFilters()).map(
      ([name, value]) => `export ${name}=${quote(value)}`,
    ),
    `trap ${quote(`rm -f ${index}`)} EXIT`,
    `[ "$(git rev-parse --revs-only HEAD)" = ${quote(checkout.head)} ] || { echo 'HEAD has just moved.'; exit 1; }`,
    // A copy has the times of the files, which spares git from reading them all.
    `cp -p ${quote(join(checkout.repository.own, 'index'))} ${index} 2>/dev/null`,
    `(export GIT_INDEX_FILE=${index} GIT_REFLOG_ACTION=${REFLOG_ACTION}`,
    `${plain} read-tree ${checkout.head ? '--reset HEAD' : '--empty'} && ${plain} ${update('committed', part.committed)} &&`,
    `${hooks.length > 0 ? git : plain} commit --quiet --file ${file('message', message)}) &&`,
    `${plain} ${update('staged', part.staged)}`,
  ].join('\n');
  const execution = {
    signal: run.signal,
    confinement: isSandboxed ? 'write' : 'none',
    isVerbatim: true,
    progress() {},
  } as const;
  const { result } = await toolContext.checkpoints.duringCall(COMMIT_CALL, () =>
    context.runGuarded({ isSandboxed, signal: run.signal }, () =>
      runCommand(script, TIMEOUT_MS, toolContext, execution),
    ),
  );
  const made = await checkout.reopen();
  const isHalfDone = result.error && made.head !== checkout.head;
  if (!isHalfDone) rmSync(folder, { recursive: true, force: true });
  if (!result.error) return made;
  const output = context.secrets.redact(textIn(result));
  if (isHalfDone)
    throw new A3sError(
      'PERSISTENCE_FAILED',
      `HEAD has moved, but the index is not up to date:\n${output}`,
      'Commit again to complete it.',
    );
  const place = contains(checkout.top, context.root) ? '' : ` in ${displayPath(context.root, checkout.top)}`;
  const failure = `git commit failed${place}:\n${output}`;
  if (!isSandboxed) throw new A3sError('TOOL_FAILED', failure);
  const next = 'The hooks ran in the sandbox. Fix what they report, or let them run outside it: --unsandboxed.';
  throw new A3sError('HOOK_DENIED', failure, next);
}
