import { type CapturedChange, CLOCK_LAG_MS } from '../../file-state.ts';
import { type Evidence, gatherEvidence, type Workspace } from './evidence.ts';
import type { Intent } from './intent.ts';
import { Ledger } from './ledger.ts';
import { kindOf, type ProgramKind, SHELL } from './programs.ts';
import { readIntent } from './read-intent.ts';
import type { Recording, Sample } from './timeline.ts';
import type { Span } from './writes.ts';

export type Author = 'command' | 'unsure' | 'user';
export type Authors = Map<string, Author>;

/** ext4, XFS, Btrfs, F2FS and overlayfs count the pages that a process makes dirty. */
const COUNTS_PAGES = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x794c7630];
/** With tmpfs and ZFS, those that take file times from this machine's clock and count every write in its writer. */
const LOCAL = [...COUNTS_PAGES, 0x01021994, 0x2fc12fc1];
/** A person's deletion seldom falls into a command as short as this. */
const BRIEF_MS = 500;
/** A person does not add to a file as often as this while one command runs. */
export const STREAM = 4;
/** One that has ended has no name. */
const GIT_OR_FILTER = /(^|\/)(git|tail|head|grep)$|^$/;

/** What is known of the commands and the paths, and when each thing happened. It decides nothing. */
export class Observed {
  readonly recording: Recording;
  readonly root: string;
  readonly workspace: Workspace;
  readonly evidence: Map<string, Evidence>;
  readonly ledger: Ledger;
  readonly isLocal: boolean;
  readonly #startedAt: number;
  /** Infinite while one of the commands runs, or if it is not known. */
  readonly endedAt: number;
  readonly #phases = new Map<string, Phase>();
  #gitWrites: Set<number> | undefined;
  #parsed: Intent | undefined;

  constructor(changes: CapturedChange[], recording: Recording, workspace: Workspace) {
    const { samples, meters } = recording;
    const { fileSystem = 0 } = workspace;
    this.recording = recording;
    this.root = workspace.root;
    this.workspace = workspace;
    this.isLocal = LOCAL.includes(fileSystem);
    this.#startedAt = (samples[0] as Sample).at;
    this.endedAt = meters.length > 0 ? Math.max(...meters.map(({ endedAt = Infinity }) => endedAt)) : Infinity;
    this.evidence = gatherEvidence(changes, recording, workspace);
    const writes = (wanted: boolean) =>
      [...this.evidence.values()].flatMap((each) => (!each.isOthers && each.isByProduct === wanted ? each.writes : []));
    this.ledger = new Ledger(writes(false), writes(true), {
      samples,
      countsPages: COUNTS_PAGES.includes(fileSystem),
      suspicion: (path) => this.#suspicion(this.evidence.get(path) as Evidence),
    });
  }

  /** The counts alone settle most commands, and then their text is not parsed. */
  get intent(): Intent {
    this.#parsed ??= readIntent(
      this.root,
      this.recording.foreground.map(({ command }) => command),
    );
    return this.#parsed;
  }

  get isBrief(): boolean {
    return this.recording.foreground.every(({ startedAt, endedAt = Date.now() }) => endedAt - startedAt < BRIEF_MS);
  }

  isBeforeStart(time: number | undefined): boolean {
    return this.isLocal && time !== undefined && time < this.#startedAt - CLOCK_LAG_MS;
  }

  isAfterEnd(time: number | undefined): boolean {
    return this.isLocal && time !== undefined && time > this.endedAt + 1;
  }

  /** Whether their git commands may write to a git folder. A commit makes no new repository. */
  isGits(folder: string | undefined): boolean {
    if (!folder || !this.intent.usesGit) return false;
    return this.intent.makesRepositories || this.evidence.get(folder)?.change?.before !== null;
  }

  /** Git is too quick to be sampled. It shows as writes to its folder at a moment when no other program was at work. */
  isGitRunning({ first, last }: Span): boolean {
    if (!this.intent.usesGit) return false;
    this.#gitWrites ??= new Set(
      [...this.evidence.values()].flatMap(({ gitFolder, writes }) =>
        this.isGits(gitFolder) ? writes.map(({ last }) => last) : [],
      ),
    );
    const { samples } = this.recording;
    const before = (samples[first] as Sample).programs;
    const after = (samples[last + 1] as Sample).programs;
    const isOtherWork = ([pid, [program = '']]: [string, string[]]) =>
      before.has(pid) && !SHELL.test(program) && !GIT_OR_FILTER.test(program);
    return [first - 1, first, last, last + 1].some((n) => this.#gitWrites?.has(n)) && ![...after].some(isOtherWork);
  }

  wasOpen(path: string, { first, last }: Span): boolean {
    const { samples } = this.recording;
    // At the end nothing is open any more, so the last that is known stands.
    const known = last === samples.length - 2 ? samples.findLast(({ open }) => open) : samples[first];
    return Boolean(known?.open?.has(path) || samples[last + 1]?.open?.has(path));
  }

  /** As a log is. A file that one sample happened to find open does not count, unless it grew like a log. */
  wasKeptOpen(path: string, appends: number): boolean {
    const needed = appends >= STREAM ? 1 : 2;
    return appends > 0 && this.recording.samples.filter(({ open }) => open?.has(path)).length >= needed;
  }

  phase({ first, last }: Span): Phase {
    const known = this.#phases.get(`${first}-${last}`);
    if (known) return known;
    const { samples } = this.recording;
    const before = (samples[first] as Sample).programs;
    const after = (samples[last + 1] as Sample).programs;
    const seen = new Set([...before.values(), ...after.values()].map(kindOfProcess));
    const { kinds: stated, usesGit, unnamed, targets } = this.intent;
    const isWriter = (kind: ProgramKind) => kind !== 'check' && kind !== 'unknown';
    const isThroughout = [...after].some(([pid, words]) => before.has(pid) && kindOfProcess(words) === 'check');
    const onlyChecks = stated.size === 1 && stated.has('check') && !usesGit && unnamed.size === 0;
    const phase = {
      isChecking: ![...seen].some(isWriter) && (isThroughout || (onlyChecks && targets.length === 0)),
      kinds: new Set([...stated, ...[...seen].filter(isWriter)]),
    };
    this.#phases.set(`${first}-${last}`, phase);
    return phase;
  }

  #suspicion({ path, hasEditor, gitFolder, change }: Evidence): number {
    if (this.intent.names(path, 'write') || this.isGits(gitFolder)) return 0;
    return hasEditor || gitFolder || !change ? 2 : 1;
  }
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
