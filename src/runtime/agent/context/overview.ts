import { opendirSync } from 'node:fs';
import { withTimeout } from '../../base/async/timeout.ts';
import type { Environment } from '../../base/home.ts';
import { swallow } from '../../base/logger.ts';
import { PLATFORM, type Platform, slashed } from '../../base/platform.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import type { GitIndex } from '../../workspace/git/git-index.ts';
import { branchOf } from '../../workspace/git/repository.ts';
import type { ToolContext } from '../tool.ts';
import { foldersDown } from './instructions.ts';
import { describeToolchain } from './toolchain.ts';

const MAX_ENTRIES = 40;
const MAX_SCANNED = 1000;
const MAX_CHANGED_PATHS = 12;
/** In a repository so large that git takes longer, the model can ask for itself. */
const STATUS_TIMEOUT_MS = 300;
const SHELL_NOTES: Partial<Record<Platform, string>> = {
  darwin: 'bash may be 3.2, with BSD tools.',
  win32: 'Commands run in Git Bash. Write paths with forward slashes, and /dev/null, not NUL.',
};

/** Its cost is bounded, whatever the workspace's size. */
export async function overview(
  { boundary, index }: Pick<ToolContext, 'boundary' | 'index'>,
  now: number,
  env: Environment,
): Promise<string> {
  const { root, top } = boundary;
  const git = describeGit(boundary, index);
  const folders = foldersDown(top, root).reverse();
  const [own = [], ...above] = folders.map(entriesOf);
  const toolchain = describeToolchain(folders, [own, ...above].flat(), env);
  return [
    `<workspace path=${JSON.stringify(slashed(root))}>`,
    `Platform: ${process.platform} ${process.arch}. Date: ${new Date(now).toISOString().slice(0, 10)}.`,
    ...(SHELL_NOTES[PLATFORM] ? [SHELL_NOTES[PLATFORM]] : []),
    await git,
    `Top level: ${listing(own)}`,
    ...(toolchain.length > 0 ? [toolchain.join(' ')] : []),
    '</workspace>',
  ].join('\n');
}

async function describeGit({ root, top, repository }: Boundary, index: GitIndex): Promise<string> {
  if (!repository) return 'Not a git repository.';
  const branch = branchOf(repository);
  const place = `Git repository${top === root ? '' : ` at ${JSON.stringify(top)}`}${branch ? `, on branch ${branch}` : ''}.`;
  const status = await withTimeout(STATUS_TIMEOUT_MS, (signal) => index.recentStatus(signal)).catch(
    swallow("read git's status"),
  );
  if (!status) return place;
  const rows = [...status].map(([path, state]) => `${state.trim()} ${quoted(path || '.')}`);
  return `${place} ${rows.length > 0 ? `Uncommitted at the start: ${firstOf(rows, MAX_CHANGED_PATHS)}.` : 'No uncommitted changes here at the start.'}`;
}

/** A file's name cannot pass for a line or a tag of ours. */
const quoted = (name: string): string =>
  /[\p{Cc}<]/u.test(name) ? JSON.stringify(name).replaceAll('<', '\\u003c') : name;

const firstOf = (items: string[], most: number): string =>
  items.slice(0, most).join(', ') + (items.length > most ? ', and more' : '');

function entriesOf(root: string): string[] {
  const names: string[] = [];
  const folder = opendirSync(root);
  for (let entry = folder.readSync(); entry && names.length < MAX_SCANNED; entry = folder.readSync()) {
    if (entry.name !== '.git' && entry.name !== '.a3s') names.push(entry.name + (entry.isDirectory() ? '/' : ''));
  }
  folder.closeSync();
  return names;
}

function listing(names: string[]): string {
  const dotted = (name: string) => Number(name.startsWith('.'));
  return (
    firstOf(
      names
        .toSorted()
        .sort((a, b) => dotted(a) - dotted(b))
        .map(quoted),
      MAX_ENTRIES,
    ) || '(empty)'
  );
}
