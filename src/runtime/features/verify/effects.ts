import { dirname } from 'node:path';
import { digestOf } from '../../base/fs/bytes.ts';
import { displayPath, statOrNothing } from '../../base/fs/paths.ts';
import { isToolOutput } from '../../workspace/build-output.ts';
import type { ChangeSource } from '../../workspace/checkpoints/checkpoints.ts';
import { CLOCK_LAG_MS, type FileChange, type FileState, isFileLike, isSame } from '../../workspace/file-state.ts';
import { inGitFolder, type Repository } from '../../workspace/git/repository.ts';
import type { WorkspaceWatcher } from '../../workspace/watcher.ts';
import type { ObservedRun } from './instrument.ts';
import { isProse } from './project/file-kinds.ts';

interface Effect {
  before: FileState | null;
  after: FileState | null;
  /** What the agent found when it first changed the file, and how it last left it. Absent if it never has. */
  work?: { found: FileState | null; left: FileState | null };
  isDoubtful?: boolean;
}

/** Where a run of a check stood in its command. One that was the whole command has nothing to say. */
export type Timing = Partial<Pick<ObservedRun, 'start' | 'end' | 'isAfterWriter' | 'isBeforeWriter' | 'isBracketed'>>;

/** How the files differ from the start of a run, whoever changed them. */
export class Effects {
  /** What each file held before the agent changed it, ignored ones too. */
  readonly originals = new Map<string, FileState | null>();
  readonly #root: string;
  readonly #watcher: WorkspaceWatcher;
  readonly #repository: Repository | undefined;
  readonly #effects = new Map<string, Effect>();
  /** Files that only checks have written. */
  readonly #byProducts = new Set<string>();
  /** Files that appeared beside a check. One that a check then rewrites was its by-product after all. */
  readonly #createdDuringCheck = new Set<string>();
  readonly #generated = new Map<string, boolean>();
  /** What changed during the call that is under way. */
  #latest: (FileChange & { earlier: Effect | undefined; isAgents: boolean })[] = [];

  constructor(root: string, watcher: WorkspaceWatcher, repository: Repository | undefined) {
    this.#root = root;
    this.#watcher = watcher;
    this.#repository = repository;
  }

