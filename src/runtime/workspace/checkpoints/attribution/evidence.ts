import type { Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { pushTo } from '../../../base/collections.ts';
import { contains, displayPath, identityOf, statOrNothing } from '../../../base/fs/paths.ts';
import { type CapturedChange, scan, scanPath } from '../../file-state.ts';
import { inGitFolder, type Repository } from '../../git/repository.ts';
import { editedFile, isByProduct, isEditorFile } from './file-kinds.ts';
import type { Recording, Sample } from './timeline.ts';
import { intervalAt, type Relation, type Sighting, type Span, type Write, writesOf } from './writes.ts';

const MAX_PROGRAM_BYTES = 16 * 1024 * 1024;

export interface Workspace {
  root: string;
  repository?: Repository;
  /** Its magic number, on Linux. */
  fileSystem?: number;
  isIgnored(path: string, isFolder: boolean): boolean;
  /** How a file differs from git's index, as `D`, `M` or `?`. It is only known after `git clean` or `git checkout --`. */
  worktreeStatus?(path: string): string | undefined;
  /** Whether another a3s has said that it made a change. */
  isOthers(change: CapturedChange): boolean;
}

/** All that was seen of one path while commands ran. */
export interface Evidence {
  path: string;
  /** Absent for a file that came and went. */
  change?: CapturedChange;
  stats?: Stats;
  writes: Write[];
  /** When it last changed. */
  span: Span;
  /** Whether it, or a folder that came or went with it, raised an event. */
  hadEvent: boolean;
  /** The path that had its content before, if it was moved here. */
  movedFrom?: string;
  isByProduct: boolean;
  /** It is an editor's own file, or one had a backup of it. */
  hasEditor: boolean;
  isOthers: boolean;
  gitFolder?: string;
}

export function gatherEvidence(
  changes: CapturedChange[],
  recording: Recording,
  workspace: Workspace,
): Map<string, Evidence> {
  const { samples, observations } = recording;
  const { root, repository, isIgnored } = workspace;
  const changed = new Map(changes.map((change) => [change.path, change]));
  const origins = new Map(
    changes.flatMap(({ path, before }) => (before?.digest ? [[before.digest, path] as const] : [])),
  );
  const edited = new Set([...observations.keys()].filter((path) => editedFile(path) !== path).map(editedFile));
  const isDisposable = (name: string) =>
    isIgnored(join(root, name), true) || changed.get(join(root, name))?.before === null;
  const startedAt = (samples[0] as Sample).at;

  const now = new Map(changes.map(({ path, after }) => [path, after ? statOrNothing(path) : undefined]));
  const histories = historiesOf(recording, now);

  const evidence = new Map<string, Evidence>();
  for (const path of new Set([...changed.keys(), ...histories.keys()])) {
    const change = changed.get(path);
    const stats = now.get(path);
    const name = displayPath(root, path);
    const history = (histories.get(path) ?? []).sort((a, b) => a.interval - b.interval);
    const origin = stats && stats.birthtimeMs < startedAt ? origins.get(change?.after?.digest ?? '') : undefined;
    const relation = (first: Stats) => relationOf(change, first, history.length <= 1);
    const gitFolder = inGitFolder(path, repository)?.folder;
    // Git never rewrites an object. It only sets the time of one that it needs again.
    const isFreshened = !change && gitFolder !== undefined && contains(join(gitFolder, 'objects'), path);
    const writes = origin || isFreshened ? [] : writesOf(path, [...history, { stats }], samples, relation);

    let carrier = path;
    while (!observations.has(carrier) && changed.has(dirname(carrier))) carrier = dirname(carrier);
    const seen = observations.get(carrier)?.at(-1)?.interval;
    const isTimed = carrier !== path && stats && stats.ctimeMs >= startedAt;
    const interval = isTimed ? intervalAt(samples, stats.ctimeMs) : (seen ?? samples.length - 2);
    const isScratch = !gitFolder && isByProduct(name, isDisposable);
    evidence.set(path, {
      path,
      change,
      stats,
      writes,
      span: { first: interval, last: interval },
      hadEvent: seen !== undefined,
      movedFrom: origin === path ? undefined : origin,
      isByProduct: isScratch,
      hasEditor: isEditorFile(name) || edited.has(path),
      // Any command is quick to claim a cache, so another's word for one counts for nothing.
      isOthers: !isScratch && change !== undefined && workspace.isOthers(change),
      gitFolder,
    });
  }
  return evidence;
}

/** A file that is written under one name and then renamed has one history, or its bytes would be counted twice. */
function historiesOf({ observations, samples }: Recording, now: Map<string, Stats | undefined>) {
  const identify = (path: string, stats?: Stats) => (stats?.isFile() ? [[identityOf(stats), path] as const] : []);
  const finalNames = new Map([...now].flatMap(([path, stats]) => identify(path, stats)));
  // What a temporary file became may have been replaced in its turn, as git's index is by two commands in a row.
  const earlierNames = new Map(
    [...now.keys()].flatMap((path) => observations.get(path)?.flatMap(({ stats }) => identify(path, stats)) ?? []),
  );
  // A rename just after the events were read shows under the old name one interval sooner than under the new.
  const goneIn = new Map(
    [...observations.values()].flatMap((seen) =>
      seen.flatMap(({ stats }, n) => {
        const next = seen[n + 1];
        return stats && next && !next.stats ? [[identityOf(stats), next.interval] as const] : [];
      }),
    ),
  );
  const histories = new Map<string, Sighting[]>();
  for (const [path, seen] of observations) {
    for (const { stats, interval } of seen) {
      const identity = stats ? identityOf(stats) : '';
      const isLate =
        stats && goneIn.get(identity) === interval - 1 && intervalAt(samples, stats.ctimeMs - 1) < interval;
      const name = finalNames.get(identity) ?? (now.has(path) ? path : earlierNames.get(identity));
      pushTo(histories, name ?? path, { stats, interval: isLate ? interval - 1 : interval, seenAt: path });
    }
  }
  return histories;
}

function relationOf(change: CapturedChange | undefined, first: Stats, isFinal: boolean): Relation {
  if (!change) return 'patched';
  if (!change.before) return 'rewritten';
  const old = change.oldContent();
  // A database writes only the pages that it changes.
  if (!old || old.subarray(0, 8000).includes(0)) return 'patched';
  if (old.length === 0 || old.length >= first.size) return 'rewritten';
  const isAppend = !isFinal || scanPath(change.path)?.bytes?.subarray(0, old.length).equals(old);
  return isAppend ? { appendedTo: old.length } : 'rewritten';
}

/** An ELF or Mach-O program, which a build may leave among the source files under any name. */
export function isCompiled({ path, stats }: Evidence): boolean {
  const bytes = stats && stats.mode & 0o100 ? scan(path, stats, MAX_PROGRAM_BYTES)?.bytes : undefined;
  return /^(7f454c46|cffaedfe)$/.test(bytes?.toString('hex', 0, 4) ?? '');
}
