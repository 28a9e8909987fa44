import { dirname } from 'node:path';
import { ancestors, contains, displayPath, statOrNothing } from '../../../base/fs/paths.ts';
import { type CapturedChange, isFileLike, scan, sight } from '../../file-state.ts';
import { withSidecars } from '../../related-files.ts';
import { type Evidence, gatherEvidence, type Workspace } from './evidence.ts';
import { isPackageFile, isRecord } from './file-kinds.ts';
import { type Effect, Intent } from './intent.ts';
import { Ledger } from './ledger.ts';
import { kindOf, type ProgramKind, SHELL } from './programs.ts';
import { filledOutOfTurn } from './samples.ts';
import type { Recording, Sample } from './timeline.ts';
import { areExplained, versionsIn } from './versions.ts';
import { CLOCK_LAG_MS, type Span, type Write } from './writes.ts';

export type Verdict = 'command' | 'unsure' | 'user';

export interface Verdicts {
  byPath: Map<string, Verdict>;
  /** Shown to be the commands' by their own evidence, whatever doubt falls on the files that belong with them. */
  proven: Set<string>;
}

/** ext4, XFS, Btrfs, F2FS and overlayfs count the pages that a process makes dirty. */
const COUNTS_PAGES = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x794c7630];
/** With tmpfs and ZFS, those that take file times from this machine's clock and count every write in its writer. */
const LOCAL = [...COUNTS_PAGES, 0x01021994, 0x2fc12fc1];
/** A person's deletion seldom falls into a command as short as this. */
const BRIEF_MS = 500;
const BATCH = 3;
/** An event loop's wake-ups add about this much to a program's count for each file that it rewrites. */
const SMALL_SAVE_BYTES = 128;
const MAX_PROGRAM_BYTES = 16 * 1024 * 1024;
/** A person does not add to a file as often as this while one command runs. */
const STREAM = 4;
/** One that has ended has no name. */
const GIT_OR_FILTER = /(^|\/)(git|tail|head|grep)$|^$/;

/** Says of each change that was found after commands whose it is. Whatever is not shown to be theirs is not. */
export function attribute(changes: CapturedChange[], recording: Recording, workspace: Workspace): Verdicts {
  return new Attribution(changes, recording, workspace).verdicts();
}

class Attribution {
  readonly #recording: Recording;
  readonly #root: string;
  readonly #workspace: Workspace;
  readonly #evidence: Map<string, Evidence>;
  readonly #ledger: Ledger;
  readonly #isLocal: boolean;
  readonly #startedAt: number;
  /** Infinite while one of the commands runs, or if it is not known. */
  readonly #endedAt: number;
  readonly #verdicts = new Map<string, Verdict>();
  /** The folders in which the commands have been shown to write, by interval. */
  readonly #workedIn = new Map<number, Set<string>>();
  /** How many paths came or went in each interval without being written. */
  readonly #unwritten = new Map<number, number>();
  readonly #phases = new Map<string, Phase>();
  #gitWrites: Set<number> | undefined;
  #parsed: Intent | undefined;
  #isComplete: boolean | undefined;

