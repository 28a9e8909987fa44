import { readlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parsePatch, type StructuredPatch, structuredPatch } from 'diff';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { readSmallFile } from '../../base/fs/files.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import type { GitIndex } from '../../workspace/git/git-index.ts';

const LOCK_FILE = /^(package-lock\.json|pnpm-lock\.yaml|go\.sum|.+\.lock)$/;

/** The same output whatever the user's config says, and no program of the repository's choosing runs. */
const DIFF = [
  ...['-c', 'diff.suppressBlankEmpty=false', '-c', 'diff.autoRefreshIndex=false', 'diff', '--relative'],
  ...['--no-color', '--no-ext-diff', '--no-textconv', '--src-prefix=a/', '--dst-prefix=b/', '--find-renames'],
  ...['--unified=5', '--submodule=short', '--ignore-submodules=dirty'],
];

/** A file's part of the diff, as the reviewer reads it. */
export interface ChangedFile {
  file: string;
  text: string;
  /** The line numbers that `text` shows. */
  lines: Set<number>;
}

export interface SkippedFile {
  file: string;
  reason: string;
}

type ChangeServices = Pick<RunServices, 'root' | 'run' | 'toolContext' | 'checkPermission'>;

/** How the workspace's files differ from HEAD, or from where HEAD left `base`. Untracked files count as new. */
export async function* readChange(context: ChangeServices, base?: string): AsyncGenerator<ChangedFile | SkippedFile> {
  const { root, run, toolContext } = context;
  const { index } = toolContext;
  const git = async (...args: string[]) => index.output(args, run.signal).finally(() => run.signal.throwIfAborted());
  const [patch, untracked] = await Promise.all([
    startOf(index, base).then((start) => git(...DIFF, start, '--')),
    git('ls-files', '-z', '--others', '--exclude-standard'),
    index.load(true),
  ]);
  if (patch === undefined || untracked === undefined)
    throw new A3sError('TOOL_FAILED', 'git could not compare the files.', 'Run `git diff` to see why.');

  for (const each of patch ? parsePatch(patch) : []) {
    const [before, after] = [each.oldFileName, each.newFileName].map((name) => /^[ab]\/(.*)/s.exec(name ?? '')?.[1]);
    const file = after ?? before ?? '';
    const reason = (await whySkipped(context, file)) ?? (before && (await whySkipped(context, before)));
    if (reason || each.isBinary) yield { file, reason: reason || 'binary' };
    else yield render(context, file, actionOf(each, before), each);
  }
  for (const file of untracked.split('\0').filter(Boolean)) {
    const path = join(root, file);
    const reason = await whySkipped(context, file);
    const text = reason ? '' : statOrNothing(path)?.isSymbolicLink() ? readlinkSync(path) : readSmallFile(path);
    if (reason) yield { file, reason };
    else if (text === undefined) yield { file, reason: 'too large, or not a file' };
    else if (text.includes('\0')) yield { file, reason: 'binary' };
    else if (text) yield render(context, file, 'new', structuredPatch('', '', '', text));
  }
}

function actionOf({ isDelete, isCreate, isRename, oldMode, newMode }: StructuredPatch, before?: string): string {
  if (isDelete || isCreate) return isDelete ? 'deleted' : 'new';
  const mode = oldMode === newMode ? '' : `, mode ${oldMode} to ${newMode}`;
  return (isRename ? `renamed from ${before}` : 'changed') + mode;
}

async function startOf(index: GitIndex, base: string | undefined): Promise<string> {
  const ask = async (...args: string[]) => (await index.output(args))?.trim();
  const commitOf = (ref: string) => ask('rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`);
  const invalid = (message: string, next: string) => new A3sError('INVALID_ARGUMENT', message, next);
  // Before the first commit, everything is new.
  const head = (await commitOf('HEAD')) ?? (await ask('hash-object', '-t', 'tree', '/dev/null'));
  if (!head) throw invalid('A review needs git, and a repository.', 'Check that `git status` works here.');
  if (base === undefined) return head;
  const commit = await commitOf(base);
  if (!commit) throw invalid(`git knows no commit ${JSON.stringify(base)}.`, 'Name a branch, such as origin/main.');
  const start = await ask('merge-base', commit, head);
  if (start) return start;
  throw invalid(`${base} and HEAD share no commit.`, 'If the clone is shallow, run `git fetch --unshallow`.');
}

async function whySkipped({ root, toolContext: { files }, checkPermission }: ChangeServices, file: string) {
  if (LOCK_FILE.test(basename(file))) return 'a lock file';
  const paths = [join(root, file)];
  const { decision } = await checkPermission('read', { kind: 'read', paths });
  return decision !== 'allow' || paths.some((path) => files.withholds(path))
    ? 'secret, or kept from the model by a rule'
    : undefined;
}

/** Lines carry their numbers, as a model cannot count them from a hunk's header. */
function render(
  { root, toolContext }: ChangeServices,
  file: string,
  action: string,
  patch: StructuredPatch,
): ChangedFile | SkippedFile {
  const isDeleted = action === 'deleted';
  const lines = new Set<number>();
  const rows = [`=== ${file} (${action})`];
  for (const hunk of patch.hunks) {
    const marked = hunk.lines.filter((line) => !line.startsWith('\\'));
    const bare = marked.map((line) => line.slice(1)).join('\n');
    const redacted = toolContext.files.secrets.redact(bare, [join(root, file)]).split('\n');
    if (redacted.length !== marked.length) return { file, reason: 'holds a private key' };
    let next = isDeleted ? hunk.oldStart : hunk.newStart;
    rows.push('@@');
    for (const [n, [mark]] of marked.entries()) {
      const isNumbered = isDeleted || mark !== '-';
      if (isNumbered) lines.add(next);
      rows.push(`${isNumbered ? next++ : ''}\t${mark}${redacted[n]}`);
    }
  }
  return { file, text: rows.join('\n'), lines };
}
