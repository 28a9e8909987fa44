import { dirname } from 'node:path';
import { displayPath, statOrNothing } from '../../../base/fs/paths.ts';
import { type CapturedChange, isFileLike } from '../../file-state.ts';
import type { Repository } from '../../git/repository.ts';
import type { WorkspaceWatcher } from '../../watcher.ts';
import { doubtBranches, doubtShared } from './concurrent-writes.ts';
import { type Evidence, isCompiled, type Workspace } from './evidence.ts';
import { isPackageFile, isRecord } from './file-kinds.ts';
import type { Effect } from './intent.ts';
import { type Author, type Authors, Observed } from './observed.ts';
import type { RecentWrites } from './recent-writes.ts';
import { doubtNewRepositories, joinDatabases, joinFolders, joinMoves, joinRepositories } from './related-paths.ts';
import type { Recording } from './timeline.ts';
import type { Write } from './writes.ts';

export interface Authorship {
  byPath: Authors;
  /** Shown to be the commands' by their own evidence, whatever doubt falls on the files that belong with them. */
  proven: Set<string>;
}

const BATCH = 3;
/** An event loop's wake-ups add about this much to a program's count for each file that it rewrites. */
const SMALL_SAVE_BYTES = 128;

/** Says of each change that was found after commands whose it is. Whatever is not shown to be theirs is not. */
export const attribute = (changes: CapturedChange[], recording: Recording, workspace: Workspace): Authorship =>
  new Attribution(new Observed(changes, recording, workspace)).decide();

/** The same, with what the watcher and git know of the workspace. */
export async function attributeWatched(
  changes: CapturedChange[],
  recording: Recording,
  { root, repository, watcher }: { root: string; repository?: Repository; watcher: WorkspaceWatcher },
  recentWrites: RecentWrites,
): Promise<Authorship> {
  const resetsFiles = recording.foreground.some(({ command }) =>
    /\bgit\b.*\s(clean\b|checkout\s(\S+\s){0,3}--\s)/.test(command),
  );
  const status = resetsFiles ? await watcher.index.status() : undefined;
  return attribute(changes, recording, {
    root,
    repository,
    fileSystem: watcher.fileSystemOf(root),
    isIgnored: (path, isFolder) => watcher.isIgnored(path, isFolder),
    worktreeStatus: (path) => (status?.get(displayPath(root, path)) ?? status?.get(`${displayPath(root, path)}/`))?.[1],
    isOthers: recentWrites.read(),
  });
}

class Attribution {
  readonly #observed: Observed;
  readonly #authors: Authors = new Map();
  /** The folders in which the commands have been shown to write, by interval. */
  readonly #workedIn = new Map<number, Set<string>>();
  /** How many paths came or went in each interval without being written. */
  readonly #unwritten = new Map<number, number>();
  #isComplete: boolean | undefined;

  constructor(observed: Observed) {
    this.#observed = observed;
  }