  constructor(changes: CapturedChange[], recording: Recording, workspace: Workspace) {
    const { samples, meters } = recording;
    const { fileSystem = 0 } = workspace;
    this.#recording = recording;
    this.#root = workspace.root;
    this.#workspace = workspace;
    this.#isLocal = LOCAL.includes(fileSystem);
    this.#startedAt = (samples[0] as Sample).at;
    this.#endedAt = meters.length > 0 ? Math.max(...meters.map(({ endedAt = Infinity }) => endedAt)) : Infinity;
    this.#evidence = gatherEvidence(changes, recording, workspace);
    const writes = (wanted: boolean) =>
      [...this.#evidence.values()].flatMap((each) =>
        !each.isOthers && each.isByProduct === wanted ? each.writes : [],
      );
    this.#ledger = new Ledger(writes(false), writes(true), {
      samples,
      countsPages: COUNTS_PAGES.includes(fileSystem),
      suspicion: (path) => this.#suspicion(this.#evidence.get(path) as Evidence),
    });
  }

  /** The counts alone settle most commands, and then their text is not parsed. */
  get #intent(): Intent {
    this.#parsed ??= new Intent(
      this.#root,
      this.#recording.foreground.map(({ command }) => command),
    );
    return this.#parsed;
  }

  verdicts(): Verdicts {
    const changed = [...this.#evidence.values()].filter(({ change, isOthers }) => change && !isOthers);
    for (const { path, isOthers } of this.#evidence.values()) {
      // If these commands changed it too, the user should hear of it.
      if (isOthers) this.#verdicts.set(path, this.#intent.names(path, 'write') ? 'unsure' : 'user');
    }
    const isWritten = ({ change, writes }: Evidence) => isFileLike(change?.after ?? null) && writes.length > 0;
    const [written, rest] = [changed.filter(isWritten), changed.filter((each) => !isWritten(each))];
    for (const each of written) this.#verdicts.set(each.path, this.#ofToolCall(each) ?? this.#ofWritten(each));
    for (const { span } of rest) this.#unwritten.set(span.last, (this.#unwritten.get(span.last) ?? 0) + 1);
    for (const each of rest) this.#verdicts.set(each.path, this.#ofToolCall(each) ?? this.#ofUnwritten(each));
    this.#joinMoves(changed);
    this.#doubtShared(changed);
    this.#doubtBranches(changed);
    this.#joinDatabases(changed);
    this.#joinFolders(changed, written);
    this.#doubtNewRepositories(changed);
    const proven = new Set([...this.#verdicts].flatMap(([path, verdict]) => (verdict === 'command' ? path : [])));
    this.#joinRepositories(changed);
    return { byPath: this.#verdicts, proven };
  }

  /** A custom or MCP tool has no counts and no programs. What is left is its arguments and how long it took. */
  #ofToolCall({ path, stats, hadEvent, hasEditor, isByProduct }: Evidence): Verdict | undefined {
    const { foreground } = this.#recording;
    if (foreground.length === 0 || !foreground.every(({ isToolCall }) => isToolCall)) return undefined;
    if (!hadEvent && this.#isBeforeStart(stats?.ctimeMs)) return 'user';
    const names = [path, displayPath(this.#root, path)].map((name) => JSON.stringify(name));
    const isNamed = foreground.some(({ command }) => names.some((name) => command.includes(name)));
    const isLikely = isNamed || isByProduct || (this.#isBrief && !hasEditor);
    return isLikely && !this.#isAfterEnd(stats?.ctimeMs) ? 'command' : 'unsure';
  }

  #ofWritten(evidence: Evidence): Verdict {
    const { path, writes, change, hadEvent, stats } = evidence;
    const isRefuted = writes.every((write) => this.#ledger.isRefuted(write));
    if (this.#isAfterEnd(stats?.ctimeMs)) return isRefuted ? this.#notTheirs() : 'unsure';
    if (evidence.isByProduct && !isRefuted) return 'command';
    if (!isRefuted && isCompiled(evidence) && this.#intent.kinds.has('check')) return 'command';
    if (writes.every((write) => this.#isTheirs(write, evidence))) {
      for (const { last } of writes)
        this.#workedIn.set(last, (this.#workedIn.get(last) ?? new Set()).add(dirname(path)));
      return 'command';
    }
    // A reflink and a write through mmap add nothing to the counts, and the latter raises no event.
    const isNamed = this.#intent.names(path, 'write') || this.#intent.mentions(path);
    const mayBeMapped = !hadEvent && change?.before !== null;
    const isUncounted = (mayBeMapped && isNamed) || (isRefuted && this.#intent.names(path, 'clone'));
    if (isUncounted && writes.length === 1 && !this.#phase(writes[0] as Write).isChecking) return 'command';
    const isRuledOut = (write: Write) =>
      this.#ledger.isRefuted(write) || (this.#ledger.lacksPages(write) && this.#phase(write).isChecking);
    return writes.every(isRuledOut) && !mayBeMapped && !isNamed ? this.#notTheirs() : 'unsure';
  }

  #isTheirs(write: Write, evidence: Evidence): boolean {
    const { path, change, writes, hasEditor, gitFolder } = evidence;
    const { fit, span, files, isNoisy, isLean, isMost } = this.#ledger.entryOf(write);
    const isNew = change?.before === null;
    if (fit === 'refuted') return false;
    if (this.#wasOpen(path, span)) return true;
    if (fit === 'short') return false;
    if (fit === 'exact' && !isNoisy) return true;

    const intent = this.#intent;
    const { isChecking, kinds } = this.#phase(span);
    const name = displayPath(this.#root, path);
    // Amid noise, a name explains one write, and not a second that comes later.
    const isOnly = !isNoisy || (writes.at(-1) as Write).first <= (writes[0] as Write).last + 1;
    const isNamed = intent.names(path, 'write');
    // A program that wrote to the disk at this moment, and at no other, wrote this.
    const isQuiet = !isNoisy && fit !== 'uncounted';
    if (fit === 'uncounted' && this.#recording.hasStalled) return false;
    if (isChecking)
      return (
        (isNamed && isOnly && (fit !== 'possible' || intent.spellsOut(path))) ||
        (isNew && (isRecord(name) || (isNamed && intent.spellsOut(path)) || (isQuiet && isLean && isMost)))
      );
    if ((isOnly || fit === 'exact') && (isNamed || intent.mentions(path))) return true;
    // Amid noise, some count or other matches a save by chance.
    const addsUp = fit === 'exact' || fit === 'close';
    if (hasEditor) return false;
    if (
      (this.#isGits(gitFolder) || isNamed || intent.unnamed.has('write')) &&
      fit !== 'uncounted' &&
      this.#isGitRunning(span)
    )
      return true;
    if (this.#isGits(gitFolder)) return isOnly || addsUp;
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
    if (fit === 'uncounted') return isExpected && !gitFolder && !kinds.has('check');
    if (!isExpected && !kinds.has('unknown')) return false;
    // The surplus of a count that is only near would cover a small save.
    const mayHideInSurplus = intent.writesElsewhere(path) || (files > 1 && write.bytes <= SMALL_SAVE_BYTES);
    if (!isExpected && fit !== 'exact' && mayHideInSurplus) return false;
    if (addsUp) return isExpected || !isNoisy || files > 1;
    // Any surplus would cover a line that someone added to a file.
    if (write.isAppend && write === writes[0]) return false;
    if (isExpected && !gitFolder)
      return !isNoisy || (isOnly && (isNew || files > 1 || (isMost && kinds.has('formatter'))));
    return isQuiet && isLean;
  }

  /** A deletion, a move, a mode, a link, a folder or an empty file, of which the counts say nothing. */
  #ofUnwritten(evidence: Evidence): Verdict {
    const { path, change, stats, span, writes, hadEvent, gitFolder } = evidence;
    const effect: Effect = change?.after ? 'place' : 'remove';
    if (!hadEvent && this.#isBeforeStart(stats?.ctimeMs)) return 'user';
    // Someone saved it before it was deleted or emptied.
    if (!evidence.isByProduct && !writes.every((write) => this.#isTheirs(write, evidence))) return 'unsure';
    if (!stats?.isDirectory() && this.#isAfterEnd(stats?.ctimeMs)) return 'unsure';
    const intent = this.#intent;
    if (intent.names(path, effect)) return 'command';
    const isLast = span.last === this.#recording.samples.length - 2;
    if (isLast && this.#isAfterEnd(statOrNothing(dirname(path))?.ctimeMs)) return 'unsure';
    if (evidence.isByProduct) return 'command';
    if (evidence.hasEditor) return 'unsure';

    const { isChecking, kinds } = this.#phase(span);
    if (isChecking || (this.#recording.hasStalled && this.#endedAt === Infinity)) return 'unsure';
    if (this.#isGits(gitFolder)) return 'command';
    if (effect === 'remove' && intent.cleans) {
      const { worktreeStatus, isIgnored } = this.#workspace;
      const isSpared = worktreeStatus?.(path) === 'D' || (intent.cleans === 'untracked' && isIgnored(path, false));
      if (!isSpared) return 'command';
      if (!intent.unnamed.has(effect) && !intent.kinds.has('generator')) return 'unsure';
    }
    const near = [span.last - 1, span.last, span.last + 1];
    const hasCompany = near.some((n) => this.#workedIn.get(n)?.has(dirname(path)));
    const mayBeTheirs = kinds.has('generator') || intent.unnamed.has(effect);
    if (!mayBeTheirs) return hasCompany && kinds.has('unknown') && change?.before === null ? 'command' : 'unsure';
    const isBatch = near.reduce((count, n) => count + (this.#unwritten.get(n) ?? 0), 0) >= BATCH;
    const isBrief = this.#isBrief && !this.#ledger.isNoisy(span);
    const isPlain = !kinds.has('unknown') && !kinds.has('check') && (intent.usesGit || !kinds.has('generator'));
    const isLikely = isBrief && (effect === 'place' || intent.unnamed.has(effect));
    return hasCompany || isBatch || isLikely || isPlain ? 'command' : 'unsure';
  }

  /** Taking back a file that someone else changed too would take their work, as would removing its archive or its new name. */
  #doubtShared(changed: Evidence[]): void {
    const files = changed.filter(
      ({ change, isByProduct, gitFolder }) =>
        !isByProduct && !gitFolder && change?.before?.kind !== 'folder' && change?.after?.kind !== 'folder',
    );
    const isClaimed = ({ path }: Evidence) => this.#verdicts.get(path) === 'command';
    const { trails } = this.#recording;
    const outOfTurn = filledOutOfTurn(files.flatMap(({ path }) => trails.get(path) ?? []));
    for (const each of files.filter(isClaimed)) {
      // A linker writes its program in many pieces.
      if (this.#isShared(each, trails.get(each.path) === outOfTurn) && !isCompiled(each))
        this.#verdicts.set(each.path, 'unsure');
    }
    if (!files.some((each) => !isClaimed(each) && this.#intent.names(each.path, 'remove'))) return;
    for (const { path, writes } of files.filter(isClaimed)) {
      if (writes.length > 0 && this.#intent.stepsOn(path).some(({ way }) => way === 'derive'))
        this.#verdicts.set(path, 'unsure');
    }
  }

  /** Git replaces a branch's file once for each commit, so one more than the commands make is someone else's. */
  #doubtBranches(changed: Evidence[]): void {
    for (const { path, gitFolder } of changed) {
      if (!gitFolder || !contains(`${gitFolder}/refs/heads`, path) || this.#verdicts.get(path) !== 'command') continue;
      const { usesGit, branchMoves, kinds } = this.#intent;
      const mayBeUnnamed = !usesGit || (branchMoves === 0 && [...kinds].some((kind) => kind !== 'check'));
      const moves = this.#recording.trails.get(path)?.events.match(/r/g)?.length ?? 0;
      if (!mayBeUnnamed && moves > branchMoves) this.#verdicts.set(path, 'unsure');
    }
  }

  /** Whether a file had more versions than the commands' text or their counts explain. */
  #isShared({ path, change, stats, writes }: Evidence, isOutOfTurn: boolean): boolean {
    const { trails } = this.#recording;
    const trail = trails.get(path);
    // Elsewhere, events are merged or repeated at the system's will.
    if (!trail || !this.#isLocal) return false;
    // A folder that has moved goes on raising events under its old name.
    if (ancestors(dirname(path)).some((folder) => trails.has(folder))) return false;
    if (trail.isEarly) return true;
    const isNew = change?.before === null;
    const entries = writes.map((write) => this.#ledger.entryOf(write));
    const isQuiet = entries.every(({ isNoisy }) => !isNoisy);
    const isExact = entries.length > 0 && isQuiet && entries.every(({ fit }) => fit === 'exact');
    const isStream = (isNew && trail.appends >= STREAM) || this.#wasKeptOpen(path, trail.appends);
    const appends = isExact || isStream || (isNew && isQuiet) ? 0 : trail.appends;
    // Making a file is like making it anew, also if it stays empty.
    const filled = stats?.size === 0 ? trail.events.replace(isNew ? /^r$/ : /rr$/, '$&c') : trail.events;
    const isRefilled = isOutOfTurn && filled === 'c' && !writes[0]?.isAppend && !this.#wasKeptOpen(path, 1);
    const events = (isNew ? filled.replace(/^rc/, 'rrc') : filled) + 'c'.repeat(appends || Number(isRefilled));
    if (isExact && (events.length <= 1 || (isNew && events === 'rrc'))) return false;

    const { kinds, unnamed } = this.#intent;
    const steps = this.#intent.stepsOn(path);
    const mayBeUnnamed = steps.length === 0 || unnamed.size > 0 || [...kinds].some((kind) => kind !== 'check');
    const hasSurplus = !isExact && (!mayBeUnnamed || entries.every(({ fit }) => fit === 'possible'));
    if (hasSurplus && change && this.#hasUnexpectedContent(change, mayBeUnnamed)) return true;
    const mayRecreate =
      isNew || mayBeUnnamed || steps.some(({ way, effects }) => effects.includes('remove') || /recreate|any/.test(way));
    const versions = versionsIn(events, mayRecreate);
    if (areExplained(versions, steps) || (versions.length <= 1 && mayBeUnnamed)) return false;
    // No count outweighs a change in a way that no step has, as one in place where there is only `sed -i`.
    const repeated = steps.map(({ way }) => ({ way, times: Infinity }));
    if (!isQuiet || (!mayBeUnnamed && !(isExact && areExplained(versions, repeated)))) return true;
    if (entries.length === 0) return unnamed.size === 0;
    // A formatter may make several passes, and what it wrote beyond the files that were seen pays for them.
    if (entries.some(({ fit }) => fit === 'possible'))
      return !kinds.has('formatter') && !kinds.has('generator') && !unnamed.has('write');
    const fillings = writes.filter(
      (write, n) => (!write.isAppend || write.first > (writes[n - 1]?.last ?? -2) + 1) && this.#ledger.needs(write),
    ).length;
    return fillings + Number(!change?.after) < versions.length - appends;
  }

  /** The kernel merges two writes in a row into one event. What `echo` and `git checkout` leave is known without it. */
  #hasUnexpectedContent(change: CapturedChange, mayBeUnnamed: boolean): boolean {
    const lines = this.#intent.linesAddedTo(change.path);
    if (lines) return !hasOnlyGained(change, lines);
    const steps = this.#intent.stepsOn(change.path);
    if (steps.length === 0 || this.#intent.unnamed.size > 0 || steps.some(({ way }) => way !== 'recreate'))
      return false;
    const { worktreeStatus, isIgnored } = this.#workspace;
    const isUntracked =
      isIgnored(change.path, false) || ancestors(change.path).some((each) => worktreeStatus?.(each) === '?');
    return isUntracked || (!mayBeUnnamed && worktreeStatus?.(change.path) === 'M');
  }

  /** Both ends of a move have one author. */
  #joinMoves(changed: Evidence[]): void {
    for (const { path, movedFrom } of changed) {
      if (!movedFrom || this.#evidence.get(movedFrom)?.change?.after) continue;
      const ends = [path, movedFrom];
      if (ends.some((end) => this.#verdicts.get(end) === 'command'))
        for (const end of ends) this.#verdicts.set(end, 'command');
    }
  }

  /** Whoever wrote to a database also folded its log in, and removed that. */
  #joinDatabases(changed: Evidence[]): void {
    for (const { path } of changed.filter((each) => this.#verdicts.get(each.path) === 'command')) {
      for (const sidecar of withSidecars(path))
        if (this.#evidence.get(sidecar)?.change?.after === null) this.#verdicts.set(sidecar, 'command');
    }
  }

  /** What a new folder holds goes with the files that were written in it, as in a clone. A folder goes with what it holds. */
  #joinFolders(changed: Evidence[], written: Evidence[]): void {
    const cameOrWent = (path: string) => {
      const change = this.#evidence.get(path)?.change;
      return change !== undefined && (change.before?.kind === 'folder') !== (change.after?.kind === 'folder');
    };
    const foldersAbove = (path: string): string[] =>
      cameOrWent(dirname(path)) ? [dirname(path), ...foldersAbove(dirname(path))] : [];
    const verdictsWithin = (files: Evidence[]) => {
      const within = new Map<string, Set<Verdict | undefined>>();
      for (const { path } of files) {
        for (const folder of foldersAbove(path))
          within.set(folder, (within.get(folder) ?? new Set()).add(this.#verdicts.get(path)));
      }
      return within;
    };

    const ofSource = verdictsWithin(written.filter(({ isByProduct }) => !isByProduct));
    const isSource = new Set(written.filter(({ isByProduct }) => !isByProduct));
    for (const each of changed.filter((evidence) => !isSource.has(evidence) && evidence.change?.after)) {
      const [verdict, ...others] = ofSource.get(foldersAbove(each.path).at(-1) ?? '') ?? [];
      if (!verdict || this.#intent.names(each.path, 'place')) continue;
      if (others.length === 0) this.#verdicts.set(each.path, verdict);
      else if (![verdict, ...others].includes('command')) this.#verdicts.set(each.path, 'unsure');
    }
    for (const [folder, verdicts] of verdictsWithin(changed.filter(({ path }) => !cameOrWent(path)))) {
      if (verdicts.has('command')) this.#verdicts.set(folder, 'command');
      else if (!verdicts.has('unsure') && !this.#intent.names(folder, 'place')) this.#verdicts.set(folder, 'user');
    }
  }

  /** Of the many small files in someone else's clone, one may match a count by chance. */
  #doubtNewRepositories(changed: Evidence[]): void {
    for (const { path, gitFolder } of changed) {
      if (!gitFolder || this.#verdicts.get(path) !== 'command') continue;
      const head = `${gitFolder}/HEAD`;
      if (this.#evidence.get(head)?.change?.before !== null || this.#verdicts.get(head) === 'command') continue;
      if (!this.#intent.makesRepositories && !this.#intent.names(path, 'write')) this.#verdicts.set(path, 'unsure');
    }
  }

  /** A repository's files only make sense together, so one doubt holds for them all. */
  #joinRepositories(changed: Evidence[]): void {
    const inGit = changed.filter(({ gitFolder }) => gitFolder);
    for (const folder of new Set(inGit.map(({ gitFolder }) => gitFolder))) {
      const members = inGit.filter(({ gitFolder }) => gitFolder === folder);
      const all = members.filter(({ change }) => change?.after?.kind !== 'folder');
      // Whoever adds an object also writes the index or a ref, and objects are too small and many for their counts to tell.
      const telling = all.filter(({ path }) => !contains(`${folder}/objects`, path));
      const files = telling.length > 0 ? telling : all;
      const verdicts = new Set(files.map(({ path }) => this.#verdicts.get(path) as Verdict));
      const [verdict = 'unsure'] = verdicts.size === 1 ? verdicts : [];
      if (files.length > 0) for (const { path } of members) this.#verdicts.set(path, verdict);
    }
  }

  #suspicion({ path, hasEditor, gitFolder, change }: Evidence): number {
    const intent = this.#intent;
    if (intent.names(path, 'write') || this.#isGits(gitFolder)) return 0;
    return hasEditor || gitFolder || !change ? 2 : 1;
  }

  /** The counts speak against the commands. That settles it only if they cover all that the commands can do. */
  #notTheirs(): Verdict {
    this.#isComplete ??= this.#isLocal && this.#recording.meters.every((meter) => meter.isComplete());
    return this.#isComplete ? 'user' : 'unsure';
  }

  get #isBrief(): boolean {
    return this.#recording.foreground.every(({ startedAt, endedAt = Date.now() }) => endedAt - startedAt < BRIEF_MS);
  }

  #isBeforeStart(time: number | undefined): boolean {
    return this.#isLocal && time !== undefined && time < this.#startedAt - CLOCK_LAG_MS;
  }

  #isAfterEnd(time: number | undefined): boolean {
    return this.#isLocal && time !== undefined && time > this.#endedAt + 1;
  }

  /** Whether their git commands may write to a git folder. A commit makes no new repository. */
  #isGits(folder: string | undefined): boolean {
    if (!folder || !this.#intent.usesGit) return false;
    return this.#intent.makesRepositories || this.#evidence.get(folder)?.change?.before !== null;
  }

  /** Git is too quick to be sampled. It shows as writes to its folder at a moment when no other program was at work. */
  #isGitRunning({ first, last }: Span): boolean {
    if (!this.#intent.usesGit) return false;
    this.#gitWrites ??= new Set(
      [...this.#evidence.values()].flatMap(({ gitFolder, writes }) =>
        this.#isGits(gitFolder) ? writes.map(({ last }) => last) : [],
      ),
    );
    const { samples } = this.#recording;
    const [before, after] = [(samples[first] as Sample).programs, (samples[last + 1] as Sample).programs];
    const isOtherWork = ([pid, [program = '']]: [string, string[]]) =>
      before.has(pid) && !SHELL.test(program) && !GIT_OR_FILTER.test(program);
    return [first - 1, first, last, last + 1].some((n) => this.#gitWrites?.has(n)) && ![...after].some(isOtherWork);
  }

  #wasOpen(path: string, { first, last }: Span): boolean {
    const { samples } = this.#recording;
    // At the end nothing is open any more, so the last that is known stands.
    const known = last === samples.length - 2 ? samples.findLast(({ open }) => open) : samples[first];
    return Boolean(known?.open?.has(path) || samples[last + 1]?.open?.has(path));
  }

  /** As a log is. A file that one sample happened to find open does not count, unless it grew like a log. */
  #wasKeptOpen(path: string, appends: number): boolean {
    const needed = appends >= STREAM ? 1 : 2;
    return appends > 0 && this.#recording.samples.filter(({ open }) => open?.has(path)).length >= needed;
  }

  #phase({ first, last }: Span): Phase {
    const known = this.#phases.get(`${first}-${last}`);
    if (known) return known;
    const { samples } = this.#recording;
    const [before, after] = [(samples[first] as Sample).programs, (samples[last + 1] as Sample).programs];
    const seen = new Set([...before.values(), ...after.values()].map(kindOfProcess));
    const { kinds: stated, usesGit, unnamed } = this.#intent;
    const isWriter = (kind: ProgramKind) => kind !== 'check' && kind !== 'unknown';
    const isThroughout = [...after].some(([pid, words]) => before.has(pid) && kindOfProcess(words) === 'check');
    const onlyChecks = stated.size === 1 && stated.has('check') && !usesGit && unnamed.size === 0;
    const phase = {
      isChecking: ![...seen].some(isWriter) && (isThroughout || (onlyChecks && !this.#intent.hasTargets)),
      kinds: new Set([...stated, ...[...seen].filter(isWriter)]),
    };
    this.#phases.set(`${first}-${last}`, phase);
    return phase;
  }
}

/** Whether a file is as it was but for a line with each of these starts, as far as that can be read. */
function hasOnlyGained(change: CapturedChange, starts: string[]): boolean {
  const [old, now] = [change.before ? change.oldContent() : Buffer.alloc(0), sight(change.path)?.bytes];
  if (!old || !now) return true;
  const added = now
    .toString('utf8', old.length)
    .replace(/\n$/, '')
    .split('\n', starts.length + 1);
  const isExpected = (line: string) => starts.some((start) => line.startsWith(start));
  return now.subarray(0, old.length).equals(old) && added.length <= starts.length && added.every(isExpected);
}

/** An ELF or Mach-O program, which a build may leave among the source files under any name. */
function isCompiled({ path, stats }: Evidence): boolean {
  const bytes = stats && stats.mode & 0o100 ? scan(path, stats, MAX_PROGRAM_BYTES)?.bytes : undefined;
  return /^(7f454c46|cffaedfe)$/.test(bytes?.toString('hex', 0, 4) ?? '');
}

/** What was running during some intervals. */
interface Phase {
  /** A test, a build or a wait, and nothing that is known to change source files. */
  isChecking: boolean;
  kinds: Set<ProgramKind>;
}

/** A shell does nothing itself but wait, and the words of a program that is given on the command line name none. */
function kindOfProcess(words: string[]): ProgramKind {
  const kind = /^-[ce]$/.test(words[1] ?? '') ? 'unknown' : kindOf(words);
  return kind !== 'check' && SHELL.test(words[0] ?? '') ? 'unknown' : kind;
}