  add = (changes: FileChange[], source: ChangeSource): void => {
    if (source === 'command') this.#latest = [];
    this.#generated.clear();
    const isAgents = source === 'edit' || source === 'command';
    for (const change of changes) {
      const { path, before, after } = change;
      if (![before, after].some(isFileLike)) continue;
      const earlier = this.#effects.get(path);
      const isBuilt =
        source !== 'edit' && !earlier && (this.#isGenerated(dirname(path)) || inGitFolder(path, this.#repository));
      if (isBuilt) continue;
      if (source === 'edit') this.#createdDuringCheck.delete(path);
      if (isAgents && !this.originals.has(path)) this.originals.set(path, before);
      // Ignored files are what builds and tests leave behind, unless the agent went out of its way to edit one.
      if (!earlier && source !== 'edit' && this.#watcher.isIgnored(path)) continue;
      if (source !== 'edit') this.#latest.push({ ...change, earlier, isAgents });
      const work = isAgents ? { found: earlier?.work ? earlier.work.found : before, left: after } : earlier?.work;
      const isDoubtful = earlier?.isDoubtful || source === 'unsure';
      this.#effects.set(path, { before: earlier ? earlier.before : before, after, work, isDoubtful });
    }
  };

  /**
   * Ends a call that ran `checks`, whose reports and caches are not part of the work. Gives a test of whether a run
   * in it saw the files as they are now: not if it, or anything after it, rewrote the work.
   */
  endCall(checks: Timing[], isSource: (name: string) => boolean): (run: Timing) => boolean {
    const work: (number | undefined)[] = [];
    let wasDisturbed = false;
    for (const { path, before, earlier, isAgents } of this.#latest.splice(0)) {
      const name = displayPath(this.#root, path);
      const time = checks.some((run) => run.start) ? statOrNothing(path)?.ctimeMs : undefined;
      const isKnown = this.#byProducts.has(path);
      const isEdited = earlier?.work !== undefined && !this.#createdDuringCheck.has(path);
      const wasWork = isEdited || (before !== null && !isKnown && (isSource(name) || isProse(name)));
      if (checks.length > 0 && isAgents && before === null) this.#createdDuringCheck.add(path);
      // One that changes under every run is the check's, whatever the doubt about who wrote it.
      // So is a new one that is not source, such as a program that it built.
      const isNew = before === null || this.#createdDuringCheck.has(path);
      const isOutput = isNew && this.#effects.get(path)?.isDoubtful && !isSource(name) && !isProse(name);
      const isChecks = isAgents || isKnown || earlier?.isDoubtful || isOutput;
      if (!wasWork && isChecks && checks.some((run) => phaseOf(time, run) === 'during')) {
        this.#byProducts.add(path);
        this.#effects.delete(path);
      } else if (isProse(name)) continue;
      else if (isAgents) work.push(time);
      else wasDisturbed = true;
    }
    return (run) => !wasDisturbed && !run.isBracketed && work.every((time) => phaseOf(time, run) === 'before');
  }

  /** The changes so far were recalled from the journal, which does not say whether a check made a file. */
  endRecall(): void {
    this.#latest = [];
    for (const [path, { before }] of this.#effects) if (before === null) this.#createdDuringCheck.add(path);
  }

  /** What the agent changed. */
  changed(): string[] {
    return this.#names(isWork);
  }

  /** What someone else changed, or may have. */
  changedByOthers(): string[] {
    return this.#names(({ before, after, work }) => !isSame(work ? work.left : before, after));
  }

  /** What may be the agent's change or someone else's. */
  doubtful(): string[] {
    return this.#names((effect) => Boolean(effect.isDoubtful) && !isWork(effect) && differs(effect));
  }

  /** Equal digests mean equal files. */
  get digest(): string {
    return digestOfStates(this.#named(differs).map(([name, { after }]) => [name, after]));
  }

  /** The same for what a check can depend on, and for the agent's part in that. */
  get fingerprint(): Fingerprint {
    const code = (wanted: (effect: Effect) => boolean) => this.#named(wanted).filter(([name]) => !isProse(name));
    const work = code(isWork);
    return {
      files: digestOfStates(code(differs).map(([name, { after }]) => [name, after])),
      work: work.length > 0 ? digestOfStates(work.map(([name, effect]) => [name, effect.work?.left])) : undefined,
    };
  }

  /** Whether a tool made this folder, in a project that does not ignore it. */
  #isGenerated(folder: string): boolean {
    if (folder.length <= this.#root.length) return false;
    const answer = this.#generated.get(folder) ?? (this.#isGenerated(dirname(folder)) || isToolOutput(folder));
    this.#generated.set(folder, answer);
    return answer;
  }

  #names(wanted: (effect: Effect) => boolean): string[] {
    return this.#named(wanted).map(([name]) => name);
  }

  #named(wanted: (effect: Effect) => boolean): [string, Effect][] {
    return [...this.#effects]
      .filter(([, effect]) => wanted(effect))
      .map(([path, effect]): [string, Effect] => [displayPath(this.#root, path), effect])
      .sort(([a], [b]) => (a < b ? -1 : 1));
  }
}

export interface Fingerprint {
  files: string;
  /** Absent until the agent has changed something. */
  work: string | undefined;
}

const differs = ({ before, after }: Effect): boolean => !isSame(before, after);
const isWork = ({ work, after }: Effect): boolean =>
  work !== undefined && !isSame(work.found, after) && !isSame(work.found, work.left);

const digestOfStates = (files: [string, FileState | null | undefined][]): string =>
  digestOf(JSON.stringify(files.map(([name, state]) => [name, state?.kind, state?.mode, state?.digest])));

/** When a file was written, as seen from a run. Without times, the order of the command's parts decides. */
function phaseOf(time: number | undefined, { start, end, isAfterWriter, isBeforeWriter }: Timing) {
  if (isBeforeWriter && (time === undefined || end === undefined || time >= end - 1.5 * CLOCK_LAG_MS)) return 'after';
  return isAfterWriter && (time === undefined || start === undefined || time <= start) ? 'before' : 'during';
}