  decide(): Authorship {
    const observed = this.#observed;
    const authors = this.#authors;
    const changed = [...observed.evidence.values()].filter(({ change, isOthers }) => change && !isOthers);
    for (const { path, isOthers } of observed.evidence.values()) {
      // If these commands changed it too, the user should hear of it.
      if (isOthers) authors.set(path, observed.intent.names(path, 'write') ? 'unsure' : 'user');
    }
    const isWritten = ({ change, writes }: Evidence) => isFileLike(change?.after ?? null) && writes.length > 0;
    const written = changed.filter(isWritten);
    const rest = changed.filter((each) => !isWritten(each));
    for (const each of written) authors.set(each.path, this.#ofToolCall(each) ?? this.#ofWritten(each));
    for (const { span } of rest) this.#unwritten.set(span.last, (this.#unwritten.get(span.last) ?? 0) + 1);
    for (const each of rest) authors.set(each.path, this.#ofToolCall(each) ?? this.#ofUnwritten(each));
    joinMoves(observed, authors, changed);
    doubtShared(observed, authors, changed);
    doubtBranches(observed, authors, changed);
    joinDatabases(observed, authors, changed);
    joinFolders(observed, authors, changed, written);
    doubtNewRepositories(observed, authors, changed);
    const proven = new Set([...authors].flatMap(([path, author]) => (author === 'command' ? path : [])));
    joinRepositories(authors, changed);
    return { byPath: authors, proven };
  }

  /** A custom or MCP tool has no counts and no programs. What is left is its arguments and how long it took. */
  #ofToolCall({ path, stats, hadEvent, hasEditor, isByProduct }: Evidence): Author | undefined {
    const { foreground } = this.#observed.recording;
    if (foreground.length === 0 || !foreground.every(({ isToolCall }) => isToolCall)) return undefined;
    if (!hadEvent && this.#observed.isBeforeStart(stats?.ctimeMs)) return 'user';
    const names = [path, displayPath(this.#observed.root, path)].map((name) => JSON.stringify(name));
    const isNamed = foreground.some(({ command }) => names.some((name) => command.includes(name)));
    const isLikely = isNamed || isByProduct || (this.#observed.isBrief && !hasEditor);
    return isLikely && !this.#observed.isAfterEnd(stats?.ctimeMs) ? 'command' : 'unsure';
  }

  #ofWritten(evidence: Evidence): Author {
    const { path, writes, change, hadEvent, stats } = evidence;
    const { ledger } = this.#observed;
    const isRefuted = writes.every((write) => ledger.isRefuted(write));
    if (this.#observed.isAfterEnd(stats?.ctimeMs)) return isRefuted ? this.#notTheirs() : 'unsure';
    if (evidence.isByProduct && !isRefuted) return 'command';
    if (!isRefuted && isCompiled(evidence) && this.#observed.intent.kinds.has('check')) return 'command';
    if (writes.every((write) => this.#isTheirs(write, evidence))) {
      for (const { last } of writes)
        this.#workedIn.set(last, (this.#workedIn.get(last) ?? new Set()).add(dirname(path)));
      return 'command';
    }
    // A reflink and a write through mmap add nothing to the counts, and the latter raises no inotify event.
    const isNamed = this.#observed.intent.names(path, 'write') || this.#observed.intent.mentioned.has(path);
    const mayBeMapped = !hadEvent && change?.before !== null;
    const isUncounted = (mayBeMapped && isNamed) || (isRefuted && this.#observed.intent.names(path, 'clone'));
    if (isUncounted && writes.length === 1 && !this.#observed.phase(writes[0] as Write).isChecking) return 'command';
    const isRuledOut = (write: Write) =>
      ledger.isRefuted(write) || (ledger.lacksPages(write) && this.#observed.phase(write).isChecking);
    return writes.every(isRuledOut) && !mayBeMapped && !isNamed ? this.#notTheirs() : 'unsure';
  }

  #isTheirs(write: Write, evidence: Evidence): boolean {
    const { path, change, writes, hasEditor, gitFolder } = evidence;
    const { match, span, files, isNoisy, isLean, isMost } = this.#observed.ledger.entryOf(write);
    const isNew = change?.before === null;
    if (match === 'refuted') return false;
    if (this.#observed.wasOpen(write.seenAt ?? path, span)) return true;
    if (match === 'short') return false;
    if (match === 'exact' && !isNoisy) return true;

    const intent = this.#observed.intent;
    const { isChecking, kinds } = this.#observed.phase(span);
    const name = displayPath(this.#observed.root, path);
    // Amid noise, a name explains one write, and not a second that comes later.
    const isOnly = !isNoisy || (writes.at(-1) as Write).first <= (writes[0] as Write).last + 1;
    const isNamed = intent.names(path, 'write');
    // A program that wrote to the disk at this moment, and at no other, wrote this.
    const isQuiet = !isNoisy && match !== 'uncounted';
    if (match === 'uncounted' && this.#observed.recording.hasStalled) return false;
    if (isChecking)
      return (
        (isNamed && isOnly && (match !== 'possible' || intent.literals.has(path))) ||
        (isNew && (isRecord(name) || (isNamed && intent.literals.has(path)) || (isQuiet && isLean && isMost)))
      );
    if ((isOnly || match === 'exact') && (isNamed || intent.mentioned.has(path))) return true;
    // Amid noise, some count or other matches a save by chance.
    const addsUp = match === 'exact' || match === 'close';
    if (hasEditor) return false;
    const isGits = this.#observed.isGits(gitFolder);
    const mayBeGits = isGits || isNamed || intent.unnamed.has('write');
    if (mayBeGits && match !== 'uncounted' && this.#observed.isGitRunning(span)) return true;
    if (isGits) return isOnly || addsUp;
    // An edit and then a formatter explain two writes.
    if (
      isNamed &&
      kinds.has('formatter') &&
      writes.filter((each, n) => each.first > (writes[n - 1]?.last ?? -2) + 1).length <= 2
    )
      return true;
    if (kinds.has('installer') && isPackageFile(name)) return true;

    const isRewriting = kinds.has('formatter') || intent.writesBeside(path);
    const isExpected = kinds.has('generator') || intent.unnamed.has('write') || (isRewriting && !isNew);
    if (match === 'uncounted') return isExpected && !gitFolder && !kinds.has('check');
    if (!isExpected && !kinds.has('unknown')) return false;
    // The surplus of a count that is only near would cover a small save.
    const mayHideInSurplus = intent.writesElsewhere(path) || (files > 1 && write.bytes <= SMALL_SAVE_BYTES);
    if (!isExpected && match !== 'exact' && mayHideInSurplus) return false;
    if (addsUp) return isExpected || !isNoisy || files > 1;
    // Any surplus would cover a line that someone added to a file.
    if (write.isAppend && write === writes[0]) return false;
    if (isExpected && !gitFolder)
      return !isNoisy || (isOnly && (isNew || files > 1 || (isMost && kinds.has('formatter'))));
    return isQuiet && isLean;
  }

  /** A deletion, a move, a mode, a symlink, a folder or an empty file, of which the counts say nothing. */
  #ofUnwritten(evidence: Evidence): Author {
    const { path, change, stats, span, writes, hadEvent, gitFolder } = evidence;
    const effect: Effect = change?.after ? 'place' : 'remove';
    if (!hadEvent && this.#observed.isBeforeStart(stats?.ctimeMs)) return 'user';
    // Someone saved it before it was deleted or emptied.
    if (!evidence.isByProduct && !writes.every((write) => this.#isTheirs(write, evidence))) return 'unsure';
    if (!stats?.isDirectory() && this.#observed.isAfterEnd(stats?.ctimeMs)) return 'unsure';
    const intent = this.#observed.intent;
    if (intent.names(path, effect)) return 'command';
    const isLast = span.last === this.#observed.recording.samples.length - 2;
    if (isLast && this.#observed.isAfterEnd(statOrNothing(dirname(path))?.ctimeMs)) return 'unsure';
    if (evidence.isByProduct) return 'command';
    if (evidence.hasEditor) return 'unsure';

    const { isChecking, kinds } = this.#observed.phase(span);
    if (isChecking || (this.#observed.recording.hasStalled && this.#observed.endedAt === Infinity)) return 'unsure';
    if (this.#observed.isGits(gitFolder)) return 'command';
    if (effect === 'remove' && intent.cleans) {
      const { worktreeStatus, isIgnored } = this.#observed.workspace;
      const isSpared = worktreeStatus?.(path) === 'D' || (intent.cleans === 'untracked' && isIgnored(path, false));
      if (!isSpared) return 'command';
      if (!intent.unnamed.has(effect) && !intent.kinds.has('generator')) return 'unsure';
    }
    const near = [span.last - 1, span.last, span.last + 1];
    const hasCompany = near.some((n) => this.#workedIn.get(n)?.has(dirname(path)));
    const mayBeTheirs = kinds.has('generator') || intent.unnamed.has(effect);
    if (!mayBeTheirs) return hasCompany && kinds.has('unknown') && change?.before === null ? 'command' : 'unsure';
    const isBatch = near.reduce((count, n) => count + (this.#unwritten.get(n) ?? 0), 0) >= BATCH;
    const isBrief = this.#observed.isBrief && !this.#observed.ledger.isNoisy(span);
    const isPlain = !kinds.has('unknown') && !kinds.has('check') && (intent.usesGit || !kinds.has('generator'));
    const isLikely = isBrief && (effect === 'place' || intent.unnamed.has(effect));
    return hasCompany || isBatch || isLikely || isPlain ? 'command' : 'unsure';
  }

  /** The counts speak against the commands. That settles it only if they cover all that the commands can do. */
  #notTheirs(): Author {
    this.#isComplete ??= this.#observed.isLocal && this.#observed.recording.meters.every((meter) => meter.isComplete());
    return this.#isComplete ? 'user' : 'unsure';
  }
}
